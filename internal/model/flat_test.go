package model

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestFlatten(t *testing.T) {
	for _, c := range []struct{ schema, want, valid string }{
		{looseSchema, looseSchema, `{}`},
		{`{"allOf":[{"type":"object","properties":{"z":{"type":"string"}},"required":["z"]},{"properties":{"a":{"type":"number"},"z":{"minLength":1}},"required":["a","z"]}]}`,
			`{"type":"object","properties":{"z":{"type":"string","minLength":1},"a":{"type":"number"}},"required":["z","a"]}`, `{"z":"x","a":1}`},
		{`{"type":"array","items":{"description":"Own.","allOf":[{"$ref":"#/$defs/a~1b"},true]},"$defs":{"a/b":{"allOf":[{"type":"integer","description":"Other."}]}}}`,
			`{"type":"array","items":{"description":"Own.","type":"integer"},"$defs":{"a/b":{"type":"integer","description":"Other."}}}`, `[1]`},
		{`{"properties":{"next":{"allOf":[{"$ref":"#"}]}}}`, `{"properties":{"next":{"$ref":"#"}}}`, `{"next":{}}`},
		{`{"properties":{"allOf":{"const":{"allOf":[]}}}}`, `{"properties":{"allOf":{"const":{"allOf":[]}}}}`, `{"allOf":{"allOf":[]}}`},
		{`{"allOf":[{"if":{"type":"string"},"then":{"minLength":9}},{"if":{"type":"number"},"else":false}]}`, `{}`, `1`},
		{`{"not":{"allOf":[{"minimum":1},{"minimum":5}]}}`, `{}`, `2`},
		{`{"oneOf":[{"allOf":[{"minimum":1},{"minimum":5}]},{"maximum":3}]}`, `{"anyOf":[{"minimum":1},{"maximum":3}]}`, `2`},
	} {
		got := flatten(json.RawMessage(c.schema))
		equal(t, string(got), c.want)
		for _, schema := range []string{c.schema, string(got)} {
			if err := plan.CheckValue(json.RawMessage(schema), json.RawMessage(c.valid)); err != nil {
				t.Errorf("%s refuses %s: %v", schema, c.valid, err)
			}
		}
	}
}

func TestFlattenEndsOnCyclesAndStaysSmall(t *testing.T) {
	definitions := []string{`"d30":{"properties":{"again":{"allOf":[{"$ref":"#/$defs/d0"},{"$ref":"#/$defs/d30"}]}}}`}
	for i := range 30 {
		next := fmt.Sprintf(`{"allOf":[{"$ref":"#/$defs/d%d"},{"type":"object"}]}`, i+1)
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"properties":{"a":%s,"b":%[2]s}}`, i, next))
	}
	schema := `{"allOf":[{"$ref":"#/$defs/d0"}],"$defs":{` + strings.Join(definitions, ",") + `}}`
	got := flatten(json.RawMessage(schema))
	if !json.Valid(got) || len(got) > len(schema)+maxInlinedBytes {
		t.Errorf("%d bytes became %d, valid: %t", len(schema), len(got), json.Valid(got))
	}
	lacks(t, string(got), "allOf")
}

func TestNoSchemaIsSentWithAllOf(t *testing.T) {
	const joined = `{"allOf":[{"type":"object","properties":{"b":{"type":"string"}}},{"properties":{"a":{"type":"string"}}}]}`
	p := withSchema(joined)
	p.Tools = withTools("look").Tools
	p.Tools[0].Input = json.RawMessage(joined)
	r := newRig(t, Endpoint{}, always(fine))
	r.ok(p)
	equal(t, strings.Count(r.last().body, `{"type":"object","properties":{"b":{"type":"string"},"a":{"type":"string"}}}`), 2)
	lacks(t, r.last().body, "allOf")
	equal(t, string(p.Tools[0].Input), joined)
}
