package plan

import (
	"slices"
	"strings"
	"time"
)

const minPollInterval = Duration(100 * time.Millisecond)

func (l *linter) step(step Step, index int) {
	at := &site{Step: step, label: stepLabel(step.ID, index)}
	l.needs(at)
	l.supports(at, l.nodes[index])
	l.stored(at)
	if step.Computed() {
		l.computed(at)
		return
	}
	if step.ForEach != "" {
		l.forEach(at)
		return
	}
	if len(step.Steps) > 0 {
		l.fail(at.label, "steps", "only a for_each step has a body: add for_each and max_items, or move these steps to the top level")
		if step.Tool == "" {
			return
		}
	}
	if step.MaxItems != 0 {
		l.fail(at.label, "max_items", "has no effect without for_each: add for_each, or remove it")
	}
	l.condition(at, "when", step.When)
	l.call(at)
}

func (l *linter) forEach(at *site) {
	step := at.Step
	each := &loop{Step: step, siblings: indexSteps(step.Steps)}
	if x := compile(step.ForEach); l.bare(at, "for_each", x) {
		kinds, s := l.typesOf(at, x)
		if s != nil {
			each.item = s.items
		}
		if len(kinds) > 0 && !slices.Contains(kinds, "array") && kinds[0] != "sum" {
			hint := ""
			if s != nil && len(s.fields) > 0 {
				hint = suggest("", "fields", sortedKeys(s.fields))
			}
			l.fail(at.label, "for_each", "`%s` is %s, not a list%s", excerpt(x.source), typeWords(kinds...), hint)
		} else if l.knows(x) && l.guards[step.ID] == "" {
			if value, err := l.values.value(x); err != nil && !l.exhausted() {
				l.fail(at.label, "for_each", "%v", err)
			} else if err == nil && jsonType(value) != "array" {
				l.fail(at.label, "for_each", "`%s` is %s, not a list", excerpt(x.source), describe(value))
			}
		}
		each.items = l.itemsOf(step)
	}
	switch {
	case step.MaxItems < 1:
		l.fail(at.label, "max_items", "for_each needs max_items, the most items that it may take: 1 or more")
	case step.MaxItems > maxCalls:
		l.fail(at.label, "max_items", "is above the limit of %d", maxCalls)
	case len(each.items) > step.MaxItems:
		l.fail(at.label, "max_items", "is %d, but the list has %d items: raise it, or filter the list", step.MaxItems, len(each.items))
	}
	// The step's own `when` sees the item, but runs before any step of the body.
	at.loop = &loop{Step: step, item: each.item, items: each.items}
	l.condition(at, "when", step.When)
	switch {
	case step.Tool != "" && len(step.Steps) > 0:
		l.fail(at.label, "steps", "a for_each step has either a tool or a body of steps, not both")
	case len(step.Steps) == 0:
		l.call(at)
	default:
		for _, field := range []struct {
			name string
			set  bool
		}{{"args", !noArgs(step.Args)}, {"verbatim", len(step.Verbatim) > 0}, {"require", step.Require != ""}, {"expect", step.Expect != ""}, {"poll", step.Poll != nil}} {
			if field.set {
				l.fail(at.label, field.name, "a step with a body makes no call itself: move %s to a step of the body", field.name)
			}
		}
		for i, inner := range step.Steps {
			l.bodyStep(&site{inner, stepLabel(inner.ID, i), each})
		}
	}
}

func (l *linter) bodyStep(at *site) {
	if at.ForEach != "" || len(at.Steps) > 0 {
		l.fail(at.label, "for_each", "loops do not nest: flatten the list, or use a second for_each step after %s", at.loop.ID)
		return
	}
	if at.MaxItems != 0 {
		l.fail(at.label, "max_items", "belongs on the for_each step, %s", at.loop.ID)
	}
	if len(at.Supports) > 0 {
		l.fail(at.label, "supports", "belongs on the for_each step, %s", at.loop.ID)
	}
	l.needs(at)
	l.stored(at)
	if at.Computed() {
		l.computed(at)
		return
	}
	l.condition(at, "when", at.When)
	l.call(at)
}

// computed checks a step that makes no call.
func (l *linter) computed(at *site) {
	kind := at.Kind()
	switch {
	case kind == "value" && at.Gap != "" || kind != "end" && at.End != "" || at.Tool != "" || at.ForEach != "" || len(at.Steps) > 0:
		l.fail(at.label, "", "a step has only one of tool, steps, value, gap and end, and only the first two take for_each")
		return
	case !noArgs(at.Args) || len(at.Verbatim) > 0 || at.Require != "" || at.Poll != nil || at.Repeat || at.Independent || at.MaxItems != 0 || len(at.Supports) > 0:
		l.fail(at.label, kind, "this step makes no call, so it takes no args, verbatim, require, poll, repeat, independent, max_items or supports")
	case kind != "value" && at.Expect != "":
		l.fail(at.label, "expect", "a step with %s has no result to check", kind)
	case kind != "end" && at.Reason != "":
		l.fail(at.label, "reason", "belongs only to a step with end")
	}
	l.condition(at, "when", at.When)
	switch kind {
	case "value":
		l.bare(at, "value", compile(at.Value))
		l.condition(at, "expect", at.Expect)
	case "gap":
		l.template(at, "gap", at.Gap)
	default:
		if at.End != EndDeclined && at.End != EndUnreachable {
			l.fail(at.label, "end", "is %q: use declined or unreachable", excerpt(at.End))
		}
		if at.loop != nil {
			l.fail(at.label, "end", "cannot be in a loop: put it above or below %s", at.loop.ID)
		}
		if strings.TrimSpace(at.Reason) == "" {
			l.fail(at.label, "reason", "is required: say why the run ends")
		}
		l.template(at, "reason", at.Reason)
	}
}

// requirement checks that a require names what can be read again.
func (l *linter) requirement(at *site) {
	l.condition(at, "require", at.Require)
	for _, name := range namesIn(at.Require) {
		if l.stepNamed(at, name).Value != "" {
			l.fail(at.label, "require", "%s is a value step, which is not recomputed before the call: use the reads that it is computed from instead", name)
		}
	}
}

// stepNamed returns the step that a name means at a site, or the zero Step.
func (l *linter) stepNamed(at *site, name string) Step {
	if at.loop != nil {
		if i, ok := at.loop.siblings[name]; ok {
			return at.loop.Steps[i]
		}
	}
	if i, ok := l.index[name]; ok {
		return l.plan.Steps[i]
	}
	return Step{}
}

func (l *linter) call(at *site) {
	if l.full() {
		return
	}
	tool, err := l.Tools.find(at.Tool)
	if err != nil {
		l.fail(at.label, "tool", "%v", err)
	}
	if at.StoredArgs == nil {
		l.args(at, tool, err == nil)
	}
	l.requirement(at)
	l.condition(at, "expect", at.Expect)
	if at.Reason != "" {
		l.fail(at.label, "reason", "belongs only to a step with end: to explain a call, write why")
	}
	if at.Poll == nil {
		return
	}
	switch {
	case IsBuiltin(at.Tool) || tool.Routine != nil:
		l.fail(at.label, "poll", "the built-in tool %s cannot be polled", at.Tool)
	case err == nil && tool.Writes():
		l.fail(at.label, "poll", "%s is a write, and only a read can be polled: poll with a read in the next step", at.Tool)
	case at.Expect == "":
		l.fail(at.label, "poll", "needs an expect that says when to stop")
	}
	if at.Poll.Every < minPollInterval {
		l.fail(at.label, "poll.every", "must be %s or more", minPollInterval)
	} else if at.Poll.Every > at.Poll.For {
		l.fail(at.label, "poll.for", "is %s, but must be at least as long as every (%s)", at.Poll.For, at.Poll.Every)
	}
}

func (l *linter) needs(at *site) {
	for _, id := range at.Needs {
		if id == at.ID {
			l.fail(at.label, "needs", "a step cannot wait for itself")
		} else if _, ok := l.target(at, "needs", id); !ok {
			l.unknownStep(at, "needs", id)
		}
	}
}

func (l *linter) supports(at *site, node Node) {
	if len(at.Supports) == 0 {
		return
	}
	var known []string
	for _, claim := range l.plan.Claims {
		known = append(known, claim.ID)
	}
	for _, id := range at.Supports {
		if !slices.Contains(known, id) && !l.full() {
			l.fail(at.label, "supports", "unknown claim %q%s", excerpt(id), suggest(id, "claims", known))
		}
	}
	proves := func(step Step) bool {
		return step.Expect != "" || step.Tool == ToolAskUser || step.Tool == ToolWait
	}
	if !node.Write && !at.Computed() && !proves(at.Step) && !slices.ContainsFunc(at.Steps, proves) {
		l.fail(at.label, "supports", "a read is evidence only if it is checked: add an expect on its result, such as size(result.items) > 0")
	}
}
