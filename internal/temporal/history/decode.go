package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	updatepb "go.temporal.io/api/update/v1"
	"go.temporal.io/sdk/converter"
)

// A decoder builds an Execution from its events, one at a time.
type decoder struct {
	Execution
	// task is a workflow task that has started and not yet completed.
	task Event
	// admitted holds the updates that a reset brought back. The event that
	// accepts such an update does not repeat it.
	admitted map[string]*updatepb.Request
	// open holds the activities that have been scheduled and have not ended, by their event's id.
	open map[int64]*openActivity
	// unsent holds the ids of the events that scheduled a call that was never sent.
	unsent map[int64]bool
}

func (d *decoder) flaw(format string, args ...any) {
	d.Flaws = append(d.Flaws, Flaw{Event: d.Last, At: d.Ended, Text: fmt.Sprintf(format, args...)})
}

func (d *decoder) finish() *Execution {
	if !d.Closed && !d.Live {
		d.flaw("the history stops at event %d with no closing event: it was cut, or the run was still going when it was exported", d.Last)
	}
	d.Events = slices.DeleteFunc(d.Events, func(e Event) bool { return d.unsent[e.ID] || d.unsent[e.Cause] })
	return &d.Execution
}

func (d *decoder) add(pb *historypb.HistoryEvent) {
	e := Event{ID: pb.GetEventId(), Time: pb.GetEventTime().AsTime()}
	started := pb.GetWorkflowExecutionStartedEventAttributes()
	switch {
	case e.ID <= d.Last:
		d.flaw("event %d follows event %d", e.ID, d.Last)
		return
	case e.ID > d.Last+1:
		d.flaw("the events between %d and %d are missing", d.Last, e.ID)
	case d.Closed:
		d.flaw("event %d follows the closing event", e.ID)
	case (e.ID == 1) != (started != nil):
		d.flaw("event %d is out of place: a history has one start, as its first event", e.ID)
	case pb.GetAttributes() == nil || pb.GetEventTime() == nil:
		d.flaw("event %d is empty, or of a kind that this build does not know", e.ID)
	}
	if e.Time.After(d.Ended) {
		d.Ended = e.Time
	}
	d.Last, e.At = e.ID, d.Ended
	if started != nil && e.ID == 1 {
		d.start(started, e)
	}
	d.lifecycle(pb, e)
	if d.activity(pb, &e) || e.Kind == 0 && (d.message(pb, &e) || child(pb, &e) || d.marker(pb, &e)) {
		d.Events = append(d.Events, e)
	}
}

func (d *decoder) start(a *historypb.WorkflowExecutionStartedEventAttributes, e Event) {
	d.WorkflowID, d.RunID = cmp.Or(d.WorkflowID, a.GetWorkflowId()), a.GetOriginalExecutionRunId()
	d.Type, d.Identity, d.Started, d.Parent = a.GetWorkflowType().GetName(), a.GetIdentity(), e.At, ref(a.GetParentWorkflowExecution())
	if e.read(a.GetInput()); e.Opaque {
		d.flaw("its input is not plain JSON")
	}
	d.Input, d.TaskQueue = e.Data, a.GetTaskQueue().GetName()
	if !startedOver(a.GetInitiator()) {
		d.Previous, d.First = a.GetContinuedExecutionRunId(), a.GetFirstExecutionRunId()
	}
}

// startedOver reports whether Temporal, by a retry or a cron schedule, began a new run
// that has nothing of the one before.
func startedOver(by enumspb.ContinueAsNewInitiator) bool {
	return by == enumspb.CONTINUE_AS_NEW_INITIATOR_RETRY || by == enumspb.CONTINUE_AS_NEW_INITIATOR_CRON_SCHEDULE
}

func (d *decoder) lifecycle(pb *historypb.HistoryEvent, e Event) {
	switch pb.GetAttributes().(type) {
	case *historypb.HistoryEvent_WorkflowTaskStartedEventAttributes:
		d.task, d.task.Kind = e, Task
	case *historypb.HistoryEvent_WorkflowTaskCompletedEventAttributes:
		if d.task.Kind == Task {
			d.Events, d.task = append(d.Events, d.task), Event{}
		}
	case *historypb.HistoryEvent_WorkflowTaskFailedEventAttributes:
		if a := pb.GetWorkflowTaskFailedEventAttributes(); a.GetCause() == enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW && a.GetNewRunId() != "" {
			d.RunID, d.Base, d.Fork, d.Started = a.GetNewRunId(), a.GetBaseRunId(), e.ID, e.At
		}
	case *historypb.HistoryEvent_WorkflowExecutionContinuedAsNewEventAttributes:
		d.Closed = true
		if a := pb.GetWorkflowExecutionContinuedAsNewEventAttributes(); !startedOver(a.GetInitiator()) {
			d.Next = a.GetNewExecutionRunId()
		}
	case *historypb.HistoryEvent_WorkflowExecutionFailedEventAttributes:
		d.Closed, d.Failed = true, true
	case *historypb.HistoryEvent_WorkflowExecutionCompletedEventAttributes, *historypb.HistoryEvent_WorkflowExecutionCanceledEventAttributes,
		*historypb.HistoryEvent_WorkflowExecutionTerminatedEventAttributes, *historypb.HistoryEvent_WorkflowExecutionTimedOutEventAttributes:
		d.Closed = true
	}
}

func (d *decoder) message(pb *historypb.HistoryEvent, e *Event) bool {
	if a := pb.GetWorkflowExecutionSignaledEventAttributes(); a != nil {
		e.Kind, e.Name, e.Identity = Signal, a.GetSignalName(), a.GetIdentity()
		e.read(a.GetInput())
	} else if a := pb.GetWorkflowExecutionUpdateAdmittedEventAttributes(); a != nil {
		if d.admitted == nil {
			d.admitted = map[string]*updatepb.Request{}
		}
		d.admitted[a.GetRequest().GetMeta().GetUpdateId()] = a.GetRequest()
	} else if a := pb.GetWorkflowExecutionUpdateAcceptedEventAttributes(); a != nil {
		request := cmp.Or(a.GetAcceptedRequest(), d.admitted[a.GetProtocolInstanceId()])
		e.Kind, e.Name, e.Identity = Update, request.GetInput().GetName(), request.GetMeta().GetIdentity()
		e.read(request.GetInput().GetArgs())
	}
	return e.Kind != 0
}

func child(pb *historypb.HistoryEvent, e *Event) bool {
	const noResult = "it ended without a result"
	if a := pb.GetStartChildWorkflowExecutionInitiatedEventAttributes(); a != nil {
		e.Kind, e.Name, e.Child = ChildAsked, a.GetWorkflowType().GetName(), Ref{WorkflowID: a.GetWorkflowId()}
	} else if a := pb.GetChildWorkflowExecutionStartedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child = ChildStarted, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution())
	} else if a := pb.GetChildWorkflowExecutionCompletedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child = ChildEnded, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution())
		e.read(a.GetResult())
	} else if a := pb.GetStartChildWorkflowExecutionFailedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child, e.Failure = ChildEnded, a.GetInitiatedEventId(), Ref{WorkflowID: a.GetWorkflowId()}, "it did not start"
	} else if a := pb.GetChildWorkflowExecutionFailedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child, e.Failure = ChildEnded, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution()), noResult
	} else if a := pb.GetChildWorkflowExecutionCanceledEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child, e.Failure = ChildEnded, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution()), noResult
	} else if a := pb.GetChildWorkflowExecutionTimedOutEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child, e.Failure = ChildEnded, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution()), noResult
	} else if a := pb.GetChildWorkflowExecutionTerminatedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Child, e.Failure = ChildEnded, a.GetInitiatedEventId(), ref(a.GetWorkflowExecution()), noResult
	}
	return e.Kind != 0
}

// marker reads the two markers of the Go SDK that a run leaves.
func (d *decoder) marker(pb *historypb.HistoryEvent, e *Event) bool {
	a := pb.GetMarkerRecordedEventAttributes()
	e.read(a.GetDetails()["data"])
	switch {
	case a.GetMarkerName() == "SideEffect":
		e.Kind = SideEffect
	case a.GetMarkerName() == "LocalActivity" && a.GetFailure() == nil:
		var about struct{ ActivityType string }
		if json.Unmarshal(e.Data, &about) != nil {
			d.flaw("the marker at event %d cannot be read", e.ID)
			return false
		}
		e.Kind, e.Name = Local, about.ActivityType
		if e.read(a.GetDetails()["result"]); e.Name == wire.Relay {
			e.unwrapRelay()
		}
	}
	return e.Kind != 0
}

// read takes the first payload as the event's data.
func (e *Event) read(payloads *commonpb.Payloads) {
	e.Data, e.Opaque = nil, false
	if len(payloads.GetPayloads()) == 0 {
		return
	}
	switch p := payloads.GetPayloads()[0]; string(p.GetMetadata()[converter.MetadataEncoding]) {
	case converter.MetadataEncodingJSON:
		e.Data, e.Opaque = p.GetData(), len(p.GetData()) == 0
	case converter.MetadataEncodingNil:
	default:
		e.Opaque = true
	}
}

func ref(e *commonpb.WorkflowExecution) Ref {
	return Ref{WorkflowID: e.GetWorkflowId(), RunID: e.GetRunId()}
}
