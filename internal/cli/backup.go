package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the data folder as one archive",
		Long: `Save the data folder's runs, schedules and blobs as one new archive that only you
can read. Commands may be using the folder meanwhile. The archive holds neither
the config nor the encryption keys.`,
		Example: a.examples("backup runs.tar.gz", "backup /mnt/backups/monday.tar.gz --data-dir /srv/planward"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.backup(c.Context(), args[0]) },
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a data folder from a backup",
		Long: `Check a backup, and make a data folder from it. The folder must be missing or empty.

A run may have gone on after the backup was made. So before a restored run sends a
write that is not idempotent, it finds out whether that write was made already: by
the tool's reconcile read, or else by asking a person.`,
		Example: a.examples("restore runs.tar.gz", "restore monday.tar.gz --data-dir /srv/planward"),
		Args:    positional,
		RunE:    func(c *cobra.Command, args []string) error { return a.restore(c.Context(), args[0]) },
	}
}

func (a *app) backup(ctx context.Context, file string) error {
	if err := a.checkEmbedded(); err != nil {
		return err
	}
	summary, err := backup.Write(ctx, a.folder(), file)
	if err != nil {
		return refusedAsUsage(err)
	}
	if store, err := a.openBlobs(ctx); err == nil {
		defer store.Close()
		if folder, _ := filepath.Abs(a.folder()); hostOf(store) != folder {
			a.console.Note("The blobs are in " + store.String() + ", and are not in the archive: copy them too, after it.")
		}
	}
	return a.console.Result(fmt.Sprintf("Saved %s (%s before compression) in %s.\n", view.Count(summary.Files, "file"), humanize.Bytes(uint64(summary.Bytes)), view.Text(file)))
}

func (a *app) restore(ctx context.Context, file string) error {
	if err := a.checkEmbedded(); err != nil {
		return err
	}
	summary, err := backup.Restore(ctx, file, a.folder())
	if err != nil {
		return refusedAsUsage(err)
	}
	a.console.Note("Runs may have made writes since the backup. Each write of theirs that is not idempotent is first reconciled, or put to a person. Runs that began after the backup are not here.")
	return a.console.Result(fmt.Sprintf("Restored %s as it was at %s.\n", view.Text(a.folder()), summary.Made.Local().Format("2006-01-02 15:04:05 MST")))
}

// checkEmbedded lets a named folder pass, since TEMPORAL_ADDRESS may be set in order to reach its own server.
func (a *app) checkEmbedded() error {
	if a.address != "" || a.cluster != nil && a.dataDir == "" {
		return usagef("the runs in %s are in that cluster's database, which has backups of its own: for the embedded server's, give --data-dir and no --address", a.place())
	}
	return nil
}

func refusedAsUsage(err error) error {
	if is[*backup.Refusal](err) {
		return usageError{err}
	}
	return err
}
