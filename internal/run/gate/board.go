package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// A Gate is a version that waits for a person.
type Gate struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	Why     string `json:"why"`
	// Run is the child run whose plan this is. It is empty for the root.
	Run         string    `json:"run,omitempty"`
	Expires     time.Time `json:"expires,omitzero"`
	NewSettings []string  `json:"new_settings,omitempty"`
	// Changes is the start of the diff from the last approved version.
	Changes []string `json:"changes,omitempty"`
	// Shown is its change set, of which Offered are the calls that are up for approval, and Others the ids of the rest.
	Shown   *wire.Changes  `json:"shown,omitempty"`
	Offered []wire.Offered `json:"offered,omitempty"`
	Others  []string       `json:"others,omitempty"`
	// Failures are those that led to this version.
	Failures []string `json:"failures,omitempty"`
	// Calls and Hashes are the previews that a run with no change sets shows.
	Calls  []Call   `json:"calls,omitempty"`
	Hashes []string `json:"hashes,omitempty"`
	// NoFeedback says why a rejection with feedback cannot be acted on.
	NoFeedback string `json:"no_feedback,omitempty"`

	// Needs says who must approve, and Votes are the approvals so far. A proof answers Challenge.
	Needs     []plan.Requirement `json:"needs,omitempty"`
	Votes     []quorum.Vote      `json:"votes,omitempty"`
	Challenge string             `json:"challenge,omitempty"`
	// RemindAt is when it is announced again, if that is still to come.
	RemindAt time.Time `json:"remind_at,omitzero"`

	// First is true for the run's first gate, and DigestReused if an earlier gate had this digest.
	First        bool `json:"first,omitempty"`
	DigestReused bool `json:"twin,omitempty"`
	// Decided is true once an approval or a rejection has been accepted.
	Decided bool `json:"decided,omitempty"`
}

// A Call is a write that a gate shows with its resolved arguments.
type Call struct {
	Step string          `json:"step"`
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
}

// ChangeSet returns the head of the gate's change set. That of a run with none is made of its previews.
func (g *Gate) ChangeSet() *changeset.Set {
	if g.Shown != nil {
		return &g.Shown.Set
	}
	set := &changeset.Set{Count: len(g.Calls), Tools: []changeset.Total{}, Calls: []changeset.Call{}, Warnings: []string{
		"this run was started by an earlier release of planward, so only some of its calls are listed here. An approval covers all the steps of its plan",
	}}
	for _, call := range g.Calls {
		set.Calls = append(set.Calls, changeset.Call{ID: call.Step, Tool: call.Tool, Args: call.Args})
	}
	return set
}

// checkCalls makes sure that each of some ids names a call of the gate.
func (g *Gate) checkCalls(ids []string) error {
	for _, typed := range ids {
		named := func(id string) bool { return changeset.Names(typed, id) }
		if !slices.ContainsFunc(g.Others, named) && !slices.ContainsFunc(g.Offered, func(c wire.Offered) bool { return named(c.ID) }) {
			return fmt.Errorf("the change set of version %d has no call %.100q: `planward show RUN --changes` lists their ids", g.Version, typed)
		}
	}
	return nil
}

// The kinds of decision, which are also the names of their signals.
const (
	Approve = "approve"
	Reject  = "reject"
	Edit    = "edit"
)

// A Decision is a person's approval, rejection or edit of a version.
type Decision struct {
	Kind    string `json:"signal"`
	Version int    `json:"version"`
	// Digest is needed only to find the gate.
	Digest   string          `json:"-"`
	By       string          `json:"by,omitempty"`
	Feedback string          `json:"feedback,omitempty"`
	Plan     json.RawMessage `json:"plan,omitempty"`
	Except   []string        `json:"except,omitempty"`
	Include  []string        `json:"include,omitempty"`
	// Votes are those that made it.
	Votes []quorum.Vote `json:"votes,omitempty"`
}

// Count makes the decision that of some votes.
func (d *Decision) Count(votes []quorum.Vote) {
	d.Votes, d.By = votes, quorum.Names(votes)
	d.Except, d.Include = quorum.Choice(votes)
}

// Editor is who made an edit.
func (d *Decision) Editor() wire.Person {
	if len(d.Votes) == 0 {
		return wire.Person{Name: d.By}
	}
	return d.Votes[0].Person
}

// A Board numbers the versions of a run and its children, and holds their open gates.
type Board struct {
	LastVersion int `json:"last_version,omitempty"`
	// Digests are those of the versions that came to a gate, in order.
	Digests []string `json:"digests,omitempty"`
	Gates   []Gate   `json:"gates,omitempty"`
	// Editing is the edit that is being checked.
	Editing *Editing `json:"editing,omitempty"`
}

// Editing names the run whose plan is being edited.
type Editing struct {
	Run    string      `json:"run,omitempty"`
	Editor wire.Person `json:"editor,omitzero"`
	// Refusal is set by an update, to learn why the edit was refused. A signal leaves it nil.
	Refusal *string `json:"-"`
}

func (b *Board) Open(g Gate) *Gate {
	g.First, g.DigestReused = len(b.Digests) == 0, slices.Contains(b.Digests, g.Digest)
	b.Digests, b.Gates = append(b.Digests, g.Digest), append(b.Gates, g)
	return &b.Gates[len(b.Gates)-1]
}

// Close removes the gates of the runs that match.
func (b *Board) Close(match func(run string) bool) {
	b.Gates = slices.DeleteFunc(b.Gates, func(g Gate) bool { return match(g.Run) })
}

// GateOf returns the gate of one run, or nil.
func (b *Board) GateOf(run string) *Gate { return b.find(func(g Gate) bool { return g.Run == run }) }

// Waiting returns the gate that has waited longest for a decision, or nil.
func (b *Board) Waiting() *Gate { return b.find(func(g Gate) bool { return !g.Decided }) }

func (b *Board) find(match func(Gate) bool) *Gate {
	if i := slices.IndexFunc(b.Gates, match); i >= 0 {
		return &b.Gates[i]
	}
	return nil
}

// Running is the root's current version, whose steps to come a person may edit although it has no gate.
type Running struct {
	Version int
	// Busy is true while a new version may be in the making.
	Busy bool
}

// Match returns the gate that a decision is for, or why the decision counts for none. It changes nothing.
func (b *Board) Match(d Decision, running Running) (*Gate, error) {
	g := b.find(func(g Gate) bool {
		switch {
		case d.Version != 0:
			return g.Version == d.Version
		case d.Digest != "":
			return g.Digest == d.Digest && !g.DigestReused
		}
		return g.First
	})
	if g == nil && d.Kind == Edit && d.Version == running.Version && d.Version != 0 {
		if running.Busy {
			return nil, errors.New("the planner is still working on this version; send the edit again in a moment")
		}
		g = &Gate{Version: d.Version}
	}
	switch {
	case g == nil:
		return nil, b.noMatch(d)
	case g.Decided:
		return nil, fmt.Errorf("version %d has already been approved or rejected", g.Version)
	case b.Editing != nil && (d.Kind == Edit || b.Editing.Run == g.Run):
		return nil, errors.New("an edit is being checked; wait for the new version that it creates, and review that version")
	case d.Digest != "" && d.Digest != g.Digest:
		return nil, fmt.Errorf("the digest does not match version %d, whose digest is %s", g.Version, g.Digest)
	case d.Feedback != "" && g.NoFeedback != "":
		return nil, errors.New(g.NoFeedback + ": edit the plan, or reject it without feedback")
	}
	if err := g.checkCalls(slices.Concat(d.Except, d.Include)); err != nil {
		return nil, err
	}
	return g, nil
}

func (b *Board) noMatch(d Decision) error {
	now := "no version is waiting"
	if g := b.Waiting(); g != nil {
		now = fmt.Sprintf("version %d is waiting", g.Version)
	}
	switch {
	case d.Version > b.LastVersion:
		return fmt.Errorf("early: there is no version %d yet, and %s", d.Version, now)
	case d.Version != 0:
		return fmt.Errorf("version %d is not waiting for approval; %s", d.Version, now)
	case d.Digest != "":
		return fmt.Errorf("that digest does not identify exactly one waiting version, so give the version number too; %s", now)
	case len(b.Digests) == 0:
		return errors.New("early: the run has not asked for approval yet")
	}
	return fmt.Errorf("the decision names no version, and a version is required after the run's first gate; %s", now)
}
