package changeset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// maxCalls keeps the keys of one approval well within a payload. Further calls wait for the next gate.
const maxCalls = 15_000

// A Result is a change set, with what the run must do about it.
type Result struct {
	Set Set
	// Reads must be made ahead before the set is as full as it can be.
	Reads []Read
	// Vanished describes the calls that were approved, and that the plan no longer gives.
	Vanished []string
	// Misstating holds the keys of the calls whose text states a value that a person has replaced.
	Misstating []string
	// Rulings are the policy's, by the keys of the calls whose tools have one.
	Rulings map[string]plan.Ruling
}

// Build returns the change set of a run as it stands.
func Build(r Run) Result {
	p := project(r)
	rulings := p.rule()
	sent := map[string]bool{}
	for _, step := range r.Steps {
		sent[step.Key] = step.Key != ""
	}
	unsent := slices.DeleteFunc(slices.Concat(r.Previous.Calls, r.Previous.Others), func(c Call) bool { return sent[c.Key] })
	pairs, gone := pair(unsent, p.calls)
	out := Result{Reads: p.reads, Rulings: rulings, Set: Set{Calls: []Call{}, Unseen: p.unseen, Replaced: slices.Clone(r.Previous.Replaced)}}
	s := &out.Set
	for i, before := range pairs {
		if before != nil {
			s.compare(&p.calls[i], *before, r.Edited)
		}
	}
	unlisted := slices.ContainsFunc(p.calls, func(c Call) bool { return c.State == Later && c.Reason != "" })
	for _, c := range gone {
		switch {
		case c.Key == "":
		case r.Edited:
			s.Replaced = append(s.Replaced, replacedIn(c, nil)...)
		case r.Covered != nil && r.Covered(c.Key) && !c.Unsure && !unlisted:
			out.Vanished = append(out.Vanished, fmt.Sprintf("the approved call %s (%s) was not made, because with the latest data the plan no longer produces this call: %s", c.ID, c.Tool, clip.To(string(c.Args), 300)))
		}
	}
	for _, c := range p.calls {
		if (c.State == "" || c.State == Allowed) && len(s.Calls)+s.States[Allowed] == maxCalls {
			delete(rulings, c.Key)
			c.State, c.Key, c.Reason = Later, "", fmt.Sprintf("one approval covers %d calls at most", maxCalls)
		}
		if c.State == "" {
			s.Calls = append(s.Calls, c)
			continue
		}
		if s.States == nil {
			s.States = map[State]int{}
		}
		s.Others = append(s.Others, c)
		s.States[c.State]++
	}
	s.Count, s.Tools = len(s.Calls), totals(s.Calls, r.Tools)
	s.noteExceptions(r.Previous, r.Tools)
	answer, _ := p.scopeOf(site{}, nil).Fill(rawjson.Quote(r.Plan.Answer))
	out.Misstating = s.warn(p.calls, answer)
	s.addWarnings(out.Vanished, "approved calls will not be made, because with the latest data the plan no longer produces them")
	s.addWarnings(sharedOnceKeys(s.Calls, r.Tools), "calls share a once key with another")
	return out
}

// addWarnings adds the first of some warnings, and counts the rest.
func (s *Set) addWarnings(warnings []string, rest string) {
	s.Warnings = append(s.Warnings, warnings[:min(len(warnings), maxWarnings)]...)
	if more := len(warnings) - maxWarnings; more > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d more %s", more, rest))
	}
}

func sharedOnceKeys(calls []Call, tools plan.Catalog) (warnings []string) {
	first := map[string]string{}
	for _, c := range calls {
		if once := tools[c.Tool].Once; once != nil {
			key, _ := once.KeyOf(c.Args) // A call that has none is refused.
			hash := plan.CallHash(c.Tool, key)
			if first[hash] == "" {
				first[hash] = c.ID
			} else {
				warnings = append(warnings, fmt.Sprintf("%s shares the once key %s with %s, so it will need a separate approval after that call is sent", c.ID, clip.To(string(key), 100), first[hash]))
			}
		}
	}
	return warnings
}

// pair finds each call's counterpart among the earlier ones, and returns those that have none.
func pair(earlier, calls []Call) (pairs []*Call, gone []Call) {
	pairs = make([]*Call, len(calls))
	if len(earlier) == 0 {
		return pairs, nil
	}
	byMark, taken := map[string][]int{}, make([]bool, len(earlier))
	for i, c := range earlier {
		for _, mark := range append(marks(c), c.Key) {
			byMark[mark] = append(byMark[mark], i)
		}
	}
	take := func(i int, mark string) {
		if found := byMark[mark]; pairs[i] == nil && mark != "" && len(found) == 1 && !taken[found[0]] {
			pairs[i], taken[found[0]] = &earlier[found[0]], true
		}
	}
	for i, c := range calls {
		take(i, c.Key)
	}
	for i, c := range calls {
		for _, mark := range marks(c) {
			take(i, mark)
		}
	}
	for i, c := range earlier {
		if !taken[i] {
			gone = append(gone, c)
		}
	}
	return pairs, gone
}

// compare notes how a call differs from what it was at the last gate.
func (s *Set) compare(c *Call, before Call, edited bool) {
	if c.Key == "" || before.Key == "" {
		return
	}
	was := rawjson.Members(before.Args)
	for _, now := range rawjson.Members(c.Args) {
		same := slices.Equal(now.Value, rawjson.Lookup(was, now.Key))
		if edited && !same || same && slices.Contains(before.From[now.Key], FromEdit) {
			// The calls of a loop share their map.
			c.From = maps.Clone(c.From)
			c.From[now.Key] = []string{FromEdit}
		}
	}
	if c.Key == before.Key {
		return
	}
	if c.Was = before.Args; edited {
		s.Replaced = append(s.Replaced, replacedIn(before, c.Args)...)
	}
}

// Mark gives the calls the earlier writes that they would repeat, which found holds by key.
func (s *Set) Mark(found map[string]*Earlier) {
	for i, c := range s.Calls {
		if s.Calls[i].Earlier = found[c.Key]; found[c.Key] != nil {
			s.Repeats++
		}
	}
}

// Digest identifies the JSON of a whole set. A proof of an approval covers it.
func Digest(whole json.RawMessage) string { return plan.CallHash("changes", whole) }

// Decode reads a whole set. No data is the empty set.
func Decode(data json.RawMessage) (s Set, err error) {
	if len(data) > 0 {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}
