package telemetry

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
)

// providers maps the end of a host's name to the conventions' name for it.
var providers = map[string]string{
	".openai.azure.com":                  "azure.ai.openai",
	".anthropic.com":                     "anthropic",
	".generativelanguage.googleapis.com": "gcp.gemini",
	".mistral.ai":                        "mistral_ai",
	".groq.com":                          "groq",
	".deepseek.com":                      "deepseek",
	".x.ai":                              "x_ai",
}

func (t *Tracer) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &tracedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, t}
}

type tracedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	tracer *Tracer
}

func (a *tracedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	switch call := argument(in).(type) {
	case wire.ToolInput:
		name, attributes := describeTool(call.Tool, call.Step)
		if why := reread(call); why != "" {
			attributes = append(attributes, attribute.String("planward.reread", why))
		}
		ctx, span := a.start(ctx, name, trace.SpanKindInternal, append(attributes, keyAttempt.Int(call.Attempt), attribute.String("planward.effect", effect(call))))
		result, err := a.Next.ExecuteActivity(ctx, in)
		endCall(span, toolOutcome(result, err))
		return result, err
	case wire.ModelInput:
		name, attributes := describeChat(call, a.tracer.models[call.Route.Model])
		ctx, span := a.start(ctx, name, trace.SpanKindClient, attributes)
		result, err := a.Next.ExecuteActivity(ctx, in)
		out := modelOutput(result, err)
		if out.Metered {
			span.SetAttributes(semconv.GenAIUsageInputTokens(out.InputTokens), semconv.GenAIUsageOutputTokens(out.OutputTokens),
				attribute.Float64("planward.cost_usd", call.Charge(&out).CostUSD))
		}
		endCall(span, string(out.Outcome))
		return result, err
	}
	return a.Next.ExecuteActivity(ctx, in)
}

func (a *tracedActivity) start(ctx context.Context, name string, kind trace.SpanKind, attributes []attribute.KeyValue) (context.Context, trace.Span) {
	carrier := readHeader(interceptor.Header(ctx))
	run := cmp.Or(carrier[carriedRun], activity.GetInfo(ctx).WorkflowExecution.ID)
	return a.tracer.tracer.Start(propagation.TraceContext{}.Extract(ctx, carrier), name,
		trace.WithSpanKind(kind), trace.WithAttributes(append(attributes, semconv.GenAIConversationID(run))...))
}

func endCall(span trace.Span, outcome string) {
	// Nothing was called, and a span that does not end is never sent.
	if outcome == outcomeThrottled || outcome == outcomeHandedBack {
		return
	}
	span.SetAttributes(keyOutcome.String(outcome))
	if outcome != outcomeOK && outcome != outcomeHeld {
		fail(span, outcome)
	}
	span.End()
}

func describeTool(name, step string) (string, []attribute.KeyValue) {
	return "execute_tool " + name, []attribute.KeyValue{semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name), keyStep.String(step)}
}

func describeChat(in wire.ModelInput, endpoint model.Endpoint) (string, []attribute.KeyValue) {
	name := cmp.Or(endpoint.Name, in.Route.Model)
	attributes := []attribute.KeyValue{
		semconv.GenAIOperationNameChat, semconv.GenAIRequestModel(name), semconv.GenAIRequestMaxTokens(in.MaxOutput),
		attribute.String("planward.task", in.Task), keyAttempt.Int(in.Attempt),
	}
	if in.Step != "" {
		attributes = append(attributes, keyStep.String(in.Step))
	}
	if endpoint.Temperature != nil {
		attributes = append(attributes, semconv.GenAIRequestTemperature(*endpoint.Temperature))
	}
	// Of any other server, all that is known is the protocol.
	provider := "openai"
	if u, err := url.Parse(endpoint.BaseURL); err == nil && u.Host != "" {
		port, _ := strconv.Atoi(cmp.Or(u.Port(), map[string]string{"http": "80"}[u.Scheme], "443"))
		attributes = append(attributes, semconv.ServerAddress(u.Hostname()), semconv.ServerPort(port))
		for domain, known := range providers {
			if strings.HasSuffix("."+u.Hostname(), domain) {
				provider = known
			}
		}
	}
	return "chat " + name, append(attributes, semconv.GenAIProviderNameKey.String(provider))
}
