package main

import (
	"time"

	"github.com/planward/planward/bench/internal/work"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// A lost call is noticed as soon as planward notices one, but with no
// heartbeats to pay for. Eager execution of activities is left on.
var callOptions = workflow.ActivityOptions{
	StartToCloseTimeout: 8 * time.Second,
	RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumInterval: 2 * time.Second},
}

type tokens map[string]string

func (t tokens) call(ctx workflow.Context, job work.Job, s work.Step) error {
	var result work.Result
	var c *Caller
	args := job.Args(s, func(step string) string { return t[step] })
	err := workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, callOptions), c.Call, s.Tool, args).Get(ctx, &result)
	t[s.ID] = result.Token
	return err
}

func Chain(ctx workflow.Context, job work.Job) error {
	done := tokens{}
	for _, s := range job.Steps {
		if err := done.call(ctx, job, s); err != nil {
			return err
		}
	}
	return nil
}

// Graph starts each step as soon as those that it needs are done.
func Graph(ctx workflow.Context, job work.Job) error {
	done, ends := tokens{}, map[string]workflow.Future{}
	for _, s := range job.Steps {
		end, settle := workflow.NewFuture(ctx)
		ends[s.ID] = end
		workflow.Go(ctx, func(ctx workflow.Context) {
			for _, need := range s.Needs {
				if err := ends[need].Get(ctx, nil); err != nil {
					settle.SetError(err)
					return
				}
			}
			settle.Set(nil, done.call(ctx, job, s))
		})
	}
	for _, s := range job.Steps {
		if err := ends[s.ID].Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}
