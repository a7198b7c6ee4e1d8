// Package demos has the demo command, which runs a built-in example.
package demos

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/follow"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/demo"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type demoOptions struct {
	*command.Deps
	flags.Start
	scripted, undo, undoGiven bool
}

func NewDemo(d *command.Deps) *cobra.Command {
	o := &demoOptions{Deps: d}
	var names []string
	long := `Run a built-in example, with nothing to set up. It uses your model if one is
configured, and otherwise scripted replies. Its tools are simulated in memory.
Without a terminal, the demo shows each approval request and approves it for you.
With --yes, the run is approved in advance and never stops to ask.
`
	for _, d := range demo.All() {
		names = append(names, d.Name)
		long += fmt.Sprintf("\n  %-11s %s", d.Name, d.Summary)
	}
	cmd := &cobra.Command{
		Use:       "demo [NAME]",
		Short:     "Run a built-in example",
		Long:      long,
		Example:   d.Hints.Examples("demo", "demo refunds", "demo toaster --yes", "demo kettle --review every_step --json"),
		ValidArgs: names,
		RunE: func(c *cobra.Command, args []string) error {
			i := 0
			if len(args) > 0 {
				if i = slices.Index(names, args[0]); i < 0 {
					return exit.Usagef("there is no demo %q: choose one of %s", args[0], strings.Join(names, ", "))
				}
			}
			o.undoGiven = c.Flags().Changed("undo")
			return o.run(c.Context(), demo.All()[i])
		},
	}
	o.AddYes(cmd)
	cmd.Flags().BoolVar(&o.scripted, "scripted", false, "use scripted replies even if a model is configured")
	cmd.Flags().BoolVar(&o.undo, "undo", false, "undo the run when it ends (default: onboarding offers to)")
	o.Add(cmd)
	return cmd
}

func (o *demoOptions) run(ctx context.Context, d demo.Demo) error {
	attended := o.Console.Interactive() && !o.Yes
	// A preset may hold some approvals back for a person, so its demo gets no more than --yes gives.
	o.Yes = o.Yes || !attended && d.Preset != ""
	input, err := o.Input()
	if err != nil {
		return err
	}
	input.Goal = d.Goal
	models, about := "", "The model's replies are scripted, as --scripted asks."
	if !o.scripted {
		models, about = o.userModels()
	}
	world, err := d.Start(models == "")
	if err != nil {
		return err
	}
	o.Cleanup.Add(func() { _ = world.Close() })
	input.Preset, input.Options = d.Preset, world.Options
	acts, err := o.Worker.OpenActivities(ctx, fmt.Appendf(nil, "%s%s%s", world.ConfigText, models, o.Project.KeysAsConfig()))
	if err != nil {
		return err
	}
	o.Console.Print(o.Console.Style().Title("Demo "+d.Name, d.Summary))
	o.Console.Note(about)
	if !attended {
		o.Console.Note("Nobody is asked (--yes, or no terminal), so the demo approves itself.")
	}
	queue := connection.DemoQueuePrefix + strings.ToLower(rand.Text()[:10])
	if _, err := o.Worker.Start(ctx, acts, queue); err != nil {
		return err
	}
	play := func(s runs.Start) (*follow.Follower, workflows.Status, error) {
		f, err := o.Launcher.Start(ctx, s, o.Follow)
		if err != nil {
			return nil, workflows.Status{}, err
		}
		f.Interactive, f.AutoAnswer = attended, d.Answer
		status, err := o.followToEnd(ctx, f)
		return f, status, err
	}
	f, status, err := play(runs.Start{ID: cmp.Or(o.ID, project.NewID(d.Name)), Queue: queue, Goal: d.Goal, Input: input})
	if err != nil {
		return err
	}
	seen, none := 0, "No write."
	conclude := func() error {
		ended := f.Report(ctx, status, nil)
		effects := world.Effects()
		news := effects[min(seen, len(effects)):]
		if seen = len(effects); len(news) == 0 {
			news = []string{none}
		}
		o.Console.Print(o.Console.Style().Section("What the tools saw", news))
		return ended
	}
	// Stdout has room for one status object, which is the last.
	f.NoResult = o.JSON && o.undo
	ended := conclude()
	if !o.undoGiven && d.Undo && ended == nil && !o.JSON {
		o.Console.Print("\n")
		o.undo = !attended || o.Console.Confirm(ctx, "Try undoing it?")
	}
	if o.undo && ctx.Err() == nil {
		e, err := o.Conn.Runs.Find(ctx, f.Run.ID)
		if err != nil {
			return err
		}
		none = "Nothing was undone."
		o.Console.Note("Now the demo undoes the run, as " + o.Hints.Name + " undo would.")
		if f, status, err = play(runs.Start{ID: e.ID, Queue: queue, Goal: e.Goal, After: &e, Input: workflows.Input{Undo: e.RunID, AutoApprove: o.Yes}}); err != nil {
			return err
		}
		// A sent email cannot be undone. That is the demo's point, not its failure.
		if undone := conclude(); status.Status != workflows.Partial && status.Status != workflows.Rejected {
			ended = cmp.Or(ended, undone)
		}
	}
	o.Console.Print(o.Console.Style().Hints("Try next", o.nextSteps(d, f.Run.ID)...))
	return ended
}

// followToEnd follows a run to its end. One that would be left waiting, or that
// is interrupted, is canceled, since its tools end with this process.
func (o *demoOptions) followToEnd(ctx context.Context, f *follow.Follower) (workflows.Status, error) {
	status, err := f.Follow(ctx)
	for err == nil && status.Gate != nil && !f.Interactive && !o.Yes {
		if err = o.showAndApprove(ctx, status); err == nil {
			status, err = f.Follow(ctx)
		}
	}
	if err == nil && status.Status.Ended() {
		return status, nil
	}
	if err == nil && !f.Interactive {
		style := o.Console.Style()
		for _, q := range status.Questions {
			o.Console.Print(style.Question(q))
		}
		if status.Gate != nil {
			o.Console.Note(fmt.Sprintf("Version %d needs a person's approval: %s", status.Gate.Version, status.Gate.Why))
		}
	}
	leaving, done := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer done()
	if o.Conn.Runs.Cancel(leaving, f.Run.ID, process.User()) != nil {
		return status, cmp.Or(err, errors.New("the demo's run could not be canceled"))
	}
	status, endErr := o.Conn.Runs.Result(leaving, f.Run)
	if status.Status == workflows.Canceled {
		o.Console.Note("The demo's tools stop when this command exits, so its run is canceled.")
	}
	o.Worker.Flush(leaving, f.Run.ID)
	return status, cmp.Or(err, endErr)
}

// showAndApprove stands in for the person at a gate, so that a demo with no terminal still shows its change set.
func (o *demoOptions) showAndApprove(ctx context.Context, status workflows.Status) error {
	gate := status.Gate
	proposed, err := follow.Gather(ctx, o.Hints, o.Conn.Runs, o.Project.LoadValue, status, gate.Version)
	if err != nil {
		return err
	}
	o.Console.Print(o.Console.Style().Proposal(proposed))
	o.Console.Note(fmt.Sprintf("The demo approves version %d for you.", gate.Version))
	return o.Conn.Runs.Decide(ctx, status.ID, workflows.SignalApprove, workflows.Approve{Version: gate.Version, Digest: gate.Digest, By: "demo"})
}

func (o *demoOptions) nextSteps(d demo.Demo, id string) []view.Hint {
	hints := []view.Hint{
		o.Hints.Hint("the whole run", "show", id),
		o.Hints.Hint("its first plan", "show", id, "--version 1"),
	}
	if o.Conn.Embedded() {
		hints = append(hints, view.Hint{Purpose: "Temporal Web", Command: o.Hints.Command("serve", nil)})
	}
	all := demo.All()
	next := all[(slices.IndexFunc(all, func(other demo.Demo) bool { return other.Name == d.Name })+1)%len(all)]
	return append(hints, o.Hints.Hint("another demo", "demo", next.Name))
}

// userModels returns the model settings of the user's config, as YAML, and a
// sentence about them. They are empty if there is no usable model. The rest of
// that config is for something else, and is not even checked.
func (o *demoOptions) userModels() (settings, about string) {
	unusable := func(err error) (string, string) {
		return "", "The model's replies are scripted, as the config's model cannot be used: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	// A blank line stands for a model that the environment alone gives.
	settings = "\n"
	data, err := os.ReadFile(cmp.Or(o.Project.ConfigFile, "planward.yaml"))
	if o.Project.ConfigFile == "" && errors.Is(err, fs.ErrNotExist) {
		data, err = os.ReadFile("planward.yml")
	}
	if err != nil && (o.Project.ConfigFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return unusable(err)
	}
	document, err := yamldoc.Parse(data)
	if err != nil {
		return unusable(err)
	}
	for _, key := range []string{"models", "routing"} {
		if node := document.Get(key); node != nil {
			settings += fmt.Sprintf("%s: %s\n", key, node.JSON())
		}
	}
	cfg, err := config.Parse([]byte(settings), ".")
	if err != nil {
		return unusable(err)
	}
	if cfg.NoModelReason() != "" {
		return "", "No model is configured, so its replies are scripted. The rest of planward runs as usual. To use your own model, set OPENAI_API_KEY and PLANWARD_MODEL."
	}
	return settings, "Using your model, " + cfg.Models["default"].Name + ". Add --scripted for scripted replies."
}
