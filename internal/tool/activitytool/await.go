package activitytool

import (
	"cmp"
	"context"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
)

// await returns how the activity ended. A worker that drains runs no workflow
// tasks, and there may be no other, so then the history is watched as well.
func (r request) await(ctx context.Context, c client.Client, run client.WorkflowRun) (end activityResult, err error) {
	draining := activity.GetWorkerStopChannel(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	seen := make(chan activityResult, 1)
	go func() {
		select {
		case <-ctx.Done():
		case <-draining:
			if end, ok := r.watch(ctx, c, run); ok {
				seen <- end
				stop()
			}
		}
	}()
	err = run.Get(ctx, &end)
	select {
	case end = <-seen:
		return end, nil
	default:
		return end, err
	}
}

// watch waits for the event that ends the activity. It gives up on a result that
// is under a codec of the client's, which only the workflow can read.
func (r request) watch(ctx context.Context, c client.Client, run client.WorkflowRun) (activityResult, bool) {
	events := c.GetWorkflowHistory(ctx, run.GetID(), run.GetRunID(), true, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			break
		}
		if done := event.GetActivityTaskCompletedEventAttributes(); done != nil {
			payloads := done.GetResult().GetPayloads()
			if len(payloads) == 0 {
				return success(nil), true
			}
			encoding := string(payloads[0].GetMetadata()[converter.MetadataEncoding])
			return success(payloads[0].GetData()), strings.HasPrefix(encoding, "json/") || encoding == converter.MetadataEncodingNil
		}
		failure := cmp.Or(event.GetActivityTaskFailedEventAttributes().GetFailure(), event.GetActivityTaskTimedOutEventAttributes().GetFailure())
		if failure != nil {
			return r.failure(temporal.GetDefaultFailureConverter().FailureToError(failure)), true
		}
	}
	return activityResult{}, false
}
