package telemetry

import (
	"strings"
	"testing"
)

func TestTheEnvironmentChoosesTheProtocol(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://collector:4318 "
	for _, c := range []struct{ env, protocol, fault string }{
		{"", "", ""},
		{"OTEL_SERVICE_NAME=shop OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "", ""},
		{endpoint, protocolHTTP, ""},
		{"OTEL_TRACES_EXPORTER=console,OTLP", protocolHTTP, ""},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector/v1/traces", protocolHTTP, ""},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", protocolGRPC, ""},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf", protocolHTTP, ""},
		{endpoint + "OTEL_SDK_DISABLED=TRUE", "", ""},
		{endpoint + "OTEL_TRACES_EXPORTER=none", "", ""},
		{endpoint + "OTEL_TRACES_EXPORTER=zipkin", "", "use otlp or none"},
		{endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/json", "", "use http/protobuf or grpc"},
		{"OTEL_EXPORTER_OTLP_ENDPOINT=ops:hunter2@collector:4317", "", "OTEL_EXPORTER_OTLP_ENDPOINT is not a URL"},
	} {
		env := map[string]string{}
		for entry := range strings.FieldsSeq(c.env) {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = value
		}
		protocol, err := chooseProtocol(func(name string) string { return env[name] })
		fault := ""
		if err != nil {
			fault = err.Error()
		}
		if protocol != c.protocol || (fault == "") != (c.fault == "") || !strings.Contains(fault, c.fault) || strings.Contains(fault, "hunter2") {
			t.Errorf("%q gave %q and the fault %q, want %q and %q", c.env, protocol, fault, c.protocol, c.fault)
		}
	}
}
