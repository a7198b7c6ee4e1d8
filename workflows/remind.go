package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// remindAt returns when to announce again what opens now, or the zero time if never.
func (n notifier) remindAt(ctx workflow.Context) time.Time {
	if !n.Setup.Notify || n.Setup.RemindAfter <= 0 {
		return time.Time{}
	}
	return workflow.Now(ctx).Add(n.Setup.RemindAfter.Std())
}

// remind announces, once more, the gates and questions that have waited too long, and has the run woken for the next.
func (n notifier) remind(ctx workflow.Context) {
	if n.Root != "" || n.stopping() {
		return
	}
	var next time.Time
	due := func(at *time.Time) bool {
		if at.After(workflow.Now(ctx)) {
			if next.IsZero() || at.Before(next) {
				next = *at
			}
			return false
		}
		was := *at
		*at = time.Time{}
		return !was.IsZero()
	}
	for i := range n.Shared.Gates {
		if g := &n.Shared.Gates[i]; !g.Decided && due(&g.RemindAt) {
			n.gateWaits(ctx, g, true)
		}
	}
	for i := range n.Shared.Questions {
		if q := &n.Shared.Questions[i]; due(&q.RemindAt) {
			n.questionWaits(ctx, *q, true)
		}
	}
	// Whatever opens later is due later, so one timer at a time is enough.
	if next.IsZero() || n.reminding {
		return
	}
	n.reminding = true
	timer := workflow.NewTimerWithOptions(n.interruptible, next.Sub(workflow.Now(ctx)), workflow.TimerOptions{Summary: "a reminder is due"})
	workflow.Go(n.base, func(ctx workflow.Context) {
		_ = timer.Get(ctx, nil)
		n.reminding = false
		n.wake()
	})
}
