package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type planOptions struct {
	runOptions
	output string
}

func (a *app) planCommand() *cobra.Command {
	var o planOptions
	command := &cobra.Command{
		Use:     "plan GOAL",
		Short:   "Plan a goal and save the plan, calling no tool",
		Long:    "Have the model plan a goal, and save the plan as a file for lint, apply and schedule.\nNo tool is called, except the reads that --explore or a preset allows.",
		Example: a.examples(`plan "Refund order 1042." -o refund.yaml`),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.plan(c.Context(), args[0], o) },
	}
	command.Flags().StringVarP(&o.output, "output", "o", "", "`file` to save the plan in (default stdout)")
	o.addAfter(command)
	o.addPreset(command)
	o.add(command)
	return command
}

func (a *app) plan(ctx context.Context, goal string, o planOptions) error {
	if o.json && toStdout(o.output) {
		return usagef("--json keeps stdout for the status object: name a file for the plan with -o")
	}
	if err := checkOutput(o.output); err != nil {
		return err
	}
	input, err := a.goalInput(goal, o.runOptions)
	if err != nil {
		return err
	}
	proposal, err := a.draft(ctx, runs.Start{ID: o.id, Queue: a.queue, Goal: goal, Input: input}, o.followOptions)
	if err != nil {
		return err
	}
	id := proposal.Status.ID
	if err := a.savePlan(withoutExploration(proposal.Version), o.output); err != nil {
		return fmt.Errorf("%w\nThe plan is kept: %s", err, a.command("show", []string{id}, "--plan"))
	}
	if !toStdout(o.output) {
		a.console.Print(a.console.Style().Proposal(proposal))
		a.console.Print(a.console.Style().Hints("Saved "+view.Text(o.output), a.hint("run it", "apply", o.output, o.flags()...)))
	}
	if o.json {
		return a.printJSON(proposal.Status)
	}
	return nil
}

// withoutExploration returns a version's plan without the steps that ran only
// for the planner to see their results.
func withoutExploration(v workflows.Version) *plan.Plan {
	p := *v.Plan
	needed, nodes := p.AnswerUses(), plan.Analyze(&p, nil)
	p.Steps = slices.Clone(p.Steps)
	for i, step := range slices.Backward(v.Plan.Steps) {
		if i >= v.Frozen || len(step.Supports) > 0 || slices.Contains(needed, step.ID) {
			needed = append(needed, nodes[i].Uses...)
		} else {
			p.Steps = slices.Delete(p.Steps, i, i+1)
		}
	}
	return &p
}

// draft has a worker make or check a plan, and run none of it.
func (a *app) draft(ctx context.Context, s runs.Start, o followOptions) (view.Proposal, error) {
	s.Input.PlanOnly = true
	if err := a.staff(ctx, s.Queue, nil); err != nil {
		return view.Proposal{}, err
	}
	e, err := a.start(ctx, s)
	if err != nil {
		return view.Proposal{}, err
	}
	f := a.follower(e, o)
	f.quiet = true
	status, err := f.follow(ctx)
	if err != nil || status.Status != workflows.Completed {
		return view.Proposal{}, f.report(ctx, status, err)
	}
	a.settle(ctx, e.ID)
	return a.proposal(ctx, a.runs, status, status.Version, nil)
}
