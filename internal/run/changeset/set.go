// Package changeset works out the calls that a plan would make next, with their values. That is
// what a person approves, and what every view of a gate shows. It is pure.
package changeset

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/planward/planward/plan"
)

// A Set is a change set. Its JSON is a public format, and is stored in histories.
type Set struct {
	// Count and Tools cover every call that waits for this approval, also those that Calls has no room for.
	Count int     `json:"count"`
	Tools []Total `json:"tools"`
	Calls []Call  `json:"calls"`
	More  int     `json:"more"`

	// Others are the calls to come that are not up for approval, each with a State that says why.
	Others     []Call `json:"others,omitempty"`
	MoreOthers int    `json:"more_others,omitempty"`
	// States counts the others by their state.
	States map[State]int `json:"states,omitempty"`
	// Unseen counts the values of the calls in the state Later that are not known yet.
	Unseen int `json:"unseen,omitempty"`
	// Repeats counts the calls that have an Earlier.
	Repeats int `json:"repeats,omitempty"`

	Warnings []string `json:"warnings,omitempty"`
	// Replaced are the values that people have taken out of calls in this run. Only a whole set has them.
	Replaced []Replaced `json:"replaced,omitempty"`
}

// A Total sums up the calls of one tool.
type Total struct {
	Tool  string `json:"tool"`
	Count int    `json:"count"`
	// Numbers has an entry for each argument that is a number and no id. A nested one is named like "lines[].amount".
	Numbers  map[string]Range `json:"numbers,omitempty"`
	Undoable bool             `json:"undoable"`
	// Outbound is true if these calls are reads whose arguments go to an outside service.
	Outbound bool `json:"outbound,omitempty"`
}

// A Range is exact, as the numbers are added as decimals.
type Range struct {
	Sum json.Number `json:"sum"`
	Min json.Number `json:"min"`
	Max json.Number `json:"max"`
	// Largest is the id of the call that has Max.
	Largest string `json:"largest"`
}

// A Call is a write, or a read that reaches outside.
type Call struct {
	// ID is the step's or, for an item of a loop, one such as "mail[0]" or "roll[0].restart".
	ID   string `json:"id"`
	Tool string `json:"tool"`
	// Args holds the values. One that is not known yet stays as the plan writes it.
	Args    json.RawMessage `json:"args"`
	Summary string          `json:"summary,omitempty"`
	// From says where each argument came from: steps, "vars.NAME", or one of the From constants.
	From map[string][]string `json:"from,omitempty"`
	// Item is the element of the loop's list that the call is for, or its short fields if it is large.
	Item json.RawMessage `json:"item,omitempty"`
	// IDs are the arguments that will be an id which an earlier write returns.
	IDs []PendingID `json:"ids,omitempty"`
	// Unsure is true if results that are still to come decide whether it is made.
	Unsure bool `json:"unsure,omitempty"`
	// Repeat is true if the plan allows it to equal another write of this run.
	Repeat bool `json:"repeat,omitempty"`
	// Was holds its arguments at the last gate, if they were others.
	Was     json.RawMessage `json:"was,omitempty"`
	Earlier *Earlier        `json:"earlier,omitempty"`
	// Needs says who must approve it, if not just anybody may.
	Needs []plan.Requirement `json:"needs,omitempty"`
	// Key identifies it by its content. An approval covers keys.
	Key string `json:"key,omitempty"`

	// Place is its position among all the calls to come, counted from 0.
	Place int `json:"place"`

	State  State  `json:"state,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Skipped is true for a call that was left out and whose turn has passed, so that it cannot be taken in again.
	Skipped bool `json:"skipped,omitempty"`

	// unknown names the arguments whose values are not known yet.
	unknown []string
}

// The sources of a value that no step or var gave. No step can have such an id.
const (
	FromGoal  = "the goal"
	FromModel = "the model"
	FromFile  = "the saved plan"
	FromEdit  = "an edit"
	FromClock = "the run's start time"
)

// A State says why a call to come is not up for approval.
type State string

const (
	// Later has values that are not known yet.
	Later State = "later"
	// Approved was covered by an earlier gate, and has not been sent.
	Approved State = "approved"
	// Allowed needs nobody's approval, as a rule allows it. It waits only for its turn.
	Allowed State = "allowed"
	// Excepted was left out by a person, or depends on a call that was.
	Excepted State = "excepted"
	// Refused will fail without being sent, as it breaks a rule or its tool's schema.
	Refused State = "refused"
)

// A PendingID is the place in a call's arguments for an id that another call will return.
type PendingID struct {
	Path []string `json:"path"`
	Call string   `json:"call"`
}

// Earlier is a write that was made before, and that a call would repeat.
type Earlier struct {
	Run  string    `json:"run"`
	Step string    `json:"step"`
	At   time.Time `json:"at"`
	// By says who or what approved it.
	By string `json:"by,omitempty"`
	// Key is its idempotency key.
	Key string `json:"key"`
	// Once is true if it holds the call's once key. Args are then its own, unless they are large.
	Once bool            `json:"once,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	// Retry is true if an earlier run with this run's id made an equal write.
	Retry bool `json:"retry,omitempty"`
}

// Describe says what the earlier write was, as the end of a sentence about the call.
func (e Earlier) Describe() string {
	what := "is identical to a write"
	switch {
	case e.Once:
		what = "shares its once key with a write"
	case e.Retry:
		what = "was already made under this run's id: it is identical to a write"
	}
	text := what + " that step " + e.Step + " of the run " + e.Run + " sent on " + e.At.UTC().Format("2006-01-02 at 15:04 MST")
	if e.By != "" {
		text += ", approved by " + e.By
	}
	return text
}

// InOrder returns the calls to come in the plan's order, but for those that a person left out.
func (s Set) InOrder() []Call {
	all := slices.DeleteFunc(slices.Concat(s.Calls, s.Others), func(c Call) bool { return c.State == Excepted })
	slices.SortFunc(all, func(a, b Call) int { return a.Place - b.Place })
	return all
}

// Head returns as much of the set as fits in so many calls and bytes. The totals stay whole.
func (s Set) Head(calls, bytes int) Set {
	fit := func(all []Call) (shown []Call) {
		shown = []Call{}
		for _, call := range all {
			encoded, _ := json.Marshal(call) // Its values are JSON already.
			if calls, bytes = calls-1, bytes-len(encoded); calls < 0 || bytes < 0 {
				break
			}
			shown = append(shown, call)
		}
		return shown
	}
	head := s
	head.Calls, head.Others, head.Replaced = fit(s.Calls), fit(s.Others), nil
	head.More, head.MoreOthers = s.Count-len(head.Calls), s.MoreOthers+len(s.Others)-len(head.Others)
	return head
}
