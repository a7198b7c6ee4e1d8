package budget

import (
	"testing"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

var (
	start  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	limits = plan.Limits{
		MaxToolCalls: 3, MaxModelCalls: 2, MaxTokens: 1000, MaxCostUSD: new(1.0), MaxTime: plan.Duration(time.Minute), MaxReplans: 2, MaxParallel: 4,
	}
)

func at(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }

func seconds(n int) plan.Duration { return plan.Duration(time.Duration(n) * time.Second) }

func limitOf(s *Shortfall) string {
	if s == nil {
		return ""
	}
	return s.Limit
}

func TestCheckCall(t *testing.T) {
	for name, c := range map[string]struct {
		used, reserved Amount
		need           plan.Usage
		want           string
	}{
		"the last tool call":       {used: Amount{Usage: plan.Usage{ToolCalls: 2}}, need: plan.Usage{ToolCalls: 1}},
		"one tool call too many":   {used: Amount{Usage: plan.Usage{ToolCalls: 3}}, need: plan.Usage{ToolCalls: 1}, want: "max_tool_calls"},
		"one model call too many":  {used: Amount{Usage: plan.Usage{ModelCalls: 2}}, need: plan.Usage{ModelCalls: 1}, want: "max_model_calls"},
		"the last tokens":          {used: Amount{Usage: plan.Usage{Tokens: 400}}, need: plan.Usage{Tokens: 600}},
		"tokens that are reserved": {reserved: Amount{Usage: plan.Usage{Tokens: 401}}, need: plan.Usage{Tokens: 600}, want: "max_tokens"},
		"too dear":                 {used: Amount{Usage: plan.Usage{CostUSD: 0.5}}, need: plan.Usage{CostUSD: 0.6}, want: "max_cost_usd"},
		"no time":                  {used: Amount{Time: seconds(60)}, need: plan.Usage{ToolCalls: 1}, want: "max_time"},
		"a tool needs no tokens":   {used: Amount{Usage: plan.Usage{Tokens: 2000}}, need: plan.Usage{ToolCalls: 1}},
	} {
		b := Budget{Used: c.used, Reserved: c.reserved}
		if got := limitOf(b.CheckCall(c.need, limits, start)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestACallGivesBackWhatItDidNotUse(t *testing.T) {
	var b Budget
	need := plan.Usage{ModelCalls: 1, Tokens: 600}
	call := b.StartCall(need, time.Minute, start)
	if got := limitOf(b.CheckCall(need, limits, start)); got != "max_tokens" || !b.MayRelease() {
		t.Errorf("beside a call in flight, got %q", got)
	}
	b.EndCall(call, plan.Usage{Tokens: 100}, seconds(1), at(1))
	if left := b.Left(limits, at(1)); left.Tokens != 900 || left.ModelCalls != 1 || b.MayRelease() || b.Releases() != 1 {
		t.Errorf("after the call, %+v is left", left)
	}
}

func TestTimeCountsOnceWhileCallsRun(t *testing.T) {
	type span struct{ end, elapsed int }
	for name, c := range map[string]struct {
		calls []span
		want  int
	}{
		"one call":                {[]span{{10, 10}}, 10},
		"a wait in the queue":     {[]span{{50, 2}}, 2},
		"calls that overlap":      {[]span{{10, 10}, {15, 10}}, 15},
		"a gap between calls":     {[]span{{5, 5}, {20, 5}}, 10},
		"a call that covers both": {[]span{{5, 4}, {10, 2}, {20, 20}}, 20},
	} {
		var b Budget
		var calls []*Call
		for range c.calls {
			calls = append(calls, b.StartCall(plan.Usage{}, time.Minute, start))
		}
		for i, s := range c.calls {
			b.EndCall(calls[i], plan.Usage{}, seconds(s.elapsed), at(s.end))
		}
		if b.Used.Time != seconds(c.want) {
			t.Errorf("%s: got %s, want %ds", name, b.Used.Time, c.want)
		}
	}
}

func TestACallInFlightCountsUpToItsTimeout(t *testing.T) {
	var b Budget
	b.StartCall(plan.Usage{}, 20*time.Second, start)
	for now, want := range map[int]int{5: 55, 20: 40, 3600: 40} {
		if got := b.Left(limits, at(now)).Time; got != seconds(want) {
			t.Errorf("after %ds, %s is left, want %ds", now, got, want)
		}
	}
}

func TestAChildHoldsItsShareUntilItEnds(t *testing.T) {
	b := Budget{Used: Amount{Replans: 1}}
	share := b.Left(limits, start).Share(1, limits)
	if child := share.Limits(limits); child.MaxToolCalls != 2 || child.MaxTokens != 500 || *child.MaxCostUSD != 0.5 || child.MaxTime != seconds(30) {
		t.Errorf("the child's limits are %+v", child)
	}
	b.StartChild("child", share)
	if got := limitOf(b.CheckReplan(limits)); got != "max_replans" {
		t.Errorf("while the child holds the last replan, got %q", got)
	}
	b.EndChild("child", share, Amount{Usage: plan.Usage{ToolCalls: 1}})
	if left := b.Left(limits, start); b.CheckReplan(limits) != nil || left.ToolCalls != 2 || left.Tokens != 1000 {
		t.Errorf("after the child, %+v is left", left)
	}
}

func TestOutputTokens(t *testing.T) {
	for name, c := range map[string]struct {
		left  plan.Usage
		price plan.Price
		want  int
	}{
		"room for all":   {plan.Usage{Tokens: 5000}, plan.Price{}, 1000},
		"few tokens":     {plan.Usage{Tokens: 700}, plan.Price{}, 600},
		"little to cost": {plan.Usage{Tokens: 5000, CostUSD: 200}, plan.Price{Output: 1e6}, 199},
	} {
		if got := (Amount{Usage: c.left}).OutputTokens(wire.ModelInput{MaxInput: 100, MaxOutput: 1000, Price: c.price}); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
