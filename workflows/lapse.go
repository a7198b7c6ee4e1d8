package workflows

import (
	"fmt"
	"slices"
	"time"

	historypb "go.temporal.io/api/history/v1"
)

// expiryMemo is the value of MemoExpires. It is empty unless a gate with a time-out is open.
func (r *run) expiryMemo() string {
	if g := r.openGate(); g != nil && !g.Expires.IsZero() {
		return g.Expires.UTC().Format(time.RFC3339Nano)
	}
	return ""
}

func (r *run) nobodyApproved(version int) string {
	return fmt.Sprintf("nobody approved version %d within %s", version, r.Setup.GateTimeout)
}

// lapse makes of a replayed run what its next worker will, as far as its gates'
// time-outs go.
func (r *run) lapse(now time.Time, events []*historypb.HistoryEvent) {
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
	r.Desk.Gates = slices.DeleteFunc(r.Desk.Gates, func(g gate) bool {
		lapsed := !g.Decided && !g.Expires.IsZero() && !now.Before(g.Expires)
		// A child's gate ends the child, and its root goes on.
		if lapsed && g.Run == r.self() && r.Stop == nil {
			r.Stop = &ending{Phase: Expired, Reason: r.nobodyApproved(g.Version)}
			r.Ended, r.Gaps = Expired, boundGaps(slices.Concat(r.Gaps, r.stepGaps(), r.claimGaps(), r.Facts.Gaps, r.Irreversible))
			r.Desk.Questions = nil
		}
		return lapsed
	})
}
