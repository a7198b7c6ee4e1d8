package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
)

// A Change is one difference between two versions of a plan.
type Change struct {
	// Op is "add", "remove", "change" or "move".
	Op string `json:"op"`
	// Kind is "step", "claim", "var", "file", "gap", "answer", "open", "intent" or "goal".
	Kind   string        `json:"kind"`
	ID     string        `json:"id,omitempty"`
	Tool   string        `json:"tool,omitempty"`
	Fields []FieldChange `json:"fields,omitempty"`
}

// A FieldChange holds the JSON of one field (such as "args.amount") before and after.
type FieldChange struct {
	Field string          `json:"field"`
	Old   json.RawMessage `json:"old,omitempty"`
	New   json.RawMessage `json:"new,omitempty"`
}

// String gives the change on one line, with its values whole, as in
// "change step refund (issue_refund): args.amount: 100 → 40".
func (c Change) String() string {
	text := strings.TrimSpace(c.Op + " " + c.Kind + " " + c.ID)
	if c.Tool != "" {
		text += " (" + c.Tool + ")"
	}
	separator := ": "
	for _, f := range c.Fields {
		if text += separator; f.Field != c.Kind {
			text += f.Field + ": "
		}
		switch separator = "; "; {
		case c.Op == "add" || c.Op == "remove":
			text += string(f.Old) + string(f.New)
		case f.Old == nil:
			text += fmt.Sprintf("(none) → %s", f.New)
		case f.New == nil:
			text += fmt.Sprintf("%s → (none)", f.Old)
		default:
			text += fmt.Sprintf("%s → %s", f.Old, f.New)
		}
	}
	return printable(text)
}

// Diff lists what differs between two versions. Either may be nil, for no plan.
// What is added or removed comes with all of its fields.
func Diff(before, after *Plan) []Change {
	a, b := entriesOf(before), entriesOf(after)
	var changes []Change
	for _, kind := range []string{"goal", "intent", "var", "claim", "file", "gap", "step", "open", "answer"} {
		changes = append(changes, diffEntries(kind, a[kind], b[kind])...)
	}
	return changes
}

// An entry is one part of a plan, as canonical JSON for each of its fields.
type entry struct {
	id, tool string
	fields   map[string]json.RawMessage
}

func entriesOf(p *Plan) map[string][]entry {
	entries := map[string][]entry{}
	if p == nil {
		return entries
	}
	add := func(kind, id, tool string, fields map[string]json.RawMessage) {
		entries[kind] = append(entries[kind], entry{id, tool, fields})
	}
	for kind, text := range map[string]string{"goal": p.Goal, "intent": string(p.Intent), "answer": p.Answer} {
		if text != "" {
			add(kind, "", "", map[string]json.RawMessage{kind: appendString(nil, text)})
		}
	}
	if p.Open {
		add("open", "", "", nil)
	}
	for _, name := range sortedKeys(p.Vars) {
		add("var", name, "", fieldsOf(p.Vars[name]))
	}
	for _, claim := range p.Claims {
		add("claim", claim.ID, "", fieldsOf(claim))
	}
	for _, file := range p.Files {
		fields := fieldsOf(file)
		delete(fields, "path")
		add("file", file.Path, "", fields)
	}
	for _, gap := range p.Gaps {
		add("gap", gap, "", nil)
	}
	for _, step := range normalSteps(p.Steps) {
		add("step", step.ID, step.Tool, stepFields(step))
	}
	return entries
}

// stepFields gives a body as its order of ids under "steps", and its steps' fields below that.
func stepFields(step Step) map[string]json.RawMessage {
	body := step.Steps
	step.Steps = nil
	fields := fieldsOf(step)
	var order []any
	for _, inner := range body {
		order = append(order, inner.ID)
		for name, value := range stepFields(inner) {
			fields["steps."+inner.ID+"."+name] = value
		}
	}
	if order != nil {
		fields["steps"] = appendJSON(nil, order)
	}
	return fields
}

// fieldsOf flattens a struct's JSON, id apart, down to lists and scalars.
func fieldsOf(value any) map[string]json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		return map[string]json.RawMessage{"invalid": appendString(nil, fmt.Sprint(value))}
	}
	object, _ := decodeArgs(data)
	delete(object, "id")
	fields := map[string]json.RawMessage{}
	var flatten func(path string, value any)
	flatten = func(path string, value any) {
		inner, _ := value.(map[string]any)
		if len(inner) == 0 {
			fields[path] = appendJSON(nil, value)
		}
		for key, value := range inner {
			// Quoting keeps {"a.b": 1} apart from {"a": {"b": 1}}.
			if strings.ContainsAny(key, ".[") {
				flatten(fmt.Sprintf("%s[%q]", path, key), value)
			} else {
				flatten(path+"."+key, value)
			}
		}
	}
	for key, value := range object {
		flatten(key, value)
	}
	return fields
}

func diffEntries(kind string, before, after []entry) []Change {
	was, stays := map[string]int{}, map[string]bool{}
	for i, e := range before {
		was[e.id] = i
	}
	var places []int
	for _, e := range after {
		if i, ok := was[e.id]; ok {
			stays[e.id], places = true, append(places, i)
		}
	}
	var changes []Change
	add := func(op string, e entry, fields []FieldChange) {
		if op == "add" || op == "remove" {
			fields = slices.DeleteFunc(fields, func(f FieldChange) bool { return f.Field == "tool" })
		}
		changes = append(changes, Change{Op: op, Kind: kind, ID: e.id, Tool: e.tool, Fields: fields})
	}
	for _, e := range before {
		if !stays[e.id] {
			add("remove", e, diffFields(e.fields, nil))
		}
	}
	unmoved := longestIncreasing(places)
	for _, e := range after {
		i, ok := was[e.id]
		if !ok {
			add("add", e, diffFields(nil, e.fields))
			continue
		}
		if fields := diffFields(before[i].fields, e.fields); fields != nil {
			add("change", e, fields)
		}
		if kind == "step" && !unmoved[i] {
			add("move", e, nil)
		}
	}
	return changes
}

func diffFields(before, after map[string]json.RawMessage) []FieldChange {
	all := map[string]json.RawMessage{}
	maps.Copy(all, before)
	maps.Copy(all, after)
	var changes []FieldChange
	for _, field := range sortedKeys(all) {
		if !bytes.Equal(before[field], after[field]) {
			changes = append(changes, FieldChange{field, before[field], after[field]})
		}
	}
	return changes
}

// longestIncreasing returns the values of a longest increasing subsequence: the steps that
// kept their order, so that as few as possible count as moved.
func longestIncreasing(values []int) map[int]bool {
	var tails []int
	previous := make([]int, len(values))
	for i, value := range values {
		k := sort.Search(len(tails), func(k int) bool { return values[tails[k]] >= value })
		if previous[i] = -1; k > 0 {
			previous[i] = tails[k-1]
		}
		if k == len(tails) {
			tails = append(tails, i)
		}
		tails[k] = i
	}
	kept := map[int]bool{}
	if len(tails) > 0 {
		for i := tails[len(tails)-1]; i >= 0; i = previous[i] {
			kept[values[i]] = true
		}
	}
	return kept
}
