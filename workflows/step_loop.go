package workflows

import (
	"slices"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A loopStep is a for_each step as a whole. Its calls are steps of their own.
type loopStep struct{ step }

// open lists the loop's items, and schedules its calls.
func (s loopStep) open(ctx workflow.Context) {
	in := wire.ListInput{Step: s.ID, ForEach: s.Step.ForEach, MaxItems: s.Step.MaxItems, Scope: s.scope()}
	if !s.Node.PerItem {
		in.When = s.Step.When
	}
	items, ok := local[wire.Items](ctx, s.execution, wire.ListItems, "list the items of "+s.ID, in)
	if ok && !s.endEarly(ctx, items.Skip, items.Fault) {
		s.task.Status, s.task.Items, s.task.Count = plan.Running, items.List, items.Count
		s.steps.Expand(s.Unit)
	}
}

// close ends a loop whose calls are all over.
func (s loopStep) close(ctx workflow.Context) {
	if !s.gather(ctx) {
		return
	}
	broken := s.BrokenMember()
	if broken == nil {
		s.end(ctx, plan.Done, "")
		return
	}
	// A new version went past that call, so the steps below may start. But the
	// loop as a whole did not do what it set out to, and supports no claim.
	s.task.Status, s.task.Error, s.task.At = plan.Unexpected, broken.Failure(), workflow.Now(ctx)
	s.task.ReplannedAt = broken.Task().ReplannedAt
	s.steps.Release(s.Unit)
}

// gather makes the loop's result from those of its calls so far.
func (s loopStep) gather(ctx workflow.Context) (ok bool) {
	results := make([]wire.Value, len(s.Members))
	for i, member := range s.Members {
		if t := member.Task(); t != nil {
			results[i], s.task.FromModel, s.task.Excepted = t.Result, s.task.FromModel || t.FromModel, s.task.Excepted || t.Excepted
		}
	}
	s.task.Result, ok = collect(ctx, s.execution, s.Unit, results)
	return ok
}

func collect(ctx workflow.Context, e *execution, loop *schedule.Unit, results []wire.Value) (wire.Value, bool) {
	var in wire.CollectInput
	for _, step := range loop.Step.Steps {
		in.Keys = append(in.Keys, step.ID)
	}
	in.Rows = slices.Collect(slices.Chunk(results, max(1, len(in.Keys))))
	return local[wire.Value](ctx, e, wire.Collect, "gather the results of "+loop.ID, in)
}
