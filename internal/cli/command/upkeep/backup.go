// Package upkeep has the commands that maintain what is stored: backup, restore,
// prune and keys.
package upkeep

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type backupOptions struct{ *command.Deps }

func NewBackup(d *command.Deps) *cobra.Command {
	o := &backupOptions{Deps: d}
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Save the data folder as one archive",
		Long: `Save the data folder's runs, schedules and blobs as one new archive that only you
can read. Commands may be using the folder meanwhile. The archive holds neither
the config nor the encryption keys.`,
		Example: d.Hints.Examples("backup runs.tar.gz", "backup /mnt/backups/monday.tar.gz --data-dir /srv/planward"),
		RunE:    func(c *cobra.Command, args []string) error { return o.backup(c.Context(), args[0]) },
	}
}

func NewRestore(d *command.Deps) *cobra.Command {
	o := &backupOptions{Deps: d}
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a data folder from a backup",
		Long: `Check a backup, and make a data folder from it. The folder must be missing or empty.

A run may have gone on after the backup was made. So before a restored run sends a
write that is not idempotent, it finds out whether that write was made already: by
the tool's reconcile read, or else by asking a person.`,
		Example: d.Hints.Examples("restore runs.tar.gz", "restore monday.tar.gz --data-dir /srv/planward"),
		RunE:    func(c *cobra.Command, args []string) error { return o.restore(c.Context(), args[0]) },
	}
}

func (o *backupOptions) backup(ctx context.Context, file string) error {
	if err := o.checkEmbedded(); err != nil {
		return err
	}
	summary, err := backup.Write(ctx, o.Project.Folder(), file)
	if err != nil {
		return err
	}
	if store, err := o.Project.OpenBlobs(ctx); err == nil {
		defer store.Close()
		if folder, _ := filepath.Abs(o.Project.Folder()); project.DataFolderOf(store) != folder {
			o.Console.Note("The blobs are in " + store.String() + ", and are not in the archive: copy them too, after it.")
		}
	}
	return o.Console.Result(fmt.Sprintf("Saved %s (%s before compression) in %s.\n", view.Count(summary.Files, "file"), humanize.Bytes(uint64(summary.Bytes)), view.Text(file)))
}

func (o *backupOptions) restore(ctx context.Context, file string) error {
	if err := o.checkEmbedded(); err != nil {
		return err
	}
	summary, err := backup.Restore(ctx, file, o.Project.Folder())
	if err != nil {
		return err
	}
	o.Console.Note("Runs may have made writes since the backup. Before a restored run sends a write that is not idempotent, planward checks whether it was already made, or asks a person. Runs that began after the backup are not here.")
	return o.Console.Result(fmt.Sprintf("Restored %s as it was at %s.\n", view.Text(o.Project.Folder()), summary.Made.Local().Format("2006-01-02 15:04:05 MST")))
}

// checkEmbedded rejects a cluster. It accepts --data-dir even if TEMPORAL_ADDRESS is set, because that variable
// may point to the folder's own server.
func (o *backupOptions) checkEmbedded() error {
	if o.Conn.Address != "" || !o.Conn.Embedded() && o.Project.DataDir == "" {
		return exit.Usagef("the runs in %s are in that cluster's database, which has backups of its own: for the embedded server's, give --data-dir and no --address", o.Conn.Place())
	}
	return nil
}
