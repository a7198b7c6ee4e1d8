package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxResends bounds the sends that a reconcile read allows without a person.
const maxResends = 3

// resendFailed parts the cause of a doubt from the reason why a later attempt did not end it.
const resendFailed = "; the last retry did not settle that: "

// awaitLease is for an attempt that a reset or a termination cut off. Temporal did not
// time it out, so its worker may go on sending until its lease ends.
func awaitLease(ctx workflow.Context, w *write) {
	if has(ctx, changeAwaitLease) {
		w.DoubtedAt = workflow.Now(ctx).Add(lease.Term)
	}
}

func (r *run) doubt(ctx workflow.Context, t *task, why string) {
	t.Status, t.Error, t.Write.DoubtedAt = plan.Unknown, clip.To(why, maxErrorBytes), workflow.Now(ctx)
	r.mark(ctx, t, wire.WriteUnknown, wire.Value{})
}

// settle finds out whether a write in doubt happened. It returns false if the
// step must wait for that, and true if it has ended or is to be sent again.
func (r *run) settle(ctx workflow.Context, u *unit, t *task) bool {
	if answer, ok := r.takeAnswer(&t.Question); ok {
		r.settleByAnswer(ctx, u, t, answer)
		return true
	}
	if r.stopping() {
		return false
	}
	w, rec := t.Write, r.toolOf(u.step.Tool).Reconcile
	if workflow.Now(ctx).Before(w.DoubtedAt) {
		r.sleepUntil(u, t, w.DoubtedAt)
		return false
	}
	why := "Its tool has no reconcile read."
	if rec != nil && w.Repeat {
		why = "Its reconcile read cannot tell it from the equal write before it."
	} else if rec != nil {
		began, settled := workflow.Now(ctx), w.DoubtedAt.Add(rec.SettlesWithin.Std())
		result, done, fault := r.reconcile(ctx, u, t, rec)
		if done {
			// An equal write may have been made since, and be the one that the read saw.
			equal, ok := r.request(ctx, note{Equal: t.Hash})
			if done = ok && !equal.Repeat; !done {
				fault = "it cannot tell this write from an equal one"
			}
		}
		switch {
		case done:
			r.mark(ctx, t, wire.WriteDone, result)
			// The read's result need not look like the write's, so expect cannot
			// fail it. But the planner looks at one that it does not fit.
			r.Unseen = r.unmet(ctx, u, result, nil) != "" || r.Unseen
			r.conclude(ctx, u, t, result, "")
			return true
		case r.stopping():
			return false
		case fault != "":
			why = "Its reconcile read did not settle it: " + fault + "."
		case rec.SettlesWithin == 0:
			why = rec.Tool + " does not show it yet, but with no settles_within it may still land."
		case began.Before(settled):
			r.sleepUntil(u, t, settled)
			return false
		case w.Resends < maxResends:
			w.Resends, w.Unsettled = w.Resends+1, ""
			r.resend(ctx, t)
			return true
		default:
			why = fmt.Sprintf("It was sent %d times, and %s shows none of them.", w.Resends+1, rec.Tool)
		}
	}
	if slices.ContainsFunc(u.next, func(next *unit) bool { return slices.Contains(next.node.Inputs, u.step.ID) }) {
		why += " A later step reads its result, so give that along with done."
	}
	if w.Offered != "" {
		changed := wire.Difference(cmp.Or(w.Settings, r.Setup.Settings.Tools[u.step.Tool]), w.Offered)
		why += fmt.Sprintf(" The settings of %s have changed since (%s), and retry sends it with the new ones.", u.step.Tool, strings.Join(changed, ", "))
	}
	r.askFor(ctx, u, t, aboutCall(u, t, Question{
		Kind: QuestionUnknownOutcome, Options: []string{"done", "retry", "fail"},
		Text: fmt.Sprintf("The write of %s may or may not have happened: %s. %s Look in the system that it writes to (idempotency key %s). "+
			"Answer done if it happened, retry to send it again, or fail to go on without it.", label(u), t.Error, why, w.Key),
	}))
	return false
}

func (r *run) resend(ctx workflow.Context, t *task) {
	t.Status, t.Error = plan.Running, ""
	r.mark(ctx, t, wire.WriteSent, wire.Value{})
}

func (r *run) settleByAnswer(ctx workflow.Context, u *unit, t *task, answer Answer) {
	switch answer.Answer {
	case "retry":
		w := t.Write
		if has(ctx, changeLastingDoubt) {
			w.Unsettled, _, _ = strings.Cut(t.Error, resendFailed)
		}
		w.Settings, w.Offered = cmp.Or(w.Offered, w.Settings), ""
		r.resend(ctx, t)
	case "done":
		result, unmet := wire.Inline(answer.Result), ""
		if result.IsZero() {
			result = wire.Inline([]byte("{}"))
		} else {
			unmet = r.unmet(ctx, u, result, nil)
		}
		r.mark(ctx, t, wire.WriteDone, result)
		r.conclude(ctx, u, t, result, unmet)
	default:
		r.mark(ctx, t, wire.WriteFailed, wire.Value{})
		r.end(ctx, u, t, plan.Failed, "its outcome was unknown, and a person marked it failed: "+t.Error)
	}
}

// reconcile makes the read that shows whether a write happened.
func (r *run) reconcile(ctx workflow.Context, u *unit, t *task, rec *plan.Reconcile) (result wire.Value, done bool, fault string) {
	call, ok := local[wire.Prepared](ctx, r, wire.Prepare, "resolve the reconcile read of "+u.id, wire.PrepareInput{
		Step: u.id, Tool: r.toolOf(rec.Tool), Args: rec.Args, Scope: wire.Scope{Values: map[string]wire.Value{"args": t.Args}},
	})
	if !ok || call.Fault != "" {
		return result, false, call.Fault
	}
	got := r.callRead(ctx, wire.ToolInput{Step: u.id, Tool: rec.Tool, Args: call.Args, Purpose: wire.PurposeReconcile, Confirmed: true}, "")
	if got.held != "" {
		return result, false, got.held
	}
	if got.Outcome != tool.OK {
		return result, false, rec.Tool + " failed: " + got.Error
	}
	verdict, _ := local[wire.Judgement](ctx, r, wire.Judge, "reconcile "+u.id, wire.JudgeInput{
		Step: u.id, Expr: rec.DoneIf, Scope: wire.Scope{Values: map[string]wire.Value{"args": t.Args, "result": got.Result}},
	})
	return got.Result, verdict.Holds, verdict.Fault
}
