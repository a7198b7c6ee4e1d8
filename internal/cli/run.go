package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	command := &cobra.Command{
		Use:   "run GOAL",
		Short: "Plan a goal, ask for approval, and carry it out",
		Long: `Have the model plan a goal, ask for approval, and carry the plan out.

On a terminal it asks at each gate. Elsewhere it prints what the run waits for and
exits 5. Ctrl-C pauses the run: it sends no new write until it is resumed.`,
		Example: a.examples(`run "Replace the broken kettle from order 1042."`, `run "Tidy the inbox." --id tidy --max-cost-usd 0.50 --yes --json`),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.run(c.Context(), args[0], o) },
	}
	o.addAfter(command)
	o.addYes(command)
	o.addDetach(command)
	o.add(command)
	return command
}

func (a *app) run(ctx context.Context, goal string, o runOptions) error {
	if _, err := os.Stat(goal); err == nil && !strings.Contains(goal, " ") && slices.Contains([]string{".yaml", ".yml", ".json", ".py"}, filepath.Ext(goal)) {
		return usagef("%s is a file, and run takes a goal in words\nTo run a saved plan: %s", view.Text(goal), a.command("apply", []string{goal}))
	}
	input, err := a.goalInput(goal, o)
	if err != nil {
		return err
	}
	return a.launch(ctx, runs.Start{ID: o.id, Queue: a.queue, Goal: goal, Input: input}, nil, o)
}

func (a *app) goalInput(goal string, o runOptions) (workflows.Input, error) {
	input, err := o.input()
	input.Goal, input.After = goal, o.after
	if err == nil && !utf8.ValidString(goal) {
		err = usagef("the goal is not UTF-8 text: check the terminal's encoding")
	}
	if err != nil || a.cluster != nil {
		return input, err
	}
	cfg, err := config.Load(a.configFile)
	if err != nil {
		return input, err
	}
	if reason := cfg.NoModelReason(); reason != "" {
		return input, usagef("%s\nTo try planward without a model: %s", reason, a.command("demo", nil))
	}
	a.warnOfPrograms(cfg)
	_, err = a.openCode(cfg, input)
	return input, err
}

// launch starts a run and follows it, unless it is to be left detached.
func (a *app) launch(ctx context.Context, s runs.Start, acts *activities.Activities, o runOptions) error {
	if o.detach {
		return a.detach(ctx, s, o)
	}
	if err := a.staff(ctx, s.Queue, acts); err != nil {
		return err
	}
	e, err := a.start(ctx, s)
	if err != nil {
		return err
	}
	f := a.follower(e, o.followOptions)
	f.resumed, f.undoing = s.After != nil, s.Input.Undo != ""
	return f.finish(ctx)
}

func (a *app) start(ctx context.Context, s runs.Start) (runs.Execution, error) {
	if s.Input.After != "" {
		if _, err := a.runs.Find(ctx, s.Input.After); errors.Is(err, runs.ErrNotFound) {
			return runs.Execution{}, a.noSuchRun(s.Input.After)
		} else if err != nil {
			return runs.Execution{}, err
		}
	}
	if s.ID == "" {
		s.ID = a.newRunID(s.Goal)
	} else if s.After == nil {
		a.warnOfReuse(ctx, s.ID)
	}
	if err := a.grant(ctx, s); err != nil {
		return runs.Execution{}, err
	}
	e, err := a.startAsOwn(ctx, s)
	if errors.Is(err, runs.ErrInUse) {
		return e, usagef("the run %s is still going: follow it with %s, or choose another --id", view.Quote(s.ID), a.command("resume", []string{s.ID}))
	}
	switch {
	case err != nil:
	case s.Input.Undo != "":
		a.console.Note("Planning the undo of run " + s.ID)
	case s.Input.Resume != "":
		a.console.Note("Resuming run " + s.ID)
	default:
		a.console.Note("Started run " + s.ID)
	}
	return e, err
}

// startAsOwn starts a run that holds this command's settings, and that its worker makes calls for.
func (a *app) startAsOwn(ctx context.Context, s runs.Start) (_ runs.Execution, err error) {
	if s.Input.Settings, err = a.settings(s.Queue); err != nil {
		return runs.Execution{}, err
	}
	a.scope.Add(s.ID)
	return a.runs.Start(ctx, s)
}

// warnOfReuse speaks up when a new run takes the id of one that stopped short.
func (a *app) warnOfReuse(ctx context.Context, id string) {
	last, err := a.runs.Find(ctx, id)
	if err != nil || strings.HasPrefix(last.Queue, demoQueuePrefix) {
		return
	}
	if last.Phase == workflows.Partial || last.Phase == workflows.Canceled || last.Phase == runs.Terminated {
		a.console.Note(fmt.Sprintf("Warning: the last run with the id %s ended %s. Its writes are not in this new run's ledger, so they may be made again. "+
			"In place of a new run, resume goes on without repeating them.", view.Quote(id), last.Phase))
	}
}

func (a *app) detach(ctx context.Context, s runs.Start, o runOptions) error {
	if err := a.connect(ctx); err != nil {
		return err
	}
	e, err := a.start(ctx, s)
	if err != nil {
		return err
	}
	if a.cluster == nil {
		a.console.Note("It moves while serve, or a command that follows it, is running.")
	} else if ok, err := a.runs.HasWorker(ctx, s.Queue); err == nil && !ok {
		a.console.Note(fmt.Sprintf("It waits, as %v.", a.noWorker(s.Queue)))
	}
	a.console.Print(a.console.Style().Hints("Next", a.hint("follow it", "resume", e.ID), a.hint("look at it", "show", e.ID)))
	a.settle(ctx, e.ID)
	if !o.json {
		return a.console.Result(view.Text(e.ID) + "\n")
	}
	snapshot, err := a.runs.Snapshot(ctx, e)
	if err != nil {
		return err
	}
	return a.printJSON(snapshot.Status)
}

func (a *app) printJSON(v any) error {
	text, err := view.JSON(v)
	if err != nil {
		return err
	}
	return a.console.Result(text)
}
