package workflows

import (
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	maxGaps     = 100
	maxGapBytes = 1000
)

// windDown ends the run once its writes and its children have ended.
func (r *run) windDown(ctx workflow.Context) {
	if r.Stop == nil {
		return
	}
	if r.outbox.attempts > 0 && has(ctx, changeRecall) {
		r.outbox.recall()
	}
	for _, u := range r.sched.all() {
		if t := r.Tasks[u.id]; t != nil && t.Child != nil && u.parked && !t.Child.Told {
			t.Child.Told = true
			r.deliver(workflow.RequestCancelExternalWorkflow(ctx, t.Child.ID, ""))
		}
	}
	if r.busy > 0 || len(r.Children) > 0 {
		return
	}
	r.closeGate(ctx)
	if r.Turn != nil {
		r.withdraw(ctx, &r.Turn.Question)
	}
	for _, u := range r.sched.all() {
		if t := r.Tasks[u.id]; t != nil {
			r.abandon(ctx, u, t)
		}
	}
	r.endEdit(ctx, editOutcome{Refusal: "the run has ended"})
	r.finish(ctx)
}

// abandon leaves a step as it should stand in a run that has ended. What has
// already come for it, an answer about a write or a child's result, is not lost.
func (r *run) abandon(ctx workflow.Context, u *unit, t *task) {
	if answer, ok := r.takeAnswer(&t.Question); ok && t.Status == plan.Unknown && answer.Answer != "retry" {
		r.settleByAnswer(ctx, u, t, answer)
	}
	r.withdraw(ctx, &t.Question)
	t.WakeAt = time.Time{}
	switch {
	case t.Status != plan.Running:
	case u.isGroup():
		r.gather(ctx, u, t)
	case t.Child != nil:
		r.runChild(ctx, u, t)
	default:
		r.hold(t, "the run stopped")
	}
}

// finish judges the run, from its steps' results alone.
func (r *run) finish(ctx workflow.Context) {
	r.archive(ctx)
	phase := r.Stop.Phase
	if !r.Asked.PlanOnly || phase != Completed {
		if phase == Completed && r.sched.unfinished == 0 {
			r.writeAnswer(ctx)
		}
		r.Gaps = slices.Concat(r.Gaps, r.stepGaps(), r.claimGaps(), r.Facts.Gaps, r.Irreversible)
		if len(r.Gaps) == 0 && phase == Completed {
			r.Gaps = r.intentGaps()
		}
		r.Gaps = boundGaps(r.Gaps)
	}
	if phase == Completed && len(r.Gaps) > 0 {
		phase = Partial
		if r.Stop.Reason = r.Final; r.Final == "" {
			r.Stop.Reason = r.Gaps[0]
		}
	}
	if phase != Completed && len(r.Gaps) == 0 {
		r.Gaps = []string{r.Stop.Reason}
	}
	r.Ended = phase
}

func (r *run) writeAnswer(ctx workflow.Context) {
	p := r.current().Plan
	in := wire.ConcludeInput{Template: p.Answer, Scope: wire.Scope{Values: map[string]wire.Value{}, Vars: p.Vars, StartedAt: r.StartedAt}}
	for _, u := range r.sched.top {
		result := r.Tasks[u.id].Result
		if result.IsZero() {
			result = wire.Inline([]byte("null"))
		} else if u.step.Gap == "" {
			in.Last = result
		}
		in.Scope.Values[u.id] = result
	}
	var answer wire.Conclusion
	if err := r.callLocal(ctx, wire.Conclude, "write the answer", in, &answer); err != nil {
		answer.Fault = cause(err)
	}
	if r.Answer = answer; answer.Fault != "" {
		r.Gaps = append(r.Gaps, "the answer could not be written: "+answer.Fault)
	}
}

// stepGaps names the steps that did not do their work, causes before effects.
func (r *run) stepGaps() []string {
	var causes, effects []string
	for _, u := range r.sched.all() {
		t := r.Tasks[u.id]
		switch {
		case u.group != nil && !r.Tasks[u.group.id].active() && (t == nil || t.Status != plan.Done):
		case t != nil && t.Held:
			causes = append(causes, fmt.Sprintf("%s did not run: %s", label(u), t.Error))
		case !t.started():
			if u.group == nil && !u.step.Computed() && r.Stop.Phase != Declined {
				effects = append(effects, label(u)+" did not run")
			}
		case t.Status == plan.Unknown:
			causes = append(causes, fmt.Sprintf("the write of %s may or may not have happened: %s", label(u), t.Error))
		case t.Status == plan.Running:
			effects = append(effects, label(u)+" is unfinished: "+stoppedAfter(u))
		case t.Status.Broken() && !r.madeUpFor(u, t):
			causes = append(causes, describeBreak(u, t))
		case t.Status == plan.Done:
			effects = append(effects, t.Gaps...)
		}
	}
	for _, entry := range r.Desk.Ledger {
		if entry.Run != "" && entry.State == wire.WriteUnknown && r.Undoes == nil {
			causes = append(causes, fmt.Sprintf("the write of step %s (%s) in %s may or may not have happened", entry.Step, entry.Tool, entry.Run))
		}
	}
	if r.Doubts != "" {
		causes = append(causes, r.Doubts)
	}
	if r.current().Plan.Open && !r.Closed && len(causes)+len(effects)+len(r.Gaps) == 0 {
		effects = append(effects, "the plan is open, and no planner added its next steps")
	}
	return append(causes, effects...)
}

// madeUpFor reports whether a broken step is no gap. A revision must have gone
// past it, and then done something or had a person's approval: a planner cannot
// close a failure by saying so. A read that was only unexpected did its work.
func (r *run) madeUpFor(u *unit, t *task) bool {
	return t.Passed > 0 && (r.Progress >= t.Passed || t.Status == plan.Unexpected && !u.node.Write)
}

// intentGaps keeps a run from completing if its goal asks for a change, and it made none.
func (r *run) intentGaps() []string {
	if r.current().Plan.Intent != plan.IntentChange || r.wrote() {
		return nil
	}
	gap := "the goal asks for a change, and none was made"
	for _, u := range r.sched.all() {
		switch t := r.Tasks[u.id]; {
		case !u.node.Write || t == nil:
		case t.Status == plan.Skipped:
			return []string{fmt.Sprintf("%s: %s was skipped (%s)", gap, label(u), t.Error)}
		case u.isGroup() && t.Count == 0:
			return []string{fmt.Sprintf("%s: the list of %s was empty", gap, label(u))}
		}
	}
	return []string{gap}
}

// wrote reports whether a write of this run, or of a child of it, was done.
func (r *run) wrote() bool {
	if r.Root == "" {
		return slices.ContainsFunc(r.Desk.Ledger, func(e *wire.Entry) bool { return e.State == wire.WriteDone })
	}
	return slices.ContainsFunc(r.sched.all(), func(u *unit) bool {
		return u.node.Write && !u.isGroup() && r.Tasks[u.id] != nil && !r.Tasks[u.id].Result.IsZero()
	})
}

func (r *run) claimGaps() []string {
	var gaps []string
	claims := r.current().Plan.Claims
	for _, claim := range r.claims() {
		if len(claim.Evidence) == 0 {
			gaps = append(gaps, fmt.Sprintf("claim %s has no done step behind it: %s", claim.ID, claim.Text))
		}
	}
	for _, claim := range r.Owed {
		if !slices.Contains(claims, claim) {
			gaps = append(gaps, fmt.Sprintf("claim %s was dropped or reworded without a person's approval: %s", claim.ID, claim.Text))
		}
	}
	return gaps
}

func boundGaps(gaps []string) []string {
	if len(gaps) > maxGaps {
		gaps = append(gaps[:maxGaps-1:maxGaps-1], fmt.Sprintf("and %d more", len(gaps)-maxGaps+1))
	}
	for i := range gaps {
		gaps[i] = clip.To(gaps[i], maxGapBytes)
	}
	return gaps
}
