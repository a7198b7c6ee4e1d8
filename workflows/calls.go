package workflows

import (
	"cmp"
	"fmt"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/markdown"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// heartbeatTimeout is how soon a run notices that a worker died in a call.
	heartbeatTimeout = 8 * time.Second
	// Temporal takes a run's heartbeats one at a time, and stores each. So a run with
	// many calls at once allows heartbeatShare for each, or they would time each other out.
	heartbeatShare      = 500 * time.Millisecond
	maxHeartbeatTimeout = 2 * time.Minute
	// callMargin is the time that an activity has beside its call, to load and store values.
	callMargin = 30 * time.Second
)

// onlyHandBacks has Temporal offer a call again only if a worker handed it back. The
// activities mark every other error of theirs as final.
var onlyHandBacks = temporal.RetryPolicy{
	InitialInterval: time.Second, BackoffCoefficient: 1,
	NonRetryableErrorTypes: []string{"TemporalTimeout:Heartbeat", "TemporalTimeout:StartToClose"},
}

// A caller makes the attempts at tool calls and model calls, within the run's limits.
type caller struct{ *execution }

// awaitRoom waits until need fits, as long as calls in flight or children may give some back.
// It returns "" when it fits, and otherwise why it never will. The call must start before
// the coroutine yields again.
func (c caller) awaitRoom(ctx workflow.Context, need plan.Usage) string {
	for !c.stopping() {
		short := c.CheckCall(need, c.Setup.Limits, workflow.Now(ctx))
		if short == nil {
			return ""
		}
		if !c.MayRelease() {
			c.Exhausted = short.Limit
			return short.Message
		}
		seen := c.Releases()
		if c.starved++; !c.working() {
			link(c).reportIdle(ctx)
		}
		_ = workflow.Await(ctx, func() bool { return c.Releases() != seen || c.stopping() })
		c.starved--
	}
	return runStopped
}

// attempt runs one attempt at a call, as one activity. An error means that the attempt was
// lost or interrupted. When scope ends, a write is still awaited unless it can be taken back.
func (c caller) attempt(ctx, scope workflow.Context, name, summary string, timeout time.Duration, write bool, in, out any) error {
	scope = workflow.WithActivityOptions(scope, workflow.ActivityOptions{
		Summary:             markdown.Caption(summary),
		StartToCloseTimeout: timeout + callMargin,
		HeartbeatTimeout:    min(max(heartbeatTimeout, time.Duration(c.busy)*heartbeatShare), maxHeartbeatTimeout),
		RetryPolicy:         new(onlyHandBacks),
		WaitForCancellation: write,
	})
	for {
		// An activity that the first release scheduled has no retry policy, so this loop retries it if a worker hands it
		// back.
		if err := workflow.ExecuteActivity(scope, name, in).Get(ctx, out); !handedBack(err) || scope.Err() != nil {
			return err
		}
	}
}

// backOff waits between attempts. It returns false if the run is stopping.
func (c caller) backOff(ctx workflow.Context, wait time.Duration, what string) bool {
	if wait > 0 && !c.stopping() {
		options := workflow.TimerOptions{Summary: markdown.Caption("wait to retry " + what)}
		_ = workflow.NewTimerWithOptions(c.interruptible, wait, options).Get(ctx, nil)
	}
	return !c.stopping()
}

// recalled is the outcome of a write's attempt that was taken back before anything was sent.
const recalled tool.Outcome = "recalled"

// attemptTool makes one attempt. A lost attempt comes back as one in doubt, unless it surely was not sent.
func (c caller) attemptTool(ctx, scope workflow.Context, in wire.ToolInput, need plan.Usage, title string) (out wire.ToolOutput, lost bool) {
	in.Preset, in.Settings = c.Setup.Preset, cmp.Or(in.Settings, c.Setup.Settings.Tools[in.Tool])
	reservation := c.StartCall(need, in.Timeout.Std(), workflow.Now(ctx))
	name, write := wire.CallTool, in.Key != ""
	if write && hasChange(ctx, changeSendWrite) {
		name = wire.SendWrite
	}
	switch err := c.attempt(ctx, scope, name, toolSummary(in, title), in.Timeout.Std(), write, in, &out); {
	case write && (handedBack(err) || temporal.IsCanceledError(err)):
		out.Outcome = recalled
		c.Used.ToolCalls -= need.ToolCalls
	case name == wire.SendWrite && neverLeased(err):
		out, lost = wire.NeverLeased, true
	case err != nil:
		out, lost = wire.ToolOutput{Outcome: tool.Doubt, Error: cause(err)}, true
	}
	c.EndCall(reservation, plan.Usage{}, out.Elapsed, workflow.Now(ctx))
	if t := c.Tasks[in.Step]; t.Is(plan.Running) && in.Purpose == wire.PurposeStep {
		// A step that waits for its rate limit would otherwise look like a call that hangs.
		if t.Error = ""; out.Throttled {
			t.Error = out.Error + " until " + workflow.Now(ctx).Add(out.RetryAfter.Std()).UTC().Format("15:04:05 MST")
		}
	}
	return out, lost
}

// toolSummary is the line by which Temporal Web shows an attempt.
func toolSummary(in wire.ToolInput, title string) string {
	summary := in.Step + ": " + in.Tool
	if in.Key != "" {
		summary += " (write)"
	}
	if in.Purpose != wire.PurposeStep {
		summary += " (" + in.Purpose + ")"
	}
	if in.Attempt > 1 {
		summary += fmt.Sprintf(", attempt %d", in.Attempt)
	}
	if title != "" {
		summary += " · " + title
	}
	return summary
}
