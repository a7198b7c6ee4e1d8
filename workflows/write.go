package workflows

import (
	"cmp"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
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
	// DoubtedAt is the time from which the last attempt in doubt could send nothing more.
	DoubtedAt time.Time `json:"doubted_at,omitzero"`
	Resends   int       `json:"resends,omitempty"`
	// Unsettled is the doubt that a person's retry left open. A refusal of the new attempt says nothing of the old.
	Unsettled string `json:"unsettled,omitempty"`
	// Offered are the settings that a worker has in place of the run's, and Settings those that a person's retry accepted.
	Offered  string `json:"offered,omitempty"`
	Settings string `json:"settings,omitempty"`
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

// sending is the state of the attempts at a write that follow each other with no person between them.
type sending struct {
	tries retries
	// doubt is the error of one of them that may have had its effect.
	doubt string
}

// fresh reports whether the write has only waited for its turn, and so counts as a new one.
func (s *sending) fresh(w *write) bool {
	return s.tries.Failed+s.tries.Lost+s.tries.Conflicts == 0 && w.DoubtedAt.IsZero()
}

// send makes attempts at a write for as long as another is safe. It leaves the
// step ended, held, unknown or back in the queue.
func (r *run) send(ctx workflow.Context, u *unit, t *task) {
	for s := new(sending); ; {
		need, ok := r.readyToSend(ctx, u, t, s)
		if !ok {
			return
		}
		out, lost := r.attemptWrite(ctx, u, t, need, s.doubt != "")
		if out.Outcome == recalled {
			t.Attempts--
			continue
		}
		wait, again := r.afterAttempt(ctx, u, t, s, out, lost)
		switch {
		case !again:
			return
		case !r.backOff(ctx, wait, u.id):
			r.giveUpWrite(ctx, u, t, s, "the run stopped", false)
			return
		case s.fresh(t.Write) && !r.writesOpen():
			// The plan may be in question by now.
			r.requeue(ctx, u, t)
			return
		}
	}
}

// readyToSend waits until an attempt may be made, and returns what it will use.
func (r *run) readyToSend(ctx workflow.Context, u *unit, t *task, s *sending) (need plan.Usage, ok bool) {
	for {
		if r.Pauses.on() && s.fresh(t.Write) {
			r.requeue(ctx, u, t)
			return need, false
		}
		if r.Pauses.on() {
			_ = workflow.Await(ctx, func() bool { return !r.Pauses.on() || r.stopping() })
		}
		why, replan := "", false
		if t.Attempts == 0 {
			need.ToolCalls = 1
		} else if s.doubt == "" {
			// Time has passed, and this attempt may be the one that has the effect.
			why, replan = r.unmetRequire(ctx, u)
		}
		if why == "" {
			why, replan = r.awaitRoom(ctx, need), false
		}
		if why != "" {
			r.giveUpWrite(ctx, u, t, s, why, replan)
			return need, false
		}
		if !r.Pauses.on() {
			return need, true
		}
	}
}

func (r *run) attemptWrite(ctx workflow.Context, u *unit, t *task, need plan.Usage, again bool) (out wire.ToolOutput, lost bool) {
	t.Attempts++
	r.worldChanged()
	out, lost = r.attemptTool(ctx, r.outbox.open(r.base), wire.ToolInput{
		Step: u.id, Tool: u.step.Tool, Args: t.Args, Purpose: wire.PurposeStep, Version: r.current().Number,
		Attempt: t.Attempts, Timeout: r.toolOf(u.step.Tool).Timeout, Expect: ownExpect(u), Confirmed: t.Confirmed,
		Key: t.Write.Key, Again: again, Execution: t.Write.Execution, Lease: plan.Duration(lease.Term), Settings: t.Write.Settings,
		Since: cmp.Or(t.Write.WithheldAt, r.Born), Decided: r.decided(u), Derived: r.derived(u),
	}, need, u.step.Title)
	r.outbox.attempts--
	r.worldChanged()
	return out, lost
}

// afterAttempt acts on an attempt's outcome, and returns the wait before the next, if there is to be one.
func (r *run) afterAttempt(ctx workflow.Context, u *unit, t *task, s *sending, out wire.ToolOutput, lost bool) (wait time.Duration, again bool) {
	w, idempotent := t.Write, r.toolOf(u.step.Tool).Idempotent
	switch {
	case out.Outcome == tool.OK:
		r.mark(ctx, t, wire.WriteDone, out.Result)
		t.Authored = false
		r.conclude(ctx, u, t, out.Result, r.unmet(ctx, u, out.Result, out.Expect))
		return 0, false
	case out.Withheld != "":
		reset := w.Execution != out.Withheld
		w.Execution, w.WithheldAt = out.Withheld, workflow.Now(ctx)
		if r.doubt(ctx, t, out.Error); reset {
			awaitLease(ctx, w)
		}
		return 0, false
	case out.Changed && out.Settings != "" && s.doubt+w.Unsettled != "":
		// The question that follows offers the new settings, so the plan needs no new version.
		w.Offered = out.Settings
		r.keepDoubt(ctx, t, s, "nothing was sent, as "+out.Error)
		return 0, false
	case out.Changed:
		w.Offered = out.Settings
		r.giveUpWrite(ctx, u, t, s, r.toolChanged(u.step.Tool), false)
		return 0, false
	case out.Outcome == tool.Doubt:
		s.doubt = out.Error
	}
	switch {
	case out.Conflict && idempotent && s.doubt+w.Unsettled != "":
		wait, again = s.tries.conflict(out.RetryAfter.Std())
	case out.Outcome == tool.Busy, out.Outcome == tool.Doubt && idempotent:
		wait, again = s.tries.next(lost, out.Throttled, out.RetryAfter.Std())
	}
	switch {
	case again:
	case s.doubt+w.Unsettled != "":
		r.keepDoubt(ctx, t, s, out.Error)
	case out.Outcome == tool.Failed:
		r.mark(ctx, t, wire.WriteFailed, wire.Value{})
		r.end(ctx, u, t, plan.Failed, out.Error)
	default:
		r.mark(ctx, t, wire.WriteVoid, wire.Value{})
		r.end(ctx, u, t, plan.Failed, out.Error)
	}
	return wait, again
}

// giveUpWrite makes no more attempts. The write leaves the ledger only if it surely was not made.
func (r *run) giveUpWrite(ctx workflow.Context, u *unit, t *task, s *sending, why string, replan bool) {
	if s.doubt+t.Write.Unsettled != "" {
		r.keepDoubt(ctx, t, s, why)
		return
	}
	r.mark(ctx, t, wire.WriteVoid, wire.Value{})
	r.holdUnmet(u, t, why, replan)
}

// keepDoubt leaves a write in doubt, and says why sending it again did not settle that.
func (r *run) keepDoubt(ctx workflow.Context, t *task, s *sending, since string) {
	why := cmp.Or(s.doubt, t.Write.Unsettled)
	if since != why {
		why += resendFailed + since
	}
	r.doubt(ctx, t, why)
}

// mark tells the ledger what is now known of a step's write.
func (r *run) mark(ctx workflow.Context, t *task, to wire.WriteState, result wire.Value) {
	r.tell(ctx, note{Mark: &wire.Entry{Key: t.Write.Key, Hash: t.Hash, State: to, Result: result}})
}
