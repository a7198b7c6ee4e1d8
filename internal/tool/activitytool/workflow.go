package activitytool

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

const workflowName = "planward.RunActivity"

// Register adds the workflow through which activity tools are called.
func Register(w worker.WorkflowRegistry) {
	w.RegisterWorkflowWithOptions(runActivity, workflow.RegisterOptions{Name: workflowName})
}

type request struct {
	TaskQueue string          `json:"task_queue"`
	Name      string          `json:"name"`
	Args      json.RawMessage `json:"args"`
	Key       string          `json:"key,omitempty"`
	Timeout   plan.Duration   `json:"timeout"`
}

type activityResult struct {
	Outcome    tool.Outcome    `json:"outcome"`
	Result     json.RawMessage `json:"result,omitempty"`
	Message    string          `json:"message,omitempty"`
	RetryAfter plan.Duration   `json:"retry_after,omitempty"`
}

func runActivity(ctx workflow.Context, r request) (activityResult, error) {
	// Time counts from the call, so that a workflow that waited out a crash does
	// not start a write after its caller has given up.
	waited := max(0, workflow.Now(ctx).Sub(workflow.GetInfo(ctx).WorkflowStartTime))
	pickUp := r.Timeout.Std()/2 - waited
	if pickUp <= 0 {
		return activityResult{Outcome: tool.Busy, Message: fmt.Sprintf("the activity %s was not scheduled in time", r.Name)}, nil
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:              r.TaskQueue,
		ActivityID:             r.Key,
		ScheduleToStartTimeout: pickUp,
		StartToCloseTimeout:    r.Timeout.Std() - waited,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
		DisableEagerExecution:  true,
	})
	var reply converter.RawValue
	if err := workflow.ExecuteActivity(ctx, r.Name, r.Args).Get(ctx, &reply); err != nil {
		if temporal.IsCanceledError(err) {
			return activityResult{}, err
		}
		return r.failure(err), nil
	}
	return success(reply.Payload().GetData()), nil
}

func success(reply []byte) activityResult {
	result, err := tool.Result(reply)
	if err != nil {
		return activityResult{Outcome: tool.Failed, Message: err.Error()}
	}
	return activityResult{Outcome: tool.OK, Result: result}
}

// failure looks only at the activity's own error: a cause further down says
// nothing of what the activity had done by then.
func (r request) failure(err error) activityResult {
	if wrapped, ok := errors.AsType[*temporal.ActivityError](err); ok && wrapped.Unwrap() != nil {
		err = wrapped.Unwrap()
	}
	end := activityResult{Outcome: tool.Doubt, Message: fmt.Sprintf("activity %s: %s", r.Name, truncate(err.Error()))}
	switch err := err.(type) { //nolint:errorlint // causes are left out on purpose
	case *temporal.TimeoutError:
		if err.TimeoutType() == enums.TIMEOUT_TYPE_SCHEDULE_TO_START {
			end.Outcome = tool.Busy
			end.Message = fmt.Sprintf("no worker took the activity %s: start one on the task queue %s", r.Name, r.TaskQueue)
		}
	case *temporal.ApplicationError:
		end.Message = fmt.Sprintf("activity %s: %s", r.Name, truncate(err.Message()))
		switch {
		case err.Type() == "Busy":
			end.Outcome, end.RetryAfter = tool.Busy, plan.Duration(max(0, err.NextRetryDelay()))
		case err.Type() == "Refused" || unregistered(err):
			end.Outcome = tool.Refused
		case err.NonRetryable():
			end.Outcome = tool.Failed
		}
	}
	return end
}

// truncate keeps far more of a message than is shown, as only the caller can redact it.
func truncate(message string) string { return message[:min(len(message), 64<<10)] }

// unregistered recognises how the Go, Python and TypeScript SDKs say that they have no such activity.
func unregistered(err *temporal.ApplicationError) bool {
	return err.Type() == "ActivityNotRegisteredError" ||
		err.Type() == "NotFoundError" && strings.Contains(strings.ToLower(err.Message()), "not registered on this worker")
}
