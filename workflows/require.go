package workflows

import (
	"fmt"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/wire"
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
	scope := r.scope(u)
	for _, name := range u.node.Checks {
		source := r.sched.units[u.resolve(name)]
		if source == nil {
			continue
		}
		got := r.refresh(ctx, u, source)
		if got.held != "" {
			return "its require could not be checked: " + got.held, false
		}
		if got.Outcome != tool.OK {
			return fmt.Sprintf("require `%s` could not be checked, as %s could not be read again: %s", u.step.Require, name, got.Error), true
		}
		scope.Values[name] = got.Result
	}
	verdict, ok := local[wire.Judgement](ctx, r, wire.Judge, "check what "+u.id+" requires", wire.JudgeInput{Step: u.id, Expr: u.step.Require, Scope: scope})
	if !ok {
		return "its require could not be checked", false
	}
	return describeCheck("require", u.step.Require, verdict), true
}

// refresh returns the result of source as it is now, for u's require alone.
func (r *run) refresh(ctx workflow.Context, u, source *unit) reply {
	t := r.Tasks[source.id]
	if t == nil {
		t = &task{}
	}
	kept := reply{ToolOutput: wire.ToolOutput{Outcome: tool.OK, Result: t.Result}}
	if source.isGroup() {
		return r.refreshGroup(ctx, u, source, kept)
	}
	// A child does not hear of the writes that its parent's other steps make.
	fresh := workflow.Now(ctx).Sub(t.At) <= r.Setup.Limits.FreshFor.Std() && t.WriteMark == r.WriteMark && r.Root == ""
	if fresh || source.node.Write || t.Result.IsZero() || builtIn(source.step.Tool) || r.hasChild(source) {
		return kept
	}
	r.reads.clear()
	return r.callRead(ctx, wire.ToolInput{Step: u.id, Tool: source.step.Tool, Args: t.Args, Purpose: wire.PurposeRequire, Confirmed: true}, "")
}

func (r *run) refreshGroup(ctx workflow.Context, u, group *unit, kept reply) reply {
	results := make([]wire.Value, len(group.members))
	reread := false
	for i, member := range group.members {
		got := r.refresh(ctx, u, member)
		if got.held != "" || got.Outcome != tool.OK {
			return got
		}
		results[i], reread = got.Result, reread || got.attempts > 0
	}
	if reread {
		var ok bool
		if kept.Result, ok = r.collect(ctx, group, results); !ok {
			kept.held = "the run stopped"
		}
	}
	return kept
}
