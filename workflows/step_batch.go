package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// maxBatch is the most calls whose arguments one local activity works out.
const maxBatch = 200

// A batch holds the arguments of a loop's next writes, which were worked out together to save a
// local activity for each. It is dropped whenever the plan, a result or an exception changes.
type batch struct {
	done  bool
	calls map[string]wire.Prepared
}

// prepare checks the step's condition and works out its arguments, by itself or as part of a batch.
func (s step) prepare(ctx workflow.Context) (wire.Prepared, bool) {
	if s.batches[s.ID] == nil && s.Setup.ChangeSets && s.Loop != nil && s.IsWrite() && s.Step.Tool != plan.ToolSubplan {
		s.prepareBatch(ctx)
	}
	if b := s.batches[s.ID]; b != nil {
		_ = workflow.Await(ctx, func() bool { return b.done })
		delete(s.batches, s.ID)
		if call := b.calls[s.ID]; call.Hash != "" {
			return call, true
		}
	}
	return local[wire.Prepared](ctx, s.execution, wire.Prepare, "resolve "+s.ID, s.prepareInput())
}

// prepareBatch works out this call and those of the next items, as far as their inputs are known.
func (s step) prepareBatch(ctx workflow.Context) {
	perItem := max(1, len(s.Loop.Step.Steps))
	var in []wire.PrepareInput
	for _, u := range s.Loop.Members[s.Item*perItem:] {
		if u.Step.ID != s.Step.ID {
			continue
		}
		if t := u.Task(); len(in) == maxBatch || t.Started() || t != nil && t.Hash != "" || s.batches[u.ID] != nil || !u.Inputs().AllOver() {
			break
		}
		in = append(in, step{execution: s.execution, Unit: u}.prepareInput())
	}
	if len(in) < 2 || !hasChange(ctx, changeBatch) {
		return
	}
	if s.batches == nil {
		s.batches = map[string]*batch{}
	}
	b := &batch{calls: map[string]wire.Prepared{}}
	for _, call := range in {
		s.batches[call.Step] = b
	}
	calls, _ := local[[]wire.Prepared](ctx, s.execution, wire.PrepareBatch, "resolve the calls from "+s.ID+" on", in)
	for _, call := range calls {
		b.calls[call.Step] = call
	}
	// The calls that there was no room for go in a later batch.
	for _, call := range in[len(calls):] {
		delete(s.batches, call.Step)
	}
	b.done = true
}
