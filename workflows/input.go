package workflows

import (
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// The names by which Temporal knows a run.
const (
	WorkflowType = "PlanAndExecute"
	TaskQueue    = "planward"

	// Each of these is both a signal and an update. The update refuses with a
	// reason; the signal is listed under Status.Ignored.
	SignalApprove = "approve"
	SignalReject  = "reject"
	SignalEdit    = "edit"
	SignalAnswer  = "answer"

	// SignalPause takes a Pause. It is not an update.
	SignalPause = "planward.pause"

	// SignalRequester takes the string that Input.ProveRequest returns. It is not an update.
	SignalRequester = "planward.requester"

	// QueryStatus takes an optional Page and returns a Status.
	QueryStatus = "status"
	// QueryPlan takes an optional {"version": N} and returns a Version.
	QueryPlan = "plan"

	// MemoGoal and MemoStatus are the memo keys that let a list of runs be shown
	// without asking each one. Both hold strings.
	MemoGoal   = "goal"
	MemoStatus = "status"
	// MemoExpires is the earliest time at which a gate of a waiting run can expire. It is empty if none can.
	MemoExpires = "expires"
	// MemoOverview holds an Overview, as JSON in a string.
	MemoOverview = "overview"
	// MemoPaused is "true" while Status.Paused is.
	MemoPaused = "paused"
)

// The types of the application errors with which a run refuses something.
const (
	// ErrorBadInput fails a run, at once, whose input cannot be used.
	ErrorBadInput = wire.ErrorBadInput
	// ErrorRefused is the error of an update that changed nothing.
	ErrorRefused = "Refused"
)

// Input starts a run. A bare JSON string is taken as the goal. The worker's
// config supplies whatever is left out.
type Input struct {
	Goal string `json:"goal,omitempty"`
	// After is the id of an earlier run. The planner is shown its goal, plan, writes and answer.
	After string `json:"after,omitempty"`
	// Plan is a saved plan: an object, a string of YAML, or {"script": "…"}.
	Plan   json.RawMessage            `json:"plan,omitempty"`
	Vars   map[string]json.RawMessage `json:"vars,omitempty"`
	Preset string                     `json:"preset,omitempty"`
	// Options are the preset's.
	Options     json.RawMessage    `json:"options,omitempty"`
	Review      plan.Review        `json:"review,omitempty"`
	Limits      plan.LimitSettings `json:"limits,omitzero"`
	AutoApprove bool               `json:"auto_approve,omitempty"`
	// DefaultLimits keeps the default limits from growing to fit Plan, as for a plan that a model wrote.
	DefaultLimits bool `json:"default_limits,omitempty"`
	// PlanOnly ends the run, as completed, once a plan passes lint. No tool is
	// called, but for the reads that limits.explore allows.
	PlanOnly bool `json:"plan_only,omitempty"`
	// Approved is an approval given in advance, as for a schedule. It covers
	// only the saved plan whose digest, with its vars bound, it names.
	Approved *Approve `json:"approved,omitempty"`
	// ApprovedWrites names the tools that were writes when Approved was given. If
	// the plan now has any other, it waits for a person.
	ApprovedWrites []string `json:"approved_writes,omitempty"`
	// Resume is the Temporal run id of the last execution with this workflow id, which ended before its work was done.
	// The new execution continues that work. If Plan is set, it is applied as a person's edit.
	Resume string `json:"resume,omitempty"`
	// Undo is like Resume, but reverses the writes that were done.
	Undo string `json:"undo,omitempty"`
	// Settings are the fingerprints of the starter's config, which planward's commands fill in on
	// the embedded server. Without them, the run holds the settings of the worker that takes it up.
	Settings map[string]string `json:"settings,omitempty"`
	// By is the name of the requester. It is proven only with Signed, which SignedBy and SignedForSchedule fill in.
	By     string     `json:"by,omitempty"`
	Signed *Signature `json:"signed,omitempty"`
}

// A Signature has either the Key whose proof will follow by SignalRequester, or a Schedule's id and its Proof.
type Signature struct {
	Key      string `json:"key,omitempty"`
	Schedule string `json:"schedule,omitempty"`
	Proof    string `json:"proof,omitempty"`
}

// Pause stops a run from sending writes, or lets it go on. Any decision or answer ends a pause too.
type Pause struct {
	Paused bool `json:"paused"`
	// Config is the fingerprint of the sender's config, if the sender runs a worker for this run.
	Config string `json:"config,omitempty"`
}

// Approve lets the waiting version run.
type Approve struct {
	Version int    `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	By      string `json:"by,omitempty"`
	// Except names the calls of the change set to leave out, or loops of them. Include lifts earlier exceptions.
	Except  []string `json:"except,omitempty"`
	Include []string `json:"include,omitempty"`
	// Proof proves the sender's name. Signed fills it in, here and in the other messages.
	Proof string `json:"proof,omitempty"`
}

// Reject turns the waiting version down. With feedback the planner revises it;
// without, the run ends.
type Reject struct {
	Version  int    `json:"version,omitempty"`
	By       string `json:"by,omitempty"`
	Feedback string `json:"feedback,omitempty"`
	Proof    string `json:"proof,omitempty"`
}

// Edit replaces the steps still to come with a person's own, as a new version
// that waits for approval. The update returns once that version exists, or
// refuses with the lint findings.
type Edit struct {
	Version int    `json:"version,omitempty"`
	By      string `json:"by,omitempty"`
	// Plan is an object, a string of YAML, or {"script": "…"}.
	Plan  json.RawMessage `json:"plan"`
	Proof string          `json:"proof,omitempty"`
}

// Answer settles an open question.
type Answer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	// Result goes with the answer "done" to an unknown outcome.
	Result json.RawMessage `json:"result,omitempty"`
	By     string          `json:"by,omitempty"`
	Proof  string          `json:"proof,omitempty"`
}

// Page selects some of a large plan's steps. Without one, the status holds the
// steps from the first, or from just before the first that has not ended.
type Page struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit,omitempty"`
}
