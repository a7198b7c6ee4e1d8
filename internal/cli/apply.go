package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

type applyOptions struct {
	runOptions
	vars    []string
	varFile string
	// runs is true if this process is about to run the plan's steps.
	runs bool
}

func (o *applyOptions) addVars(c *cobra.Command) {
	c.Flags().StringArrayVar(&o.vars, "var", nil, "`name=value` for one of the plan's vars; repeat it for more")
	c.Flags().StringVar(&o.varFile, "var-file", "", "YAML or JSON `file` of values for the plan's vars; --var overrides it")
}

func (a *app) applyCommand() *cobra.Command {
	var o applyOptions
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Run a saved plan",
		Long: `Check a saved plan, ask for approval, and carry it out. FILE is YAML or JSON,
a script that ends in .py, or - for stdin. No model is needed; without one, a failed
step ends the run partial.`,
		Example: a.examples("apply refund.yaml --var order=1042", "apply refund.yaml --var-file order.yaml --yes --json", "apply change.yaml --preset code --dir ./service"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.apply(c.Context(), args[0], o) },
	}
	o.addVars(command)
	o.addPreset(command)
	o.addYes(command)
	o.addDetach(command)
	o.add(command)
	return command
}

func (a *app) apply(ctx context.Context, path string, o applyOptions) error {
	o.runs = !o.detach
	saved, err := a.checkPlan(ctx, path, o, a.cluster == nil, true)
	if err != nil {
		return err
	}
	id := cmp.Or(o.id, newID(saved.stem()))
	return a.launch(ctx, runs.Start{ID: id, Queue: a.queue, Goal: saved.plan.Goal, Input: saved.input}, saved.acts, o.runOptions)
}

func (a *app) lintCommand() *cobra.Command {
	var o applyOptions
	command := &cobra.Command{
		Use:   "lint FILE",
		Short: "Check a saved plan",
		Long: `Check a saved plan or script against the config's tools, rules and limits, and report
every finding with its line. It calls no tool and needs no server. Errors exit 2.`,
		Example: a.examples("lint refund.yaml", "lint refund.yaml --var order=1042 --json", "lint change.yaml --preset code --dir ./service"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.lint(c.Context(), args[0], o) },
	}
	o.addVars(command)
	o.addPreset(command)
	command.Flags().BoolVar(&o.json, "json", false, "print the findings as a JSON list")
	addLimits(command, &o.limits)
	return command
}

func (a *app) lint(ctx context.Context, path string, o applyOptions) error {
	saved, err := a.checkPlan(ctx, path, o, !a.clientOnly, len(o.vars) > 0 || o.varFile != "")
	if o.json {
		findings := saved.warnings
		if bad, ok := err.(fileError); ok { //nolint:errorlint // checkPlan does not wrap it.
			findings = bad.findings
		} else if err != nil {
			return err
		}
		return cmp.Or(a.printJSON(append(plan.Findings{}, findings...)), err)
	}
	if err != nil {
		return err
	}
	a.console.Print(a.console.Style().Findings(saved.file.name, saved.warnings))
	name, steps := view.Text(saved.file.name), view.Count(len(saved.plan.Steps), "step")
	if a.clientOnly {
		if saved.file.isScript() {
			steps = "a script"
		}
		return a.console.Result(fmt.Sprintf("%s: well formed, %s. The worker checks it against the tools when it is applied.\n", name, steps))
	}
	estimate := plan.Measure(saved.plan, saved.context)
	return a.console.Result(fmt.Sprintf("%s: ok, %s, at most %s and %s\n", name, steps,
		view.Count(estimate.Greatest.ToolCalls, "tool call"), view.Count(estimate.Writes, "write")))
}

// A savedPlan is a plan file that has passed the checks that can be made here.
type savedPlan struct {
	file  planFile
	plan  *plan.Plan
	input workflows.Input
	// spellings holds the numbers of a file of vars, as they were written.
	spellings map[string]string
	// The rest is set only if the plan was linted.
	config   *config.Config
	acts     *activities.Activities
	context  plan.Context
	warnings plan.Findings
}

func (s savedPlan) stem() string {
	return strings.TrimSuffix(filepath.Base(s.file.name), filepath.Ext(s.file.name))
}

// checkPlan reads and parses a plan file, and may lint it and bind its vars.
func (a *app) checkPlan(ctx context.Context, path string, o applyOptions, lint, bind bool) (s savedPlan, err error) {
	if s.input, err = o.input(); err != nil {
		return s, err
	}
	if s.input.Vars, err = parseVars(o.vars); err != nil {
		return s, err
	}
	if o.varFile == "-" && path == "-" {
		return s, usagef("the plan and its vars cannot both come from stdin")
	}
	if o.varFile != "" {
		if s.spellings, err = a.readVars(o.varFile, s.input.Vars); err != nil {
			return s, err
		}
	}
	if s.file, err = a.readPlan(path); err != nil {
		return s, err
	}
	if lint {
		if s.config, err = config.Load(a.configFile); err != nil {
			return s, err
		}
		if s.acts, err = a.openActivities(ctx, nil); err != nil {
			return s, err
		}
	}
	err = a.checkText(ctx, &s, o, bind)
	return s, err
}

// checkText is checkPlan for a plan that has been read. It lints if s has a config and its tools.
func (a *app) checkText(ctx context.Context, s *savedPlan, o applyOptions, bind bool) (err error) {
	cfg := s.config
	var under *preset.Preset
	if cfg != nil {
		s.context.Tools = plan.Builtins(cfg.NoModelReason() == "")
		maps.Copy(s.context.Tools, s.acts.Catalog())
		if under, err = a.openCode(cfg, s.input); err != nil {
			return err
		}
		maps.DeleteFunc(s.context.Tools, func(_ string, t plan.Tool) bool { return under.Keep != nil && !under.Keep(t) })
		for _, t := range under.Tools {
			s.context.Tools[t.Spec().Name] = t.Spec()
		}
	}
	if cfg == nil && s.file.isScript() {
		s.plan, s.input.Plan, err = s.file.forWorker()
		return err
	}
	run := script.Context{Tools: s.context.Tools}
	if cfg != nil {
		unfitted, _ := plan.ResolveLimits(cfg.Limits, o.limits, nil, nil)
		run.MaxItems = unfitted.MaxToolCalls
	}
	parsed, locate, err := s.file.parse(run)
	if err != nil {
		return err
	}
	if s.input.Plan, err = s.file.payload(parsed); err != nil {
		return err
	}
	s.respell(parsed)
	if s.plan = parsed; bind {
		if s.plan, err = parsed.Bind(s.input.Vars); err != nil {
			return s.file.blame(err, locate)
		}
	}
	if cfg == nil {
		return nil
	}
	s.context.Rules, s.context.Review = cfg.Rules, cmp.Or(s.input.Review, plan.ReviewNever)
	toFit := s.plan
	if s.input.DefaultLimits {
		toFit = nil
	}
	s.context.Limits, _ = plan.ResolveLimits(cfg.Limits, o.limits, toFit, s.context.Tools)
	if endpoint, ok := cfg.Models["default"]; ok {
		s.context.Price = endpoint.WithDefaults().Price
	}
	var findings plan.Findings
	if s.plan, findings, err = lintUnder(ctx, under, s.plan, s.context); err != nil {
		return err
	}
	if s.input.Preset == "" {
		adviseCodePreset(findings)
	}
	findings = locate(append(findings, lintPrograms(s.plan.Steps, missingPrograms(cfg), !o.runs)...))
	slices.SortStableFunc(findings, func(x, y plan.Finding) int { return x.Line - y.Line })
	if len(findings.Errors()) > 0 {
		return fileError{s.file.name, findings}
	}
	s.warnings = findings
	return nil
}
