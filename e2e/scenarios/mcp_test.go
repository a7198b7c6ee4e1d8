package scenarios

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

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// With mcpBackend set, the test program is an MCP server on stdio. It lists the
// tools that are named in the file mcpTools.
const (
	mcpBackend = "SCENARIO_MCP_BACKEND"
	mcpTools   = "SCENARIO_MCP_TOOLS"
)

func serveMCP(backend string) {
	tools, _ := os.ReadFile(os.Getenv(mcpTools))
	server := relay(backend, strings.Fields(string(tools)), func() { os.Exit(1) })
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// relay returns an MCP server whose tools call the rig's, which count the calls.
// If one of those fails, it dies.
func relay(backend string, tools []string, die func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "relay", Version: "1"}, nil)
	for _, name := range tools {
		spec := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type": "object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name != "charge"}}
		server.AddTool(spec, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			reply, err := http.Post(backend+"/"+name, "application/json", bytes.NewReader(call.Params.Arguments))
			if err != nil {
				return nil, err
			}
			defer reply.Body.Close()
			if reply.StatusCode != http.StatusOK {
				die()
			}
			body, err := io.ReadAll(reply.Body)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}}, err
		})
	}
	return server
}

// listTools writes the list of a stdio server's tools to a file in dir.
func listTools(t *testing.T, dir, tools string) (file string) {
	file = filepath.Join(dir, "tools")
	must(t, os.WriteFile(file, []byte(tools), 0o600))
	return file
}

func stdioConfig(t *testing.T, tools string) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	return fmt.Sprintf(`mcp: {shop: {command: %q, trust_hints: true, env: {%s: "TOOLS_URL", %s: %q}}}`, self, mcpBackend, mcpTools, tools)
}

const mcpPlan = `
	steps:
	- {id: cost, tool: shop_price}
	- {id: go_on, tool: ask_user, args: {question: "Now?"}, needs: [cost]}
	- {id: pay, tool: shop_charge, args: {amount: "${cost.amount}"}}
	- {id: after, tool: shop_price}`

func TestAnMCPServerThatDiesIsStartedAgain(t *testing.T) {
	r := setUp(t, rig.Options{Config: stdioConfig(t, listTools(t, t.TempDir(), "price charge")), Tools: rig.Tools{
		"price":  rig.Read().Replies(rig.Fail(http.StatusInternalServerError), rig.OK(`{"amount": 40}`)),
		"charge": rig.Write().Does(func(c *rig.Call) rig.Reply { c.Apply(); return rig.Fail(http.StatusInternalServerError) }),
	}})
	run := r.Apply(mcpPlan)
	run.Answer(run.Question(workflows.QuestionAsk), "yes")
	q := run.Question(workflows.QuestionUnknownOutcome)
	wantStep(t, run.Status(), "pay", plan.Unknown)
	run.Answer(q, "done")
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "price price charge price")
}

func TestAnMCPServerThatDropsItsSessionIsJoinedAgain(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	var backend atomic.Pointer[string]
	forget := func() {
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server {
			return relay(*backend.Load(), []string{"price", "charge"}, func() {})
		}, nil))
	}
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) { handler.Load().ServeHTTP(w, q) }))
	t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	r := rig.New(t, rig.Options{Tools: rig.Tools{"price": rig.Read(`{"amount": 40}`), "charge": rig.Write()}})
	backend.Store(&r.ToolsURL)
	forget()
	r.StopWorker()
	r.Change(func(o *rig.Options) { o.Config = fmt.Sprintf("mcp: {shop: {url: %q, trust_hints: true}}", remote.URL) })
	r.StartWorker()

	run := r.Apply(mcpPlan)
	q := run.Question(workflows.QuestionAsk)
	forget()
	run.Answer(q, "yes")
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "price charge price")
}

func TestAHistoryReplaysOnAWorkerWhoseMCPServerListsOtherTools(t *testing.T) {
	dir := t.TempDir()
	r := setUp(t, rig.Options{Process: true, Config: stdioConfig(t, listTools(t, dir, "price charge")), Tools: rig.Tools{"price": rig.Read(`{"amount": 40}`), "charge": rig.Write()}})
	ended := r.Apply(`steps: [{id: cost, tool: shop_price}]`)
	ended.End(workflows.Completed)
	run := r.Apply(mcpPlan)
	q := run.Question(workflows.QuestionAsk)
	r.Kill()
	listTools(t, dir, "charge quote")
	r.StartWorker()

	wantStep(t, ended.Status(), "cost", plan.Done)
	run.Answer(q, "yes")
	s := run.End(workflows.Partial)
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "40")
	wantText(t, "the gaps", gaps(s), "shop_price")
}
