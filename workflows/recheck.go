package workflows

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const maxRechecks = 3

// recheck makes the current plan a new version, without the planner: after the
// worker's tools have changed, or to try broken steps again on a resume.
func (r *run) recheck(ctx workflow.Context) {
	stale, retry := r.Stale, r.Retry
	r.Stale, r.Retry, r.Moved = nil, false, slices.Concat(r.Moved, stale)
	reason := "the worker's tools changed: " + strings.Join(stale, ", ")
	if retry {
		reason = "the run was resumed, and tries its broken steps again"
	} else if len(r.Breaks) > 0 && r.noReplan() == "" {
		// The replan that is due will see the new tools.
		r.reloadTools(ctx)
		return
	}
	if r.Rechecks > 0 && r.Progress > r.RecheckedAt && has(ctx, changeResetRechecks) {
		r.Rechecks = 0
	}
	if r.Rechecks, r.RecheckedAt = r.Rechecks+1, r.Progress; r.Rechecks > maxRechecks {
		r.stop(Partial, "the workers do not agree on their tools", reason+", again and again; give all workers the same config")
		return
	}
	if !retry && !r.reloadTools(ctx) {
		return
	}
	if !retry && r.anyBroken() {
		// A new version would go past failures that no planner has looked at.
		r.stop(Partial, reason, reason)
		return
	}
	verdict, ok := r.check(ctx, wire.CheckInput{Author: r.current().Author, Retry: retry})
	switch {
	case !ok:
	case len(verdict.Faults) > 0 && r.noReplan() == "":
		r.broke(reason + ", and the plan no longer passes lint: " + verdict.Faults.Error())
	case len(verdict.Faults) > 0:
		r.stop(Partial, reason+", but the plan does not pass lint", lintGaps(verdict.Faults)...)
	default:
		verdict.Reason = reason
		if retry && slices.ContainsFunc(verdict.Plan.Steps[:verdict.Frozen], func(s plan.Step) bool {
			t := r.Tasks[s.ID]
			return t.Status.Broken() && t.Passed == 0
		}) {
			r.Insist = "it goes on after a write with an unexpected result"
		}
		if r.adopt(ctx, verdict, r.current().Author) {
			r.admit(ctx)
		}
	}
}

func (r *run) anyBroken() bool {
	return slices.ContainsFunc(r.sched.all(), func(u *unit) bool {
		t := r.Tasks[u.id]
		return t != nil && t.Status.Broken() && t.Passed == 0
	})
}

// reloadTools takes the tools and rules of the worker's config, and keeps the rest.
// It also keeps the run's settings, and notes where that worker's differ.
func (r *run) reloadTools(ctx workflow.Context) bool {
	in := wire.SetupInput{Preset: r.Asked.Preset, ToolsOnly: true, Held: r.Setup.Settings.Tools, Config: r.Follower}
	r.Follower = ""
	fresh, ok := local[wire.Packed[wire.Setup]](ctx, r, wire.LoadSetup, "read the config again", in)
	if ok {
		r.Setup.Tools, r.Setup.Rules, r.Setup.Settings = withinDepth(fresh.Value.Tools, r.Depth), fresh.Value.Rules, fresh.Value.Settings
	}
	return ok
}
