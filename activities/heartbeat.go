package activities

import (
	"context"
	"errors"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
)

// stopGrace is how long a stopping worker waits for a call that another worker could make again.
const stopGrace = 10 * time.Second

// heartbeat tells Temporal that the activity is alive until stop is called. That
// is how a dead worker is noticed, and how a cancellation arrives.
//
// The context that it returns ends when nobody waits for the outcome any more.
// The SDK's own also ends when a single heartbeat fails, and a server that stalls
// for a moment must not put a healthy write in doubt.
func heartbeat(ctx context.Context) (call context.Context, stop func()) {
	return heartbeatCall(ctx, false)
}

// heartbeatCall is heartbeat for work that may be a write. A write that is cut short is left in
// doubt, so neither a cancellation nor a worker that stops ends its context.
func heartbeatCall(ctx context.Context, write bool) (call context.Context, stop func()) {
	deadline, _ := ctx.Deadline()
	call, stop = context.WithDeadline(context.WithoutCancel(ctx), deadline)
	// Several beats in a row may be lost before the time-out.
	interval := max(time.Second, activity.GetInfo(ctx).HeartbeatTimeout/8)
	var stopping <-chan struct{}
	if !write {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ended := ctx.Done(); call.Err() == nil; {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(call, wire.Trail{Sending: write})
			case <-stopping:
				stopping = nil
				time.AfterFunc(stopGrace, stop)
			case <-ended:
				cause := context.Cause(ctx)
				if ended = nil; abandoned(cause) || !write && temporal.IsCanceledError(cause) {
					stop()
				}
			case <-call.Done():
			}
		}
	}()
	return call, stop
}

// heartbeatUntilWorkerStops is heartbeat for work that a stopping worker does not wait for.
func heartbeatUntilWorkerStops(ctx context.Context) (call context.Context, stop func()) {
	call, stop = heartbeat(ctx)
	go func() {
		select {
		case <-activity.GetWorkerStopChannel(ctx):
			stop()
		case <-call.Done():
		}
	}()
	return call, stop
}

// abandoned reports whether nobody waits for the activity's outcome any more.
func abandoned(cause error) bool {
	return errors.As(cause, new(*serviceerror.NotFound)) || errors.Is(cause, worker.ErrWorkerShutdown)
}
