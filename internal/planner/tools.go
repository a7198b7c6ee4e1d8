package planner

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

const (
	// maxTools is the most tools shown for a goal, beside the built-in ones.
	maxTools = 40
	// fewTools is how many are shown for a query, and the least for a goal.
	fewTools = 8

	maxDescription   = 1200
	briefDescription = 160
	leastListing     = 240
)

// A detail is how much is said of a tool.
type detail int

const (
	full detail = iota
	// brief has a short description, and no notes on arguments.
	brief
	// bare is brief, and leaves the arguments out of the reply's schema.
	bare
)

// A listing is a tool as the planner is shown it.
type listing struct {
	name string
	line string
	// call is the schema of a step that calls the tool, or nil if it is bare.
	call json.RawMessage
}

func (l listing) size() int { return len(l.line) + max(len(l.call), len(quote(l.name))) + len("\n,") }

func list(tools plan.Catalog, name string, d detail) listing {
	tool := tools[name]
	tool.Name = name
	levels, room := 4, maxDescription
	if d != full {
		levels, room = 2, briefDescription
	}
	effect := plan.Read
	if tool.Writes() {
		effect = plan.Write
	}
	input := readShape(tool.Input)
	line := "- " + name + " (" + string(effect) + ") " + input.signature(levels, d == full)
	if output := readShape(tool.Output); !output.free() {
		line += " -> " + output.signature(levels, d == full)
	}
	if description := oneLine(tool.Description); description != "" {
		line += " " + clip(description, room)
	}
	l := listing{name: name, line: defuseTokens(line)}
	if d != bare {
		l.call = toolSchema(tool, input)
	}
	return l
}

func listAll(tools plan.Catalog, names []string, d detail) (out []listing, size int) {
	for _, name := range names {
		l := list(tools, name, d)
		out, size = append(out, l), size+l.size()
	}
	return out, size
}

// fitTools lists the tools in as much detail as fits room. If they do not all
// fit, it keeps the first that do.
func fitTools(tools plan.Catalog, names []string, room int) []listing {
	out, size := listAll(tools, names, bare)
	if size > room {
		return slices.DeleteFunc(out, func(l listing) bool {
			if l.size() > room {
				return true
			}
			room -= l.size()
			return false
		})
	}
	for _, d := range []detail{brief, full} {
		for i, old := range out {
			if l := list(tools, old.name, d); size+l.size()-old.size() <= room {
				out[i], size = l, size+l.size()-old.size()
			}
		}
	}
	return out
}

// toolsForGoal returns the names worth showing in every call of a run, the most
// useful first.
func toolsForGoal(tools plan.Catalog, x index, goal string) []string {
	names, matches := x.rank(goal)
	if len(names) > maxTools {
		names = names[:min(max(matches, fewTools), maxTools)]
	}
	builtins := slices.DeleteFunc(slices.Sorted(maps.Keys(tools)), func(name string) bool { return !builtin(name) })
	return slices.Insert(names, min(len(names), fewTools), builtins...)
}

// toolsForCall returns the names, beside those shown, that this call has a
// reason to see: what was asked for, latest first, and what the plan uses.
func toolsForCall(b Briefing, x index, shown []listing) []string {
	seen := map[string]bool{}
	for _, l := range shown {
		seen[l.name] = true
	}
	var names []string
	add := func(name string) {
		if _, ok := b.Tools[name]; ok && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	search := func(query string) {
		ranked, matches := x.rank(query)
		ranked = slices.DeleteFunc(ranked[:matches], func(name string) bool { return seen[name] })
		for _, name := range ranked[:min(len(ranked), fewTools)] {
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
	return names
}

// toolLines writes the listings by name, with the built-in tools first: they are
// the same for every goal, so a provider's cache can serve them.
func toolLines(tools []listing) string {
	var own, builtins []string
	for _, l := range tools {
		if builtin(l.name) {
			builtins = append(builtins, l.line)
		} else {
			own = append(own, l.line)
		}
	}
	slices.Sort(own)
	slices.Sort(builtins)
	return strings.Join(append(builtins, own...), "\n")
}
