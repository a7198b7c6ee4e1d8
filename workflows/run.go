// Package workflows holds the PlanAndExecute workflow. It is deterministic: whatever needs
// a model, a tool, the config or an expression library is an activity, whose result the
// history keeps. The rules that it follows are the pure packages under internal/run.
//
// To read it, start at run.advance in run.go.
package workflows

import (
	"encoding/json"

	"github.com/planward/planward/internal/run/phase"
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
	w.RegisterWorkflowWithOptions(holdOnceKey, workflow.RegisterOptions{Name: wire.OnceWorkflow})
	w.RegisterWorkflowWithOptions(notify, workflow.RegisterOptions{Name: wire.NotifyWorkflow})
}

// PlanAndExecute plans a goal, has the plan approved, and carries it out. The
// input is an Input or a bare goal, as JSON. It is taken raw so that a mistake
// in it gets a clear error; start the workflow by WorkflowType to pass an Input.
func PlanAndExecute(ctx workflow.Context, input json.RawMessage) (*Status, error) {
	return newRun(ctx).main(input)
}

// holdOnceKey does nothing. Temporal lets only one open workflow have its id, and ends it when the key's time is up.
func holdOnceKey(ctx workflow.Context) error {
	return workflow.Await(ctx, func() bool { return false })
}

// A run is the main loop of PlanAndExecute, and the parts that it hands each phase to.
type run struct {
	*execution
	inbox      inbox
	executor   executor
	versions   versions
	gatekeeper *gatekeeper
	planner    planner
	publisher  publisher
}

func newRun(ctx workflow.Context) *run {
	e := newExecution(ctx)
	r := &run{execution: e, inbox: inbox{e}, executor: executor{e}, versions: versions{e}, publisher: publisher{reporter: reporter{e}}}
	r.gatekeeper = &gatekeeper{execution: e}
	r.planner = planner{e, r.gatekeeper}
	return r
}

func (r *run) main(input json.RawMessage) (*Status, error) {
	ctx := r.base
	if err := (starter{r}).begin(ctx, input); err != nil {
		notifier{r.execution}.failedToStart(ctx, err)
		return nil, err
	}
	for r.Ended == "" {
		r.woken = false
		if err := r.continueIfFull(ctx); err != nil {
			return nil, err
		}
		moved := r.advance(ctx)
		r.recordLessons(ctx)
		notifier{r.execution}.remind(ctx)
		r.publisher.publish(ctx)
		if !moved {
			r.awaitEvent(ctx)
		}
	}
	notifier{r.execution}.ended(ctx)
	_ = workflow.Await(ctx, func() bool { return workflow.AllHandlersFinished(ctx) })
	r.inbox.drain(ctx)
	return r.publisher.status(nil), nil
}

// advance does the run's next phase. It returns false if nothing more can be done until an event comes.
func (r *run) advance(ctx workflow.Context) (moved bool) {
	next := phase.Next(r.situation(ctx))
	if next.UnblocksWrite() {
		r.writeBlocked = false
		r.headStart.end(r.steps)
	}
	switch next {
	case phase.Plan:
		r.planner.call(ctx, r.publisher.publish)
	case phase.Execute:
		// Reads start as soon as they are ready. A write that needs a review or an approval blocks, and asks for it.
		r.executor.startReady()
		return false
	case phase.Review:
		r.PlannerTask = &plannerTask{Task: wire.TaskReview}
	case phase.RequestApproval:
		r.gatekeeper.approveNextWrites(ctx)
	case phase.AwaitApproval:
		r.gatekeeper.watchExpiry(ctx)
		return false
	case phase.Decide:
		return r.gatekeeper.applyDecision(ctx)
	case phase.Replan:
		r.planner.replan(ctx)
	case phase.Extend:
		r.PlannerTask = &plannerTask{Task: wire.TaskExtend}
	case phase.Recheck:
		r.planner.recheck(ctx)
	case phase.ReopenGate:
		r.planner.reopenGate(ctx)
	case phase.UndoNextPart:
		undoer{starter{r}}.nextPart(ctx)
	case phase.Complete:
		projector{r.execution}.findVanished(ctx)
		r.stop(Completed, "")
	case phase.WindDown:
		finisher{r.execution, r.gatekeeper}.windDown(ctx)
		return false
	case phase.Wait:
		return false
	}
	return true
}

func (r *run) situation(ctx workflow.Context) phase.Situation {
	task, aside := r.PlannerTask, len(r.headStart.aside) > 0
	return phase.Situation{
		Stopping:        r.stopping(),
		HistoryFull:     r.historyIsFull(ctx),
		Decided:         r.Decision != nil,
		AtGate:          r.ownGate() != nil,
		OfferOutdated:   len(r.Offer) > 0 && r.ResumedConfig != "",
		Planning:        task != nil,
		PlannerBlocked:  task != nil && (task.Question != "" && !r.answered(task.Question) || r.freeSlots() == 0 && hasChange(ctx, changePlannerSlot)),
		StepReady:       r.freeSlots() > 0 && r.steps.Ready(r.executor.allowed()),
		StepRunning:     r.busy > 0,
		Unsettled:       r.steps.Unsettled() || r.freeSlots() == 0,
		StepWaiting:     r.steps.AnyParked() || r.Pauses.on() && (r.steps.WriteQueued() || aside),
		WriteBlocked:    r.writeBlocked || aside && !r.Pauses.on(),
		RecheckDue:      len(r.ChangedTools) > 0 || r.RetryBroken,
		Failed:          len(r.Failures) > 0,
		ReviewDue:       r.reviewDue(),
		ReviewEveryStep: r.Setup.Review == plan.ReviewEveryStep,
		Extendable:      r.current().Plan.Open && !r.PlanClosed && r.NoMoreReplans == "" && r.steps.Finished() && r.Setup.Model != "",
		UndoGoesOn:      r.Undoing.Left > 0 && r.steps.Finished() && r.left(ctx).ToolCalls > 0,
	}
}

// awaitEvent blocks until a step, a timer, a signal or a child has news for the main loop.
func (r *run) awaitEvent(ctx workflow.Context) {
	if !r.woken && r.Ended == "" && r.busy == r.starved {
		link{r.execution}.reportIdle(ctx)
	}
	r.asleep = true
	_ = workflow.Await(ctx, func() bool { return r.woken || r.Ended != "" })
	r.asleep = false
}

// recordLessons has the run's surprises stored as lessons. The run does not depend on that.
func (r *run) recordLessons(ctx workflow.Context) {
	if len(r.Surprises) == 0 {
		return
	}
	in := wire.LearnInput{Run: r.rootID(), Goal: r.Goal, At: workflow.Now(ctx), Surprises: r.Surprises, Plans: map[int]*plan.Plan{}}
	for _, s := range r.Surprises {
		in.Plans[s.From], in.Plans[s.To] = r.version(s.From).Plan, r.version(s.To).Plan
	}
	r.Surprises = nil
	_ = r.locals.call(ctx, wire.Learn, "record lessons", in, new([]string))
}
