package walkthrough

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
)

// mcpRole makes the test binary an MCP server on stdio.
const mcpRole = "WALKTHROUGH_MCP"

// echo says who leaks a secret, and then repeats it until the text is long, so
// that wherever the text is cut short, the cut goes through a secret.
func echo(who, secret string, times int) string {
	return who + " got " + strings.Repeat(secret+" ", times)
}

// leakyHTTP answers each call in the way that its path names, with the credentials that it carried.
func leakyHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	how := r.PathValue("how")
	secret := strings.TrimSpace(r.Header.Get("X-Api-Key") + " " + r.URL.Query().Get("token"))
	switch how {
	case "result":
		_ = json.NewEncoder(w).Encode(map[string]string{"said": echo(how, secret, 2), secret: r.URL.String()})
	case "large":
		_, _ = io.WriteString(w, echo(how, secret, 5000))
	case "refused":
		http.Error(w, echo(how, secret, 500), http.StatusForbidden)
	case "broken":
		http.Error(w, echo(how, secret, 500), http.StatusInternalServerError)
	case "moved":
		w.Header().Set("Location", "/login?token="+url.QueryEscape(secret))
		w.WriteHeader(http.StatusTemporaryRedirect)
	case "garbled":
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\r\n\r\n", strings.ReplaceAll(echo(how, url.QueryEscape(secret), 100), " ", "_"))
			conn.Close()
		}
	}
}

// leakyMCP has the secret in its list of tools, its results and its errors.
func leakyMCP(name, secret string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: name, Version: secret}, &mcp.ServerOptions{Instructions: secret})
	for _, how := range []string{"result", "failure", "refusal", "death"} {
		server.AddTool(&mcp.Tool{
			Name: how, Description: echo(name+"-description", secret, 1), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
			InputSchema: json.RawMessage(`{"type": "object", "properties": {"as": {"type": "string", "default": ` + quote(secret) + `}}}`),
		}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := echo(name+"-"+how, secret, 500)
			switch how {
			case "refusal":
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: text}
			case "death":
				fmt.Fprintln(os.Stderr, text, echo(name+"-"+how, secret, 1))
				os.Exit(3)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: how == "failure"}, nil
		})
	}
	return server
}

func serveLeakyStdio() {
	secret := os.Getenv("LOCAL_TOKEN")
	fmt.Fprintln(os.Stderr, echo("local-stderr", secret, 1))
	fmt.Println(echo("local-stdout", secret, 1))
	if os.Getenv(mcpRole) == "dies" {
		fmt.Fprintln(os.Stderr, echo("local-start", secret, 500))
		os.Exit(3)
	}
	_ = leakyMCP("local", secret).Run(context.Background(), &mcp.StdioTransport{})
}

// leakyModel refuses its first call and fails its second, and then plans a step
// for each tool. All that it says holds its credentials.
func leakyModel(tools []string, heard func(prompt string)) func(scripted.Request) scripted.Reply {
	var calls atomic.Int64
	return func(r scripted.Request) scripted.Reply {
		heard(r.Text())
		secret := r.Header.Get("Authorization") + " " + r.Header.Get("X-Org-Token")
		switch n := calls.Add(1); {
		case n == 1:
			return scripted.Reply{Status: http.StatusUnauthorized, Content: echo("model-refusal", secret, 200)}
		case n == 2:
			return scripted.Reply{Status: http.StatusBadGateway, Body: echo("model-outage", secret, 200)}
		case r.Task == wire.TaskReview:
			return rig.Keep()
		case r.Task == wire.TaskLLM:
			return rig.Say(echo("model-text", secret, 2))
		case r.Task == wire.TaskReplan:
			return rig.Say(`{"decision": "unreachable", "reason": ` + quote(echo("model-verdict", secret, 2)) + `}`)
		}
		steps := []string{`{"id": "text", "tool": "llm", "args": {"prompt": "Say something."}}`}
		for _, tool := range tools {
			steps = append(steps, fmt.Sprintf(`{"id": "call_%s", "tool": %q}`, tool, tool))
		}
		return rig.Say(`{"decision": "plan", "reason": ` + quote("A scripted reply: "+echo("model-reason", secret, 2)) + `, "steps": [` + strings.Join(steps, ",") + `]}`)
	}
}
