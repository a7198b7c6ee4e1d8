package inspect

import (
	"cmp"
	"context"
	"fmt"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
)

// showChanges lists every call of the change set that waits or, with none, of the run's last.
func (o *showOptions) showChanges(ctx context.Context, id string) error {
	switch {
	case !o.changes || o.csv && o.json:
		return exit.Usagef("--csv prints a change set: it needs --changes, and does not go with --json")
	case o.plan || o.graph || o.attempts || o.version != 0 || o.result != "" || o.step != "" || o.output != "":
		return exit.Usagef("--changes lists the calls of the run's latest gate, and goes only with --json or --csv")
	}
	snapshot, err := o.Conn.Histories().Snapshot(ctx, id)
	if err != nil {
		return err
	}
	// A snapshot that a worker gave, in place of a replay, has only the status.
	status := snapshot.Status
	head, ref := cmp.Or(snapshot.Changes, status.Changes), cmp.Or(snapshot.ChangesRef, status.ChangesRef)
	if head == nil {
		return exit.Usagef("the run %s has no change set, as it has not waited at a gate: see the writes that it made with %s", view.Quote(id), o.Hints.Command("audit", []string{id}))
	}
	set, err := proposal.Loader(o.Project.LoadValue).Changes(ctx, head, ref)
	switch {
	case err != nil:
		return fmt.Errorf("read the change set: %w", err)
	case o.json:
		return o.Console.JSON(set)
	case o.csv:
		return o.Console.Result(view.ChangesCSV(set))
	}
	return o.Console.Result(o.Console.ResultStyle().ChangeSet(status.ID, set, status.Gate != nil))
}
