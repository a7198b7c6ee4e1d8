package workflows

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// readingOtherRuns is for an activity that asks Temporal about another run.
func readingOtherRuns(ctx workflow.Context, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             caption(summary),
		StartToCloseTimeout: 2 * time.Minute,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: maxLostAttempts},
	})
}

// inherit fetches the state of the last execution with this workflow id. The
// worker fetches it, so that no client can hand in a ledger or an approval.
func (r *run) inherit(ctx workflow.Context, runID string) (state, error) {
	ctx = readingOtherRuns(ctx, "read the earlier execution")
	var earlier wire.Packed[state]
	if err := workflow.ExecuteActivity(ctx, wire.Inherit, wire.InheritInput{RunID: runID}).Get(ctx, &earlier); err != nil {
		return state{}, badInput(err)
	}
	s := earlier.Value
	switch {
	case s.Root != "":
		return s, badInput(fmt.Errorf("this is a child run: use %s, which holds its writes", s.Root))
	case s.Asked.PlanOnly || s.Setup.Gate == "":
		return s, badInput(errors.New("the earlier run executed nothing: start a new one"))
	}
	s.Desk.Ignored = r.Desk.Ignored
	return s, nil
}

// resume goes on from an execution that ended before its work did.
func (r *run) resume(ctx workflow.Context, in Input) error {
	s, err := r.inherit(ctx, in.Resume)
	if err != nil {
		return err
	}
	if s.Before != nil && (s.Ended == Rejected || len(s.current().Plan.Steps) == 0) {
		if s, err = r.beforeUndo(ctx, s); err != nil {
			return err
		}
	}
	if s.Ended == Completed || s.Ended == Rejected || s.Ended == Unreachable || s.Ended == Declined {
		return badInput(fmt.Errorf("the run ended %s, so there is nothing to resume: start a new one", s.Ended))
	}
	r.Asked, r.Undoes = s.Asked, s.Undoes
	r.Asked.Limits = overlay(s.Asked.Limits, in.Limits)
	if in.Review != "" {
		r.Asked.Review = in.Review
	}
	setup := wire.SetupInput{Goal: s.Goal, AutoApprove: in.AutoApprove, NeedsModel: s.Turn != nil && in.Plan == nil, Resumes: true, UndoCalls: s.Undoing.Calls}
	setup.Starter, setup.Held = in.Settings, s.Setup.Settings.Tools
	if s.Asked.Saved {
		setup.Saved, setup.Plan = s.current().Plan, in.Plan
	}
	if err := r.loadSetup(ctx, setup); err != nil {
		return err
	}
	s.Asked, s.Setup = r.Asked, r.Setup
	s.reopen(ctx)
	// Only a pause that came for this execution holds.
	paused := r.Pauses.on()
	r.restore(ctx, s)
	r.setPaused(ctx, paused)
	for _, u := range r.sched.all() {
		t := r.Tasks[u.id]
		if t != nil && t.Status.Broken() && t.Passed == 0 && (u.group == nil || r.Tasks[u.group.id].active()) {
			r.Breaks = append(r.Breaks, describeBreak(u, t))
		}
	}
	if in.Plan != nil {
		r.Turn = nil
		if faults, _ := r.edit(ctx, in.Plan, ""); len(faults) > 0 {
			return badInput(fmt.Errorf("the plan cannot run:\n%w", faults))
		}
		return nil
	}
	if r.Turn != nil {
		return nil
	}
	r.Retry = len(r.Breaks) > 0 && r.noReplan() != ""
	if r.current().Approval == nil {
		r.admit(ctx)
	}
	return nil
}

// reopen makes the state of an ended or terminated run fit to go on from.
func (s *state) reopen(ctx workflow.Context) {
	s.Stop, s.Ended, s.Gaps, s.Answer = nil, "", nil, wire.Conclusion{}
	s.Breaks, s.Stale, s.Rechecks, s.Final, s.Exhausted = nil, nil, 0, "", ""
	s.Decision, s.Answers, s.Follower = nil, nil, ""
	// Whoever resumes has often just put right what a require found wrong.
	s.WriteMark++
	s.Desk.Editing = nil
	s.Desk.Gates = slices.DeleteFunc(s.Desk.Gates, func(g gate) bool { return g.Run == "" })
	s.Desk.Questions = slices.DeleteFunc(s.Desk.Questions, func(q Question) bool { return q.Run == "" })
	// The review that could not have its way gets another say.
	s.Unseen, s.Doubts = s.Unseen || s.Doubts != "", ""
	if t := s.Turn; t != nil {
		s.Turn = &turn{Task: t.Task, Failures: t.Failures, Queries: t.Queries, Change: t.Change}
	}
	var children share
	for _, id := range workflow.DeterministicKeys(s.Tasks) {
		t := s.Tasks[id]
		t.Question = ""
		switch {
		case t.Child != nil:
			children = children.plus(t.Child.Share)
		case t.Status == plan.Running && t.Write != nil:
			t.Status, t.Write.DoubtedAt = plan.Unknown, workflow.Now(ctx)
			awaitLease(ctx, t.Write)
			t.Error = "the run was terminated while the write was in flight"
		case t.Status == plan.Pending, t.Status == plan.Running && t.Items.IsZero():
			delete(s.Tasks, id)
		}
	}
	// The calls in flight at a termination are charged at their upper bound.
	s.Used, s.Reserved = s.Used.plus(s.Reserved.minus(children)), children
}
