package sim

import (
	"context"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// A onceServer stands in for what once keys ask of Temporal: one open workflow for an id, with its memo.
type onceServer struct {
	client.Client
	open map[string]*common.Memo
}

func (s onceServer) ExecuteWorkflow(_ context.Context, o client.StartWorkflowOptions, _ any, _ ...any) (client.WorkflowRun, error) {
	if s.open[o.ID] != nil && o.WorkflowIDConflictPolicy != enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING {
		return nil, serviceerror.NewWorkflowExecutionAlreadyStarted("it is open", "", "")
	}
	memo := &common.Memo{Fields: map[string]*common.Payload{}}
	for name, value := range o.Memo {
		memo.Fields[name] = must(converter.GetDefaultDataConverter().ToPayload(value))
	}
	s.open[o.ID] = memo
	return nil, nil
}

func (s onceServer) DescribeWorkflowExecution(_ context.Context, id, _ string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	if s.open[id] == nil {
		return nil, serviceerror.NewNotFound("no such workflow")
	}
	info := &workflow.WorkflowExecutionInfo{Status: enums.WORKFLOW_EXECUTION_STATUS_RUNNING, Memo: s.open[id]}
	return &workflowservice.DescribeWorkflowExecutionResponse{WorkflowExecutionInfo: info}, nil
}

func (s onceServer) TerminateWorkflow(_ context.Context, id, _, _ string, _ ...any) error {
	if s.open[id] == nil {
		return serviceerror.NewNotFound("no such workflow")
	}
	delete(s.open, id)
	return nil
}

// onceOutbound gives activities that server. C is the SDK's own type of client, which has no public name.
type onceOutbound[C client.Client] struct{ *activityOutbound }

func withOnceServer[C client.Client](o *activityOutbound, _ func(context.Context) C) onceOutbound[C] {
	return onceOutbound[C]{o}
}

func (o onceOutbound[C]) GetClient(ctx context.Context) C {
	return any(onceServer{o.Next.GetClient(ctx), o.w.onceKeys}).(C)
}
