package audit

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/plan"
)

// This file states the rules of docs/changes.md a second time. It must not call the
// workflow's code for them, or a bug there would pass its own audit.

// An outline is a plan, and what followed from the tools' effects when it was proposed.
type outline struct {
	Plan *plan.Plan
	// frozen is how many of the first steps had already run.
	frozen int
	index  map[string]int
	// These have one element for each step. waits holds the sorted ids of the steps that it waits for.
	nodes             []plan.Node
	writeTools, waits [][]string
}

func newOutline(p *plan.Plan, frozen int, tools plan.Catalog) outline {
	o := outline{Plan: p, frozen: min(max(frozen, 0), len(p.Steps)), index: indexByID(p.Steps), nodes: plan.Analyze(p, tools)}
	for i, places := range plan.Waits(p.Steps, o.nodes) {
		var ids []string
		for _, j := range places {
			ids = append(ids, p.Steps[j].ID)
		}
		o.writeTools, o.waits = append(o.writeTools, writeToolsOf(p.Steps[i], tools)), append(o.waits, sorted(ids))
	}
	return o
}

func (o outline) writes(id string) bool {
	i, ok := o.index[id]
	return ok && len(o.writeTools[i]) > 0
}

// checkCarryOver says why an approval cannot carry over to next, or returns "".
func checkCarryOver(approved, next outline, progress stepStates) string {
	if !maps.Equal(setOf(approved.Plan.Claims), setOf(next.Plan.Claims)) {
		return "it changes the claims"
	}
	if !maps.EqualFunc(approved.Plan.Vars, next.Plan.Vars, func(a, b plan.Var) bool { return sameJSON(a.Default, b.Default) }) {
		return "it changes a var"
	}
	checked := map[string]bool{}
	for i, step := range next.Plan.Steps {
		switch state := progress[step.ID]; {
		case !next.writes(step.ID):
		case !approved.writes(step.ID):
			return "it adds the write " + step.ID
		case i >= next.frozen:
			if fault := checkUpstream(approved, next, step.ID, progress, checked); fault != "" {
				return fault
			}
		case state.Resumable && !state.Passed:
			return "it drops the remaining items of " + step.ID
		}
	}
	for _, step := range approved.Plan.Steps {
		if approved.writes(step.ID) && !next.writes(step.ID) {
			return "it drops the write " + step.ID
		}
	}
	return ""
}

// checkUpstream checks that a write, and every step that it waits for, is as approved and has not gone wrong.
func checkUpstream(approved, next outline, write string, progress stepStates, checked map[string]bool) string {
	for queue := []string{write}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if checked[id] {
			continue
		}
		checked[id] = true
		what := "the write " + write
		if id != write {
			what = fmt.Sprintf("step %s (which the write %s waits for)", id, write)
		}
		// An id that approved lacks is never queued, as the list that held it would have differed.
		was, now := approved.index[id], next.index[id]
		switch {
		case !sameStep(approved.Plan.Steps[was], next.Plan.Steps[now]) || !slices.Equal(approved.writeTools[was], next.writeTools[now]):
			return "it changes " + what
		case progress[id].Status.Broken():
			return what + " did not go as planned"
		case !slices.Equal(approved.waits[was], next.waits[now]):
			return "it changes which steps come before " + what
		}
		queue = append(queue, next.waits[now]...)
	}
	return ""
}

// edits holds the ids of the steps that people have added, removed, changed or moved,
// and the write tools of those that they did not only move.
type edits struct{ steps, tools []string }

// plus returns the edits with a person's change of one plan into another.
func (e edits) plus(before, after *plan.Plan, tools plan.Catalog) edits {
	e = edits{slices.Concat(e.steps, moved(before.Steps, after.Steps)), slices.Clone(e.tools)}
	for _, step := range append(missingFrom(before.Steps, after.Steps), missingFrom(after.Steps, before.Steps)...) {
		e.steps, e.tools = append(e.steps, step.ID), append(e.tools, writeToolsOf(step, tools)...)
	}
	return e
}

// checkAutoApproval says why a model's plan needs a person, or returns "". reviewed
// is the last plan that a person wrote or approved.
func checkAutoApproval(reviewed *plan.Plan, next outline, edited edits, progress stepStates) string {
	toCome, editedSteps, editedTools := next.Plan.Steps[next.frozen:], setOf(edited.steps), setOf(edited.tools)
	changed := indexByID(missingFrom(reviewed.Steps, toCome))
	for _, step := range toCome {
		_, isNew := changed[step.ID]
		for _, call := range append([]plan.Step{step}, step.Steps...) {
			switch {
			case call.Repeat && (isNew || progress[step.ID].Status.Broken()):
				return "the model asks to repeat a write in step " + step.ID
			case isNew && (editedSteps[step.ID] || editedTools[call.Tool]):
				return "step " + step.ID + " changes what a person edited"
			}
		}
	}
	if len(editedSteps) == 0 {
		return ""
	}
	for _, id := range moved(reviewed.Steps, toCome) {
		if editedSteps[id] {
			return "it moves step " + id + ", which a person edited"
		}
	}
	for _, step := range reviewed.Steps {
		if _, kept := next.index[step.ID]; !kept && editedSteps[step.ID] {
			return "it drops step " + step.ID + ", which a person edited"
		}
	}
	return ""
}

// missingFrom returns those of steps that list does not have, or has in another form.
func missingFrom(list, steps []plan.Step) []plan.Step {
	index := indexByID(list)
	return slices.DeleteFunc(slices.Clone(steps), func(step plan.Step) bool {
		i, ok := index[step.ID]
		return ok && sameStep(list[i], step)
	})
}

// moved returns the ids of the steps that are above some step in one list, and below it in the other.
func moved(before, after []plan.Step) (ids []string) {
	index := indexByID(before)
	var places []int
	for _, step := range after {
		if i, ok := index[step.ID]; ok {
			places = append(places, i)
		}
	}
	for k, i := range places {
		if slices.Max(places[:k+1]) > i || slices.Min(places[k:]) < i {
			ids = append(ids, before[i].ID)
		}
	}
	return ids
}

// sameStep ignores titles, reasons, the order of needs and supports, and the layout of the arguments.
func sameStep(a, b plan.Step) bool {
	rest := func(s plan.Step) string {
		s.Title, s.Why, s.Args, s.Steps, s.Needs, s.Supports = "", "", nil, nil, sorted(s.Needs), sorted(s.Supports)
		text, _ := json.Marshal(s) // It was read from JSON.
		return string(text)
	}
	return rest(a) == rest(b) && sameJSON(a.Args, b.Args) && slices.EqualFunc(a.Steps, b.Steps, sameStep)
}

func writeToolsOf(step plan.Step, tools plan.Catalog) (names []string) {
	for _, call := range append([]plan.Step{step}, step.Steps...) {
		if call.Tool != "" && tools[call.Tool].Writes() {
			names = append(names, call.Tool)
		}
	}
	return names
}

func indexByID(steps []plan.Step) map[string]int {
	index := make(map[string]int, len(steps))
	for i, step := range steps {
		index[step.ID] = i
	}
	return index
}

func setOf[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, element := range list {
		set[element] = true
	}
	return set
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }
