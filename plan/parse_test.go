package plan

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/text/yamldoc"
)

const shorthands = `
$schema: plan.schema.json
vars:
  a: {default: 3, description: How many}
  b: {required: true}
  c:
  d: 007
  e: {city: Oslo}
  f: {default: null}
claims: [{id: c, text: Done}]
steps:
  - {id: one, tool: refund, args: {order_id: 007, amount: 1.10, skus: [12], note: 5}, when: True, supports: c}
  - {id: two, tool: get_order, args: '{"order_id": 1042}', needs: one, expect: result.paid, poll: {every: 1s, for: 1m}}
  - {id: three, for_each: [a, 1], max_items: 2, steps: [{id: inner, tool: look, args: {}}]}
`

func TestParseShorthands(t *testing.T) {
	want := &Plan{
		Vars: map[string]Var{
			"a": {"How many", raw("3")}, "b": {}, "c": {}, "d": {Default: raw(`"007"`)},
			"e": {Default: raw(`{"city":"Oslo"}`)}, "f": {Default: raw("null")},
		},
		Claims: []Claim{{"c", "Done"}},
		Steps: []Step{
			{ID: "one", Tool: "refund", Args: raw(`{"order_id":"007","amount":1.10,"skus":["12"],"note":"5"}`), When: "true", Supports: []string{"c"}},
			{ID: "two", Tool: "get_order", Args: raw(`{"order_id":"1042"}`), Needs: []string{"one"}, Expect: "result.paid", Poll: &Poll{1e9, 60e9}},
			{ID: "three", ForEach: `["a",1]`, MaxItems: 2, Steps: []Step{{ID: "inner", Tool: "look"}}},
		},
	}
	if diff := cmp.Diff(want, mustParse(t, shorthands)); diff != "" {
		t.Error(diff)
	}
	text, err := want.YAML()
	if diff := cmp.Diff(want, mustParse(t, string(text))); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestParseReportsEverythingWithLines(t *testing.T) {
	_, _, err := Parse([]byte(`gaol: x
vars:
  a: {defaulz: 1}
  b: {default: 1, required: true}
steps:
  - id: one
    expects: x
    args: [1]
  - tool: look
    args: '{"a": ${b}}'
  - id: three
    max_items: many
    steps:
      - {id: inner, poll: {every: 10}}
`), nil)
	if _, ok := errors.AsType[Findings](err); !ok {
		t.Fatalf("the error is %T", err)
	}
	wantLines(t, err.Error(),
		`line 1: gaol: unknown key "gaol": did you mean "goal"?`,
		`line 3: vars.a.defaulz: unknown key "defaulz": did you mean "default"?`,
		`line 4: vars.b: a var either has a default or is required`,
		`line 7: step one: expects: unknown key "expects": did you mean "expect"?`,
		`line 8: step one: args: must be an object`,
		`line 9: step #2: id: is required`,
		`line 10: step #2: args: must be an object, or a string of valid JSON`,
		`line 12: step three: max_items: must be a whole number`,
		`line 14: step inner: poll.for: is required`,
		`line 14: step inner: poll.every: 10 is not a duration`,
	)
}

func TestParseLimits(t *testing.T) {
	nested := func(depth int) string {
		return "steps: [{id: a, args: " + strings.Repeat("{a: ", depth) + "1" + strings.Repeat("}", depth) + "}]"
	}
	steps := func(n int) string { return `{"steps":[` + strings.Repeat(`{"id":"a"},`, n-1) + `{"id":"a"}]}` }
	for source, want := range map[string]string{
		"": "the plan is empty", "- a": "a plan is a map",
		nested(32): "", nested(33): "32 levels",
		steps(20_000): "", steps(20_001): "limit of 20000",
		"goal: " + strings.Repeat("a", maxPlanBytes): "1.5 MB",
	} {
		if _, _, err := Parse([]byte(source), nil); (err == nil) != (want == "") || !strings.Contains(errorText(err), want) {
			t.Errorf("%s: got %v, want %q", excerpt(source), err, want)
		}
	}
}

func TestLocate(t *testing.T) {
	p, source, err := Parse([]byte(`claims:
  - {id: c, text: Done}
steps:
  - id: a
    tool: refund
    args:
      skus:
        - ok
        - ${nope.x}
  - id: a
    tool: look
answer: ${gone}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	wantLines(t, source.Locate(Lint(p, Context{Tools: testTools()})).Error(),
		"line 10: step a: id:", "line 9: step a: args.skus[1]:", "line 6: step a: args.order_id:", "line 12: answer:", "line 2: claims[0]:")
}

func TestBind(t *testing.T) {
	p := mustParse(t, "vars: {n: 1, ok: false, id: '7', ids: [], who: {description: The customer}}")
	bound, err := p.Bind(map[string]json.RawMessage{"n": raw(`"3"`), "ok": raw(`"true"`), "id": raw(`1.10`), "ids": raw(`"[1, 2]"`), "who": raw(`"5"`)})
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := (Scope{Vars: bound.Vars}).Eval("vars"); string(got) != `{"id":"1.10","ids":[1,2],"n":3,"ok":true,"who":"5"}` {
		t.Errorf("bound %s", got)
	}
	if string(p.Vars["n"].Default) != "1" || p.Digest() == bound.Digest() {
		t.Error("Bind must change the copy, and only the copy")
	}
	_, err = p.Bind(map[string]json.RawMessage{"n": raw(`"three"`), "whom": raw(`1`)})
	wantLines(t, errorText(err), `vars.whom: the plan has no such var: did you mean "who"?`, "vars.n: must be a number", "vars.who: is required")
}

func TestSchemaAgreesWithParseAndLint(t *testing.T) {
	for source, valid := range map[string]bool{
		shorthands:                                      true,
		"answer: Hello":                                 true,
		"steps: [{id: a, tool: look}]":                  true,
		"steps: [{id: a}]":                              false,
		"steps: [{tool: look}]":                         false,
		"steps: [{id: a-1, tool: look}]":                false,
		"steps: [{id: a, tool: look, x: 1}]":            false,
		"steps: [{id: a, tool: look, args: 1}]":         false,
		"steps: [{id: a, tool: look, for_each: '[1]'}]": false,
		"steps: [{id: a, tool: look, expect: true, poll: {every: 1, for: 2s}}]":                         false,
		"steps: [{id: a, tool: look, for_each: [1], max_items: 1, steps: [{id: b, tool: look}]}]":       false,
		"steps: [{id: a, for_each: [1], max_items: 1, steps: [{id: b, tool: look, supports: [told]}]}]": false,
		"{answer: a, vars: {a: {default: 1, required: true}}}":                                          false,
		"{answer: a, open: 1}": false,
	} {
		document, err := yamldoc.Parse([]byte(source))
		if err != nil {
			t.Fatal(err)
		}
		p, _, err := Parse([]byte(source), testTools())
		if err == nil {
			if findings := Lint(p, Context{Tools: testTools()}).Errors(); findings != nil {
				err = findings
			}
		}
		if bySchema := CheckValue(Schema(), document.JSON()); (err == nil) != valid || (bySchema == nil) != valid {
			t.Errorf("%s\ncode: %v\nschema: %v", source, err, bySchema)
		}
	}
}

func TestSchemaListsEveryField(t *testing.T) {
	root := ShapeOf(Schema())
	step := root.fields["steps"].items
	for value, s := range map[reflect.Type]*Shape{
		reflect.TypeFor[Plan](): root, reflect.TypeFor[Step](): step,
		reflect.TypeFor[Poll](): step.fields["poll"], reflect.TypeFor[Claim](): root.fields["claims"].items,
	} {
		keys := map[string]bool{}
		for field := range value.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys[name] = true
		}
		if s == root {
			keys["$schema"] = true
		}
		if diff := cmp.Diff(sortedKeys(keys), sortedKeys(s.fields)); diff != "" {
			t.Errorf("%v: %s", value, diff)
		}
	}
}
