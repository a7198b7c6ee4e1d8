package web

import (
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A planView is one version, ready to be shown.
type planView struct {
	workflows.Version
	// Root is the run whose page this is, and Owner the one whose plan it is.
	Root, Owner, By string
	// Current is true if no later version of the same run has replaced it.
	Current, Editable bool
	Drawings          []drawing
	// Grouped is true if the graph has a box for several steps.
	Grouped     bool
	Steps       []*stepView
	Pager       pager
	Changes     []change
	MoreChanges int
	// Edit is what a person changed, if Changes would not show it.
	Edit      []change
	Leftovers plan.Findings
	DiffLines []diffLine
	Claims    []workflows.ClaimStatus
	Vars      []argument
	Template  template.HTML
}

// planView lays a version out. Only the first on a page follows the request's paging.
// With inForm, the reader may have ticked calls.
func (s *server) planView(v subject, root *runState, r *http.Request, first, inForm bool) *planView {
	p := v.Version.Plan
	shown := &planView{
		Version: v.Version, Root: root.ID, Owner: v.owner.ID, By: authorOf(v.Version, root), Current: v.current,
		DiffLines: diffLines(v.Version.Diff), Claims: v.Status.Claims, Leftovers: v.Leftovers(),
	}
	if !v.current {
		shown.Claims = nil
		for _, claim := range p.Claims {
			shown.Claims = append(shown.Claims, workflows.ClaimStatus{ID: claim.ID, Text: claim.Text})
		}
	}
	if p.Answer != "" && (v.owner.Open || !v.current) {
		shown.Template = withExpressions(p.Answer)
	}
	for _, name := range sortedKeys(p.Vars) {
		shown.Vars = append(shown.Vars, argument{Name: name, Value: value(p.Vars[name].Default, lines)})
	}
	b := newStepBuilder(v, shown)
	if v.Edited != nil {
		shown.Edit = firstN(changes(v.Edited, p, v.Version.Frozen), maxChanges)
	}
	if v.Base != nil {
		all := changes(v.Base, p, v.Version.Frozen)
		shown.Changes, shown.MoreChanges = firstN(all, maxChanges), max(0, len(all)-maxChanges)
		for _, c := range all {
			if c.Kind == "step" && v.Gate != nil && b.changed[c.ID] == "" {
				b.changed[c.ID] = c.Verb
			}
		}
	}
	from := max(0, slices.IndexFunc(p.Steps, func(step plan.Step) bool { return b.toCome(step.ID) })) / pageRows * pageRows
	if first && r.URL.Query().Has("from") {
		from = queryNumber(r, "from")
	}
	steps := listing{Param: "from", Anchor: "steps", InForm: inForm}
	if !first {
		steps.Path, steps.InForm = s.runPath(root.ID, "versions", v.Version.Number), false
	}
	start, end, pages := steps.page(len(p.Steps), from)
	shown.Pager = pages
	for _, step := range p.Steps[start:end] {
		shown.Steps = append(shown.Steps, b.step(step))
	}
	link := func(i int) string { return pages.to(i, b.anchor(p.Steps[i].ID), "").Link() }
	boxes, waits := b.boxes(link)
	shown.Drawings, shown.Grouped = draw(boxes, waits), len(boxes) < len(p.Steps)
	return shown
}

// groupOf returns "roll" for "roll[0].restart", and any other id as it is.
func groupOf(id string) string {
	group, _, _ := strings.Cut(id, "[")
	return group
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
