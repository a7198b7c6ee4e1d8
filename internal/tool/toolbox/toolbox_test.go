package toolbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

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

func TestEverySourceTakesOutboundSummaryAndOnce(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "hints", Version: "1"}, nil)
	for name, hints := range map[string]*mcp.ToolAnnotations{
		"open":     {ReadOnlyHint: true, OpenWorldHint: new(true)},
		"denied":   {ReadOnlyHint: true, OpenWorldHint: new(true)},
		"closed":   {ReadOnlyHint: true, OpenWorldHint: new(false)},
		"unstated": {ReadOnlyHint: true},
		"post":     {OpenWorldHint: new(true)},
	} {
		server.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	mux.HandleFunc("/spec", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"openapi": "3.0.0", "paths": {"/a": {"get": {"operationId": "find"}, "post": {"operationId": "add"}}}}`)
	})
	site := httptest.NewServer(mux)
	defer site.Close()
	box, err := open(t, strings.NewReplacer("SITE", site.URL, "GUARDS", `summary: "Add ${args.id}", once: {key: args.id, within: 90d}`).Replace(`
search: {provider: searxng, base_url: "SITE"}
tools:
  find: {command: [x], effect: read, outbound: true}
  add: {command: [x], GUARDS}
mcp:
  trusted: {url: "SITE/mcp", trust_hints: true, tools: {denied: {outbound: false}, post: {GUARDS}}}
  wary: {url: "SITE/mcp", tools: {open: {effect: read}}}
openapi:
  api: {spec: "SITE/spec", base_url: "SITE", tools: {find: {effect: read, outbound: true}, add: {GUARDS}}}
`))
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	var outbound, guarded []string
	catalog := box.Catalog()
	for _, name := range slices.Sorted(maps.Keys(catalog)) {
		spec := catalog[name]
		if spec.Outbound {
			outbound = append(outbound, name)
		}
		if spec.Once != nil {
			guarded = append(guarded, fmt.Sprint(name, ": ", spec.Summarize(json.RawMessage(`{"id":7}`)), " ", *spec.Once))
		}
	}
	if want := []string{"api_find", "find", "trusted_open", "web_get", "web_search"}; !slices.Equal(outbound, want) {
		t.Errorf("the outbound tools are %q, want %q", outbound, want)
	}
	const guards = ": Add 7 {args.id 2160h0m0s}"
	if want := []string{"add" + guards, "api_add" + guards, "trusted_post" + guards}; !slices.Equal(guarded, want) {
		t.Errorf("the tools with once are %q, want %q", guarded, want)
	}
}

func TestFaultsOfSummaryAndOnceHaveLines(t *testing.T) {
	const first = "tools:\n  pay:\n    command: [pay]\n    input: {type: object, properties: {amount: {}}}\n    "
	for more, want := range map[string]string{
		"once: {within: 90d}":                        "line 5: tools.pay.once: needs key",
		"once:\n      key: ${args.amount}":           "line 6: tools.pay.once.key: is an expression: write it without ${…}",
		"once:\n      key: result.id":                "line 6: tools.pay.once.key: ",
		"once:\n      key: args.amout":               `line 6: tools.pay.once.key: the tool's input has no argument amout: did you mean "amount"?`,
		"once: {key: args.amount, within: soon}":     `line 5: tools.pay.once.within: "soon" is not a duration`,
		"once: {key: args.amount}\n    effect: read": "line 5: tools.pay.once: only a write tool can have once",
		"summary: Pay ${amount}":                     "line 5: tools.pay.summary: ",
		"summary: It's ${args.amout}, that's all":    "line 5: tools.pay.summary: the tool's input has no argument amout",
		"outbound: maybe":                            "line 5: tools.pay.outbound: ",
	} {
		c, err := config.Parse([]byte(first+more), t.TempDir())
		if err == nil {
			_, err = OpenIn(t.Context(), c, t.TempDir(), nil, nil)
		}
		if _, ok := errors.AsType[*config.Error](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %s", more, err, want)
		}
	}
}
