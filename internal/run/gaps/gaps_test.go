package gaps

import (
	"slices"
	"testing"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func TestFind(t *testing.T) {
	told := plan.Claim{ID: "told", Text: "They know."}
	done, passed := schedule.Task{Status: plan.Done}, schedule.Task{Status: plan.Failed, Error: "422", ReplannedAt: 3}
	for name, c := range map[string]struct {
		task schedule.Task
		plan plan.Plan
		run  Run
		want []string
	}{
		"done":                       {task: done, plan: plan.Plan{Claims: []plan.Claim{told}}},
		"not started":                {task: schedule.Task{Status: plan.Pending}, want: []string{"step mail (send) did not run"}},
		"not started, as declined":   {task: schedule.Task{Status: plan.Pending}, run: Run{Declined: true, Causes: []string{"no"}}, want: []string{"no"}},
		"held":                       {task: schedule.Task{Status: plan.Pending, Held: true, Error: "no room"}, want: []string{"step mail (send) did not run: no room"}},
		"in doubt":                   {task: schedule.Task{Status: plan.Unknown, Error: "lost"}, want: []string{"the write of step mail (send) may or may not have happened: lost"}},
		"failed, and only replanned": {task: passed, run: Run{Progress: 2}, want: []string{"step mail (send) failed: 422"}},
		"failed, and made up for":    {task: passed, run: Run{Progress: 3}},
		"a claim on a skipped step": {
			task: schedule.Task{Status: plan.Skipped}, plan: plan.Plan{Claims: []plan.Claim{told}},
			want: []string{`claim not met: "They know." (no completed step supports the claim told)`},
		},
		"a dropped claim": {
			task: done, run: Run{RequiredClaims: []plan.Claim{told}},
			want: []string{`claim not met: "They know." (the claim told was dropped or reworded without a person's approval)`},
		},
		"a child's write in doubt": {
			task: done, run: Run{Writes: []*wire.Entry{{Run: "r/1", Step: "pay", Tool: "refund", State: wire.WriteUnknown}}},
			want: []string{"the write of step pay (refund) in r/1 may or may not have happened"},
		},
		"an open plan":  {task: done, plan: plan.Plan{Open: true}, want: []string{"the plan is unfinished: it is an open plan, and no model added its remaining steps"}},
		"a closed plan": {task: done, plan: plan.Plan{Open: true}, run: Run{PlanClosed: true}},
	} {
		c.plan.Steps = []plan.Step{{ID: "mail", Tool: "send", Supports: []string{"told"}}}
		c.run.Plan = &c.plan
		c.run.Steps = schedule.New(c.plan.Steps, []plan.Node{{Write: true}}, map[string]*schedule.Task{"mail": &c.task}, nil)
		if got := Find(c.run); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBoundSaysWhatItLeavesOut(t *testing.T) {
	if got := Bound(make([]string, 130)); len(got) != maxGaps || got[maxGaps-1] != "and 31 more" {
		t.Errorf("got %d gaps, of which the last is %q", len(got), got[len(got)-1])
	}
}
