package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/store/retention"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type pruneOptions struct{ dryRun, json bool }

func (a *app) pruneCommand() *cobra.Command {
	var o pruneOptions
	command := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs, and the blobs that nothing names",
		Long: `Delete the blobs that no history, schedule or record names, except those written
in the last 24 hours. If any history cannot be read, nothing is deleted.

On the embedded server it first deletes the runs that ended longer ago than
retention.runs in the config. A cluster deletes runs by its namespace's setting.`,
		Example: a.examples("prune --dry-run", "prune", "prune --address localhost:7233 --json"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.prune(c.Context(), o) },
	}
	command.Flags().BoolVar(&o.dryRun, "dry-run", false, "say what would be deleted, and delete nothing")
	command.Flags().BoolVar(&o.json, "json", false, "print the counts as JSON")
	return command
}

func (a *app) prune(ctx context.Context, o pruneOptions) error {
	cfg, err := config.LoadOnly(a.configFile, "retention")
	if err != nil {
		return err
	}
	if a.cluster == nil && !backup.HasRuns(a.folder()) {
		return usagef("%s holds no runs, so nothing says which blobs are needed: give the runs' --config or --data-dir, or their cluster's --address", view.Quote(a.folder()))
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	a.console.Note("Pruning the blobs in " + cmp.Or(strings.Split(cfg.Blobs, "?")[0], filepath.Join(a.folder(), "blobs")))
	report, err := a.pruneOnce(ctx, cfg.Retention, o.dryRun)
	switch {
	case err != nil:
		return err
	case o.json:
		return a.printJSON(report)
	}
	return a.console.Result(pruned(report) + "\n")
}

func (a *app) pruneOnce(ctx context.Context, keep config.Retention, dryRun bool) (retention.Report, error) {
	store, err := a.openBlobs(ctx)
	if err != nil {
		return retention.Report{}, err
	}
	defer store.Close()
	job := retention.Job{Namespace: a.runsNamespace(), Store: store, OwnsStore: a.ownsStore(store), DryRun: dryRun}
	if host := hostOf(store); host != "" && !job.OwnsStore {
		return retention.Report{}, usagef("%s holds the blobs of the embedded server in %s: prune it with that --data-dir and no --address, and give other runs a store of their own with blobs in the config",
			view.Quote(store.String()), view.Quote(host))
	}
	if a.cluster == nil && keep.Runs != nil {
		job.EndedBefore = time.Now().Add(-keep.Runs.Std())
	}
	return job.Run(ctx)
}

func pruned(r retention.Report) string {
	did, kept := "Deleted", "Kept"
	if r.DryRun {
		did, kept = "Would delete", "Would keep"
	}
	return fmt.Sprintf("%s %s and %s (%s). %s %s in use, and %d more from the last 24 hours.",
		did, view.Count(r.Executions, "execution"), view.Count(r.Blobs, "blob"), humanize.Bytes(uint64(r.Bytes)), kept, view.Count(r.Named, "blob"), r.Recent)
}

// applyRetention gives the embedded server the config's retention. A command that
// has no config file leaves it as it is.
func (a *app) applyRetention(ctx context.Context) error {
	cfg, err := config.LoadOnly(a.configFile, "retention")
	switch {
	case err != nil || cfg.Path == "":
		return err
	case a.cluster != nil && cfg.Retention.Runs != nil:
		a.console.Note("retention.runs applies to the embedded server only. A cluster keeps runs as its namespace says: temporal operator namespace update --retention")
		return nil
	case a.cluster != nil:
		return nil
	case cfg.Retention.Runs == nil:
		return a.runsNamespace().Keep(ctx, retention.Forever)
	}
	return a.runsNamespace().Keep(ctx, cfg.Retention.Runs.Std())
}

// pruneDaily prunes for as long as the command serves, if the config sets a retention.
func (a *app) pruneDaily(ctx context.Context) {
	cfg, err := config.LoadOnly(a.configFile, "retention")
	if err != nil || cfg.Retention.Runs == nil {
		return
	}
	a.repeat(ctx, time.Minute, 24*time.Hour, func(ctx context.Context) bool {
		switch report, err := a.pruneOnce(ctx, cfg.Retention, false); {
		case ctx.Err() != nil:
		case err != nil:
			a.console.Note("The daily prune failed: " + err.Error())
		case report.Executions+report.Blobs > 0:
			a.console.Note(pruned(report))
		}
		return true
	})
}
