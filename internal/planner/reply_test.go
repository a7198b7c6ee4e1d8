package planner

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func planned(p plan.Plan) Decision { return Decision{Decision: wire.DecisionPlan, Plan: &p} }

var oneStep = []plan.Step{{ID: "a", Tool: "get_order", Args: raw(`{"order_id":"1"}`)}}

var goodReplies = []struct {
	name, content string
	want          Decision
}{
	{"keep", `{"decision":"keep"}`, Decision{Decision: wire.DecisionKeep}},
	{"wrapped", "<think>{}</think>\n```json\n{\"decision\": \" Keep\", \"steps\": []}\n```", Decision{Decision: wire.DecisionKeep}},
	{"unreachable", `{"decision":"unreachable","reason":"no tool"}`, Decision{Decision: wire.DecisionUnreachable, Reason: "no tool"}},
	{"declined", `Sorry: {"decision":"declined","reason":"too late"}`, Decision{Decision: wire.DecisionDeclined, Reason: "too late"}},
	{"tools", `{"decision":"tools","query":"mail"}`, Decision{Decision: wire.DecisionTools, Query: "mail"}},
	{"args as an object", `{"decision":"plan","open":true,"steps":[{"id":"a","tool":"get_order","args":{"order_id":"1"}}]}`, planned(plan.Plan{Steps: oneStep, Open: true})},
	{"args as text", `{"decision":"plan","steps":[{"id":"a","tool":"get_order","args":"{\"order_id\": \"1\"}"}]}`, planned(plan.Plan{Steps: oneStep})},
	{"nulls, blanks and extras", `{"decision":"plan","goal":"other","mood":1,"vars":{},"claims":null,"answer":"","steps":[{"id":"a","tool":"get_order","args":{"order_id":"1"},"when":"","poll":null,"steps":[]}]}`, planned(plan.Plan{Steps: oneStep})},
	{"a body", `{"decision":"plan","steps":[{"id":"all","tool":"","for_each":"x","max_items":2,"steps":[{"id":"a","tool":"get_order","expect":null,"args":"{\"order_id\":\"1\"}"}]}]}`, planned(plan.Plan{Steps: []plan.Step{{ID: "all", ForEach: "x", MaxItems: 2, Steps: oneStep}}})},
	{"args keep nulls and digits", `{"decision":"plan","steps":[{"id":"a","tool":"t","args":{"a":null,"b":"","c":9007199254740993}}]}`, planned(plan.Plan{Steps: []plan.Step{{ID: "a", Tool: "t", Args: raw(`{"a":null,"b":"","c":9007199254740993}`)}}})},
	{"only an answer", `{"decision":"plan","answer":42}`, planned(plan.Plan{Answer: "42"})},
	{"claims given empty", `{"decision":"plan","claims":[],"steps":[]}`, planned(plan.Plan{Claims: []plan.Claim{}})},
}

var badReplies = []struct{ name, content, want string }{
	{"prose", "I would refund it.", "line 1: this is not valid Python"},
	{"nothing", "", "calls no tool"},
	{"cut off", `{"decision":"plan","steps":[{"id":"a","tool":"t"}`, "one JSON object"},
	{"no decision", `{"steps":[]}`, "decision"},
	{"an unknown decision", `{"decision":"maybe"}`, `"maybe" is not a decision`},
	{"two decisions", `{"decision":"keep","decision":"plan"}`, "twice"},
	{"keep with steps", `{"decision":"keep","steps":[{"id":"a","tool":"t"}]}`, "takes no steps"},
	{"tools with no query", `{"decision":"tools"}`, "query"},
	{"nothing planned", `{"decision":"plan"}`, "steps"},
	{"steps under another key", `{"decision":"plan","plan":[{"id":"a","tool":"t"}],"answer":"Done"}`, `named "steps"`},
	{"a misspelt guard", `{"decision":"plan","steps":[{"id":"a","tool":"t","requires":"b.ok"}]}`, "requires"},
	{"vars", `{"decision":"plan","vars":{"n":{"default":1}},"steps":[]}`, "may not set vars"},
	{"args that are not JSON", `{"decision":"plan","steps":[{"id":"a","tool":"t","args":"id=1"}]}`, "must be a JSON object"},
	{"steps that are not a list", `{"decision":"plan","steps":"first look"}`, "steps"},
}

func TestParseAccepts(t *testing.T) {
	for _, c := range goodReplies {
		got, findings := Parse(c.content, testRun)
		if got.Plan != nil && len(got.Plan.Steps) == 0 {
			got.Plan.Steps = nil
		}
		if diff := cmp.Diff(c.want, got); diff != "" || findings != nil {
			t.Errorf("%s: findings %v, and (-want +got):\n%s", c.name, findings, diff)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range badReplies {
		if got, findings := Parse(c.content, testRun); got != (Decision{Script: got.Script}) || !strings.Contains(findings.Error(), c.want) {
			t.Errorf("%s: got %+v and %q, want a finding with %q", c.name, got, findings.Error(), c.want)
		}
	}
}

func TestAFirstPlanCannotBeKept(t *testing.T) {
	keep := Decision{Decision: wire.DecisionKeep}
	if keep.Check(wire.TaskPlan) == nil || keep.Check(wire.TaskReview) != nil {
		t.Errorf("first plan: %v; review: %v", keep.Check(wire.TaskPlan), keep.Check(wire.TaskReview))
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range goodReplies {
		f.Add(c.content)
	}
	for _, c := range badReplies {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		d, findings := Parse(content, testRun)
		if (len(findings) > 0) != (d.Decision == "") || (d.Plan != nil) != (d.Decision == wire.DecisionPlan) {
			t.Fatalf("decision %+v with findings %v", d, findings)
		}
		if d.Plan != nil && (d.Plan.Goal != "" || d.Plan.Vars != nil && d.Program == nil) {
			t.Fatalf("the model set the goal or vars: %+v", d.Plan)
		}
	})
}

var testRun = script.Context{Tools: testTools(), MaxItems: 10}

func TestAScriptMayBeBareOrFenced(t *testing.T) {
	const source = "a = get_order(order_id='1')\nanswer('''Use\n```json\n{\"steps\": 1}\n```\nthere.''')\n"
	for name, content := range map[string]string{
		"bare": source, "fenced": "```python\n" + source + "```", "with no language": "```\n" + source + "```\n", "after reasoning": "<think>\nHm.\n</think>\n" + source,
		"from Windows": strings.ReplaceAll(source, "\n", "\r\n"), "in prose": "Sure, here it is:\n\n```py\na = get_order('1')\n```\nIt reads the order.",
		"never closed": "```python\na = get_order('1')", "indented": "  a = get_order('1')\n  answer(a)",
	} {
		if d, findings := Parse(content, testRun); findings != nil || !cmp.Equal(d.Plan.Steps, oneStep) {
			t.Errorf("%s: got %+v, %v", name, d.Plan, findings)
		}
	}
}

func TestAScriptCanDecide(t *testing.T) {
	for source, want := range map[string]Decision{
		"keep()": {Decision: wire.DecisionKeep},
		"# change: refund it\ndecline('too late')": {Decision: wire.DecisionDeclined, Reason: "too late"},
		`unreachable("no " + "tool")`:              {Decision: wire.DecisionUnreachable, Reason: "no tool"},
		`find_tools("mail")`:                       {Decision: wire.DecisionTools, Reason: "mail", Query: "mail"},
	} {
		got, findings := Parse(source, testRun)
		if got.Script, got.Program = "", nil; got != want || findings != nil {
			t.Errorf("%s: got %+v, %v", source, got, findings)
		}
	}
}
