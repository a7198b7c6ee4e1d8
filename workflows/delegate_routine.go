package workflows

import (
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// maxMoves bounds a routine that makes no progress, and so its history.
const maxMoves = 100

// runRoutine is the child workflow of a preset's routine. The routine decides, in
// an activity, which calls come next; they are made as any run's are.
func runRoutine(ctx workflow.Context, in delegation) (*wire.ChildResult, error) {
	d, ctx := newDelegate(ctx, in)
	next := wire.AdvanceInput{Preset: d.Setup.Preset, Tool: in.Tool, Args: in.Args}
	for range maxMoves {
		next.Now = workflow.Now(ctx)
		move, ok := local[wire.Move](ctx, d.execution, wire.Advance, "decide the next calls of "+in.Step, next)
		if !ok || len(move.Calls) == 0 || !(caller{d.execution}).backOff(ctx, move.Wait.Std(), in.Step) {
			got := d.result(move.Result, move.Fault)
			got.Gaps = move.Gaps
			return got, nil
		}
		next.State, next.Replies = move.State, d.callAll(ctx, move.Calls)
		if d.stopping() {
			return d.result(wire.Value{}, runStopped), nil
		}
	}
	return d.result(wire.Value{}, fmt.Sprintf("it had not ended after %d rounds of calls", maxMoves)), nil
}

func (d *delegate) callAll(ctx workflow.Context, calls []wire.RoutineCall) []wire.RoutineReply {
	replies := make([]wire.RoutineReply, len(calls))
	for i, call := range calls {
		_ = workflow.Await(ctx, func() bool { return d.freeSlots() > 0 })
		d.busy++
		workflow.Go(ctx, func(ctx workflow.Context) {
			if call.Tool != "" {
				replies[i] = d.read(ctx, call.Tool, call.Args, wire.PurposeRoutine, call.Title)
			} else {
				replies[i] = d.prompt(ctx, call)
			}
			d.busy--
		})
	}
	_ = workflow.Await(ctx, func() bool { return d.busy == 0 })
	return replies
}

func (d *delegate) prompt(ctx workflow.Context, call wire.RoutineCall) wire.RoutineReply {
	state := &wire.ModelCall{}
	for {
		_ = workflow.Await(ctx, func() bool { return !d.asking })
		result, got := modelCaller{d.execution}.ask(ctx, state, d.in.Step, wire.ComposeInput{Task: call.Task, Job: &wire.Job{Args: call.Args}})
		if got.blocked == "" {
			return wire.RoutineReply{Result: result, Error: got.held + got.fault, Limit: got.held != ""}
		}
		// Calls that are blocked together share one question.
		if !d.asking && !d.askToRetry(ctx, blockedQuestion(got.blocked)) {
			d.stop(Partial, "the model was blocked: "+got.blocked)
		}
	}
}
