package schedule

import (
	"slices"

	"github.com/planward/planward/plan"
)

// Stale returns the steps to run again so that the writes to come rest on fresh reads: the
// reads that old picks, and all that was worked out from them. It leaves alone whatever a write that has
// started rests on, and the values that an unfinished step has taken if it cannot start afresh.
// Repeatable picks the calls that may be made again.
func (s *Schedule) Stale(frozen int, old, repeatable func(*Unit) bool) []*Unit {
	canRewind := func(u *Unit) bool { return (!u.Node.Write || u.order[0] >= frozen) && u.canRewind(repeatable) }
	pinned := s.closure(func(u *Unit) bool {
		return slices.ContainsFunc(u.Calls(), (*Unit).wrote) || u.holdsValues() && !canRewind(u)
	}, func(*Unit) bool { return true })
	wanted := s.closure(func(u *Unit) bool { return u.Node.Write && !pinned[u] }, canRewind)
	stale := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, u := range s.Steps {
			if stale[u.ID] || pinned[u] || u.Task() == nil || !canRewind(u) {
				continue
			}
			if wanted[u] && slices.ContainsFunc(u.Calls(), old) || slices.ContainsFunc(u.Node.Uses, func(name string) bool { return stale[name] }) {
				stale[u.ID], grew = true, true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Steps), func(u *Unit) bool { return !stale[u.ID] })
}

// Unwritten returns the loops that have begun, and have made none of their writes.
func (s *Schedule) Unwritten(repeatable func(*Unit) bool) []*Unit {
	return slices.DeleteFunc(slices.Clone(s.Steps), func(u *Unit) bool {
		return !u.IsLoop() || !u.Node.Gated() || !u.Task().Active() || !u.canRewind(repeatable)
	})
}

// closure returns the steps that seed picks, and those that they use. It looks behind a step only if through allows that.
func (s *Schedule) closure(seed, through func(*Unit) bool) map[*Unit]bool {
	all := map[*Unit]bool{}
	queue := slices.DeleteFunc(slices.Clone(s.Steps), func(u *Unit) bool { return !seed(u) })
	for ; len(queue) > 0; queue = queue[1:] {
		if u := queue[0]; u != nil && !all[u] && through(u) {
			all[u] = true
			for _, name := range u.Node.Uses {
				queue = append(queue, s.units[name])
			}
		}
	}
	return all
}

// wrote reports whether the unit is a write that has been sent, or may have been.
func (u *Unit) wrote() bool { return u.IsWrite() && u.Task().Started() && !u.Task().Is(plan.Skipped) }

// holdsValues reports whether the unit has its items or its arguments, and has calls still to make with them.
func (u *Unit) holdsValues() bool {
	t := u.Task()
	return u.IsLoop() && t.Active() || t.Is(plan.Pending) && t.Hash != ""
}

// canRewind reports whether a step can start afresh with nothing lost.
func (u *Unit) canRewind(repeatable func(*Unit) bool) bool {
	if t := u.Task(); t != nil && (t.Status.Broken() || t.Held) {
		return false
	}
	return !slices.ContainsFunc(u.Calls(), func(call *Unit) bool {
		switch t := call.Task(); {
		case t == nil || t.Is(plan.Skipped):
			return false
		case t.Is(plan.Pending):
			return t.Held || t.Question != "" || t.Attempts > 0
		case t.Is(plan.Running) && call.Step.Poll != nil:
			// A poll that is between two rounds starts again, or it would go on with arguments from the old reads.
			return call.Node.Outbound || t.Question != ""
		case t.Is(plan.Done):
			return !call.Step.Computed() && (call.Node.Outbound || !repeatable(call))
		}
		return true
	})
}

// Rewind forgets what some steps and their calls did. The schedule must then be built anew.
func (s *Schedule) Rewind(steps []*Unit) {
	for _, u := range steps {
		delete(s.tasks, u.ID)
		for _, member := range u.Members {
			delete(s.tasks, member.ID)
		}
	}
}

// Defer moves the items that some calls belong to behind the other items of their loops,
// unless one of their writes has started. It reports whether that lets another write
// go ahead. The schedule must then be built anew.
func (s *Schedule) Defer(ids []string) (moved bool) {
	last := map[*Unit]map[int]bool{}
	for _, id := range ids {
		if u := s.units[id]; u != nil && u.Loop != nil {
			if last[u.Loop] == nil {
				last[u.Loop] = map[int]bool{}
			}
			last[u.Loop][u.Item] = true
		}
	}
	for _, loop := range s.Steps {
		if last[loop] != nil && loop.deferItems(last[loop]) {
			moved = true
		}
	}
	return moved
}

func (loop *Unit) deferItems(last map[int]bool) bool {
	t := loop.Task()
	for _, item := range t.Last {
		last[item] = true
	}
	othersWait := false
	for _, u := range loop.Members {
		// Half of an item must not wait behind other items, as in a rolling restart.
		if last[u.Item] && u.wrote() {
			return false
		}
		othersWait = othersWait || !last[u.Item] && u.IsWrite() && !u.Task().Started()
	}
	if !othersWait || len(last) == len(t.Last) {
		return false
	}
	t.Last = nil
	for item := range t.Count {
		if last[item] {
			t.Last = append(t.Last, item)
		}
	}
	return true
}
