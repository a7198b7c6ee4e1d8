package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// maxCallsInTurn bounds the tool calls of one turn, and so an agent's history.
const maxCallsInTurn = 8

// An agent is the child workflow of an agent step, in which the model picks the reads.
type agent struct {
	*delegate
	call  wire.ModelCall
	turns []wire.Turn
	made  []wire.AgentCall
}

func runAgent(ctx workflow.Context, in delegation) (*wire.ChildResult, error) {
	d, ctx := newDelegate(ctx, in)
	a := &agent{delegate: d}
	if in.Call != nil {
		a.call.Setbacks = in.Call.Setbacks
	}
	got := a.result(a.work(ctx))
	got.Call = &a.call
	return got, nil
}

// work returns the agent's result, or why it has none.
func (a *agent) work(ctx workflow.Context) (wire.Value, string) {
	for turn, repairs := 1, 0; ; {
		left := a.left(ctx)
		last := turn >= a.in.MaxTurns || left.ModelCalls <= 1 || left.ToolCalls <= 0
		job := wire.Job{Args: a.in.Args, Tools: a.Setup.Tools, Turns: slices.Clone(a.turns), Last: last}
		got := modelCaller{a.execution}.call(ctx, &a.call, a.in.Step, wire.ComposeInput{Task: wire.TaskAgent, Job: &job})
		if got.blocked != "" {
			if a.askToRetry(ctx, blockedQuestion(got.blocked)) {
				continue
			}
			return wire.Value{}, "the model was blocked: " + got.blocked
		}
		if got.reply.IsZero() {
			return wire.Value{}, "the agent could not go on: " + got.held + got.fault
		}
		read, ok := local[wire.Interpreted](ctx, a.execution, wire.Interpret, "read the agent's reply",
			wire.InterpretInput{Task: wire.TaskAgent, Args: a.in.Args, Reply: got.reply, Calls: slices.Clone(a.made)})
		if !ok || !read.Result.IsZero() {
			return read.Result, ""
		}
		a.turns = append(a.turns, wire.Turn{Message: got.reply})
		if len(read.Calls) > 0 && last {
			return wire.Value{}, fmt.Sprintf("the agent had no answer after %d turns, the most that max_turns and its share of the run's limits allow", turn)
		}
		for i, call := range read.Calls {
			a.turns = append(a.turns, a.act(ctx, call, i))
		}
		if read.Fault == "" {
			turn++
			continue
		}
		if repairs++; repairs > maxRepairs {
			return wire.Value{}, "the agent's answer could not be used: " + read.Fault
		}
		a.turns = append(a.turns, wire.Turn{Note: read.Fault})
		modelCaller{a.execution}.reroute(ctx, &a.call, wire.TaskAgent, string(wire.ModelInvalid))
	}
}

// act makes a read that the model asked for. A failure goes back to it as text.
func (a *agent) act(ctx workflow.Context, call wire.AgentCall, nth int) wire.Turn {
	if nth >= maxCallsInTurn {
		call.Fault = fmt.Sprintf("not called: a turn may make %d calls at most", maxCallsInTurn)
	}
	if call.Fault != "" {
		return wire.Turn{CallID: call.ID, Note: call.Fault}
	}
	got := a.read(ctx, call.Tool, call.Args, wire.PurposeAgent, "")
	if !got.Result.IsZero() {
		a.made = append(a.made, call)
	}
	return wire.Turn{CallID: call.ID, Result: got.Result, Note: got.Error}
}
