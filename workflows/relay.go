package workflows

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/planward/planward/internal/run/wire"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// handedBack reports whether an activity's last try did nothing. A time-out names the failure
// of the try before it as its cause, and that says nothing of the try that timed out.
func handedBack(err error) bool {
	app, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && app.Type() == wire.ErrorHandedBack && !temporal.IsTimeoutError(err)
}

// neverLeased reports whether a write timed out before any worker had a lease to send it.
func neverLeased(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	if !ok || timeout.TimeoutType() != enumspb.TIMEOUT_TYPE_HEARTBEAT {
		return false
	}
	var trail wire.Trail
	return !timeout.HasLastHeartbeatDetails() || timeout.LastHeartbeatDetails(&trail) == nil && !trail.Sending
}

// runLocal runs a local activity. A passing fault, such as a full disk, is retried until it
// passes. If the worker that has the workflow task lacks the run's config, another is found.
func runLocal(ctx workflow.Context, name, summary string, in any) (raw json.RawMessage, err error) {
	const timeout, firstWait, longestWait = 2 * time.Minute, time.Second, 15 * time.Second
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:                caption(summary),
		StartToCloseTimeout:    timeout,
		ScheduleToCloseTimeout: 365 * 24 * time.Hour,
		RetryPolicy:            &temporal.RetryPolicy{InitialInterval: firstWait, MaximumInterval: longestWait, NonRetryableErrorTypes: []string{wire.ErrorHandedBack}},
	})
	if err = workflow.ExecuteLocalActivity(ctx, name, in).Get(ctx, &raw); !handedBack(err) {
		return raw, err
	}
	var result wire.Relayed
	relayed := wire.Relayed{Name: name, Data: wire.Packed[json.RawMessage]{Value: encode(in)}}
	if relayed.Here = len(encode(relayed)) > wire.MaxPayloadBytes; relayed.Here {
		err = workflow.ExecuteLocalActivity(ctx, wire.Relay, relayed).Get(ctx, &result)
	} else {
		err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
			Summary:             caption(summary),
			StartToCloseTimeout: timeout,
			HeartbeatTimeout:    heartbeatTimeout,
			RetryPolicy:         &temporal.RetryPolicy{InitialInterval: firstWait, BackoffCoefficient: 1},
		}), wire.Relay, relayed).Get(ctx, &result)
	}
	return result.Data.Value, err
}
