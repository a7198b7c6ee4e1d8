package schedule

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// A Unit is what gets scheduled: a step, or one call of a for_each step.
type Unit struct {
	// ID is the step's id or, for a call of a loop, one such as "mail[0]" or "roll[0].restart".
	ID   string
	Step *plan.Step
	Node *plan.Node
	// Loop is the for_each step that this is a call of, for the item with the index Item.
	Loop *Unit
	Item int
	// Members are the calls of a for_each step, of which Open are not over.
	Members []*Unit
	Open    int

	tasks map[string]*Task
	// order is the unit's place in the plan, and then in its loop.
	order [2]int
	// waits counts the units that it still waits for, and next are those that wait for it.
	waits int
	next  []*Unit

	parked, unsettled bool
}

// IsLoop reports whether the unit is a for_each step as a whole.
func (u *Unit) IsLoop() bool { return u.Step.ForEach != "" }

// IsWrite reports whether the unit is one call that writes.
func (u *Unit) IsWrite() bool { return u.Node.Write && !u.IsLoop() }

// IsGated reports whether the unit is one call that needs an approval. It queues with the writes.
func (u *Unit) IsGated() bool { return u.Node.Gated() && !u.IsLoop() }

// Parked reports whether the unit waits for a person, a timer or a child.
func (u *Unit) Parked() bool { return u.parked }

// Unblocked reports whether all that the unit waits for is over.
func (u *Unit) Unblocked() bool { return u.waits == 0 }

// Task returns the unit's state, which is nil before it has any.
func (u *Unit) Task() *Task { return u.tasks[u.ID] }

// EnsureTask returns the unit's state, and gives it one if it has none.
func (u *Unit) EnsureTask() *Task {
	if u.tasks[u.ID] == nil {
		u.tasks[u.ID] = &Task{Status: plan.Pending}
	}
	return u.tasks[u.ID]
}

// Resolve returns the id of the unit that a name in u's expressions means.
func (u *Unit) Resolve(name string) string {
	if u.Loop != nil && slices.ContainsFunc(u.Loop.Step.Steps, func(sibling plan.Step) bool { return sibling.ID == name }) {
		return memberID(u.Loop, u.Item, name)
	}
	return name
}

func memberID(loop *Unit, item int, name string) string {
	if loop.Step.Tool != "" {
		return fmt.Sprintf("%s[%d]", loop.ID, item)
	}
	return fmt.Sprintf("%s[%d].%s", loop.ID, item, name)
}

// Calls returns a for_each step's members, or any other step alone.
func (u *Unit) Calls() []*Unit {
	if u.IsLoop() {
		return u.Members
	}
	return []*Unit{u}
}

// ResultIsRead reports whether a later step takes a value from the unit's result.
func (u *Unit) ResultIsRead() bool {
	return slices.ContainsFunc(u.next, func(next *Unit) bool { return slices.Contains(next.Node.Inputs, u.Step.ID) })
}

// Label names the unit in a message.
func (u *Unit) Label() string {
	switch {
	case u.Step.Computed() && u.Step.Title != "":
		return fmt.Sprintf("step %s (%s)", u.ID, u.Step.Title)
	case u.Step.Tool == "":
		return "step " + u.ID
	}
	return fmt.Sprintf("step %s (%s)", u.ID, u.Step.Tool)
}

// Failure says how a broken unit went wrong.
func (u *Unit) Failure() string {
	if u.Task().Status == plan.Unexpected {
		return fmt.Sprintf("%s gave an unexpected result: %s", u.Label(), u.Task().Error)
	}
	return fmt.Sprintf("%s failed: %s", u.Label(), u.Task().Error)
}

// StoppedAfter says how far a for_each step came.
func (u *Unit) StoppedAfter() string {
	return fmt.Sprintf("it stopped after %d of its %d calls", len(u.Members)-u.Open, len(u.Members))
}

// BrokenMember returns the first call of a for_each step that is broken, or nil.
func (u *Unit) BrokenMember() *Unit {
	for _, member := range u.Members {
		if t := member.Task(); t != nil && t.Status.Broken() {
			return member
		}
	}
	return nil
}

// AwaitsFirstWrite reports whether the unit is a loop that has listed its items, and made none of its writes yet.
func (u *Unit) AwaitsFirstWrite() bool {
	return u.IsLoop() && u.Node.Write && u.Task().Is(plan.Running) && !slices.ContainsFunc(u.Members, (*Unit).wrote) && u.BrokenMember() == nil
}

// Status returns the unit's status and error. A for_each step has failed if one of its calls
// is broken, although the others may go on, or if the run has ended before it did.
func (u *Unit) Status(runEnded bool) (plan.Status, string) {
	t := u.Task()
	if t == nil {
		return plan.Pending, ""
	}
	if u.IsLoop() && t.Active() {
		if broken := u.BrokenMember(); broken != nil && broken.Task().NeedsReplan() {
			return plan.Failed, clip.To(broken.Failure(), MaxErrorBytes)
		}
		if runEnded {
			return plan.Failed, u.StoppedAfter()
		}
	}
	return t.Status, t.Error
}
