package sim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// This file is the oracle's own reading of a plan. It knows just the expressions
// that an author writes, and calls nothing of the product's.

var (
	stepName    = regexp.MustCompile(`\bs\d+\b`)
	placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)
	unitName    = regexp.MustCompile(`^(\w+)(?:\[(\d+)\](?:\.(\w+))?)?$`)
)

type states map[string]workflows.StepStatus

func statesOf(s *workflows.Status) states {
	all := states{}
	for _, step := range s.Steps {
		all[step.ID] = step
	}
	return all
}

func indexOf(steps []plan.Step, id string) int {
	return slices.IndexFunc(steps, func(s plan.Step) bool { return s.ID == id })
}

func writes(s plan.Step) bool {
	return isWrite(s.Tool) || s.Tool == plan.ToolSubplan || slices.ContainsFunc(s.Steps, writes)
}

func keepsPlace(s plan.Step) bool {
	return writes(s) && !s.Independent && (s.Tool != "" || slices.ContainsFunc(s.Steps, keepsPlace))
}

func repeats(s plan.Step) bool { return s.Repeat || slices.ContainsFunc(s.Steps, repeats) }

// uses lists the steps that a step refers to or needs.
func uses(s plan.Step) []string {
	names := append(stepName.FindAllString(strings.Join([]string{string(s.Args), s.When, s.Require, s.ForEach}, " "), -1), s.Needs...)
	for _, inner := range s.Steps {
		names = append(names, uses(inner)...)
	}
	return names
}

// waitsFor returns the whole set of steps that step i waits for, sorted.
func waitsFor(steps []plan.Step, i int) []string {
	set := map[string]bool{}
	var visit func(i int)
	visit = func(i int) {
		used := uses(steps[i])
		for j, s := range steps {
			if !set[s.ID] && (slices.Contains(used, s.ID) || j < i && (keepsPlace(s) || keepsPlace(steps[i]))) {
				set[s.ID] = true
				visit(j)
			}
		}
	}
	visit(i)
	return slices.Sorted(maps.Keys(set))
}

// sameStep reports whether both lists hold the step, alike in all but its wording.
func sameStep(a, b []plan.Step, id string) bool {
	i, j := indexOf(a, id), indexOf(b, id)
	if i < 0 || j < 0 {
		return false
	}
	x, y := a[i], b[j]
	x.Title, y.Title = "", ""
	return canonical(encode(x)) == canonical(encode(y))
}

// A unit is a step, or one call of a for_each step, with what it can see.
type unit struct {
	plan.Step
	plan   *plan.Plan
	states states
	// top is the index of the step, or of its for_each step.
	top int
	// item is -1 outside a for_each step.
	item int
}

func findUnit(p *plan.Plan, all states, id string) (u unit, ok bool) {
	m := unitName.FindStringSubmatch(id)
	if m == nil || indexOf(p.Steps, m[1]) < 0 {
		return u, false
	}
	u = unit{plan: p, states: all, top: indexOf(p.Steps, m[1]), item: -1}
	u.Step = u.outer()
	if m[2] != "" {
		u.item = must(strconv.Atoi(m[2]))
	}
	if m[3] != "" {
		i := indexOf(u.Steps, m[3])
		if i < 0 {
			return u, false
		}
		u.Step = u.Steps[i]
	}
	return u, true
}

func (u unit) outer() plan.Step { return u.plan.Steps[u.top] }

// named returns the step that a name in the unit's expressions means, and its state.
func (u unit) named(name string) (plan.Step, workflows.StepStatus) {
	if body := u.outer().Steps; indexOf(body, name) >= 0 {
		return body[indexOf(body, name)], u.states[fmt.Sprintf("%s[%d].%s", u.outer().ID, u.item, name)]
	}
	if i := indexOf(u.plan.Steps, name); i >= 0 {
		return u.plan.Steps[i], u.states[name]
	}
	return plan.Step{}, workflows.StepStatus{}
}

func (u unit) value(expr string) any {
	name, field, _ := strings.Cut(expr, ".")
	switch name {
	case "item":
		if items, _ := u.value(u.outer().ForEach).([]any); u.item >= 0 && u.item < len(items) {
			return items[u.item]
		}
		return nil
	case "vars":
		return 7
	}
	_, state := u.named(name)
	return decode[object](state.Result)[field]
}

// args returns the arguments that the plan gives the unit.
func (u unit) args() string {
	args := decode[object](u.Args)
	for key, v := range args {
		text, _ := v.(string)
		switch m := placeholder.FindStringSubmatch(text); {
		case m == nil:
		case m[0] == text:
			args[key] = u.value(m[1])
		default:
			args[key] = placeholder.ReplaceAllStringFunc(text, func(s string) string { return fmt.Sprint(u.value(s[2 : len(s)-1])) })
		}
	}
	if args == nil {
		return "{}"
	}
	return string(encode(args))
}

// modelWrote reports whether an argument holds a value that a model wrote.
func (u unit) modelWrote() bool {
	text := string(u.Args)
	if strings.Contains(text, "${item}") {
		text += u.outer().ForEach
	}
	return slices.ContainsFunc(stepName.FindAllString(text, -1), func(name string) bool {
		s, _ := u.named(name)
		return s.Tool == plan.ToolLLM || s.Tool == plan.ToolAgent || s.Tool == plan.ToolSubplan
	})
}

// holds evaluates a when.
func (u unit) holds(condition string) bool {
	if other, ok := strings.CutPrefix(condition, "item != "); ok {
		return string(encode(u.value("item"))) != other
	}
	name, _, _ := strings.Cut(condition, ".")
	_, state := u.named(name)
	return meets(state.Result, condition)
}

// meets evaluates a condition of the form NAME.n > N on NAME's result.
func meets(result []byte, condition string) bool {
	_, bound, ok := strings.Cut(condition, " > ")
	if !ok {
		return true
	}
	n, ok := decode[object](result)["n"].(float64)
	return ok && n > must(strconv.ParseFloat(bound, 64))
}
