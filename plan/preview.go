package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Call is a write that a plan has yet to make.
type Call struct {
	// ID is the step's, or for an item of a loop one such as "mail[0]" or "roll[0].restart".
	ID   string
	Tool string
	// Args holds values as far as they are known, and otherwise the plan's expressions.
	Args json.RawMessage
	// Unsure is true if a condition or a list that is not known yet decides whether it is made.
	Unsure bool
}

var errUnknown = errors.New("it is not known yet")

// Preview lists, in order, the writes that p would make from here. started holds the status
// of the steps and of the loops' calls that have started, and scope gives their results.
func Preview(p *Plan, tools Catalog, started map[string]Status, scope Scope) []Call {
	scope.Vars = p.Vars
	v := &preview{tools: tools, started: started, scope: scope, values: map[string]json.RawMessage{}, skipped: map[string]bool{}}
	for i, node := range Analyze(p, tools) {
		step := p.Steps[i]
		switch status := started[step.ID]; {
		case step.ForEach == "":
			v.step(step, node, step.ID, nil, false)
		case status == "" || status == Running || status == Failed:
			v.loop(step, node)
		}
	}
	return v.calls
}

type preview struct {
	tools   Catalog
	started map[string]Status
	scope   Scope
	// values holds the value steps that have been worked out, and skipped the steps that would be skipped.
	values  map[string]json.RawMessage
	skipped map[string]bool
	calls   []Call
}

// An iteration is one item of a loop. ids maps the steps of the body to their calls for that item.
type iteration struct {
	item json.RawMessage
	ids  map[string]string
}

func (r *iteration) id(name string) string {
	if r != nil && r.ids[name] != "" {
		return r.ids[name]
	}
	return name
}

func (v *preview) isSkipped(id string) bool { return v.skipped[id] || v.started[id] == Skipped }

func (v *preview) scopeOf(r *iteration) Scope {
	scope := v.scope
	scope.Lookup = func(name string) (json.RawMessage, error) {
		switch id := r.id(name); {
		case name == nameItem && r != nil && r.item != nil:
			return r.item, nil
		case v.isSkipped(id):
			return json.RawMessage("null"), nil
		case v.values[id] != nil:
			return v.values[id], nil
		case v.started[id] == Done || v.started[id] == Unexpected:
			return v.scope.Lookup(id)
		}
		return nil, errUnknown
	}
	return scope
}

// runs reports whether a step may run, and whether that is sure.
func (v *preview) runs(when string, node Node, r *iteration) (may, sure bool) {
	if slices.ContainsFunc(node.SkippedWith(), func(name string) bool { return v.isSkipped(r.id(name)) }) {
		return false, true
	}
	if when == "" {
		return true, true
	}
	holds, err := v.scopeOf(r).Test(when)
	return holds || err != nil, err == nil
}

func (v *preview) step(step Step, node Node, id string, r *iteration, unsure bool) {
	if v.started[id] != "" {
		return
	}
	may, sure := v.runs(step.When, node, r)
	switch {
	case !may:
		v.skipped[id] = true
	case step.Value != "" && sure:
		v.values[id], _ = v.scopeOf(r).Eval(step.Value) // One that is not known stays nil.
	case node.Write:
		written, _ := decodeJSON(step.Template())
		resolver := v.scopeOf(r).resolver()
		args := mapStrings(written, nil, func(_ []string, source string) any {
			if value, err := resolver.expand(source); err == nil {
				return value
			}
			return source
		})
		v.calls = append(v.calls, Call{id, step.Tool, appendJSON(nil, args), unsure || !sure})
	}
}

func (v *preview) loop(step Step, node Node) {
	when, perItem := step.When, ""
	if node.PerItem {
		when, perItem = "", step.When
	}
	may, sure := v.runs(when, node, nil)
	if v.skipped[step.ID] = !may; !may {
		return
	}
	var items []json.RawMessage
	list, err := v.scopeOf(nil).Eval(step.ForEach)
	if err != nil || json.Unmarshal(list, &items) != nil {
		items, sure = []json.RawMessage{nil}, false
	}
	body := step.Body()
	for i, item := range items {
		r := &iteration{item, map[string]string{}}
		for _, inner := range body {
			if r.ids[inner.ID] = fmt.Sprintf("%s[%d]", step.ID, i); step.Tool == "" {
				r.ids[inner.ID] += "." + inner.ID
			}
		}
		if may, itemSure := v.runs(perItem, Node{}, r); may {
			for j, inner := range body {
				v.step(inner, node.Body[j], r.ids[inner.ID], r, !sure || !itemSure)
			}
		}
	}
}
