// Package history reads Temporal histories, from a server or from exported
// files, into the few kinds of event that tell what a run did. It judges nothing
// but whether a history is whole.
package history

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// ErrMissing is wrapped by the error for a history that a source does not hold.
var ErrMissing = errors.New("history is missing")

type Source interface {
	// Execution returns one history: with no run id, the workflow's latest.
	Execution(ctx context.Context, workflowID, runID string) (*Execution, error)
	// RunIDs lists the executions of a workflow that had not ended by a time.
	RunIDs(ctx context.Context, workflowID string, since time.Time) ([]string, error)
}

type Ref struct{ WorkflowID, RunID string }

// An Execution is the history of one Temporal run.
type Execution struct {
	Ref
	Type      string
	TaskQueue string
	Input     json.RawMessage
	// Identity is that of the client that started it.
	Identity string
	// Started is when it began or, if a reset made it, when that was done.
	Started time.Time
	Parent  Ref
	// Previous and Next are its neighbours by continue-as-new, and First heads that chain.
	Previous, Next, First string
	// Base is the execution that it was reset from. Events below Fork are copies of Base's.
	Base string
	Fork int64

	Events []Event
	// Last is the id of the last event, and Ended its time.
	Last  int64
	Ended time.Time
	// Closed is true if the history has its closing event, and Failed if that is a failure.
	Closed, Failed bool
	// Live is true if a server gave it, so that one that is not closed is running.
	Live  bool
	Flaws []Flaw
}

// A Flaw is a place where a history is not whole.
type Flaw struct {
	Event int64
	At    time.Time
	Text  string
}

type Kind int

// The kinds of event. Any other is left out.
const (
	// Task is the start of a workflow task that went on to complete.
	Task Kind = iota + 1
	// Scheduled is an activity: its Name, and its input as Data. A call that was taken back unsent is left out.
	Scheduled
	// Began, Abandoned and Ended are what became of the activity that Cause names.
	Began
	Abandoned
	Ended
	// Local is the result of the local activity Name, also if that was relayed to another worker.
	Local
	// SideEffect is a value that the workflow recorded.
	SideEffect
	// Signal and Update are messages. An update is here only if it was accepted.
	Signal
	Update
	// ChildAsked has the child's type as Name. The others name that event as Cause.
	ChildAsked
	ChildStarted
	ChildEnded
)

type Event struct {
	ID   int64
	Kind Kind
	// Time is the server's. At is the same, but never before an earlier event's:
	// one that comes during a workflow task is written, and seen, only after it.
	Time, At time.Time
	Name     string
	Data     json.RawMessage
	// Opaque is true if the payload is not plain JSON.
	Opaque   bool
	Cause    int64
	Identity string
	// Tries is how often Temporal itself started the activity, not counting the times that a worker handed it back.
	Tries int
	// TimedOut is true if Temporal ended an activity because its worker did not answer.
	TimedOut bool
	// Failure is set if an activity or a child ended without a result.
	Failure string
	Child   Ref
}
