package connection

import (
	"context"
	"errors"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
)

// Find connects and returns a run's latest execution.
func (c *Conn) Find(ctx context.Context, id string) (runs.Execution, error) {
	if c.Unused() {
		return runs.Execution{}, c.NoSuchRun(id)
	}
	if err := c.Connect(ctx); err != nil {
		return runs.Execution{}, err
	}
	c.Scope.Add(id)
	e, err := c.Runs.Find(ctx, id)
	if errors.Is(err, runs.ErrNotFound) {
		return e, c.NoSuchRun(id)
	}
	return e, err
}

func (c *Conn) NoSuchRun(id string) error {
	return exit.Usagef("there is no run %s in %s: see the runs there with %s%s", view.Quote(id), c.Place(), c.hints.Command("list", nil), c.WhereRunsLive())
}

// WhereRunsLive ends a message about runs that were not found.
func (c *Conn) WhereRunsLive() string {
	if !c.Embedded() {
		return ""
	}
	return "\nRuns live beside their config: give the --config or --data-dir that they were started with."
}

// Events returns where the event histories of a run are read.
func (c *Conn) Events(ctx context.Context, id string) (history.Source, error) {
	if _, err := c.Find(ctx, id); err != nil {
		return nil, err
	}
	return history.FromClient(c.Runs.Temporal), nil
}

// Histories reads runs by replaying them, each at most once. It needs no worker.
type Histories struct {
	conn *Conn
	read map[string]*workflows.Snapshot
}

func (c *Conn) Histories() *Histories {
	return &Histories{conn: c, read: map[string]*workflows.Snapshot{}}
}

func (h *Histories) Snapshot(ctx context.Context, id string) (*workflows.Snapshot, error) {
	if snapshot := h.read[id]; snapshot != nil {
		return snapshot, nil
	}
	e, err := h.conn.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	h.read[id], err = h.conn.Runs.Snapshot(ctx, e)
	return h.read[id], err
}

func (h *Histories) Status(ctx context.Context, id string) (workflows.Status, error) {
	snapshot, err := h.Snapshot(ctx, id)
	if err != nil {
		return workflows.Status{}, err
	}
	return snapshot.Status, nil
}

func (h *Histories) Version(ctx context.Context, id string, number int) (workflows.Version, error) {
	snapshot, err := h.Snapshot(ctx, id)
	if err != nil {
		return workflows.Version{}, err
	}
	if len(snapshot.Versions) == 0 {
		return workflows.Version{}, exit.Usagef("the run has no plan: it is %s", snapshot.Status.Status)
	}
	for _, v := range snapshot.Versions {
		if v.Number == number {
			return v, nil
		}
	}
	return workflows.Version{}, exit.Usagef("the run has no version %d: its latest is %d", number, snapshot.Status.Version)
}
