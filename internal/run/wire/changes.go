package wire

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// Changes is a change set as a run holds it. If the set is large, Set is its head, and Stored names all of it.
type Changes struct {
	Set    changeset.Set `json:"set"`
	Stored Value         `json:"stored,omitzero"`
}

// Whole returns the whole set. It is absent if there are no changes.
func (c *Changes) Whole() Value {
	switch {
	case c == nil:
		return Value{}
	case !c.Stored.IsZero():
		return c.Stored
	}
	data, _ := json.Marshal(c.Set) // Its values are JSON already.
	return Inline(data)
}

// ProjectInput is the run that a change set is made from.
type ProjectInput struct {
	Goal      string
	Plan      *plan.Plan
	Nodes     []plan.Node
	Tools     plan.Catalog
	Rules     []plan.Rule
	StartedAt time.Time
	ByModel   bool
	Steps     []StepState
	// Ahead holds the reads that were made ahead, by their hash. With ReadAhead, more may be asked for.
	Ahead     map[string]*Value
	ReadAhead bool

	// MayAllow is true if allow rules may stand in for a person.
	MayAllow bool
	Made     Made

	Cover      map[string]Grant
	Exceptions []changeset.Exception
	Previous   Value
	Edited     bool
	// Except and Include are what a person has just decided of the calls of Previous.
	Except, Include []string

	// Origin is set if the calls are to be checked against the writes of other runs.
	// Conflicts are the earlier writes that workers have already found, by the keys of the calls.
	Origin    *Origin
	Conflicts map[string]*changeset.Earlier
}

// A Grant is a person's approval of one call.
type Grant struct {
	// Version is the one whose gate showed it, and Needs are those that its approvers met.
	Version int                `json:"version"`
	Needs   []plan.Requirement `json:"needs,omitempty"`
	// Seen is the idempotency key of the earlier write that was shown beside it.
	Seen string `json:"seen,omitempty"`
}

// Made is the writes in the ledger that rules over `calls` look at.
type Made struct {
	Args map[string][]Value `json:"args,omitempty"`
	// TooLarge is true if they do not fit in a message to a child run.
	TooLarge bool `json:"too_large,omitempty"`
	// ByOthers counts those that the rest of the run's family has ever entered.
	ByOthers int `json:"by_others,omitempty"`
}

// Projected is a change set or, if Reads has any, the reads to make before there can be one.
type Projected struct {
	Changes Changes     `json:"changes,omitzero"`
	Reads   []AheadRead `json:"reads,omitempty"`
	// Calls are all those that are up for approval, and Others the ids of the rest.
	Calls  []Offered `json:"calls,omitempty"`
	Others []string  `json:"others,omitempty"`
	// Execution is the Temporal run that it was made in.
	Execution string `json:"execution,omitempty"`
	// Digest identifies the whole set, and Needs says who must approve it.
	Digest string             `json:"digest,omitempty"`
	Needs  []plan.Requirement `json:"needs,omitempty"`
	// Rulings are the policy's, by the keys of the calls.
	Rulings map[string]plan.Ruling `json:"rulings,omitempty"`
	// Settled counts the other calls that no gate holds up, as they are allowed, denied or approved already.
	Settled int `json:"settled,omitempty"`
	// Dropped are the keys of Cover that no call to come has any more. Vanished describes those that are gaps.
	Dropped    []string              `json:"dropped,omitempty"`
	Vanished   []string              `json:"vanished,omitempty"`
	Exceptions []changeset.Exception `json:"exceptions,omitempty"`
}

// An AheadRead is a read, or an llm step, to make ahead of its place.
type AheadRead struct {
	Step string `json:"step"`
	Tool string `json:"tool"`
	Args Value  `json:"args"`
	Hash string `json:"hash"`
}

// Offered is what a run keeps of a call that is up for approval.
type Offered struct {
	ID  string `json:"id"`
	Key string `json:"key"`
	// Seen is the idempotency key of the earlier write that the gate shows beside it.
	Seen string `json:"seen,omitempty"`
	// Misstates is true if its text states a value that a person has replaced.
	Misstates bool `json:"misstates,omitempty"`
}

// An Origin says whose write this is, for the checks across runs.
type Origin struct {
	// Run is the root's workflow id. Since tells this run from others that had that id.
	Run   string    `json:"run"`
	Since time.Time `json:"since"`
	// By says who or what approved the write.
	By string `json:"by,omitempty"`
	// Strict holds the write back if another run has made an equal one, and otherwise that is only reported.
	Strict bool `json:"strict,omitempty"`
	// Seen is the idempotency key of the earlier write that the approver was shown.
	Seen string `json:"seen,omitempty"`
}

// A Claim is what a write holds against other runs, which its undo gives up.
type Claim struct {
	// Key is the write's idempotency key, and Hash that of its call.
	Key  string `json:"key"`
	Hash string `json:"hash"`
	// Once is the hash of its tool's name and its once key, if it has one.
	Once string `json:"once,omitempty"`
}
