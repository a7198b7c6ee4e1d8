package history

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// FromClient returns the histories of a client's namespace. It needs no worker.
func FromClient(c client.Client) Source { return server{c} }

type server struct{ client client.Client }

func (s server) Execution(ctx context.Context, workflowID, runID string) (*Execution, error) {
	d := decoder{Execution: Execution{Ref: Ref{WorkflowID: workflowID}, Live: true}}
	for events := s.client.GetWorkflowHistory(ctx, workflowID, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if errors.As(err, new(*serviceerror.NotFound)) || errors.As(err, new(*serviceerror.InvalidArgument)) {
			return nil, fmt.Errorf("%w: %w", ErrMissing, err)
		}
		if err != nil {
			return nil, fmt.Errorf("read the history of %q: %w", workflowID, err)
		}
		d.add(event)
	}
	return d.finish(), nil
}

func (s server) RunIDs(ctx context.Context, workflowID string, since time.Time) ([]string, error) {
	var ids []string
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "WorkflowId = " + strconv.Quote(workflowID)}
	for {
		page, err := s.client.ListWorkflow(ctx, request)
		if err != nil {
			return nil, fmt.Errorf("list the executions of %q: %w", workflowID, err)
		}
		for _, info := range page.GetExecutions() {
			if ended := info.GetCloseTime(); ended == nil || ended.AsTime().After(since) {
				ids = append(ids, info.GetExecution().GetRunId())
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return ids, nil
		}
	}
}
