// Package phase decides what a run does next. It is pure.
package phase

// A Phase is one thing that a run's main loop can do.
type Phase int

const (
	// Wait does nothing until an event comes.
	Wait Phase = iota
	// Plan makes the planner's next model call.
	Plan
	// Execute starts the steps that are ready, and waits for those that are running.
	Execute
	// Review asks the planner to look at results before a write.
	Review
	RequestApproval
	AwaitApproval
	// Decide acts on a person's approval, rejection or edit.
	Decide
	// Replan asks the planner for a way around the steps that failed.
	Replan
	// Extend asks the planner for the next steps of an open plan.
	Extend
	// Recheck lints the current plan again, without the planner.
	Recheck
	// ReopenGate replaces a gate that offers new settings, as the run was resumed with another config.
	ReopenGate
	// UndoNextPart plans the next part of a large undo.
	UndoNextPart
	Complete
	// WindDown waits for the writes in flight and the children of a run that is stopping.
	WindDown
)

// A Situation is all that the choice depends on.
type Situation struct {
	Stopping bool
	// HistoryFull is true when the run is about to continue as new, and so starts nothing.
	HistoryFull bool
	// Decided is true if a person's decision has yet to be acted on.
	Decided bool
	AtGate  bool
	// OfferOutdated is true if the gate offers settings that may not be those of the worker that now serves the run.
	OfferOutdated bool
	// Planning is true while the planner has a task, and PlannerBlocked while that waits for a person's answer or for a free slot.
	Planning, PlannerBlocked bool

	// StepReady is true if a step can start now, and StepRunning if one is at work.
	StepReady, StepRunning bool
	// Unsettled is true while a step or a child is in a state that no new version can take over.
	Unsettled bool
	// StepWaiting is true if a step waits for a person, a timer, a child, or the end of a pause.
	StepWaiting bool
	// WriteBlocked is true if a write is ready but for a review or an approval.
	WriteBlocked bool

	RecheckDue, Failed, ReviewDue, ReviewEveryStep bool
	// Extendable is true if an open plan has run out of steps, and a planner can add more.
	Extendable bool
	UndoGoesOn bool
}

// Next returns the most pressing phase. Nothing that may change the plan begins while a step is running.
func Next(s Situation) Phase {
	switch {
	case s.Stopping:
		return WindDown
	case s.HistoryFull:
		return Wait
	case s.Decided:
		return Decide
	case s.AtGate && s.OfferOutdated && !s.StepRunning:
		return ReopenGate
	case s.AtGate:
		return AwaitApproval
	case s.PlannerBlocked:
		return Wait
	case s.Planning:
		return Plan
	case s.StepReady || s.StepRunning:
		return Execute
	case s.Unsettled:
		return Wait
	case s.RecheckDue:
		return Recheck
	case s.Failed:
		return Replan
	case s.ReviewDue && (s.WriteBlocked || s.ReviewEveryStep):
		return Review
	case s.WriteBlocked:
		return RequestApproval
	case s.StepWaiting:
		return Wait
	case s.Extendable:
		return Extend
	case s.UndoGoesOn:
		return UndoNextPart
	}
	return Complete
}

// UnblocksWrite reports whether a blocked write may try again after this phase.
func (p Phase) UnblocksWrite() bool {
	return p == Recheck || p == Replan || p == Review || p == RequestApproval
}
