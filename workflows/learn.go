package workflows

import (
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxSurprises bounds what one failure of many calls at once can teach.
const maxSurprises = 5

// surprised notes something to learn from. It does not yield.
func (r *run) surprised(s wire.Surprise) {
	if r.Setup.Learn && r.Undoes == nil && !r.stopping() && len(r.Surprises) < maxSurprises {
		r.Surprises, r.dirty = append(r.Surprises, s), true
	}
}

func (r *run) surprisedBy(u *unit, t *task) {
	switch {
	case u.isGroup():
	case t.Status == plan.Unexpected:
		r.surprised(wire.Surprise{Kind: wire.LessonExpect, Tool: u.step.Tool, Args: t.Args, Check: u.step.Expect, Found: t.Error})
	default:
		r.surprised(wire.Surprise{Kind: wire.LessonFailure, Tool: u.step.Tool, Args: t.Args, Found: t.Error})
	}
}

// learn has the surprises recorded as lessons. The run does not depend on that.
func (r *run) learn(ctx workflow.Context) {
	if len(r.Surprises) == 0 {
		return
	}
	in := wire.LearnInput{Run: r.rootID(), Goal: r.Goal, At: workflow.Now(ctx), Surprises: r.Surprises, Plans: map[int]*plan.Plan{}}
	for _, s := range r.Surprises {
		in.Plans[s.From], in.Plans[s.To] = r.version(s.From).Plan, r.version(s.To).Plan
	}
	r.Surprises = nil
	_ = r.callLocal(ctx, wire.Learn, "record lessons", in, new([]string))
}
