package plan

import (
	"strings"
	"testing"
	"time"
)

func TestMeasure(t *testing.T) {
	const mixed = `ORDER, {id: a, tool: refund, require: order.paid, expect: true}, {id: b, tool: send}`
	for _, c := range []struct {
		name, steps   string
		review        Review
		writes        int
		tools, models [3]int
	}{
		{"require and reconcile", mixed, ReviewNever, 2, [3]int{3, 3, 6}, [3]int{0, 0, 9}},
		{"a checked write needs no review", mixed, ReviewBeforeWrites, 2, [3]int{3, 3, 6}, [3]int{0, 1, 11}},
		{"every step", mixed, ReviewEveryStep, 2, [3]int{3, 3, 6}, [3]int{0, 3, 12}},
		{"when", `ORDER, {id: a, tool: send, when: order.paid}, {id: b, tool: look, needs: a}`, ReviewNever, 1, [3]int{1, 3, 3}, [3]int{0, 0, 9}},
		{"equal reads", `{id: a, tool: look}, {id: b, tool: look}`, ReviewNever, 0, [3]int{1, 2, 2}, [3]int{0, 0, 9}},
		{"loop and poll", `ORDER, {id: l, for_each: order.lines, max_items: 5, steps: [{id: a, tool: send}, {id: b, tool: look, poll: {every: 10s, for: 1m}}]}`,
			ReviewBeforeWrites, 5, [3]int{1, 21, 41}, [3]int{0, 5, 14}},
		{"built-ins", `{id: a, tool: llm}, {id: b, tool: agent, args: {max_turns: 5}}, {id: c, tool: wait}, {id: d, tool: ask_user}`, ReviewNever, 0, [3]int{0, 2, 20}, [3]int{2, 4, 15}},
		{"cut by the limits", `ORDER, {id: l, tool: look, for_each: order.lines, max_items: 100000, poll: {every: 100ms, for: 999999h}}`, ReviewNever, 0, [3]int{1, 90, 90}, [3]int{0, 0, 9}},
		{"a child may take what is left", `{id: a, tool: subplan}`, ReviewNever, 1, [3]int{0, 5, 90}, [3]int{1, 2, 50}},
		{"frozen", `{id: done, tool: send}`, ReviewEveryStep, 0, [3]int{}, [3]int{}},
	} {
		p := mustParse(t, "steps: ["+strings.ReplaceAll(c.steps, "ORDER", orderStep)+"]")
		e := Measure(p, Context{Tools: testTools(), Limits: defaultLimits, Review: c.review, Used: Usage{ToolCalls: 10}, Ran: map[string]Status{"done": Done}})
		tools := [3]int{e.Least.ToolCalls, e.Expected.ToolCalls, e.Greatest.ToolCalls}
		models := [3]int{e.Least.ModelCalls, e.Expected.ModelCalls, e.Greatest.ModelCalls}
		if e.Writes != c.writes || tools != c.tools || models != c.models || e.Priced || e.Greatest.CostUSD != 0 {
			t.Errorf("%s: %+v", c.name, e)
		}
	}
}

func TestMeasurePrices(t *testing.T) {
	p := mustParse(t, "steps: [{id: a, tool: llm, args: {prompt: Hello}}]")
	c := Context{Tools: testTools(), Limits: defaultLimits, Review: ReviewNever, Price: &Price{Input: 2, Output: 2}}
	c.Limits.MaxCostUSD = new(0.01)
	e := Measure(p, c)
	if !e.Priced || e.Least.CostUSD <= 0 || e.Expected.CostUSD != float64(e.Expected.Tokens)*2/1e6 || e.Greatest.CostUSD != 0.01 {
		t.Errorf("%+v", e)
	}
}

func TestResolveLimits(t *testing.T) {
	var none LimitSettings
	if got, notes := ResolveLimits(none, none, mustParse(t, "steps: ["+orderStep+"]"), testTools()); got != defaultLimits || notes != nil {
		t.Errorf("a small plan got %+v, %v", got, notes)
	}
	large := mustParse(t, chainSource(300, "n"))
	got, _ := ResolveLimits(none, none, large, testTools())
	if got.MaxSteps != 310 || got.MaxToolCalls != 350 || got.MaxTime.Std() != 165*time.Minute {
		t.Errorf("a large plan got %+v", got)
	}
	got, notes := ResolveLimits(
		LimitSettings{MaxSteps: new(50), MaxCostUSD: new(5.0), MaxParallel: new(4)},
		LimitSettings{MaxCostUSD: new(9.0), MaxParallel: new(2), MaxReplans: new(7)}, large, testTools())
	if got.MaxSteps != 50 || *got.MaxCostUSD != 5 || got.MaxParallel != 2 || got.MaxReplans != 7 {
		t.Errorf("with ceilings: %+v", got)
	}
	wantLines(t, strings.Join(notes, "\n"), "max_cost_usd is 5, the most that the config allows; the run asked for 9")
}

func TestLimitSettingsCheck(t *testing.T) {
	wantLines(t, errorText(LimitSettings{MaxReplans: new(0), MaxParallel: new(500)}.Check()))
	bad := LimitSettings{MaxSteps: new(0), MaxToolCalls: new(100_001), MaxParallel: new(501), MaxCostUSD: new(-1.0), MaxTime: new(Duration(0))}
	wantLines(t, errorText(bad.Check()), "max_steps", "max_tool_calls", "max_parallel", "max_cost_usd", "max_time")
}
