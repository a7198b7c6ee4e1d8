package workflows

import (
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// require checks a step's precondition on fresh reads. If it does not hold, the
// step is held and the run replans.
func (r *run) require(ctx workflow.Context, u *unit, t *task) bool {
	why, replan := r.unmetRequire(ctx, u)
	if why != "" {
		r.holdUnmet(u, t, why, replan)
	}
	return why == ""
}

func (r *run) holdUnmet(u *unit, t *task, why string, replan bool) {
	args := t.Args
	r.hold(t, why)
	if replan {
		r.surprised(wire.Surprise{Kind: wire.LessonRequire, Tool: u.step.Tool, Args: args, Check: u.step.Require, Found: t.Error})
		r.broke(fmt.Sprintf("%s did not start: %s", label(u), t.Error))
	}
}

// unmetRequire says why a step may not be called now, and whether a new plan
// could help.
func (r *run) unmetRequire(ctx workflow.Context, u *unit) (why string, replan bool) {
	if u.step.Require == "" {
		return "", false
	}
	again := rereads{}
	if why, replan := r.refresh(ctx, u, again); why != "" {
		return why, replan
	}
	scope := r.scope(u)
	for _, name := range u.node.Checks {
		if source := r.sched.units[u.resolve(name)]; source != nil {
			var ok bool
			if scope.Values[name], ok = r.latest(ctx, source, again); !ok {
				return "its require could not be checked: the run stopped", false
			}
		}
	}
	verdict, ok := local[wire.Judgement](ctx, r, wire.Judge, "check what "+u.id+" requires", wire.JudgeInput{Step: u.id, Expr: u.step.Require, Scope: scope})
	if !ok {
		return "its require could not be checked", false
	}
	return describeCheck("require", u.step.Require, verdict), true
}
