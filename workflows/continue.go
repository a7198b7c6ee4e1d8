package workflows

import (
	"encoding/json"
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

// historyIsFull reports whether the run should let its calls drain and continue
// as new. It waits for an edit update, whose caller would otherwise be lost.
func (r *run) historyIsFull(ctx workflow.Context) bool {
	return workflow.GetInfo(ctx).GetContinueAsNewSuggested() && !r.stopping() && workflow.AllHandlersFinished(ctx)
}

// continueAsNew returns the error that continues the run. It returns nil if
// something came up meanwhile that must be dealt with first.
func (r *run) continueAsNew(ctx workflow.Context) error {
	r.archive(ctx)
	r.WasReset = r.wasReset(ctx)
	_ = workflow.Await(ctx, func() bool { return r.link.sending == 0 })
	// Nothing may yield between taking the last signals and returning.
	r.drain(ctx)
	if !r.historyIsFull(ctx) || r.link.sending > 0 {
		r.dirty = true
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

// wasReset reports whether this execution, or one before it, was reset.
func (r *run) wasReset(ctx workflow.Context) bool {
	return currentRun(ctx) != originalRun(ctx) || r.WasReset
}

// currentRun returns the Temporal run id. It is recorded, as a reset replays the
// earlier events under a new one.
func currentRun(ctx workflow.Context) (id string) {
	_ = workflow.SideEffectWithOptions(ctx, workflow.SideEffectOptions{Summary: "note the run id"}, func(ctx workflow.Context) any {
		return workflow.GetInfo(ctx).WorkflowExecution.RunID
	}).Get(&id)
	return id
}

// checkpoint answers the query with which a resume or an undo inherits the state.
func (r *run) checkpoint(offset int) (wire.Checkpoint, error) {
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
func (r *run) archive(ctx workflow.Context) {
	var values []*wire.Value
	for _, entry := range r.Desk.Ledger {
		values = append(values, &entry.Args, &entry.Result)
	}
	var old []*Version
	for _, v := range slices.Concat(r.Desk.Others, r.Versions) {
		if v.Plan != nil && v != r.current() && v.Number != r.Approved && v.Number != r.Vouched && v.Number != r.current().Base {
			old = append(old, v)
		}
	}
	plans := make([]wire.Value, len(old))
	for i, v := range old {
		plans[i] = wire.Inline(encode(v.Plan))
		values = append(values, &plans[i])
	}
	for _, u := range r.sched.all() {
		if t := r.Tasks[u.id]; t != nil {
			values = append(values, &t.Items, &t.Args, &t.Result)
		}
	}
	for batch := range slices.Chunk(overflow(values), archiveBatch) {
		in := make([]wire.Value, len(batch))
		for i, v := range batch {
			in[i] = *v
		}
		refs, ok := local[[]wire.Value](ctx, r, wire.Archive, "move older values to the blob store", in)
		if !ok {
			return
		}
		for i, v := range batch {
			if sameJSON(v.JSON, in[i].JSON) {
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

func sameJSON(a, b json.RawMessage) bool { return string(a) == string(b) }
