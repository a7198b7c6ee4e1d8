package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"
)

// The signals between a root and its descendants.
const (
	signalNote    = "planward.note"
	signalReceipt = "planward.receipt"
)

// link is the traffic between runs that is under way.
type link struct {
	// sending counts the signals that Temporal has not yet delivered.
	sending  int
	receipts map[int]receipt
	// lulled is true while the root believes that this child is at rest.
	lulled bool
}

// self is how the desk knows this run: the root by no name, a child by its id.
func (r *run) self() string {
	if r.Root == "" {
		return ""
	}
	return r.id
}

func (r *run) rootID() string {
	if r.Root == "" {
		return r.id
	}
	return r.Root
}

// tell gives the desk a note. In a child it returns once the root has it, which
// keeps a step's notes in order.
func (r *run) tell(ctx workflow.Context, n note) bool {
	if r.Root == "" {
		// Signals that came before a gate or a question opened must not count at it.
		if n.Open != nil || n.Ask != nil {
			r.drain(ctx)
		}
		r.serve(ctx, n)
		return true
	}
	n.From = r.id
	r.Desk.show(n)
	if workflow.SignalExternalWorkflow(ctx, r.Root, "", signalNote, n).Get(ctx, nil) != nil {
		r.stop(Canceled, "its root run has ended")
		return false
	}
	return true
}

// request gives the desk a note, and returns the receipt. It returns false if the
// run stops first. In the root it never yields.
func (r *run) request(ctx workflow.Context, n note) (receipt, bool) {
	if r.Root == "" {
		return r.serve(ctx, n), true
	}
	r.Serial++
	n.Seq = r.Serial
	if !r.tell(ctx, n) {
		return receipt{}, false
	}
	arrived := func() bool { _, ok := r.link.receipts[n.Seq]; return ok }
	// The receipt for a write is awaited even so, or its entry would stay in the
	// ledger as sent. A root that is stopping waits for its children, and answers.
	_ = workflow.Await(ctx, func() bool { return arrived() || r.stopping() && n.Enter == nil })
	got, ok := r.link.receipts[n.Seq]
	delete(r.link.receipts, n.Seq)
	return got, ok
}

// hearNote handles a descendant's note at the root.
func (r *run) hearNote(ctx workflow.Context, n note) {
	if !slices.ContainsFunc(r.Children, func(id string) bool { return within(n.From, id) }) {
		// An orphan of an earlier execution must not write on this ledger, or wait for ever.
		if n.From != "" && within(n.From, r.id) && n.From != r.id {
			r.deliver(workflow.RequestCancelExternalWorkflow(ctx, n.From, ""))
			if n.Enter != nil {
				r.reply(ctx, n.From, receipt{Seq: n.Seq, Stopping: true})
			}
		}
		return
	}
	got := r.serve(ctx, n)
	if got.Seq = n.Seq; n.Seq != 0 {
		r.reply(ctx, n.From, got)
	}
}

// reply passes the desk's word to the run that it is for. It never yields.
func (r *run) reply(ctx workflow.Context, to string, got receipt) {
	if to == "" {
		r.hearReceipt(got)
	} else {
		delete(r.Desk.Lulls, to)
		r.deliver(workflow.SignalExternalWorkflow(ctx, to, "", signalReceipt, got))
	}
}

// deliver holds up continue-as-new until a message to another run has left.
func (r *run) deliver(sent workflow.Future) {
	r.link.sending++
	workflow.Go(r.base, func(ctx workflow.Context) {
		// It fails only if that run has ended, which its parent will hear of.
		_ = sent.Get(ctx, nil)
		r.link.sending--
	})
}

func (r *run) hearReceipt(got receipt) {
	r.dirty, r.link.lulled = true, false
	switch {
	case got.Decision != nil:
		if got.Decision.Version == r.current().Number && (r.waiting() || got.Decision.Signal == SignalEdit) {
			r.Decision = got.Decision
		}
	case got.Answer != nil:
		if q := r.Desk.question(got.Answer.Question); q != nil {
			step := q.Step
			r.Answers[q.ID] = *got.Answer
			r.Desk.show(note{Withdraw: q.ID})
			r.wake(step)
		}
	default:
		if r.link.receipts == nil {
			r.link.receipts = map[int]receipt{}
		}
		r.link.receipts[got.Seq] = got
	}
}
