// Package schedule knows which steps of a plan can start. A schedule is derived from the plan
// and the steps' stored state, and each step that ends costs only its own edges. It is pure.
package schedule

import (
	"container/heap"
	"slices"

	"github.com/planward/planward/plan"
)

// A Schedule orders the units of one version of a plan. The zero value has none.
type Schedule struct {
	// Steps are the units of the plan's own steps, without the calls of its loops.
	Steps []*Unit

	units    map[string]*Unit
	tasks    map[string]*Task
	answered func(question string) bool

	reads, writes queue
	// woken are parked units whose wait is over.
	woken                         []*Unit
	parked, unsettled, unfinished int
}

// New schedules a plan's steps. The schedule shares tasks with its caller.
func New(steps []plan.Step, nodes []plan.Node, tasks map[string]*Task, answered func(question string) bool) *Schedule {
	s := &Schedule{units: make(map[string]*Unit, len(steps)), tasks: tasks, answered: answered}
	for i := range steps {
		s.Steps = append(s.Steps, &Unit{ID: steps[i].ID, Step: &steps[i], Node: &nodes[i], tasks: tasks, order: [2]int{i, -1}})
	}
	s.unfinished = s.connect(s.Steps, plan.Waits(steps, nodes))
	for _, u := range s.Steps {
		if u.IsLoop() && u.Task().Started() {
			s.Expand(u)
		} else {
			s.Enqueue(u)
		}
	}
	return s
}

func (s *Schedule) Unit(id string) *Unit { return s.units[id] }

// All lists the units in order, each for_each step followed by its members.
func (s *Schedule) All() []*Unit {
	all := make([]*Unit, 0, len(s.units))
	for _, u := range s.Steps {
		all = append(append(all, u), u.Members...)
	}
	return all
}

func (s *Schedule) Finished() bool { return s.unfinished == 0 }

// AnyParked reports whether a unit waits for a person, a timer or a child.
func (s *Schedule) AnyParked() bool { return s.parked > 0 }

// Unsettled reports whether a unit is parked in a state that a new version cannot take over.
func (s *Schedule) Unsettled() bool { return s.unsettled > 0 }

// WriteQueued reports whether a write waits for nothing but its turn.
func (s *Schedule) WriteQueued() bool { return len(s.writes) > 0 }

// Expand adds the calls of a for_each step whose items are known, ordered as if they were written out.
func (s *Schedule) Expand(loop *Unit) {
	body := loop.Step.Body()
	var first, last []*Unit
	for item := range loop.Task().Count {
		_, deferred := slices.BinarySearch(loop.Task().Last, item)
		for i := range body {
			u := &Unit{ID: memberID(loop, item, body[i].ID), Step: &body[i], Node: &loop.Node.Body[i], Loop: loop, Item: item, tasks: s.tasks}
			if loop.Members = append(loop.Members, u); deferred {
				last = append(last, u)
			} else {
				first = append(first, u)
			}
		}
	}
	ordered := append(first, last...)
	steps, nodes := make([]plan.Step, len(ordered)), make([]plan.Node, len(ordered))
	for i, u := range ordered {
		u.order, steps[i].ID, nodes[i].Barrier = [2]int{loop.order[0], i}, u.ID, u.Node.Barrier
		for _, name := range u.Node.Uses {
			nodes[i].Uses = append(nodes[i].Uses, u.Resolve(name))
		}
	}
	loop.Open = s.connect(ordered, plan.Waits(steps, nodes))
	// A new version may have put steps above a loop that is half done.
	if loop.Task().Active() && loop.waits == 0 {
		s.enqueueMembers(loop)
	}
}

func (s *Schedule) enqueueMembers(loop *Unit) {
	for _, u := range loop.Members {
		s.Enqueue(u)
	}
	if loop.Open == 0 {
		s.woken = append(s.woken, loop)
	}
}

// connect links units to those that they wait for, and counts those that are not over.
func (s *Schedule) connect(units []*Unit, waits [][]int) (open int) {
	for i, u := range units {
		s.units[u.ID] = u
		if !u.Task().Over() {
			open++
		}
		for _, j := range waits[i] {
			if !units[j].Task().Over() {
				u.waits++
				units[j].next = append(units[j].next, u)
			}
		}
	}
	return open
}

// Enqueue queues a unit that is ready to start, parks one that is under way, and leaves any other alone.
func (s *Schedule) Enqueue(u *Unit) {
	switch t := u.Task(); {
	case t.Active(), t != nil && t.Question != "":
		s.Park(u)
	case t.Started(), t != nil && t.Held, u.waits > 0:
	case u.IsGated():
		heap.Push(&s.writes, u)
	default:
		heap.Push(&s.reads, u)
	}
}

// Release lets the units that wait for u start, now that it is over.
func (s *Schedule) Release(u *Unit) {
	for _, next := range u.next {
		next.waits--
		switch t := next.Task(); {
		case next.waits > 0:
		case !t.Started():
			s.Enqueue(next)
		case next.IsLoop() && t.Active():
			s.enqueueMembers(next)
		}
	}
	if u.Loop == nil {
		s.unfinished--
	} else if u.Loop.Open--; u.Loop.Open == 0 {
		s.woken = append(s.woken, u.Loop)
	}
}

// Park sets a unit aside until the answer, the time or the child's result that its task waits for has come.
func (s *Schedule) Park(u *Unit) {
	t := u.Task()
	waits := t.Question != "" && !s.answered(t.Question) || !t.WakeAt.IsZero() || t.Child != nil && t.Child.Result == nil
	if !waits {
		s.woken = append(s.woken, u)
		return
	}
	// A new version can take over a long wait as it is. It cannot take over a write in
	// doubt or half of a loop's call, and an agent or a routine counts as a call in flight.
	u.parked = true
	u.unsettled = t.Active() && (t.Write != nil || u.Loop != nil || t.Child != nil && u.Step.Tool != plan.ToolSubplan)
	s.parked++
	if u.unsettled {
		s.unsettled++
	}
}

// Wake makes a parked unit the next to go on.
func (s *Schedule) Wake(id string) {
	if u := s.units[id]; u != nil && u.parked {
		s.parked--
		if u.unsettled {
			s.unsettled--
		}
		u.parked, u.unsettled = false, false
		s.woken = append(s.woken, u)
	}
}

// Allow says which new units may start. A unit that was woken may always go on.
type Allow struct{ Reads, Writes bool }

// Ready reports whether Next would return a unit.
func (s *Schedule) Ready(allow Allow) bool {
	return len(s.woken) > 0 || allow.Reads && len(s.reads) > 0 || allow.Writes && len(s.writes) > 0
}

// Next takes the unit that should run now: one that was woken, or else the first in the plan's order. It is nil if there is none.
func (s *Schedule) Next(allow Allow) *Unit {
	reads, writes := allow.Reads && len(s.reads) > 0, allow.Writes && len(s.writes) > 0
	switch {
	case len(s.woken) > 0:
		u := s.woken[0]
		s.woken = s.woken[1:]
		return u
	case writes && (!reads || before(s.writes[0], s.reads[0])):
		return heap.Pop(&s.writes).(*Unit)
	case reads:
		return heap.Pop(&s.reads).(*Unit)
	}
	return nil
}

func before(a, b *Unit) bool { return slices.Compare(a.order[:], b.order[:]) < 0 }

// queue is a heap of units, in the plan's order.
type queue []*Unit

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return before(q[i], q[j]) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(u any)        { *q = append(*q, u.(*Unit)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
