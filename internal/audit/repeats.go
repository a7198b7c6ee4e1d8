package audit

import (
	"slices"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// repeatWindow is how long a write counts against an equal one of another run.
const repeatWindow = 30 * 24 * time.Hour

// A notice is what a run, and its approver, knew of the writes that one of its own might repeat.
type notice struct {
	// compared is true if the run's writes are compared with those of other runs, and strict if an equal one must hold this one back.
	compared, strict bool
	// shown is the earlier write that an approver saw beside it, and held the one that a worker last kept it back for.
	shown, held *changeset.Earlier
	// unread is true if a change set that may have shown one is missing.
	unread bool
}

func (w *walker) noticeOf(c *call, s *step) notice {
	v := w.current
	// Once an attempt is in doubt, the write may have been made already, and nothing is gained by holding it back.
	n := notice{compared: w.setup.ChangeSets && !w.undoing, strict: v.callsOnly && !s.doubted && c.toolIn.Allowed == "", held: w.heldBack[c.id.hash], unread: v.cover.unread}
	if s.grant != nil {
		n.shown = s.grant.earlier
	}
	return n
}

// saw reports whether the approver was shown a write, or one that came after it and so took its place.
func (n notice) saw(key string, at time.Time) bool {
	return n.unread || n.shown != nil && (n.shown.Key == key || !n.shown.At.Before(at))
}

// reached reports whether the attempt is known to have passed the worker's checks, and may have had its effect.
func (c *call) reached() bool {
	return c.write != nil && c.toolOut != nil && !c.withheld() && c.outcome() != tool.Busy && c.outcome() != tool.Refused
}

// A precedent is what a later write must have in common with an earlier one to repeat it.
type precedent struct{ queue, once, hash string }

func precedentOf(c *call) precedent {
	if once := c.write.spec.Once; once != nil {
		key, err := once.KeyOf(c.write.args)
		if err != nil {
			// Its arguments are missing or break the rules, which is reported. It is like no other.
			return precedent{once: c.toolIn.Key}
		}
		return precedent{queue: c.queue, once: plan.CallHash(c.toolIn.Tool, key)}
	}
	return precedent{queue: c.queue, hash: c.id.hash}
}

// checkRepeats checks the run's writes against each other's once keys, and against
// the calls of the earlier runs with its id, which are in the order of time.
func (a *auditor) checkRepeats(earlier []*call) {
	standing, begun, undone := map[precedent][]*call{}, map[string]bool{}, map[string]bool{}
	for i, c := range slices.Concat(earlier, a.calls) {
		if !c.reached() {
			continue
		}
		in, own := c.toolIn, i >= len(earlier)
		if in.Frees != nil && c.outcome() == tool.OK {
			undone[in.Frees.Key] = true
		}
		if own {
			a.checkWarning(c)
		}
		if begun[in.Key] {
			continue
		}
		begun[in.Key] = true
		p := precedentOf(c)
		before := standing[p]
		for len(before) > 0 && (undone[before[len(before)-1].toolIn.Key] || !before[len(before)-1].write.entry.made()) {
			before = before[:len(before)-1]
		}
		if own && len(before) > 0 {
			a.checkRepeat(c, before[len(before)-1])
		}
		if n := c.write.notice; own && n.held != nil && !n.saw(n.held.Key, n.held.At) {
			a.unnoticed(c, "held", "was held back as it "+excerpt(n.held.Describe()))
		}
		// Equal writes within one run are the ledger's concern.
		if standing[p] = before; p.once != "" || !own && c.write.notice.compared {
			standing[p] = append(before, c)
		}
	}
}

// checkRepeat checks a write that has the once key of another, or equals one of an earlier run.
func (a *auditor) checkRepeat(c, first *call) {
	n, once, age := c.write.notice, c.write.spec.Once, c.ended.Sub(first.dispatched)
	var within time.Duration
	if taken := first.write.spec.Once; taken != nil {
		within = taken.Within.Std()
	}
	switch what := "step " + excerpt(first.toolIn.Step); {
	case n.saw(first.toolIn.Key, first.dispatched):
	case once == nil && n.compared && age < repeatWindow:
		a.unnoticed(c, "same_id", "equals the write of "+what+" in an earlier run with this id")
	case once != nil && (within == 0 || age < within):
		a.unnoticed(c, "once", "has the once key of the write of "+what)
	}
}

// checkWarning judges a worker's report that it sent a write although another run had made an equal one.
func (a *auditor) checkWarning(c *call) {
	switch equal := c.toolOut.Repeats; {
	case equal == nil:
	case c.write.notice.strict:
		a.unnoticed(c, "equal", excerpt(equal.Describe()))
	default:
		a.note(c.Place, "equal", "step %s (%s) %s", excerpt(c.toolIn.Step), excerpt(c.toolIn.Tool), excerpt(equal.Describe()))
	}
}

func (a *auditor) unnoticed(c *call, check, repeats string) {
	a.suspect(c.Place, c.sent, Noticed, check, "step %s (%s) %s, and was sent although no approver was shown that write",
		excerpt(c.toolIn.Step), excerpt(c.toolIn.Tool), repeats)
}
