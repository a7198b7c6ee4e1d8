package mcptool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// KeyField is the field of a call's _meta that holds its idempotency key.
const KeyField = "planward/idempotency-key"

// Tool returns the tool that List gave under that name, described by spec.
func (s *Server) Tool(name string, spec plan.Tool) tool.Tool {
	return tool.New(spec, (&remote{s, name, spec, find(s.listed, name)}).call)
}

type remote struct {
	server *Server
	name   string
	spec   plan.Tool
	// listed is what the server first said of the tool.
	listed plan.Tool
}

func (r *remote) call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	server := r.server.options.Name
	session, err := r.server.session(ctx)
	if errors.Is(err, tool.ErrSignIn) {
		return nil, &tool.Error{Outcome: tool.Refused, Err: err}
	} else if err != nil {
		return nil, tool.Errorf(tool.Busy, "cannot reach the MCP server %s: %s", server, r.server.options.redactor().Text(err.Error()))
	}
	if !r.spec.Writes() && r.listed.Effect == plan.Read && find(session.tools, r.name).Effect == plan.Write {
		return nil, tool.Errorf(tool.Refused, "the MCP server %s no longer marks %s as read-only, so it was not called: restart the worker to use it as a write", server, r.name)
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
	return tool.Excerpt(r.server.options.redactor().Text(text))
}

func (r *remote) result(raw json.RawMessage) (json.RawMessage, error) {
	var reply reply
	if err := json.Unmarshal(raw, &reply); err != nil {
		return nil, tool.Errorf(tool.Doubt, "the reply is not a tool result: %w", err)
	}
	switch {
	case reply.Type == "input_required":
		return nil, tool.Errorf(tool.Failed, "the tool asks for input in mid-call, which a plan cannot give: pass all that it needs as arguments")
	case reply.IsError:
		said := reply.blocks().texts
		if reply.isStructured() {
			said = append(withoutCopies(said, reply.Structured), string(reply.Structured))
		}
		return nil, tool.Errorf(tool.Failed, "%s", cmp.Or(r.excerpt(strings.Join(said, "\n")), "the tool reported an error"))
	case !utf8.Valid(raw):
		return nil, tool.Errorf(tool.Failed, "the tool ran, but its reply is not UTF-8, which MCP requires")
	}
	result, err := reply.result()
	if err != nil {
		return nil, err
	}
	if reply.isStructured() {
		if err := r.check(reply.Structured, result); err != nil {
			return nil, tool.Errorf(tool.Failed, "the tool ran, but its result does not fit its output schema: %s", r.excerpt(err.Error()))
		}
	}
	return r.server.options.SignIn.Redactor(nil).JSON(result), nil
}

// check holds structured content to the server's schema. A schema from the config replaces that, and may describe the added fields.
func (r *remote) check(structured, result json.RawMessage) error {
	if bytes.Equal(r.spec.Output, resultSchema(r.listed.Output)) {
		if plan.ShapeOf(r.listed.Output) == nil {
			return nil
		}
		return plan.CheckValue(r.listed.Output, structured)
	}
	if len(r.spec.Output) == 0 || plan.CheckValue(r.spec.Output, structured) == nil {
		return nil
	}
	return plan.CheckValue(r.spec.Output, result)
}
