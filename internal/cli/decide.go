package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// gateOptions are the flags of the commands that decide a gate.
type gateOptions struct {
	followOptions
	version int
}

func (o *gateOptions) add(c *cobra.Command) {
	o.followOptions.add(c)
	c.Flags().IntVar(&o.version, "version", 0, "the `number` of the version that you mean; any other is refused")
	c.PreRunE = func(c *cobra.Command, _ []string) error {
		if c.Flags().Changed("version") && o.version < 1 {
			return usagef("--version is %d, but versions count from 1", o.version)
		}
		return nil
	}
}

// findOpen returns a run that is still going.
func (a *app) findOpen(ctx context.Context, id string) (runs.Execution, error) {
	e, err := a.find(ctx, id)
	if err == nil && !e.Open {
		err = usagef("the run %s has already ended (%s): see it with %s", view.Quote(id), e.Phase, a.command("show", []string{id}))
		if a.resumable(ctx, e) {
			err = usagef("%w\nTo go on with an edited plan: %s", err, a.command("resume", []string{id}, "--plan FILE"))
		}
	}
	return e, err
}

// attach readies a follower for a run that is still going, and gives its status.
func (a *app) attach(ctx context.Context, id string, o followOptions) (*follower, workflows.Status, error) {
	e, err := a.findOpen(ctx, id)
	if err == nil {
		err = a.staff(ctx, e.Queue, nil)
	}
	if err != nil {
		return nil, workflows.Status{}, err
	}
	f := a.follower(e, o)
	status, err := f.status(ctx)
	f.skip(status)
	return f, status, err
}

// attachGate is attach for a run at which the version meant is waiting.
func (a *app) attachGate(ctx context.Context, id string, o gateOptions) (*follower, workflows.Status, error) {
	f, status, err := a.attach(ctx, id, o.followOptions)
	switch {
	case err != nil:
	case status.Gate == nil:
		err = usagef("no version of %s is waiting for approval, as the run is %s: follow it with %s",
			view.Quote(id), status.Status, a.command("resume", []string{id}))
	case o.version != 0 && o.version != status.Gate.Version:
		err = usagef("version %d is not waiting, version %d is: read it with %s", o.version, status.Gate.Version, a.command("show", []string{id}))
	}
	return f, status, err
}

func (a *app) approveCommand() *cobra.Command {
	var o gateOptions
	command := &cobra.Command{
		Use:   "approve RUN",
		Short: "Approve the version that is waiting",
		Long: `Approve the version that is waiting, then follow the run.

Without --version it shows that version first. On a terminal it then asks.
Elsewhere it approves only at the run's first gate: a later version may have
appeared since you last looked, so it needs --version.`,
		Example: a.examples("approve kettle", "approve kettle --version 2 --by ops"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.approve(c.Context(), args[0], o) },
	}
	o.add(command)
	return command
}

func (a *app) approve(ctx context.Context, id string, o gateOptions) error {
	f, status, err := a.attachGate(ctx, id, o)
	if err != nil {
		return err
	}
	if o.version == 0 {
		if f.asks {
			return f.finish(ctx)
		}
		proposal, err := a.proposal(ctx, a.runs, status, status.Gate.Version, status.Gate)
		if err != nil {
			return err
		}
		a.console.Print(a.console.Style().Proposal(proposal))
		if !status.Gate.First {
			return usagef("nothing was approved: version %d is not the run's first to wait, so it may have appeared since you last looked\nOnce you have read it: %s",
				status.Gate.Version, a.command("approve", []string{id}, fmt.Sprint("--version ", status.Gate.Version)))
		}
	}
	if err := f.sendApproval(ctx, status.Gate); err != nil {
		return err
	}
	return f.finish(ctx)
}

func (a *app) rejectCommand() *cobra.Command {
	var o gateOptions
	var feedback string
	command := &cobra.Command{
		Use:     "reject RUN",
		Short:   "Turn down the version that is waiting",
		Long:    "Turn down the version that is waiting. With --feedback the model revises it, and the\nnew version waits in turn. Without, the run ends.",
		Example: a.examples("reject kettle", `reject kettle --version 1 --feedback "Refund it instead."`),
		Args:    positional,
		RunE: func(c *cobra.Command, args []string) error {
			if c.Flags().Changed("feedback") && strings.TrimSpace(feedback) == "" {
				return usagef("--feedback is empty: say what should change, or leave the flag out to end the run")
			}
			f, status, err := a.attachGate(c.Context(), args[0], o)
			if err == nil {
				err = f.sendRejection(c.Context(), status.Gate, feedback)
			}
			if err != nil {
				return err
			}
			return f.finish(c.Context())
		},
	}
	command.Flags().StringVar(&feedback, "feedback", "", "`text` that tells the model what to change")
	o.add(command)
	return command
}

func (a *app) answerCommand() *cobra.Command {
	var o followOptions
	var result string
	command := &cobra.Command{
		Use:     "answer RUN QUESTION ANSWER",
		Short:   "Answer one of a run's questions",
		Long:    "Answer an open question, then follow the run. show lists the questions, with their\nids and options.",
		Example: a.examples(`answer hire q1 "The London office"`, `answer kettle q2 done --result '{"refund_id": "r-17"}'`),
		Args:    positional,
		RunE: func(c *cobra.Command, args []string) error {
			if result != "" && !json.Valid([]byte(result)) {
				return usagef(`--result is not JSON: write something like --result '{"refund_id": "r-17"}'`)
			}
			f, _, err := a.attach(c.Context(), args[0], o)
			if err == nil {
				err = f.sendAnswer(c.Context(), workflows.Answer{Question: args[1], Answer: args[2], Result: json.RawMessage(result), By: o.person()})
			}
			if err != nil {
				return err
			}
			return f.finish(c.Context())
		},
	}
	command.Flags().StringVar(&result, "result", "", "with the answer done: the write's result, as `JSON`, for later steps")
	o.add(command)
	return command
}

func (a *app) cancelCommand() *cobra.Command {
	var o followOptions
	command := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run",
		Long:    "Stop a run and wait for it to end. Nothing new starts, reads are interrupted, and a\nwrite in flight is awaited. Writes that were done stay done: see undo. It exits 6.",
		Example: a.examples("cancel kettle"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.cancel(c.Context(), args[0], o) },
	}
	command.Flags().BoolVar(&o.json, "json", false, "print the status object, and nothing else, on stdout")
	return command
}

func (a *app) cancel(ctx context.Context, id string, o followOptions) error {
	e, err := a.findOpen(ctx, id)
	if err != nil {
		return err
	}
	if err := a.checkConfig(e.Queue); err != nil {
		return err
	}
	// The request goes in first, so that a worker started here begins no step. A write
	// that is already queued may reach that worker before the run has taken it back.
	a.scope.HoldWrites()
	if err := a.runs.Cancel(ctx, id); err != nil {
		return err
	}
	if err := a.staff(ctx, e.Queue, nil); err != nil {
		if strings.HasPrefix(e.Queue, demoQueuePrefix) && is[usageError](err) {
			return a.endDemo(ctx, e, o)
		}
		return fmt.Errorf("the request to cancel is recorded, but the run ends only once a worker takes it up: %w", err)
	}
	f := a.follower(e, o)
	f.quiet, f.asks = true, false
	return f.finish(ctx)
}
