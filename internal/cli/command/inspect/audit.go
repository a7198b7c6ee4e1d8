package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

type auditOptions struct {
	*command.Deps
	json bool
}

func NewAudit(d *command.Deps) *cobra.Command {
	o := &auditOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "audit RUN|FILE...",
		Short: "List a run's writes, and check its approvals and limits",
		Long: `List each write of a run with the approval that covered it. Using only the run's
history, audit checks that every write was approved and used the run's tool settings,
that no write was made twice or repeated another run's write unnoticed, and that the
run stayed within its limits. It needs no worker.

A FILE is the output of: temporal workflow show --workflow-id RUN --output json
Give one for each execution and child of the run. Files need no server.

Exit codes: 0 passed, 1 violated, 3 incomplete (a history or a blob is missing).`,
		Example: d.Hints.Examples("audit kettle", "audit kettle --json", "audit kettle.json kettle-child.json"),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
				return fmt.Errorf("RUN is missing: the form is %s audit RUN, or %[1]s audit FILE with one or more exported histories", d.Hints.Name)
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error { return o.run(c.Context(), args) },
	}
	cmd.Flags().BoolVar(&o.json, "json", false, "print the report as JSON")
	return cmd
}

func (o *auditOptions) run(ctx context.Context, args []string) error {
	keys, err := o.Project.Keys()
	if err != nil {
		return err
	}
	files, err := historyFiles(args, keys)
	if err != nil {
		return err
	}
	source, id := history.Source(files), args[0]
	if files != nil {
		id = files.WorkflowID()
	} else if source, err = o.Conn.Events(ctx, id); err != nil {
		if info, statErr := os.Stat(id); statErr == nil && info.Mode().IsRegular() && exit.Is[exit.UsageError](err) {
			return exit.Usagef("%s is neither a run's id nor a history in JSON: export one with `temporal workflow show --workflow-id RUN --output json`", view.Quote(id))
		}
		return err
	}
	blobs, err := o.Project.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.Close()
	report, err := audit.Run(ctx, source, blobs, id)
	if errors.Is(err, audit.ErrNotARun) {
		return exit.Usage(err)
	}
	if err != nil {
		return err
	}
	if err := allAudited(files, report); err != nil {
		return err
	}
	err = o.Console.Show(o.json, report, o.Console.ResultStyle().Audit(report))
	if err != nil || report.Verdict == audit.Passed {
		return err
	}
	if report.Verdict == audit.Incomplete {
		return exit.Code(exit.Partial)
	}
	return exit.Code(exit.Error)
}

// historyFiles returns nil if the arguments are a run's id. A lone word that could
// be either is a file only if there is one that holds a history.
func historyFiles(args []string, keys *seal.Keys) (*history.Files, error) {
	var paths []string
	for _, arg := range args {
		// Windows leaves patterns to the program.
		matches, _ := filepath.Glob(arg)
		if _, err := os.Stat(arg); err == nil || len(matches) == 0 {
			matches = []string{arg}
		}
		paths = append(paths, matches...)
	}
	files, err := history.FromFiles(keys, paths...)
	switch kind := strings.ToLower(filepath.Ext(args[0])); {
	case err == nil:
		return files, nil
	case exit.Is[*seal.KeyError](err):
		return nil, exit.Usage(err)
	case len(args) == 1 && kind != ".json" && kind != ".gz":
		return nil, nil
	}
	if !exit.Is[*fs.PathError](err) && !strings.Contains(err.Error(), "--output json") {
		return nil, exit.Usagef("%w\nExport a history with `temporal workflow show --workflow-id RUN --output json`", err)
	}
	return nil, exit.Usage(err)
}

// allAudited keeps a pass from seeming to vouch for files of some other run.
func allAudited(files *history.Files, report *audit.Report) error {
	if files == nil || report.Verdict != audit.Passed {
		return nil
	}
	var used []history.Ref
	for _, e := range report.Executions {
		used = append(used, history.Ref{WorkflowID: e.Run, RunID: e.Execution})
	}
	if others := files.Except(used); len(others) > 0 {
		return exit.Usagef("%s does not belong to the run %s, which the other files describe: audit one run at a time", view.Quote(others[0]), view.Quote(report.Run))
	}
	return nil
}
