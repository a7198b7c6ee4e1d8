package cli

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
	"github.com/planward/planward/internal/store/seal"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
)

// A verdict is an audit that did not pass. It has been shown already.
type verdict audit.Verdict

func (v verdict) Error() string { return "the audit's verdict is " + string(v) }

func (v verdict) code() int {
	if audit.Verdict(v) == audit.Incomplete {
		return exitPartial
	}
	return exitError
}

type auditOptions struct{ json bool }

func (a *app) auditCommand() *cobra.Command {
	var o auditOptions
	command := &cobra.Command{
		Use:   "audit RUN|FILE...",
		Short: "List a run's writes, and check its approvals and limits",
		Long: `List each write of a run with the approval that covered it, and check from the
history alone that every write was approved, that none was made twice, and that
the limits held. It needs no worker.

A FILE is the output of: temporal workflow show --workflow-id RUN --output json
Give one for each execution and child of the run. Files need no server.

Exit codes: 0 passed, 1 violated, 3 incomplete (a history or a blob is missing).`,
		Example: a.examples("audit kettle", "audit kettle --json", "audit kettle.json kettle-child.json"),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
				return fmt.Errorf("RUN is missing: the form is %s audit RUN, or %[1]s audit FILE with one or more exported histories", a.name)
			}
			return nil
		},
		RunE: func(c *cobra.Command, args []string) error { return a.audit(c.Context(), args, o) },
	}
	command.Flags().BoolVar(&o.json, "json", false, "print the report as JSON")
	return command
}

func (a *app) audit(ctx context.Context, args []string, o auditOptions) error {
	keys, err := a.keys()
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
	} else if source, err = a.historiesOf(ctx, id); err != nil {
		if info, statErr := os.Stat(id); statErr == nil && info.Mode().IsRegular() && is[usageError](err) {
			return usagef("%s is neither a run's id nor a history in JSON: export one with `temporal workflow show --workflow-id RUN --output json`", view.Quote(id))
		}
		return err
	}
	blobs, err := a.openBlobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.Close()
	report, err := audit.Run(ctx, source, blobs, id)
	if errors.Is(err, audit.ErrNotARun) {
		return usageError{err}
	}
	if err != nil {
		return err
	}
	if err := allAudited(files, report); err != nil {
		return err
	}
	if o.json {
		err = a.printJSON(report)
	} else {
		err = a.console.Result(a.console.ResultStyle().Audit(report))
	}
	if err != nil || report.Verdict == audit.Passed {
		return err
	}
	return verdict(report.Verdict)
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
	files, err := history.FromSealedFiles(keys, paths...)
	switch kind := strings.ToLower(filepath.Ext(args[0])); {
	case err == nil:
		return files, nil
	case is[*seal.KeyError](err):
		return nil, usageError{err}
	case len(args) == 1 && kind != ".json" && kind != ".gz":
		return nil, nil
	}
	if !is[*fs.PathError](err) && !strings.Contains(err.Error(), "--output json") {
		return nil, usagef("%w\nExport a history with `temporal workflow show --workflow-id RUN --output json`", err)
	}
	return nil, usageError{err}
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
		return usagef("%s is no part of the run %s that the other files hold: audit one run at a time", view.Quote(others[0]), view.Quote(report.Run))
	}
	return nil
}

func (a *app) historiesOf(ctx context.Context, id string) (history.Source, error) {
	if _, err := a.find(ctx, id); err != nil {
		return nil, err
	}
	return history.FromClient(a.runs.Temporal), nil
}

func (a *app) showAttempts(ctx context.Context, id string, o showOptions) error {
	if o.plan || o.version != 0 || o.result != "" {
		return usagef("--attempts and --step go with none of --plan, --version and --result")
	}
	source, err := a.historiesOf(ctx, id)
	if err != nil {
		return err
	}
	blobs, err := a.openBlobs(ctx)
	if err != nil {
		return err
	}
	defer blobs.Close()
	log, err := audit.Attempts(ctx, source, blobs, id)
	if err != nil {
		return err
	}
	if o.step != "" {
		if log.Attempts = slices.DeleteFunc(log.Attempts, func(t audit.Attempt) bool { return !t.Of(o.step) }); len(log.Attempts) == 0 {
			return usagef("no call was made for %q: see the steps and tasks that made one with %s --attempts", o.step, a.command("show", []string{id}))
		}
	}
	if o.json {
		return a.printJSON(log)
	}
	return a.console.Result(a.console.ResultStyle().Attempts(log, o.step != ""))
}
