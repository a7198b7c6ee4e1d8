package web

import (
	"encoding/json"
	"errors"
	"html/template"
	"regexp"
	"slices"

	"github.com/planward/planward/plan"
)

// An argument is one field of a call or of a result, shown whole.
type argument struct {
	Name  string
	Value template.HTML
	// From is where the value came from: a template, or the sources that a change set names.
	From template.HTML
	// Changed is true if the value was different at the last gate. Was is empty if the argument is new.
	Changed bool
	Was     template.HTML
	// IDsOf are the calls whose returned ids will be part of the value.
	IDsOf []string
	// Later is true if Value is still a template.
	Later bool
	// Verbatim is true for text that holds no expressions, such as code.
	Verbatim bool
	number   bool
}

// Long reports whether the value is too long to be set in bold.
func (a argument) Long() bool { return len(a.Value) > 400 }

func fieldsOf(object json.RawMessage) (fields map[string]json.RawMessage, ok bool) {
	ok = json.Unmarshal(object, &fields) == nil && fields != nil
	return fields, ok
}

// data lists the fields of a value in which nothing is an expression.
func data(raw json.RawMessage) []argument {
	fields, ok := fieldsOf(raw)
	if !ok && len(raw) > 0 {
		return []argument{{Value: value(raw, lines)}}
	}
	var list []argument
	for _, name := range sortedKeys(fields) {
		list = append(list, argument{Name: name, Value: value(fields[name], lines)})
	}
	return list
}

// arguments lists what a step sends: the values that the run has resolved, if
// it has, and otherwise those that the plan itself settles.
func arguments(step plan.Step, vars map[string]plan.Var, resolved json.RawMessage) []argument {
	written, _ := fieldsOf(step.Args)
	sent, isResolved := fieldsOf(resolved)
	names := written
	if isResolved {
		names = sent
	}
	var list []argument
	for _, name := range sortedKeys(names) {
		known := sent[name]
		switch {
		case isResolved:
		case slices.Contains(step.Verbatim, name):
			known = written[name]
		default:
			known = settled(written[name], vars)
		}
		a := argument{Name: name, Value: value(known, lines), Later: known == nil, Verbatim: slices.Contains(step.Verbatim, name)}
		if a.Later {
			a.Value = value(written[name], withExpressions)
		} else if a.Value != value(written[name], lines) {
			a.From = value(written[name], withExpressions)
		}
		list = append(list, a)
	}
	return list
}

var (
	errLater = errors.New("known later")
	// usesRun may also match mere text, which errs on the side of "known later".
	usesRun = regexp.MustCompile(`\$\{.*run\b`)
)

// settled returns a template's value, or nil if that rests on a step or on the clock.
func settled(template json.RawMessage, vars map[string]plan.Var) json.RawMessage {
	scope := plan.Scope{Vars: vars, Lookup: func(string) (json.RawMessage, error) { return nil, errLater }}
	known, err := scope.Expand(template)
	if err != nil || usesRun.Match(template) && !sameJSON(known, template) {
		return nil
	}
	return known
}

func sameJSON(a, b json.RawMessage) bool { return plan.CallHash("", a) == plan.CallHash("", b) }
