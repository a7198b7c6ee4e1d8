package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxRepairs bounds the times that a faulty reply goes back to the model.
	maxRepairs = 2
	// maxRefits bounds the attempts with more room or less context.
	maxRefits = 2
	// maxSetbacks bounds the failures that may move a call to another model.
	maxSetbacks = 12
	// leastOutput is the least room for a reply that is worth asking for.
	leastOutput = 256
	causeExpect = "expect"
)

// modelCall is what a model call keeps between attempts, and while it is blocked.
type modelCall struct {
	Attempt   int            `json:"attempt,omitempty"`
	Setbacks  []wire.Setback `json:"setbacks,omitempty"`
	MaxBytes  int            `json:"max_bytes,omitempty"`
	MinOutput int            `json:"min_output,omitempty"`
	// Model and Bytes are those of the latest attempt.
	Model string `json:"model,omitempty"`
	Bytes int    `json:"bytes,omitempty"`
}

// A modelReply has a reply, or one reason why there is none.
type modelReply struct {
	reply    wire.Value
	attempts int
	// blocked needs a person, held is a limit, and fault is a model that cannot do it.
	blocked, held, fault string
}

func blockedQuestion(cause string) Question {
	return Question{
		Kind: QuestionBlocked, Options: []string{"retry", "stop"},
		Text: "The model cannot be used: " + cause + "\nAnswer retry once that is fixed, or stop to end the run.",
	}
}

// callModel makes one model call, however many attempts that takes.
func (r *run) callModel(ctx workflow.Context, call *modelCall, step string, what wire.ComposeInput) (got modelReply) {
	var tries retries
	for refits, cutAt := 0, 0; ; {
		in, prompt, stopped := r.composeAttempt(ctx, call, step, what, &got)
		if stopped {
			return got
		}
		if in.MaxOutput <= cutAt {
			got.fault = fmt.Sprintf("the model's reply was cut off at %d tokens, and its context window and the limits leave room for no more", cutAt)
			return got
		}
		out, lost := r.attemptModel(ctx, in)
		call.Attempt++
		got.attempts++
		capped := out.Outcome == wire.ModelCutOff && prompt.OutputCap > 0 && in.MaxOutput >= prompt.OutputCap
		switch {
		case out.Outcome == wire.ModelOK:
			call.Attempt, got.reply = 0, out.Reply
			return got
		case r.stopping():
			got.held = "the run stopped"
			return got
		// Routing moves a call at its second cut. At the user's cap there can be no
		// second try, so the one cut counts twice.
		case !lost && !out.Throttled && r.reroute(ctx, call, what.Task, string(out.Outcome)),
			capped && r.reroute(ctx, call, what.Task, string(out.Outcome)):
			tries, refits, cutAt, call.MaxBytes = retries{}, 0, 0, 0
			continue
		case capped:
			got.fault = fmt.Sprintf("the model's reply was cut off at its max_output_tokens of %d: raise that, or ask for less", prompt.OutputCap)
			return got
		}
		switch out.Outcome {
		case wire.ModelDown:
			wait, again := tries.next(lost, out.Throttled, out.RetryAfter.Std())
			if again {
				r.backOff(ctx, wait, "the model")
				continue
			}
			out.Error = fmt.Sprintf("%s (after %d attempts)", out.Error, got.attempts)
			fallthrough
		case wire.ModelBlocked:
			call.Setbacks, got.blocked = nil, out.Error
			return got
		case wire.ModelCutOff:
			cutAt, call.MinOutput = in.MaxOutput, 2*in.MaxOutput
			got.fault = fmt.Sprintf("the model's reply was cut off, even with room for %d tokens: raise the model's max_output_tokens, or ask for less", in.MaxOutput)
		case wire.ModelOverflow:
			call.MaxBytes = prompt.Bytes / 2
			got.fault = "the prompt is over the model's context window, even shortened: " + out.Error
		default:
			got.fault = out.Error
		}
		if refits++; refits > maxRefits || out.Outcome == wire.ModelNoTools {
			return got
		}
		got.fault = ""
	}
}

// composeAttempt builds the prompt and waits for room to send it. If there is
// none, it says why in got and reports that the call has stopped.
func (r *run) composeAttempt(ctx workflow.Context, call *modelCall, step string, what wire.ComposeInput, got *modelReply) (in wire.ModelInput, prompt wire.Composed, stopped bool) {
	what.Setbacks, what.MaxBytes, what.MinOutput = slices.Clone(call.Setbacks), call.MaxBytes, call.MinOutput
	what.TokensLeft, what.Settings = r.Setup.Limits.MaxTokens-r.Used.Tokens, r.Setup.Settings.Models
	prompt, ok := local[wire.Composed](ctx, r, wire.Compose, "write the prompt to "+what.Task, what)
	if !ok {
		got.held = "the run stopped"
		return in, prompt, true
	}
	if prompt.Fault != "" {
		got.fault = prompt.Fault
		return in, prompt, true
	}
	// If nobody has the run's models any more, it goes on with those of the worker that serves it.
	r.Setup.Settings.Models = prompt.Settings
	call.Model, call.Bytes = prompt.Route.Model, prompt.Unfitted
	in = wire.ModelInput{
		Run: r.rootID(), Task: what.Task, Step: step, Route: prompt.Route, Prompt: prompt.Prompt, Settings: prompt.Settings,
		Attempt: call.Attempt + 1, MaxInput: prompt.MaxInput, MaxOutput: prompt.MaxOutput, SurchargeUSD: r.Surcharges[prompt.Route.Model],
	}
	if prompt.Price != nil {
		in.Price = *prompt.Price
	}
	if before := r.Exhausted; r.awaitRoom(ctx, modelNeed(in)) != "" {
		// Nothing more will come free, so the reply gets what room there is.
		r.Exhausted = before
		in.MaxOutput = max(min(leastOutput, in.MaxOutput), affordable(r.left(ctx), in))
		if got.held = r.awaitRoom(ctx, modelNeed(in)); got.held != "" {
			return in, prompt, true
		}
	}
	in.Timeout = min(prompt.Timeout, r.left(ctx).Time)
	return in, prompt, false
}

func modelNeed(in wire.ModelInput) plan.Usage {
	need := in.Charge(nil)
	if in.Attempt == 1 {
		need.ModelCalls = 1
	}
	return need
}

// affordable returns the most output tokens, up to those asked for, that fit in left.
func affordable(left share, in wire.ModelInput) int {
	tokens := float64(min(in.MaxOutput, left.Tokens-in.MaxInput))
	if price := in.Price.Highest(in.MaxInput); price.Output > 0 {
		tokens = min(tokens, (left.CostUSD-in.SurchargeUSD-price.Cost(in.MaxInput, 0))/price.Cost(0, 1)-1)
	}
	return int(tokens)
}

func (r *run) attemptModel(ctx workflow.Context, in wire.ModelInput) (out wire.ModelOutput, lost bool) {
	summary := "model: " + in.Task
	if in.Step != "" {
		summary = in.Step + ": " + in.Task
	}
	if in.Attempt > 1 {
		summary += fmt.Sprintf(", attempt %d", in.Attempt)
	}
	f := r.takeOff(ctx, modelNeed(in), in.Timeout.Std())
	if err := r.attempt(ctx, r.interruptible, wire.CallModel, summary, in.Timeout.Std(), false, in, &out); err != nil {
		out, lost = wire.ModelOutput{Outcome: wire.ModelDown, Error: cause(err)}, true
	}
	r.land(ctx, f, in.Charge(&out), out.Elapsed)
	// A bill above the reservation shows that the price is too low, or leaves out a fee.
	if beyond := out.CostUSD - in.Charge(nil).CostUSD; out.CostUSD > 0 && beyond > 0 {
		if r.Surcharges == nil {
			r.Surcharges = map[string]float64{}
		}
		r.Surcharges[in.Route.Model] = max(r.Surcharges[in.Route.Model], in.SurchargeUSD+beyond)
	}
	return out, lost
}

// reroute notes a failure of the call's model, and reports whether the routing
// policy now sends the call to another.
func (r *run) reroute(ctx workflow.Context, call *modelCall, task, cause string) bool {
	if !r.Setup.Routed || len(call.Setbacks) >= maxSetbacks {
		return false
	}
	call.Setbacks = append(call.Setbacks, wire.Setback{Model: call.Model, Cause: cause})
	route, ok := local[wire.Route](ctx, r, wire.Reroute, "route the call anew", wire.RerouteInput{
		Task: task, Bytes: call.Bytes, Setbacks: slices.Clone(call.Setbacks), Settings: r.Setup.Settings.Models,
	})
	return ok && route.Model != call.Model
}
