package workflows

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

const (
	// keepInlineBytes of the latest values stay in the state when it is passed on.
	keepInlineBytes = 256 << 10
	archiveBatch    = 2000
)

// handover is the input of an execution that another execution starts: the
// state so far, or the first state of a child.
type handover struct {
	State *wire.Packed[state] `json:"planward_state"`
}

// historyIsFull reports whether the run should let its calls drain and continue
// as new. It waits for an edit update, whose caller would otherwise be lost.
func (r *run) historyIsFull(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested() && !r.stopping() && workflow.AllHandlersFinished(ctx)
}

// continueIfFull returns the error that continues the run as new, once its history is full and
// no step is at work. It returns nil if something comes up meanwhile that must be dealt with first.
func (r *run) continueIfFull(ctx workflow.Context) error {
	if !r.historyIsFull(ctx) || r.busy > 0 {
		return nil
	}
	archive(ctx, r.execution)
	r.WasReset = r.everReset(ctx)
	_ = workflow.Await(ctx, func() bool { return r.mail.sending == 0 })
	// Nothing may yield between taking the last signals and returning.
	r.inbox.drain(ctx)
	if !r.historyIsFull(ctx) || r.mail.sending > 0 {
		r.wake()
		return nil
	}
	next := encode(handover{State: &wire.Packed[state]{Value: r.state}})
	if len(next) > wire.MaxPayloadBytes {
		reason := fmt.Sprintf("the run's state has grown to %d bytes, over Temporal's limit: split the work into smaller runs", len(next))
		r.stop(Partial, reason, reason)
		return nil
	}
	return workflow.NewContinueAsNewError(ctx, WorkflowType, next)
}

// checkpoint answers the query with which a resume or an undo inherits the state.
func (r reporter) checkpoint(offset int) (wire.Checkpoint, error) {
	// A state this long is in base64, and can be cut anywhere.
	const pieceBytes = 1536 << 10
	s := r.state
	s.WasReset = s.WasReset || workflow.GetInfo(r.base).WorkflowExecution.RunID != originalRun(r.base)
	packed := encode(wire.Packed[state]{Value: s})
	rest := packed[min(max(offset, 0), len(packed)):]
	return wire.Checkpoint{Text: string(rest[:min(len(rest), pieceBytes)]), More: len(rest) > pieceBytes}, nil
}

// archive moves older values and plans to the blob store, so that the state fits
// in one payload. A small run never needs the store.
func archive(ctx workflow.Context, e *execution) {
	var values []*wire.Value
	for _, entry := range e.Shared.Ledger.All() {
		values = append(values, &entry.Args, &entry.Result)
	}
	var old []*Version
	for _, v := range slices.Concat(e.Shared.OtherVersions, e.Versions) {
		if v.Plan != nil && v != e.current() && v.Number != e.Approved && v.Number != e.Vouched && v.Number != e.current().Base {
			old = append(old, v)
		}
	}
	plans := make([]wire.Value, len(old))
	for i, v := range old {
		plans[i] = wire.Inline(encode(v.Plan))
		values = append(values, &plans[i])
	}
	for _, hash := range workflow.DeterministicKeys(e.Ahead) {
		values = append(values, e.Ahead[hash])
	}
	for _, u := range e.steps.All() {
		if t := u.Task(); t != nil {
			values = append(values, &t.Items, &t.Args, &t.Result)
		}
	}
	for batch := range slices.Chunk(overflow(values), archiveBatch) {
		in := make([]wire.Value, len(batch))
		for i, v := range batch {
			in[i] = *v
		}
		refs, ok := local[[]wire.Value](ctx, e, wire.Archive, "move older values to the blob store", in)
		if !ok {
			return
		}
		for i, v := range batch {
			if bytes.Equal(v.JSON, in[i].JSON) {
				*v = refs[i]
			}
		}
	}
	for i, v := range old {
		if plans[i].Blob != "" {
			v.Plan, v.PlanRef = nil, refTo(plans[i])
		}
	}
}

// overflow returns the values that do not fit beside the later ones.
func overflow(values []*wire.Value) []*wire.Value {
	var out []*wire.Value
	kept := 0
	for _, v := range slices.Backward(values) {
		if size := len(v.JSON); size > wire.TinyValueBytes {
			if kept += size; kept > keepInlineBytes {
				out = append(out, v)
			}
		}
	}
	return out
}
