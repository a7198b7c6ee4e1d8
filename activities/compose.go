package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	// bytesPerToken is on the low side for English and JSON, so that a prompt
	// fitted with it seldom overflows.
	bytesPerToken = 3
	// The most that a prompt takes: with a known window, with an unknown one, and
	// for an agent, whose history is trimmed to 50,000 tokens.
	maxPromptBytes     = 400 << 10
	defaultPromptBytes = 128 << 10
	agentPromptBytes   = 50_000 * bytesPerToken
)

// compose builds a prompt, picks its model, and fits the one to the other.
func (a *Activities) compose(ctx context.Context, in wire.ComposeInput) (out wire.Composed, err error) {
	out.Settings = a.settings[fingerprint.Models]
	if err := requireSettings(ctx, in.Settings, out.Settings); err != nil {
		return out, err
	}
	build, err := a.promptBuilder(ctx, in)
	if err != nil {
		return out, err
	}
	budget := maxPromptBytes
	if in.Task == wire.TaskAgent {
		budget = agentPromptBytes
	}
	whole, err := build(budget)
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	out.Unfitted = model.PromptSize(whole)
	choice := a.pick(in.Task, out.Unfitted, in.Setbacks)
	endpoint, window := a.config.Models[choice.Model], a.window(choice.Model)
	out.Route, out.Price, out.Timeout = choice.Route, endpoint.Price, choice.Timeout
	if choice.Model == "" {
		// The call will be blocked, and the run will ask a person to fix the config.
		out.MaxOutput, out.Timeout = 1, plan.DefaultTimeout
	} else {
		usual := cmp.Or(choice.MaxTokens, a.models[choice.Model].OutputTokens())
		wanted := max(usual, in.MinOutput)
		out.MaxOutput, out.OutputCap = min(wanted, cmp.Or(choice.MaxTokens, wanted)), choice.MaxTokens
	}
	if window > 0 {
		out.MaxOutput = min(out.MaxOutput, max(window/2, window-out.Unfitted/bytesPerToken))
		budget = min(budget, (window-out.MaxOutput)*bytesPerToken)
	} else if in.Task != wire.TaskAgent {
		budget = defaultPromptBytes
	}

	// Each bound is tried in turn, the tightest first. The run's tokens and an
	// earlier overflow give way if the prompt cannot be made that short.
	bounds := []int{min(budget, in.TokensLeft/2), budget}
	if in.MaxBytes > 0 {
		bounds = []int{min(bounds[0], in.MaxBytes), min(budget, in.MaxBytes), min(budget, in.MaxBytes*3/2), min(budget, 2*in.MaxBytes-1)}
	}
	var prompt wire.Prompt
	for _, bound := range bounds {
		if out.Unfitted <= bound {
			prompt, err = whole, nil
		} else {
			prompt, err = build(bound)
		}
		if !errors.Is(err, planner.ErrTooLarge) {
			break
		}
	}
	if errors.Is(err, planner.ErrTooLarge) {
		err = fmt.Errorf("the prompt is over the context window of %s, even at its shortest: use a model with a larger window, or shorten the goal and the instructions", endpoint.Name)
	}
	if err != nil {
		out.Fault, err = planFault("", err)
		return out, err
	}
	out.Bytes = model.PromptSize(prompt)
	out.MaxInput = model.MaxInput(prompt)
	out.Prompt.Value, err = a.store(ctx, rawjson.MustEncode(prompt))
	return out, err
}

func (a *Activities) pick(task string, promptBytes int, setbacks []wire.Setback) model.Choice {
	return a.config.Routing.Pick(a.config.Models, task, promptBytes/bytesPerToken, setbacks)
}

func (a *Activities) reroute(ctx context.Context, in wire.RerouteInput) (wire.Route, error) {
	return a.pick(in.Task, in.Bytes, in.Setbacks).Route, requireSettings(ctx, in.Settings, a.settings[fingerprint.Models])
}

// window returns a model's context window in tokens, or 0 if it is unknown.
func (a *Activities) window(key string) int {
	if reported, ok := a.windows.Load(key); ok {
		return reported.(int)
	}
	return a.config.Models[key].ContextWindow
}

// jobArgs are the arguments of an llm or agent step.
type jobArgs struct {
	Prompt string          `json:"prompt"`
	Task   string          `json:"task,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
}

func (a *Activities) promptBuilder(ctx context.Context, in wire.ComposeInput) (func(maxBytes int) (wire.Prompt, error), error) {
	if in.Briefing != nil {
		p, err := a.preset(ctx, in.Briefing.Setup.Preset)
		if err != nil {
			return nil, err
		}
		compose := planner.Compose
		if p.Compose != nil {
			compose = p.Compose
		}
		briefing, err := a.briefing(ctx, in.Task, in.Briefing)
		return func(maxBytes int) (wire.Prompt, error) {
			return planner.WithLessons(compose, briefing, in.Briefing.Setup.Lessons, maxBytes)
		}, err
	}
	var args jobArgs
	if err := a.loadInto(ctx, in.Job.Args, &args); err != nil {
		return nil, err
	}
	history, err := a.history(ctx, in.Job.Turns)
	if in.Task == wire.TaskAgent {
		return func(maxBytes int) (wire.Prompt, error) {
			return planner.Agent(args.Task, in.Job.Tools, args.Schema, history, in.Job.Last, maxBytes)
		}, err
	}
	for i := range history {
		history[i] = wire.Message{Role: history[i].Role, Content: clip.To(history[i].Content, maxFaultBytes)}
	}
	return func(maxBytes int) (wire.Prompt, error) {
		prompt, err := planner.LLM(args.Prompt, args.Schema, maxBytes-model.PromptSize(wire.Prompt{Messages: history}))
		prompt.Messages = append(prompt.Messages, history...)
		return prompt, err
	}, err
}

func (a *Activities) history(ctx context.Context, turns []wire.Turn) ([]wire.Message, error) {
	messages := make([]wire.Message, len(turns))
	for i, turn := range turns {
		var err error
		switch {
		case !turn.Message.IsZero():
			err = a.loadInto(ctx, turn.Message, &messages[i])
		case turn.CallID == "":
			messages[i] = wire.Message{Role: "user", Content: turn.Note}
		case turn.Result.IsZero():
			messages[i] = wire.Message{Role: "tool", ToolCallID: turn.CallID, Content: string(rawjson.MustEncode(map[string]string{"error": turn.Note}))}
		default:
			var result json.RawMessage
			result, err = a.load(ctx, turn.Result)
			messages[i] = wire.Message{Role: "tool", ToolCallID: turn.CallID, Content: string(result)}
		}
		if err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func (a *Activities) briefing(ctx context.Context, task string, b *wire.Briefing) (planner.Briefing, error) {
	out := planner.Briefing{
		Task: task, Goal: b.Goal, Instructions: b.Setup.Instructions, Tools: b.Setup.Tools, Rules: plan.Denials(b.Setup.Rules), Plan: b.Plan,
		Failures: b.Failures, Edits: b.Edits, Feedback: b.Feedback, Limits: b.Setup.Limits, Used: b.Used, Replans: b.Replans,
		Explore: b.Explore, Queries: b.Queries, Findings: b.Findings,
		StartedAt: b.StartedAt.Local(), Now: b.Now.Local(), Script: b.Script, After: b.After,
	}
	lazy := func(v wire.Value) func() (json.RawMessage, error) {
		if v.IsZero() {
			return nil
		}
		return func() (json.RawMessage, error) { return a.load(ctx, v) }
	}
	for _, s := range b.Steps {
		// The calls of a loop that went well are in the loop's own result.
		if !s.Member || s.Status.Broken() || s.Status == plan.Unknown {
			out.Outcomes = append(out.Outcomes, planner.Outcome{
				ID: s.ID, Tool: s.Tool, Status: s.Status, Error: s.Error, Args: lazy(s.Args), Result: lazy(s.Result), Items: lazy(s.Items),
			})
		}
	}
	for _, read := range b.AheadToReview {
		out.Ahead = append(out.Ahead, planner.Outcome{ID: read.Step, Tool: read.Tool, Args: lazy(read.Args), Result: lazy(*b.Ahead[read.Hash])})
	}
	if task == wire.TaskReview || !b.Shown.IsZero() {
		if err := a.addChanges(ctx, b, &out); err != nil {
			return out, err
		}
	}
	if b.Draft.IsZero() {
		return out, nil
	}
	var draft wire.Message
	err := a.loadInto(ctx, b.Draft, &draft)
	out.Draft = draft.Content
	return out, err
}
