package web

import (
	"html/template"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// maxChanges is how many changes are listed. Each added or changed step also has a tag of its own.
const maxChanges = 100

type change struct {
	plan.Change
	Verb   string
	Values []changedValue
}

type changedValue struct {
	Name     string
	Old, New template.HTML
}

var verbs = map[string]string{"add": "Added", "remove": "Removed", "change": "Changed", "move": "Moved"}

// changes lists what differs in a plan of which the first frozen steps have run.
func changes(before, after *plan.Plan, frozen int) []change {
	var list []change
	for _, c := range view.Changes(before, workflows.Version{Plan: after, Frozen: frozen}) {
		shown := change{Change: c, Verb: verbs[c.Op]}
		if len(list) < maxChanges && (c.Op == "change" || c.Kind != "step") {
			for _, f := range c.Fields {
				shown.Values = append(shown.Values, changedValue{f.Field, value(f.Old, withExpressions), value(f.New, withExpressions)})
			}
		}
		list = append(list, shown)
	}
	return list
}

// A diffLine is one line of a unified diff, with its kind as view.DiffLines gives it.
type diffLine struct {
	Kind string
	Text template.HTML
}

func diffLines(diff string) (list []diffLine) {
	for kind, line := range view.DiffLines(diff) {
		list = append(list, diffLine{kind, reveal(line, "\t")})
	}
	return list
}
