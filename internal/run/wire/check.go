package wire

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/plan"
)

// Who wrote a version.
const (
	AuthorModel  = "model"
	AuthorFile   = "file"
	AuthorPerson = "person"
)

// What a planner decides.
const (
	DecisionPlan        = "plan"
	DecisionKeep        = "keep"
	DecisionUnreachable = "unreachable"
	DecisionDeclined    = "declined"
	DecisionTools       = "tools"
)

// StepState is what became of a step that started.
type StepState struct {
	ID     string
	Tool   string
	Status plan.Status
	Error  string
	Args   Value
	Result Value
	// Items is the list of a for_each step.
	Items Value
	// Stale marks a read that a require has found to be out of date.
	Stale bool
	// Member marks one call of a for_each step.
	Member bool
	// Resumable marks a for_each step with items still to do.
	Resumable bool
	// Passed marks a broken step that an earlier revision has dealt with.
	Passed bool
	// Key and Excepted are those of its task.
	Key      string
	Excepted bool
}

// A Script is the text that a version was compiled from, and what its variables stood for.
type Script struct {
	Text  string        `json:"text,omitempty"`
	Names []script.Name `json:"names,omitempty"`
}

// Edited names what people have changed by hand in a run.
type Edited struct {
	Steps []string `json:"steps,omitempty"`
	Tools []string `json:"tools,omitempty"`
}

// CheckInput is a proposed plan and the run that it would revise.
type CheckInput struct {
	// Undo is true if the run is an undo.
	Undo      bool
	Setup     *Setup
	Goal      string
	StartedAt time.Time
	Author    string
	// Task is what the model was asked to do.
	Task string
	// The proposal is a model's Reply, a person's Text, or, with neither, the
	// current plan again.
	Reply Value
	Text  json.RawMessage
	Vars  map[string]json.RawMessage
	// Declared are the vars as the run's plan file had them, before they were bound.
	Declared map[string]plan.Var
	// Retry makes the current plan, kept, try its broken steps again.
	Retry bool

	// Change is true if the goal is known to ask for a change, whatever the proposal says.
	Change bool

	Current     *plan.Plan
	Script      Script
	Steps       []StepState
	Written     map[string]string
	Used        plan.Usage
	ReplansLeft int

	// Approved is the last approved version, and Vouched the last that a person
	// wrote or approved. Base is the one to show changes against.
	Approved       *plan.Plan
	ApprovedWrites []string
	Vouched        *plan.Plan
	Base           *plan.Plan
	Edited         Edited
	// Informed names the steps of Current that a model wrote after it had seen a private result.
	// KnowsPrivate is true if the planner has been told of one that is not this run's own.
	Informed     []string
	KnowsPrivate bool
}

// A Verdict is a proposal, read and linted.
type Verdict struct {
	Decision string `json:"decision,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Query    string `json:"query,omitempty"`
	// Faults are the findings that refuse it.
	Faults   plan.Findings `json:"faults,omitempty"`
	Warnings plan.Findings `json:"warnings,omitempty"`
	// OverSteps is true if one of the faults is that it is longer than max_steps.
	OverSteps bool `json:"over_steps,omitempty"`

	// Change is true if the proposal, even a refused one, says that the goal asks for a change.
	Change bool `json:"change,omitempty"`
	// OwnWords is true if a model wrote the answer, and the answer uses no result of a call.
	OwnWords bool   `json:"own_words,omitempty"`
	Script   Script `json:"script,omitzero"`

	// Plan is the whole new version, of which the first Frozen steps have run.
	Plan       *plan.Plan    `json:"plan,omitempty"`
	Digest     string        `json:"digest,omitempty"`
	Frozen     int           `json:"frozen,omitempty"`
	Nodes      []plan.Node   `json:"nodes,omitempty"`
	WriteTools []string      `json:"write_tools,omitempty"`
	Estimate   plan.Estimate `json:"estimate,omitzero"`
	// Diff, a JSON string, and Gaps are what the preset says of it.
	Diff Value    `json:"diff,omitzero"`
	Gaps []string `json:"gaps,omitempty"`
	// Policy says what the rules will make of its calls, if any rule allows or needs something.
	Policy []string `json:"policy,omitempty"`
	// Declared are the vars of a file, before they were bound.
	Declared map[string]plan.Var `json:"declared,omitempty"`
	// Resumed lists the for_each steps that keep the items that they finished.
	Resumed []string `json:"resumed,omitempty"`
	// Same is true if the proposal does what the current plan does.
	Same    bool     `json:"same,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Uncovered says why the last approval does not carry over, if it does not.
	Uncovered string `json:"uncovered,omitempty"`
	// NeedsPerson says why auto-approval cannot cover it, if it cannot.
	NeedsPerson string `json:"needs_person,omitempty"`
	// Doubted lists the current steps to come that the proposal would not run as they are.
	Doubted []string `json:"doubted,omitempty"`
	// Edited is CheckInput.Edited, with this proposal's changes if a person made it.
	Edited Edited `json:"edited,omitzero"`
	// Informed is CheckInput.Informed, for the new version.
	Informed []string `json:"informed,omitempty"`
	// Edits describes a person's changes, for the planner.
	Edits []string `json:"edits,omitempty"`
}

// WriteState is what is known of a write in the ledger.
type WriteState string

// The states of a write. One that surely did not happen leaves the ledger.
const (
	WriteSent    WriteState = "sent"
	WriteDone    WriteState = "done"
	WriteFailed  WriteState = "failed"
	WriteUnknown WriteState = "unknown"
	// WriteVoid takes an entry out of the ledger.
	WriteVoid WriteState = "void"
)

// An Entry is one write in the ledger.
type Entry struct {
	Key  string `json:"key"`
	Hash string `json:"hash"`
	// Run is the child run that made it, if the root did not.
	Run    string     `json:"run,omitempty"`
	Step   string     `json:"step"`
	Tool   string     `json:"tool"`
	Args   Value      `json:"args,omitzero"`
	Result Value      `json:"result,omitzero"`
	State  WriteState `json:"state"`
	// Undoes is the key of the write that this one reverses.
	Undoes string `json:"undoes,omitempty"`
}
