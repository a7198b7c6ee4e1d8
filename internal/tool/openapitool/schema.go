package openapitool

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/planward/planward/internal/text/rawjson"
)

// In a large spec nearly every type leads to every other, so a schema is cut
// at the greatest depth at which it has no more than maxNodes parts.
const (
	maxDepth = 16
	maxNodes = 400
)

type object = map[string]any

// A converter writes OpenAPI schemas as JSON Schema. Whatever it leaves out
// makes the schema looser, so it never refuses what the API would take.
type converter struct {
	input bool
	depth int
	nodes int
	open  map[*openapi3.Schema]bool
	// recursive names the schemas that contain themselves.
	recursive map[*openapi3.Schema]string
	defs      object
}

// standalone returns a JSON Schema with no reference outside itself.
func standalone(schema *openapi3.Schema, input bool) json.RawMessage {
	var root object
	for _, depth := range []int{maxDepth, 8, 6, 4, 3, 2, 1} {
		c := converter{input: input, depth: depth, open: map[*openapi3.Schema]bool{}, recursive: map[*openapi3.Schema]string{}, defs: object{}}
		if root = maps.Clone(c.convert(schema, 0)); len(c.defs) > 0 {
			root["$defs"] = c.defs
		}
		if c.nodes <= maxNodes {
			break
		}
	}
	return rawjson.MustEncode(root)
}

func (c *converter) convert(s *openapi3.Schema, depth int) object {
	c.nodes++
	if s == nil || depth > c.depth || c.nodes > maxNodes && c.depth > 1 {
		return object{}
	}
	if c.open[s] {
		if c.recursive[s] == "" {
			c.recursive[s] = fmt.Sprintf("type%d", len(c.recursive)+1)
		}
		return object{"$ref": "#/$defs/" + c.recursive[s]}
	}
	c.open[s] = true
	defer delete(c.open, s)
	out := keywords(s)
	c.addParts(out, s, depth+1)
	if s.Nullable {
		out = nullable(out, s)
	}
	if name := c.recursive[s]; name != "" {
		c.defs[name] = out
	}
	return out
}

func (c *converter) addParts(out object, s *openapi3.Schema, depth int) {
	hidden := func(name string) bool {
		p := s.Properties[name]
		return p != nil && p.Value != nil && (c.input && p.Value.ReadOnly || !c.input && p.Value.WriteOnly)
	}
	properties := object{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		if !hidden(name) {
			properties[name] = c.convert(s.Properties[name].Value, depth)
		}
	}
	if len(properties) > 0 {
		out["properties"] = properties
	}
	if required := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(s.Required))), hidden); len(required) > 0 {
		out["required"] = required
	}
	switch extra := s.AdditionalProperties; {
	case len(s.PatternProperties) > 0:
		out["additionalProperties"] = true
	case extra.Schema != nil:
		out["additionalProperties"] = c.convert(extra.Schema.Value, depth)
	case extra.Has != nil:
		out["additionalProperties"] = *extra.Has
	}
	if s.Items != nil && len(s.PrefixItems) == 0 {
		out["items"] = c.convert(s.Items.Value, depth)
	}
	// oneOf becomes anyOf, since branches that were cut short may overlap.
	for _, list := range []struct {
		keyword string
		refs    openapi3.SchemaRefs
	}{{"allOf", s.AllOf}, {"anyOf", slices.Concat(s.AnyOf, s.OneOf)}} {
		var parts []object
		for _, ref := range list.refs {
			parts = append(parts, c.convert(ref.Value, depth))
		}
		if parts != nil {
			out[list.keyword] = parts
		}
	}
}

// keywords returns the keywords of s that hold no schema.
func keywords(s *openapi3.Schema) object {
	plain := openapi3.Schema{
		Type: s.Type, Description: s.Description, Format: s.Format, Enum: s.Enum, Const: s.Const, Default: s.Default,
		Min: s.Min, Max: s.Max, ExclusiveMin: s.ExclusiveMin, ExclusiveMax: s.ExclusiveMax,
		MinLength: s.MinLength, MaxLength: s.MaxLength, MinItems: s.MinItems, MaxItems: s.MaxItems, UniqueItems: s.UniqueItems,
	}
	if _, err := regexp.Compile(s.Pattern); err == nil {
		plain.Pattern = s.Pattern
	}
	var raw map[string]json.RawMessage
	if encoded, err := json.Marshal(plain); err != nil || json.Unmarshal(encoded, &raw) != nil {
		return object{}
	}
	// Before 3.1, an exclusive bound is a flag beside the bound.
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if flag := string(raw[exclusive]); flag == "true" && raw[bound] != nil {
			raw[exclusive] = raw[bound]
			delete(raw, bound)
		} else if flag == "true" || flag == "false" {
			delete(raw, exclusive)
		}
	}
	out := object{}
	for keyword, value := range raw {
		out[keyword] = value
	}
	return out
}

func nullable(out object, s *openapi3.Schema) object {
	if len(s.Type.Slice()) == 0 || out["allOf"] != nil || out["anyOf"] != nil {
		return object{"anyOf": []object{out, {"type": "null"}}}
	}
	if !s.Type.Includes("null") {
		out["type"] = append(slices.Clone(s.Type.Slice()), "null")
	}
	if len(s.Enum) > 0 && !slices.ContainsFunc(s.Enum, func(value any) bool { return value == nil }) {
		out["enum"] = append(slices.Clone(s.Enum), nil)
	}
	return out
}
