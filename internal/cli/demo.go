package cli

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

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/demo"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/text/yamldoc"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// demoQueuePrefix begins the task queue that each demo has to itself, so that
// its worker and the user's never take each other's runs.
const demoQueuePrefix = "planward-demo-"

type demoOptions struct {
	runOptions
	scripted bool
	// undo is nil unless --undo was given.
	undo *bool
}

func (a *app) demoCommand() *cobra.Command {
	var o demoOptions
	var undo bool
	var names []string
	long := `Run a built-in example, with nothing to set up. It uses your model if one is
configured, and otherwise scripted replies. Its tools live in memory. Without a
terminal, or with --yes, it approves itself.
`
	for _, d := range demo.All() {
		names = append(names, d.Name)
		long += fmt.Sprintf("\n  %-11s %s", d.Name, d.Summary)
	}
	command := &cobra.Command{
		Use:       "demo [NAME]",
		Short:     "Run a built-in example",
		Long:      long,
		Example:   a.examples("demo", "demo toaster --yes", "demo kettle --review every_step --json"),
		Args:      positional,
		ValidArgs: names,
		RunE: func(c *cobra.Command, args []string) error {
			i := 0
			if len(args) > 0 {
				if i = slices.Index(names, args[0]); i < 0 {
					return usagef("there is no demo %q: choose one of %s", args[0], strings.Join(names, ", "))
				}
			}
			if c.Flags().Changed("undo") {
				o.undo = &undo
			}
			return a.demo(c.Context(), demo.All()[i], o)
		},
	}
	o.addYes(command)
	command.Flags().BoolVar(&o.scripted, "scripted", false, "use scripted replies even if a model is configured")
	command.Flags().BoolVar(&undo, "undo", false, "undo the run when it ends (default: onboarding offers to)")
	o.add(command)
	return command
}

func (a *app) demo(ctx context.Context, d demo.Demo, o demoOptions) error {
	attended := a.console.Interactive() && !o.yes
	o.yes = !attended
	input, err := o.input()
	if err != nil {
		return err
	}
	input.Goal = d.Goal
	models, about := "", "The model's replies are scripted, as --scripted asks."
	if !o.scripted {
		models, about = a.userModels()
	}
	world, err := d.Start(models == "")
	if err != nil {
		return err
	}
	a.onClose(func() { _ = world.Close() })
	input.Preset, input.Options = d.Preset, world.Options
	acts, err := a.openActivities(ctx, fmt.Appendf(nil, "%s%s%s", world.ConfigText, models, a.keysAsConfig()))
	if err != nil {
		return err
	}
	a.console.Print(a.console.Style().Title("Demo "+d.Name, d.Summary))
	a.console.Note(about)
	if !attended {
		a.console.Note("Nobody is asked (--yes, or no terminal), so the demo approves itself.")
	}
	queue := demoQueuePrefix + strings.ToLower(rand.Text()[:10])
	if _, err := a.startWorker(ctx, acts, queue); err != nil {
		return err
	}
	play := func(s runs.Start) (*follower, workflows.Status, error) {
		e, err := a.start(ctx, s)
		if err != nil {
			return nil, workflows.Status{}, err
		}
		f := a.follower(e, o.followOptions)
		f.asks, f.canned, f.resumed = attended, d.Answer, s.After != nil
		status, err := f.followDemo(ctx)
		return f, status, err
	}
	f, status, err := play(runs.Start{ID: cmp.Or(o.id, newID(d.Name)), Queue: queue, Goal: d.Goal, Input: input})
	if err != nil {
		return err
	}
	seen, none := 0, "No write."
	conclude := func() error {
		ended := f.report(ctx, status, nil)
		effects := world.Effects()
		news := effects[min(seen, len(effects)):]
		if seen = len(effects); len(news) == 0 {
			news = []string{none}
		}
		a.console.Print(a.console.Style().Section("What the tools saw", news))
		return ended
	}
	undo := o.undo != nil && *o.undo
	// Stdout has room for one status object, which is the last.
	f.mute = o.json && undo
	ended := conclude()
	if o.undo == nil && d.Undo && ended == nil && !o.json {
		a.console.Print("\n")
		undo = !attended || a.confirm(ctx, "Try undoing it?")
	}
	if undo && ctx.Err() == nil {
		e, err := a.runs.Find(ctx, f.run.ID)
		if err != nil {
			return err
		}
		none = "Nothing was undone."
		a.console.Note("Now the demo undoes the run, as " + a.name + " undo would.")
		if f, status, err = play(runs.Start{ID: e.ID, Queue: queue, Goal: e.Goal, After: &e, Input: workflows.Input{Undo: e.RunID, AutoApprove: o.yes}}); err != nil {
			return err
		}
		// A sent email cannot be undone. That is the demo's point, not its failure.
		if undone := conclude(); status.Status != workflows.Partial && status.Status != workflows.Rejected {
			ended = cmp.Or(ended, undone)
		}
	}
	a.console.Print(a.console.Style().Hints("Try next", a.demoHints(d, f.run.ID)...))
	return ended
}

// followDemo follows a run to its end. One that would be left waiting, or that
// is interrupted, is canceled, since its tools end with this process.
func (f *follower) followDemo(ctx context.Context) (workflows.Status, error) {
	status, err := f.follow(ctx)
	if err == nil && status.Status.Ended() {
		return status, nil
	}
	if err == nil && !f.asks {
		style := f.console.Style()
		for _, q := range status.Questions {
			f.console.Print(style.Question(q))
		}
		if status.Gate != nil {
			f.console.Note(fmt.Sprintf("Version %d needs a person's approval: %s", status.Gate.Version, status.Gate.Why))
		}
	}
	leaving, done := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer done()
	if f.runs.Cancel(leaving, f.run.ID) != nil {
		return status, cmp.Or(err, errors.New("the demo's run could not be canceled"))
	}
	status, endErr := f.runs.Result(leaving, f.run)
	if status.Status == workflows.Canceled {
		f.console.Note("The demo's tools live in this process, so its run is canceled.")
	}
	f.settle(leaving, f.run.ID)
	return status, cmp.Or(err, endErr)
}

// endDemo ends the run of a demo that was killed, which no worker will take up.
func (a *app) endDemo(ctx context.Context, e runs.Execution, o followOptions) error {
	if err := a.runs.Temporal.TerminateWorkflow(ctx, e.ID, e.RunID, "the demo that served its tools is gone"); err != nil {
		return err
	}
	a.settle(ctx, e.ID)
	a.console.Note("The demo that served this run is gone, so the run was terminated.")
	if o.json {
		if err := a.show(ctx, e.ID, showOptions{json: true}); err != nil {
			return err
		}
	}
	return outcome(workflows.Canceled)
}

func (a *app) demoHints(d demo.Demo, id string) []view.Hint {
	hints := []view.Hint{
		a.hint("the whole run", "show", id),
		a.hint("its first plan", "show", id, "--version 1"),
	}
	if a.cluster == nil {
		hints = append(hints, view.Hint{Purpose: "Temporal Web", Command: a.command("serve", nil)})
	}
	all := demo.All()
	next := all[(slices.IndexFunc(all, func(other demo.Demo) bool { return other.Name == d.Name })+1)%len(all)]
	return append(hints, a.hint("another demo", "demo", next.Name))
}

// userModels returns the model settings of the user's config, as YAML, and a
// sentence about them. They are empty if there is no usable model. The rest of
// that config is for something else, and is not even checked.
func (a *app) userModels() (settings, about string) {
	unusable := func(err error) (string, string) {
		return "", "The model's replies are scripted, as the config's model cannot be used: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	// A blank line stands for a model that the environment alone gives.
	settings = "\n"
	data, err := os.ReadFile(cmp.Or(a.configFile, "planward.yaml"))
	if a.configFile == "" && errors.Is(err, fs.ErrNotExist) {
		data, err = os.ReadFile("planward.yml")
	}
	if err != nil && (a.configFile != "" || !errors.Is(err, fs.ErrNotExist)) {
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
		return "", "No model is configured, so its replies are scripted. All else is real. To use your own, set OPENAI_API_KEY and PLANWARD_MODEL."
	}
	return settings, "Using your model, " + cfg.Models["default"].Name + ". Add --scripted for scripted replies."
}
