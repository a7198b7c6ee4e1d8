package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// KeyField is the field of a call's _meta that holds its idempotency key.
const KeyField = "planward/idempotency-key"

// Tool returns the server's tool of that name, described by spec.
func (s *Server) Tool(name string, spec plan.Tool) tool.Tool {
	return tool.New(spec, (&remote{s, name, spec}).call)
}

type remote struct {
	server *Server
	name   string
	spec   plan.Tool
}

func (r *remote) call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	server := r.server.options.Name
	session, err := r.server.session(ctx)
	if err != nil {
		return nil, tool.Errorf(tool.Busy, "cannot reach the MCP server %s: %w", server, err)
	}
	params := &mcp.CallToolParams{Name: r.name, Arguments: args}
	call := &attempt{write: r.spec.Writes()}
	if key := tool.Key(ctx); key != "" {
		params.Meta, call.write = mcp.Meta{KeyField: key}, true
	}
	_, err = session.client.CallTool(context.WithValue(ctx, callKey{}, call), params)
	session.forget(call)
	if reply := call.reply.Load(); reply != nil {
		if reply.Error != nil {
			return nil, r.failure(reply.Error)
		}
		return r.result(reply.Result)
	}
	if err == nil {
		return nil, tool.Errorf(tool.Doubt, "the reply of the MCP server %s was lost", server)
	}
	if known, ok := errors.AsType[*tool.Error](err); ok {
		return nil, known
	}
	if ctx.Err() == nil {
		session.retire()
	}
	if !call.sent.Load() {
		return nil, tool.Errorf(tool.Busy, "not sent to the MCP server %s: %w", server, session.explain(err))
	}
	return nil, tool.Errorf(tool.Doubt, "no reply from the MCP server %s: %w", server, session.explain(err))
}

// aboutOutput matches the "invalid params" that some SDKs send after the tool has run.
var aboutOutput = regexp.MustCompile(`(?i)output (schema|validation)|structured content|tools/call result`)

func (r *remote) failure(err error) error {
	if errors.Is(err, errOversize) {
		return tool.TooLarge()
	}
	outcome := tool.Doubt
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok {
		switch wire.Code {
		case jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams:
			outcome = tool.Refused
			if aboutOutput.MatchString(wire.Message) {
				outcome = tool.Failed
			}
		}
	}
	return tool.Errorf(outcome, "MCP server %s: %s", r.server.options.Name, r.excerpt(err.Error()))
}

func (r *remote) excerpt(text string) string {
	return tool.Excerpt(r.server.options.Redactor.Text(text))
}

type reply struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
	IsError    bool              `json:"isError"`
	Type       string            `json:"resultType"`
}

// result gives the structured content, else the text as JSON, else {"text": …}.
func (r *remote) result(raw json.RawMessage) (json.RawMessage, error) {
	var reply reply
	if err := json.Unmarshal(raw, &reply); err != nil {
		return nil, tool.Errorf(tool.Doubt, "the reply is not a tool result: %w", err)
	}
	texts, others := reply.split()
	text := strings.Join(texts, "\n")
	structured := len(reply.Structured) > 0 && string(reply.Structured) != "null"
	switch {
	case reply.Type == "input_required":
		return nil, tool.Errorf(tool.Failed, "the tool asks for input in mid-call, which a plan cannot give: pass all that it needs as arguments")
	case reply.IsError && text == "":
		return nil, tool.Errorf(tool.Failed, "the tool reported an error %s", r.excerpt(string(reply.Structured)))
	case reply.IsError:
		return nil, tool.Errorf(tool.Failed, "%s", r.excerpt(text))
	case structured:
		result, err := tool.Result(reply.Structured)
		if err == nil && len(r.spec.Output) > 0 {
			if err := plan.CheckValue(r.spec.Output, result); err != nil {
				return nil, tool.Errorf(tool.Failed, "the tool ran, but its result does not fit its output schema: %s", r.excerpt(err.Error()))
			}
		}
		return result, err
	case len(others) > 0:
		return tool.Result(rawjson.MustEncode(struct {
			Text    string            `json:"text"`
			Content []json.RawMessage `json:"content"`
		}{text, others}))
	}
	return tool.Result([]byte(text))
}

// split parts the text of a reply from its images, links and the like.
func (r reply) split() (texts []string, others []json.RawMessage) {
	for _, raw := range r.Content {
		var block struct {
			Type, Text string
			Resource   struct{ Text string }
		}
		switch err := json.Unmarshal(raw, &block); {
		case err == nil && block.Type == "text":
			texts = append(texts, block.Text)
		case err == nil && block.Resource.Text != "":
			texts = append(texts, block.Resource.Text)
		default:
			others = append(others, raw)
		}
	}
	return texts, others
}
