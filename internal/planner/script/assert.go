package script

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script/syntax"
	"github.com/planward/planward/plan"
)

// checks tracks the assertions that the next write should make again, on fresh reads.
// Only reads since the last write count, since that write may rightly have changed the others.
type checks struct {
	reads   []string
	pending []contribution
}

// assert compiles to the expect of the step just above, if that is what it tests, and
// otherwise to a value step that is expected to be true.
func (c *compiler) assert(s *syntax.Stmt) {
	condition := inOrder(c.condition(s.X))
	names := condition.names()
	if len(names) > 0 && !slices.ContainsFunc(names, func(id string) bool {
		return id != "item" && id != "vars" && id != "run" && (!slices.Contains(c.checks.reads, id) || !c.guard.implies(c.guards[id]))
	}) {
		c.checks.pending = append(c.checks.pending, contribution{value: condition, guard: c.guard})
	}
	if holds, known := c.reuse.test(or(not(c.when()), condition)); known && c.loop == nil && c.Earlier != nil {
		if !holds {
			refuse("this assertion is false for the results that have come in: plan for what they show, or reply keep() to read them again")
		}
		return
	}
	if n := len(c.steps); n > 0 {
		last := &c.steps[n-1]
		if last.Tool != "" && last.ForEach == "" && last.Poll == nil && c.guards[last.ID] == c.guard && slices.Contains(names, last.ID) && c.isSkipSafe(condition) {
			condition.cel = strings.ReplaceAll(condition.cel, reference(last.ID, kind{}).cel, "result")
			if last.Expect != "" {
				condition = and(value{cel: last.Expect}, condition)
			}
			last.Expect = condition.source()
			return
		}
	}
	check := plan.Step{Value: condition.source(), Expect: "result"}
	if s.Message != nil && s.Message.Kind == syntax.String {
		check.Title = s.Message.Text
	}
	c.add(check, "check")
}

// requirement returns the require of a write that is added here, and forgets the reads before it.
func (c *compiler) requirement() string {
	all := yes
	for _, check := range c.checks.pending {
		if c.guard.implies(check.guard) {
			all = and(all, check.value)
		}
	}
	if c.checks = (checks{}); all.is(yes) {
		return ""
	}
	return all.source()
}
