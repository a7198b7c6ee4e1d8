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
	Call *modelCall `json:"call,omitempty"`
}

// A delegate is a child workflow that does the work of one step. It makes model
// calls and reads as any run does, and has no way to write.
type delegate struct {
	run
	in delegation
	// asking is true while a person is asked about a blocked model.
	asking bool
}

func (d *delegate) begin(ctx workflow.Context) workflow.Context {
	ctx = d.init(ctx)
	d.restore(ctx, d.in.State.Value)
	d.hear(ctx)
	return ctx
}

// result reports the step's result, or why there is none.
func (d *delegate) result(value wire.Value, why string) *childResult {
	got := &childResult{Status: Completed, Result: value, Usage: d.Used.Usage, TimeUsed: d.Used.Time, Exhausted: d.Exhausted}
	if value.IsZero() {
		got.Status, got.Reason, got.Stale = Partial, why, d.Stale
		if d.Stop != nil {
			got.Status, got.Reason = d.Stop.Phase, d.Stop.Reason
		}
	}
	return got
}

// readFor checks and makes a read whose arguments no plan has shown.
func (d *delegate) readFor(ctx workflow.Context, name string, args wire.Value, purpose, title string) wire.RoutineReply {
	spec, given := d.Setup.Tools[name]
	if !given {
		return wire.RoutineReply{Error: "there is no tool " + name + " among yours"}
	}
	ready, ok := local[wire.Prepared](ctx, &d.run, wire.Prepare, "check the call of "+name, wire.PrepareInput{
		Step: d.in.Step, Tool: spec, Rules: d.Setup.Rules, Verbatim: args,
	})
	if !ok || ready.Fault != "" {
		return wire.RoutineReply{Error: ready.Fault}
	}
	got := d.sharedRead(ctx, wire.ToolInput{Step: d.in.Step, Tool: name, Args: ready.Args, Purpose: purpose}, ready.Hash, title)
	if len(d.Stale) > 0 {
		// Only the parent can have a person accept the new settings. It then starts the step again.
		d.stop(Canceled, got.held)
	}
	if got.held != "" || got.Outcome != tool.OK {
		return wire.RoutineReply{Error: got.held + got.Error, Limit: got.held != ""}
	}
	return wire.RoutineReply{Result: got.Result}
}

// unblocked asks a person about a model that cannot be used, and reports whether to retry.
func (d *delegate) unblocked(ctx workflow.Context, cause string) bool {
	d.asking = true
	defer func() { d.asking = false }()
	q := blockedQuestion(cause)
	q.Step = d.in.Step
	id := d.ask(ctx, q)
	d.tellLull(ctx)
	_ = workflow.Await(ctx, func() bool { _, ok := d.Answers[id]; return ok || d.stopping() })
	answer, _ := d.takeAnswer(&id)
	return answer.Answer == "retry"
}
