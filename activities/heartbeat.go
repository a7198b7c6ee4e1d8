package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
)

// heartbeat tells Temporal that the activity is alive until stop is called. That
// is how a dead worker is noticed, and how a cancellation arrives.
//
// The context that it returns ends when nobody waits for the outcome any more.
// The SDK's own also ends when a single heartbeat fails, and a server that stalls
// for a moment must not put a healthy write in doubt.
func heartbeat(ctx context.Context) (call context.Context, stop func()) {
	deadline, _ := ctx.Deadline()
	call, stop = context.WithDeadline(context.WithoutCancel(ctx), deadline)
	// Several beats in a row may be lost before the time-out.
	interval := max(time.Second, activity.GetInfo(ctx).HeartbeatTimeout/8)
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ended := ctx.Done(); ; {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(call)
			case <-ended:
				if ended = nil; unwanted(context.Cause(ctx)) {
					stop()
				}
			case <-call.Done():
				return
			}
		}
	}()
	return call, stop
}

func unwanted(cause error) bool {
	return temporal.IsCanceledError(cause) || errors.As(cause, new(*serviceerror.NotFound)) || errors.Is(cause, worker.ErrWorkerShutdown)
}
