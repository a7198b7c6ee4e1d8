package telemetry

import (
	"errors"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
)

const (
	// outcomeOK is that of a tool and of a model alike.
	outcomeOK = string(tool.OK)
	// outcomeLost is that of an attempt whose activity failed, so that the run never hears how it ended.
	outcomeLost = "lost"
	// outcomeThrottled is that of an attempt that a rate limit held back. Nothing was sent.
	outcomeThrottled = "throttled"
	// outcomeHandedBack is that of a call that this worker left to another. It is no attempt.
	outcomeHandedBack = "handed_back"
	// outcomeHeld is that of a write that was not sent, as it would repeat an earlier one. The tool refused nothing.
	outcomeHeld = "held"
)

func handedBack(err error) bool {
	app, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && app.Type() == wire.ErrorHandedBack
}

// argument returns an activity's input, or nil if it has none.
func argument(in *interceptor.ExecuteActivityInput) any {
	if len(in.Args) == 0 {
		return nil
	}
	return in.Args[0]
}

func effect(in wire.ToolInput) string {
	if in.Key != "" {
		return string(plan.Write)
	}
	return string(plan.Read)
}

func toolOutcome(result any, err error) string {
	out, ok := result.(wire.ToolOutput)
	switch {
	case handedBack(err):
		return outcomeHandedBack
	case !ok || err != nil:
		return outcomeLost
	case out.Throttled:
		return outcomeThrottled
	case out.Earlier != nil:
		return outcomeHeld
	}
	return string(out.Outcome)
}

// reread returns why a step's read is made an extra time, or "" for an ordinary call.
func reread(in wire.ToolInput) string {
	switch {
	case in.Purpose == wire.PurposeAhead:
		return wire.PurposeAhead
	case in.Refresh:
		return "refresh"
	}
	return ""
}

func modelOutput(result any, err error) wire.ModelOutput {
	out, ok := result.(wire.ModelOutput)
	switch {
	case handedBack(err):
		return wire.ModelOutput{Outcome: outcomeHandedBack}
	case !ok || err != nil:
		return wire.ModelOutput{Outcome: outcomeLost}
	case out.Throttled:
		out.Outcome = outcomeThrottled
	}
	return out
}
