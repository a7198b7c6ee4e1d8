package revision

import (
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// NeedsPerson says why auto-approval cannot cover a model's plan, or returns ""
// if it can. Vouched, which may be nil, is the last version that a person wrote
// or approved. The first frozen steps of next have run.
func NeedsPerson(vouched, next *plan.Plan, frozen int, edited wire.Edited, progress Progress) string {
	var known map[string]plan.Step
	if vouched != nil {
		known = index(vouched.Steps)
	}
	for _, step := range next.Steps[frozen:] {
		old, ok := known[step.ID]
		unchanged := ok && identity(old) == identity(step)
		touched := slices.Contains(edited.Steps, step.ID) ||
			slices.ContainsFunc(plan.ToolsOf(step), func(name string) bool { return slices.Contains(edited.Tools, name) })
		switch {
		case repeats(step) && (!unchanged || progress[step.ID].Status.Broken()):
			return "the model asks to repeat a write in step " + step.ID
		case touched && !unchanged:
			return "step " + step.ID + " changes what a person edited"
		}
	}
	if vouched != nil {
		for _, id := range reordered(vouched.Steps, next.Steps[frozen:]) {
			if slices.Contains(edited.Steps, id) {
				return "this version changes the order around step " + id + ", which a person edited"
			}
		}
	}
	listed := index(next.Steps)
	for _, id := range edited.Steps {
		_, wanted := known[id]
		if _, kept := listed[id]; wanted && !kept {
			return "this version drops step " + id + ", which a person edited"
		}
	}
	return ""
}

// reordered lists the steps of both lists that have changed places with another.
func reordered(before, after []plan.Step) []string {
	place, kept := map[string]int{}, index(after)
	for _, step := range before {
		if _, ok := kept[step.ID]; ok {
			place[step.ID] = len(place)
		}
	}
	var ids []string
	now, furthest := 0, -1
	for _, step := range after {
		if was, ok := place[step.ID]; ok {
			// A step keeps its order only if the very same steps are above it.
			if was != now || furthest > was {
				ids = append(ids, step.ID)
			}
			now, furthest = now+1, max(furthest, was)
		}
	}
	return ids
}

func repeats(step plan.Step) bool {
	return step.Repeat || slices.ContainsFunc(step.Steps, repeats)
}

// Changed lists the steps of after that before does not have, or has in another form.
func Changed(before, after *plan.Plan) (ids []string) {
	for _, step := range changedSteps(before, after) {
		ids = append(ids, step.ID)
	}
	return ids
}

func changedSteps(before, after *plan.Plan) []plan.Step {
	was := index(before.Steps)
	return slices.DeleteFunc(slices.Clone(after.Steps), func(step plan.Step) bool {
		twin, ok := was[step.ID]
		return ok && identity(twin) == identity(step)
	})
}

// WithEdits adds to edited the steps that differ between two versions, and the
// write tools that they use. A later plan that brings back the old call under a
// new id is caught by its tool.
func WithEdits(edited wire.Edited, before, after *plan.Plan, tools plan.Catalog) wire.Edited {
	changed := slices.Concat(changedSteps(after, before), changedSteps(before, after))
	steps := slices.Concat(edited.Steps, reordered(before.Steps, after.Steps))
	for _, step := range changed {
		steps = append(steps, step.ID)
	}
	return wire.Edited{Steps: sorted(steps), Tools: sorted(slices.Concat(edited.Tools, WriteTools(changed, tools)))}
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}
