package workflows

import (
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"go.temporal.io/sdk/workflow"
)

// delegation is the input of an agent or a routine.
type delegation struct {
	// State holds its tools and its share of the limits.
	State    wire.Packed[state] `json:"state"`
	Step     string             `json:"step"`
	Tool     string             `json:"tool,omitempty"`
	Args     wire.Value         `json:"args"`
	MaxTurns int                `json:"max_turns,omitempty"`
	// Call holds the setbacks of an earlier try at the step.
	Call *wire.ModelCall `json:"call,omitempty"`
}

// A delegate is a child workflow that does the work of one step. It makes model
// calls and reads as any run does, and has no way to write.
type delegate struct {
	*execution
	in delegation
	// asking is true while a person is asked about a blocked model or tool.
	asking bool
}

func newDelegate(ctx workflow.Context, in delegation) (*delegate, workflow.Context) {
	d := &delegate{execution: newExecution(ctx), in: in}
	d.restore(d.base, in.State.Value)
	inbox{d.execution}.handleSignals(d.base)
	return d, d.base
}

// result reports the step's result, or why there is none.
func (d *delegate) result(value wire.Value, why string) *wire.ChildResult {
	got := &wire.ChildResult{Status: string(Completed), Result: value, Usage: d.Used.Usage, TimeUsed: d.Used.Time, Exhausted: d.Exhausted}
	if value.IsZero() {
		got.Status, got.Reason, got.ChangedTools = string(Partial), why, d.ChangedTools
		if d.Stop != nil {
			got.Status, got.Reason = string(d.Stop.Phase), d.Stop.Reason
		}
	}
	return got
}

// read checks and makes a read whose arguments no plan has shown.
func (d *delegate) read(ctx workflow.Context, name string, args wire.Value, purpose, title string) wire.RoutineReply {
	spec, given := d.Setup.Tools[name]
	if !given {
		return wire.RoutineReply{Error: "there is no tool " + name + " among yours"}
	}
	ready, ok := local[wire.Prepared](ctx, d.execution, wire.Prepare, "check the call of "+name, wire.PrepareInput{
		Step: d.in.Step, Tool: spec, Rules: d.Setup.Rules, Verbatim: args,
	})
	if !ok || ready.Fault != "" {
		return wire.RoutineReply{Error: ready.Fault}
	}
	in := wire.ToolInput{Step: d.in.Step, Tool: name, Args: ready.Args, Purpose: purpose}
	got := caller{d.execution}.cachedRead(ctx, in, ready.Hash, title)
	for got.SignIn && !d.stopping() {
		if d.asking {
			// Calls that are blocked together share one question.
			_ = workflow.Await(ctx, func() bool { return !d.asking })
		} else if !d.askToRetry(ctx, signInQuestion(got.Error)) {
			d.stop(Partial, stoppedForSignIn)
		}
		got = caller{d.execution}.cachedRead(ctx, in, ready.Hash, title)
	}
	if len(d.ChangedTools) > 0 {
		// Only the parent can have a person accept the new settings. It then starts the step again.
		d.stop(Canceled, got.held)
	}
	if got.held != "" || got.Outcome != tool.OK {
		return wire.RoutineReply{Error: got.held + got.Error, Limit: got.held != ""}
	}
	return wire.RoutineReply{Result: got.Result}
}

// askToRetry asks a person about a model or a tool that cannot be used, and reports whether to retry.
func (d *delegate) askToRetry(ctx workflow.Context, q Question) bool {
	d.asking = true
	defer func() { d.asking = false }()
	q.Step = d.in.Step
	id := link{d.execution}.ask(ctx, q)
	link{d.execution}.reportIdle(ctx)
	_ = workflow.Await(ctx, func() bool { return d.answered(id) || d.stopping() })
	answer, _ := d.takeAnswer(&id)
	return answer.Answer == "retry"
}
