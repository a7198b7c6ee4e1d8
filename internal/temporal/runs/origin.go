package runs

import (
	"cmp"
	"context"
	"encoding/json"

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
	return c.describe(ctx, e.ID, cmp.Or(input.Resume, input.Undo))
}
