package activities

import (
	"context"
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
)

// A Tool is something that a plan can call. It has two methods:
//
//	Spec() plan.Tool
//	Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error)
//
// Call makes one attempt, and leaves retrying to the run. An error from it means
// that the call may or may not have had its effect, unless it is wrapped by
// Refused, Failed or Busy.
type Tool = tool.Tool

// Func makes a tool of a typed function. The schemas that spec leaves out are
// inferred from In and Out. If they cannot be, Open says why.
func Func[In, Out any](spec plan.Tool, fn func(context.Context, In) (Out, error)) Tool {
	t, err := functool.New(spec, fn)
	if err != nil {
		return brokenTool{spec, err}
	}
	return t
}

type brokenTool struct {
	spec plan.Tool
	err  error
}

func (t brokenTool) Spec() plan.Tool { return t.spec }

func (t brokenTool) Call(context.Context, json.RawMessage) (json.RawMessage, error) {
	return nil, Refused(t.err)
}

// IdempotencyKey returns the key of the write that ctx belongs to. It is the same
// for every attempt at that write, and for no other. A read has none.
func IdempotencyKey(ctx context.Context) string { return tool.Key(ctx) }

// CheckLease returns an error if the run may have stopped waiting for the write that ctx belongs to, as
// after its worker was suspended. A tool that does slow work first should call it just before it writes.
func CheckLease(ctx context.Context) error {
	if err := lease.Check(ctx); err != nil {
		return Busy(err, 0)
	}
	return nil
}

// Refused marks an error as final, and the call as surely without effect.
func Refused(err error) error { return &tool.Error{Outcome: tool.Refused, Err: err} }

// Failed marks an error as final, though the call may have had some effect.
func Failed(err error) error { return &tool.Error{Outcome: tool.Failed, Err: err} }

// Busy marks the call as surely without effect, and worth another attempt after
// at least that long.
func Busy(err error, retryAfter time.Duration) error {
	return &tool.Error{Outcome: tool.Busy, RetryAfter: retryAfter, Err: err}
}
