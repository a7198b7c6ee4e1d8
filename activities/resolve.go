package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	maxFaultBytes    = 2000
	maxQuestionBytes = 4000
	maxOptions       = 50
)

// planFault returns an error in the plan as a message, which the activity reports in its result. It returns an
// error of the blob store unchanged, which fails the activity.
func planFault(field string, err error) (string, error) {
	if isStoreError(err) {
		return "", err
	}
	if field != "" {
		err = fmt.Errorf("%s: %w", field, err)
	}
	return clip.To(err.Error(), maxFaultBytes), nil
}

// prepare checks a call's conditions, then resolves and checks its arguments.
func (a *Activities) prepare(ctx context.Context, in wire.PrepareInput) (out wire.Prepared, err error) {
	out.Step = in.Step
	scope, _ := a.scope(ctx, in.Scope)
	if in.Excepted {
		if item, _ := scope.Lookup("item"); string(item) == "null" {
			out.Skip, out.Excepted = "it depends on a call that a person left out", true
			return out, nil
		}
	}
	if out.Skip, out.Fault, err = checkConditions(scope, in.When...); err != nil || out.Skip+out.Fault != "" {
		return out, err
	}
	args, err := a.resolveArgs(ctx, scope, in)
	if err != nil {
		out.Fault, err = planFault("args", err)
		return out, err
	}
	if in.Gated != nil {
		if err := a.keyCall(ctx, in, args, &out); err != nil || out.Excepted {
			return out, err
		}
	}
	if err = plan.CheckCall(in.Tool, args, in.Rules); err == nil {
		out.Builtin, err = builtinArgs(in.Tool.Name, args)
	}
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	out.Hash = plan.CallHash(in.Tool.Name, args)
	out.Args, err = a.store(ctx, args)
	return out, err
}

// prepareBatch prepares calls until their arguments fill the room for them. A call that is skipped
// or at fault comes back with its step alone, and the run prepares it again in its turn.
func (a *Activities) prepareBatch(ctx context.Context, in []wire.PrepareInput) (out []wire.Prepared, err error) {
	const maxBytes = 64 << 10
	// All are calls of one loop, whose list is decoded once.
	var items []json.RawMessage
	if err := a.loadInto(ctx, in[0].Scope.Values["item"], &items); err != nil {
		return nil, err
	}
	for size := 0; len(out) < len(in) && size < maxBytes; {
		next := in[len(out)]
		next.Scope.Values = maps.Clone(next.Scope.Values)
		next.Scope.Values["item"], next.Scope.Item = wire.Inline(items[next.Scope.Item-1]), 0
		call, err := a.prepare(ctx, next)
		if err != nil {
			return nil, err
		}
		if call.Hash == "" {
			call = wire.Prepared{Step: call.Step}
		}
		out, size = append(out, call), size+len(call.Args.JSON)+call.Args.Bytes
	}
	return out, nil
}

// checkConditions says why a step is skipped, or why that cannot be told.
func checkConditions(scope plan.Scope, conditions ...string) (skip, failure string, err error) {
	for _, when := range conditions {
		if when == "" {
			continue
		}
		if holds, err := scope.Test(when); err != nil {
			failure, err = planFault("when", err)
			return "", failure, err
		} else if !holds {
			return clip.To("when `"+when+"` is false", maxFaultBytes), "", nil
		}
	}
	return "", "", nil
}

// compute works out a step that makes no call.
func (a *Activities) compute(ctx context.Context, in wire.ComputeInput) (out wire.Computed, err error) {
	out.Step = in.Step
	scope, _ := a.scope(ctx, in.Scope)
	if out.Skip, out.Fault, err = checkConditions(scope, in.When...); err != nil || out.Skip+out.Fault != "" {
		return out, err
	}
	result, err := scope.Expand(in.Formula)
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	if out.Result, err = a.store(ctx, result); err == nil && in.InWords {
		out.Text, err = a.asText(ctx, wire.Inline(result))
		out.Text = clip.To(out.Text, maxFaultBytes)
	}
	return out, err
}

func (a *Activities) resolveArgs(ctx context.Context, scope plan.Scope, in wire.PrepareInput) (json.RawMessage, error) {
	if !in.Verbatim.IsZero() {
		args, err := a.load(ctx, in.Verbatim)
		if err != nil {
			return nil, err
		}
		return plan.Canonical(args)
	}
	return scope.Expand(in.Args)
}

// builtinArgs picks out what the workflow needs to run a built-in tool.
func builtinArgs(name string, args json.RawMessage) (*wire.Builtin, error) {
	switch name {
	case plan.ToolAskUser, plan.ToolWait, plan.ToolSubplan, plan.ToolAgent:
	default:
		return nil, nil
	}
	var b wire.Builtin
	if err := json.Unmarshal(args, &b); err != nil {
		return nil, err
	}
	if name == plan.ToolAgent && b.MaxTurns == 0 {
		b.MaxTurns = plan.DefaultAgentTurns
	}
	switch {
	case len(b.Goal) > wire.MaxGoalBytes:
		return nil, fmt.Errorf("the goal is %d bytes, over the limit of %d", len(b.Goal), wire.MaxGoalBytes)
	case len(b.Question) > maxQuestionBytes:
		return nil, fmt.Errorf("the question is %d bytes, over the limit of %d", len(b.Question), maxQuestionBytes)
	case len(b.Options) > maxOptions || len(rawjson.MustEncode(b.Options)) > maxQuestionBytes:
		return nil, fmt.Errorf("a question takes at most %d options, of %d bytes in all", maxOptions, maxQuestionBytes)
	}
	return &b, nil
}

func (a *Activities) judge(ctx context.Context, in wire.JudgeInput) (out wire.Judgement, err error) {
	scope, seen := a.scope(ctx, in.Scope)
	out.Step, out.Expr = in.Step, clip.To(in.Expr, maxFaultBytes)
	if out.Holds, err = scope.Test(in.Expr); err != nil {
		out.Fault, err = planFault("", err)
	} else if !out.Holds {
		out.Seen = seen()
	}
	return out, err
}

func (a *Activities) listItems(ctx context.Context, in wire.ListInput) (out wire.Items, err error) {
	out.Step = in.Step
	scope, _ := a.scope(ctx, in.Scope)
	if out.Skip, out.Fault, err = checkConditions(scope, in.When); err != nil || out.Skip+out.Fault != "" {
		return out, err
	}
	list, err := scope.Eval(in.ForEach)
	var items []json.RawMessage
	switch {
	case err != nil:
	case json.Unmarshal(list, &items) != nil || items == nil:
		err = errors.New("it gives " + clip.To(string(list), 100) + ", which is not a list")
	case len(items) > in.MaxItems:
		err = fmt.Errorf("the list has %d items, more than max_items (%d), so none was run; in a script, that limit is max_tool_calls", len(items), in.MaxItems)
	}
	if err != nil {
		out.Fault, err = planFault("for_each", err)
		return out, err
	}
	out.Count = len(items)
	out.List, err = a.store(ctx, list)
	return out, err
}

// conclude writes the run's answer.
func (a *Activities) conclude(ctx context.Context, in wire.ConcludeInput) (out wire.Conclusion, err error) {
	if in.Template != "" {
		scope, _ := a.scope(ctx, in.Scope)
		out.Answer, err = scope.Text(in.Template)
	} else {
		out.Answer, err = a.asText(ctx, in.Last)
	}
	if in.LeftOut || !in.Changes.IsZero() {
		out.Answer, err = a.checkAnswer(ctx, in, out.Answer, err)
	}
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	if whole := rawjson.MustEncode(out.Answer); len(whole) > wire.MaxInlineBytes {
		out.Answer = clip.To(out.Answer, wire.MaxInlineBytes/2)
		out.Whole, err = a.store(ctx, whole)
	}
	return out, err
}

// asText gives a result as JSON, or as its text if that is all that it holds.
func (a *Activities) asText(ctx context.Context, v wire.Value) (string, error) {
	data, err := a.load(ctx, v)
	if err != nil || data == nil {
		return "", err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) == nil && len(fields) == 1 && fields["text"] != nil {
		data = fields["text"]
	}
	var text *string
	if json.Unmarshal(data, &text) == nil && text != nil {
		return *text, nil
	}
	data, err = plan.Canonical(data)
	return string(data), err
}
