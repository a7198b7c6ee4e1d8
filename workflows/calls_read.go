package workflows

import (
	"fmt"
	"time"

	"github.com/planward/planward/internal/run/retry"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A cachedRead lets equal reads share one call, until the run's epoch moves on.
type cachedRead struct {
	inFlight bool
	result   wire.Value
	at       time.Time
	lag      time.Duration
}

// A readReply is how a read ended, after all its attempts.
type readReply struct {
	wire.ToolOutput
	attempts int
	// readAt is when the result was read, if it is that of an earlier call.
	readAt time.Time
	// lag is how long the result may have lain in the history with no worker to see it.
	lag time.Duration
	// held says why the call could not be made at all.
	held string
}

func transient(outcome tool.Outcome) bool { return outcome == tool.Busy || outcome == tool.Doubt }

// cachedRead makes a read, unless an equal one is fresh or in flight.
func (c caller) cachedRead(ctx workflow.Context, in wire.ToolInput, hash, title string) readReply {
	if c.tool(in.Tool).NoCache {
		return c.read(ctx, in, title)
	}
	known := c.reads[hash]
	for ; known != nil && known.inFlight; known = c.reads[hash] {
		_ = workflow.Await(ctx, func() bool { return !known.inFlight })
	}
	if known != nil && !known.result.IsZero() && workflow.Now(ctx).Sub(known.at)+known.lag <= c.Setup.Limits.FreshFor.Std() {
		return readReply{ToolOutput: wire.ToolOutput{Outcome: tool.OK, Result: known.result}, readAt: known.at, lag: known.lag}
	}
	if c.reads == nil {
		c.reads = map[string]*cachedRead{}
	}
	entry := &cachedRead{inFlight: true}
	c.reads[hash] = entry
	got := c.read(ctx, in, title)
	*entry = cachedRead{result: got.Result, at: workflow.Now(ctx), lag: got.lag}
	return got
}

// read makes a read, and tries it again after a transient error.
func (c caller) read(ctx workflow.Context, in wire.ToolInput, title string) (got readReply) {
	var failures retry.Counter
	in.Version = c.current().Number
	need := plan.Usage{ToolCalls: 1}
	if in.Refresh || in.Purpose == wire.PurposeAhead {
		need.ToolCalls = 0 // These have room of their own.
	}
	for ; ; need.ToolCalls = 0 {
		if got.held = c.awaitRoom(ctx, need); got.held != "" {
			return got
		}
		got.attempts++
		in.Attempt, in.Timeout = got.attempts, min(c.tool(in.Tool).Timeout, c.left(ctx).Time)
		sent := workflow.Now(ctx)
		out, lost := c.attemptTool(ctx, c.interruptible, in, need, title)
		got.ToolOutput, got.lag = out, 0
		if lag := workflow.Now(ctx).Sub(sent) - out.Elapsed.Std(); lag > grace {
			got.lag = lag
		}
		if out.Changed && (in.Purpose == wire.PurposeStep || out.Settings != "" && in.Purpose != wire.PurposeReconcile) {
			got.held = c.toolChanged(in.Tool)
		}
		if !transient(out.Outcome) {
			return got
		}
		wait, again := failures.Next(lost, out.Throttled, out.RetryAfter.Std())
		if !again {
			got.Error = fmt.Sprintf("%s (after %d attempts)", out.Error, got.attempts)
			return got
		}
		c.backOff(ctx, wait, in.Step)
	}
}
