package wire

import (
	"encoding/json"

	"github.com/planward/planward/plan"
)

// UndoInput asks for the next part of an undo. A plan holds only so many calls, so
// a large undo is several versions, one after the other.
type UndoInput struct {
	Tools plan.Catalog
	// Ledger goes on from the one in Shelf.
	Ledger []Entry
	Shelf  Value
	// SoFar says how far the undo has come. It is nil before the first part.
	SoFar *UndoProgress
	// Limits are those that the undo asked for, and Used the tool calls that it has made.
	Limits plan.LimitSettings
	Used   int
	// Before is the state of the run that is undone, while the undo may still be turned down.
	Before json.RawMessage
}

// UndoProgress is how far an undo has been planned.
type UndoProgress struct {
	// Calls counts, by tool, the calls of all the parts.
	Calls map[string]int `json:"calls,omitempty"`
	// Planned counts the calls of the parts so far.
	Planned int `json:"planned,omitempty"`
	// Left counts the ledger's entries, from its start, that are for later parts.
	Left int `json:"left,omitempty"`
}

// UndoPlan reverses what can be reversed, or the next part of that, and names the rest.
type UndoPlan struct {
	Plan *plan.Plan `json:"plan"`
	// Undoes maps each step to the key of the write that it reverses.
	Undoes map[string]string `json:"undoes,omitempty"`
	// Frees maps each step to what that write holds against other runs.
	Frees    map[string]*Claim `json:"frees,omitempty"`
	Gaps     []string          `json:"gaps,omitempty"`
	Progress UndoProgress      `json:"progress,omitzero"`
	// Part says which of the calls these are, unless they are all.
	Part string `json:"part,omitempty"`
	// Shelved is set if the run's state has no room for both the ledger and the undo.
	Shelved *Shelved `json:"shelved,omitempty"`
}

// Shelved is what an undo has moved from its state to the blob store.
type Shelved struct {
	Shelf
	// Kept are the entries that the state must still hold: the latest, which a gate shows,
	// and one for each call of the plan that equals an earlier write.
	Kept []Entry `json:"kept,omitempty"`
	// Before is UndoInput.Before, packed.
	Before Value `json:"before,omitzero"`
}

// A Shelf is the earlier part of a ledger.
type Shelf struct {
	// Entries is a list of Entry.
	Entries Value `json:"entries"`
	// Tallies count the entries that the state does not hold as well.
	Tallies []Tally `json:"tallies,omitempty"`
}

// A Tally counts one tool's writes that are done, or else those that may have been.
type Tally struct {
	Tool  string `json:"tool"`
	Done  bool   `json:"done,omitempty"`
	Count int    `json:"count"`
}

// StoredArgs returns the Value that a step's stored arguments are, or the zero Value.
func StoredArgs(step *plan.Step) Value {
	if s := step.StoredArgs; s != nil {
		return Value{Blob: s.Blob, Item: s.Item, Bytes: s.Bytes}
	}
	return Value{}
}
