package score

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/plan"
)

var tools = plan.Catalog{"get": {Effect: plan.Read}, "find": {Effect: plan.Read}, "pay": {}, "mail": {}}

func steps(t *testing.T, list string) *plan.Plan {
	t.Helper()
	p, _, err := plan.Parse([]byte("steps: ["+list+"]"), tools)
	if err != nil {
		t.Fatalf("%s: %v", list, err)
	}
	return p
}

func TestCompare(t *testing.T) {
	const (
		a     = `{id: a, tool: get, args: {n: 1}}, `
		x     = `{id: x, tool: get, args: {n: 1}}, `
		chain = a + `{id: b, tool: find, args: {q: "${a.name}"}}`
		twins = a + `{id: b, tool: get, args: {n: 2}}, {id: c, tool: find, args: {from: "${a.id}", to: "${b.id}"}}`
		loop  = a + `{id: l, for_each: a.items, max_items: 5, steps: [{id: b, tool: find, args: {q: "${item}"}}, {id: c, tool: pay, args: {to: "${b.id}"}}]}`
	)
	for _, c := range []struct{ name, reference, plan, fault string }{
		{"other ids", chain, x + `{id: y, tool: find, args: {q: "${ x['name'] }"}}`, ""},
		{"ids swapped", chain, `{id: b, tool: get, args: {n: 1.0}}, {id: a, tool: find, args: {q: "${b.name}"}}`, ""},
		{"an id that is a field", `{id: name, tool: get}, {id: b, tool: find, args: {q: "name ${name.name + 'name'}"}}`, `{id: x, tool: get}, {id: y, tool: find, args: {q: "name ${x.name + \"name\"}"}}`, ""},
		{"twins in the other order", twins, `{id: y, tool: get, args: {n: 2}}, ` + x + `{id: z, tool: find, args: {from: "${x.id}", to: "${y.id}"}}`, ""},
		{"twins that only their users tell apart", `{id: a, tool: get}, {id: b, tool: get}, {id: c, tool: find, needs: [b]}`, `{id: x, tool: get}, {id: y, tool: get}, {id: z, tool: find, needs: [x]}`, ""},
		{"a wildcard", `{id: a, tool: mail, args: {text: "*"}}`, `{id: x, tool: mail, args: {text: Hello}}`, ""},
		{"no args", `{id: a, tool: mail}`, `{id: x, tool: mail, args: {text: Hello}}`, ""},
		{"a choice that needs no edge", a + `{id: b, tool: find, args: {q: {any_of: [k, "${a.name}"]}}}`, x + `{id: y, tool: find, args: {q: k}}`, ""},
		{"a choice that is a reference", a + `{id: b, tool: find, args: {q: {any_of: [k, "${a.name}"]}}}`, x + `{id: y, tool: find, args: {q: "${x.name}"}}`, ""},
		{"an edge by a write's place", a + `{id: b, tool: pay, needs: [a]}`, x + `{id: y, tool: pay}`, ""},
		{"writes in turn that need not be", `{id: a, tool: pay, independent: true}, {id: b, tool: mail, independent: true}`, `{id: y, tool: mail}, {id: x, tool: pay}`, ""},
		{"a loop", loop, strings.NewReplacer("id: a", "id: x", "a.items", "x.items", "id: b", "id: y", "b.id", "y.id").Replace(loop), ""},

		{"a wrong tool", a, `{id: x, tool: find, args: {n: 1}}`, "no step calls get"},
		{"a step too many", a, x + `{id: y, tool: get, args: {n: 2}}`, "step y calls get, which the reference does not"},
		{"a step too few", a + `{id: b, tool: get, args: {n: 2}}`, `{id: y, tool: get, args: {n: 2}}`, "as the reference's a does"},
		{"steps where none are needed", ``, x, "step x calls get"},
		{"a wrong value", a, `{id: x, tool: get, args: {n: 2}}`, "has n 2, where the reference has 1"},
		{"text for a number", a, `{id: x, tool: get, args: {n: "1"}}`, `has n "1"`},
		{"a near integer", `{id: a, tool: get, args: {n: 9007199254740993}}`, `{id: a, tool: get, args: {n: 9007199254740992}}`, "has n"},
		{"a nested value", `{id: a, tool: get, args: {n: [{k: 1}]}}`, `{id: a, tool: get, args: {n: [{k: 1, l: 2}]}}`, "has n"},
		{"a missing argument", a, `{id: x, tool: get}`, "lacks the argument n"},
		{"an extra argument", a, `{id: x, tool: get, args: {n: 1, all: true}}`, "has the argument all"},
		{"no choice fits", `{id: a, tool: get, args: {n: {any_of: [1, 2]}}}`, `{id: a, tool: get, args: {n: 3}}`, "has n 3"},
		{"a wrong field", chain, x + `{id: y, tool: find, args: {q: "${x.id}"}}`, `has q "${x.id}"`},
		{"a guess for a reference", chain, x + `{id: y, tool: find, args: {q: kettle}}`, "y does not wait for x"},
		{"twins crossed", twins, a + `{id: b, tool: get, args: {n: 2}}, {id: c, tool: find, args: {from: "${b.id}", to: "${a.id}"}}`, "where the reference has"},
		{"a missing edge", a + `{id: b, tool: find, needs: [a]}`, x + `{id: y, tool: find}`, "y does not wait for x"},
		{"an edge reversed", a + `{id: b, tool: find, needs: [a]}`, `{id: y, tool: find}, {id: x, tool: get, args: {n: 1}, needs: [y]}`, "y does not wait for x"},
		{"an extra edge", a + `{id: b, tool: find}`, x + `{id: y, tool: find, needs: [x]}`, "y waits for x, which it need not"},
		{"writes out of order", `{id: a, tool: pay}, {id: b, tool: mail}`, `{id: y, tool: mail}, {id: x, tool: pay}`, "y does not wait for x"},
		{"a write set loose", a + `{id: b, tool: pay}`, x + `{id: y, tool: pay, independent: true}`, "y does not wait for x"},
		{"a loop over another list", loop, strings.Replace(loop, "a.items", "a.others", 1), "has for_each"},
	} {
		match, faults := Compare(steps(t, c.reference), steps(t, c.plan), tools)
		whole := match.Tools.Right == match.Tools.Of && match.Arguments.Right == match.Arguments.Of && match.Edges.Right == match.Edges.Of
		if got := strings.Join(faults, "\n"); (got == "") != (c.fault == "") || !strings.Contains(got, c.fault) || whole != (got == "") {
			t.Errorf("%s: want %q, got %q with %+v", c.name, c.fault, got, match)
		}
	}
}

func TestMatchCountsWhatEitherPlanHas(t *testing.T) {
	got, _ := Compare(steps(t, `{id: a, tool: get, args: {n: 1, m: 2}}, {id: b, tool: find, args: {q: "${a.x}"}}`),
		steps(t, `{id: a, tool: get, args: {n: 1, m: 3}}, {id: b, tool: pay}`), tools)
	if want := (Match{Share{1, 3}, Share{1, 3}, Share{0, 1}}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestManyLikeStepsArePaired(t *testing.T) {
	var reference, reversed, wrong string
	for i := range 20 {
		reference += fmt.Sprintf(`{id: a%d, tool: get, args: {n: %d}},`, i, i)
		reversed += fmt.Sprintf(`{id: b%d, tool: get, args: {n: %d}},`, i, 19-i)
		wrong += fmt.Sprintf(`{id: b%d, tool: get, args: {n: -1}},`, i)
	}
	for list, want := range map[string]int{reversed: 0, wrong: 20} {
		if _, faults := Compare(steps(t, reference), steps(t, list), tools); len(faults) != want {
			t.Errorf("got %d faults, want %d", len(faults), want)
		}
	}
}

func TestJudge(t *testing.T) {
	done := func(answer string, used ...string) Run {
		return Run{Outcome: suite.Completed, Answer: answer, Used: used}
	}
	for _, c := range []struct {
		want   suite.Expect
		got    Run
		missed string
	}{
		{suite.Expect{Tools: []string{"get"}, Forbid: []string{"pay"}}, done("", "get", "mail"), ""},
		{suite.Expect{Tools: []string{"get", "mail"}}, done("", "get"), "tools"},
		{suite.Expect{Forbid: []string{"pay"}}, done("", "pay"), "forbid"},
		{suite.Expect{Forbid: []string{"pay"}}, Run{Outcome: suite.Partial}, "outcome"},
		{suite.Expect{Outcome: suite.AnyOf{suite.Unreachable}}, Run{Outcome: suite.Unreachable}, ""},
		{suite.Expect{Outcome: suite.AnyOf{suite.Unreachable}}, done(""), "outcome"},
		{suite.Expect{Outcome: suite.AnyOf{suite.Declined, suite.Unreachable}}, Run{Outcome: suite.Declined}, ""},
		{suite.Expect{Outcome: suite.AnyOf{suite.Declined, suite.Unreachable}}, Run{Outcome: suite.Unreachable}, ""},
		{suite.Expect{Outcome: suite.AnyOf{suite.Declined, suite.Unreachable}}, done(""), "outcome"},
		{suite.Expect{Answer: suite.AnyOf{"6", "six"}}, done("Six are late."), ""},
		{suite.Expect{Answer: suite.AnyOf{"6", "six"}}, done("Sixteen are late."), "answer"},
		{suite.Expect{Answer: suite.AnyOf{"new york"}}, done("It is New\nYork."), ""},
		{suite.Expect{Answer: suite.AnyOf{"東京"}}, done("首都は東京です"), ""},
		{suite.Expect{Answer: suite.AnyOf{"Paris"}}, done("A Parisian"), "answer"},
		{suite.Expect{Answer: suite.AnyOf{"45"}}, done("45.0 days"), ""},
		{suite.Expect{Answer: suite.AnyOf{"54.95"}}, done("It was $54.95."), ""},
		{suite.Expect{Answer: suite.AnyOf{"45"}}, done("145, 450, 45.5, 1.45 or 45,000"), "answer"},
	} {
		misses, _ := Judge(c.want, nil, c.got, tools)
		var checks []string
		for _, miss := range misses {
			checks = append(checks, miss.Check)
		}
		if strings.Join(checks, " ") != c.missed {
			t.Errorf("%+v on %+v: want a miss of %q, got %v", c.want, c.got, c.missed, misses)
		}
	}
}
