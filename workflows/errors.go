package workflows

import (
	"errors"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
)

// runStopped is why a step or a call is held back in a run that is stopping.
const runStopped = "the run stopped"

func badInput(err error) error {
	return temporal.NewNonRetryableApplicationError(clip.To(cause(err), 16<<10), ErrorBadInput, nil)
}

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewNonRetryableApplicationError(clip.To(err.Error(), 16<<10), ErrorRefused, nil)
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

// handedBack reports whether an activity's last try did nothing. A time-out names the failure
// of the try before it as its cause, and that says nothing of the try that timed out.
func handedBack(err error) bool {
	app, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && app.Type() == wire.ErrorHandedBack && !temporal.IsTimeoutError(err)
}

// neverLeased reports whether a write timed out before any worker had a lease to send it.
func neverLeased(err error) bool {
	timeout, ok := errors.AsType[*temporal.TimeoutError](err)
	if !ok || timeout.TimeoutType() != enums.TIMEOUT_TYPE_HEARTBEAT {
		return false
	}
	var trail wire.Trail
	return !timeout.HasLastHeartbeatDetails() || timeout.LastHeartbeatDetails(&trail) == nil && !trail.Sending
}
