package runs

import (
	"context"
	"time"

	"github.com/planward/planward/internal/run/wire"
	enumspb "go.temporal.io/api/enums/v1"
)

// AwaitNotices gives a run's notifications a moment for their first attempt, for
// a command whose worker is about to stop. It reports whether any is left to send.
func (c *Client) AwaitNotices(ctx context.Context, id string) (left bool) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	run, err := c.Temporal.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return false
	}
	for _, child := range run.GetPendingChildren() {
		for child.GetWorkflowTypeName() == wire.NotifyWorkflow {
			sent, tried := c.noticeState(ctx, child.GetWorkflowId())
			if sent || tried || !Sleep(ctx, 25*time.Millisecond) {
				left = left || !sent
				break
			}
		}
	}
	return left
}

func (c *Client) noticeState(ctx context.Context, id string) (ended, tried bool) {
	notice, err := c.Temporal.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return false, false
	}
	tried = len(notice.GetPendingActivities()) > 0
	for _, delivery := range notice.GetPendingActivities() {
		tried = tried && delivery.GetAttempt() > 1
	}
	return notice.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING, tried
}
