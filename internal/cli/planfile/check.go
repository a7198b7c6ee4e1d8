package planfile

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/localworker"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A Checker checks a saved plan as a worker with this command's config would.
type Checker struct {
	console *console.Console
	project *project.Project
	worker  *localworker.Worker
}

// NewChecker returns a checker that opens the config's tools only to lint.
func NewChecker(c *console.Console, p *project.Project, w *localworker.Worker) *Checker {
	return &Checker{console: c, project: p, worker: w}
}

type Mode struct {
	// Lint checks the plan against the config's tools, rules and limits.
	Lint bool
	// Bind requires a value for each of the plan's vars.
	Bind bool
	// RunsHere is true if this process is about to run the plan's steps.
	RunsHere bool
}

// Checked is a plan file that has passed the checks that can be made here.
type Checked struct {
	// Policy says what the config's rules will make of the plan's calls.
	Policy []string
	File   File
	Plan   *plan.Plan
	Input  workflows.Input
	// spellings holds the numbers of a file of vars, as they were written.
	spellings map[string]string
	// The remaining fields are set only if the plan was linted.
	Config     *config.Config
	Activities *activities.Activities
	Context    plan.Context
	Warnings   plan.Findings
}

// Stem is the file's name without its folder and extension.
func (s Checked) Stem() string {
	return strings.TrimSuffix(filepath.Base(s.File.Name), filepath.Ext(s.File.Name))
}

// Check reads and parses a plan file, and may lint it and bind its vars.
func (c *Checker) Check(ctx context.Context, path string, o flags.Apply, mode Mode) (s Checked, err error) {
	if s.Input, err = o.Input(); err != nil {
		return s, err
	}
	if s.Input.Vars, err = parseVars(o.Vars); err != nil {
		return s, err
	}
	if o.VarFile == "-" && path == "-" {
		return s, exit.Usagef("the plan and its vars cannot both come from stdin")
	}
	if o.VarFile != "" {
		if s.spellings, err = readVars(c.console, o.VarFile, s.Input.Vars); err != nil {
			return s, err
		}
	}
	if s.File, err = Read(c.console, path); err != nil {
		return s, err
	}
	if mode.Lint {
		if s.Config, err = c.project.Config(); err != nil {
			return s, err
		}
		if s.Activities, err = c.worker.OpenActivities(ctx, nil); err != nil {
			return s, err
		}
	}
	err = c.CheckText(ctx, &s, mode)
	return s, err
}

// CheckText is Check for a plan that has been read. It lints if s has a config and its tools.
func (c *Checker) CheckText(ctx context.Context, s *Checked, mode Mode) (err error) {
	cfg := s.Config
	var under *preset.Preset
	var maxItems int
	if cfg != nil {
		s.Context.Tools = plan.Builtins(cfg.NoModelReason() == "")
		maps.Copy(s.Context.Tools, s.Activities.Catalog())
		if under, err = c.OpenCode(cfg, s.Input); err != nil {
			return err
		}
		maps.DeleteFunc(s.Context.Tools, func(_ string, t plan.Tool) bool { return under.Keep != nil && !under.Keep(t) })
		for _, t := range under.Tools {
			s.Context.Tools[t.Spec().Name] = t.Spec()
		}
		unfitted, _ := plan.ResolveLimits(cfg.Limits, s.Input.Limits, nil, nil)
		maxItems = unfitted.MaxToolCalls
	} else if s.File.IsScript() {
		// A script cannot be compiled without the tools, so its plan is left empty.
		s.Plan = &plan.Plan{}
		s.Input.Plan, err = s.File.ForWorker()
		return err
	}
	parsed, locate, err := s.File.parse(script.Context{Tools: s.Context.Tools, MaxItems: maxItems})
	if err != nil {
		return err
	}
	if s.Input.Plan, err = s.File.payload(parsed); err != nil {
		return err
	}
	s.respell(parsed)
	if s.Plan = parsed; mode.Bind {
		if s.Plan, err = parsed.Bind(s.Input.Vars); err != nil {
			return s.File.withName(err, locate)
		}
	}
	if cfg == nil {
		return nil
	}
	s.Context.Rules, s.Context.Review = cfg.Rules, cmp.Or(s.Input.Review, plan.ReviewNever)
	toFit := s.Plan
	if s.Input.DefaultLimits {
		toFit = nil
	}
	s.Context.Limits, _ = plan.ResolveLimits(cfg.Limits, s.Input.Limits, toFit, s.Context.Tools)
	if endpoint, ok := cfg.Models["default"]; ok {
		s.Context.Price = endpoint.WithDefaults().Price
	}
	var findings plan.Findings
	if s.Plan, findings, err = lintUnder(ctx, under, s.Plan, s.Context); err != nil {
		return err
	}
	if len(findings.Errors()) == 0 {
		s.Policy = changeset.Forecast(s.Plan, plan.Analyze(s.Plan, s.Context.Tools), s.Context, cfg.Approval.When == wire.GateWrites && s.Input.Preset == "")
	}
	if s.Input.Preset == "" {
		adviseCodePreset(findings)
	}
	findings = locate(append(findings, lintPrograms(s.Plan.Steps, project.MissingPrograms(cfg), !mode.RunsHere)...))
	slices.SortStableFunc(findings, func(x, y plan.Finding) int { return x.Line - y.Line })
	if len(findings.Errors()) > 0 {
		return exit.FileError{File: s.File.Name, Findings: findings}
	}
	s.Warnings = findings
	return nil
}

// OpenCode opens the code preset as a worker with this config would. An input
// with no preset gets one that changes nothing.
func (c *Checker) OpenCode(cfg *config.Config, input workflows.Input) (*preset.Preset, error) {
	if input.Preset != code.Name {
		return &preset.Preset{}, nil
	}
	paths, err := code.Paths(cfg, input.Options)
	for _, path := range paths {
		err = cmp.Or(err, path.Check(true))
	}
	if err != nil {
		return nil, exit.Usage(err)
	}
	p, err := code.Open(context.Background(), preset.Env{Config: cfg, DataDir: c.project.Folder(), Log: c.console.Log}, input.Options)
	if err != nil {
		return nil, exit.Usage(err)
	}
	return p, nil
}

// lintUnder lints a saved plan as the first check of its run will. It returns the
// plan as the preset amended it.
func lintUnder(ctx context.Context, p *preset.Preset, saved *plan.Plan, c plan.Context) (*plan.Plan, plan.Findings, error) {
	if p.Lint == nil {
		return saved, plan.Lint(saved, c), nil
	}
	amended := *saved
	draft := &preset.Draft{Run: preset.Run{Goal: saved.Goal, Tools: c.Tools, Limits: c.Limits, Current: &plan.Plan{}}, Plan: &amended}
	if err := p.Amend(ctx, draft); err != nil {
		return nil, nil, err
	}
	findings := plan.Lint(&amended, c)
	if len(findings.Errors()) > 0 {
		return &amended, findings, nil
	}
	more, err := p.Lint(ctx, draft)
	return &amended, append(findings, more...), err
}

// lintPrograms finds the steps that would fail for want of a program, perhaps after
// other writes. They are warnings if the plan may be meant for another machine.
func lintPrograms(steps []plan.Step, missing map[string]error, warning bool) (findings plan.Findings) {
	for _, step := range steps {
		if err := missing[step.Tool]; err != nil {
			findings = append(findings, plan.Finding{Step: step.ID, Field: "tool", Message: err.Error(), Warning: warning})
		}
		findings = append(findings, lintPrograms(step.Steps, missing, warning)...)
	}
	return findings
}

const codeFlags = "--preset code --dir REPO"

func isCodeTool(name string) bool {
	return slices.Contains(strings.Fields(`code_create code_edit code_delete code_restore code_verify
		code_packages code_symbols code_symbol code_references code_callers code_implementations
		code_tests code_list code_search code_read`), name)
}

// PresetFlagsFor returns the flags without which a saved plan's tools are unknown.
func PresetFlagsFor(p *plan.Plan) []string {
	if slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return isCodeTool(step.Tool) }) {
		return []string{codeFlags}
	}
	return nil
}

// adviseCodePreset tells, of each unknown tool that the code preset has, how to get it.
func adviseCodePreset(findings plan.Findings) {
	for i, f := range findings {
		_, rest, _ := strings.Cut(f.Message, `unknown tool "`)
		if name, _, _ := strings.Cut(rest, `"`); isCodeTool(name) {
			findings[i].Message = `unknown tool "` + name + `": it belongs to the code preset, so add ` + codeFlags
		}
	}
}
