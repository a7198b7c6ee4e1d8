package workflows

import (
	"cmp"

	"github.com/planward/planward/internal/run/budget"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// An execution is one Temporal run of a workflow: the stored state, and what is rebuilt
// after continue-as-new. Every other part of this package works on it.
type execution struct {
	state
	id    string
	steps *schedule.Schedule

	// base outlives a cancellation, so that a write in flight is awaited. interruptible
	// ends when the run stops, and cuts reads, model calls and timers short.
	base, interruptible workflow.Context
	interrupt           workflow.CancelFunc
	canceled            func() bool

	coroutines
	// writeBlocked is true when a write is ready, but a review or an approval must come first.
	writeBlocked bool
	// uncovered is true if the write is blocked because the version's approval does not cover its values.
	uncovered bool
	headStart headStart

	// story is nil unless the run is being replayed to be read. earlierRun is the Temporal run that a resume or an undo goes on from.
	story      *[]Event
	earlierRun string

	proofs proofQueue
	// requestProofs have come by SignalRequester.
	requestProofs []string
	// reminding is true while the timer of a reminder runs, and scheduled in a run that a schedule started.
	reminding, scheduled bool

	locals   localActivities
	reads    map[string]*cachedRead
	batches  map[string]*batch
	attempts writeAttempts
	mail     mailbox
}

// coroutines counts what the workflow's coroutines are doing.
type coroutines struct {
	// busy counts the steps that have a coroutine. A step that waits for a person, a long
	// timer or a child has none: it is parked, in the state. Of the busy ones and the
	// main loop, starved wait for room under the limits.
	busy, starved int
	// timers counts the parked steps that wait for a timer.
	timers int
	// asleep is true while the main loop waits for an event, and woken once one has come.
	asleep, woken bool
}

// wake tells the main loop that something has happened outside it.
func (c *coroutines) wake() { c.woken = true }

// working reports whether any coroutine waits for something other than room under the limits.
func (c *coroutines) working() bool {
	if c.asleep {
		return c.woken || c.busy > c.starved
	}
	return c.busy+1 > c.starved
}

// newExecution turns a cancellation of the workflow into a stop.
func newExecution(ctx workflow.Context) *execution {
	e := &execution{id: workflow.GetInfo(ctx).WorkflowExecution.ID, steps: &schedule.Schedule{}}
	e.base, _ = workflow.NewDisconnectedContext(ctx)
	e.interruptible, e.interrupt = workflow.WithCancel(e.base)
	e.canceled = func() bool { return ctx.Err() != nil }
	workflow.Go(e.base, func(watcher workflow.Context) {
		ctx.Done().Receive(watcher, nil)
		e.stop(Canceled, "the run was canceled")
	})
	return e
}

// restore takes up a state, and waits again for whatever it was waiting for.
func (e *execution) restore(ctx workflow.Context, s state) {
	// A resume or an undo may have been canceled or paused while it fetched this state.
	s.Stop, s.Pauses = e.Stop, max(s.Pauses, e.Pauses)
	s.Nonce = cmp.Or(s.Nonce, originalRun(ctx))
	if s.Tasks == nil {
		s.Tasks = map[string]*schedule.Task{}
	}
	if s.Answers == nil {
		s.Answers = map[string]Answer{}
	}
	e.state = s
	e.reschedule()
	executor{e}.resumeWaits(ctx)
}

// reschedule builds the schedule from the current version and the tasks.
func (e *execution) reschedule() {
	e.headStart.on, e.headStart.aside, e.batches = false, nil, nil
	e.steps = schedule.New(e.current().Plan.Steps, e.Lint.Nodes, e.Tasks, e.answered)
}

// stop begins the end of the run. The first reason given stands.
func (e *execution) stop(phase Phase, reason string, gaps ...string) {
	if e.Stop == nil {
		e.Stop, e.Gaps = &ending{Phase: phase, Reason: reason}, append(e.Gaps, gaps...)
		e.interrupt()
		e.wake()
	}
}

// dropGoal ends the run as unreachable or declined.
func (e *execution) dropGoal(phase Phase, reason string) {
	if phase == Declined {
		e.stop(phase, reason, "the goal was declined: "+reason)
	} else {
		e.stop(phase, reason, "the planner found the goal unreachable: "+reason)
	}
}

// stopping also sees a cancellation that came in the same workflow task as the
// event in hand, before the coroutine that watches for it has had its turn.
func (e *execution) stopping() bool { return e.Stop != nil || e.canceled() }

// self is how the coordinator knows this run: the root by no name, and a child by its id.
func (e *execution) self() string {
	if e.Root == "" {
		return ""
	}
	return e.id
}

func (e *execution) rootID() string { return cmp.Or(e.Root, e.id) }

// ownGate returns the gate at which this run's own version waits, or nil.
func (e *execution) ownGate() *gate.Gate { return e.Shared.GateOf(e.self()) }

func (e *execution) left(ctx workflow.Context) budget.Amount {
	return e.Left(e.Setup.Limits, workflow.Now(ctx))
}

func (e *execution) freeSlots() int {
	return max(0, e.Setup.Limits.MaxParallel-e.Reserved.Slots-e.busy)
}

// writesOpen is false during a pause, and while anything is pending that may change the plan.
func (e *execution) writesOpen() bool {
	return !e.stopping() && !e.Pauses.on() && !e.writeBlocked && e.Decision == nil && len(e.Failures) == 0 && len(e.ChangedTools) == 0
}

// editMustWait is true while a step is under way that a new version cannot take over.
// That includes one whose wait is over, but for which there is no slot yet.
func (e *execution) editMustWait() bool {
	return e.busy > 0 || e.steps.Unsettled() || e.steps.Ready(schedule.Allow{}) && e.ownGate() == nil
}

// timersIdle is true if no timer could move the run, as none does at a gate.
func (e *execution) timersIdle() bool {
	return e.Stop == nil && (e.timers == 0 || e.ownGate() != nil || e.PlannerTask != nil)
}

// newEpoch notes that earlier reads may no longer be true.
func (e *execution) newEpoch() { e.Epoch, e.reads = e.Epoch+1, nil }

// noteFailure asks for a replan, if there is still one to be had.
func (e *execution) noteFailure(what string) {
	const maxFailures = 20
	e.reads = nil
	if e.NoMoreReplans == "" && len(e.Failures) < maxFailures {
		e.Failures = append(e.Failures, what)
	}
}

// noteSurprise notes something to learn from. Only a few are kept, as many calls can fail at once for one reason.
func (e *execution) noteSurprise(s wire.Surprise) {
	const maxSurprises = 5
	if e.Setup.Learn && !e.IsUndo && !e.stopping() && len(e.Surprises) < maxSurprises {
		e.Surprises = append(e.Surprises, s)
	}
}
