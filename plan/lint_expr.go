package plan

import (
	"regexp"
	"slices"
	"strings"
)

// condition checks a bare expression that must give a boolean.
func (l *linter) condition(at *site, field, source string) {
	if source == "" {
		return
	}
	x := compile(source)
	if !l.bare(at, field, x) {
		return
	}
	if kinds, _ := l.typesOf(at, x); len(kinds) > 0 && !slices.Contains(kinds, "boolean") {
		l.fail(at.label, field, "%v", notBoolean(x, kinds...))
	} else if field == "when" && l.knows(x) {
		if _, err := l.values.test(x); err != nil && !l.exhausted() {
			l.fail(at.label, field, "%v", err)
		}
	}
}

// bare checks an expression that is written without ${…}, and reports whether it is sound.
func (l *linter) bare(at *site, field string, x *expression) bool {
	if t, _ := parseTemplate(x.source); x.err != nil && len(t.expressions()) > 0 {
		var unwrapped strings.Builder
		for _, p := range t {
			if unwrapped.WriteString(p.text); p.expr != nil {
				unwrapped.WriteString(p.expr.source)
			}
		}
		l.fail(at.label, field, "is an expression already, so it takes no ${…}: write %s", excerpt(unwrapped.String()))
		return false
	}
	return l.expression(at, field, x)
}

// typesOf returns the types that a sound expression may have, or none if it may
// have any, and its shape if it is a plain reference.
func (l *linter) typesOf(at *site, x *expression) ([]string, *Shape) {
	if kind := x.kind(); kind != "" {
		return []string{kind}, nil
	}
	if x.plain != nil {
		if s, _ := l.shapeOfName(at, x.plain.name).follow(*x.plain); s != nil {
			return s.types, s
		}
	}
	return nil, nil
}

var (
	escapedReference = regexp.MustCompile(`\$\{\s*(\w+)\.[\w.]+\s*\}`)
	foreignReference = regexp.MustCompile(`\{\{\s*((\w+)\.[\w.]+)\s*\}\}|^\$((\w+)\.[\w.]+)$`)
	bareReference    = regexp.MustCompile(`^(\w+)(?:\.\w+|\[\d+\])+$`)
)

// template checks a string that may hold ${…}, and reports whether it is sound.
func (l *linter) template(at *site, field, source string) (template, bool) {
	t, err := parseTemplate(source)
	if err != nil {
		l.fail(at.label, field, "%v", err)
		return nil, false
	}
	visible := func(name string) bool {
		_, ok := l.index[name]
		return ok || name == nameVars || name == nameItem && at.loop != nil
	}
	sound := true
	for _, p := range t {
		if p.expr != nil {
			sound = l.expression(at, field, p.expr) && sound
		} else if m := escapedReference.FindStringSubmatch(p.text); m != nil && visible(m[1]) {
			l.warn(at.label, field, "$%s is the literal text %s: for a dollar sign before the value, write ${'$'}%s", m[0], m[0], m[0])
		} else if m := foreignReference.FindStringSubmatch(p.text); m != nil && visible(m[2]+m[4]) {
			l.warn(at.label, field, "%s is sent as it is written: for its value, write ${%s}", m[0], m[1]+m[3])
		} else if m := bareReference.FindStringSubmatch(source); m != nil && visible(m[1]) && l.looksLikeReference(at, source) {
			l.warn(at.label, field, "%s is sent as it is written: for its value, write ${%s}", excerpt(source), excerpt(source))
		}
	}
	return t, sound
}

// looksLikeReference tells a reference that lacks its ${…} from a file name such as
// report.md, by an index or by a field that its step is known to have.
func (l *linter) looksLikeReference(at *site, source string) bool {
	x := compile(source)
	if x.err != nil || x.plain == nil {
		return false
	}
	s, _ := l.shapeOfName(at, x.plain.name).follow(*x.plain)
	return s != nil || strings.Contains(source, "[")
}

// expression checks syntax, names and fields, and reports whether all are sound.
func (l *linter) expression(at *site, field string, x *expression) bool {
	if x.err != nil {
		l.fail(at.label, field, "%v", x.err)
		return false
	}
	sound := true
	for _, r := range x.refs {
		if l.full() || !l.name(at, field, r) {
			sound = false
		} else if _, err := l.shapeOfName(at, r.name).follow(r); err != nil {
			l.fail(at.label, field, "%v", err)
			sound = false
		}
	}
	return sound
}

// name reports whether a reference starts with a name that can be used there.
func (l *linter) name(at *site, field string, r reference) bool {
	switch {
	case r.name == nameRun:
		return true
	case r.name == nameVars:
		if r.required == 0 {
			return true
		}
		if _, ok := l.plan.Vars[r.path[0]]; ok {
			return true
		}
		l.fail(at.label, field, "unknown var %q%s", excerpt(r.path[0]), suggest(r.path[0], "vars", sortedKeys(l.plan.Vars)))
	case r.name == nameResult && field == "expect", r.name == nameItem && at.loop != nil:
		return true
	case r.name == nameResult:
		l.fail(at.label, field, "result exists only in expect: name a step by its id to read its result")
	case r.name == nameItem:
		l.fail(at.label, field, "item exists only in the calls of a for_each step")
	case r.name == at.ID && field == "expect":
		l.fail(at.label, field, "a step's own result is called result: write result%s", strings.TrimPrefix(r.prefix(len(r.path)), r.name))
	case r.name == at.ID:
		l.fail(at.label, field, "a step cannot use its own result before it runs: name an earlier step, or check the result in expect")
	default:
		if usable, ok := l.target(at, field, r.name); ok || r.isType() {
			return usable || !ok
		}
		if own := l.Tools.OutputShape(at.Step); field == "expect" && own != nil && own.fields[r.name] != nil {
			l.fail(at.label, field, "unknown name %q: write result.%s", r.name, r.name)
		} else {
			l.unknownStep(at, field, r.name)
		}
	}
	return false
}

// target reports whether id is a step, and if so whether it can be used from here.
func (l *linter) target(at *site, field, id string) (usable, exists bool) {
	if at.loop != nil {
		if _, ok := at.loop.siblings[id]; ok {
			return true, true
		}
		if id == at.loop.ID {
			l.fail(at.label, field, "%s is the loop that this step is in, and has no result yet: use item, or a step of the body", id)
			return false, true
		}
	}
	i, ok := l.index[id]
	if parent, inside := l.parents[id]; !ok && inside {
		l.fail(at.label, field, "%s exists only inside the body of %s: from outside, read %s[0].%s or %s.map(x, x.%s)", id, parent, parent, id, parent, id)
		return false, true
	}
	switch status := l.Ran[id]; {
	case ok && status == Failed && l.plan.Steps[i].ForEach == "":
		l.fail(at.label, field, "step %s failed and has no result: do without it, or add a step with a new id that tries again", id)
		return false, true
	case ok && status == Skipped && field != "answer" && field != "value":
		l.warn(at.label, field, "step %s was skipped, so this step will be skipped too", id)
	}
	return ok, ok
}

func (l *linter) unknownStep(at *site, field, id string) {
	if l.full() {
		return
	}
	if _, ok := l.plan.Vars[id]; ok {
		l.fail(at.label, field, "unknown name %q: write vars.%s", id, id)
		return
	}
	if instead, ok := map[string]string{"True": "true", "False": "false", "None": "null", "nil": "null"}[id]; ok {
		l.fail(at.label, field, "unknown name %q: write %s", id, instead)
		return
	}
	var known []string
	steps := l.plan.Steps
	if at.loop != nil && at.loop.siblings != nil {
		steps = slices.Concat(at.loop.Steps, steps)
	}
	for _, step := range steps {
		if step.ID == at.ID {
			continue
		}
		if step.Tool == id {
			l.fail(at.label, field, "%s is a tool: name the step that calls it, %s", excerpt(id), step.ID)
			return
		}
		known = append(known, step.ID)
	}
	l.fail(at.label, field, "unknown step %q%s", excerpt(id), suggest(id, "other steps", known))
}

var runShape = &Shape{types: []string{"object"}, fields: map[string]*Shape{fieldStartedAt: {types: []string{"timestamp"}}}}

func (l *linter) shapeOfName(at *site, name string) *Shape {
	switch {
	case name == nameRun:
		return runShape
	case name == nameResult:
		return l.Tools.OutputShape(at.Step)
	case at.loop != nil && name == nameItem:
		return at.loop.item
	case at.loop != nil:
		if i, ok := at.loop.siblings[name]; ok {
			return l.Tools.OutputShape(at.loop.Steps[i])
		}
	}
	s, cached := l.shapes[name]
	// A result that exists may hold more than its schema says, and speaks for itself.
	if i, ok := l.index[name]; ok && !cached && !l.settled(reference{name: name}) {
		l.shapes[name] = nil // Ends the walk if values name each other in a cycle.
		s = l.resultShape(l.plan.Steps[i])
		l.shapes[name] = s
	}
	return s
}

func (l *linter) resultShape(step Step) *Shape {
	if x := compile(step.Value); x.err == nil {
		_, s := l.typesOf(&site{}, x)
		return s
	}
	each := l.Tools.OutputShape(step)
	if step.ForEach == "" {
		return each
	}
	if step.Tool == "" {
		each = &Shape{types: []string{"object"}, fields: map[string]*Shape{}}
		for _, inner := range step.Steps {
			each.fields[inner.ID] = l.Tools.OutputShape(inner)
		}
	}
	return &Shape{types: []string{"array"}, items: each}
}
