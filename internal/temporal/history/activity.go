package history

import (
	"cmp"
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
)

type openActivity struct{ relay, write, leavesTrail, began bool }

// activity reads an activity's event, and reports whether it is one to keep.
func (d *decoder) activity(pb *historypb.HistoryEvent, e *Event) bool {
	if d.open == nil {
		d.open, d.unsent = map[int64]*openActivity{}, map[int64]bool{}
	}
	if readActivity(pb, e); e.Kind == Scheduled {
		var in struct{ Key string }
		_ = json.Unmarshal(e.Data, &in) // Only a write has a key.
		leavesTrail := e.Name == wire.SendWrite
		if leavesTrail {
			e.Name = wire.CallTool
		}
		d.open[e.ID] = &openActivity{relay: e.Name == wire.Relay, write: e.Name == wire.CallTool && in.Key != "", leavesTrail: leavesTrail}
		return e.Name != wire.Relay
	}
	a := d.open[e.Cause]
	if e.Kind == 0 || a == nil {
		return e.Kind != 0
	}
	if a.began = a.began || e.Kind == Began; e.Kind != Ended {
		return !a.relay
	}
	delete(d.open, e.Cause)
	if a.relay {
		e.Kind, e.Name, e.Cause = Local, wire.Relay, 0
		e.unwrapRelay()
		return e.Failure == ""
	}
	if handedBack(pb.GetActivityTaskFailedEventAttributes().GetFailure()) || a.write && !a.began && pb.GetActivityTaskCanceledEventAttributes() != nil {
		d.unsent[e.Cause] = true
	}
	if a.leavesTrail && neverLeased(pb.GetActivityTaskTimedOutEventAttributes().GetFailure().GetTimeoutFailureInfo()) {
		e.Failure, e.TimedOut = "", false
		e.Data, _ = json.Marshal(wire.NeverLeased) // It is a constant.
	}
	return true
}

func neverLeased(timeout *failurepb.TimeoutFailureInfo) bool {
	var trail wire.Trail
	details := timeout.GetLastHeartbeatDetails().GetPayloads()
	return timeout.GetTimeoutType() == enumspb.TIMEOUT_TYPE_HEARTBEAT &&
		(len(details) == 0 || json.Unmarshal(details[0].GetData(), &trail) == nil && !trail.Sending)
}

func readActivity(pb *historypb.HistoryEvent, e *Event) {
	if a := pb.GetActivityTaskScheduledEventAttributes(); a != nil {
		e.Kind, e.Name = Scheduled, a.GetActivityType().GetName()
		e.read(a.GetInput())
	} else if a := pb.GetActivityTaskStartedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Identity, e.Tries = Began, a.GetScheduledEventId(), a.GetIdentity(), int(a.GetAttempt())
		if handedBack(a.GetLastFailure()) {
			e.Tries = 1
		}
	} else if a := pb.GetActivityTaskCancelRequestedEventAttributes(); a != nil {
		e.Kind, e.Cause = Abandoned, a.GetScheduledEventId()
	} else if a := pb.GetActivityTaskCompletedEventAttributes(); a != nil {
		e.Kind, e.Cause = Ended, a.GetScheduledEventId()
		e.read(a.GetResult())
	} else if a := pb.GetActivityTaskFailedEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Failure = Ended, a.GetScheduledEventId(), cmp.Or(a.GetFailure().GetMessage(), "it failed")
	} else if a := pb.GetActivityTaskTimedOutEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Failure, e.TimedOut = Ended, a.GetScheduledEventId(), "the worker stopped answering", true
	} else if a := pb.GetActivityTaskCanceledEventAttributes(); a != nil {
		e.Kind, e.Cause, e.Failure = Ended, a.GetScheduledEventId(), "it was canceled"
	}
}

func handedBack(f *failurepb.Failure) bool {
	return f.GetApplicationFailureInfo().GetType() == wire.ErrorHandedBack
}

// unwrapRelay makes the result of a relay that of the local activity that it stood in for.
func (e *Event) unwrapRelay() {
	var result wire.Relayed
	if json.Unmarshal(e.Data, &result) == nil {
		e.Name, e.Data = result.Name, result.Data.Value
	}
}
