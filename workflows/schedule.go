package workflows

import (
	"cmp"
	"container/heap"
	"fmt"

	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A schedule knows which steps of the current version can start. It is derived
// from the state, and each step that ends costs only its own edges.
type schedule struct {
	top   []*unit
	units map[string]*unit

	reads, writes queue
	// woken are parked steps whose wait is over.
	woken []*unit
	// parked counts the steps that wait for a person, a timer or a child, and
	// holding those among them that the planner must wait for.
	parked, holding int
	// unfinished counts the top-level steps that are not over.
	unfinished int
	// frontier is the first top-level step that is not over.
	frontier int
}

// A unit is a step, or one call of a for_each step, in the schedule.
type unit struct {
	id   string
	step *plan.Step
	node *plan.Node
	// place orders units as the plan lists them.
	place [2]int
	waits int
	next  []*unit

	// group is the for_each step that this is a member of, for that item.
	group *unit
	item  int
	// members are a for_each step's own, of which open are not over.
	members []*unit
	open    int

	parked, holding bool
	// line is its line of the checklist, as it was for lineKey.
	line    string
	lineKey lineKey
}

func (u *unit) isGroup() bool { return u.step.ForEach != "" }

// resolve returns the id of the unit that a name in u's expressions means.
func (u *unit) resolve(name string) string {
	if u.group != nil {
		for _, sibling := range u.group.step.Steps {
			if sibling.ID == name {
				return memberID(u.group, u.item, name)
			}
		}
	}
	return name
}

func memberID(group *unit, item int, name string) string {
	if group.step.Tool != "" {
		return fmt.Sprintf("%s[%d]", group.id, item)
	}
	return fmt.Sprintf("%s[%d].%s", group.id, item, name)
}

// all lists the units in order, each for_each step followed by its members.
func (s *schedule) all() []*unit {
	all := make([]*unit, 0, len(s.units))
	for _, u := range s.top {
		all = append(append(all, u), u.members...)
	}
	return all
}

// reschedule builds the schedule from the current version and the tasks.
func (r *run) reschedule() {
	steps, nodes := r.current().Plan.Steps, r.Facts.Nodes
	s := &schedule{units: make(map[string]*unit, len(steps))}
	r.sched = s
	for i := range steps {
		s.top = append(s.top, &unit{id: steps[i].ID, step: &steps[i], node: &nodes[i], place: [2]int{i, -1}})
	}
	s.unfinished = r.connect(s.top, plan.Waits(steps, nodes))
	for _, u := range s.top {
		if t := r.Tasks[u.id]; u.isGroup() && t.started() {
			r.expand(u, t)
		} else {
			r.place(u)
		}
	}
}

// expand adds the members of a for_each step, ordered as if written out.
func (r *run) expand(group *unit, t *task) {
	body := group.step.Body()
	var steps []plan.Step
	var nodes []plan.Node
	for item := range t.Count {
		for i := range body {
			u := &unit{
				id: memberID(group, item, body[i].ID), step: &body[i], node: &group.node.Body[i],
				place: [2]int{group.place[0], len(group.members)}, group: group, item: item,
			}
			node := plan.Node{Barrier: u.node.Barrier}
			for _, name := range u.node.Uses {
				node.Uses = append(node.Uses, u.resolve(name))
			}
			group.members = append(group.members, u)
			steps, nodes = append(steps, plan.Step{ID: u.id}), append(nodes, node)
		}
	}
	group.open = r.connect(group.members, plan.Waits(steps, nodes))
	// A revision may have put new steps above one that is half done.
	if t.active() && group.waits == 0 {
		r.placeMembers(group)
	}
}

func (r *run) placeMembers(group *unit) {
	for _, u := range group.members {
		r.place(u)
	}
	if group.open == 0 {
		r.sched.woken = append(r.sched.woken, group)
	}
}

// connect links units to those that they wait for, and counts those not over.
func (r *run) connect(units []*unit, waits [][]int) (open int) {
	for i, u := range units {
		r.sched.units[u.id] = u
		if !r.Tasks[u.id].over() {
			open++
		}
		for _, j := range waits[i] {
			if !r.Tasks[units[j].id].over() {
				u.waits++
				units[j].next = append(units[j].next, u)
			}
		}
	}
	return open
}

// place puts a unit where its task says that it belongs.
func (r *run) place(u *unit) {
	t := r.Tasks[u.id]
	switch {
	case t.active(), t != nil && t.Question != "":
		r.park(u)
	case t.started(), t != nil && t.Held, u.waits > 0:
	case u.node.Write && !u.isGroup():
		heap.Push(&r.sched.writes, u)
	default:
		heap.Push(&r.sched.reads, u)
	}
}

// pass lets the steps that wait for u start.
func (r *run) pass(u *unit) {
	for _, next := range u.next {
		next.waits--
		switch t := r.Tasks[next.id]; {
		case next.waits > 0:
		case !t.started():
			r.place(next)
		case next.isGroup() && t.active():
			r.placeMembers(next)
		}
	}
	if u.group == nil {
		r.sched.unfinished--
	} else if u.group.open--; u.group.open == 0 {
		r.sched.woken = append(r.sched.woken, u.group)
	}
}

// dispatch starts all the steps that can start.
func (r *run) dispatch() {
	for r.freeSlots() > 0 {
		u := r.nextUnit()
		if u == nil {
			return
		}
		r.busy++
		workflow.Go(r.base, func(ctx workflow.Context) {
			r.drive(ctx, u)
			r.busy--
			r.dirty = true
		})
	}
}

func (r *run) nextUnit() *unit {
	s := r.sched
	if len(s.woken) > 0 {
		u := s.woken[0]
		s.woken = s.woken[1:]
		return u
	}
	oneByOne := r.Setup.Review == plan.ReviewEveryStep
	if r.Decision != nil || oneByOne && (r.busy > 0 || s.holding > 0 || r.reviewDue() || len(r.Breaks) > 0) {
		return nil
	}
	switch {
	case len(s.writes) > 0 && r.writesOpen() && (len(s.reads) == 0 || before(s.writes[0], s.reads[0])):
		return heap.Pop(&s.writes).(*unit)
	case len(s.reads) > 0:
		return heap.Pop(&s.reads).(*unit)
	}
	return nil
}

// writesOpen is false during a pause, and while anything is pending that may change the plan.
func (r *run) writesOpen() bool {
	return !r.stopping() && !r.Pauses.on() && !r.wantWrite && r.Decision == nil && len(r.Breaks) == 0 && len(r.Stale) == 0
}

func before(a, b *unit) bool {
	return cmp.Or(cmp.Compare(a.place[0], b.place[0]), cmp.Compare(a.place[1], b.place[1])) < 0
}

// queue is a heap of units, in the plan's order.
type queue []*unit

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return before(q[i], q[j]) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(u any)        { *q = append(*q, u.(*unit)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
