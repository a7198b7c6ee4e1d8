package eval

import (
	"strings"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
)

// A fastClock lets a step's wait or poll pass at once, by moving its run's clock
// on. The backoff between calls to a model is real, and keeps its length.
type fastClock struct {
	interceptor.WorkerInterceptorBase
}

func (*fastClock) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &clockedRun{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type clockedRun struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (r *clockedRun) Init(outbound interceptor.WorkflowOutboundInterceptor) error {
	return r.Next.Init(&clock{WorkflowOutboundInterceptorBase: interceptor.WorkflowOutboundInterceptorBase{Next: outbound}})
}

type clock struct {
	interceptor.WorkflowOutboundInterceptorBase
	ahead time.Duration
}

func (c *clock) Now(ctx workflow.Context) time.Time { return c.Next.Now(ctx).Add(c.ahead) }

func (c *clock) NewTimerWithOptions(ctx workflow.Context, d time.Duration, options workflow.TimerOptions) workflow.Future {
	if d > time.Millisecond && strings.HasSuffix(options.Summary, " waits") {
		c.ahead, d = c.ahead+d, time.Millisecond
	}
	return c.Next.NewTimerWithOptions(ctx, d, options)
}
