package workflows

import (
	"cmp"
	"slices"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// rulings is what the config's policy said of the calls of the last change set. A call
// of a tool that has a policy goes only with a ruling, however its version was approved.
type rulings struct {
	Rulings map[string]plan.Ruling `json:"rulings,omitempty"`
	// RuledAt is the value of wire.Made.ByOthers when the rulings were made. If that value has changed, they are
	// outdated.
	RuledAt int `json:"ruled_at,omitempty"`
}

// A headStart lets the calls that need no more approval go ahead of a gate.
type headStart struct {
	// on is true while a call that needs the gate steps aside, and does not hold the others up.
	on    bool
	aside []*schedule.Unit
	// last is a hash of the run's progress at the last head start. There is no new head start until the hash changes.
	last string
}

// end puts the calls that stepped aside back in the queue.
func (h *headStart) end(steps *schedule.Schedule) {
	for _, u := range h.aside {
		steps.Enqueue(u)
	}
	h.on, h.aside = false, nil
}

// goAhead gives a head start to the calls of a change set that can be settled with no gate. It reports false if there are none left.
func (k *gatekeeper) goAhead(got wire.Projected) bool {
	var waiting []string
	for _, call := range got.Calls {
		if _, ruled := got.Rulings[call.Key]; !k.covers(call.Key, ruled) {
			waiting = append(waiting, call.ID)
		}
	}
	now := wire.ShortHash(string(encode([]any{k.rulings, k.Progress, k.current().Number, waiting})), 32)
	if len(got.Rulings) == 0 || len(waiting) == len(got.Calls) && got.Settled == 0 || now == k.headStart.last {
		return false
	}
	if k.steps.Defer(waiting) {
		k.reschedule()
	}
	k.headStart.on, k.headStart.last = true, now
	return true
}

// ruled reports whether the step's call needs a ruling.
func (s step) ruled() bool { return s.task.Key != "" && s.Setup.Policy.Digests[s.Step.Tool] != "" }

// noteClearance records what lets the step's call go.
func (s step) noteClearance() {
	t := s.task
	ruling := s.Rulings[t.Key]
	grant, shown := s.Cover[t.Key]
	// A call that was shown for an earlier plan goes by its rule until the new plan is approved.
	byPerson := shown && s.current().Approval != nil
	if t.Needs, t.Allowed, t.ApprovedAt = ruling.Needs, ruling.Allowed, 0; byPerson || t.Allowed == "" {
		t.Allowed, t.ApprovedAt = "", cmp.Or(grant.Version, s.current().Number)
	}
}

// policy returns the wire.ToolInput.Policy of an attempt.
func (s *sender) policy() string {
	switch {
	case !s.Setup.ChangeSets:
		return ""
	case s.inDoubt() || !s.task.Write.DoubtedAt.IsZero():
		return wire.AnyPolicy
	}
	return cmp.Or(s.Setup.Policy.Digests[s.Step.Tool], plan.NoPolicy)
}

// made lists, for one run of the family, the writes in the ledger that rules over `calls` look at.
func (s *shared) made(run string, tools []string) wire.Made {
	const maxBytes = 1 << 20
	made := wire.Made{Args: map[string][]wire.Value{}, ByOthers: s.countedOfOthers(run)}
	for _, entry := range s.Ledger.All() {
		if entry.State != wire.WriteFailed && slices.Contains(tools, entry.Tool) {
			made.Args[entry.Tool] = append(made.Args[entry.Tool], entry.Args)
		}
	}
	if run != "" && len(encode(made)) > maxBytes {
		made.Args, made.TooLarge = nil, true
	}
	return made
}

func (s *shared) countedOfOthers(run string) int { return s.CountedInAll - s.Counted[run] }

func (s *shared) count(run string) {
	if s.Counted == nil {
		s.Counted = map[string]int{}
	}
	s.Counted[run]++
	s.CountedInAll++
}
