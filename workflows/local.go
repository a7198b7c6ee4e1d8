package workflows

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/markdown"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const (
	// A workflow task's commands must fit in one message of 4 MB.
	maxTaskBytes    = 1 << 20
	maxLocalsAtOnce = 16
	commandBytes    = 512
)

// localActivities paces a run's local activities, as a long row of them would make one
// workflow task grow past what Temporal accepts.
type localActivities struct {
	running int
	// bytes estimates the size of the workflow task that began at historyLength.
	historyLength, bytes int
}

func (l *localActivities) call(ctx workflow.Context, name, summary string, in, out any) error {
	l.awaitRoom(ctx)
	l.running++
	defer func() { l.running-- }()
	raw, err := runLocal(ctx, name, summary, in)
	if err != nil {
		return err
	}
	// The call that follows usually repeats the result in its input.
	l.bytes += 2 * (len(raw) + commandBytes)
	return json.Unmarshal(raw, out)
}

func (l *localActivities) awaitRoom(ctx workflow.Context) {
	for {
		_ = workflow.Await(ctx, func() bool { return l.running < maxLocalsAtOnce })
		length := workflow.GetInfo(ctx).GetCurrentHistoryLength()
		if length != l.historyLength {
			l.historyLength, l.bytes = length, 0
		}
		if l.bytes < maxTaskBytes {
			return
		}
		// A timer ends the workflow task.
		_ = workflow.Sleep(ctx, time.Millisecond)
		if l.historyLength == length {
			l.bytes = 0
		}
	}
}

// local runs a local activity that the run cannot do without. If that fails for
// good, as when a blob is missing, the run stops and local returns false.
func local[T any](ctx workflow.Context, e *execution, name, summary string, in any) (out T, ok bool) {
	if err := e.locals.call(ctx, name, summary, in, &out); err != nil {
		reason := "could not " + summary + ": " + cause(err)
		e.stop(Partial, reason, reason)
		return out, false
	}
	return out, true
}

// runLocal runs a local activity, and tries again after a transient error such as a full disk.
// If the worker that has the workflow task lacks the run's config, another worker does the work.
func runLocal(ctx workflow.Context, name, summary string, in any) (raw json.RawMessage, err error) {
	const timeout, firstWait, longestWait = 2 * time.Minute, time.Second, 15 * time.Second
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		Summary:                markdown.Caption(summary),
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
		ctx = withActivity(ctx, summary, timeout, temporal.RetryPolicy{InitialInterval: firstWait, BackoffCoefficient: 1})
		err = workflow.ExecuteActivity(ctx, wire.Relay, relayed).Get(ctx, &result)
	}
	return result.Data.Value, err
}

// withActivity sets the options of an activity that Temporal itself may retry.
func withActivity(ctx workflow.Context, summary string, timeout time.Duration, retries temporal.RetryPolicy) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary: markdown.Caption(summary), StartToCloseTimeout: timeout, HeartbeatTimeout: heartbeatTimeout, RetryPolicy: &retries,
	})
}

// record leaves a decision in the history, for an audit.
func record(ctx workflow.Context, summary string, what wire.Record) {
	options := workflow.SideEffectOptions{Summary: markdown.Caption(summary)}
	workflow.SideEffectWithOptions(ctx, options, func(workflow.Context) any { return what })
}
