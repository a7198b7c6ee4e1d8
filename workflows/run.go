// Package workflows holds the PlanAndExecute workflow: a run's state, its gates,
// its scheduling and its replanning. It is deterministic. Whatever needs a model,
// a tool, the config or an expression library is an activity, whose result the
// history keeps.
package workflows

import (
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// Register adds planward's workflows to a worker. The same worker needs the
// activities, since some of them run as local activities.
func Register(w worker.WorkflowRegistry) {
	w.RegisterWorkflowWithOptions(PlanAndExecute, workflow.RegisterOptions{Name: WorkflowType})
	w.RegisterWorkflowWithOptions(runAgent, workflow.RegisterOptions{Name: wire.AgentWorkflow})
	w.RegisterWorkflowWithOptions(runRoutine, workflow.RegisterOptions{Name: wire.RoutineWorkflow})
	w.RegisterWorkflowWithOptions(notify, workflow.RegisterOptions{Name: wire.NotifyWorkflow})
}

// PlanAndExecute plans a goal, has the plan approved, and carries it out. The
// input is an Input or a bare goal, as JSON. It is taken raw so that a mistake
// in it gets a clear error; start the workflow by WorkflowType to pass an Input.
func PlanAndExecute(ctx workflow.Context, input json.RawMessage) (*Status, error) {
	return new(run).main(ctx, input)
}

// A run is its state, and what can be rebuilt from that after continue-as-new.
type run struct {
	state
	id    string
	sched *schedule

	// base outlives a cancellation, so that a write in flight is awaited.
	// interruptible ends when the run stops, and cuts reads, model calls and
	// timers short.
	base          workflow.Context
	interruptible workflow.Context
	interrupt     workflow.CancelFunc
	canceled      func() bool

	// busy counts the steps that have a coroutine at work. A step that waits for
	// a person, a long timer or a child has none: it is parked, in the state.
	busy int
	// timers counts the parked steps that wait for a timer.
	timers int
	// dirty wakes the main loop.
	dirty   bool
	resting bool
	// wantWrite is set when a write is ready, but a review or a gate must come first.
	wantWrite bool

	meter  meter
	reads  readCache
	pacer  pacer
	link   link
	outbox outbox
	writes map[string][]*wire.Entry
	shown  listing

	stopGateTimer workflow.CancelFunc
}

func (r *run) main(ctx workflow.Context, input json.RawMessage) (*Status, error) {
	ctx = r.init(ctx)
	// Registering an update yields, and what comes in then must meet the whole state.
	handedOver := r.takeOver(ctx, input)
	err := r.listen(ctx)
	if err == nil && !handedOver {
		err = r.start(ctx, input)
	}
	if err != nil {
		return nil, err
	}
	for r.Ended == "" {
		r.dirty = false
		if r.historyIsFull(ctx) && r.busy == 0 {
			if err := r.continueAsNew(ctx); err != nil {
				return nil, err
			}
		}
		r.advance(ctx)
		r.learn(ctx)
		r.publish(ctx)
		r.rest(ctx)
	}
	r.announceEnd(ctx)
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
	r.drain(ctx)
	return r.status(nil), nil
}

// init returns the context that the run works in, and turns a cancellation of
// the workflow into a stop.
func (r *run) init(ctx workflow.Context) workflow.Context {
	r.id = workflow.GetInfo(ctx).WorkflowExecution.ID
	r.base, _ = workflow.NewDisconnectedContext(ctx)
	r.interruptible, r.interrupt = workflow.WithCancel(r.base)
	r.sched = &schedule{}
	workflow.Go(r.base, func(watcher workflow.Context) {
		ctx.Done().Receive(watcher, nil)
		r.stop(Canceled, "the run was canceled")
	})
	r.canceled = func() bool { return ctx.Err() != nil }
	return r.base
}

// advance does the one most pressing thing.
func (r *run) advance(ctx workflow.Context) {
	switch {
	case r.stopping():
		r.windDown(ctx)
	case r.historyIsFull(ctx):
	case r.Decision != nil:
		r.applyDecision(ctx)
	case r.waiting() && len(r.Moved) > 0 && r.Follower != "" && r.busy == 0:
		r.reoffer(ctx)
	case r.waiting():
		r.watchGate(ctx)
	case r.Turn != nil:
		r.consult(ctx)
	default:
		r.dispatch()
		if r.busy == 0 {
			r.chooseNext(ctx)
		}
	}
}

// chooseNext runs when no step can start and no call is in flight.
func (r *run) chooseNext(ctx workflow.Context) {
	if r.sched.holding > 0 || r.freeSlots() == 0 {
		return
	}
	wantWrite := r.wantWrite
	r.wantWrite = false
	switch {
	case len(r.Stale) > 0 || r.Retry:
		r.recheck(ctx)
	case len(r.Breaks) > 0:
		r.replan(ctx)
	case r.reviewDue() && (wantWrite || r.Setup.Review == plan.ReviewEveryStep):
		r.Turn = &turn{Task: wire.TaskReview}
	case wantWrite:
		if r.current().Approval == nil {
			r.requestApproval(ctx)
		}
	case r.sched.parked > 0, r.Pauses.on() && len(r.sched.writes) > 0:
		return
	case r.current().Plan.Open && !r.Closed && r.Final == "" && r.sched.unfinished == 0 && r.Setup.Model != "":
		r.Turn = &turn{Task: wire.TaskExtend}
	case r.undoGoesOn(ctx):
		r.undoNextPart(ctx)
	default:
		r.stop(Completed, "")
	}
	r.dirty = true
}

func (r *run) rest(ctx workflow.Context) {
	if !r.dirty && r.Ended == "" && r.busy == r.meter.starved {
		r.tellLull(ctx)
	}
	r.resting = true
	_ = workflow.Await(ctx, func() bool { return r.dirty || r.Ended != "" })
	r.resting = false
}

// stop begins the end of the run. The first reason given stands.
func (r *run) stop(phase Phase, reason string, gaps ...string) {
	if r.Stop == nil {
		r.Stop = &ending{Phase: phase, Reason: reason}
		r.Gaps = append(r.Gaps, gaps...)
		r.interrupt()
		r.dirty = true
	}
}

// stopping also sees a cancellation that came in the same workflow task as the
// event in hand, before the watcher has had its turn.
func (r *run) stopping() bool { return r.Stop != nil || r.canceled() }
