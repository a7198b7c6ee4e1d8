package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/gaps"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A Snapshot is a run as its history shows it, with nothing paged or left out.
type Snapshot struct {
	Status   Status
	Versions []Version
	// Changes is the change set that waits or, with none, the run's last. It is nil if the run has had no gate.
	// If it leaves calls out, ChangesRef names all of it.
	Changes    *ChangeSet
	ChangesRef *Ref
	// Story is what happened in this execution. Earlier is the Temporal run id of the one that it goes on from, if any.
	Story   []Event
	Earlier string
	// Canceling is true from a request to cancel until the run has ended.
	Canceling bool
	// Undoes maps the steps of an undo to the keys of the writes that they reverse.
	Undoes map[string]string
}

// Inspect replays one execution's history. It needs no worker and runs no step.
func Inspect(history *historypb.History) (*Snapshot, error) { return InspectAt(history, time.Time{}) }

// InspectAt is Inspect for a run that is still open. A gate whose time is up by now
// has expired, even if no worker has been there to record that.
func InspectAt(history *historypb.History, now time.Time) (*Snapshot, error) {
	events := recorded(history.GetEvents())
	r, err := replay(events)
	if err != nil {
		return nil, err
	}
	if !now.IsZero() {
		r.expireGates(now, history.Events)
	}
	snapshot := &Snapshot{Status: *r.status(&Page{})}
	snapshot.Status.Steps = r.stepStatuses(r.steps.All(), math.MaxInt)
	snapshot.Status.Questions = r.questions(math.MaxInt)
	// The run's own copy has the exceptions that came with its approval.
	last := r.Shared.LastShown
	if last == nil || r.ShownAt == r.Shared.LastShownAt {
		last = r.Shown
	}
	if snapshot.Changes, snapshot.ChangesRef = snapshot.Status.Changes, snapshot.Status.ChangesRef; snapshot.Changes == nil && last != nil {
		snapshot.Changes, snapshot.ChangesRef = &last.Set, refTo(last.Stored)
	}
	for _, v := range r.allVersions() {
		snapshot.Versions = append(snapshot.Versions, *v)
	}
	snapshot.Story, snapshot.Undoes = *r.story, r.Undoes
	snapshot.Earlier = cmp.Or(events[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(), r.earlierRun)
	snapshot.addCancel(history.GetEvents())
	return snapshot, nil
}

// addCancel tells of a request to cancel, which no worker need have seen yet.
func (s *Snapshot) addCancel(events []*historypb.HistoryEvent) {
	for _, event := range events {
		if asked := event.GetWorkflowExecutionCancelRequestedEventAttributes(); asked != nil {
			cancel := Event{Kind: EventCancel, At: event.GetEventTime().AsTime(), Text: cmp.Or(asked.GetCause(), "by the Temporal client "+asked.GetIdentity())}
			place := slices.IndexFunc(s.Story, func(e Event) bool { return e.At.After(cancel.At) })
			if place < 0 {
				place = len(s.Story)
			}
			s.Story, s.Canceling = slices.Insert(s.Story, place, cancel), !s.Status.Status.Ended()
			return
		}
	}
}

// Summarize replays a history, and returns what the planner of a run with Input.After is told of it.
func Summarize(history *historypb.History) (*wire.Earlier, error) {
	r, err := replay(recorded(history.GetEvents()))
	if err != nil {
		return nil, err
	}
	return r.summary()
}

func replay(events []*historypb.HistoryEvent) (*reporter, error) {
	if len(events) == 0 {
		return nil, errors.New("no worker has started on this run yet")
	}
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return nil, err
	}
	var r *run
	replayer.RegisterWorkflowWithOptions(func(ctx workflow.Context, input json.RawMessage) (*Status, error) {
		r = newRun(ctx)
		r.story = new([]Event)
		return r.main(input)
	}, workflow.RegisterOptions{Name: WorkflowType})
	started := events[0].GetWorkflowExecutionStartedEventAttributes()
	err = replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &historypb.History{Events: events},
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}})
	if err != nil {
		return nil, fmt.Errorf("replay the history: %w", err)
	}
	if r == nil {
		return nil, errors.New("the history is not that of a planward run")
	}
	return &reporter{r.execution}, nil
}

// recorded drops the events after the commands of the last workflow task that
// completed, so that the replay decides nothing that a worker has not.
func recorded(events []*historypb.HistoryEvent) []*historypb.HistoryEvent {
	end := 0
	for i, event := range events {
		switch event.GetEventType() {
		case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			end = i + 1
		case enums.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED, enums.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT:
		default:
			if end == i && end > 0 {
				end++
			}
		}
	}
	return events[:end]
}

// expireGates makes of a replayed run what its next worker will, as far as its gates' time-outs go.
func (r reporter) expireGates(now time.Time, events []*historypb.HistoryEvent) {
	for _, event := range slices.Backward(events) {
		if event.GetWorkflowTaskCompletedEventAttributes() != nil {
			break // The run has seen the rest.
		}
		switch event.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() {
		case SignalApprove, SignalReject, SignalEdit:
			// Only the worker can say what comes of a decision.
			return
		}
		// The server's clock is the one that counts, and it may be ahead.
		if at := event.GetEventTime().AsTime(); at.After(now) {
			now = at
		}
	}
	r.Shared.Gates = slices.DeleteFunc(r.Shared.Gates, func(g gate.Gate) bool {
		expired := !g.Decided && !g.Expires.IsZero() && !now.Before(g.Expires)
		// A child's gate ends the child, and its root goes on.
		if expired && g.Run == r.self() && r.Stop == nil {
			r.Stop = &ending{Phase: Expired, Reason: nobodyApproved(g.Version, r.Setup.GateTimeout)}
			r.Ended, r.Gaps, r.Shared.Questions = Expired, gaps.Bound(r.findGaps()), nil
		}
		return expired
	})
}
