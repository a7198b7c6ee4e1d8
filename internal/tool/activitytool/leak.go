package activitytool

import (
	"bytes"
	"context"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/planward/planward/internal/tool"
)

// dropLeak deletes the workflow of a call if the activity's reply holds a secret. The
// other worker gives its reply straight to Temporal, so nothing can redact it first.
// The run's own history keeps the redacted reply, and needs nothing from this one.
func (f *activityTool) dropLeak(ctx context.Context, run client.WorkflowRun, end activityResult) {
	if f.redactor == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if bytes.Equal(f.redactor.JSON(end.Result), end.Result) && (end.Outcome == tool.OK || !f.failureLeaks(ctx, run)) {
		return
	}
	_, err := activity.GetClient(ctx).WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace:         activity.GetInfo(ctx).Namespace,
		WorkflowExecution: &common.WorkflowExecution{WorkflowId: run.GetID(), RunId: run.GetRunID()},
	})
	if err != nil {
		activity.GetLogger(ctx).Error("an activity's reply holds a secret: delete its workflow with `temporal workflow delete`", "workflow", run.GetID(), "cause", err.Error())
	}
}

// failureLeaks reads the history, which has a failure's causes, details and stack trace too.
func (f *activityTool) failureLeaks(ctx context.Context, run client.WorkflowRun) bool {
	events := activity.GetClient(ctx).GetWorkflowHistory(ctx, run.GetID(), run.GetRunID(), false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			break
		}
		if data, _ := event.Marshal(); f.redactor.Text(string(data)) != string(data) {
			return true
		}
	}
	return false
}
