package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

// queryTimeout outlasts the workflow task that a killed worker leaves behind.
const queryTimeout = 15 * time.Second

// ErrStopped is the result of a run that Temporal terminated or timed out.
var ErrStopped = errors.New("the run was terminated")

func (c *Client) query(ctx context.Context, id, name string, result any, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	answer, err := c.Temporal.QueryWorkflow(ctx, id, "", name, args...)
	if err != nil {
		return fmt.Errorf("query %s: %w", name, err)
	}
	return answer.Get(result)
}

// Status asks a worker where a run stands.
func (c *Client) Status(ctx context.Context, id string) (workflows.Status, error) {
	var status workflows.Status
	err := c.query(ctx, id, workflows.QueryStatus, &status)
	return status, err
}

// Version asks a worker for one version of a run's plan.
func (c *Client) Version(ctx context.Context, id string, number int) (workflows.Version, error) {
	var version workflows.Version
	err := c.query(ctx, id, workflows.QueryPlan, &version, map[string]int{"version": number})
	return version, err
}

// Result waits for an execution to end, through continue-as-new and through
// any outage of the server. Input that the run turned down gives a *Refusal.
func (c *Client) Result(ctx context.Context, e Execution) (workflows.Status, error) {
	for {
		var status workflows.Status
		err := c.Temporal.GetWorkflow(ctx, e.ID, e.RunID).Get(ctx, &status)
		failure, ended := errors.AsType[*temporal.WorkflowExecutionError](err)
		if !ended {
			if err == nil || isNotFound(err) || codec.Unreadable(err) || !Sleep(ctx, 250*time.Millisecond) {
				return status, err
			}
			continue
		}
		switch cause := failure.Unwrap(); {
		case temporal.IsApplicationError(cause):
			return status, refusal(cause, workflows.ErrorBadInput)
		case temporal.IsCanceledError(cause):
			status = emptyStatus(e)
			status.Status = workflows.Canceled
			return status, nil
		case temporal.IsTerminatedError(cause) || temporal.IsTimeoutError(cause):
			// A reset terminates one execution and goes on in another.
			if now, err := c.Execution(ctx, e.ID, ""); err == nil && now.Open {
				e = now
				continue
			}
			return status, ErrStopped
		default:
			return status, cause
		}
	}
}

// Decide sends an approval, a rejection, an edit or an answer, and waits until
// the run has taken it. A run that turns it down gives a *Refusal.
func (c *Client) Decide(ctx context.Context, id, name string, decision any) error {
	_, err := c.Vote(ctx, id, name, decision)
	return err
}

// Vote is Decide for a caller that wants to know under which name it counted, and who is still needed.
func (c *Client) Vote(ctx context.Context, id, name string, decision any) (accepted workflows.Accepted, err error) {
	if err := checkSize(decision); err != nil {
		return accepted, err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	handle, err := c.Temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		UpdateID: rand.Text(), WorkflowID: id, UpdateName: name, Args: []any{decision},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = handle.Get(ctx, &accepted)
	}
	if isNotFound(err) {
		return accepted, &Refusal{"the run has ended"}
	}
	if err != nil {
		return accepted, refusal(fmt.Errorf("%s: %w", name, err), workflows.ErrorRefused)
	}
	return accepted, nil
}

// Pause stops a run from sending writes, or lets it go on. A run that has ended needs neither.
func (c *Client) Pause(ctx context.Context, id string, p workflows.Pause) error {
	if err := c.Temporal.SignalWorkflow(ctx, id, "", workflows.SignalPause, p); err != nil && !isNotFound(err) {
		return fmt.Errorf("signal run: %w", err)
	}
	return nil
}

// Cancel asks a run to stop. by is recorded as the name of whoever asked.
func (c *Client) Cancel(ctx context.Context, id, by string) error {
	_, err := c.Temporal.WorkflowService().RequestCancelWorkflowExecution(ctx, &workflowservice.RequestCancelWorkflowExecutionRequest{
		Namespace: c.namespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id}, Identity: c.identity, Reason: "by " + by,
	})
	if err != nil {
		return fmt.Errorf("cancel run: %w", err)
	}
	return nil
}
