package activities

import (
	"context"
	"encoding/json"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// interpret reads the model's reply to an llm or agent step.
func (a *Activities) interpret(ctx context.Context, in wire.InterpretInput) (out wire.Interpreted, err error) {
	var args jobArgs
	var reply wire.Message
	if err := a.loadInto(ctx, in.Args, &args); err != nil {
		return out, err
	}
	if err := a.loadInto(ctx, in.Reply, &reply); err != nil {
		return out, err
	}
	if in.Task == wire.TaskAgent && len(reply.ToolCalls) > 0 {
		out.Calls, err = a.agentCalls(ctx, reply.ToolCalls)
		return out, err
	}
	result, err := planner.Result(reply.Content, args.Schema)
	if err == nil && in.Task == wire.TaskAgent {
		result, err = a.withCalls(ctx, result, in.Calls)
	}
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	out.Result, err = a.store(ctx, result)
	return out, err
}

func (a *Activities) agentCalls(ctx context.Context, asked []wire.ToolCall) ([]wire.AgentCall, error) {
	calls := make([]wire.AgentCall, len(asked))
	for i, call := range asked {
		calls[i] = wire.AgentCall{ID: call.ID, Tool: clip.To(call.Name, 200)}
		args, err := plan.Canonical(json.RawMessage(call.Arguments))
		if err != nil || args[0] != '{' {
			calls[i].Fault = "the arguments are not a JSON object"
		} else if calls[i].Args, err = a.store(ctx, args); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// withCalls adds the calls that an agent really made to its result, in place of
// any that the model claims.
func (a *Activities) withCalls(ctx context.Context, result json.RawMessage, made []wire.AgentCall) (json.RawMessage, error) {
	type call struct {
		Tool string          `json:"tool"`
		Args json.RawMessage `json:"args"`
	}
	calls := make([]call, len(made))
	for i, c := range made {
		args, err := a.load(ctx, c.Args)
		if err != nil {
			return nil, err
		}
		calls[i] = call{c.Tool, args}
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(result, &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{"value": result}
	}
	fields["calls"] = rawjson.MustEncode(calls)
	return rawjson.MustEncode(fields), nil
}
