package runs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
)

// Ended yields every execution that gave a result at or after since. Unlike
// List, it includes child runs and the earlier executions of an id.
func (c *Client) Ended(ctx context.Context, since time.Time) iter.Seq2[Execution, error] {
	query := fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Completed' AND CloseTime >= '%s'",
		workflows.WorkflowType, since.UTC().Format(time.RFC3339Nano))
	return c.executions(ctx, query, 0)
}

// executions yields all that a query of Temporal's list finds, through every page. A pageSize of zero is the server's largest.
func (c *Client) executions(ctx context.Context, query string, pageSize int) iter.Seq2[Execution, error] {
	return func(yield func(Execution, error) bool) {
		request := &workflowservice.ListWorkflowExecutionsRequest{Query: query, PageSize: int32(min(pageSize, 1000))}
		for {
			page, err := c.Temporal.ListWorkflow(ctx, request)
			if err != nil {
				yield(Execution{}, fmt.Errorf("list runs: %w", err))
				return
			}
			for _, info := range page.GetExecutions() {
				if !yield(execution(info), nil) {
					return
				}
			}
			if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
				return
			}
		}
	}
}

// FirstInput returns the input that an execution began with, before any
// continue-as-new. If retention has removed that, it returns the execution's own.
func (c *Client) FirstInput(ctx context.Context, id, runID string) (json.RawMessage, error) {
	events := c.Temporal.GetWorkflowHistory(ctx, id, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !events.HasNext() {
		return nil, ErrNotFound
	}
	event, err := events.Next()
	if isNotFound(err) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("read history: %w", err)
	}
	started := event.GetWorkflowExecutionStartedEventAttributes()
	if first := started.GetFirstExecutionRunId(); started.GetContinuedExecutionRunId() != "" && first != runID {
		if input, err := c.FirstInput(ctx, id, first); !errors.Is(err, ErrNotFound) {
			return input, err
		}
	}
	var input json.RawMessage
	if err := converter.GetDefaultDataConverter().FromPayloads(started.GetInput(), &input); err != nil {
		return nil, fmt.Errorf("read the input: %w", err)
	}
	return input, nil
}
