package activities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/notify"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"
)

func (a *Activities) listTargets(ctx context.Context, in wire.Audience) ([]string, error) {
	// A target that is not told keeps its place in the list, with no id.
	ids := make([]string, len(a.config.Notify))
	for i, target := range a.config.Notify {
		if target.Wants(in.Groups) {
			ids[i] = target.ID()
		}
	}
	return ids, requireSettings(ctx, in.Settings, a.settings[fingerprint.Notify])
}

// deliver makes one attempt at a notification. Temporal does the retrying.
func (a *Activities) deliver(ctx context.Context, in wire.Delivery) (any, error) {
	const errorType = "Notify"
	i := slices.IndexFunc(a.config.Notify, func(t config.Target) bool { return t.ID() == in.Target })
	if i < 0 {
		return nil, cmp.Or(requireSettings(ctx, in.Target, ""), temporal.NewNonRetryableApplicationError("the config no longer has this entry of notify", errorType, nil))
	}
	// An endpoint that hangs must not keep a worker from stopping.
	ctx, stop := heartbeatUntilWorkerStops(ctx)
	defer stop()
	sum := sha256.Sum256([]byte(activity.GetInfo(ctx).WorkflowExecution.ID + " " + in.Target))
	in.Notice.Data.URL = notify.Link(ctx, a.config, in.Notice.Data.ID)
	err := notify.Post(ctx, a.config.Notify[i], fmt.Sprintf("msg_%x", sum[:16]), in.Notice, a.redactor)
	if err == nil {
		return nil, nil
	}
	var options temporal.ApplicationErrorOptions
	if refused, ok := errors.AsType[*notify.Refused](err); ok {
		options.NonRetryable, options.NextRetryDelay = refused.Permanent, refused.RetryAfter
	}
	cause := a.redactor.Text(err.Error())
	log := a.log.With(zap.String("run", in.Notice.Data.ID), zap.String("cause", cause))
	if options.NonRetryable {
		// This is the only notice that a person gets, and a warning is not shown unless asked for.
		log.Error(fmt.Sprintf("a notification was refused, and is not sent again: check notify[%d] in the config", i))
	} else {
		log.Warn("a notification was not delivered")
	}
	return nil, temporal.NewApplicationErrorWithOptions(cause, errorType, options)
}
