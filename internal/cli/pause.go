package cli

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/workflows"
)

// settings returns the fingerprints of this command's config, if that is what serves the runs on a queue.
func (a *app) settings(queue string) (fingerprint.Set, error) {
	if a.cluster != nil || a.configText != nil || !a.serves(queue) {
		return nil, nil
	}
	cfg, err := config.Load(a.configFile)
	if err != nil {
		return nil, err
	}
	return fingerprint.Of(cfg), nil
}

// checkNewSettings lets a person approve only the settings that they can see, which are this command's own.
func (f *follower) checkNewSettings(gate *workflows.Gate) error {
	if len(gate.NewSettings) == 0 {
		return nil
	}
	settings, err := f.settings(f.run.Queue)
	if err != nil || settings == nil {
		return err
	}
	own := slices.Collect(maps.Values(settings))
	if slices.ContainsFunc(gate.NewSettings, func(offered string) bool { return !slices.Contains(own, offered) }) {
		return usagef("nothing was approved: version %d would send the run's calls where another config or environment says, and not where this command's does\nTo go on with this one: %s",
			gate.Version, f.command("resume", []string{f.run.ID}))
	}
	return nil
}

// unpause lets the run write again, and tells it which config this command has.
func (f *follower) unpause(ctx context.Context) error {
	settings, err := f.settings(f.run.Queue)
	if err != nil {
		return err
	}
	return f.runs.Pause(ctx, f.run.ID, workflows.Pause{Config: settings[fingerprint.Config]})
}

// pause keeps the run from writing once this command has left, and says how to go on.
func (f *follower) pause(ctx context.Context) {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	title := "Interrupted. The run is kept, and sends no new write until it is resumed."
	if err := f.runs.Pause(ctx, f.run.ID, workflows.Pause{Paused: true}); err != nil {
		title = "Interrupted. The run is kept, but could not be paused, so a worker may carry it on."
		f.console.Note(err.Error())
	}
	f.console.Print(f.console.Style().Hints(title, f.hint("go on", "resume", f.run.ID), f.hint("end it", "cancel", f.run.ID)))
	// The run takes back the writes that it has queued. This worker may be the only one that can have it do that.
	for len(f.workers) > 0 && ctx.Err() == nil {
		if status, err := f.runs.Status(ctx, f.run.ID); err != nil || status.WritesInFlight == 0 {
			return
		}
		time.Sleep(pollEvery)
	}
}
