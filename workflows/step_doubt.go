package workflows

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxResends bounds the sends that a reconcile read allows without a person.
const maxResends = 3

// resendFailed separates the cause of a doubt from the reason why a later attempt did not end it.
const resendFailed = "; the last retry did not settle that: "

// outlastLease is for an attempt that a reset or a termination cut off. Temporal did not
// time it out, so its worker may go on sending until its lease ends.
func outlastLease(ctx workflow.Context, w *schedule.Write) {
	if hasChange(ctx, changeAwaitLease) {
		w.DoubtedAt = workflow.Now(ctx).Add(lease.Term)
	}
}

func (s writeStep) putInDoubt(ctx workflow.Context, why string) {
	s.task.Status, s.task.Error, s.task.Write.DoubtedAt = plan.Unknown, clip.To(why, schedule.MaxErrorBytes), workflow.Now(ctx)
	s.mark(ctx, wire.WriteUnknown, wire.Value{})
}

// settle finds out whether a write in doubt happened. It returns false if the
// step must wait for that, and true if it has ended or is to be sent again.
func (s writeStep) settle(ctx workflow.Context) bool {
	if answer, ok := s.takeAnswer(&s.task.Question); ok {
		s.settleByAnswer(ctx, answer)
		return true
	}
	w, rec := s.task.Write, s.tool(s.Step.Tool).Reconcile
	switch {
	case s.stopping():
	case workflow.Now(ctx).Before(w.DoubtedAt):
		s.sleepUntil(w.DoubtedAt)
	case rec == nil:
		s.askOutcome(ctx, "planward cannot check this itself, because the tool has no reconcile read in the config.")
	case w.Repeat:
		s.askOutcome(ctx, "planward cannot check this itself, because the tool's reconcile read cannot tell this write from an identical earlier one.")
	default:
		return s.settleByRead(ctx, rec)
	}
	return false
}

func (s writeStep) settleByRead(ctx workflow.Context, rec *plan.Reconcile) bool {
	w := s.task.Write
	began, settled := workflow.Now(ctx), w.DoubtedAt.Add(rec.SettlesWithin.Std())
	result, done, fault := s.reconcile(ctx, rec)
	if done {
		// An equal write may have been made since, and be the one that the read saw.
		equal, ok := link{s.execution}.request(ctx, message{Kind: checkRepeated, Hash: s.task.Hash})
		if done = ok && !equal.Repeat; !done {
			fault = "it cannot tell this write from an identical one"
		}
	}
	switch {
	case done:
		s.mark(ctx, wire.WriteDone, result)
		// The read's result need not look like the write's, so expect cannot
		// fail it. But the planner looks at one that it does not fit.
		s.Unreviewed = s.checkExpect(ctx, result, nil) != "" || s.Unreviewed
		s.conclude(ctx, result, "")
		return true
	case s.stopping():
	case fault != "":
		s.askOutcome(ctx, "planward tried to check with the tool's reconcile read, but got no clear answer: "+fault+".")
	case rec.SettlesWithin == 0:
		s.askOutcome(ctx, rec.Tool+" does not show the write yet, but it may still take effect: the config has no settles_within to say how long that can take.")
	case began.Before(settled):
		s.sleepUntil(settled)
	case w.Resends < maxResends:
		w.Resends, w.Unsettled = w.Resends+1, ""
		s.resend(ctx)
		return true
	default:
		s.askOutcome(ctx, fmt.Sprintf("planward sent the write %d times, and %s shows none of them.", w.Resends+1, rec.Tool))
	}
	return false
}

// reconcile makes the read that shows whether the write happened.
func (s writeStep) reconcile(ctx workflow.Context, rec *plan.Reconcile) (result wire.Value, done bool, fault string) {
	call, ok := local[wire.Prepared](ctx, s.execution, wire.Prepare, "resolve the reconcile read of "+s.ID, wire.PrepareInput{
		Step: s.ID, Tool: s.tool(rec.Tool), Args: rec.Args, Scope: wire.Scope{Values: map[string]wire.Value{"args": s.task.Args}},
	})
	if !ok || call.Fault != "" {
		return result, false, call.Fault
	}
	got := caller{s.execution}.read(ctx, wire.ToolInput{Step: s.ID, Tool: rec.Tool, Args: call.Args, Purpose: wire.PurposeReconcile, Confirmed: true}, "")
	if got.held != "" {
		return result, false, got.held
	}
	if got.Outcome != tool.OK {
		return result, false, rec.Tool + " failed: " + got.Error
	}
	verdict, _ := local[wire.Judgement](ctx, s.execution, wire.Judge, "reconcile "+s.ID, wire.JudgeInput{
		Step: s.ID, Expr: rec.DoneIf, Scope: wire.Scope{Values: map[string]wire.Value{"args": s.task.Args, "result": got.Result}},
	})
	return got.Result, verdict.Holds, verdict.Fault
}

// askOutcome asks a person whether the write happened, and says why the run cannot find out.
func (s writeStep) askOutcome(ctx workflow.Context, why string) {
	w := s.task.Write
	if s.ResultIsRead() {
		why += " A later step uses the write's result, so if you answer done, give the result too."
	}
	if w.Offered != "" {
		changed := wire.Difference(cmp.Or(w.Settings, s.Setup.Settings.Tools[s.Step.Tool]), w.Offered)
		why += fmt.Sprintf(" The settings of %s have changed since the write was sent (%s), and retry uses the new settings.", s.Step.Tool, strings.Join(changed, ", "))
	}
	text := fmt.Sprintf("The write of %s may or may not have happened: %s. %s Check in the target system whether the write happened (idempotency key %s). "+
		"Answer done if it happened, retry to send it again, or fail to mark the step as failed.", s.Label(), s.task.Error, why, w.Key)
	s.askAboutCall(ctx, QuestionUnknownOutcome, text, "done", "retry", "fail")
}

func (s writeStep) settleByAnswer(ctx workflow.Context, answer Answer) {
	switch answer.Answer {
	case "retry":
		w := s.task.Write
		if hasChange(ctx, changeLastingDoubt) {
			w.Unsettled, _, _ = strings.Cut(s.task.Error, resendFailed)
		}
		w.Settings, w.Offered = cmp.Or(w.Offered, w.Settings), ""
		s.resend(ctx)
	case "done":
		result, unmet := wire.Inline(answer.Result), ""
		if result.IsZero() {
			result = wire.Inline([]byte("{}"))
		} else {
			unmet = s.checkExpect(ctx, result, nil)
		}
		s.mark(ctx, wire.WriteDone, result)
		s.conclude(ctx, result, unmet)
	default:
		s.mark(ctx, wire.WriteFailed, wire.Value{})
		s.end(ctx, plan.Failed, "its outcome was unknown, and a person marked it failed: "+s.task.Error)
	}
}

func (s writeStep) resend(ctx workflow.Context) {
	s.task.Status, s.task.Error = plan.Running, ""
	s.mark(ctx, wire.WriteSent, wire.Value{})
}
