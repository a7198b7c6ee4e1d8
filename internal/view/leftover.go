package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/plan"
)

var oneExpression = regexp.MustCompile(`^\$\{[^{}]*\}$`)

// Leftovers warns of each expression that an edit replaced in an argument, and that
// the steps to come or the answer still use, as when a refund is lowered and its
// email gives the price.
func Leftovers(before, after *plan.Plan, toCome []plan.Step) (warnings plan.Findings) {
	for _, change := range plan.Diff(before, after) {
		for _, field := range change.Fields {
			_, argument, isArgument := strings.Cut(field.Field, "args.")
			var was string
			if change.Op != "change" || !isArgument || json.Unmarshal(field.Old, &was) != nil || !oneExpression.MatchString(was) {
				continue
			}
			// In JSON, the expression is spelt as in the old value, less its quotes.
			spelt := string(field.Old[1 : len(field.Old)-1])
			if strings.Contains(string(field.New), spelt) {
				continue
			}
			warn := func(step, place string) {
				message := fmt.Sprintf("%s still uses %s, which %s of step %s no longer does: edit that too if they should agree", place, was, argument, change.ID)
				warnings = append(warnings, plan.Finding{Step: step, Warning: true, Message: message})
			}
			var uses func(step plan.Step) bool
			uses = func(step plan.Step) bool {
				return strings.Contains(string(step.Args), spelt) || slices.ContainsFunc(step.Steps, uses)
			}
			for _, step := range toCome {
				if uses(step) {
					warn(step.ID, "it")
				}
			}
			if strings.Contains(after.Answer, was) {
				warn("", "the answer")
			}
		}
		if len(warnings) > maxLeftovers {
			return warnings[:maxLeftovers]
		}
	}
	return warnings
}

const maxLeftovers = 10

// Leftovers returns the warnings for the edit that made this version. It returns nil unless a person made the
// version and its gate approves the plan's steps. At a gate that approves calls, the change set has such
// warnings itself.
func (v Proposal) Leftovers() plan.Findings {
	if v.Version.Author != "person" || v.Version.Again != 0 || v.Gate == nil || v.Gate.CallsOnly {
		return nil
	}
	steps := v.Version.Plan.Steps
	return Leftovers(cmp.Or(v.Edited, v.Base), v.Version.Plan, steps[min(v.Version.Frozen, len(steps)):])
}
