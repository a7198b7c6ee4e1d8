package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/planward/planward/internal/observe/stats"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"
)

const (
	noPreset       = "none"
	measureTimeout = time.Minute
	// recentEnds need only outlast the retries of one workflow task.
	recentEnds = 4096
)

var (
	outcomes = []workflows.Phase{workflows.Completed, workflows.Partial, workflows.Unreachable, workflows.Declined, workflows.Rejected, workflows.Expired, workflows.Canceled}
	limits   = []string{"max_replans", "max_steps", "max_tool_calls", "max_model_calls", "max_tokens", "max_cost_usd", "max_time"}
)

// zeroRuns shows the series before they move, as Prometheus sees no increase in
// one that first appears at 1.
func (m *Metrics) zeroRuns() {
	for _, preset := range m.presets {
		m.replans.WithLabelValues(preset)
		for _, outcome := range outcomes {
			m.runs.WithLabelValues(string(stats.Run), preset, string(outcome))
		}
		for _, limit := range limits {
			m.exhausted.WithLabelValues(preset, limit)
		}
	}
}

// endings remembers the executions that this process has seen end. If a signal
// comes just as one ends, Temporal has the last task run again, and not as a replay.
type endings struct{ seen *lru.Cache[string, struct{}] }

func newEndings() endings {
	seen, _ := lru.New[string, struct{}](recentEnds) // It fails only for a size below one.
	return endings{seen}
}

// first reports whether the workflow is ending now, and for the first time.
func (e endings) first(ctx workflow.Context) bool {
	if workflow.IsReplaying(ctx) {
		return false
	}
	again, _ := e.seen.ContainsOrAdd(workflow.GetInfo(ctx).WorkflowExecution.RunID, struct{}{})
	return !again
}

// A Counter is the worker interceptor that keeps Metrics up to date.
type Counter struct {
	interceptor.WorkerInterceptorBase
	metrics *Metrics
	client  *runs.Client
	blobs   *blob.Store
	log     *zap.Logger
	endings endings
}

// NewCounter returns a Counter that reads research reports from blobs.
func NewCounter(m *Metrics, client *runs.Client, blobs *blob.Store, log *zap.Logger) *Counter {
	return &Counter{metrics: m, client: client, blobs: blobs, log: log, endings: newEndings()}
}

func (c *Counter) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &countedWorkflow{interceptor.WorkflowInboundInterceptorBase{Next: next}, c}
}

type countedWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
	counter *Counter
}

func (w *countedWorkflow) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	result, err := w.Next.ExecuteWorkflow(ctx, in)
	if status, ok := result.(*workflows.Status); ok && err == nil && w.counter.endings.first(ctx) {
		input, _ := in.Args[0].(json.RawMessage)
		// Counting may read a blob or a history, which a workflow task must not wait for.
		go w.counter.countRun(*workflow.GetInfo(ctx), input, status)
	}
	return result, err
}

func (c *Counter) countRun(info workflow.Info, input json.RawMessage, status *workflows.Status) {
	ctx, cancel := context.WithTimeout(context.Background(), measureTimeout)
	defer cancel()
	if info.ContinuedExecutionRunID != "" {
		first, err := c.client.FirstInput(ctx, info.WorkflowExecution.ID, info.WorkflowExecution.RunID)
		if err != nil {
			c.log.Warn("a run is missing from the metrics", zap.String("run", status.ID), zap.Error(err))
			return
		}
		input = first
	}
	kind := stats.KindOf(input, info.ParentWorkflowExecution != nil)
	if kind == stats.Child {
		return
	}
	m, preset := c.metrics, cmp.Or(status.Preset, noPreset)
	// A run that is canceled as it starts may name a preset that nobody has checked.
	if !slices.Contains(m.presets, preset) {
		preset = noPreset
	}
	defer m.runs.WithLabelValues(string(kind), preset, string(status.Status)).Inc()
	if kind != stats.Run {
		return
	}
	counts, err := stats.Measure(ctx, status, c.blobs)
	if err != nil {
		c.log.Warn("a research report is missing from the metrics", zap.Error(err))
	}
	m.replans.WithLabelValues(preset).Add(float64(counts.Replans))
	if counts.Exhausted != "" {
		m.exhausted.WithLabelValues(preset, counts.Exhausted).Inc()
	}
	m.searches.Add(float64(counts.Searches))
	m.findings.Add(float64(counts.Findings))
	m.checked.Add(float64(counts.Checked))
	m.passed.Add(float64(counts.Passed))
}
