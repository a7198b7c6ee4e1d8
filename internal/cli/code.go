package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

func (a *app) codeCommand() *cobra.Command {
	o := runOptions{presetOptions: presetOptions{preset: code.Name}}
	command := &cobra.Command{
		Use:   "code TASK",
		Short: "Plan a change to a repository, checked against its code",
		Long: `Have the model read a repository and plan a change to it. The plan is type-checked
before you see it, and you approve its diff. The edits are then made, and the
project's build, vet and tests are run. undo restores the files.`,
		Example: a.examples(`code "Add rate limiting to the API" --dir ./service`),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.run(c.Context(), args[0], o) },
	}
	o.addDir(command)
	o.addYes(command)
	o.addDetach(command)
	o.add(command)
	return command
}

// presetOptions are the flags that put a plan under the code preset.
type presetOptions struct{ preset, dir string }

func (o *presetOptions) addDir(c *cobra.Command) {
	c.Flags().StringVar(&o.dir, "dir", "", "`folder` of the repository (default the working folder)")
}

func (o *presetOptions) addPreset(c *cobra.Command) {
	c.Flags().StringVar(&o.preset, "preset", "", "`name` of the preset that the plan is for: code")
	o.addDir(c)
}

// flags returns the options as they are typed.
func (o presetOptions) flags() []string {
	if o.preset == "" {
		return nil
	}
	return []string{"--preset", o.preset, "--dir", view.Quote(cmp.Or(o.dir, "."))}
}

const codeFlags = "--preset code --dir REPO"

func isCodeTool(name string) bool {
	return slices.Contains(strings.Fields(`code_create code_edit code_delete code_restore code_verify
		code_packages code_symbols code_symbol code_references code_callers code_implementations
		code_tests code_list code_search code_read`), name)
}

// presetFlagsFor returns the flags without which a saved plan's tools are unknown.
func presetFlagsFor(p *plan.Plan) []string {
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

// choose sets the preset of a run's input.
func (o presetOptions) choose(input *workflows.Input) error {
	switch {
	case o.preset == "" && o.dir == "":
		return nil
	case o.preset == "":
		return usagef("--dir belongs to the code preset: add --preset code")
	case o.preset != code.Name:
		return usagef("--preset is %s: only code has plans to save, lint and apply", view.Quote(o.preset))
	}
	dir, err := filepath.Abs(cmp.Or(o.dir, "."))
	if err == nil {
		input.Preset = o.preset
		input.Options, err = json.Marshal(code.Options{Dir: dir})
	}
	return err
}

// openCode opens the code preset as a worker with this config would. An input
// with no preset gets one that changes nothing.
func (a *app) openCode(cfg *config.Config, input workflows.Input) (*preset.Preset, error) {
	if input.Preset != code.Name {
		return &preset.Preset{}, nil
	}
	paths, err := code.Paths(cfg, input.Options)
	for _, path := range paths {
		err = cmp.Or(err, path.Check(true))
	}
	if err != nil {
		return nil, usageError{err}
	}
	p, err := code.Open(context.Background(), preset.Env{Config: cfg, DataDir: a.folder(), Log: a.log}, input.Options)
	if err != nil {
		return nil, usageError{err}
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
