package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/interceptor"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// outage keeps the result of one call from the workflow for an hour, as happens
// when the only worker dies just after it has reported that result.
type outage struct {
	interceptor.WorkerInterceptorBase
	interceptor.WorkflowInboundInterceptorBase
	after int
}

func (o *outage) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	o.Next = next
	return o
}

func (o *outage) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return o.Next.Init(&lateCalls{interceptor.WorkflowOutboundInterceptorBase{Next: next}, o.after})
}

type lateCalls struct {
	interceptor.WorkflowOutboundInterceptorBase
	left int
}

func (c *lateCalls) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	result := c.Next.ExecuteActivity(ctx, name, args...)
	if c.left--; c.left != 0 {
		return result
	}
	late, settle := workflow.NewFuture(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = result.Get(ctx, nil)
		_ = workflow.Sleep(ctx, time.Hour)
		settle.Chain(result)
	})
	return late
}

func TestRequireJudgesReadsThatAreFreshTogether(t *testing.T) {
	const (
		// A tool's replies: the number left, or "come back in five minutes".
		busy  = -1
		reads = `{id: a, tool: stock}, {id: b, tool: credit, needs: [a]}, `
		ship  = `{id: s, tool: ship, require: a.left > 0 && b.left > 0}`
		stale = reads + `{id: n, tool: note}, ` + ship
	)
	for name, c := range map[string]struct {
		steps         string
		stock, credit []int
		outageAfter   int
		calls, gap    string
	}{
		"nothing waits": {
			steps: stale, stock: []int{1, 1}, credit: []int{1, 1},
			calls: "stock credit note stock credit ship",
		},
		"one read sells out while the other waits": {
			steps: stale, stock: []int{1, 1, 0}, credit: []int{1, busy, 1},
			calls: "stock credit note stock credit credit stock", gap: "is false",
		},
		"one read still holds after the other has waited": {
			steps: stale, stock: []int{1, 1, 1}, credit: []int{1, busy, 1},
			calls: "stock credit note stock credit credit stock ship",
		},
		"each always waits for too long": {
			steps: stale, stock: []int{1, busy, 1, busy, 1, busy, 1}, credit: []int{1, busy, 1, busy, 1, busy, 1},
			calls: "stock credit note" + strings.Repeat(" stock stock credit credit", 3), gap: "longer than fresh_for",
		},
		"an outage follows the step's read": {
			steps: reads + ship, stock: []int{1, 1}, credit: []int{1, 0}, outageAfter: 2,
			calls: "stock credit stock credit", gap: "is false",
		},
		"an outage follows the check's own read": {
			steps: stale, stock: []int{1, 1, 1}, credit: []int{1, 1, 0}, outageAfter: 5,
			calls: "stock credit note stock credit stock credit", gap: "is false",
		},
		"a loop's items are read again": {
			steps: `{id: a, tool: stock, for_each: "[1]", max_items: 1}, {id: n, tool: note}, {id: s, tool: ship, require: "a[0].left > 0"}`,
			stock: []int{1, 0}, calls: "stock note stock", gap: "is false",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var calls []string
			tool := func(name string, effect plan.Effect, replies ...int) activities.Tool {
				return activities.Func(plan.Tool{Name: name, Effect: effect}, func(context.Context, struct{}) (map[string]int, error) {
					if calls = append(calls, name); len(replies) == 0 {
						return nil, errors.New("called too often")
					}
					left := replies[0]
					if replies = replies[1:]; left == busy {
						return nil, activities.Busy(errors.New("busy"), 5*time.Minute)
					}
					return map[string]int{"left": left}, nil
				})
			}
			acts, err := activities.Open(t.Context(), activities.Options{ConfigText: []byte("limits: {max_tool_calls: 20}"), DataDir: t.TempDir(), Tools: []activities.Tool{
				tool("stock", plan.Read, c.stock...), tool("credit", plan.Read, c.credit...), tool("note", plan.Write, 0), tool("ship", plan.Write, 0),
			}})
			if err != nil {
				t.Fatal(err)
			}
			defer acts.Close()
			var suite testsuite.WorkflowTestSuite
			suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
			env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).SetWorkerOptions(worker.Options{
				DeadlockDetectionTimeout: time.Minute, Interceptors: []interceptor.WorkerInterceptor{&outage{after: c.outageAfter}},
			})
			workflows.Register(env)
			acts.Register(env)
			text, _ := json.Marshal("steps: [" + c.steps + "]")
			env.ExecuteWorkflow(workflows.WorkflowType, workflows.Input{Plan: text, AutoApprove: true})
			var status workflows.Status
			if err := env.GetWorkflowResult(&status); err != nil {
				t.Fatal(err)
			}
			gaps := strings.Join(status.Gaps, "\n")
			if got := strings.Join(calls, " "); got != c.calls || !strings.Contains(gaps, c.gap) || (c.gap == "") != (status.Status == workflows.Completed) {
				t.Errorf("it ended %s after the calls %q, with the gaps %q; want the calls %q and the gap %q", status.Status, got, gaps, c.calls, c.gap)
			}
		})
	}
}
