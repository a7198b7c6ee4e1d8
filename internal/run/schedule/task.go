package schedule

import (
	"time"

	"github.com/planward/planward/internal/run/budget"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// MaxErrorBytes bounds the reason that is kept for a step.
const MaxErrorBytes = 2000

// A Task is the stored state of one unit. A unit that has not been looked at has a nil Task.
type Task struct {
	Status plan.Status `json:"status"`
	Args   wire.Value  `json:"args,omitzero"`
	Hash   string      `json:"hash,omitempty"`
	// Key is what an approval must cover. It is empty for a call that needs none.
	Key    string     `json:"key,omitempty"`
	Result wire.Value `json:"result,omitzero"`
	Error  string     `json:"error,omitempty"`
	// At is when it ended, and Epoch the run's epoch when its read began.
	At       time.Time `json:"at,omitzero"`
	Epoch    int       `json:"write_mark,omitempty"`
	Attempts int       `json:"attempts,omitempty"`
	// Lag is how much older than At a read's result may be.
	Lag plan.Duration `json:"lag,omitempty"`
	// FromModel is true if the result holds or rests on what a model wrote.
	FromModel bool `json:"authored,omitempty"`
	Confirmed bool `json:"confirmed,omitempty"`
	// Excepted is true if it was skipped because a person left it out, or left out a call that it depends on.
	Excepted bool `json:"excepted,omitempty"`
	// Allowed is the rule that let the call go. Otherwise ApprovedAt is the version whose approval did, and Needs who had to give it.
	Allowed    string             `json:"allowed,omitempty"`
	ApprovedAt int                `json:"approved_at,omitempty"`
	Needs      []plan.Requirement `json:"needs,omitempty"`
	// Gaps are those that the step names beside its result.
	Gaps []string `json:"gaps,omitempty"`
	// Held keeps a pending step from starting until the next version or resume.
	Held bool `json:"held,omitempty"`
	// ReplannedAt is set when a new version goes on past this broken step: to the run's progress then, plus one.
	ReplannedAt int `json:"passed,omitempty"`

	// While any of these is set, the step is parked.
	Question string    `json:"question,omitempty"`
	WakeAt   time.Time `json:"wake_at,omitzero"`
	Child    *Child    `json:"child,omitempty"`

	// SignIn is the refusal that Question is about, if the step waits for a sign-in.
	SignIn string `json:"sign_in,omitempty"`
	// ChildID is the child that has ended.
	ChildID string `json:"child_id,omitempty"`
	// Until is when a poll gives up.
	Until   time.Time       `json:"until,omitzero"`
	Write   *Write          `json:"write,omitempty"`
	Builtin *wire.Builtin   `json:"builtin,omitempty"`
	Call    *wire.ModelCall `json:"call,omitempty"`
	Items   wire.Value      `json:"items,omitzero"`
	Count   int             `json:"count,omitempty"`
	// Last lists, sorted, the items of a loop that go after all the others.
	Last []int `json:"last,omitempty"`
}

// Write is the state of a write that is in the ledger and has not ended.
type Write struct {
	Key string `json:"key"`
	// Repeat is true if an equal write came first, which a reconcile read could not tell from this one.
	Repeat bool `json:"repeat,omitempty"`
	// Warned is true once the run's notes say that it repeats another run's write.
	Warned bool `json:"warned,omitempty"`
	// Execution is the Temporal run in which this write is known not to have been
	// made before. It is empty after a reset.
	Execution string `json:"execution,omitempty"`
	// WithheldAt is when a worker last put the write in doubt without sending it.
	WithheldAt time.Time `json:"withheld_at,omitzero"`
	// DoubtedAt is the time from which the last attempt in doubt could send nothing more.
	DoubtedAt time.Time `json:"doubted_at,omitzero"`
	Resends   int       `json:"resends,omitempty"`
	// Unsettled is the doubt that a person's retry left open. A refusal of the new attempt says nothing of the old.
	Unsettled string `json:"unsettled,omitempty"`
	// Offered are the settings that a worker has in place of the run's, and Settings those that a person's retry accepted.
	Offered  string `json:"offered,omitempty"`
	Settings string `json:"settings,omitempty"`
}

// Child is the child workflow of an agent, subplan or routine step.
type Child struct {
	ID string `json:"id"`
	// Share is reserved for it until it ends.
	Share           budget.Amount     `json:"share"`
	Result          *wire.ChildResult `json:"result,omitempty"`
	CancelRequested bool              `json:"told,omitempty"`
}

func (t *Task) Is(status plan.Status) bool { return t != nil && t.Status == status }

// Started reports whether the step is past pending.
func (t *Task) Started() bool { return t != nil && t.Status != plan.Pending }

// Active reports whether the step has started and not ended. A write in doubt has not ended.
func (t *Task) Active() bool { return t.Is(plan.Running) || t.Is(plan.Unknown) }

// Over reports whether the steps that wait for this one may start.
func (t *Task) Over() bool {
	return t.Is(plan.Done) || t.Is(plan.Skipped) || t != nil && t.ReplannedAt > 0
}

// NeedsReplan reports whether the step is broken, and no later version has dealt with that.
func (t *Task) NeedsReplan() bool { return t != nil && t.Status.Broken() && t.ReplannedAt == 0 }

// Hold keeps a step that has had no effect from starting, for the reason given.
func (t *Task) Hold(why string) {
	*t = Task{Status: plan.Pending, Held: true, Error: clip.To(why, MaxErrorBytes)}
}

// End gives the step its last status, and drops what it needed only while it ran.
func (t *Task) End(status plan.Status, why string, at time.Time) {
	t.Status, t.Error, t.At = status, clip.To(why, MaxErrorBytes), at
	t.Write, t.Builtin, t.Call, t.Hash = nil, nil, nil, ""
}
