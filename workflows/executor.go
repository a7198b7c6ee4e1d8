package workflows

import (
	"time"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// An executor starts the steps that are ready, each in a coroutine of its own.
type executor struct{ *execution }

func (x executor) startReady() {
	for x.freeSlots() > 0 {
		u := x.steps.Next(x.allowed())
		if u == nil {
			return
		}
		x.busy++
		workflow.Go(x.base, func(ctx workflow.Context) {
			x.step(u).run(ctx)
			x.busy--
			x.wake()
		})
	}
}

// allowed says which new steps may start.
func (x executor) allowed() schedule.Allow {
	oneAtATime := x.Setup.Review == plan.ReviewEveryStep
	if x.Decision != nil || oneAtATime && (x.busy > 0 || x.steps.Unsettled() || x.reviewDue() || len(x.Failures) > 0) {
		return schedule.Allow{}
	}
	return schedule.Allow{Reads: true, Writes: x.writesOpen()}
}

func (x executor) step(u *schedule.Unit) step { return step{x.execution, u, u.EnsureTask()} }

// resumeWaits waits again for the children and timers that an earlier execution was waiting for.
func (x executor) resumeWaits(ctx workflow.Context) {
	for _, u := range x.steps.All() {
		t := u.Task()
		if t != nil && t.Write != nil {
			// A write in doubt is settled, and perhaps sent again, by this execution.
			t.Write.Execution = x.trustedRun(ctx)
		}
		switch {
		case !u.Parked():
		case t.Child != nil:
			waiting := withActivity(ctx, "wait for "+t.Child.ID, 24*time.Hour, temporal.RetryPolicy{BackoffCoefficient: 1})
			childStep{x.step(u)}.watch(workflow.ExecuteActivity(waiting, wire.AwaitChild, t.Child.ID))
		case !t.WakeAt.IsZero():
			x.step(u).startTimer()
		}
	}
}

// wakeStep lets a parked step go on.
func (x executor) wakeStep(id string) {
	x.steps.Wake(id)
	x.wake()
}
