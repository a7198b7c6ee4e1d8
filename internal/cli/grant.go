package cli

import (
	"context"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/runs"
)

// grant lets a run that this command is about to start open the paths that its
// preset's options name, whichever process on the data folder admits it. A
// cluster's workers go by their roots alone, but for the one that a demo brings.
func (a *app) grant(ctx context.Context, s runs.Start) error {
	if a.cluster != nil && len(a.workers) == 0 {
		return nil
	}
	g := access.Grant{Run: s.ID, Preset: s.Input.Preset, Options: s.Input.Options}
	if s.After != nil {
		setup, err := a.runs.Setup(ctx, *s.After)
		if err != nil {
			return err
		}
		g.Preset, g.Options = setup.Preset.Name, setup.Preset.Options
	}
	if g.Preset == "" {
		return nil
	}
	return g.Record(a.folder())
}
