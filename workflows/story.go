package workflows

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// An EventKind says what happened. A decision or an answer has the name of its signal.
type EventKind string

// The other kinds of event.
const (
	EventStart   EventKind = "start"
	EventResume  EventKind = "resume"
	EventUndo    EventKind = "undo"
	EventVersion EventKind = "version"
	EventGate    EventKind = "gate"
	// EventPass is an approval that no person gave at a gate.
	EventPass     EventKind = "pass"
	EventQuestion EventKind = "question"
	// EventWrite comes when a write enters the ledger, and again, with its Key, whenever more is known of it.
	EventWrite   EventKind = "write"
	EventFailure EventKind = "failure"
	EventCancel  EventKind = "cancel"
	EventEnd     EventKind = "end"
)

// An Event is one thing that happened in a run or its children. Events are not stored: a replay of the history gives them.
type Event struct {
	Kind EventKind
	At   time.Time
	// Run is the child that it happened in, if not the root.
	Run     string
	Version int
	// By is who did it. Author is that of a version.
	By     Person
	Author string
	// Text is a reason, feedback, a question, an answer or an error.
	Text   string
	Except []string
	// Phase is how the run ended.
	Phase    Phase
	Approval *Approval

	// The rest describes a write. Args is absent if it is in the blob store. Undoes is the Key of the write that it reverses.
	Step, Tool, Key, Undoes string
	Args                    json.RawMessage
	State                   wire.WriteState
}

// tell adds to the story, if somebody is replaying the run to read it.
func (e *execution) tell(ctx workflow.Context, event Event) {
	if e.story != nil {
		event.At = workflow.Now(ctx)
		*e.story = append(*e.story, event)
	}
}
