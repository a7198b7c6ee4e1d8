package workflows

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/planward/planward/internal/run/wire"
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

	// maxAttempts bounds the attempts at a call that the other side failed.
	// Those that were lost with a worker, or held back by its rate limit, have their own.
	maxAttempts     = 5
	maxLostAttempts = 10
	maxThrottled    = 100
	// maxConflicts gives a service three minutes to finish a write that it says is still in flight.
	maxConflicts = 12
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that a call in flight will honour.
	maxRetryAfter = 15 * time.Minute

	// A workflow task's commands must fit in one message of 4 MB.
	maxTaskBytes = 1 << 20
	maxLocals    = 16
	commandBytes = 512
)

// onlyHandBacks has Temporal offer a call again only if a worker handed it back. The
// activities mark every other error of theirs as final.
var onlyHandBacks = temporal.RetryPolicy{
	InitialInterval: time.Second, BackoffCoefficient: 1,
	NonRetryableErrorTypes: []string{"TemporalTimeout:Heartbeat", "TemporalTimeout:StartToClose"},
}

// attempt runs one attempt at a call, as one activity. An error means that the attempt was
// lost or interrupted. When scope ends, a write is still awaited unless it can be taken back.
func (r *run) attempt(ctx, scope workflow.Context, name, summary string, timeout time.Duration, write bool, in, out any) error {
	scope = workflow.WithActivityOptions(scope, workflow.ActivityOptions{
		Summary:             caption(summary),
		StartToCloseTimeout: timeout + callMargin,
		HeartbeatTimeout:    min(max(heartbeatTimeout, time.Duration(r.busy)*heartbeatShare), maxHeartbeatTimeout),
		RetryPolicy:         new(onlyHandBacks),
		WaitForCancellation: write,
	})
	for {
		// An activity that the first release scheduled has no retries, so its hand-back comes here.
		if err := workflow.ExecuteActivity(scope, name, in).Get(ctx, out); !handedBack(err) || scope.Err() != nil {
			return err
		}
	}
}

// retries counts the failed attempts at one call.
type retries struct {
	Failed    int `json:"failed,omitempty"`
	Lost      int `json:"lost,omitempty"`
	Throttled int `json:"throttled,omitempty"`
	Conflicts int `json:"conflicts,omitempty"`
}

// conflict is like next, for a resend that found the first send still being handled.
func (c *retries) conflict(retryAfter time.Duration) (time.Duration, bool) {
	c.Conflicts++
	return max(min(firstBackoff<<(c.Conflicts-1), maxBackoff), retryAfter), c.Conflicts < maxConflicts && retryAfter <= maxRetryAfter
}

// next counts one more failure, and returns the wait before another attempt, if
// there is to be one.
func (c *retries) next(lost, throttled bool, retryAfter time.Duration) (time.Duration, bool) {
	if throttled {
		c.Throttled++
		return retryAfter, c.Throttled < maxThrottled
	}
	if lost {
		c.Lost++
		return 0, c.Lost < maxLostAttempts
	}
	c.Failed++
	backoff := min(firstBackoff<<(c.Failed-1), maxBackoff)
	return max(backoff, retryAfter), c.Failed < maxAttempts && retryAfter <= maxRetryAfter
}

// backOff waits between attempts. It returns false if the run is stopping.
func (r *run) backOff(ctx workflow.Context, wait time.Duration, what string) bool {
	if wait > 0 && !r.stopping() {
		options := workflow.TimerOptions{Summary: caption("wait to retry " + what)}
		_ = workflow.NewTimerWithOptions(r.interruptible, wait, options).Get(ctx, nil)
	}
	return !r.stopping()
}

// pacer keeps one workflow task from growing past what Temporal accepts, as a
// long row of local activities would make it.
type pacer struct {
	mark, bytes, locals int
}

func (r *run) pace(ctx workflow.Context) {
	p := &r.pacer
	for {
		_ = workflow.Await(ctx, func() bool { return p.locals < maxLocals })
		if length := workflow.GetInfo(ctx).GetCurrentHistoryLength(); length != p.mark {
			p.mark, p.bytes = length, 0
		}
		if p.bytes < maxTaskBytes {
			return
		}
		mark := p.mark
		_ = workflow.Sleep(ctx, time.Millisecond)
		if p.mark == mark {
			p.bytes = 0
		}
	}
}

// callLocal runs a local activity, at a pace that keeps the workflow task small.
func (r *run) callLocal(ctx workflow.Context, name, summary string, in, out any) error {
	r.pace(ctx)
	r.pacer.locals++
	defer func() { r.pacer.locals-- }()
	raw, err := runLocal(ctx, name, summary, in)
	if err != nil {
		return err
	}
	// The call that follows usually repeats the result in its input.
	r.pacer.bytes += 2 * (len(raw) + commandBytes)
	return json.Unmarshal(raw, out)
}

// local runs a local activity that the run cannot do without. If that fails for
// good, as when a blob is missing, the run stops and local returns false.
func local[T any](ctx workflow.Context, r *run, name, summary string, in any) (T, bool) {
	var out T
	if err := r.callLocal(ctx, name, summary, in, &out); err != nil {
		reason := "could not " + summary + ": " + cause(err)
		r.stop(Partial, reason, reason)
		return out, false
	}
	return out, true
}

// record leaves a decision in the history.
func record(ctx workflow.Context, summary string, what wire.Record) {
	options := workflow.SideEffectOptions{Summary: caption(summary)}
	workflow.SideEffectWithOptions(ctx, options, func(workflow.Context) any { return what })
}

// cause returns an error's own message, without Temporal's wrapping.
func cause(err error) string {
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() != wire.ErrorHandedBack {
		return app.Message()
	}
	if temporal.IsTimeoutError(err) {
		return "the worker stopped answering during the call"
	}
	return err.Error()
}
