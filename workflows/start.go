package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// handover is the input of an execution that another execution starts: the
// state so far, or the first state of a child.
type handover struct {
	State *wire.Packed[state] `json:"planward_state"`
}

// takeOver takes up the state that another execution passed on, if one did.
func (r *run) takeOver(ctx workflow.Context, raw json.RawMessage) bool {
	var h handover
	info := workflow.GetInfo(ctx)
	if info.ContinuedExecutionRunID == "" && info.ParentWorkflowExecution == nil || json.Unmarshal(raw, &h) != nil || h.State == nil {
		return false
	}
	r.restore(ctx, h.State.Value)
	return true
}

// start gives a new run its state and its first thing to do.
func (r *run) start(ctx workflow.Context, raw json.RawMessage) error {
	in, err := readInput(raw)
	if err != nil {
		return badInput(err)
	}
	r.Nonce, r.StartedAt, r.Goal = originalRun(ctx), workflow.Now(ctx), in.Goal
	r.Born = workflow.GetInfo(ctx).WorkflowStartTime
	r.Tasks, r.Answers = map[string]*task{}, map[string]Answer{}
	r.Asked = asked{
		Preset: wire.Preset{Name: in.Preset, Options: in.Options}, Review: in.Review, Limits: in.Limits,
		Saved: in.Plan != nil, PlanOnly: in.PlanOnly, DefaultLimits: in.DefaultLimits,
	}
	switch {
	case in.Resume != "":
		return r.resume(ctx, in)
	case in.Undo != "":
		return r.undo(ctx, in)
	}
	setup := wire.SetupInput{Goal: in.Goal, Plan: in.Plan, Vars: in.Vars, AutoApprove: in.AutoApprove, NeedsModel: in.Plan == nil, Starter: in.Settings}
	if err := r.loadSetup(ctx, setup); err != nil {
		return err
	}
	if in.After != "" {
		if err := workflow.ExecuteActivity(readingOtherRuns(ctx, "read the run "+in.After), wire.ReadEarlier, in.After).Get(ctx, &r.After); err != nil {
			return badInput(err)
		}
	}
	if r.Setup.Opening != nil {
		return r.startSaved(ctx, Input{Plan: r.Setup.Opening}, "the preset's opening")
	}
	if in.Plan == nil {
		r.Turn = &turn{Task: wire.TaskPlan}
		return nil
	}
	return r.startSaved(ctx, in, "a saved plan")
}

func (r *run) loadSetup(ctx workflow.Context, in wire.SetupInput) error {
	in.Preset, in.Review, in.Limits, in.DefaultLimits = r.Asked.Preset, r.Asked.Review, r.Asked.Limits, r.Asked.DefaultLimits
	var setup wire.Packed[wire.Setup]
	if err := r.callLocal(ctx, wire.LoadSetup, "read the config", in, &setup); err != nil {
		return badInput(err)
	}
	r.Setup = setup.Value
	return nil
}

// startSaved makes a plan that the input gave the run's next version.
func (r *run) startSaved(ctx workflow.Context, in Input, reason string) error {
	verdict, ok := r.check(ctx, wire.CheckInput{Author: wire.AuthorFile, Text: in.Plan, Vars: in.Vars})
	if !ok {
		return nil
	}
	if len(verdict.Faults) > 0 {
		return badInput(fmt.Errorf("the plan cannot run:\n%w", verdict.Faults))
	}
	r.Goal, verdict.Reason = clip.To(verdict.Plan.Goal, wire.MaxGoalBytes), reason
	r.Asked.Vars = verdict.Declared
	for _, gap := range r.Irreversible {
		verdict.Warnings = append(verdict.Warnings, plan.Finding{Message: gap, Warning: true})
	}
	if !r.adopt(ctx, verdict, wire.AuthorFile) {
		return nil
	}
	if a := in.Approved; a != nil {
		newWrite := slices.ContainsFunc(verdict.WriteTools, func(name string) bool { return !slices.Contains(in.ApprovedWrites, name) })
		if r.noteMoves(); a.Digest == verdict.Digest && !newWrite && !in.PlanOnly && len(r.Moved) == 0 {
			r.approve(ctx, Approval{Kind: wire.ByAdvance, By: a.By})
			return nil
		}
		r.Insist = "the approval given in advance was for another plan, or for other writes"
	}
	r.admit(ctx)
	return nil
}

func readInput(raw json.RawMessage) (Input, error) {
	const usage = `pass a goal as a JSON string, or an object such as {"goal": "Replace the kettle from order 1042."}`
	var in Input
	if len(raw) == 0 {
		return in, errors.New("the run has no input: " + usage)
	}
	if json.Unmarshal(raw, &in.Goal) != nil {
		if err := decodeStrict(raw, &in, "goal, after, plan, vars, preset, options, review, limits, auto_approve"); err != nil {
			return in, fmt.Errorf("bad input: %w; %s", err, usage)
		}
	}
	if string(in.Plan) == "null" {
		in.Plan = nil
	}
	in.Goal = strings.TrimSpace(in.Goal)
	inherits := in.Resume != "" || in.Undo != ""
	switch {
	case inherits && (in.Goal != "" || in.PlanOnly || in.Vars != nil || in.Undo != "" && (in.Resume != "" || in.Plan != nil)):
		return in, errors.New("resume and undo go on from an earlier run: give one of them, with no goal or vars, and for an undo no plan")
	case in.After != "" && (in.Goal == "" || in.Plan != nil):
		return in, errors.New("after tells the planner of an earlier run: give it with a goal, and with no saved plan")
	case !inherits && in.Goal == "" && in.Plan == nil:
		return in, errors.New("the input has neither a goal nor a plan: " + usage)
	case len(in.Goal) > wire.MaxGoalBytes:
		return in, fmt.Errorf("the goal is %d bytes, over the limit of %d: shorten it, and let a tool read the rest", len(in.Goal), wire.MaxGoalBytes)
	case in.Plan == nil && (len(in.Vars) > 0 || in.Approved != nil):
		return in, errors.New("vars and approved belong to a saved plan: add the plan, or leave them out")
	}
	return in, nil
}

func badInput(err error) error {
	return temporal.NewNonRetryableApplicationError(clip.To(cause(err), 16<<10), ErrorBadInput, nil)
}

// originalRun is the Temporal run id that this execution began with. Unlike the
// current one, it is the same in the replay that follows a reset.
func originalRun(ctx workflow.Context) string {
	info := workflow.GetInfo(ctx)
	if info.OriginalRunID == "" {
		return info.WorkflowExecution.RunID
	}
	return info.OriginalRunID
}

// execution names the Temporal run in which a write is known to be new. After a
// reset there is none.
func (r *run) execution(ctx workflow.Context) string {
	if r.WasReset {
		return ""
	}
	return originalRun(ctx)
}

// restore takes up a state, and waits again for whatever it was waiting for.
func (r *run) restore(ctx workflow.Context, s state) {
	// A resume or an undo may have been canceled while it fetched this state.
	s.Stop = r.Stop
	s.Pauses = max(s.Pauses, r.Pauses)
	r.state = s
	if r.Tasks == nil {
		r.Tasks = map[string]*task{}
	}
	if r.Answers == nil {
		r.Answers = map[string]Answer{}
	}
	if r.Nonce == "" {
		r.Nonce = originalRun(ctx)
	}
	r.writes = map[string][]*wire.Entry{}
	for _, entry := range r.Desk.Ledger {
		r.writes[entry.Hash] = append(r.writes[entry.Hash], entry)
	}
	r.reschedule()
	for _, u := range r.sched.all() {
		t := r.Tasks[u.id]
		if t != nil && t.Write != nil {
			// A write in doubt is settled, and perhaps sent again, by this execution.
			t.Write.Execution = r.execution(ctx)
		}
		switch {
		case !u.parked:
		case t.Child != nil:
			r.watchChild(u.id, r.awaitChild(ctx, t.Child.ID))
		case !t.WakeAt.IsZero():
			r.setTimer(u.id, t)
		}
	}
}

// overlay returns the limits of base with those that over states.
func overlay(base, over plan.LimitSettings) plan.LimitSettings {
	var merged plan.LimitSettings
	for _, layer := range []plan.LimitSettings{base, over} {
		_ = json.Unmarshal(encode(layer), &merged)
	}
	return merged
}
