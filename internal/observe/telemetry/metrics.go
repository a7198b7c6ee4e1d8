package telemetry

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
)

// seconds are the buckets of every latency, from a local activity to a slow model.
var seconds = []float64{.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600}

// Metrics are one process's counts. Every label's values come from the code or
// from the config, never from a run, so the number of series is bounded.
type Metrics struct {
	registry *prometheus.Registry
	sdk      client.MetricsHandler
	// presets are the values that the label of that name may have.
	presets []string

	runs, replans, exhausted            *prometheus.CounterVec
	searches, findings, checked, passed prometheus.Counter

	modelCalls, modelThrottled, tokens, cost *prometheus.CounterVec
	toolCalls, toolThrottled                 *prometheus.CounterVec
	modelSeconds, toolSeconds                *prometheus.HistogramVec
	inFlight                                 prometheus.Gauge
}

// NewMetrics returns metrics that are all at zero, with series for each of the presets.
func NewMetrics(presets []string) (*Metrics, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	sdk, err := sdkMetrics(registry)
	if err != nil {
		return nil, err
	}
	add := promauto.With(prometheus.WrapRegistererWithPrefix("planward_", registry))
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	latency := func(name, help, label string) *prometheus.HistogramVec {
		return add.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, []string{label})
	}
	m := &Metrics{
		registry: registry, sdk: sdk,

		runs:      counter("runs_total", "Runs that ended with a status, without child runs.", "kind", "preset", "outcome"),
		replans:   counter("replans_total", "Replans of the runs that ended.", "preset"),
		exhausted: counter("budget_exhausted_total", "Runs that a limit cut short.", "preset", "limit"),
		searches:  counter("research_searches_total", "Queries that the sections of research reports sent.").WithLabelValues(),
		findings:  counter("research_findings_total", "Distinct findings whose quote was in its source.").WithLabelValues(),
		checked:   counter("citations_checked_total", "Sentences of research reports whose citations were checked.").WithLabelValues(),
		passed:    counter("citations_passed_total", "Sentences that passed the citation checks as first written.").WithLabelValues(),

		modelCalls:     counter("model_calls_total", "Attempts at model calls.", "model", "task", "outcome"),
		modelThrottled: counter("model_throttled_total", "Times that a rate limit held a model call back.", "model"),
		tokens:         counter("model_tokens_total", "Tokens charged to runs, at the upper bound where not metered.", "model", "type", "metered"),
		cost:           counter("model_cost_usd_total", "US dollars charged to runs, at the upper bound where not metered.", "model", "metered"),
		modelSeconds:   latency("model_call_duration_seconds", "Time of an attempt at a model call.", "model"),

		toolCalls:     counter("tool_calls_total", "Attempts at tool calls.", "tool", "effect", "outcome"),
		toolThrottled: counter("tool_throttled_total", "Times that a rate limit held a tool call back.", "tool"),
		toolSeconds:   latency("tool_call_duration_seconds", "Time of an attempt at a tool call.", "tool"),

		inFlight: add.NewGauge(prometheus.GaugeOpts{Name: "calls_in_flight", Help: "Model and tool calls under way."}),
	}
	m.presets = append(slices.Clone(presets), noPreset)
	m.zeroRuns()
	return m, nil
}

func sdkMetrics(registry prometheus.Registerer) (client.MetricsHandler, error) {
	exporter, err := otelprometheus.New(otelprometheus.WithRegisterer(registry), otelprometheus.WithoutScopeInfo(), otelprometheus.WithoutTargetInfo())
	if err != nil {
		return nil, fmt.Errorf("set up metrics: %w", err)
	}
	// The default buckets are meant for milliseconds.
	buckets := metric.NewView(
		metric.Instrument{Kind: metric.InstrumentKindHistogram},
		metric.Stream{Aggregation: metric.AggregationExplicitBucketHistogram{Boundaries: seconds}})
	meter := metric.NewMeterProvider(metric.WithReader(exporter), metric.WithView(buckets)).Meter("temporal-sdk-go")
	return opentelemetry.NewMetricsHandler(opentelemetry.MetricsHandlerOptions{
		Meter: meter, UseMonotonicCounters: true,
		// The default is to panic, and a missing metric is not worth a worker.
		OnError: func(error) {},
	}), nil
}

// SDK returns the handler through which a Temporal client adds its own metrics.
func (m *Metrics) SDK() client.MetricsHandler { return m.sdk }

func (m *Metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 8})
}
