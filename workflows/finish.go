package workflows

import (
	"cmp"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/gaps"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A finisher ends a run that is stopping, and judges it.
type finisher struct {
	*execution
	gatekeeper *gatekeeper
}

// windDown ends the run once its writes and its children have ended.
func (f finisher) windDown(ctx workflow.Context) {
	if f.Stop == nil {
		return
	}
	if f.attempts.open > 0 && hasChange(ctx, changeRecall) {
		f.attempts.recall()
	}
	for _, u := range f.steps.All() {
		if t := u.Task(); u.Parked() && t.Child != nil && !t.Child.CancelRequested {
			t.Child.CancelRequested = true
			f.mail.track(f.base, workflow.RequestCancelExternalWorkflow(ctx, t.Child.ID, ""))
		}
	}
	if f.busy > 0 || len(f.Children) > 0 {
		return
	}
	f.gatekeeper.closeGate(ctx)
	if f.PlannerTask != nil {
		link{f.execution}.withdraw(ctx, &f.PlannerTask.Question)
	}
	for _, u := range f.steps.All() {
		if u.Task() != nil {
			abandon(ctx, executor{f.execution}.step(u))
		}
	}
	coordinator{f.execution}.endEdit(ctx, editOutcome{Refusal: "the run has ended"})
	archive(ctx, f.execution)
	f.judge(ctx)
}

// abandon leaves a step as it should stand in a run that has ended. What has
// already come for it, an answer about a write or a child's result, is not lost.
func abandon(ctx workflow.Context, s step) {
	t := s.task
	if answer, ok := s.takeAnswer(&t.Question); ok && t.Status == plan.Unknown && answer.Answer != "retry" {
		writeStep{s}.settleByAnswer(ctx, answer)
	}
	link{s.execution}.withdraw(ctx, &t.Question)
	t.WakeAt = time.Time{}
	switch {
	case t.Status != plan.Running:
	case s.IsLoop():
		loopStep{s}.gather(ctx)
	case t.Child != nil:
		childStep{s}.run(ctx)
	default:
		t.Hold(runStopped)
	}
}

// judge says how the run ended. It is completed only if there is no gap.
func (f finisher) judge(ctx workflow.Context) {
	phase, report := f.Stop.Phase, reporter{f.execution}
	if !f.Requested.PlanOnly || phase != Completed {
		if phase == Completed && f.steps.Finished() {
			f.writeAnswer(ctx)
		}
		f.Gaps = report.findGaps()
		if len(f.Gaps) == 0 && phase == Completed && f.current().Plan.Intent == plan.IntentChange && !report.wrote() {
			f.Gaps = []string{gaps.NoChange(f.steps)}
		}
		f.Gaps = gaps.Bound(f.Gaps)
	}
	if phase == Completed && len(f.Gaps) > 0 {
		phase, f.Stop.Reason = Partial, cmp.Or(f.NoMoreReplans, f.Gaps[0])
	}
	if phase != Completed && len(f.Gaps) == 0 {
		f.Gaps = []string{f.Stop.Reason}
	}
	f.Ended = phase
	f.tell(ctx, Event{Kind: EventEnd, Phase: phase})
}

func (f finisher) writeAnswer(ctx workflow.Context) {
	p := f.current().Plan
	in := wire.ConcludeInput{Template: p.Answer, Scope: wire.Scope{Values: map[string]wire.Value{}, Vars: p.Vars, StartedAt: f.StartedAt}}
	if len(f.Exceptions)+len(f.Edits) > 0 {
		in.Changes, in.Changed = f.Shown.Whole(), reporter{f.execution}.changed()
		in.Reread, in.LeftOut = f.FactsEverChanged, slices.ContainsFunc(f.steps.Steps, func(u *schedule.Unit) bool { return u.Task().Excepted })
	}
	for _, u := range f.steps.Steps {
		result := u.Task().Result
		if result.IsZero() {
			result = wire.Inline([]byte("null"))
		} else if u.Step.Gap == "" {
			in.Last = result
		}
		in.Scope.Values[u.ID] = result
	}
	var answer wire.Conclusion
	if err := f.locals.call(ctx, wire.Conclude, "write the answer", in, &answer); err != nil {
		answer.Fault = cause(err)
	}
	if f.Answer = answer; answer.Fault != "" {
		f.Gaps = append(f.Gaps, "the answer could not be written: "+answer.Fault)
	}
}
