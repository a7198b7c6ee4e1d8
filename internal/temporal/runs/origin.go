package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/planward/planward/workflows"
)

// origin returns the input that an execution began with, before any
// continue-as-new. It is empty for one that began with a bare goal.
func (c *Client) origin(ctx context.Context, id, runID string) (workflows.Input, error) {
	raw, err := c.FirstInput(ctx, id, runID)
	var input workflows.Input
	_ = json.Unmarshal(raw, &input)
	return input, err
}

// IsUndo reports whether an execution is known to have begun as an undo.
func (c *Client) IsUndo(ctx context.Context, e Execution) bool {
	input, err := c.origin(ctx, e.ID, e.RunID)
	return err == nil && input.Undo != ""
}

// Standing returns the execution that says where a run stands. An undo that ended
// without reversing anything, as when it was rejected, leaves the run as it was before.
func (c *Client) Standing(ctx context.Context, e Execution) Execution {
	for !e.Open && strings.HasPrefix(e.Goal, workflows.UndoPrefix) && c.IsUndo(ctx, e) {
		before, err := c.Earlier(ctx, e)
		if err != nil {
			break
		}
		now, failed := c.Result(ctx, e)
		if was, err := c.Result(ctx, before); failed != nil || err != nil || now.Changed != was.Changed {
			break
		}
		e = before
	}
	return e
}

// Earlier returns the execution that a resume or an undo went on from. It fails
// with ErrNotFound for any other.
func (c *Client) Earlier(ctx context.Context, e Execution) (Execution, error) {
	input, err := c.origin(ctx, e.ID, e.RunID)
	if err != nil {
		return Execution{}, err
	}
	if input.Resume+input.Undo == "" {
		return Execution{}, ErrNotFound
	}
	return c.Execution(ctx, e.ID, cmp.Or(input.Resume, input.Undo))
}
