package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

func refuse(format string, args ...any) error {
	return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), wire.ErrorBadInput, nil)
}

// inherit returns the state of the execution before the calling one. It must be
// the very last with this workflow id: going on from an older one would fork the
// ledger, and make the writes since then again.
func (a *Activities) inherit(ctx context.Context, in wire.InheritInput) (json.RawMessage, error) {
	ctx, stop := heartbeat(ctx)
	defer stop()
	c, self := activity.GetClient(ctx), activity.GetInfo(ctx).WorkflowExecution
	earlier, err := lastToRun(ctx, c, self.ID, in.RunID)
	if err != nil {
		return nil, err
	}
	runID := earlier.GetExecution().GetRunId()
	if runID == self.RunID {
		return nil, refuse("a run cannot resume or undo its own execution")
	}
	for token := []byte(nil); ; {
		page, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId = " + strconv.Quote(self.ID), NextPageToken: token})
		if err != nil {
			return nil, fmt.Errorf("list the executions of %s: %w", self.ID, err)
		}
		for _, other := range page.GetExecutions() {
			id := other.GetExecution().GetRunId()
			if id == self.RunID || id == runID || !other.GetStartTime().AsTime().After(earlier.GetStartTime().AsTime()) {
				continue
			}
			// The list may lag, so the execution itself is asked whether it was refused.
			later, err := c.DescribeWorkflowExecution(ctx, self.ID, id)
			if err != nil {
				return nil, err
			}
			if later.GetWorkflowExecutionInfo().GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_FAILED {
				return nil, refuse("execution %s is not the last of %s: use the last execution, which records all of the run's writes", runID, self.ID)
			}
		}
		if token = page.GetNextPageToken(); len(token) == 0 {
			break
		}
	}
	return a.checkpoint(ctx, c, self.ID, runID)
}

// readEarlier sums up the last run with a workflow id. It reads that run's history,
// since its task queue may have no worker to answer a query.
func readEarlier(ctx context.Context, id string) (*wire.Earlier, error) {
	ctx, stop := heartbeat(ctx)
	defer stop()
	if id == activity.GetInfo(ctx).WorkflowExecution.ID {
		return nil, refuse("a run cannot be a follow-up to itself: give the new run another id")
	}
	var history historypb.History
	for events := activity.GetClient(ctx).GetWorkflowHistory(ctx, id, "", false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if errors.As(err, new(*serviceerror.NotFound)) {
			return nil, refuse("there is no run %q to follow up on: `planward list` shows the runs", clip.To(id, 100))
		} else if err != nil {
			return nil, fmt.Errorf("read the run %s: %w", id, err)
		}
		history.Events = append(history.Events, event)
	}
	earlier, err := workflows.Summarize(&history)
	if err != nil {
		return nil, refuse("the run %q cannot be followed up on: %v", clip.To(id, 100), err)
	}
	return earlier, nil
}

// lastToRun describes an execution or, if that was a resume or an undo that was
// refused, the one that it named.
func lastToRun(ctx context.Context, c client.Client, id, runID string) (*workflowpb.WorkflowExecutionInfo, error) {
	described, err := c.DescribeWorkflowExecution(ctx, id, runID)
	if errors.As(err, new(*serviceerror.NotFound)) || errors.As(err, new(*serviceerror.InvalidArgument)) {
		return nil, refuse("%s has no execution %q: give the Temporal run id of its last one", id, clip.To(runID, 100))
	}
	if err != nil {
		return nil, err
	}
	info := described.GetWorkflowExecutionInfo()
	switch info.GetStatus() {
	case enums.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW:
		return nil, refuse("execution %s continued as new: use the last execution of %s", runID, id)
	case enums.WORKFLOW_EXECUTION_STATUS_FAILED:
	default:
		return info, nil
	}
	first, err := c.GetWorkflowHistory(ctx, id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT).Next()
	if err != nil {
		return nil, err
	}
	var named struct{ Resume, Undo string }
	if payloads := first.GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads(); len(payloads) > 0 {
		_ = json.Unmarshal(payloads[0].GetData(), &named) // Any other input names nothing.
	}
	if named.Resume+named.Undo == "" || named.Resume+named.Undo == runID {
		return nil, refuse("the last run with the id %s did nothing, because its input was rejected: start a new one", id)
	}
	return lastToRun(ctx, c, id, named.Resume+named.Undo)
}

// awaitChild returns the result of a child that an earlier execution started.
func awaitChild(ctx context.Context, id string) (json.RawMessage, error) {
	waiting, stop := heartbeatUntilWorkerStops(ctx)
	defer stop()
	var result json.RawMessage
	err := activity.GetClient(ctx).GetWorkflow(waiting, id, "").Get(waiting, &result)
	if errors.As(err, new(*temporal.WorkflowExecutionError)) || errors.As(err, new(*serviceerror.NotFound)) {
		return nil, refuse("%v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("wait for %s: %v", id, err) //nolint:errorlint // A wrapped cancellation would end the wait for good.
	}
	return result, nil
}
