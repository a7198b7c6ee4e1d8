package revision

import (
	"slices"

	"github.com/planward/planward/plan"
)

// CarryClaims gives a plan that was compiled from a script, which cannot state claims, those
// of the current plan. A step that replaces one with the same id or tool supports what that one
// did. A claim that is left with no support is dropped, which only a person can approve.
func CarryClaims(current, next *plan.Plan, progress Progress, tools plan.Catalog) {
	supported := map[string]bool{}
	for _, old := range current.Steps {
		i := slices.IndexFunc(next.Steps, func(s plan.Step) bool { return s.ID == old.ID && s.Tool == old.Tool })
		if i < 0 {
			i = slices.IndexFunc(next.Steps, func(s plan.Step) bool { return writes(s, tools) && slices.Equal(plan.ToolsOf(s), plan.ToolsOf(old)) })
		}
		switch {
		case progress[old.ID].Status == plan.Done:
		case i < 0 || !writes(next.Steps[i], tools) && next.Steps[i].Expect == "":
			continue
		default:
			next.Steps[i].Supports = slices.Compact(slices.Sorted(slices.Values(slices.Concat(next.Steps[i].Supports, old.Supports))))
		}
		for _, id := range old.Supports {
			supported[id] = true
		}
	}
	next.Claims = slices.DeleteFunc(slices.Clone(current.Claims), func(c plan.Claim) bool { return !supported[c.ID] })
}
