package telemetry

import (
	"context"
	"strconv"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/interceptor"
)

func (c *Counter) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &countedActivity{interceptor.ActivityInboundInterceptorBase{Next: next}, c.metrics}
}

type countedActivity struct {
	interceptor.ActivityInboundInterceptorBase
	metrics *Metrics
}

func (a *countedActivity) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	switch call := argument(in).(type) {
	case wire.ToolInput:
		result, took, err := a.timed(ctx, in)
		if !handedBack(err) {
			a.metrics.countTool(call, toolOutcome(result, err), took)
		}
		return result, err
	case wire.ModelInput:
		result, took, err := a.timed(ctx, in)
		if !handedBack(err) {
			a.metrics.countModel(call, modelOutput(result, err), took)
		}
		return result, err
	}
	return a.Next.ExecuteActivity(ctx, in)
}

func (a *countedActivity) timed(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, time.Duration, error) {
	a.metrics.inFlight.Inc()
	defer a.metrics.inFlight.Dec()
	began := time.Now()
	result, err := a.Next.ExecuteActivity(ctx, in)
	return result, time.Since(began), err
}

func (m *Metrics) countTool(in wire.ToolInput, outcome string, took time.Duration) {
	if outcome == outcomeThrottled {
		m.toolThrottled.WithLabelValues(in.Tool).Inc()
		return
	}
	m.toolCalls.WithLabelValues(in.Tool, effect(in), outcome).Inc()
	if outcome != outcomeHeld {
		m.toolSeconds.WithLabelValues(in.Tool).Observe(took.Seconds())
	}
}

func (m *Metrics) countModel(in wire.ModelInput, out wire.ModelOutput, took time.Duration) {
	model := in.Route.Model
	if out.Outcome == outcomeThrottled {
		m.modelThrottled.WithLabelValues(model).Inc()
		return
	}
	m.modelCalls.WithLabelValues(model, in.Task, string(out.Outcome)).Inc()
	m.modelSeconds.WithLabelValues(model).Observe(took.Seconds())
	charged, input, metered := in.Charge(&out), in.MaxInput, strconv.FormatBool(out.Metered)
	if out.Metered {
		input = out.InputTokens
	}
	m.tokens.WithLabelValues(model, "input", metered).Add(float64(input))
	m.tokens.WithLabelValues(model, "output", metered).Add(float64(charged.Tokens - input))
	m.cost.WithLabelValues(model, metered).Add(charged.CostUSD)
}
