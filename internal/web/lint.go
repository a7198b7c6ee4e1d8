package web

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/run/revision"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// lint judges an edit of a version against the tools, rules and results in its
// run's history. It knows neither a preset's own rules nor more of the ledger
// than a gate shows, so the run may still find a fault.
func lint(ctx context.Context, v subject, edited *plan.Plan, load proposal.Loader) (plan.Findings, []change) {
	current, setup := v.Version.Plan, v.owner.setup
	frozen := view.FrozenSteps(v.Version)
	progress, statuses := revision.Progress{}, map[string]workflows.StepStatus{}
	for _, step := range v.Status.Steps {
		if v.current && step.Parent == "" && step.Status != plan.Pending {
			statuses[step.ID] = step
			progress[step.ID] = wire.StepState{
				ID: step.ID, Tool: step.Tool, Status: step.Status, Passed: frozen[step.ID] && step.Status.Broken(), Resumable: step.Status == plan.Running,
			}
		}
	}
	merged := revision.Merge(current.Steps, edited.Steps, progress, setup.Tools)
	next := *edited
	next.Steps, next.Goal = merged.Steps, cmp.Or(current.Goal, next.Goal)
	if next.Vars == nil {
		next.Vars = current.Vars
	}
	c := plan.Context{
		Tools: setup.Tools, Rules: setup.Rules, Limits: v.Status.Limits, Review: setup.Review, Price: setup.Price,
		Undo: v.owner.isUndo, Used: v.Status.Usage, Ran: merged.Ran, Written: map[string]string{},
		Scope: plan.Scope{Vars: next.Vars, StartedAt: v.owner.Started, Lookup: func(name string) (json.RawMessage, error) {
			if _, ran := merged.Ran[name]; !ran {
				return nil, nil
			}
			return load.Whole(ctx, statuses[name].Result, statuses[name].ResultRef)
		}},
	}
	if v.Gate != nil {
		for _, w := range v.Gate.EarlierWrites {
			if w.Args != nil && !slices.Contains(merged.Resumed, groupOf(w.Step)) {
				c.Written[plan.CallHash(w.Tool, w.Args)] = w.Step
			}
		}
	}
	leftovers := view.Leftovers(current, &next, next.Steps[min(len(merged.Ran), len(next.Steps)):])
	return slices.Concat(merged.Faults, plan.Lint(&next, c), leftovers), changes(current, &next, len(merged.Ran))
}
