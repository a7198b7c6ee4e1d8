package web

import (
	"html/template"
	"slices"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// maxChanges are listed. Each step that is added or changed also says so itself.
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
	for _, c := range (view.Proposal{Version: workflows.Version{Plan: after, Frozen: frozen}}).Changes(before) {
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

// A diffLine is one line of a unified diff. Kind is "file", "hunk", "added", "removed" or "".
type diffLine struct {
	Kind string
	Text template.HTML
}

func diffLines(diff string) []diffLine {
	all := slices.Collect(strings.Lines(diff))
	header := func(i int) bool {
		return i >= 0 && i+2 < len(all) && strings.HasPrefix(all[i], "--- ") && strings.HasPrefix(all[i+1], "+++ ") && strings.HasPrefix(all[i+2], "@@")
	}
	kinds := map[byte]string{'+': "added", '-': "removed", '@': "hunk"}
	list := make([]diffLine, len(all))
	for i, line := range all {
		list[i] = diffLine{kinds[line[0]], reveal(strings.TrimSuffix(line, "\n"), "\t")}
		if header(i) || header(i-1) {
			list[i].Kind = "file"
		}
	}
	return list
}
