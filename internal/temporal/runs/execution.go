package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"
)

// The ways in which Temporal, rather than the run itself, ends a run.
const (
	Failed     workflows.Phase = "failed"
	Terminated workflows.Phase = "terminated"
	TimedOut   workflows.Phase = "timed_out"
)

// An Execution is what Temporal knows of a run without asking a worker. Its JSON is a row of list --json.
type Execution struct {
	ID      string          `json:"id"`
	Goal    string          `json:"goal"`
	Phase   workflows.Phase `json:"status"`
	Paused  bool            `json:"paused,omitempty"`
	Started time.Time       `json:"started_at"`
	Ended   time.Time       `json:"ended_at,omitzero"`

	// Overview is empty for a run that began under an earlier release.
	Overview workflows.Overview `json:"-"`

	RunID, Queue string `json:"-"`
	Open         bool   `json:"-"`
	// Parent is the id of the run that this one is a child of.
	Parent string `json:"-"`
	// First is the run id that it began with. Continue-as-new keeps that, and a
	// resume, an undo or a new run with the same id does not.
	First string `json:"-"`
	// Events is the length of its history. While that stays, so does its Snapshot.
	Events int64 `json:"-"`
	// latest is the newest run id under this workflow id. Find may have skipped that execution.
	latest string
	// listed and listedAt are the run id and the start of the row of Temporal's list that this stands for.
	listed   string
	listedAt time.Time
	// expires is the memo's expiry, or zero for none. expiryKnown is false for a stored run that has no such memo.
	expires     time.Time
	expiryKnown bool
}

// Encrypted is listed for a run whose key this client lacks.
const Encrypted workflows.Phase = "encrypted"

func execution(info *workflowpb.WorkflowExecutionInfo) Execution {
	e := Execution{
		ID: info.GetExecution().GetWorkflowId(), RunID: info.GetExecution().GetRunId(), Queue: info.GetTaskQueue(),
		Goal: memoText(info.GetMemo(), workflows.MemoGoal), Phase: workflows.Phase(memoText(info.GetMemo(), workflows.MemoStatus)),
		Started: info.GetStartTime().AsTime(), Parent: info.GetParentExecution().GetWorkflowId(),
		First: info.GetFirstRunId(), Events: info.GetHistoryLength(),
	}
	e.listed, e.listedAt = e.RunID, e.Started
	_ = json.Unmarshal([]byte(memoText(info.GetMemo(), workflows.MemoOverview)), &e.Overview) // A run may have none.
	_, e.expiryKnown = info.GetMemo().GetFields()[workflows.MemoExpires]
	e.expires, _ = time.Parse(time.RFC3339Nano, memoText(info.GetMemo(), workflows.MemoExpires))
	if key := codec.SealedWith(info.GetMemo().GetFields()[workflows.MemoStatus]); key != "" {
		e.Phase, e.Goal = Encrypted, "(encrypted with key "+key+", which is not set here)"
	}
	if info.GetCloseTime() != nil {
		e.Ended = info.GetCloseTime().AsTime()
	}
	switch info.GetStatus() {
	case enumspb.WORKFLOW_EXECUTION_STATUS_FAILED:
		e.Phase = Failed
	case enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED:
		e.Phase = Terminated
	case enumspb.WORKFLOW_EXECUTION_STATUS_TIMED_OUT:
		e.Phase = TimedOut
	case enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED:
		e.Phase = workflows.Canceled
	case enumspb.WORKFLOW_EXECUTION_STATUS_COMPLETED:
	default:
		e.Open, e.Phase, e.Ended = true, cmp.Or(e.Phase, workflows.Planning), time.Time{}
		e.Paused = memoText(info.GetMemo(), workflows.MemoPaused) == "true"
	}
	return e
}

// ignoreMissingKeys keeps one run that cannot be decrypted from failing a whole list.
func ignoreMissingKeys(ctx context.Context) context.Context {
	return codec.Watch(ctx, func(string, error) {})
}

func memoText(memo *commonpb.Memo, key string) string {
	var text string
	if payload := memo.GetFields()[key]; payload != nil {
		_ = converter.GetDefaultDataConverter().FromPayload(payload, &text)
	}
	return text
}

// Execution describes one execution of a run. With an empty runID, it describes the latest.
func (c *Client) Execution(ctx context.Context, id, runID string) (Execution, error) {
	described, err := c.Temporal.DescribeWorkflowExecution(ctx, id, runID)
	if isNotFound(err) {
		return Execution{}, ErrNotFound
	}
	if err != nil {
		return Execution{}, fmt.Errorf("describe run: %w", err)
	}
	info := described.GetWorkflowExecutionInfo()
	if name := info.GetType().GetName(); name != workflows.WorkflowType && info.GetParentExecution() == nil {
		return Execution{}, &Refusal{fmt.Sprintf("%q is a workflow of type %s, not a planward run", id, name)}
	}
	return execution(info), nil
}

// Find returns the latest execution with an id. A resume or an undo that was
// refused did nothing, so it is passed over for the execution that it named.
func (c *Client) Find(ctx context.Context, id string) (Execution, error) {
	e, err := c.Execution(ctx, id, "")
	e.latest = e.RunID
	if err != nil || e.Phase != Failed {
		return e, err
	}
	_, err = c.Result(ctx, e)
	if _, refused := errors.AsType[*Refusal](err); !refused {
		return e, ctx.Err()
	}
	history, err := c.History(ctx, id, e.RunID)
	if err != nil {
		return e, err
	}
	var input workflows.Input
	payloads := history.Events[0].GetWorkflowExecutionStartedEventAttributes().GetInput()
	if converter.GetDefaultDataConverter().FromPayloads(payloads, &input) != nil || input.Resume+input.Undo == "" {
		return e, nil
	}
	before, err := c.Execution(ctx, id, cmp.Or(input.Resume, input.Undo))
	if err != nil {
		return e, ctx.Err()
	}
	before.latest = e.RunID
	return before, nil
}

func (c *Client) History(ctx context.Context, id, runID string) (*historypb.History, error) {
	history := &historypb.History{}
	events := c.Temporal.GetWorkflowHistory(ctx, id, runID, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return nil, fmt.Errorf("read history: %w", err)
		}
		history.Events = append(history.Events, event)
	}
	return history, nil
}

// Snapshot reads a run from its history, with no worker. If this build cannot
// replay the history, it falls back on the run's result or asks a worker.
func (c *Client) Snapshot(ctx context.Context, e Execution) (*workflows.Snapshot, error) {
	history, err := c.History(ctx, e.ID, e.RunID)
	if err != nil {
		return nil, err
	}
	snapshot := &workflows.Snapshot{Status: emptyStatus(e)}
	if e.Phase != Failed && hasStarted(history) {
		var now time.Time
		if e.Open {
			now = time.Now()
		}
		if snapshot, err = workflows.InspectAt(history, now); err != nil {
			var askErr error
			if snapshot, askErr = c.querySnapshot(ctx, e); askErr != nil {
				return nil, fmt.Errorf("replay history: %w; nor did a worker answer: %w", err, askErr)
			}
		}
	} else if replayed, err := workflows.Inspect(history); err == nil && replayed.Status.Status != "" {
		snapshot = replayed
	}
	st := &snapshot.Status
	st.ID = e.ID
	if !e.Open && e.Phase.Ended() && st.Status != e.Phase {
		st.Status, st.Gate, st.Questions, st.Idle, st.Paused = e.Phase, nil, []workflows.Question{}, false, false
		last := history.Events[len(history.Events)-1]
		st.Reason = last.GetWorkflowExecutionFailedEventAttributes().GetFailure().GetMessage() +
			last.GetWorkflowExecutionTerminatedEventAttributes().GetReason()
	}
	return snapshot, nil
}

// hasStarted reports whether any worker has taken the execution up.
func hasStarted(history *historypb.History) bool {
	return slices.ContainsFunc(history.GetEvents(), func(event *historypb.HistoryEvent) bool {
		return event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
	})
}

// emptyStatus is the status of an execution that has reported none.
func emptyStatus(e Execution) workflows.Status {
	return workflows.Status{
		ID: e.ID, Goal: e.Goal, Status: workflows.Planning, Steps: []workflows.StepStatus{}, Questions: []workflows.Question{},
		Claims: []workflows.ClaimStatus{}, Gaps: []string{}, Ignored: []workflows.Ignored{},
	}
}

func (c *Client) querySnapshot(ctx context.Context, e Execution) (*workflows.Snapshot, error) {
	status, err := c.Status(ctx, e.ID)
	if err != nil {
		if !e.Open {
			status, err = c.Result(ctx, e)
		}
		return &workflows.Snapshot{Status: status}, err
	}
	snapshot := &workflows.Snapshot{Status: status}
	for n := 1; n <= status.Version; n++ {
		if version, err := c.Version(ctx, e.ID, n); err == nil {
			snapshot.Versions = append(snapshot.Versions, version)
		}
	}
	return snapshot, nil
}
