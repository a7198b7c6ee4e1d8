package runs

import (
	"context"
	"time"

	"github.com/planward/planward/workflows"
)

// corrected brings a row of Temporal's list up to date. It skips a refused resume or undo as Find does, skips an
// undo that reversed nothing as Standing does, and notices an expired gate.
func (c *Client) corrected(ctx context.Context, e Execution) Execution {
	row := e
	if e.Phase == Failed {
		if current, err := c.Find(ctx, e.ID); err == nil {
			e = current
		}
	}
	e = c.correctExpired(ctx, c.Standing(ctx, e))
	e.listed, e.listedAt = row.listed, row.listedAt
	return e
}

// correctExpired corrects the phase of a run whose gate has expired while no worker was
// there to say so. The memo tells which runs that may be, and their histories decide.
func (c *Client) correctExpired(ctx context.Context, e Execution) Execution {
	if !e.Open || e.Phase != workflows.AwaitingApproval {
		return e
	}
	expires, known := e.expires, e.expiryKnown
	if read, ok := c.expiries.Load(e.RunID); ok && !known {
		expires, known = read.(time.Time), true
	}
	if known && (expires.IsZero() || time.Now().Before(expires)) {
		return e
	}
	history, err := c.History(ctx, e.ID, e.RunID)
	if err != nil {
		return e
	}
	snapshot, err := workflows.InspectAt(history, time.Now())
	if err != nil {
		return e
	}
	if gate := snapshot.Status.Gate; gate != nil && !e.expiryKnown {
		c.expiries.Store(e.RunID, gate.Expires)
	}
	e.Phase = snapshot.Status.Status
	return e
}
