package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/retry"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// A starter gives a new execution its state and its first thing to do.
type starter struct{ *run }

func (s starter) begin(ctx workflow.Context, input json.RawMessage) error {
	// Only another execution may pass a state on, and never a client.
	var h handover
	info := workflow.GetInfo(ctx)
	handedOver := (info.ContinuedExecutionRunID != "" || info.ParentWorkflowExecution != nil) && json.Unmarshal(input, &h) == nil && h.State != nil
	// Registering an update yields, and what comes in then must meet the whole state.
	if handedOver {
		s.restore(ctx, h.State.Value)
	}
	if err := s.inbox.listen(ctx); err != nil || handedOver {
		return err
	}
	in, err := readInput(input)
	if err != nil {
		return badInput(err)
	}
	s.origin = origin{Nonce: originalRun(ctx), StartedAt: workflow.Now(ctx), LedgerSince: info.WorkflowStartTime, Goal: in.Goal}
	s.scheduled, s.earlierRun = in.Approved != nil, in.Resume+in.Undo
	s.Tasks, s.Answers = map[string]*schedule.Task{}, map[string]Answer{}
	s.Requested = requested{
		Preset: wire.Preset{Name: in.Preset, Options: in.Options}, Review: in.Review, Limits: in.Limits,
		Saved: in.Plan != nil, PlanOnly: in.PlanOnly, DefaultLimits: in.DefaultLimits,
	}
	switch {
	case in.Resume != "":
		return s.resume(ctx, in)
	case in.Undo != "":
		return undoer{s}.begin(ctx, in)
	}
	return s.startNew(ctx, in)
}

func (s starter) startNew(ctx workflow.Context, in Input) error {
	setup := wire.SetupInput{Goal: in.Goal, Plan: in.Plan, Vars: in.Vars, AutoApprove: in.AutoApprove, NeedsModel: in.Plan == nil, Starter: in.Settings}
	if err := s.loadSetup(ctx, setup); err != nil {
		return err
	}
	s.Parties.Requester = s.whoAsks(ctx, in)
	if in.After != "" {
		if err := readOtherRun(ctx, wire.ReadEarlier, "read the run "+in.After, in.After, &s.After); err != nil {
			return err
		}
	}
	switch {
	case s.Setup.Opening != nil:
		return s.startSaved(ctx, Input{Plan: s.Setup.Opening}, "the preset's opening")
	case in.Plan != nil:
		return s.startSaved(ctx, in, "a saved plan")
	}
	s.PlannerTask = &plannerTask{Task: wire.TaskPlan}
	return nil
}

func (s starter) loadSetup(ctx workflow.Context, in wire.SetupInput) error {
	in.Preset, in.Review, in.Limits, in.DefaultLimits = s.Requested.Preset, s.Requested.Review, s.Requested.Limits, s.Requested.DefaultLimits
	var setup wire.Packed[wire.Setup]
	if err := s.locals.call(ctx, wire.LoadSetup, "read the config", in, &setup); err != nil {
		return badInput(err)
	}
	s.Setup = setup.Value
	return nil
}

// startSaved makes a plan that the input gave the run's next version.
func (s starter) startSaved(ctx workflow.Context, in Input, reason string) error {
	verdict, ok := s.versions.check(ctx, wire.CheckInput{Author: wire.AuthorFile, Text: in.Plan, Vars: in.Vars})
	if !ok {
		return nil
	}
	if len(verdict.Faults) > 0 {
		return badInput(fmt.Errorf("the plan cannot run:\n%w", verdict.Faults))
	}
	s.Goal, s.Requested.Vars, verdict.Reason = clip.To(verdict.Plan.Goal, wire.MaxGoalBytes), verdict.Declared, reason
	for _, gap := range s.Irreversible {
		verdict.Warnings = append(verdict.Warnings, plan.Finding{Message: gap, Warning: true})
	}
	if !s.versions.adopt(ctx, verdict, wire.AuthorFile) {
		return nil
	}
	if a := in.Approved; a != nil {
		newWrite := slices.ContainsFunc(verdict.WriteTools, func(name string) bool { return !slices.Contains(in.ApprovedWrites, name) })
		if s.gatekeeper.updateOffer(); a.Digest == verdict.Digest && !newWrite && !in.PlanOnly && len(s.Offer) == 0 {
			approver := wire.Person{Name: a.By}
			if s.Parties.Requester.Proven {
				approver = s.Parties.Requester
			}
			s.gatekeeper.approve(ctx, Approval{Kind: wire.ByAdvance, By: approver.Name, People: []Person{approver}})
			return nil
		}
		s.PersonRequired = "the approval that was given in advance does not match this plan or its writes"
	}
	s.gatekeeper.admit(ctx)
	return nil
}

// readOtherRun runs an activity that asks Temporal about another run.
func readOtherRun(ctx workflow.Context, name, summary string, in, out any) error {
	ctx = withActivity(ctx, summary, 2*time.Minute, temporal.RetryPolicy{MaximumAttempts: retry.MaxLost})
	if err := workflow.ExecuteActivity(ctx, name, in).Get(ctx, out); err != nil {
		return badInput(err)
	}
	return nil
}

func readInput(raw json.RawMessage) (Input, error) {
	const usage = `pass a goal as a JSON string, or an object such as {"goal": "Replace the kettle from order 1042."}`
	var in Input
	if len(raw) == 0 {
		return in, errors.New("the run has no input: " + usage)
	}
	if json.Unmarshal(raw, &in.Goal) != nil {
		if err := decodeStrict(raw, &in, "goal, after, plan, vars, preset, options, review, limits, auto_approve, by"); err != nil {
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
		return in, errors.New("resume and undo continue an earlier run: give only one of them, leave out goal and vars, and for an undo also leave out plan")
	case in.After != "" && (in.Goal == "" || in.Plan != nil):
		return in, errors.New("after shows an earlier run to the planner, so it requires a goal and cannot be used with a saved plan")
	case !inherits && in.Goal == "" && in.Plan == nil:
		return in, errors.New("the input has neither a goal nor a plan: " + usage)
	case len(in.Goal) > wire.MaxGoalBytes:
		return in, fmt.Errorf("the goal is %d bytes, over the limit of %d: shorten it, and let a tool read the rest", len(in.Goal), wire.MaxGoalBytes)
	case in.Approved != nil && len(in.Approved.Except)+len(in.Approved.Include) > 0:
		return in, errors.New("an approval in advance covers a whole plan, so it cannot have except: remove those calls from the plan instead")
	case in.Plan == nil && (len(in.Vars) > 0 || in.Approved != nil):
		return in, errors.New("vars and approved belong to a saved plan: add the plan, or leave them out")
	}
	return in, nil
}
