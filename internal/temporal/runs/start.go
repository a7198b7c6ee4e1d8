package runs

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
)

// maxPayloadBytes leaves room under Temporal's 2 MiB for what wraps a payload.
const maxPayloadBytes = 2<<20 - 16<<10

type Start struct {
	ID, Queue string
	// Goal is what a list shows until the run itself says.
	Goal  string
	Input workflows.Input
	// After is the execution that a resume or an undo continues from. Identical requests with the same After start
	// only one execution.
	After *Execution
	// Signer proves the requester's name. It may be nil.
	Signer *workflows.Signer
}

// Start starts an execution. It fails with ErrInUse if one with the id is running.
func (c *Client) Start(ctx context.Context, s Start) (Execution, error) {
	if err := checkSize(s.Input); err != nil {
		return Execution{}, err
	}
	codec := converter.GetDefaultDataConverter()
	input, err := codec.ToPayloads(s.Input.SignedBy(s.Signer))
	if err != nil {
		return Execution{}, err
	}
	memo, err := codec.ToPayloads(clip.To(s.Goal, 300), workflows.Planning)
	if err != nil {
		return Execution{}, err
	}
	seed := rand.Text()
	if s.After != nil {
		seed = s.After.latest + "/" + s.Input.Resume + "/" + s.Input.Undo + "/" + string(s.Input.Plan)
	}
	sum := sha256.Sum256([]byte(seed))
	// The SDK's own call does not let the request id be chosen.
	started, err := c.Temporal.WorkflowService().StartWorkflowExecution(ctx, &workflowservice.StartWorkflowExecutionRequest{
		Namespace:                c.namespace,
		WorkflowId:               s.ID,
		WorkflowType:             &commonpb.WorkflowType{Name: workflows.WorkflowType},
		TaskQueue:                &taskqueuepb.TaskQueue{Name: s.Queue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		Input:                    input,
		Identity:                 c.identity,
		RequestId:                fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16]),
		WorkflowIdReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WorkflowIdConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_FAIL,
		Memo: &commonpb.Memo{Fields: map[string]*commonpb.Payload{
			workflows.MemoGoal: memo.Payloads[0], workflows.MemoStatus: memo.Payloads[1],
		}},
	})
	if _, running := errors.AsType[*serviceerror.WorkflowExecutionAlreadyStarted](err); running {
		return Execution{}, ErrInUse
	}
	if err != nil {
		return Execution{}, fmt.Errorf("start run: %w", err)
	}
	if s.Signer != nil {
		// A run that has already ended, as on bad input, needs no proof.
		err := c.Temporal.SignalWorkflow(ctx, s.ID, started.GetRunId(), workflows.SignalRequester, s.Input.ProveRequest(s.Signer, s.ID, started.GetRunId()))
		if err != nil && !isNotFound(err) {
			return Execution{}, fmt.Errorf("the run %s has started, but the proof of your name did not reach it: %w", s.ID, err)
		}
	}
	return Execution{ID: s.ID, RunID: started.GetRunId(), Queue: s.Queue, Goal: s.Goal, Phase: workflows.Planning, Open: true}, nil
}

func checkSize(payload any) error {
	data, err := json.Marshal(payload)
	if err == nil && len(data) > maxPayloadBytes {
		return &Refusal{fmt.Sprintf("the input is %d bytes, and Temporal carries at most %d: shorten it, or use for_each instead of many similar steps", len(data), maxPayloadBytes)}
	}
	return err
}
