package activities

import (
	"context"
	"errors"
	"time"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

// callModel makes one attempt at a model call.
func (a *Activities) callModel(ctx context.Context, in wire.ModelInput) (wire.ModelOutput, error) {
	if triedBefore(ctx) {
		return wire.ModelOutput{}, errors.New("the model call was delivered again by Temporal, and an earlier attempt may already have made it")
	}
	if !inScope(ctx, false) {
		return wire.ModelOutput{}, errOutOfScope
	}
	if err := requireSettings(ctx, in.Settings, a.settings[fingerprint.Models]); err != nil {
		return wire.ModelOutput{}, err
	}
	ctx, stop := heartbeat(ctx)
	defer stop()
	client := a.models[in.Route.Model]
	if client == nil {
		return wire.ModelOutput{Outcome: wire.ModelBlocked, Metered: true, Error: a.missingModel(in.Route.Model)}, nil
	}
	var prompt wire.Prompt
	if err := a.loadInto(ctx, in.Prompt, &prompt); err != nil {
		return wire.ModelOutput{Outcome: wire.ModelDown, Metered: true, Error: a.redactor.Text(err.Error())}, nil
	}
	if held := a.limiters[in.Route.Model].Admit(ctx, throttle.Call{Retry: in.Attempt > 1}); held != nil {
		return wire.ModelOutput{Outcome: wire.ModelDown, Throttled: true, Metered: true, RetryAfter: plan.Duration(held.RetryAfter), Error: held.Error()}, nil
	}

	began := time.Now()
	reply, err := client.Complete(ctx, model.Request{Run: in.Run, Task: in.Task, Prompt: prompt, MaxTokens: in.MaxOutput, Timeout: in.Timeout.Std()})
	if err != nil && ctx.Err() != nil {
		// This is no fault of the model's, so routing must not hear of one.
		return wire.ModelOutput{}, errors.New("the worker stopped during the call")
	}
	out := wire.ModelOutput{Outcome: wire.ModelOK, Elapsed: plan.Duration(time.Since(began))}
	usage := reply.Usage
	if failure, ok := errors.AsType[*model.Error](err); ok {
		out.Outcome, out.RetryAfter, usage = failure.Outcome, plan.Duration(failure.RetryAfter), failure.Usage
		out.Error = clip.To(a.redactor.Text(failure.Message), maxFaultBytes)
		if failure.Window > 0 {
			a.windows.Store(in.Route.Model, failure.Window)
		}
	} else if out.Reply, err = a.storeOutcome(ctx, a.redactor.JSON(rawjson.MustEncode(reply.Message))); err != nil {
		return out, err
	}
	out.Metered, out.InputTokens, out.OutputTokens = usage.Known, max(0, usage.Input), max(0, usage.Output)
	out.CacheReadTokens, out.CacheWriteTokens, out.CostUSD = usage.CacheRead, usage.CacheWrite, usage.CostUSD
	return out, nil
}

func (a *Activities) missingModel(key string) string {
	if len(a.models) == 0 {
		return a.config.NoModelReason()
	}
	return "this worker's config has no model " + key + ": give all workers the same config"
}
