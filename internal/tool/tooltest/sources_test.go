package tooltest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/tool/tooltest"
	"github.com/planward/planward/plan"
)

type behaviours = []tooltest.Behaviour

// TestMain lets the test binary stand in for a tool's own program.
func TestMain(m *testing.M) {
	switch os.Getenv("TOOLTEST_ROLE") {
	case "command":
		serveCommand()
	case "flood":
		flood(os.Stdout, "y\n")
	case "mcp":
		serveStdio()
	default:
		os.Exit(m.Run())
	}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// open loads a config that knows the suite's secret, and opens its tools.
func open(t *testing.T, yaml string, extra ...tool.Tool) *toolbox.Box {
	t.Helper()
	c, err := config.Parse([]byte(fmt.Sprintf("models: {default: {name: m, api_key: %q}}\n%s", tooltest.Secret, yaml)), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	box, err := toolbox.OpenIn(t.Context(), c, t.TempDir(), extra, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

func pick(t *testing.T, box *toolbox.Box, name string) tool.Tool {
	t.Helper()
	found, ok := box.Tool(name)
	if !ok {
		t.Fatalf("no tool %s in %v", name, box.Catalog())
	}
	return found
}

func httpServer(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		args, _ := io.ReadAll(r.Body)
		do, reply := tooltest.Serve(r.Context(), args, r.Header.Get("Idempotency-Key"))
		switch do {
		case tooltest.Refuse:
			w.WriteHeader(http.StatusUnprocessableEntity)
		case tooltest.Busy:
			w.WriteHeader(http.StatusTooManyRequests)
		case tooltest.Crash:
			panic(http.ErrAbortHandler)
		}
		_, _ = w.Write(reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestHTTP(t *testing.T) {
	box := open(t, fmt.Sprintf("tools: {act: {http: {url: %q}, timeout: 2m}}", httpServer(t)))
	tooltest.Run(t, tooltest.Source{Tool: pick(t, box, "act"), Cannot: behaviours{tooltest.Fail}})
}

func TestOpenAPI(t *testing.T) {
	spec := filepath.Join(t.TempDir(), "api.yaml")
	err := os.WriteFile(spec, []byte(`
openapi: 3.0.3
info: {title: Suite, version: "1"}
paths:
  /act:
    post:
      operationId: act
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {do: {type: string}, log: {type: string}, value: {}}}
      responses: {"200": {description: Done.}}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	box := open(t, fmt.Sprintf("openapi: {api: {spec: %q, base_url: %q, timeout: 2m}}", spec, httpServer(t)))
	tooltest.Run(t, tooltest.Source{Tool: pick(t, box, "api_act"), Cannot: behaviours{tooltest.Fail}})
}

func die() {
	if process, err := os.FindProcess(os.Getpid()); err == nil {
		_ = process.Kill()
	}
	<-time.After(time.Hour)
}

func serveCommand() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	args, _ := io.ReadAll(os.Stdin)
	switch do, reply := tooltest.Serve(ctx, args, os.Getenv("PLANWARD_IDEMPOTENCY_KEY")); do {
	case tooltest.Fail:
		_, _ = os.Stderr.Write(reply)
		os.Exit(1)
	case tooltest.Busy:
		_, _ = os.Stderr.Write(reply)
		os.Exit(75)
	case tooltest.Crash:
		die()
	default:
		_, _ = os.Stdout.Write(reply)
	}
}

func TestCommand(t *testing.T) {
	box := open(t, fmt.Sprintf("tools: {act: {command: [%q], env: {TOOLTEST_ROLE: command}, timeout: 2m}}", self(t)))
	tooltest.Run(t, tooltest.Source{Tool: pick(t, box, "act"), Cannot: behaviours{tooltest.Refuse}})
}

func TestFunction(t *testing.T) {
	outcomes := map[tooltest.Behaviour]tool.Outcome{
		tooltest.Refuse: tool.Refused, tooltest.Fail: tool.Failed, tooltest.Busy: tool.Busy, tooltest.Hang: tool.Doubt,
	}
	act, err := functool.New(plan.Tool{Name: "act", Timeout: plan.Duration(2 * time.Minute)}, func(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
		do, reply := tooltest.Serve(ctx, args, tool.Key(ctx))
		if do == tooltest.Crash {
			panic("crash")
		}
		if outcome, ok := outcomes[do]; ok {
			return nil, &tool.Error{Outcome: outcome, Err: errors.New(string(reply))}
		}
		return reply, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	tooltest.Run(t, tooltest.Source{Tool: pick(t, open(t, "", act), "act"), Cannot: behaviours{tooltest.Text, tooltest.Empty}})
}
