package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/search/fulltext"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	// maxTools is the most tools shown for a goal, beside the built-in ones.
	maxTools = 40
	// fewTools is how many are shown for a query, and the least for a goal.
	fewTools = 8

	minListingBytes = 240
	// nameWeight is how many words of a description one word of a tool's name is worth.
	nameWeight = 3
)

// A toolList picks and lists the tools of a run. The built-in ones are not in it: the system message has them.
type toolList struct {
	catalog plan.Catalog
	names   []string
	// functions holds the name by which a script calls each.
	functions map[string]string
}

func newToolList(catalog plan.Catalog) toolList {
	return toolList{catalog, slices.DeleteFunc(slices.Sorted(maps.Keys(catalog)), plan.IsBuiltin), script.FunctionNames(catalog)}
}

// search returns the tools that match a query, best first. Those that it names come first.
func (t toolList) search(query string) ([]string, error) {
	texts := make([]string, len(t.names))
	for i, name := range t.names {
		texts[i] = strings.Repeat(name+" ", nameWeight) + clip.To(t.catalog[name].Description, maxDescription) + " " + t.catalog[name].Reference
		for _, argument := range rawjson.Members(rawjson.Lookup(rawjson.Members(compact(t.catalog[name].Input)), "properties")) {
			texts[i] += " " + argument.Key
		}
	}
	ranked, err := fulltext.Rank(query, texts)
	if err != nil {
		return nil, fmt.Errorf("search the tools: %w", err)
	}
	words := strings.FieldsFunc(query, func(r rune) bool { return !inWord(r) && r != '-' })
	found := slices.DeleteFunc(slices.Clone(t.names), func(name string) bool { return !slices.Contains(words, name) })
	named := len(found)
	for _, i := range ranked {
		if !slices.Contains(found[:named], t.names[i]) {
			found = append(found, t.names[i])
		}
	}
	return found, nil
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// forGoal returns the tools worth showing in every call of a run, the most useful first.
func (t toolList) forGoal(goal string) ([]string, error) {
	names, err := t.search(goal)
	most := len(t.names)
	if most > maxTools {
		most = min(max(len(names), fewTools), maxTools)
	}
	for i := 0; len(names) < most; i++ {
		if !slices.Contains(names, t.names[i]) {
			names = append(names, t.names[i])
		}
	}
	return names[:most], err
}

// forCall returns the tools, beside those shown, that this call has a
// reason to see: what was asked for, latest first, and what the plan uses.
func (t toolList) forCall(b Briefing, shown []listing) (names []string, err error) {
	seen := map[string]bool{}
	for _, l := range shown {
		seen[l.name] = true
	}
	add := func(name string) {
		if _, ok := b.Tools[name]; ok && !seen[name] && !plan.IsBuiltin(name) {
			names, seen[name] = append(names, name), true
		}
	}
	search := func(query string) {
		if err != nil || len(seen) == len(t.names) {
			return
		}
		var found []string
		found, err = t.search(query)
		found = slices.DeleteFunc(found, func(name string) bool { return seen[name] })
		for _, name := range found[:min(len(found), fewTools)] {
			add(name)
		}
	}
	for _, query := range slices.Backward(b.Queries) {
		add(query)
		search(query)
	}
	if b.Plan != nil {
		for _, step := range b.Plan.Steps {
			add(step.Tool)
			for _, inner := range step.Steps {
				add(inner.Tool)
			}
		}
	}
	if len(b.Feedback) > 0 {
		search(b.Feedback[len(b.Feedback)-1])
	}
	return names, err
}

// A listing is a tool as the planner is shown it.
type listing struct {
	name, line string
	writes     bool
}

func (l listing) size() int { return len(l.line) + len("\n") }

func (t toolList) list(name string, d detail) listing {
	return listing{name, signatureOf(t.functions[name], t.catalog[name], d), t.catalog[name].Writes()}
}

// size is the room that the tools take in full.
func (t toolList) size(names []string) (size int) {
	for _, name := range names {
		size += t.list(name, full).size()
	}
	return size
}

// fit lists the first tools that fit room in brief, and then as many of those in full as it can.
func (t toolList) fit(names []string, room int) (out []listing) {
	for _, name := range names {
		if l := t.list(name, brief); l.size() <= room {
			out, room = append(out, l), room-l.size()
		}
	}
	for i, short := range out {
		if l := t.list(short.name, full); l.size()-short.size() <= room {
			out[i], room = l, room-(l.size()-short.size())
		}
	}
	return out
}

// toolLines writes the reads and then the writes, each by name. That order is the
// same for every goal, so a provider's cache can serve it.
func toolLines(tools []listing) string {
	var reads, writes []string
	for _, l := range tools {
		if l.writes {
			writes = append(writes, l.line)
		} else {
			reads = append(reads, l.line)
		}
	}
	slices.Sort(reads)
	slices.Sort(writes)
	return strings.Join(append(reads, writes...), "\n")
}
