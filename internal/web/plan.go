package web

import (
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	// pageSteps are listed at once.
	pageSteps = 100
	// So much of the writes is repeated beside the button that approves them.
	maxBriefWrites, maxBriefArguments = 3, 4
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
	Sent      []sentWrite
	// Writes sums up the writes to come, and Later counts the arguments of those on this page that are still templates.
	Writes []writeGroup
	Later  int
}

// A writeGroup is the steps to come that call one write tool.
type writeGroup struct {
	Tool, Link string
	Steps      int
	// Calls is the most that they can make.
	Calls        int
	Undo, Repeat bool
	// Arguments are set if there is one call, and all of it fits beside the button.
	Arguments []argument
}

type sentWrite struct {
	workflows.WriteStatus
	Arguments []argument
	Undo      bool
}

type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paged returns the bounds of the page that starts at from. Its links lead to path, which is "" for this page.
func paged(total, from int, path string) (start, end int, p pager) {
	start = max(0, min(from, total-1))
	end = min(total, start+pageSteps)
	p = pager{First: start + 1, Last: end, Total: total}
	if start > 0 {
		p.Previous = fmt.Sprintf("%s?from=%d#steps", path, max(0, start-pageSteps))
	}
	if end < total {
		p.Next = fmt.Sprintf("%s?from=%d#steps", path, end)
	}
	return start, end, p
}

// planView lays a version out. Only the first on a page follows the request's paging.
func (s *server) planView(v subject, root *runState, r *http.Request, first bool) *planView {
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
	from := max(0, slices.IndexFunc(p.Steps, func(step plan.Step) bool { return b.toCome(step.ID) })) / pageSteps * pageSteps
	if first && r.URL.Query().Has("from") {
		from = queryNumber(r, "from")
	}
	elsewhere := ""
	if !first {
		elsewhere = s.runPath(root.ID, "versions", v.Version.Number)
	}
	start, end, pages := paged(len(p.Steps), from, elsewhere)
	shown.Pager = pages
	link := func(i int) string {
		if i >= start && i < end {
			return "#" + b.anchor(p.Steps[i].ID)
		}
		return fmt.Sprintf("%s?from=%d#%s", elsewhere, i/pageSteps*pageSteps, b.anchor(p.Steps[i].ID))
	}
	for i, step := range p.Steps {
		// The run counts the calls of a gate as seen, so they are on every page.
		if i >= start && i < end || len(b.calls[step.ID]) > 0 {
			shown.Steps = append(shown.Steps, b.step(step))
		}
		if b.toCome(step.ID) {
			shown.addWrites(b, step, link(i))
		}
	}
	boxes, waits := b.boxes(link)
	shown.Drawings, shown.Grouped = draw(boxes, waits), len(boxes) < len(p.Steps)
	if v.Gate != nil {
		for _, w := range v.Gate.EarlierWrites {
			shown.Sent = append(shown.Sent, sentWrite{w, data(w.Args), b.tools[w.Tool].Undo != nil})
		}
	}
	return shown
}

func (p *planView) addWrites(b *stepBuilder, step plan.Step, link string) {
	calls, times := []plan.Step{step}, 1
	if step.ForEach != "" {
		calls, times = step.Body(), step.MaxItems
	}
	for _, call := range calls {
		if !b.writes(call) {
			continue
		}
		i := slices.IndexFunc(p.Writes, func(g writeGroup) bool { return g.Tool == call.Tool })
		if i < 0 {
			i, p.Writes = len(p.Writes), append(p.Writes, writeGroup{Tool: call.Tool, Link: link, Undo: b.tools[call.Tool].Undo != nil})
		}
		g := &p.Writes[i]
		g.Steps, g.Calls, g.Repeat = g.Steps+1, g.Calls+times, g.Repeat || call.Repeat || step.Repeat
		g.Arguments = nil
		if g.Steps == 1 && step.ForEach == "" && i < maxBriefWrites {
			if all := arguments(step, p.Plan.Vars, b.resolved(step)); len(all) <= maxBriefArguments && !slices.ContainsFunc(all, argument.Long) {
				g.Arguments = all
			}
		}
	}
}

// groupOf returns "roll" for "roll[0].restart", and any other id as it is.
func groupOf(id string) string {
	group, _, _ := strings.Cut(id, "[")
	return group
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
