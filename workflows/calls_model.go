package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/retry"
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
)

// A modelCaller makes model calls: it fits the prompt, routes it, and tries again or asks for a repair.
type modelCaller struct{ *execution }

// A modelReply has a reply, or one reason why there is none.
type modelReply struct {
	reply    wire.Value
	attempts int
	// blocked needs a person, held is a limit, and fault is a model that cannot do it.
	blocked, held, fault string
}

const stoppedWhileBlocked = "the model was blocked, and a person stopped the run"

func blockedQuestion(cause string) Question {
	return Question{
		Kind: QuestionBlocked, Options: []string{"retry", "stop"},
		Text: "The model cannot be used: " + cause + "\nAnswer retry once that is fixed, or stop to end the run.",
	}
}

// call makes one model call, however many attempts that takes.
func (m modelCaller) call(ctx workflow.Context, call *wire.ModelCall, step string, what wire.ComposeInput) (got modelReply) {
	var failures retry.Counter
	for refits, cutAt := 0, 0; ; {
		in, prompt, stopped := m.compose(ctx, call, step, what, &got)
		if stopped {
			return got
		}
		if in.MaxOutput <= cutAt {
			got.fault = fmt.Sprintf("the model's reply was cut off at %d tokens, and its context window and the limits leave room for no more", cutAt)
			return got
		}
		out, lost := m.attempt(ctx, in)
		call.Attempt++
		got.attempts++
		capped := out.Outcome == wire.ModelCutOff && prompt.OutputCap > 0 && in.MaxOutput >= prompt.OutputCap
		switch {
		case out.Outcome == wire.ModelOK:
			call.Attempt, got.reply = 0, out.Reply
			return got
		case m.stopping():
			got.held = runStopped
			return got
		// Routing moves a call at its second cut. At the user's cap there can be no
		// second try, so the one cut counts twice.
		case !lost && !out.Throttled && m.reroute(ctx, call, what.Task, string(out.Outcome)),
			capped && m.reroute(ctx, call, what.Task, string(out.Outcome)):
			failures, refits, cutAt, call.MaxBytes = retry.Counter{}, 0, 0, 0
			continue
		case capped:
			got.fault = fmt.Sprintf("the model's reply was cut off at its max_output_tokens of %d: raise that, or ask for less", prompt.OutputCap)
			return got
		}
		switch out.Outcome {
		case wire.ModelDown:
			wait, again := failures.Next(lost, out.Throttled, out.RetryAfter.Std())
			if again {
				caller(m).backOff(ctx, wait, "the model")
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
			got.fault = "the prompt does not fit in the model's context window, even after it was shortened: " + out.Error
		default:
			got.fault = out.Error
		}
		if refits++; refits > maxRefits || out.Outcome == wire.ModelNoTools {
			return got
		}
		got.fault = ""
	}
}

// compose builds the prompt and waits for room to send it. If there is
// none, it says why in got and reports that the call has stopped.
func (m modelCaller) compose(ctx workflow.Context, call *wire.ModelCall, step string, what wire.ComposeInput, got *modelReply) (in wire.ModelInput, prompt wire.Composed, stopped bool) {
	what.Setbacks, what.MaxBytes, what.MinOutput = slices.Clone(call.Setbacks), call.MaxBytes, call.MinOutput
	what.TokensLeft, what.Settings = m.Setup.Limits.MaxTokens-m.Used.Tokens, m.Setup.Settings.Models
	prompt, ok := local[wire.Composed](ctx, m.execution, wire.Compose, "write the prompt to "+what.Task, what)
	if !ok {
		got.held = runStopped
		return in, prompt, true
	}
	if prompt.Fault != "" {
		got.fault = prompt.Fault
		return in, prompt, true
	}
	// If nobody has the run's models any more, it goes on with those of the worker that serves it.
	m.Setup.Settings.Models = prompt.Settings
	call.Model, call.Bytes = prompt.Route.Model, prompt.Unfitted
	in = wire.ModelInput{
		Run: m.rootID(), Task: what.Task, Step: step, Ahead: what.Ahead, Route: prompt.Route, Prompt: prompt.Prompt.Value, Settings: prompt.Settings,
		Attempt: call.Attempt + 1, MaxInput: prompt.MaxInput, MaxOutput: prompt.MaxOutput, SurchargeUSD: m.Surcharges[prompt.Route.Model],
	}
	if prompt.Price != nil {
		in.Price = *prompt.Price
	}
	if before := m.Exhausted; caller(m).awaitRoom(ctx, modelNeed(in)) != "" {
		// Nothing more will come free, so the reply gets what room there is.
		m.Exhausted = before
		in.MaxOutput = max(min(leastOutput, in.MaxOutput), m.left(ctx).OutputTokens(in))
		if got.held = caller(m).awaitRoom(ctx, modelNeed(in)); got.held != "" {
			return in, prompt, true
		}
	}
	in.Timeout = min(prompt.Timeout, m.left(ctx).Time)
	return in, prompt, false
}

func modelNeed(in wire.ModelInput) plan.Usage {
	need := in.Charge(nil)
	if in.Attempt == 1 {
		need.ModelCalls = 1
	}
	return need
}

func (m modelCaller) attempt(ctx workflow.Context, in wire.ModelInput) (out wire.ModelOutput, lost bool) {
	summary := "model: " + in.Task
	if in.Step != "" {
		summary = in.Step + ": " + in.Task
	}
	if in.Attempt > 1 {
		summary += fmt.Sprintf(", attempt %d", in.Attempt)
	}
	reservation := m.StartCall(modelNeed(in), in.Timeout.Std(), workflow.Now(ctx))
	if err := caller(m).attempt(ctx, m.interruptible, wire.CallModel, summary, in.Timeout.Std(), false, in, &out); err != nil {
		out, lost = wire.ModelOutput{Outcome: wire.ModelDown, Error: cause(err)}, true
	}
	m.EndCall(reservation, in.Charge(&out), out.Elapsed, workflow.Now(ctx))
	// A bill above the reservation shows that the price is too low, or leaves out a fee.
	if beyond := out.CostUSD - in.Charge(nil).CostUSD; out.CostUSD > 0 && beyond > 0 {
		if m.Surcharges == nil {
			m.Surcharges = map[string]float64{}
		}
		m.Surcharges[in.Route.Model] = max(m.Surcharges[in.Route.Model], in.SurchargeUSD+beyond)
	}
	return out, lost
}

// reroute notes a failure of the call's model, and reports whether the routing
// policy now sends the call to another.
func (m modelCaller) reroute(ctx workflow.Context, call *wire.ModelCall, task, cause string) bool {
	if !m.Setup.Routed || len(call.Setbacks) >= maxSetbacks {
		return false
	}
	call.Setbacks = append(call.Setbacks, wire.Setback{Model: call.Model, Cause: cause})
	route, ok := local[wire.Route](ctx, m.execution, wire.Reroute, "route the call anew", wire.RerouteInput{
		Task: task, Bytes: call.Bytes, Setbacks: slices.Clone(call.Setbacks), Settings: m.Setup.Settings.Models,
	})
	return ok && route.Model != call.Model
}

// ask gets the answer to a prompt. One that misses its schema goes to a
// stronger model, or back to the same one to be repaired.
func (m modelCaller) ask(ctx workflow.Context, call *wire.ModelCall, step string, what wire.ComposeInput) (wire.Value, modelReply) {
	args := what.Job.Args
	for repairs, attempts := 0, 0; ; {
		got := m.call(ctx, call, step, what)
		attempts += got.attempts
		if got.attempts = attempts; got.reply.IsZero() {
			return wire.Value{}, got
		}
		read, ok := local[wire.Interpreted](ctx, m.execution, wire.Interpret, "read the reply for "+step, wire.InterpretInput{Task: what.Task, Args: args, Reply: got.reply})
		switch {
		case !ok:
			got.held = runStopped
		case read.Fault == "":
		case m.reroute(ctx, call, what.Task, string(wire.ModelInvalid)):
			continue
		case repairs < maxRepairs:
			repairs++
			what.Job = &wire.Job{Args: args, Turns: []wire.Turn{{Message: got.reply}, {Note: read.Fault}}}
			continue
		default:
			got.fault = "the model's reply could not be used: " + read.Fault
		}
		return read.Result, got
	}
}
