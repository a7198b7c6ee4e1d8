package runs

import (
	"context"

	enumspb "go.temporal.io/api/enums/v1"
)

// Ping fails unless Temporal answers for a task queue. It needs no right beyond a worker's.
func (c *Client) Ping(ctx context.Context, queue string) error {
	_, err := c.Temporal.DescribeTaskQueue(ctx, queue, enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	return err
}
