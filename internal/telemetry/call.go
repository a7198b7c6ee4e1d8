package telemetry

import (
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/interceptor"
)

const (
	// outcomeOK is that of a tool and of a model alike.
	outcomeOK = string(tool.OK)
	// outcomeLost is that of an attempt whose activity failed, so that the run never hears how it ended.
	outcomeLost = "lost"
	// outcomeThrottled is that of an attempt that a rate limit held back. Nothing was sent.
	outcomeThrottled = "throttled"
)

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
	case !ok || err != nil:
		return outcomeLost
	case out.Throttled:
		return outcomeThrottled
	}
	return string(out.Outcome)
}

func modelOutput(result any, err error) wire.ModelOutput {
	out, ok := result.(wire.ModelOutput)
	switch {
	case !ok || err != nil:
		return wire.ModelOutput{Outcome: outcomeLost}
	case out.Throttled:
		out.Outcome = outcomeThrottled
	}
	return out
}
