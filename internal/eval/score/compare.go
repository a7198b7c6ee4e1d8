package score

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/planward/planward/plan"
)

// maxTries bounds the search for the best pairing. The first that it finds is
// the greedy one, so there always is one.
const maxTries = 10_000

// unpaired marks a call of the reference that the plan lacks.
const unpaired = -1

// A Share is a count of what was right.
type Share struct {
	Right int `json:"right"`
	Of    int `json:"of"`
}

// A Match says how near a plan is to its reference. What only one of the two has
// counts as wrong.
type Match struct {
	Tools     Share `json:"tools"`
	Arguments Share `json:"arguments"`
	Edges     Share `json:"edges"`
}

func (m Match) Plus(n Match) Match {
	add := func(a, b Share) Share { return Share{a.Right + b.Right, a.Of + b.Of} }
	return Match{add(m.Tools, n.Tools), add(m.Arguments, n.Arguments), add(m.Edges, n.Edges)}
}

// Compare pairs each call of a reference with a call of the same tool in a plan,
// in the way that leaves the fewest faults, and returns those. Step ids, and the
// order of steps that do not wait for each other, make no difference.
func Compare(reference, p *plan.Plan, tools plan.Catalog) (Match, []string) {
	s := &search{
		want: callsOf(reference, tools), got: callsOf(p, tools), least: math.MaxInt,
		firm: callsOf(&plan.Plan{Steps: withoutChoices(reference.Steps)}, tools),
	}
	s.pairs = make([]int, len(s.want))
	for i := range s.want {
		s.order = append(s.order, i)
	}
	// A call comes after all that it refers to, whose names are then known.
	slices.SortStableFunc(s.order, func(i, j int) int { return cmp.Compare(len(s.want[i].waits), len(s.want[j].waits)) })
	s.extend(0, 0)

	s.pairs = s.best
	t := &tally{explain: true}
	for n := range s.order {
		s.judge(n, t)
	}
	for j, c := range s.got {
		if !slices.Contains(s.pairs, j) {
			t.check(&t.Tools, false, "step %s calls %s, which the reference does not", c.id, c.tool)
		}
	}
	return t.Match, t.faults
}

type search struct {
	// firm is want with only the edges that every choice of arguments has.
	want, firm, got []call
	order           []int
	// pairs maps each call of want to one of got.
	pairs, best  []int
	least, tries int
}

type tally struct {
	Match
	wrong   int
	explain bool
	faults  []string
}

// check counts one thing. A fault with no format follows from another.
func (t *tally) check(share *Share, right bool, format string, args ...any) {
	share.Of++
	if right {
		share.Right++
		return
	}
	if t.wrong++; t.explain && format != "" {
		t.faults = append(t.faults, fmt.Sprintf(format, args...))
	}
}

// extend tries each partner for the nth call in order, the best first.
func (s *search) extend(n, wrong int) {
	if n == len(s.order) {
		s.best, s.least = slices.Clone(s.pairs), wrong
		return
	}
	i := s.order[n]
	var partners []int
	for j, c := range s.got {
		if c.tool == s.want[i].tool && !slices.ContainsFunc(s.order[:n], func(k int) bool { return s.pairs[k] == j }) {
			partners = append(partners, j)
		}
	}
	rivals := 0
	for _, k := range s.order[n:] {
		if s.want[k].tool == s.want[i].tool {
			rivals++
		}
	}
	if rivals > len(partners) {
		partners = append(partners, unpaired)
	}
	costs := map[int]int{}
	for _, j := range partners {
		var t tally
		s.pairs[i] = j
		s.judge(n, &t)
		costs[j] = t.wrong
		s.tries++
	}
	slices.SortStableFunc(partners, func(a, b int) int { return cmp.Compare(costs[a], costs[b]) })
	for _, j := range partners {
		if wrong+costs[j] < s.least && (s.best == nil || s.tries < maxTries) {
			s.pairs[i] = j
			s.extend(n+1, wrong+costs[j])
		}
	}
}

// judge counts the nth call in order: its tool, its arguments, and its edges with
// the calls before it.
func (s *search) judge(n int, t *tally) {
	i := s.order[n]
	want, j := s.want[i], s.pairs[i]
	t.check(&t.Tools, j != unpaired, "no step calls %s as the reference's %s does", want.tool, want.id)
	names := map[string]string{}
	for _, k := range s.order[:n] {
		s.judgeEdge(i, k, t)
		s.judgeEdge(k, i, t)
		// No step can have this id, so nothing equals a reference to a missing step.
		other := call{id: "?", loop: "?"}
		if s.pairs[k] != unpaired {
			other = s.got[s.pairs[k]]
		}
		names[s.want[k].id], names[s.want[k].loop] = other.id, other.loop
	}
	if j == unpaired {
		for range want.args {
			t.check(&t.Arguments, false, "")
		}
		return
	}
	got := s.got[j]
	if want.forEach != "" || got.forEach != "" {
		t.check(&t.Arguments, plainExpression(want.forEach, names) == plainExpression(got.forEach, nil),
			"step %s has for_each %q, where the reference has %q", got.id, got.forEach, want.forEach)
	}
	for _, key := range slices.Sorted(maps.Keys(want.args)) {
		if value, found := got.args[key]; found {
			t.check(&t.Arguments, same(want.args[key], value, names), "step %s has %s %s, where the reference has %s", got.id, key, show(value), show(want.args[key]))
		} else {
			t.check(&t.Arguments, false, "step %s lacks the argument %s", got.id, key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(got.args)) {
		if _, found := want.args[key]; !found && want.args != nil {
			t.check(&t.Arguments, false, "step %s has the argument %s, which the reference does not", got.id, key)
		}
	}
}

// judgeEdge holds a plan to each wait of the reference, however that is brought
// about. A wait that only a write's place in the list adds is slower, not wrong.
func (s *search) judgeEdge(from, to int, t *tally) {
	a, b := s.pairs[from], s.pairs[to]
	paired := a != unpaired && b != unpaired
	switch {
	case s.firm[from].direct[to] && paired:
		t.check(&t.Edges, s.got[a].waits[b], "step %s does not wait for %s", s.got[a].id, s.got[b].id)
	case s.firm[from].direct[to]:
		t.check(&t.Edges, false, "")
	case paired && s.got[a].stated[b] && !s.want[from].waits[to]:
		t.check(&t.Edges, false, "step %s waits for %s, which it need not", s.got[a].id, s.got[b].id)
	}
}
