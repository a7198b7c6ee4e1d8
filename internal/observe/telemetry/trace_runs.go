package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// What planward adds to the header's carrier.
const (
	// carriedRun is the id of the root run.
	carriedRun = "planward-run"
	// carriedStart is when the first execution began, for those that continue it.
	carriedStart = "planward-start"
)

// The attributes that the conventions have no name for.
const (
	keyStep    = attribute.Key("planward.step")
	keyOutcome = attribute.Key("planward.outcome")
	keyAttempt = attribute.Key("planward.attempt")
)

func (t *Tracer) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &tracedWorkflow{WorkflowInboundInterceptorBase: interceptor.WorkflowInboundInterceptorBase{Next: next}, tracer: t}
}

// A tracedWorkflow has one span for all its executions. Each replay starts that
// span anew, with the same ids, and only the worker that sees the end sends it.
// It adds nothing but headers, which replay does not compare.
type tracedWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
	tracer *Tracer
	// below is what calls and children are told, and onward what the next execution is.
	below, onward propagation.MapCarrier
}

func (w *tracedWorkflow) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return w.Next.Init(&tracedCommands{interceptor.WorkflowOutboundInterceptorBase{Next: next}, w})
}

func (w *tracedWorkflow) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	info := workflow.GetInfo(ctx)
	w.onward = readHeader(interceptor.WorkflowHeader(ctx))
	name, attributes := describeWorkflow(info.WorkflowType.Name, w.onward[carriedRun] != "", in.Args)
	if name == "" {
		return w.Next.ExecuteWorkflow(ctx, in)
	}
	began, err := time.Parse(time.RFC3339Nano, w.onward[carriedStart])
	if err != nil {
		began = info.WorkflowStartTime
		w.onward[carriedStart] = began.Format(time.RFC3339Nano)
	}
	run := cmp.Or(w.onward[carriedRun], info.WorkflowExecution.ID)
	seeded := context.WithValue(context.Background(), seedKey{}, cmp.Or(info.FirstRunID, info.WorkflowExecution.RunID))
	within, span := w.tracer.tracer.Start(propagation.TraceContext{}.Extract(seeded, w.onward), name, trace.WithTimestamp(began),
		trace.WithAttributes(append(attributes, semconv.GenAIConversationID(run), attribute.String("planward.workflow_id", info.WorkflowExecution.ID))...))
	w.below = propagation.MapCarrier{carriedRun: run}
	propagation.TraceContext{}.Inject(within, w.below)

	result, err := w.Next.ExecuteWorkflow(ctx, in)
	if !workflow.IsContinueAsNewError(err) && w.tracer.endings.first(ctx) {
		describeEnd(span, result, err)
		span.End()
	}
	return result, err
}

// describeWorkflow returns no name for a workflow that gets no span.
func describeWorkflow(workflowType string, child bool, args []any) (string, []attribute.KeyValue) {
	agent := func(name string, more ...attribute.KeyValue) (string, []attribute.KeyValue) {
		return "invoke_agent " + name, append(more, semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(name))
	}
	switch workflowType {
	case workflows.WorkflowType:
		if child {
			return agent(plan.ToolSubplan)
		}
		return agent("planward")
	case wire.AgentWorkflow, wire.RoutineWorkflow:
		var in struct{ Step, Tool string }
		convertViaJSON(args[0], &in)
		if workflowType == wire.AgentWorkflow {
			return agent(plan.ToolAgent, keyStep.String(in.Step))
		}
		return describeTool(in.Tool, in.Step)
	}
	return "", nil
}

func describeEnd(span trace.Span, result any, err error) {
	if err != nil {
		span.SetAttributes(keyOutcome.String("failed"))
		fail(span, "failed")
		return
	}
	status, whole := result.(*workflows.Status)
	if whole {
		span.SetAttributes(attribute.Int("planward.replans", status.Replans))
	} else {
		status = &workflows.Status{}
		convertViaJSON(result, status)
	}
	span.SetAttributes(keyOutcome.String(string(status.Status)))
	if status.Preset != "" {
		span.SetAttributes(attribute.String("planward.preset", status.Preset))
	}
	if status.Exhausted != "" {
		span.SetAttributes(attribute.String("planward.exhausted", status.Exhausted))
	}
	// The other endings are what a person chose.
	if status.Status == workflows.Partial || status.Status == workflows.Unreachable {
		fail(span, string(status.Status))
	}
}

// convertViaJSON reads some fields of a value whose type is not exported, by its stored JSON.
func convertViaJSON(from, to any) {
	if data, err := json.Marshal(from); err == nil {
		_ = json.Unmarshal(data, to)
	}
}

type tracedCommands struct {
	interceptor.WorkflowOutboundInterceptorBase
	of *tracedWorkflow
}

func (c *tracedCommands) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	if name == wire.CallTool || name == wire.SendWrite || name == wire.CallModel {
		writeHeader(interceptor.WorkflowHeader(ctx), c.of.below)
	}
	return c.Next.ExecuteActivity(ctx, name, args...)
}

func (c *tracedCommands) ExecuteChildWorkflow(ctx workflow.Context, name string, args ...any) workflow.ChildWorkflowFuture {
	writeHeader(interceptor.WorkflowHeader(ctx), c.of.below)
	return c.Next.ExecuteChildWorkflow(ctx, name, args...)
}

func (c *tracedCommands) NewContinueAsNewError(ctx workflow.Context, fn any, args ...any) error {
	writeHeader(interceptor.WorkflowHeader(ctx), c.of.onward)
	return c.Next.NewContinueAsNewError(ctx, fn, args...)
}
