// Package decide has the commands that steer a run: approve, reject, edit,
// answer, resume, cancel and undo.
package decide

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/visible"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type options struct {
	*command.Deps
	flags.Start
	// version is the one that a decision at a gate is meant for, or zero for whichever waits.
	version int
	// print is set by --print, which prints a decision as a signal's payload instead of sending it.
	print bool
}

func (o *options) addPrint(c *cobra.Command) {
	c.Flags().BoolVar(&o.print, "print", false, "send nothing, and print the signal's payload for the Temporal CLI")
}

// printPayload prints a decision. It fails if the decision needs a proven name and no token is set.
func (o *options) printPayload(decision any, needs []workflows.Need) error {
	if len(needs) > 0 && process.Signer() == nil {
		return exit.Usagef("this decision requires a proven name: set %s to your token\n%s", process.TokenVariable, needs[0].Describe())
	}
	return o.Console.Result(visible.JSON(rawjson.MustEncode(decision)) + "\n")
}

func (o *options) findOpen(ctx context.Context, id string) (runs.Execution, error) {
	e, err := o.Conn.Find(ctx, id)
	if err == nil && !e.Open {
		err = exit.Usagef("the run %s has already ended (%s): see it with %s", view.Quote(id), e.Phase, o.Hints.Command("show", []string{id}))
		if o.resumable(ctx, e) {
			err = exit.Usagef("%w\nTo continue it: %s\nTo continue with an edited plan: %s", err, o.Hints.Command("resume", []string{id}), o.Hints.Command("resume", []string{id}, "--plan FILE"))
		}
	}
	return e, err
}

// attach readies a follower for a run that is still going, and gives its status.
func (o *options) attach(ctx context.Context, id string) (*follow.Follower, workflows.Status, error) {
	e, err := o.findOpen(ctx, id)
	if err == nil && o.print {
		// Start no worker here, because a worker would advance the run.
		status, err := o.Conn.Histories().Status(ctx, id)
		return o.Launcher.Follower(e, o.Follow), status, err
	}
	if err == nil {
		err = o.Worker.Ensure(ctx, e.Queue, nil)
	}
	if err != nil {
		return nil, workflows.Status{}, err
	}
	f := o.Launcher.Follower(e, o.Follow)
	status, err := f.Status(ctx)
	f.Progress.Skip(status)
	return f, status, err
}

func NewAnswer(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	var result string
	cmd := &cobra.Command{
		Use:     "answer RUN QUESTION ANSWER",
		Short:   "Answer one of a run's questions",
		Long:    "Answer an open question, then follow the run. show lists the questions, with their\nids and options.",
		Example: d.Hints.Examples(`answer hire q1 "The London office"`, `answer kettle q2 done --result '{"refund_id": "r-17"}'`),
		RunE: func(c *cobra.Command, args []string) error {
			if result != "" && !json.Valid([]byte(result)) {
				return exit.Usagef(`--result is not JSON: write something like --result '{"refund_id": "r-17"}'`)
			}
			return o.answer(c.Context(), args[0], workflows.Answer{Question: args[1], Answer: args[2], Result: json.RawMessage(result), By: o.Person()})
		},
	}
	cmd.Flags().StringVar(&result, "result", "", "with the answer done: the write's result, as `JSON`, for later steps")
	o.Follow.Add(cmd)
	o.addPrint(cmd)
	return cmd
}

func (o *options) answer(ctx context.Context, id string, answer workflows.Answer) error {
	f, status, err := o.attach(ctx, id)
	if err != nil {
		return err
	}
	isAsked := func(q workflows.Question) bool { return q.ID == answer.Question }
	if !slices.ContainsFunc(status.Questions, isAsked) {
		// The status has only the first of many questions.
		whole, err := o.Conn.Histories().Status(ctx, id)
		if status.Questions = whole.Questions; err != nil {
			return err
		}
	}
	var q workflows.Question
	if i := slices.IndexFunc(status.Questions, isAsked); i >= 0 {
		q = status.Questions[i]
	} else if o.print {
		return exit.Usagef("question %s is not open: see those that are with %s", view.Quote(answer.Question), o.Hints.Command("show", []string{id}))
	}
	if o.print {
		return o.printPayload(answer.Signed(process.Signer(), q.Challenge), q.Needs)
	}
	if err := f.Decider.Answer(ctx, answer, q.Challenge); err != nil {
		return err
	}
	return f.Finish(ctx)
}

func NewCancel(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	cmd := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run",
		Long:    "Stop a run and wait for it to end. The run starts no new steps, interrupts its reads,\nand waits for any write in progress. Completed writes are not reversed: use undo for\nthat. The exit code is 6.",
		Example: d.Hints.Examples("cancel kettle"),
		RunE:    func(c *cobra.Command, args []string) error { return o.cancel(c.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&o.JSON, "json", false, "print the status object, and nothing else, on stdout")
	return cmd
}

func (o *options) cancel(ctx context.Context, id string) error {
	e, err := o.findOpen(ctx, id)
	if err != nil {
		return err
	}
	if err := o.Conn.Queue.CheckConfig(e.Queue); err != nil {
		return err
	}
	// The request goes in first, so that a worker started here begins no step. A write
	// that is already queued may reach that worker before the run has taken it back.
	o.Conn.Scope.HoldWrites()
	if err := o.Conn.Runs.Cancel(ctx, id, o.Person()); err != nil {
		return err
	}
	if err := o.Worker.Ensure(ctx, e.Queue, nil); err != nil {
		if strings.HasPrefix(e.Queue, connection.DemoQueuePrefix) && exit.Is[exit.UsageError](err) {
			return o.endDemo(ctx, e)
		}
		return fmt.Errorf("the request to cancel is recorded, but the run ends only once a worker takes it up: %w", err)
	}
	f := o.Launcher.Follower(e, o.Follow)
	f.Progress.Quiet, f.Interactive = true, false
	return f.Finish(ctx)
}

// endDemo ends the run of a demo that was killed, which no worker will take up.
func (o *options) endDemo(ctx context.Context, e runs.Execution) error {
	if err := o.Conn.Runs.Temporal.TerminateWorkflow(ctx, e.ID, e.RunID, "the demo that served its tools is gone"); err != nil {
		return err
	}
	o.Worker.Flush(ctx, e.ID)
	o.Console.Note("The demo that served this run is gone, so the run was terminated.")
	if o.JSON {
		status, err := o.Conn.Histories().Status(ctx, e.ID)
		if err == nil {
			err = o.Console.JSON(status)
		}
		if err != nil {
			return err
		}
	}
	return exit.Outcome(workflows.Canceled)
}

func NewResume(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	var planPath string
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Follow a run, or continue one that ended early",
		Long: `Follow a run that is still in progress. If Ctrl-C paused the run, this unpauses it.

A run that ended as partial, expired, canceled or terminated continues from where it
stopped, and does not repeat any write. You can raise its limits with the flags below.
With --plan, the run continues with your edited plan, which needs approval first.`,
		Example: d.Hints.Examples("resume kettle", "resume kettle --max-replans 6 --max-tool-calls 200", "resume kettle --plan fixed.yaml"),
		RunE:    func(c *cobra.Command, args []string) error { return o.resume(c.Context(), args[0], planPath) },
	}
	cmd.Flags().StringVar(&planPath, "plan", "", "`file` with the plan to continue with; show --plan saves one to edit")
	o.AddYes(cmd)
	o.Follow.Add(cmd)
	o.AddLimits(cmd)
	return cmd
}

func (o *options) resume(ctx context.Context, id, planPath string) error {
	input, err := o.Input()
	if err == nil && planPath != "" {
		input.Plan, err = o.editedPlan(planPath)
	}
	if err != nil {
		return err
	}
	e, err := o.Conn.Find(ctx, id)
	if err != nil {
		return err
	}
	f := o.Launcher.Follower(e, o.Follow)
	switch {
	case e.Open && planPath != "":
		return exit.Usagef("the run %s is still going: replace a version that waits with %s", view.Quote(id), o.Hints.Command("edit", []string{id, planPath}))
	case e.Open:
		if o.Limits != (plan.LimitSettings{}) {
			return exit.Usagef("the run %s is still going, and keeps the limits that it started with: resume it without them", view.Quote(id))
		}
		if o.Yes {
			o.Console.Note("The run is still going, so --yes changes nothing: the run keeps the approval setting that it started with.")
		}
		if err := o.Worker.Ensure(ctx, e.Queue, nil); err != nil {
			return err
		}
		if err := f.Unpause(ctx); err != nil {
			return err
		}
		f.Progress.Resumed = true
		return f.Finish(ctx)
	case o.resumable(ctx, e):
		input.Resume = e.RunID
		return o.Launcher.Launch(ctx, o.nextExecution(e, input), nil, o.Start)
	case planPath != "":
		return exit.Usagef("the run %s ended %s, so there is nothing to resume: start a new one with %s", view.Quote(id), e.Phase, o.Hints.Command("apply", []string{planPath}))
	}
	o.Console.Note("The run has ended, and there is nothing to resume.")
	status, err := o.Conn.Runs.Result(ctx, e)
	return f.Report(ctx, status, err)
}

// resumable reports whether an execution that has ended may have left work to
// do. An undo that undid nothing leaves the run as it was before.
func (o *options) resumable(ctx context.Context, e runs.Execution) bool {
	switch e.Phase {
	case workflows.Partial, workflows.Canceled, workflows.Expired, runs.Terminated, runs.TimedOut:
		return true
	}
	if !o.Conn.Runs.IsUndo(ctx, e) {
		return false
	}
	status, err := o.Conn.Runs.Result(ctx, e)
	return err == nil && (e.Phase == workflows.Rejected || status.StepsTotal == 0)
}

// editedPlan reads a plan file for a worker to lint against what has run.
func (o *options) editedPlan(path string) (json.RawMessage, error) {
	file, err := planfile.Read(o.Console, path)
	if err != nil {
		return nil, err
	}
	return file.ForWorker()
}

func (o *options) nextExecution(e runs.Execution, input workflows.Input) runs.Start {
	queue := e.Queue
	if o.Conn.Queue.Given {
		queue = o.Conn.Queue.Name
	}
	return runs.Start{ID: e.ID, Queue: queue, Goal: e.Goal, Input: input, After: &e}
}

func NewUndo(d *command.Deps) *cobra.Command {
	o := &options{Deps: d}
	cmd := &cobra.Command{
		Use:   "undo RUN",
		Short: "Reverse the writes of a run that has ended",
		Long: `Reverse the writes that a run made, latest first, using the undo that each tool has in
the config. The undo is a plan, and needs approval like any other plan. It lists the
writes that cannot be undone, and never reverses the same write twice.`,
		Example: d.Hints.Examples("undo hire", "undo hire --yes --json"),
		RunE:    func(c *cobra.Command, args []string) error { return o.undo(c.Context(), args[0]) },
	}
	o.AddYes(cmd)
	o.Follow.Add(cmd)
	return cmd
}

func (o *options) undo(ctx context.Context, id string) error {
	e, err := o.Conn.Find(ctx, id)
	if err != nil {
		return err
	}
	if e.Open {
		return exit.Usagef("the run %s is still going: let it end, or stop it with %s", view.Quote(id), o.Hints.Command("cancel", []string{id}))
	}
	return o.Launcher.Launch(ctx, o.nextExecution(e, workflows.Input{Undo: e.RunID, AutoApprove: o.Yes}), nil, o.Start)
}
