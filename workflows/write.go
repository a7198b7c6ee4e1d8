package workflows

import (
	"cmp"
	"time"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// write is the state of a write that is in the ledger and has not ended.
type write struct {
	Key string `json:"key"`
	// Repeat is true if an equal write came first, which a reconcile read could
	// not tell from this one.
	Repeat bool `json:"repeat,omitempty"`
	// Execution is the Temporal run in which this write is known not to have been
	// made before. It is empty after a reset.
	Execution string `json:"execution,omitempty"`
	// WithheldAt is when a worker last put the write in doubt without sending it.
	WithheldAt time.Time `json:"withheld_at,omitzero"`
	// DoubtedAt is when the last attempt was found to be in doubt.
	DoubtedAt time.Time `json:"doubted_at,omitzero"`
	Resends   int       `json:"resends,omitempty"`
}

// write runs a write step: it enters the write in the ledger and sends it, or
// goes on settling one that is in doubt.
func (r *run) write(ctx workflow.Context, u *unit, t *task) {
	if t.Status == plan.Pending && !r.enter(ctx, u, t) {
		return
	}
	for t.active() {
		if t.Status == plan.Running {
			r.send(ctx, u, t)
		} else if !r.settle(ctx, u, t) {
			return
		}
	}
}

func (r *run) enter(ctx workflow.Context, u *unit, t *task) bool {
	if why := r.awaitRoom(ctx, plan.Usage{ToolCalls: 1}); why != "" {
		r.hold(t, why)
		return false
	}
	if !r.cleared(u) {
		return false
	}
	entered, ok := r.request(ctx, note{Enter: &entering{
		Entry:  wire.Entry{Hash: t.Hash, Run: r.self(), Step: u.id, Tool: u.step.Tool, Args: t.Args, Undoes: r.Undoes[u.id]},
		Repeat: u.step.Repeat || u.group != nil && u.group.step.Repeat,
	}})
	if entered.Stopping {
		r.stop(Canceled, "its root run is ending")
	}
	if !ok || entered.Stopping {
		return false
	}
	if entered.Refusal != "" {
		r.end(ctx, u, t, plan.Failed, entered.Refusal)
		return false
	}
	t.Write = &write{Key: entered.Key, Repeat: entered.Repeat}
	if !entered.Reset {
		t.Write.Execution = r.execution(ctx)
	}
	// A child has yielded to ask its root, and the plan may be in question by now.
	if !r.writesOpen() {
		r.requeue(ctx, u, t)
		return false
	}
	t.Status = plan.Running
	return true
}

// requeue takes a write that was never sent out of the ledger, to start again later.
func (r *run) requeue(ctx workflow.Context, u *unit, t *task) {
	r.mark(ctx, t, wire.WriteVoid, wire.Value{})
	t.Status, t.Write, t.Error = plan.Pending, nil, ""
	r.place(u)
}

// decided returns when a step's arguments were fixed: by its version, or by the last of its inputs.
func (r *run) decided(u *unit) time.Time {
	at := r.current().At
	for _, name := range u.node.Inputs {
		if input := r.Tasks[u.resolve(name)]; input != nil && input.At.After(at) {
			at = input.At
		}
	}
	return at
}

// derived reports whether a step's arguments depend on more than the run's input: on a
// planner, an edit, a preset, a result or the time.
func (r *run) derived(u *unit) bool {
	given := r.Asked.Saved && r.current().Number == 1 && r.Asked.Preset.Name == ""
	return !given || len(u.node.Inputs) > 0 || u.node.Timed
}

// send makes attempts at a write for as long as another is safe. It leaves the
// step ended, held or unknown.
func (r *run) send(ctx workflow.Context, u *unit, t *task) {
	spec := r.toolOf(u.step.Tool)
	var tries retries
	// doubt is the error of an attempt that may have had its effect.
	var doubt string
	giveUp := func(why string, replan bool) {
		if doubt != "" {
			r.doubt(ctx, t, doubt)
			return
		}
		r.mark(ctx, t, wire.WriteVoid, wire.Value{})
		r.holdUnmet(u, t, why, replan)
	}
	for {
		var need plan.Usage
		if t.Attempts == 0 {
			need.ToolCalls = 1
		} else if doubt == "" {
			// Time has passed, and the write has surely not been made.
			if why, replan := r.unmetRequire(ctx, u); why != "" {
				giveUp(why, replan)
				return
			}
		}
		if why := r.awaitRoom(ctx, need); why != "" {
			giveUp(why, false)
			return
		}
		t.Attempts++
		r.worldChanged()
		out, lost := r.attemptTool(ctx, r.base, wire.ToolInput{
			Step: u.id, Tool: spec.Name, Args: t.Args, Purpose: wire.PurposeStep, Version: r.current().Number,
			Attempt: t.Attempts, Timeout: spec.Timeout, Expect: ownExpect(u), Confirmed: t.Confirmed,
			Key: t.Write.Key, Again: doubt != "", Execution: t.Write.Execution,
			Since: cmp.Or(t.Write.WithheldAt, r.Born), Decided: r.decided(u), Derived: r.derived(u),
		}, need, u.step.Title)
		r.worldChanged()

		switch {
		case out.Outcome == tool.OK:
			r.mark(ctx, t, wire.WriteDone, out.Result)
			t.Authored = false
			r.conclude(ctx, u, t, out.Result, r.unmet(ctx, u, out.Result, out.Expect))
			return
		case out.Withheld != "":
			t.Write.Execution, t.Write.WithheldAt = out.Withheld, workflow.Now(ctx)
			r.doubt(ctx, t, out.Error)
			return
		case out.Changed:
			giveUp(r.toolChanged(spec.Name), false)
			return
		case out.Outcome == tool.Doubt:
			doubt = out.Error
		}
		var wait time.Duration
		again := out.Outcome == tool.Busy || out.Outcome == tool.Doubt && spec.Idempotent
		if again {
			wait, again = tries.next(lost, out.Throttled, out.RetryAfter.Std())
		}
		switch {
		case again:
			if !r.backOff(ctx, wait, u.id) {
				giveUp("the run stopped", false)
				return
			}
			// A write that has only waited for its turn is a new one, and the plan may be in question by now.
			if tries.Failed+tries.Lost == 0 && t.Write.DoubtedAt.IsZero() && !r.writesOpen() {
				r.requeue(ctx, u, t)
				return
			}
			continue
		case doubt != "":
			r.doubt(ctx, t, doubt)
		case out.Outcome == tool.Failed:
			r.mark(ctx, t, wire.WriteFailed, wire.Value{})
			r.end(ctx, u, t, plan.Failed, out.Error)
		default:
			r.mark(ctx, t, wire.WriteVoid, wire.Value{})
			r.end(ctx, u, t, plan.Failed, out.Error)
		}
		return
	}
}

// mark tells the ledger what is now known of a step's write.
func (r *run) mark(ctx workflow.Context, t *task, to wire.WriteState, result wire.Value) {
	r.tell(ctx, note{Mark: &wire.Entry{Key: t.Write.Key, Hash: t.Hash, State: to, Result: result}})
}
