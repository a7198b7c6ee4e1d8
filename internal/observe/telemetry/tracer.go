package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/model"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
)

const (
	// flushTimeout is the longest that a collector can hold up an exit.
	flushTimeout = 2 * time.Second
	// traceHeader is where Temporal's OpenTelemetry interceptors put the caller's
	// span, so a run that one of them starts joins its trace.
	traceHeader = "_tracer-data"
)

// A Tracer is the worker interceptor that makes a span of each run and each call.
type Tracer struct {
	interceptor.WorkerInterceptorBase
	provider *sdktrace.TracerProvider
	exporter *warnOnceExporter
	tracer   trace.Tracer
	models   map[string]model.Endpoint
	endings  endings
}

// NewTracer returns a Tracer for a worker with those models. It sends spans in
// the background, and drops them, with a call of warn, while that fails.
func NewTracer(ctx context.Context, export Export, version string, models map[string]model.Endpoint, warn func(error)) (*Tracer, error) {
	exporter, err := export.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the exporter: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(semconv.ServiceName("planward"), semconv.ServiceVersion(version)),
		resource.WithTelemetrySDK(), resource.WithHost(), resource.WithFromEnv())
	if err != nil && !errors.Is(err, resource.ErrPartialResource) {
		return nil, fmt.Errorf("describe the service: %w", err)
	}
	t := &Tracer{exporter: &warnOnceExporter{SpanExporter: exporter, warn: warn}, models: models, endings: newEndings()}
	t.provider = sdktrace.NewTracerProvider(sdktrace.WithBatcher(t.exporter), sdktrace.WithResource(service), sdktrace.WithIDGenerator(seededIDs{}))
	t.tracer = t.provider.Tracer("github.com/planward/planward", trace.WithInstrumentationVersion(version), trace.WithSchemaURL(semconv.SchemaURL))
	return t, nil
}

// Close sends the spans that are left. Stop the worker first.
func (t *Tracer) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil && !t.exporter.failing.Swap(true) {
		t.exporter.warn(fmt.Errorf("the collector did not take the last ones within %s", flushTimeout))
	}
}

// seededIDs derives a span's ids from the seed in its context, if there is one.
// Every worker that replays a run thus arrives at the same span, with nothing recorded.
type seededIDs struct{}

type seedKey struct{}

func (seededIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	var sum [sha256.Size]byte
	if seed, ok := ctx.Value(seedKey{}).(string); ok {
		sum = sha256.Sum256([]byte(seed))
	} else {
		_, _ = rand.Read(sum[:]) // It never fails.
	}
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

func (g seededIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := g.NewIDs(ctx)
	return id
}

// readHeader returns what a Temporal header holds for tracing, which may be nothing.
func readHeader(header map[string]*commonpb.Payload) propagation.MapCarrier {
	var carrier propagation.MapCarrier
	if payload := header[traceHeader]; payload != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(payload, &carrier) // A bad one starts a new trace.
	}
	if carrier == nil {
		return propagation.MapCarrier{}
	}
	return carrier
}

func writeHeader(header map[string]*commonpb.Payload, carrier propagation.MapCarrier) {
	if payload, err := converter.GetDefaultDataConverter().ToPayload(carrier); err == nil {
		header[traceHeader] = payload
	}
}

// fail marks a span with the kind of its failure. The message is left out, as it may quote content.
func fail(span trace.Span, kind string) {
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, "")
}
