package workflows

import (
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// compute works out a step that makes no call: a value, a gap, or the end of the run.
func (r *run) compute(ctx workflow.Context, u *unit, t *task) {
	if r.stopping() {
		return
	}
	got, ok := local[wire.Computed](ctx, r, wire.Compute, "work out "+u.id, wire.ComputeInput{
		Step: u.id, When: u.conditions(), Formula: u.step.Formula(), InWords: u.step.Value == "", Scope: r.scope(u),
	})
	switch {
	case !ok:
		return
	case got.Skip != "":
		r.end(ctx, u, t, plan.Skipped, got.Skip)
		return
	case got.Fault != "":
		r.end(ctx, u, t, plan.Failed, got.Fault)
		return
	case u.step.End != "":
		r.dropGoal(Phase(u.step.End), got.Text)
	case u.step.Gap != "":
		t.Gaps = []string{got.Text}
	}
	t.Result, t.Authored = got.Result, r.restsOnModel(u)
	if unmet := r.unmet(ctx, u, got.Result, nil); unmet != "" {
		r.end(ctx, u, t, plan.Unexpected, fmt.Sprintf("`%s` is %s, and %s", u.step.Value, clip.To(string(got.Result.JSON), 200), unmet))
	} else {
		r.end(ctx, u, t, plan.Done, "")
	}
}
