package crash

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/config/fingerprint"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
)

// glance is how often the person looks at a run.
const glance = 700 * time.Millisecond

// attend starts a job's run and sees it to its end. Any request may fail, as the
// server may be dead, and is then made again; so some signals arrive twice.
func (l *lane) attend(ctx context.Context, j *job) (s workflows.Status, err error) {
	l.bank.expect(j)
	started, seen := false, 0
	for ctx.Err() == nil {
		request, cancel := context.WithTimeout(ctx, 20*time.Second)
		switch {
		case !started:
			_, err = l.client.ExecuteWorkflow(request, client.StartWorkflowOptions{
				ID: j.id, TaskQueue: workflows.TaskQueue, WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			}, workflows.WorkflowType, workflows.Input{Goal: "Make the transfers of " + j.id + ".", Settings: l.settings[j.account]})
			started = err == nil
		default:
			s, err = l.look(request, j.id)
		}
		switch {
		case err != nil:
		case s.Status.Ended():
			cancel()
			return s, nil
		case s.Gate != nil && s.Gate.Version > seen:
			// The gate is left open for a while, so that a write could jump it.
			seen = s.Gate.Version
		case s.Gate != nil:
			err = l.decide(request, j, s)
		default:
			err = l.answer(request, j, s.Questions)
		}
		cancel()
		time.Sleep(glance)
	}
	return s, fmt.Errorf("it did not end within %v of the last fault (last error: %w): %s", testbed.Patience, err, rig.Show(s))
}

// look asks the worker only when the memo says that there is something to see.
func (l *lane) look(ctx context.Context, id string) (s workflows.Status, err error) {
	described, err := l.client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return s, err
	}
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		err = l.client.GetWorkflow(ctx, id, "").Get(ctx, &s)
		return s, err
	}
	_ = json.Unmarshal(info.GetMemo().GetFields()[workflows.MemoStatus].GetData(), &s.Status)
	if s.Status == workflows.AwaitingApproval || s.Status == workflows.AwaitingAnswer {
		return status(ctx, l.client, id)
	}
	return workflows.Status{}, nil
}

// decide tells the bank of the calls in the change set that the person approves, and
// only then the run.
func (l *lane) decide(ctx context.Context, j *job, s workflows.Status) error {
	if strings.Contains(s.Gate.Why, "the settings of") {
		// This is what resume sends, when it is run with the job's own config.
		l.total.add("resumes in place of an approval of other settings", 1)
		return l.client.SignalWorkflow(ctx, j.id, "", workflows.SignalPause, workflows.Pause{Config: l.settings[j.account][fingerprint.Config]})
	}
	if j.reject && s.Replans > 0 {
		return l.client.SignalWorkflow(ctx, j.id, "", workflows.SignalReject, workflows.Reject{Version: s.Gate.Version, By: "ops"})
	}
	for _, call := range s.Changes.Calls {
		if w := (write{tool: call.Tool}); json.Unmarshal(call.Args, &w.order) == nil {
			l.bank.locked(func() { l.bank.approved[w] = true })
		}
	}
	return l.client.SignalWorkflow(ctx, j.id, "", workflows.SignalApprove, workflows.Approve{Version: s.Gate.Version, Digest: s.Gate.Digest, By: "ops"})
}

// answer settles unknown outcomes from the bank's records.
func (l *lane) answer(ctx context.Context, j *job, questions []workflows.Question) error {
	for _, q := range questions {
		w := write{tool: q.Tool}
		if q.Kind != workflows.QuestionUnknownOutcome || json.Unmarshal(q.Args, &w.order) != nil {
			return fmt.Errorf("a crash should not lead to the question %s", rig.Show(q))
		}
		answer := workflows.Answer{Question: q.ID, Answer: "retry", By: "ops"}
		if l.bank.happened(w) {
			answer.Answer, answer.Result = "done", json.RawMessage(`{"applied": true}`)
		} else if strings.Contains(q.Text, "retry uses the new settings") {
			l.bank.locked(func() { l.bank.redirected[w] = true })
		}
		if err := l.client.SignalWorkflow(ctx, j.id, "", workflows.SignalAnswer, answer); err != nil {
			return err
		}
		l.answers.Store(j.id+" "+q.ID, answer.Answer)
	}
	return nil
}
