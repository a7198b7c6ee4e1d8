package cli

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// showGraph prints a version, or with zero the latest, as Mermaid.
func (a *app) showGraph(ctx context.Context, past *histories, status workflows.Status, number int) error {
	v, err := a.version(ctx, past, status.ID, cmp.Or(number, status.Version))
	if err != nil {
		return err
	}
	if v.Run != "" && v.Run != status.ID {
		if status, err = past.Status(ctx, v.Run); err != nil {
			return err
		}
	}
	latest, err := a.version(ctx, past, status.ID, status.Version)
	if err != nil {
		return err
	}
	statuses := map[string]plan.Status{}
	for _, step := range status.Steps {
		statuses[step.ID] = step.Status
	}
	// A status belongs to the step that now has the id, which may be another than this version's.
	for _, step := range v.Plan.Steps {
		if v.Number != latest.Number && !slices.ContainsFunc(latest.Plan.Steps, func(now plan.Step) bool { return reflect.DeepEqual(now, step) }) {
			statuses[step.ID] = view.Replaced
		}
	}
	return a.console.Result(view.Mermaid(v.Plan, v.WriteTools, statuses))
}
