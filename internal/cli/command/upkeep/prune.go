package upkeep

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/store/retention"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type pruneOptions struct {
	*command.Deps
	dryRun, json bool
}

func NewPrune(d *command.Deps) *cobra.Command {
	o := &pruneOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete old runs, and blobs that are no longer used",
		Long: `Delete the blobs that no history, schedule or record refers to, except those
written in the last 24 hours. If any history cannot be read, nothing is deleted.

On the embedded server it first deletes the runs that ended longer ago than
retention.runs in the config. A cluster deletes runs by its namespace's setting.`,
		Example: d.Hints.Examples("prune --dry-run", "prune", "prune --address localhost:7233 --json"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "say what would be deleted, and delete nothing")
	cmd.Flags().BoolVar(&o.json, "json", false, "print the counts as JSON")
	return cmd
}

func (o *pruneOptions) run(ctx context.Context) error {
	cfg, err := config.LoadOnly(o.Project.ConfigFile, "retention")
	if err != nil {
		return err
	}
	if o.Conn.Embedded() && !backup.HasRuns(o.Project.Folder()) {
		return exit.Usagef("%s holds no runs, so planward cannot tell which blobs are still needed: give the runs' --config or --data-dir, or their cluster's --address", view.Quote(o.Project.Folder()))
	}
	if err := o.Conn.Connect(ctx); err != nil {
		return err
	}
	o.Console.Note("Pruning the blobs in " + cmp.Or(strings.Split(cfg.Blobs, "?")[0], filepath.Join(o.Project.Folder(), "blobs")))
	report, err := o.pruneOnce(ctx, cfg.Retention)
	if err != nil {
		return err
	}
	return o.Console.Show(o.json, report, pruned(report)+"\n")
}

func (o *pruneOptions) pruneOnce(ctx context.Context, keep config.Retention) (retention.Report, error) {
	store, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return retention.Report{}, err
	}
	defer store.Close()
	job := retention.Job{Namespace: o.Conn.Retention(), Store: store, OwnsStore: o.Conn.OwnsStore(store), DryRun: o.dryRun}
	if host := project.DataFolderOf(store); host != "" && !job.OwnsStore {
		return retention.Report{}, exit.Usagef("%s holds the blobs of the embedded server in %s: prune it with that --data-dir and no --address, and give other runs a store of their own with blobs in the config",
			view.Quote(store.String()), view.Quote(host))
	}
	if o.Conn.Embedded() && keep.Runs != nil {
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

// PruneDaily prunes in the background for as long as the command serves, if the
// config sets a retention.
func PruneDaily(ctx context.Context, d *command.Deps) {
	o := &pruneOptions{Deps: d}
	cfg, err := config.LoadOnly(o.Project.ConfigFile, "retention")
	if err != nil || cfg.Retention.Runs == nil {
		return
	}
	o.Cleanup.Repeat(ctx, time.Minute, 24*time.Hour, func(ctx context.Context) bool {
		switch report, err := o.pruneOnce(ctx, cfg.Retention); {
		case ctx.Err() != nil:
		case err != nil:
			o.Console.Note("The daily prune failed: " + err.Error())
		case report.Executions+report.Blobs > 0:
			o.Console.Note(pruned(report))
		}
		return true
	})
}
