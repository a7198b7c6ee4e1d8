// Package start has the commands that start a run, or check a plan for one: run,
// plan, apply, lint, code and research.
package start

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/outfile"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

// goalOptions are those of the commands that have the model plan a goal.
type goalOptions struct {
	*command.Deps
	flags.Start
}

func NewRun(d *command.Deps) *cobra.Command {
	o := &goalOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "run GOAL",
		Short: "Plan a goal, show its writes for approval, and carry it out",
		Long: `Have the model plan a goal, and carry the plan out. The reads run first. Before the
first write, you are shown the change set: every write, with its values. Only the
calls that you approve are sent. To approve a plan before any of it runs, set
approval.when to first in the config.

On a terminal, planward prompts you for each approval. Without a terminal, it prints
what the run is waiting for and exits with code 5.
Ctrl-C pauses the run: it sends no new write until it is resumed.`,
		Example: d.Hints.Examples(`run "Replace the broken kettle from order 1042."`, `run "Tidy the inbox." --id tidy --max-cost-usd 0.50 --yes --json`),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	o.AddAfter(cmd)
	o.AddYes(cmd)
	o.AddDetach(cmd)
	o.Add(cmd)
	return cmd
}

func NewCode(d *command.Deps) *cobra.Command {
	o := &goalOptions{Deps: d}
	o.Preset = code.Name
	cmd := &cobra.Command{
		Use:   "code TASK",
		Short: "Plan a change to a repository, checked against its code",
		Long: `Have the model read a repository and plan a change to it. The plan is type-checked
before you see it, and you approve its diff. The edits are then made, and the
project's build, vet and tests are run. undo restores the files.`,
		Example: d.Hints.Examples(`code "Add rate limiting to the API" --dir ./service`),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	o.AddDir(cmd)
	o.AddYes(cmd)
	o.AddDetach(cmd)
	o.Add(cmd)
	return cmd
}

func (o *goalOptions) run(ctx context.Context, goal string) error {
	if _, err := os.Stat(goal); err == nil && !strings.Contains(goal, " ") && slices.Contains([]string{".yaml", ".yml", ".json", ".py"}, filepath.Ext(goal)) {
		return exit.Usagef("%s is a file, and run takes a goal in words\nTo run a saved plan: %s", view.Text(goal), o.Hints.Command("apply", []string{goal}))
	}
	input, err := o.goalInput(goal)
	if err != nil {
		return err
	}
	return o.Launcher.Launch(ctx, runs.Start{ID: o.ID, Queue: o.Conn.Queue.Name, Goal: goal, Input: input}, nil, o.Start)
}

func (o *goalOptions) goalInput(goal string) (workflows.Input, error) {
	input, err := o.Input()
	input.Goal, input.After = goal, o.After
	if err == nil && !utf8.ValidString(goal) {
		err = exit.Usagef("the goal is not UTF-8 text: check the terminal's encoding")
	}
	if err != nil || !o.Conn.Embedded() {
		return input, err
	}
	cfg, err := o.Project.Config()
	if err != nil {
		return input, err
	}
	if reason := cfg.NoModelReason(); reason != "" {
		return input, exit.Usagef("%s\nTo try planward without a model: %s", reason, o.Hints.Command("demo", nil))
	}
	project.WarnOfPrograms(o.Console, cfg)
	_, err = o.Plans.OpenCode(cfg, input)
	return input, err
}

type planOptions struct {
	*goalOptions
	output string
}

func NewPlan(d *command.Deps) *cobra.Command {
	o := &planOptions{goalOptions: &goalOptions{Deps: d}}
	cmd := &cobra.Command{
		Use:     "plan GOAL",
		Short:   "Plan a goal and save the plan, calling no tool",
		Long:    "Have the model plan a goal, and save the plan as a file for lint, apply and schedule.\nNo tool is called, except the reads that --explore or a preset allows.",
		Example: d.Hints.Examples(`plan "Refund order 1042." -o refund.yaml`),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "`file` to save the plan in (default stdout)")
	o.AddAfter(cmd)
	o.AddPreset(cmd)
	o.Add(cmd)
	return cmd
}

func (o *planOptions) run(ctx context.Context, goal string) error {
	if o.JSON && outfile.IsStdout(o.output) {
		return exit.Usagef("--json keeps stdout for the status object: name a file for the plan with -o")
	}
	if err := outfile.Check(o.output); err != nil {
		return err
	}
	input, err := o.goalInput(goal)
	if err != nil {
		return err
	}
	proposed, err := o.Launcher.Draft(ctx, runs.Start{ID: o.ID, Queue: o.Conn.Queue.Name, Goal: goal, Input: input}, o.Follow)
	if err != nil {
		return err
	}
	id := proposed.Status.ID
	if err := planfile.Save(o.Console, withoutExploration(proposed.Version), o.output, o.Project.ConfigFile); err != nil {
		return fmt.Errorf("%w\nThe plan is kept: %s", err, o.Hints.Command("show", []string{id}, "--plan"))
	}
	if !outfile.IsStdout(o.output) {
		o.Console.Print(o.Console.Style().Proposal(proposed))
		o.Console.Print(o.Console.Style().Hints("Saved "+view.Text(o.output), o.Hints.Hint("run it", "apply", o.output, o.PresetArgs()...)))
	}
	if o.JSON {
		return o.Console.JSON(proposed.Status)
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
