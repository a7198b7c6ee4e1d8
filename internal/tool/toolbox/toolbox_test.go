package toolbox

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
)

func open(t *testing.T, text string) (*Box, error) {
	t.Helper()
	c, err := config.Parse([]byte(text), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return OpenIn(t.Context(), c, t.TempDir(), nil, nil)
}

func TestFixedArguments(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		body, _ := io.ReadAll(r.Body)
		_, _ = w.Write(body)
	}))
	defer server.Close()
	box, err := open(t, `
tools:
  refund:
    http: {url: "`+server.URL+`"}
    input: {type: object, properties: {id: {type: integer}, currency: {type: string}}, required: [id, currency]}
    fixed: {currency: EUR}
    cache: false
`)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	spec, _ := json.Marshal(box.Catalog()["refund"])
	const want = `{"name":"refund","effect":"write","no_cache":true,"input":{"properties":{"id":{"type":"integer"}},"required":["id"],"type":"object"}}`
	if string(spec) != want || box.Source("refund") != "http" {
		t.Errorf("spec is %s, from %s", spec, box.Source("refund"))
	}
	refund, _ := box.Tool("refund")
	for _, args := range []string{`{"currency":"USD"}`, `{"Currency":"USD"}`, `{"currency[x]":"USD"}`} {
		_, err := refund.Call(t.Context(), json.RawMessage(args))
		if outcome, _ := tool.Classify(err); outcome != tool.Refused || calls.Load() > 0 {
			t.Errorf("%s: %s after %d calls", args, outcome, calls.Load())
		}
	}
	if got, err := refund.Call(t.Context(), json.RawMessage(`{"id":9007199254740993}`)); string(got) != `{"currency":"EUR","id":9007199254740993}` {
		t.Errorf("the server got %s, %v", got, err)
	}
}

func TestFaultsHaveLines(t *testing.T) {
	const first = "tools:\n  pay: {command: [pay]}\n"
	for more, want := range map[string]string{
		"  wait: {command: [x]}": "line 3: tools.wait: wait is the name of a built-in tool",
		"  b: {command: [x], reconcile: {tool: pay, done_if: 'true'}}":         "line 3: tools.b",
		"  b: {command: [x], undo: {tool: none}}":                              "line 3: tools.b",
		"  b: {command: [x], input: {type: objekt}}":                           "line 3: tools.b",
		"rules:\n  - {tool: pay, deny: 'true'}\n  - {tool: pai, deny: 'true'}": "line 5: rules[1]",
		"sources: {wiki: {path: missing}}":                                     "line 3: sources.wiki: there is no folder or file",
		"  web_get: {command: [x]}\nfetch: {}":                                 "line 3: tools.web_get: two tools are named web_get",
		"openapi: {api: {spec: missing.yaml}}":                                 "line 3: openapi.api: read the spec",
	} {
		_, err := open(t, first+more)
		if _, ok := errors.AsType[*config.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", more, err, want)
		}
	}
}
