// Package retention deletes runs that have been over for long enough, blobs that nothing
// names any more, and the old entries of the log of writes. It also finds which keys the histories still need.
package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/temporal/codec"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	namespacepb "go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Forever is the embedded server's retention where no config states one.
const Forever = 100 * 365 * 24 * time.Hour

// A Namespace is one of a Temporal server's. Its client must have the codec installed.
type Namespace struct {
	Service workflowservice.WorkflowServiceClient
	Name    string
}

func (n Namespace) describe(ctx context.Context) (*workflowservice.DescribeNamespaceResponse, error) {
	described, err := n.Service.DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: n.Name})
	if err != nil {
		return nil, fmt.Errorf("describe namespace %s: %w", n.Name, err)
	}
	return described, nil
}

// Keep sets how long the server keeps the executions that end from now on.
func (n Namespace) Keep(ctx context.Context, period time.Duration) error {
	described, err := n.describe(ctx)
	if err != nil || described.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration() == period {
		return err
	}
	_, err = n.Service.UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: n.Name, Config: &namespacepb.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(period)},
	})
	if err != nil {
		return fmt.Errorf("set the retention of namespace %s: %w", n.Name, err)
	}
	return nil
}

// An execution is one Temporal run.
type execution struct{ id, runID string }

func executionOf(e *commonpb.WorkflowExecution) execution {
	return execution{e.GetWorkflowId(), e.GetRunId()}
}

func (e execution) proto() *commonpb.WorkflowExecution {
	return &commonpb.WorkflowExecution{WorkflowId: e.id, RunId: e.runID}
}

func isNotFound(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

// ignoreMissingKeys lets a list be made whatever keys its memos need.
func ignoreMissingKeys(ctx context.Context) context.Context {
	return codec.Watch(ctx, func(string, error) {})
}

func (n Namespace) eachListed(ctx context.Context, visit func(*workflowpb.WorkflowExecutionInfo)) error {
	for request := (&workflowservice.ListWorkflowExecutionsRequest{Namespace: n.Name}); ; {
		page, err := n.Service.ListWorkflowExecutions(ignoreMissingKeys(ctx), request)
		if err != nil {
			return fmt.Errorf("list the runs of namespace %s: %w", n.Name, err)
		}
		for _, info := range page.GetExecutions() {
			visit(info)
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}

// A reader reads one execution or schedule, and calls visit with each part of it.
type reader func(ctx context.Context, visit func(proto.Message) error) error

// walk reads every execution but those in skip, and then every schedule. The
// server's list may lag, so each history also leads to its successor and children.
func (n Namespace) walk(ctx context.Context, skip []execution, take func(reader) error) error {
	var queue []execution
	seen := map[execution]bool{}
	for _, e := range skip {
		seen[e] = true
	}
	add := func(e execution) {
		if e.runID != "" && !seen[e] {
			seen[e], queue = true, append(queue, e)
		}
	}
	if err := n.eachListed(ctx, func(info *workflowpb.WorkflowExecutionInfo) { add(executionOf(info.GetExecution())) }); err != nil {
		return err
	}
	for ; len(queue) > 0; queue = queue[1:] {
		e := queue[0]
		err := take(func(ctx context.Context, part func(proto.Message) error) error {
			return n.readHistory(ctx, e, func(page *historypb.History) error {
				for _, event := range page.GetEvents() {
					add(execution{e.id, event.GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()})
					add(executionOf(event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution()))
				}
				return part(page)
			})
		})
		if err != nil && !isNotFound(err) {
			return fmt.Errorf("read run %q: %w", e.id, err)
		}
	}
	return n.walkSchedules(ctx, take)
}

func (n Namespace) readHistory(ctx context.Context, e execution, visit func(*historypb.History) error) error {
	for request := (&workflowservice.GetWorkflowExecutionHistoryRequest{Namespace: n.Name, Execution: e.proto()}); ; {
		page, err := n.Service.GetWorkflowExecutionHistory(ctx, request)
		if err != nil {
			return err
		}
		if page.GetHistory() == nil {
			return errors.New("the server gave no events")
		}
		if err := visit(page.GetHistory()); err != nil {
			return err
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}

func (n Namespace) walkSchedules(ctx context.Context, take func(reader) error) error {
	for request := (&workflowservice.ListSchedulesRequest{Namespace: n.Name}); ; {
		page, err := n.Service.ListSchedules(ignoreMissingKeys(ctx), request)
		if err != nil {
			return fmt.Errorf("list the schedules of namespace %s: %w", n.Name, err)
		}
		for _, entry := range page.GetSchedules() {
			err := take(func(ctx context.Context, part func(proto.Message) error) error {
				ctx, cancel := context.WithTimeout(ctx, time.Minute)
				defer cancel()
				described, err := n.Service.DescribeSchedule(ctx, &workflowservice.DescribeScheduleRequest{Namespace: n.Name, ScheduleId: entry.GetScheduleId()})
				if err != nil {
					return err
				}
				return part(described)
			})
			if err != nil && !isNotFound(err) {
				return fmt.Errorf("read schedule %q: %w", entry.GetScheduleId(), err)
			}
		}
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return nil
		}
	}
}

// KeysInUse counts, for each key's id, the executions and schedules that need it.
// Those with nothing encrypted count under "".
func (n Namespace) KeysInUse(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	err := n.walk(ctx, nil, func(read reader) error {
		used := map[string]bool{}
		if err := read(codec.Watch(ctx, func(id string, _ error) { used[id] = true }), func(proto.Message) error { return nil }); err != nil {
			return err
		}
		if len(used) == 0 {
			counts[""]++
		}
		for id := range used {
			counts[id]++
		}
		return nil
	})
	return counts, err
}
