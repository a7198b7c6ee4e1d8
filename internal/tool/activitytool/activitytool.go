// Package activitytool makes a tool of a Temporal activity that another
// worker, in any language, runs.
package activitytool

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
)

// grace is the time that the workflow has to report a time-out, and that a cancellation has to arrive.
const grace = 5 * time.Second

// New returns a tool that runs the named activity on a task queue. It must be
// called from an activity, on a worker that was passed to Register.
func New(spec plan.Tool, taskQueue, name string, redactor *secret.Redactor) tool.Tool {
	return tool.New(spec, (&activityTool{spec, taskQueue, name, redactor}).call)
}

type activityTool struct {
	spec            plan.Tool
	taskQueue, name string
	redactor        *secret.Redactor
}

func (f *activityTool) call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	if !activity.IsActivity(ctx) {
		return nil, tool.Errorf(tool.Refused, "the activity %s can be called only from a run", f.name)
	}
	timeout := cmp.Or(f.spec.Timeout, plan.DefaultTimeout).Std()
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	if ctx.Err() != nil || timeout <= 0 {
		return nil, tool.Errorf(tool.Busy, "the activity %s was not started: no time was left", f.name)
	}
	info, temporal := activity.GetInfo(ctx), activity.GetClient(ctx)
	id := info.WorkflowExecution.ID + "/activity/" + rand.Text()
	var end activityResult
	r := request{f.taskQueue, f.name, args, tool.Key(ctx), plan.Duration(timeout)}
	if err := lease.Check(ctx); err != nil {
		return nil, tool.Errorf(tool.Busy, "the activity %s was not started: %w", f.name, err)
	}
	// Only a workflow can schedule an activity on every version of the server.
	run, err := temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: info.TaskQueue, WorkflowExecutionTimeout: timeout + grace, StaticSummary: f.spec.Name,
	}, workflowName, r)
	if err == nil {
		end, err = r.await(ctx, temporal, run)
	}
	if err != nil {
		detached, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = temporal.CancelWorkflow(detached, id, "") // if this fails, the workflow's time-out ends it
		return nil, tool.Errorf(tool.Doubt, "no result from the activity %s: %w", f.name, cmp.Or(ctx.Err(), err))
	}
	f.dropLeak(ctx, run, end)
	if end.Outcome != tool.OK {
		return nil, &tool.Error{Outcome: end.Outcome, RetryAfter: end.RetryAfter.Std(), Err: errors.New(tool.Excerpt(f.redactor.Text(end.Message)))}
	}
	return end.Result, nil
}
