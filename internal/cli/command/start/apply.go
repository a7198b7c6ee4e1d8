package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/planfile"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/spf13/cobra"
)

type applyOptions struct {
	*command.Deps
	flags.Apply
}

func NewApply(d *command.Deps) *cobra.Command {
	o := &applyOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Run a saved plan",
		Long: `Check a saved plan, run its reads, and ask for approval of its writes, with their
values. FILE is YAML or JSON, a script that ends in .py, or - for stdin. No model is
needed; without one, a failed step ends the run partial.`,
		Example: d.Hints.Examples("apply refund.yaml --var order=1042", "apply refund.yaml --var-file order.yaml --yes --json", "apply change.yaml --preset code --dir ./service"),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	o.AddVars(cmd)
	o.AddPreset(cmd)
	o.AddYes(cmd)
	o.AddDetach(cmd)
	o.Add(cmd)
	return cmd
}

func (o *applyOptions) run(ctx context.Context, path string) error {
	saved, err := o.Plans.Check(ctx, path, o.Apply, planfile.Mode{Lint: o.Conn.Embedded(), Bind: true, RunsHere: !o.Detach})
	if err != nil {
		return err
	}
	id := cmp.Or(o.ID, project.NewID(saved.Stem()))
	return o.Launcher.Launch(ctx, runs.Start{ID: id, Queue: o.Conn.Queue.Name, Goal: saved.Plan.Goal, Input: saved.Input}, saved.Activities, o.Start)
}

type lintOptions struct {
	*command.Deps
	flags.Apply
}

func NewLint(d *command.Deps) *cobra.Command {
	o := &lintOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "lint FILE",
		Short: "Check a saved plan",
		Long: `Check a saved plan or script against the config's tools, rules and limits, and report
every finding with its line. lint also says which calls the rules would allow or deny,
and who would have to approve them. It calls no tool and needs no server. The exit code
is 2 if the plan has errors.`,
		Example: d.Hints.Examples("lint refund.yaml", "lint refund.yaml --var order=1042 --json", "lint change.yaml --preset code --dir ./service"),
		RunE:    func(c *cobra.Command, args []string) error { return o.run(c.Context(), args[0]) },
	}
	o.AddVars(cmd)
	o.AddPreset(cmd)
	cmd.Flags().BoolVar(&o.JSON, "json", false, "print the findings as a JSON list")
	o.AddLimits(cmd)
	return cmd
}

func (o *lintOptions) run(ctx context.Context, path string) error {
	saved, err := o.Plans.Check(ctx, path, o.Apply, planfile.Mode{Lint: !o.ClientOnly, Bind: len(o.Vars) > 0 || o.VarFile != ""})
	if o.JSON {
		findings := saved.Warnings
		if bad, ok := errors.AsType[exit.FileError](err); ok {
			findings = bad.Findings
		} else if err != nil {
			return err
		}
		o.Console.Print(o.Console.Style().Policy(saved.Policy))
		return cmp.Or(o.Console.JSON(append(plan.Findings{}, findings...)), err)
	}
	if err != nil {
		return err
	}
	o.Console.Print(o.Console.Style().Findings(saved.File.Name, saved.Warnings))
	name, steps := view.Text(saved.File.Name), view.Count(len(saved.Plan.Steps), "step")
	if o.ClientOnly {
		if saved.File.IsScript() {
			steps = "a script"
		}
		return o.Console.Result(fmt.Sprintf("%s: well formed, %s. The worker checks it against the tools when it is applied.\n", name, steps))
	}
	estimate := plan.Measure(saved.Plan, saved.Context)
	return o.Console.Result(fmt.Sprintf("%s: ok, %s, at most %s and %s\n", name, steps,
		view.Count(estimate.Greatest.ToolCalls, "tool call"), view.Count(estimate.Writes, "write")) + o.Console.ResultStyle().Policy(saved.Policy))
}
