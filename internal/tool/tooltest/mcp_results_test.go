package tooltest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/plan"
)

// wantResult also checks that lint lets a plan read each field of the result.
func wantResult(t *testing.T, box *toolbox.Box, name, args, want string) {
	t.Helper()
	called := pick(t, box, name)
	var got bytes.Buffer
	if err := json.Compact(&got, []byte(wantOutcome(t, t.Context(), called, args, tool.OK))); err != nil || got.String() != want {
		t.Errorf("%s gives %s (%v), want %s", name, got.String(), err, want)
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(got.Bytes(), &fields) // a list has none
	for field := range fields {
		if _, known := plan.ShapeOf(called.Spec().Output).Field(field); !known {
			t.Errorf("%s gives the field %s, which its schema %s lacks", name, field, called.Spec().Output)
		}
	}
}

func serving(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func TestMCPResultsOfEveryShape(t *testing.T) {
	texts := func(all ...string) (blocks []mcp.Content) {
		for _, one := range all {
			blocks = append(blocks, text(one)...)
		}
		return blocks
	}
	closed := func(field string) string {
		return fmt.Sprintf(`{"type":"object","properties":{%q:{"type":"string"}},"additionalProperties":false}`, field)
	}
	image := []mcp.Content{&mcp.ImageContent{MIMEType: "image/png", Data: []byte(".")}}
	cases := map[string]struct {
		content                  []mcp.Content
		structured, schema, want string
	}{
		"beside":      {texts("Opens at nine."), `{"file":"a"}`, closed("file"), `{"file":"a","text":"Opens at nine."}`},
		"clash":       {texts("More."), `{"text":"a"}`, closed("text"), `{"text":"a","mcp_text":"More."}`},
		"copy":        {texts("{\n \"b\": 2, \"a\": 9007199254740993}"), `{"a":9007199254740993,"b":2}`, "", `{"a":9007199254740993,"b":2}`},
		"copy_and":    {texts(`{"a":1}`, "Page 1 of 2."), `{"a":1}`, "", `{"a":1,"text":"Page 1 of 2."}`},
		"other_json":  {texts(`{"b":2}`), `{"a":1}`, "", `{"a":1,"text":"{\"b\":2}","json":{"b":2}}`},
		"image":       {image, `{"content":"a"}`, closed("content"), `{"content":"a","mcp_content":[{"type":"image","mimeType":"image/png","data":"Lg=="}]}`},
		"image_copy":  {image, `{"content":[{"type":"image","data":"Lg==","mimeType":"image/png"}]}`, "", `{"content":[{"type":"image","data":"Lg==","mimeType":"image/png"}]}`},
		"string":      {texts(`[1]`), `{"content":"[1]"}`, closed("content"), `{"content":"[1]","json":[1]}`},
		"wrapped":     {nil, `{"result":"{\"result\":1,\"n\":2}"}`, closed("result"), `{"result":"{\"result\":1,\"n\":2}","json":{"result":1,"n":2},"n":2}`},
		"strings":     {texts("{}", "[]"), `{"result":["{}","[]"]}`, "", `{"result":["{}","[]"],"json":[{},[]]}`},
		"list":        {texts("[1]"), `[1]`, "", `[1]`},
		"list_beside": {texts("One."), `[1]`, "", `{"result":[1],"text":"One."}`},
		"halves":      {texts(`{"a":`, `1}`), "", "", `{"a":1}`},
		"blocks":      {texts(`{"a":1}`, `{"a":2}`), "", "", `{"text":"{\"a\":1}\n{\"a\":2}","blocks":[{"a":1},{"a":2}]}`},
		"resource":    {[]mcp.Content{&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "note:1", Text: "Hello."}}}, "", "", `{"text":"Hello.","resources":[{"uri":"note:1"}]}`},
		"nothing":     {nil, "", "", `{}`},
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shapes", Version: "1"}, nil)
	for name, c := range cases {
		listing, result := &mcp.Tool{Name: name, InputSchema: anyObject}, &mcp.CallToolResult{Content: c.content}
		if c.schema != "" {
			listing.OutputSchema = json.RawMessage(c.schema)
		}
		if c.structured != "" {
			result.StructuredContent = json.RawMessage(c.structured)
		}
		server.AddTool(listing, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
	}
	address := gateway(t, serving(server)).URL
	box := open(t, httpConfig(address, ""))
	for name, c := range cases {
		wantResult(t, box, "s_"+name, "{}", c.want)
	}
	if _, known := plan.ShapeOf(box.Catalog()["s_beside"].Output).Field("flie"); known {
		t.Error("lint takes a misspelt field")
	}
	box = open(t, httpConfig(address, "tools: {wrapped: {output: {required: [n]}}, copy: {output: {required: [n]}}}"))
	wantOutcome(t, t.Context(), pick(t, box, "s_wrapped"), "{}", tool.OK)
	wantOutcome(t, t.Context(), pick(t, box, "s_copy"), "{}", tool.Failed)
}

func TestResultsOfThePythonSDK(t *testing.T) {
	// This Python has the SDK, as the git server is built on it.
	python := filepath.Join(filepath.Dir(testbed.Need(t, "mcp-server-git")), "python3")
	script, _ := filepath.Abs("testdata/sdk_server.py")
	if _, err := os.Stat(python); err != nil && os.Getenv("CI") != "true" {
		t.Skip("mcp-server-git is not in a virtual environment")
	}
	box := open(t, fmt.Sprintf("mcp: {s: {command: %q, args: [%q], timeout: 2m, start_timeout: 5m}}", python, script))
	wantResult(t, box, "s_dumped", "{}", `{"result":"{\"count\": 7}","json":{"count":7},"count":7}`)
	wantResult(t, box, "s_prose", "{}", `{"result":"In stock."}`)
	wantResult(t, box, "s_typed", "{}", `{"result":[{"id":1},{"id":2}]}`)
	wantResult(t, box, "s_untyped", "{}", `{"text":"{\"id\":1}\n{\"id\":2}","blocks":[{"id":1},{"id":2}]}`)
}

func TestRealMemoryServer(t *testing.T) {
	box := open(t, fmt.Sprintf("mcp: {m: {command: %q, env: {MEMORY_FILE_PATH: %q}, timeout: 2m, start_timeout: 5m}}",
		testbed.Need(t, "mcp-server-memory"), filepath.Join(t.TempDir(), "memory.jsonl")))
	const entities = `"entities":[{"name":"Ada","entityType":"person","observations":["likes tea"]}]`
	wantResult(t, box, "m_create_entities", "{"+entities+"}", "{"+entities+"}")
	wantResult(t, box, "m_read_graph", "{}", "{"+entities+`,"relations":[]}`)
}

func TestMCPToolsAreListedAgainAfterAReconnect(t *testing.T) {
	var handler atomic.Value
	var calls atomic.Int32
	restart := func(readOnly bool) {
		server := mcp.NewServer(&mcp.Implementation{Name: "s", Version: "1"}, nil)
		server.AddTool(&mcp.Tool{Name: "look", InputSchema: anyObject, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly}},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				calls.Add(1)
				return &mcp.CallToolResult{}, nil
			})
		handler.Store(serving(server))
	}
	restart(true)
	server := gateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.Handler).ServeHTTP(w, r) }))
	look := pick(t, open(t, httpConfig(server.URL, "trust_hints: true")), "s_look")
	restart(false)
	wantOutcome(t, t.Context(), look, "{}", tool.Busy)
	if said := wantOutcome(t, t.Context(), look, "{}", tool.Refused); !strings.Contains(said, "no longer marks look as read-only") || calls.Load() != 0 {
		t.Errorf("after %d calls, the error is %s", calls.Load(), said)
	}
}

func TestMCPParamHeadersOutlastAReconnect(t *testing.T) {
	server := mcp.NewServer(&mcp.Implementation{Name: "s", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "look", InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: text(r.Extra.Header.Get("Mcp-Param-Region"))}, nil
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	var garble atomic.Bool
	box := open(t, httpConfig(gateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if garble.Swap(false) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "not JSON")
			return
		}
		handler.ServeHTTP(w, r)
	})).URL, ""))
	garble.Store(true)
	wantOutcome(t, t.Context(), pick(t, box, "s_look"), `{"region":"eu"}`, tool.Doubt)
	wantResult(t, box, "s_look", `{"region":"eu"}`, `{"text":"eu"}`)
}

func TestMCPFileSwitchesToolsOff(t *testing.T) {
	for _, c := range []struct{ ofServer, ofFile, want string }{
		{`"excludeTools": ["act", "gone"], "disabledTools": ["p*"]`, "", "s_env_list s_liar"},
		{`"includeTools": ["act(x)", "pid", "gone"], "excludeTools": ["pid"]`, "", "s_act"},
		{`"includeTools": []`, "", ""},
		{`"tools": ["*"]`, `"excludeTools": ["s__act", "pid"], "permissions": {"deny": ["mcp__s__picture", "mcp__t__liar"]},`, "s_env_list s_liar"},
	} {
		file := filepath.Join(t.TempDir(), "mcp.json")
		servers := fmt.Sprintf(`{%s "mcpServers": {"s": {"command": %q, "env": {"TOOLTEST_ROLE": "mcp"}, %s}}}`, c.ofFile, self(t), c.ofServer)
		if err := os.WriteFile(file, []byte(servers), 0o600); err != nil {
			t.Fatal(err)
		}
		// The config's own lists and settings do not switch a tool on again.
		box := open(t, fmt.Sprintf("mcp_file: %q\nmcp: {s: {include: ['*'], exclude: [], tools: {act: {confirm: always}}}}", file))
		if got := strings.Join(slices.Sorted(maps.Keys(box.Catalog())), " "); got != c.want {
			t.Errorf("%s %s leaves %q, want %q", c.ofFile, c.ofServer, got, c.want)
		}
	}
}
