package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
)

// callTool makes one attempt at a tool call. Whatever the tool does is an
// outcome, not an error: an error says that the outcome is lost, or hands the call back.
func (a *Activities) callTool(ctx context.Context, in wire.ToolInput) (wire.ToolOutput, error) {
	write := in.Key != ""
	if triedBefore(ctx) {
		out := wire.ToolOutput{Outcome: tool.Doubt, Error: "Temporal delivered the call again, and an earlier attempt may already have sent it"}
		if write {
			out.Withheld = activity.GetInfo(ctx).WorkflowExecution.RunID
		}
		return out, nil
	}
	if !inScope(ctx, write) {
		return wire.ToolOutput{}, errOutOfScope
	}
	ctx, stop := heartbeatCall(ctx, write)
	defer stop()
	t, settings, err := a.findTool(ctx, in.Preset, in.Tool)
	other := in.Settings != "" && in.Settings != settings
	switch {
	case (other || a.otherPolicy(in)) && !noWorkerHasSettings(ctx):
		return wire.ToolOutput{}, errOtherSettings
	case err != nil:
		return a.failure(Refused(err)), nil
	case t == nil:
		return wire.ToolOutput{Outcome: tool.Refused, Changed: true, Error: "this worker has no tool " + in.Tool}, nil
	case other:
		return wire.ToolOutput{Outcome: tool.Refused, Changed: true, Settings: settings, Error: "no worker has the settings that this run uses for " + in.Tool}, nil
	case a.otherPolicy(in):
		return wire.ToolOutput{Outcome: tool.Refused, Changed: true, Error: "the rules for " + in.Tool + " have changed"}, nil
	}
	out, err := a.sendCall(ctx, t, in)
	if write && !out.Changed {
		out.Settings = settings
	}
	return out, err
}

// sendCall makes a call that this worker has the settings for, unless something holds it back.
func (a *Activities) sendCall(ctx context.Context, t Tool, in wire.ToolInput) (wire.ToolOutput, error) {
	spec := t.Spec()
	if a.standIn != nil {
		t = a.standIn.Tool(spec)
	}
	execution := activity.GetInfo(ctx).WorkflowExecution
	if out, withheld := withhold(spec, in, execution.RunID); withheld {
		return out, nil
	}
	if spec.Writes() {
		if restored, err := backup.RestoredAt(a.dataDir); err != nil {
			return a.failure(Busy(err, 0)), nil
		} else if sameKey := spec.Idempotent && in.Decided.Before(restored); in.Since.Before(restored) && !sameKey {
			return wire.ToolOutput{Outcome: tool.Doubt, Withheld: execution.RunID,
				Error: "the run was restored from a backup, and may have made this write since then"}, nil
		}
	}
	args, err := a.load(ctx, in.Args)
	if err != nil {
		return a.failure(&tool.Error{Outcome: tool.Busy, Err: err}), nil
	}
	// The run checked the rules that it began with. A rule added since then holds too.
	if err := cmp.Or(plan.CheckCall(spec, args, a.config.Rules), a.checkUnruled(in, args)); err != nil {
		return a.failure(Refused(err)), nil
	}
	turn := throttle.Call{Retry: in.Attempt > 1, Group: execution.RunID + "/" + in.Step, EndsGroup: in.Purpose != wire.PurposeRequire}
	limiter := a.tools.Limiter(in.Tool)
	if limiter != nil && in.Key != "" {
		// A write that waits for its turn counts as taken on, whether or not the wait outlasts the first heartbeat.
		activity.RecordHeartbeat(ctx, wire.Trail{Sending: true})
	}
	if held := limiter.Admit(ctx, turn); held != nil {
		out := a.failure(Busy(held, held.RetryAfter))
		out.Throttled = true
		return out, nil
	}

	if in.Key != "" {
		held := newLease(ctx)
		defer held.Release()
		ctx = lease.With(tool.WithKey(ctx, in.Key), held)
		switch err := lease.Check(ctx); {
		case errors.Is(err, errRecalled):
			return wire.ToolOutput{}, err
		case !inScope(ctx, true):
			return wire.ToolOutput{}, errOutOfScope
		case err != nil:
			return a.failure(Busy(err, 0)), nil
		}
	}

	var claim claimed
	if in.Key != "" {
		// This comes after the lease, so a worker that dies with a claim leaves its write in doubt.
		if claim, err = a.claim(ctx, spec, args, in); err != nil {
			return a.failure(Busy(fmt.Errorf("the write could not be checked against those of other runs: %w", err), 0)), nil
		} else if claim.held {
			return wire.ToolOutput{Outcome: tool.Refused, Earlier: claim.earlier, Error: "the write was not sent, because it " + claim.earlier.Describe()}, nil
		}
	}
	began := time.Now()
	result, err := invoke(ctx, t, args, in.Timeout.Std())
	elapsed := plan.Duration(time.Since(began))
	if err != nil {
		out := a.failure(err)
		if out.Elapsed = elapsed; out.Outcome == tool.Refused || out.Outcome == tool.Busy {
			a.free(ctx, claim.fresh)
		} else {
			out.Repeats = claim.earlier
		}
		return out, nil
	}
	a.free(ctx, in.Frees)
	out := wire.ToolOutput{Outcome: tool.OK, Elapsed: elapsed, Repeats: claim.earlier}
	// A failed expect quotes what it saw, so it must see what is stored.
	result = a.redactor.JSON(result)
	if out.Result, err = a.storeOutcome(ctx, result); err != nil {
		return out, err
	}
	if in.Expect != "" {
		scope := wire.Scope{Values: map[string]wire.Value{"result": wire.Inline(result)}}
		if verdict, err := a.judge(ctx, wire.JudgeInput{Expr: in.Expect, Scope: scope}); err == nil {
			out.Expect = &verdict
		}
	}
	return out, nil
}

// withhold stops a call that the workflow has cleared on facts that no longer
// hold: the tool has changed, or the history was reset.
func withhold(spec plan.Tool, in wire.ToolInput, execution string) (wire.ToolOutput, bool) {
	unsafe := spec.Writes() && !spec.Idempotent
	switch {
	case spec.Writes() && in.Key == "":
		return wire.ToolOutput{Outcome: tool.Refused, Changed: true, Error: spec.Name + " is now a write, and was not called"}, true
	case spec.Confirm && !in.Confirmed:
		return wire.ToolOutput{Outcome: tool.Refused, Changed: true, Error: spec.Name + " needs a person's confirmation, and was not called"}, true
	case unsafe && in.Again:
		return wire.ToolOutput{Outcome: tool.Doubt, Withheld: execution, Error: "an earlier attempt may have succeeded, and the tool is no longer marked idempotent, so it is not safe to retry"}, true
	case (unsafe || in.Derived) && in.Execution != execution:
		return wire.ToolOutput{Outcome: tool.Doubt, Withheld: execution, Error: "the run was reset, which may have erased this write from its history"}, true
	}
	return wire.ToolOutput{}, false
}

// invoke returns at the time-out even if the tool takes no notice of it.
func invoke(ctx context.Context, t Tool, args json.RawMessage, timeout time.Duration) (json.RawMessage, error) {
	// grace lets a tool that does notice say whether its call was ever sent.
	const grace = 2 * time.Second
	if err := ctx.Err(); err != nil {
		return nil, Busy(err, 0)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		result json.RawMessage
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				done <- outcome{err: fmt.Errorf("the tool panicked: %v", p)}
			}
		}()
		if err := CheckLease(ctx); err != nil {
			done <- outcome{err: err}
			return
		}
		result, err := t.Call(ctx, args)
		done <- outcome{result, err}
	}()
	var got outcome
	select {
	case got = <-done:
	case <-ctx.Done():
		select {
		case got = <-done:
		case <-time.After(grace):
			got.err = fmt.Errorf("no reply within %s", timeout)
		}
	}
	if got.err == nil && !json.Valid(got.result) {
		got.err = Failed(errors.New("the tool's result is not JSON"))
	}
	return got.result, got.err
}

func (a *Activities) failure(err error) wire.ToolOutput {
	outcome, retryAfter := tool.Classify(err)
	return wire.ToolOutput{
		Outcome: outcome, RetryAfter: plan.Duration(retryAfter), Conflict: tool.IsConflict(err), Error: clip.To(a.redactor.Text(err.Error()), maxFaultBytes),
		SignIn: errors.Is(err, tool.ErrSignIn),
	}
}
