package runs

import "context"

// Ping fails unless Temporal answers from its database. It needs no right beyond those that a run needs.
func (c *Client) Ping(ctx context.Context) error {
	if _, err := c.Temporal.DescribeWorkflowExecution(ctx, "planward-health-check", ""); !isNotFound(err) {
		return err
	}
	return nil
}
