package cli

import (
	"context"
	"encoding/json"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

func (a *app) resumeCommand() *cobra.Command {
	var o runOptions
	var planPath string
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Follow a run, or go on with one that stopped short",
		Long: `Follow a run that is still going, and let it write again if Ctrl-C paused it.
One that ended partial, expired, canceled or terminated goes on from what it did,
with any higher limits; no write is repeated.
With --plan it goes on with your edit of its plan, which waits for approval.`,
		Example: a.examples("resume kettle", "resume kettle --max-replans 6 --max-tool-calls 200", "resume kettle --plan fixed.yaml"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.resume(c.Context(), args[0], planPath, o) },
	}
	command.Flags().StringVar(&planPath, "plan", "", "`file` with the plan to go on with; show --plan saves one to edit")
	o.addYes(command)
	o.followOptions.add(command)
	addLimits(command, &o.limits)
	return command
}

func (a *app) resume(ctx context.Context, id, planPath string, o runOptions) error {
	input, err := o.input()
	if err == nil && planPath != "" {
		input.Plan, err = a.editedPlan(planPath)
	}
	if err != nil {
		return err
	}
	e, err := a.find(ctx, id)
	if err != nil {
		return err
	}
	f := a.follower(e, o.followOptions)
	switch {
	case e.Open && planPath != "":
		return usagef("the run %s is still going: replace a version that waits with %s", view.Quote(id), a.command("edit", []string{id, planPath}))
	case e.Open:
		if o.limits != (plan.LimitSettings{}) {
			return usagef("the run %s is still going, and keeps the limits that it started with: resume it without them", view.Quote(id))
		}
		if o.yes {
			a.console.Note("The run is still going, so --yes changes nothing: it approves as it did when it started.")
		}
		if err := a.staff(ctx, e.Queue, nil); err != nil {
			return err
		}
		if err := f.unpause(ctx); err != nil {
			return err
		}
		f.resumed = true
		return f.finish(ctx)
	case a.resumable(ctx, e):
		input.Resume = e.RunID
		return a.launch(ctx, a.sequel(e, input), nil, o)
	case planPath != "":
		return usagef("the run %s ended %s, so there is nothing to resume: start a new one with %s", view.Quote(id), e.Phase, a.command("apply", []string{planPath}))
	}
	a.console.Note("The run has ended, and there is nothing to resume.")
	status, err := a.runs.Result(ctx, e)
	return f.report(ctx, status, err)
}

// resumable reports whether an execution that has ended may have left work to
// do. An undo that undid nothing leaves the run as it was before.
func (a *app) resumable(ctx context.Context, e runs.Execution) bool {
	switch e.Phase {
	case workflows.Partial, workflows.Canceled, workflows.Expired, runs.Terminated, runs.TimedOut:
		return true
	}
	if !a.runs.IsUndo(ctx, e) {
		return false
	}
	status, err := a.runs.Result(ctx, e)
	return err == nil && (e.Phase == workflows.Rejected || status.StepsTotal == 0)
}

// editedPlan reads a plan file for a worker to lint against what has run.
func (a *app) editedPlan(path string) (json.RawMessage, error) {
	file, err := a.readPlan(path)
	if err != nil {
		return nil, err
	}
	_, payload, err := file.forWorker()
	return payload, err
}

// sequel describes a new execution of a run that has ended.
func (a *app) sequel(e runs.Execution, input workflows.Input) runs.Start {
	queue := e.Queue
	if a.root.PersistentFlags().Changed("task-queue") {
		queue = a.queue
	}
	return runs.Start{ID: e.ID, Queue: queue, Goal: e.Goal, Input: input, After: &e}
}

func (a *app) undoCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "undo RUN",
		Short: "Reverse the writes of a run that has ended",
		Long: `Reverse the writes that a run did, last first, through each tool's undo. This is a
plan, approved like any other. It names what cannot be undone, and undoes nothing twice.`,
		Example: a.examples("undo hire", "undo hire --yes --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.undo(c.Context(), args[0], o) },
	}
	o.addYes(command)
	o.followOptions.add(command)
	return command
}

func (a *app) undo(ctx context.Context, id string, o runOptions) error {
	e, err := a.find(ctx, id)
	if err != nil {
		return err
	}
	if e.Open {
		return usagef("the run %s is still going: let it end, or stop it with %s", view.Quote(id), a.command("cancel", []string{id}))
	}
	return a.launch(ctx, a.sequel(e, workflows.Input{Undo: e.RunID, AutoApprove: o.yes}), nil, o)
}
