package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/scope"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

// maxMismatches is how many times workers with other settings may hand an activity back before
// they conclude that no worker has the settings of its run. That takes about 6 seconds on the embedded server.
const maxMismatches = 24

// The reasons for which a worker hands an activity back.
var (
	errOutOfScope    = errors.New("this worker does not serve that run now")
	errOtherSettings = errors.New("this worker has other settings than that run")
	errReloading     = errors.New("this worker is reading its config again")
	errRecalled      = errors.New("the run has asked for this write back")
)

// trailOf returns the heartbeat details that were recorded when this activity was last handed back.
func trailOf(ctx context.Context) (t wire.Trail) {
	if activity.HasHeartbeatDetails(ctx) {
		_ = activity.GetHeartbeatDetails(ctx, &t) // Any other details are no trail.
	}
	return t
}

// triedBefore reports whether Temporal has offered this activity again after a try
// that was not handed back, and so may have made its call.
func triedBefore(ctx context.Context) bool {
	return trailOf(ctx).Attempt != activity.GetInfo(ctx).Attempt-1
}

func inScope(ctx context.Context, write bool) bool {
	return scope.From(ctx).Covers(activity.GetInfo(ctx).WorkflowExecution.ID, write)
}

// noWorkerHasSettings reports whether the activity has looked for its run's settings for long enough.
func noWorkerHasSettings(ctx context.Context) bool { return trailOf(ctx).Mismatches >= maxMismatches }

type anyWorker struct{}

// requireSettings returns an error if work that rests on the config should be done by another worker:
// one with the wanted settings or, failing that, one that serves the run.
func requireSettings(ctx context.Context, wanted, own string) error {
	switch {
	case wanted == own, !activity.IsActivity(ctx), ctx.Value(anyWorker{}) != nil:
		return nil
	case !inScope(ctx, false):
		return errOutOfScope
	case wanted != "" && !noWorkerHasSettings(ctx):
		return errOtherSettings
	}
	return nil
}

func isHandBack(err error) bool {
	return errors.Is(err, errOutOfScope) || errors.Is(err, errOtherSettings) || errors.Is(err, errRecalled)
}

// handBack returns the error that has Temporal offer the activity again.
func handBack(ctx context.Context, reason error) error {
	const step, longest = 12 * time.Millisecond, time.Second
	t := trailOf(ctx)
	if t.Sending = triedBefore(ctx); !t.Sending {
		t.Attempt++
	}
	tries := int(activity.GetInfo(ctx).Attempt)
	if errors.Is(reason, errOtherSettings) {
		t.Mismatches++
		tries = t.Mismatches
	}
	activity.RecordHeartbeat(ctx, t)
	return temporal.NewApplicationErrorWithOptions(reason.Error(), wire.ErrorHandedBack, temporal.ApplicationErrorOptions{
		NextRetryDelay: min(time.Duration(tries)*step, longest), Category: temporal.ApplicationErrorCategoryBenign,
	})
}

// callActivity makes an activity that calls a tool or a model. Temporal may retry it only if it was handed back.
func callActivity[In, Out any](r *reloader, fn method[In, Out]) func(context.Context, In) (Out, error) {
	return withLatestConfig(r, func(a *Activities, ctx context.Context, in In) (out Out, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("internal error: %v", p)
			}
			if err != nil && !isHandBack(err) {
				err = temporal.NewNonRetryableApplicationError(a.redactor.Text(err.Error()), "Lost", nil)
			}
		}()
		return fn(a, ctx, in)
	})
}
