package activities

import (
	"context"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
)

// checkRoots refuses a run whose options name a path that this worker must not
// open for it. It is asked when a run is admitted and not for each call, which
// another process on the data folder may serve.
func (a *Activities) checkRoots(ctx context.Context, in wire.SetupInput) error {
	kind, known := a.reloader.options.Presets[in.Preset.Name]
	options, err := plan.Canonical(in.Preset.Options)
	if in.ToolsOnly || !known || err != nil {
		// Opening the preset reports a bad name or bad JSON.
		return nil
	}
	paths, err := kind.Paths(a.config, options)
	if err == nil && len(paths) > 0 {
		grant := access.Grant{Run: activity.GetInfo(ctx).WorkflowExecution.ID, Preset: in.Preset.Name, Options: options}
		// An evaluation's worker serves only the suite that its owner gave it.
		byOwner := a.standIn != nil || grant.Recorded(a.dataDir)
		for _, path := range paths {
			if err = path.Check(byOwner); err != nil {
				break
			}
		}
	}
	if err != nil {
		return fmt.Errorf("preset %s: %w", in.Preset.Name, err)
	}
	return nil
}
