package suite

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/plan"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFaultsNameTheLineAndTheFix(t *testing.T) {
	one := func(keys string) string { return "cases:\n- goal: g\n  " + keys }
	for text, want := range map[string]string{
		"":                                        "there are none",
		"version: 2\nlater: 1":                    "upgrade it",
		"cases: [{expect: {tools: [get]}}]":       "goal: is missing",
		one("expect: {}"):                         "checks nothing",
		one("expect: {tool: [get]}"):              `did you mean "tools"`,
		one("expect:\n    forbid: [refnd]"):       `line 4: cases[0].expect.forbid: there is no tool "refnd": did you mean "refund"`,
		one("expect: {outcome: done}"):            "write completed",
		one("expect: {plan: plan.yaml}"):          "must be a plan",
		one("expect: {plan: [{id: a, tool: x}]}"): `there is no tool "x"`,

		one("expect: {plan: [{id: a, tool: get, needs: [b]}]}"):          "which is not a step",
		one("expect: {tools: [get], forbid: [get]}"):                     "cannot pass",
		one("expect: {answer: 1}\n  toolset: shop"):                      "not under toolsets",
		one("expect: {answer: 1}\n  results: [{tool: get}]"):             "either a result or an error",
		one("expect: {answer: 1}\n  results: [{tool: llm, result: {}}]"): "run by the engine",
		one("expect: {answer: 1}\ntoolsets: {s: {tools: {wait: {}}}}"):   "built-in",

		one("expect: {outcome: {any_of: [declined, no]}}"): `"no" is not known`,
		one("expect: {outcome: [declined, partial]}"):      "{any_of: [a, b]}",
		one("expect: {answer: {any_of: [a, '']}}"):         "{any_of: [a, b]}",
		one("expect: {answer: a, ordered: true}"):          "list them under writes",
		one("expect: {writes: [{tool: refnd}]}"):           `did you mean "refund"`,
		one("expect: {writes: [{tool: get}]}"):             "get is a read",
		one("expect: {writes: [{tool: refund}]}"):          "give it a result",

		one("expect: {writes: []}\n  results: [{tool: get, after: [{tool: refnd}], result: 1}]"): `did you mean "refund"`,

		"cases: [&c {name: n, goal: g, expect: {answer: a}}, *c]": "names two cases",
	} {
		f, err := Parse([]byte(text))
		if err == nil {
			err = f.Check(plan.Catalog{"get": {Effect: plan.Read}, "refund": {Effect: plan.Write}})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheExampleFitsTheSchemaAndSurvivesBeingWritten(t *testing.T) {
	f, err := Parse(read(t, "../../../examples/eval/suite.yaml"))
	if err == nil {
		err = f.Check(nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := plan.CheckValue(read(t, "../../../schemas/suite.schema.json"), f.root.JSON()); err != nil {
		t.Error(err)
	}
	f.Cases = append(f.Cases, Case{Name: "odd", Goal: "no: #1\n\x1b[2J\u202e😀", Expect: Expect{Answer: AnyOf{"007"}}, Results: []Result{
		{Tool: "t", Result: json.RawMessage(`{"<<":{"a b":[9007199254740993,null,"true"]},"":[],"null":1}`)},
	}}, Case{Name: "none", Goal: "g", Expect: Expect{Outcome: AnyOf{Declined, Unreachable}, Writes: []Call{}}, Results: []Result{}})
	text, err := f.YAML()
	if err != nil {
		t.Fatal(err)
	}
	again, err := Parse(text)
	if err != nil || !reflect.DeepEqual(again.Suite, f.Suite) || strings.ContainsAny(string(text), "\x1b\u202e") {
		t.Errorf("it reads back differently (%v):\n%s", err, text)
	}
}

func TestTheSchemaHasEveryKey(t *testing.T) {
	root, err := yamldoc.Parse(read(t, "../../../schemas/suite.schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	defs := root.Get("$defs")
	for typ, schema := range map[reflect.Type]*yamldoc.Node{
		reflect.TypeFor[Suite](): root, reflect.TypeFor[Toolset](): defs.Get("toolset"), reflect.TypeFor[Case](): defs.Get("case"),
		reflect.TypeFor[Expect](): defs.Get("expect"), reflect.TypeFor[Result](): defs.Get("result"), reflect.TypeFor[Call](): defs.Get("call"),
		reflect.TypeFor[Spec](): defs.Get("toolset").Get("properties").Get("tools").Get("additionalProperties"),
	} {
		var keys []string
		for field := range typ.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			keys = append(keys, key)
		}
		if got := schema.Get("properties").Keys; !reflect.DeepEqual(got, keys) {
			t.Errorf("%s has %v, and the schema %v", typ, keys, got)
		}
	}
}

func TestReplay(t *testing.T) {
	f, err := Parse([]byte(`cases: [{goal: g, expect: {answer: a}, results: [
  {tool: get, error: no such order},
  {tool: get, args: {id: 7}, result: queued},
  {tool: get, args: {id: 8}, result: other},
  {tool: get, args: {id: 7}, result: sent}]}]`))
	if err != nil {
		t.Fatal(err)
	}
	replay := NewReplay(f.Cases[0].Results)
	for _, c := range [][3]string{
		{"get", `{"id":"7","full":true}`, `"queued"`}, {"get", `{"id":8.0}`, `"other"`}, {"get", `{"id":7}`, `"sent"`}, {"get", `{"id":7}`, `"sent"`},
		{"get", `{"id":9}`, "no such order"}, {"pay", `{}`, "pay has no result for these arguments"},
	} {
		got, err := replay.Call(c[0], json.RawMessage(c[1]))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	if got := replay.Called(); !reflect.DeepEqual(got, []string{"get", "pay"}) {
		t.Errorf("called %v", got)
	}
}

func TestAReadShowsTheWritesMadeBeforeIt(t *testing.T) {
	f, err := Parse([]byte(`cases: [{goal: g, expect: {writes: []}, results: [
  {tool: close, args: {id: 9}, error: locked},
  {tool: close, result: ok},
  {tool: get, after: [{tool: close}], result: any},
  {tool: get, args: {id: 7}, after: [{tool: close, args: {id: 7}}], result: closed},
  {tool: get, args: {id: 7}, result: open},
  {tool: get, args: {id: 9}, result: open},
  {tool: get, args: {id: 9}, after: [{tool: close, args: {id: 9}}], result: closed}]}]`))
	if err != nil {
		t.Fatal(err)
	}
	replay := NewReplay(f.Cases[0].Results)
	for _, c := range [][3]string{
		{"get", "7", `"open"`}, {"close", "8", `"ok"`}, {"get", "7", `"open"`}, {"close", "7", `"ok"`}, {"get", "7", `"closed"`},
		{"close", "9", ""}, {"get", "9", `"open"`}, {"pay", "1", ""},
	} {
		if got, _ := replay.Call(c[0], json.RawMessage(`{"id":`+c[1]+`}`)); string(got) != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
	var made []string
	for _, call := range replay.Made() {
		made = append(made, call.Tool+string(call.Args["id"]))
	}
	if got, want := strings.Join(made, " "), "get7 close8 get7 close7 get7 get9 pay1"; got != want {
		t.Errorf("made %s, want %s", got, want)
	}
}

func TestAnAnswerKeepsItsSpellingAndExpectedWritesNeedARun(t *testing.T) {
	f, err := Parse([]byte(`cases: [{goal: a, expect: {answer: 007}}, {goal: b, expect: {answer: {any_of: [4.50, six]}}},
  {goal: c, expect: {writes: []}}, {goal: d, expect: {outcome: declined}}]`))
	if err != nil {
		t.Fatal(err)
	}
	if got := []AnyOf{f.Cases[0].Expect.Answer, f.Cases[1].Expect.Answer}; !reflect.DeepEqual(got, []AnyOf{{"007"}, {"4.50", "six"}}) {
		t.Errorf("the answers are %q", got)
	}
	if f.Cases[2].PlanOnly() || !f.Cases[3].PlanOnly() {
		t.Error("only the case that lists its writes should run")
	}
}
