package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/budget"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// inherit fetches the state of the last execution with this workflow id. The
// worker fetches it, so that no client can hand in a ledger or an approval.
func (s starter) inherit(ctx workflow.Context, runID string) (state, error) {
	var packed wire.Packed[state]
	err := readOtherRun(ctx, wire.Inherit, "read the earlier execution", wire.InheritInput{RunID: runID}, &packed)
	earlier := packed.Value
	switch {
	case err != nil:
		return earlier, err
	case earlier.Root != "":
		return earlier, badInput(fmt.Errorf("this is a child run: use its root run %s, which records the child's writes", earlier.Root))
	case earlier.Requested.PlanOnly || earlier.Setup.Gate == "":
		return earlier, badInput(errors.New("the earlier run executed nothing: start a new one"))
	}
	return earlier, nil
}

// resume goes on from an execution that ended before its work did.
func (s starter) resume(ctx workflow.Context, in Input) error {
	earlier, err := s.inherit(ctx, in.Resume)
	if err == nil && earlier.Before != nil && (earlier.Ended == Rejected || len(earlier.current().Plan.Steps) == 0) {
		earlier, err = undoer{s}.stateBefore(ctx, earlier)
	}
	if err != nil {
		return err
	}
	if slices.Contains([]Phase{Completed, Rejected, Unreachable, Declined}, earlier.Ended) {
		return badInput(fmt.Errorf("the run ended %s, so there is nothing to resume: start a new one", earlier.Ended))
	}
	s.Requested = earlier.Requested
	s.Requested.Limits, s.Requested.Review = overlay(earlier.Requested.Limits, in.Limits), cmp.Or(in.Review, earlier.Requested.Review)
	setup := wire.SetupInput{
		Goal: earlier.Goal, AutoApprove: in.AutoApprove, NeedsModel: earlier.PlannerTask != nil && in.Plan == nil, Resumes: true, Undo: earlier.IsUndo,
		UndoCalls: earlier.Undoing.Calls, Starter: in.Settings, Held: earlier.Setup.Settings.Tools,
	}
	if earlier.Requested.Saved {
		setup.Saved, setup.Plan = earlier.current().Plan, in.Plan
	}
	if err := s.loadSetup(ctx, setup); err != nil {
		return err
	}
	resumer := s.whoAsks(ctx, in)
	earlier.Requested, earlier.Setup, earlier.Shared.Ignored = s.Requested, s.Setup, s.Shared.Ignored
	earlier.reopen(ctx)
	// Only a pause that came for this execution holds.
	paused := s.Pauses.on()
	s.restore(ctx, earlier)
	pauser{s.execution}.set(ctx, paused)
	for _, u := range s.steps.All() {
		if u.Task().NeedsReplan() && (u.Loop == nil || u.Loop.Task().Active()) {
			s.Failures = append(s.Failures, u.Failure())
		}
	}
	if in.Plan != nil {
		s.PlannerTask = nil
		if faults, _ := s.gatekeeper.edit(ctx, in.Plan, resumer); len(faults) > 0 {
			return badInput(fmt.Errorf("the plan cannot run:\n%w", faults))
		}
	} else if s.PlannerTask == nil {
		s.RetryBroken = len(s.Failures) > 0 && !s.planner.canReplan()
		if s.current().Approval == nil {
			s.gatekeeper.admit(ctx)
		}
	}
	return nil
}

// reopen makes the state of an ended or terminated run fit to go on from.
func (s *state) reopen(ctx workflow.Context) {
	s.outcome, s.rulings = outcome{}, rulings{}
	s.Failures, s.ChangedTools, s.Rechecks, s.NoMoreReplans, s.Exhausted = nil, nil, 0, "", ""
	s.Decision, s.Answers, s.ResumedConfig, s.Shared.Editing = nil, nil, "", nil
	// A run is often resumed after somebody fixed what made a require fail, so earlier reads count as stale.
	s.Epoch++
	s.Ahead, s.Refreshing = keepResults(s.Ahead), nil
	s.Shared.closeAll(func(run string) bool { return run == "" })
	// A review that could not change the plan is made again.
	s.Unreviewed, s.Objection = s.Unreviewed || s.Objection != "", ""
	if t := s.PlannerTask; t != nil {
		s.PlannerTask = &plannerTask{Task: t.Task, Failures: t.Failures, Queries: t.Queries, Change: t.Change, OnFeedback: t.OnFeedback}
	}
	var children budget.Amount
	for _, id := range workflow.DeterministicKeys(s.Tasks) {
		t := s.Tasks[id]
		t.Question = ""
		switch {
		case t.Child != nil:
			children = children.Add(t.Child.Share)
		case t.Status == plan.Running && t.Write != nil:
			t.Status, t.Error, t.Write.DoubtedAt = plan.Unknown, "the run was terminated while the write was in flight", workflow.Now(ctx)
			outlastLease(ctx, t.Write)
		case t.Status == plan.Pending, t.Status == plan.Running && t.Items.IsZero():
			delete(s.Tasks, id)
		}
	}
	// The calls in flight at a termination are charged at their upper bound.
	s.Used, s.Reserved = s.Used.Add(s.Reserved.Sub(children)), children
}

// keepResults drops the reads ahead that failed, so that they are tried again.
func keepResults(ahead map[string]*wire.Value) map[string]*wire.Value {
	for _, hash := range workflow.DeterministicKeys(ahead) {
		if ahead[hash].IsZero() {
			delete(ahead, hash)
		}
	}
	return ahead
}

// overlay returns the limits of base with those that over states.
func overlay(base, over plan.LimitSettings) plan.LimitSettings {
	var merged plan.LimitSettings
	for _, layer := range []plan.LimitSettings{base, over} {
		_ = json.Unmarshal(encode(layer), &merged)
	}
	return merged
}
