package planner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

const (
	// maxHeld bounds the bytes of results kept between measuring and showing.
	maxHeld = 4 << 20
	// brokenWeight is the share of a broken step, against 1 for any other.
	brokenWeight = 8
)

// results are the outcomes chosen to be shown, measured but not yet shortened.
type results struct {
	outcomes []Outcome
	steps    map[string]plan.Step
	shown    []shownResult
}

type shownResult struct {
	index int
	demand
	// line is nil if it was too much to hold.
	line json.RawMessage
}

func troubled(o Outcome) bool { return o.Status.Broken() || o.Status == plan.Unknown }

// chooseResults takes as many outcomes as room can say something of: the broken
// ones, then those that are mentioned, then those nearest to the first failure,
// or else to the end.
func chooseResults(b Briefing, mentioned map[string]bool, room int) (results, error) {
	r := results{outcomes: b.Outcomes, steps: map[string]plan.Step{}}
	if b.Plan != nil {
		for _, step := range b.Plan.Steps {
			r.steps[step.ID] = step
		}
	}
	centre := slices.IndexFunc(b.Outcomes, troubled)
	if centre < 0 {
		centre = len(b.Outcomes)
	}
	order, distance := make([]int, len(b.Outcomes)), make([]int, len(b.Outcomes))
	for i, o := range b.Outcomes {
		order[i], distance[i] = i, max(i-centre, centre-i)
		if troubled(o) {
			distance[i] -= 4 * len(order)
		} else if mentioned[o.ID] {
			distance[i] -= 2 * len(order)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(distance[i], distance[j]) })

	room -= len(notShown(len(order)))
	held := 0
	for n, i := range order {
		if room <= leastItem && (n > 0 || room <= len(elided)) {
			break
		}
		line, err := r.load(i)
		if err != nil {
			return results{}, err
		}
		shown, least := shownResult{index: i, demand: demand{len(line), 1}}, leastItem
		if troubled(b.Outcomes[i]) {
			shown.weight, least = brokenWeight, brokenWeight*leastItem
		}
		if held+len(line) <= maxHeld {
			shown.line, held = line, held+len(line)
		}
		r.shown, room = append(r.shown, shown), room-min(len(line), least)-1
	}
	slices.SortFunc(r.shown, func(a, b shownResult) int { return cmp.Compare(a.index, b.index) })
	return r, nil
}

// load returns one outcome, whole, as a line of JSON.
func (r results) load(i int) (json.RawMessage, error) {
	o := r.outcomes[i]
	optional := func(s string) json.RawMessage {
		if s == "" {
			return nil
		}
		return defuse(quote(s))
	}
	line := []member{{"id", optional(o.ID)}, {"tool", optional(o.Tool)}, {"status", optional(string(o.Status))}, {"error", optional(o.Error)}}
	if claims := r.steps[o.ID].Supports; len(claims) > 0 {
		line = append(line, member{"supports", defuse(stringArray(claims))})
	}
	for _, part := range []struct {
		key  string
		load func() (json.RawMessage, error)
	}{{"args", o.Args}, {"result", o.Result}} {
		if part.load == nil {
			continue
		}
		value, err := part.load()
		if err != nil {
			return nil, fmt.Errorf("load the %s of step %s: %w", part.key, o.ID, err)
		}
		if len(value) > 0 {
			line = append(line, member{part.key, datum(value)})
		}
	}
	return object(line...), nil
}

// overhead is the room for line breaks and the count of what is left out.
func (r results) overhead() int {
	if hidden := len(r.outcomes) - len(r.shown); hidden > 0 {
		return len(r.shown) + len(notShown(hidden))
	}
	return len(r.shown)
}

func (r results) size() int {
	size := r.overhead()
	for _, shown := range r.shown {
		size += shown.need
	}
	return size
}

// fit writes the outcomes, one a line, in at most room bytes, or else "…".
func (r results) fit(room int) (string, error) {
	// Each gets enough to be told apart before the broken ones get their more.
	room -= r.overhead()
	least := min(leastItem, room/max(1, len(r.shown)))
	if room < 0 || len(r.shown) > 0 && least < len(elided) {
		return "…", nil
	}
	demands := make([]demand, len(r.shown))
	for i, shown := range r.shown {
		given := min(shown.need, least)
		demands[i], room = demand{shown.need - given, shown.weight}, room-given
	}
	var lines []string
	for i, extra := range share(room, demands) {
		line := r.shown[i].line
		if line == nil {
			var err error
			if line, err = r.load(r.shown[i].index); err != nil {
				return "", err
			}
		}
		lines = append(lines, string(shorten(line, min(r.shown[i].need, least)+extra)))
	}
	if hidden := len(r.outcomes) - len(r.shown); hidden > 0 {
		lines = append(lines, notShown(hidden))
	}
	return strings.Join(lines, "\n"), nil
}
