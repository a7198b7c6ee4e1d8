package workflows

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// readCache lets equal reads share one call. Anything that may have changed the
// world clears it. It is not carried over continue-as-new.
type readCache struct {
	entries map[string]*cachedRead
}

type cachedRead struct {
	inFlight bool
	result   wire.Value
	at       time.Time
	lag      time.Duration
}

func (c *readCache) clear() { c.entries = nil }

// worldChanged notes that earlier reads may no longer be true.
func (r *run) worldChanged() {
	r.WriteMark++
	r.reads.clear()
}

// A reply is how a call ended, after all its attempts.
type reply struct {
	wire.ToolOutput
	attempts int
	// readAt is when the result was read, if it is that of an earlier call.
	readAt time.Time
	// lag is how long the result may have lain in the history with no worker to see it.
	lag time.Duration
	// held says why the call could not be made at all.
	held string
}

// read runs a read step, or one round of its poll.
func (r *run) read(ctx workflow.Context, u *unit, t *task) {
	poll := u.step.Poll
	if poll != nil && t.Status == plan.Pending {
		t.Until = workflow.Now(ctx).Add(poll.For.Std())
	}
	t.Status, t.WriteMark = plan.Running, r.WriteMark
	in := wire.ToolInput{Step: u.id, Tool: u.step.Tool, Args: t.Args, Purpose: wire.PurposeStep, Expect: ownExpect(u), Confirmed: t.Confirmed}
	var got reply
	if poll == nil {
		got = r.sharedRead(ctx, in, t.Hash, u.step.Title)
	} else {
		got = r.callRead(ctx, in, u.step.Title)
		r.reads.clear()
	}
	t.Attempts += got.attempts
	if got.held != "" {
		r.hold(t, got.held)
		return
	}
	var unmet string
	if got.Outcome == tool.OK {
		unmet = r.unmet(ctx, u, got.Result, got.Expect)
	}
	if poll != nil && (unmet != "" || passing(got.Outcome)) {
		if next := workflow.Now(ctx).Add(poll.Every.Std()); !next.After(t.Until) {
			r.sleepUntil(u, t, next)
			return
		}
		unmet = fmt.Sprintf("after polling for %s, %s", poll.For, unmet)
	}
	if got.Outcome != tool.OK {
		r.end(ctx, u, t, plan.Failed, got.Error)
		return
	}
	r.conclude(ctx, u, t, got.Result, unmet)
	t.Lag = plan.Duration(got.lag)
	if !got.readAt.IsZero() {
		t.At = got.readAt
	}
}

func passing(outcome tool.Outcome) bool { return outcome == tool.Busy || outcome == tool.Doubt }

// sharedRead makes a read, unless an equal one is fresh or in flight.
func (r *run) sharedRead(ctx workflow.Context, in wire.ToolInput, hash, title string) reply {
	if r.toolOf(in.Tool).NoCache {
		return r.callRead(ctx, in, title)
	}
	for {
		known := r.reads.entries[hash]
		if known == nil {
			break
		}
		if known.inFlight {
			_ = workflow.Await(ctx, func() bool { return !known.inFlight })
			continue
		}
		if known.result.IsZero() || workflow.Now(ctx).Sub(known.at)+known.lag > r.Setup.Limits.FreshFor.Std() {
			break
		}
		return reply{ToolOutput: wire.ToolOutput{Outcome: tool.OK, Result: known.result}, readAt: known.at, lag: known.lag}
	}
	if r.reads.entries == nil {
		r.reads.entries = map[string]*cachedRead{}
	}
	entry := &cachedRead{inFlight: true}
	r.reads.entries[hash] = entry
	got := r.callRead(ctx, in, title)
	*entry = cachedRead{result: got.Result, at: workflow.Now(ctx), lag: got.lag}
	return got
}

// callRead makes a read, with a bounded number of attempts.
func (r *run) callRead(ctx workflow.Context, in wire.ToolInput, title string) reply {
	var got reply
	var tries retries
	in.Version = r.current().Number
	for need := (plan.Usage{ToolCalls: 1}); ; need.ToolCalls = 0 {
		if got.held = r.awaitRoom(ctx, need); got.held != "" {
			return got
		}
		got.attempts++
		in.Attempt, in.Timeout = got.attempts, min(r.toolOf(in.Tool).Timeout, r.left(ctx).Time)
		sent := workflow.Now(ctx)
		out, lost := r.attemptTool(ctx, r.interruptible, in, need, title)
		got.ToolOutput, got.lag = out, 0
		if lag := workflow.Now(ctx).Sub(sent) - out.Elapsed.Std(); lag > grace {
			got.lag = lag
		}
		if out.Changed && (in.Purpose == wire.PurposeStep || out.Settings != "" && in.Purpose != wire.PurposeReconcile) {
			got.held = r.toolChanged(in.Tool)
		}
		if !passing(out.Outcome) {
			return got
		}
		wait, again := tries.next(lost, out.Throttled, out.RetryAfter.Std())
		if !again {
			got.Error = fmt.Sprintf("%s (after %d attempts)", out.Error, got.attempts)
			return got
		}
		r.backOff(ctx, wait, in.Step)
	}
}

// recalled is the outcome of a write's attempt that was taken back before anything was sent.
const recalled tool.Outcome = "recalled"

// attemptTool makes one attempt. A lost attempt comes back as one in doubt, unless it surely was not sent.
func (r *run) attemptTool(ctx, scope workflow.Context, in wire.ToolInput, need plan.Usage, title string) (out wire.ToolOutput, lost bool) {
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
	in.Preset, in.Settings = r.Setup.Preset, cmp.Or(in.Settings, r.Setup.Settings.Tools[in.Tool])
	f, write := r.takeOff(ctx, need, in.Timeout.Std()), in.Key != ""
	name := wire.CallTool
	if write && has(ctx, changeSendWrite) {
		name = wire.SendWrite
	}
	switch err := r.attempt(ctx, scope, name, summary, in.Timeout.Std(), write, in, &out); {
	case write && (handedBack(err) || temporal.IsCanceledError(err)):
		out.Outcome = recalled
		r.Used.ToolCalls -= need.ToolCalls
	case name == wire.SendWrite && neverLeased(err):
		out, lost = wire.NeverLeased, true
	case err != nil:
		out, lost = wire.ToolOutput{Outcome: tool.Doubt, Error: cause(err)}, true
	}
	r.land(ctx, f, plan.Usage{}, out.Elapsed)
	if t := r.Tasks[in.Step]; t != nil && t.Status == plan.Running && in.Purpose == wire.PurposeStep {
		// A step that waits for its turn would otherwise look like a call that hangs.
		if t.Error = ""; out.Throttled {
			t.Error = out.Error + " until " + workflow.Now(ctx).Add(out.RetryAfter.Std()).UTC().Format("15:04:05 MST")
		}
	}
	return out, lost
}

// toolChanged asks for the plan to be checked against the worker's tools again.
func (r *run) toolChanged(name string) string {
	if !slices.Contains(r.Stale, name) {
		r.Stale = append(r.Stale, name)
	}
	return "the worker's tool " + name + " is no longer the one that the plan was approved with"
}
