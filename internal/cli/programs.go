package cli

import (
	"maps"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool/cmdtool"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
)

// missingPrograms says, by tool, why a command tool's program cannot be started here.
func missingPrograms(cfg *config.Config) map[string]error {
	missing := map[string]error{}
	for name, t := range cfg.Tools {
		if len(t.Command) > 0 {
			if _, err := cmdtool.Find(subprocess.Program{Args: t.Command, Dir: cfg.Dir}); err != nil {
				missing[name] = err
			}
		}
	}
	return missing
}

// warnOfPrograms does not refuse the config, as a run may never use those tools.
func (a *app) warnOfPrograms(cfg *config.Config) {
	missing := missingPrograms(cfg)
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		a.console.Note("Warning: the tool " + name + " cannot be called, as " + missing[name].Error())
	}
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
