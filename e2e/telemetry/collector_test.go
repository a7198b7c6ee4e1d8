package telemetry_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// A collector receives OTLP over both transports.
type collector struct {
	collectorpb.UnimplementedTraceServiceServer
	// overHTTP and overGRPC are the environments that lead a worker here.
	overHTTP, overGRPC []string

	mu    sync.Mutex
	spans []span
	// wire is every request, as it was encoded.
	wire []byte
}

type span struct {
	*tracepb.Span
	service string
}

func (s span) get(key string) string { return attribute(s.GetAttributes(), key) }

func attribute(all []*commonpb.KeyValue, key string) string {
	for _, pair := range all {
		if pair.GetKey() != key {
			continue
		}
		if n, ok := pair.GetValue().GetValue().(*commonpb.AnyValue_IntValue); ok {
			return fmt.Sprint(n.IntValue)
		}
		return pair.GetValue().GetStringValue()
	}
	return ""
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c, mux := &collector{}, http.NewServeMux()
	mux.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, r *http.Request) {
		request := &collectorpb.ExportTraceServiceRequest{}
		if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, request) != nil {
			http.Error(w, "not OTLP", http.StatusBadRequest)
			return
		}
		_, _ = c.Export(r.Context(), request)
	})
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	c.overHTTP = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + web.URL, "OTEL_BSP_SCHEDULE_DELAY=50"}
	c.overGRPC = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + listener.Addr().String(), "OTEL_BSP_SCHEDULE_DELAY=50", "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}
	return c
}

func (c *collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				c.spans = append(c.spans, span{s, attribute(resource.GetResource().GetAttributes(), "service.name")})
			}
		}
	}
	var err error
	c.wire, err = proto.MarshalOptions{}.MarshalAppend(c.wire, request)
	return &collectorpb.ExportTraceServiceResponse{}, err
}

// named returns the spans whose names begin with prefix, in the order that they began.
func (c *collector) named(prefix string) []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := slices.DeleteFunc(slices.Clone(c.spans), func(s span) bool { return !strings.HasPrefix(s.GetName(), prefix) })
	slices.SortFunc(found, func(a, b span) int { return int(a.GetStartTimeUnixNano() - b.GetStartTimeUnixNano()) })
	return found
}

// tree writes out the spans below a parent, which is nil for the roots.
func (c *collector) tree(parent []byte, indent string) (text string) {
	for _, s := range c.named("") {
		if slices.Equal(s.GetParentSpanId(), parent) {
			text += fmt.Sprintf("%s%s: %s\n", indent, s.GetName(), s.get("planward.outcome")) + c.tree(s.GetSpanId(), indent+"  ")
		}
	}
	return text
}

func (c *collector) saw(text string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Contains(string(c.wire), text)
}
