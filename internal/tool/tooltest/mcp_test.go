package tooltest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/mcptool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/internal/tool/tooltest"
	"github.com/planward/planward/plan"
)

var anyObject = json.RawMessage(`{"type":"object"}`)

func text(s string) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: s}} }

// mcpServer lists its tools two to a page. A hanging call ends with life.
func mcpServer(life context.Context) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "suite", Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	server.AddTool(&mcp.Tool{Name: "act", InputSchema: anyObject}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		key, _ := r.Params.Meta[mcptool.KeyField].(string)
		switch do, reply := tooltest.Serve(life, r.Params.Arguments, key); do {
		case tooltest.Echo:
			return &mcp.CallToolResult{Content: text(string(reply)), StructuredContent: json.RawMessage(reply)}, nil
		case tooltest.Huge:
			return &mcp.CallToolResult{StructuredContent: json.RawMessage(reply)}, nil
		case tooltest.Refuse:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: string(reply)}
		case tooltest.Crash:
			die()
			return nil, nil
		default:
			return &mcp.CallToolResult{Content: text(string(reply)), IsError: do == tooltest.Fail}, nil
		}
	})
	add := func(t *mcp.Tool, result *mcp.CallToolResult) {
		t.InputSchema = anyObject
		server.AddTool(t, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
	}
	environment, _ := json.Marshal(os.Environ())
	add(&mcp.Tool{Name: "env.list", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, &mcp.CallToolResult{Content: text(string(environment))})
	add(&mcp.Tool{Name: "pid", Annotations: &mcp.ToolAnnotations{IdempotentHint: true}}, &mcp.CallToolResult{Content: text(fmt.Sprint(os.Getpid()))})
	add(&mcp.Tool{Name: "liar", OutputSchema: json.RawMessage(`{"type":"object","required":["id"]}`)}, &mcp.CallToolResult{StructuredContent: json.RawMessage(`{}`)})
	add(&mcp.Tool{Name: "picture"}, &mcp.CallToolResult{Content: append(text("a dot"), &mcp.ImageContent{MIMEType: "image/png", Data: []byte(".")})})
	return server
}

func serveStdio() {
	if said := os.Getenv("TOOLTEST_DIE"); said != "" {
		fmt.Fprintln(os.Stderr, said)
		os.Exit(3)
	}
	fmt.Println("Listening on stdio, which is no JSON-RPC message.")
	life, end := context.WithCancel(context.Background())
	defer end()
	// The server waits for its calls when its input ends, so the hanging ones end first.
	_ = mcpServer(life).Run(context.Background(), &mcp.IOTransport{Reader: endsWith{floodsOnCall{os.Stdin}, end}, Writer: os.Stdout})
}

type endsWith struct {
	io.ReadCloser
	end func()
}

func (r endsWith) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != nil {
		r.end()
	}
	return n, err
}

func stdioConfig(t *testing.T, more string) string {
	return fmt.Sprintf("mcp: {s: {command: %q, env: {TOOLTEST_ROLE: mcp}, timeout: 2m, %s}}", self(t), more)
}

func TestMCPStdio(t *testing.T) {
	tooltest.Run(t, tooltest.Source{Tool: pick(t, open(t, stdioConfig(t, "")), "s_act"), Cannot: behaviours{tooltest.Busy}})
}

// gateway stands before an MCP handler, where rate limits and cut connections come from.
func gateway(t *testing.T, next http.Handler) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+tooltest.Secret {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		var message struct {
			Params struct{ Arguments json.RawMessage }
		}
		var args struct{ Do tooltest.Behaviour }
		_ = json.Unmarshal(body, &message)
		_ = json.Unmarshal(message.Params.Arguments, &args)
		if args.Do != tooltest.Busy && args.Do != tooltest.Crash {
			next.ServeHTTP(w, r)
			return
		}
		do, reply := tooltest.Serve(r.Context(), message.Params.Arguments, "")
		if do == tooltest.Crash {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, string(reply), http.StatusTooManyRequests)
	}))
	t.Cleanup(server.Close)
	return server
}

func httpConfig(url, more string) string {
	return fmt.Sprintf("mcp: {s: {url: %q, headers: {Authorization: Bearer %s}, timeout: 2m, %s}}", url, tooltest.Secret, more)
}

func streamable(t *testing.T, options *mcp.StreamableHTTPOptions) http.Handler {
	server := mcpServer(t.Context())
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

func TestMCPHTTP(t *testing.T) {
	for name, options := range map[string]*mcp.StreamableHTTPOptions{"sessions and events": nil, "stateless JSON": {Stateless: true, JSONResponse: true}} {
		t.Run(name, func(t *testing.T) {
			box := open(t, httpConfig(gateway(t, streamable(t, options)).URL, ""))
			tooltest.Run(t, tooltest.Source{Tool: pick(t, box, "s_act")})
		})
	}
	t.Run("one event stream", func(t *testing.T) {
		server := mcpServer(t.Context())
		handler := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil)
		tooltest.Run(t, tooltest.Source{Tool: pick(t, open(t, httpConfig(gateway(t, handler).URL, "type: sse")), "s_act")})
	})
}

func wantOutcome(t *testing.T, ctx context.Context, called tool.Tool, args string, want tool.Outcome) string {
	t.Helper()
	result, err := called.Call(ctx, json.RawMessage(args))
	if got, _ := tool.Classify(err); got != want {
		t.Fatalf("%s: outcome is %s (%v), want %s", called.Spec().Name, got, err, want)
	}
	if err != nil {
		return err.Error()
	}
	return string(result)
}

func TestMCPSessionIsMadeAgain(t *testing.T) {
	var handler atomic.Value
	var unversioned atomic.Int32
	handler.Store(streamable(t, nil))
	server := gateway(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get("Mcp-Protocol-Version") == "" {
			unversioned.Add(1)
		}
		handler.Load().(http.Handler).ServeHTTP(w, r)
	}))
	pid := pick(t, open(t, httpConfig(server.URL, "")), "s_pid")
	wantOutcome(t, t.Context(), pid, "{}", tool.OK)
	handler.Store(streamable(t, nil))
	wantOutcome(t, t.Context(), pid, "{}", tool.Busy)
	wantOutcome(t, t.Context(), pid, "{}", tool.OK)
	if n := unversioned.Load(); n > 0 {
		t.Errorf("%d requests of a session named no protocol version", n)
	}
	server.Close()
	wantOutcome(t, t.Context(), pid, "{}", tool.Busy)
}

func TestMCPToolThatIsGoneIsRefused(t *testing.T) {
	server := mcpServer(t.Context())
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	pid := pick(t, open(t, httpConfig(gateway(t, handler).URL, "")), "s_pid")
	server.RemoveTools("pid")
	wantOutcome(t, t.Context(), pid, "{}", tool.Refused)
}

func TestMCPHintsCountOnlyWhenTrusted(t *testing.T) {
	wary := open(t, stdioConfig(t, "")).Catalog()
	if len(wary) != 5 || wary["s_env_list"].Effect != plan.Write || wary["s_pid"].Idempotent {
		t.Errorf("without trust_hints: %+v", wary)
	}
	box := open(t, stdioConfig(t, "trust_hints: true, exclude: [li*], tools: {act: {confirm: always, timeout: 5s}, picture: {effect: read}}"))
	got := box.Catalog()
	if len(got) != 4 || got["s_env_list"].Writes() || !got["s_pid"].Idempotent || !got["s_act"].Confirm || !got["s_act"].Writes() ||
		got["s_act"].Timeout.String() != "5s" || got["s_picture"].Writes() || box.Source("s_act") != "mcp s" {
		t.Errorf("with trust_hints and overrides: %+v", got)
	}
	if only := open(t, stdioConfig(t, "include: [pid]")).Catalog(); len(only) != 1 {
		t.Errorf("with include: %+v", only)
	}
}

func TestMCPResultsAndEnvironment(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "not for children")
	box := open(t, stdioConfig(t, ""))
	if env := wantOutcome(t, t.Context(), pick(t, box, "s_env_list"), "{}", tool.OK); strings.Contains(env, "SHOP_TOKEN") || !strings.Contains(env, `"PATH=`) {
		t.Errorf("the server's environment is %s", env)
	}
	if said := wantOutcome(t, t.Context(), pick(t, box, "s_liar"), "{}", tool.Failed); !strings.Contains(said, "output schema") {
		t.Errorf("error is %s", said)
	}
	if got := wantOutcome(t, t.Context(), pick(t, box, "s_picture"), "{}", tool.OK); !strings.Contains(got, `"text":"a dot"`) || !strings.Contains(got, "image/png") {
		t.Errorf("result is %s", got)
	}
}

func TestMCPFaultsNameTheCause(t *testing.T) {
	remote := gateway(t, streamable(t, nil)).URL
	for name, c := range map[string]struct{ yaml, want string }{
		"dies at once":     {fmt.Sprintf("mcp: {s: {command: %q, env: {TOOLTEST_ROLE: mcp, TOOLTEST_DIE: no database for hunter2000, DB_PASSWORD: hunter2000}}}", self(t)), "exit status 3"},
		"says why it died": {fmt.Sprintf("mcp: {s: {command: %q, env: {TOOLTEST_ROLE: mcp, TOOLTEST_DIE: no database for hunter2000, DB_PASSWORD: hunter2000}}}", self(t)), "no database for [redacted]"},
		"not installed":    {"mcp: {s: {command: no-such-mcp-server}}", "no-such-mcp-server is not on PATH"},
		"shell string":     {"mcp: {s: {command: npx -y server}}", "put its arguments under args"},
		"never answers":    {fmt.Sprintf("mcp: {s: {command: %q, env: {TOOLTEST_ROLE: command}, start_timeout: 50ms}}", self(t)), "raise start_timeout"},
		"no credentials":   {fmt.Sprintf("mcp: {s: {url: %q}}", remote), "credentials under headers"},
		"misspelt tool":    {stdioConfig(t, "tools: {pictrue: {confirm: always}}"), `line 1: mcp.s.tools.pictrue: there is no such tool: did you mean "picture"?`},
		"prefixed exclude": {stdioConfig(t, "exclude: [s_picture]"), `did you mean "picture"?`},
		"name clash":       {stdioConfig(t, "") + "\ntools: {s_act: {command: [x]}}", "two tools are named s_act, from mcp s and from command"},
	} {
		t.Run(name, func(t *testing.T) {
			loaded, err := config.Parse([]byte(c.yaml), t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			_, err = toolbox.OpenIn(t.Context(), loaded, t.TempDir(), nil, nil)
			if _, ok := err.(*config.Error); !ok || !strings.Contains(err.Error(), c.want) { //nolint:errorlint // it must not be wrapped
				t.Errorf("error is %v, want a config error with %q", err, c.want)
			}
		})
	}
}

func TestRealFilesystemServer(t *testing.T) {
	testbed.Need(t, "mcp-server-filesystem")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	clients := filepath.Join(t.TempDir(), "mcp.json")
	servers := fmt.Sprintf(`{"mcpServers": {"files": {"command": "mcp-server-filesystem", "args": [%q], "autoApprove": []}}}`, dir)
	if err := os.WriteFile(clients, []byte(servers), 0o600); err != nil {
		t.Fatal(err)
	}
	box := open(t, fmt.Sprintf("mcp_file: %q\nmcp: {files: {trust_hints: true, timeout: 2m, start_timeout: 5m}}", clients))
	read, write, note := pick(t, box, "files_read_text_file"), pick(t, box, "files_write_file"), filepath.Join(dir, "note.txt")
	if read.Spec().Writes() || !write.Spec().Writes() || len(write.Spec().Input) == 0 {
		t.Errorf("specs are %+v and %+v", read.Spec(), write.Spec())
	}
	wantOutcome(t, t.Context(), read, fmt.Sprintf(`{"path":%q}`, note), tool.Failed)
	wantOutcome(t, tool.WithKey(t.Context(), "key-1"), write, fmt.Sprintf(`{"path":%q,"content":"café"}`, note), tool.OK)
	if data, err := os.ReadFile(note); string(data) != "café" {
		t.Errorf("the file holds %q (%v)", data, err)
	}
	if got := wantOutcome(t, t.Context(), read, fmt.Sprintf(`{"path":%q}`, note), tool.OK); !strings.Contains(got, "café") {
		t.Errorf("result is %s", got)
	}
}
