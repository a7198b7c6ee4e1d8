package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const (
	exporterVariable = "OTEL_TRACES_EXPORTER"
	protocolGRPC     = "grpc"
	protocolHTTP     = "http/protobuf"
)

// An Export is what the OTEL_* environment asks for. The exporters read the rest
// of it themselves: the endpoint, headers, TLS, sampling and batching.
type Export struct {
	// protocol is empty if tracing is off.
	protocol string
	// Fault says why tracing is off although the environment asks for it.
	Fault error
}

// On reports whether spans are to be sent.
func (e Export) On() bool { return e.protocol != "" }

// ClaimExport reads the environment, and takes OTEL_TRACES_EXPORTER out of it.
// The embedded Temporal server would otherwise send a span for each of its own
// calls, or refuse to start over a protocol that it lacks.
func ClaimExport() Export {
	protocol, err := chooseProtocol(func(name string) string { return strings.TrimSpace(os.Getenv(name)) })
	if os.Getenv(exporterVariable) != "none" {
		_ = os.Unsetenv(exporterVariable)
	}
	return Export{protocol, err}
}

func chooseProtocol(env func(string) string) (string, error) {
	// A setting for traces goes before the one for all signals.
	setting := func(suffix string) (name, value string) {
		if name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix; env(name) == "" {
			name = "OTEL_EXPORTER_OTLP_" + suffix
		}
		return name, env(name)
	}
	exporters := strings.FieldsFunc(strings.ToLower(env(exporterVariable)), func(r rune) bool { return r == ',' || r == ' ' })
	name, endpoint := setting("ENDPOINT")
	switch {
	case strings.EqualFold(env("OTEL_SDK_DISABLED"), "true"), slices.Contains(exporters, "none"), len(exporters) == 0 && endpoint == "":
		return "", nil
	case len(exporters) > 0 && !slices.Contains(exporters, "otlp"):
		return "", fmt.Errorf("%s is %q: use otlp or none", exporterVariable, env(exporterVariable))
	}
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		// The value is not quoted, as it may hold a password.
		return "", errors.New(name + " is not a URL: give one such as http://collector:4318")
	}
	name, protocol := setting("PROTOCOL")
	if protocol = cmp.Or(strings.ToLower(protocol), protocolHTTP); protocol != protocolGRPC && protocol != protocolHTTP {
		return "", fmt.Errorf("%s is %q: use %s or %s", name, protocol, protocolHTTP, protocolGRPC)
	}
	return protocol, nil
}

// open returns the exporter. Neither kind connects before it has spans to send.
func (e Export) open(ctx context.Context) (sdktrace.SpanExporter, error) {
	if e.protocol == protocolGRPC {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// A warnOnceExporter warns once for each outage of the collector, not for each batch.
type warnOnceExporter struct {
	sdktrace.SpanExporter
	warn    func(error)
	failing atomic.Bool
}

func (e *warnOnceExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	err := e.SpanExporter.ExportSpans(ctx, spans)
	if was := e.failing.Swap(err != nil); err != nil && !was {
		e.warn(err)
	}
	return nil
}
