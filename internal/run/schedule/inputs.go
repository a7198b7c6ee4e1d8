package schedule

import (
	"regexp"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// Inputs answers questions about the results that a unit's expressions use.
type Inputs struct{ unit *Unit }

func (u *Unit) Inputs() Inputs { return Inputs{u} }

func (in Inputs) task(name string) *Task { return in.unit.tasks[in.unit.Resolve(name)] }

// Known reports whether every step that the arguments come from is over.
func (in Inputs) Known() bool {
	return !slices.ContainsFunc(in.unit.Node.Inputs, func(name string) bool { return !in.task(name).Over() })
}

// AllOver reports whether every step that any of the unit's expressions name is over.
func (in Inputs) AllOver() bool {
	return !slices.ContainsFunc(in.unit.Node.Uses, func(name string) bool { return !in.task(name).Over() })
}

// FromModel reports whether a value that a model wrote flows into the arguments.
func (in Inputs) FromModel() bool {
	return slices.ContainsFunc(in.unit.Node.Inputs, func(name string) bool { return in.task(name) != nil && in.task(name).FromModel })
}

// FixedAt returns when the last step that the arguments come from ended, or planned if that is later.
func (in Inputs) FixedAt(planned time.Time) time.Time {
	for _, name := range in.unit.Node.Inputs {
		if t := in.task(name); t != nil && t.At.After(planned) {
			planned = t.At
		}
	}
	return planned
}

// Skipped names a skipped step that the unit cannot do without, or returns "".
func (in Inputs) Skipped() string {
	for _, name := range in.unit.Node.SkippedWith() {
		if in.task(name).Is(plan.Skipped) {
			return name
		}
	}
	return ""
}

// Excepted reports whether the step of that name was skipped because of a person's exception.
func (in Inputs) Excepted(name string) bool { return in.task(name) != nil && in.task(name).Excepted }

// Writes maps the names of the writes that the arguments come from to their keys.
func (in Inputs) Writes(s *Schedule) map[string]string {
	keys := map[string]string{}
	for _, name := range in.unit.Node.Inputs {
		if u := s.units[in.unit.Resolve(name)]; u != nil && u.IsWrite() && u.Step.Tool != plan.ToolSubplan && u.Task() != nil {
			keys[name] = u.Task().Key
		}
	}
	return keys
}

// Scope returns what the unit's expressions can see.
func (in Inputs) Scope(vars map[string]plan.Var, startedAt time.Time) wire.Scope {
	u := in.unit
	scope, names := wire.Scope{Values: map[string]wire.Value{}, Vars: vars, StartedAt: startedAt}, u.Node.Uses
	if u.Loop != nil {
		names = slices.Concat(u.Loop.Node.Uses, names)
		scope.Values["item"], scope.Item = u.Loop.Task().Items, u.Item+1
	}
	for _, name := range names {
		if t := in.task(name); t.Is(plan.Skipped) && slices.Contains(u.Node.Optional, name) {
			scope.Values[name] = wire.Inline([]byte("null"))
		} else if t != nil {
			scope.Values[name] = t.Result
		}
	}
	return scope
}

// Conditions lists those that are checked when the unit's turn comes.
func (in Inputs) Conditions() []string {
	if loop := in.unit.Loop; loop != nil && loop.Node.PerItem {
		return []string{loop.Step.When, in.unit.Step.When}
	}
	return []string{in.unit.Step.When}
}

// rootName matches a name at the start of a path in an expression.
var rootName = regexp.MustCompile(`(?:^|[^.\w])([A-Za-z_]\w*)`)

// StandaloneExpect returns the step's expect if it surely looks at nothing but the
// result. The call's own activity can then judge it, which saves an event.
func (in Inputs) StandaloneExpect() string {
	for _, match := range rootName.FindAllStringSubmatch(in.unit.Step.Expect, -1) {
		if name := match[1]; name == "item" || name == "vars" || name == "run" || slices.Contains(in.unit.Node.Uses, name) {
			return ""
		}
	}
	return in.unit.Step.Expect
}
