package script

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// Earlier is the run that a script revises. The script may repeat what has been
// done, or only go on from it: either way, a call that equals a done step is that step.
type Earlier struct {
	Plan *plan.Plan
	// Names are those of the script that Plan came from.
	Names []Name
	// Steps holds the top-level steps that started.
	Steps map[string]Started
	// Scope gives their results.
	Scope plan.Scope
	// Args returns the resolved arguments of one of them, or nil.
	Args func(id string) json.RawMessage
}

// Started is what became of a step.
type Started struct {
	Status plan.Status
	// Resumable marks a loop with items still to do.
	Resumable bool
	// Stale marks a read that a fresh one has contradicted. An equal call is made again.
	Stale bool
}

func (s Started) hasResult() bool {
	return s.Status == plan.Done || s.Status == plan.Unexpected || s.Resumable
}

// A Name is one assignment of a variable: to a step's result, to a constant, or to
// something that a later script cannot use.
type Name struct {
	Name  string          `json:"name"`
	Step  string          `json:"step,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Variables returns the assignment that holds for each variable, now that these steps have started.
func Variables(names []Name, steps map[string]Started) map[string]Name {
	holds := map[string]Name{}
	reached := true
	for _, n := range names {
		state, started := steps[n.Step]
		_, set := holds[n.Name]
		switch {
		case n.Step != "" && state.hasResult():
			holds[n.Name] = n
		case n.Step != "":
			reached = reached && started && state.Status == plan.Skipped
		case reached || !set:
			holds[n.Name] = n
		}
	}
	return holds
}

func (c *compiler) recordName(name string, v value) {
	const largest = 1 << 10
	n := Name{Name: name, Step: v.step()}
	if c.guard == nil && len(v.json) <= largest {
		n.Value = v.json
	}
	c.program.Names = append(c.program.Names, n)
}

// reuse finds the steps of the earlier plan that a script repeats. A nil reuse finds none.
type reuse struct {
	*Earlier
	// calls holds the places of the done calls, by their hash, and steps those of the
	// steps that are known by their text.
	calls, steps map[string][]int
	used         map[int]bool
	// lastWrite is the place of the last write that the script has repeated. A read
	// below it in the script cannot be one from before it. wrote is true after a new write.
	lastWrite int
	wrote     bool
	// values holds the script's new value steps, and known those that have been worked out.
	values map[string]string
	known  map[string]json.RawMessage
	// fresh holds the ids of the script's new steps, which may be those of failed ones.
	fresh map[string]bool
	held  map[string]bool
}

// loadEarlier lets the script use the results and variables of the earlier plan.
func (c *compiler) loadEarlier() {
	e := c.Earlier
	if e == nil {
		return
	}
	r := &reuse{
		Earlier: e, calls: map[string][]int{}, steps: map[string][]int{}, used: map[int]bool{}, lastWrite: -1,
		values: map[string]string{}, known: map[string]json.RawMessage{}, fresh: map[string]bool{}, held: map[string]bool{},
	}
	c.reuse = r
	for i, step := range e.Plan.Steps {
		state, started := e.Steps[step.ID]
		r.held[step.ID] = started && (state.Resumable || state.Status != plan.Failed && state.Status != plan.Skipped)
		for _, inner := range step.Steps {
			r.held[inner.ID] = started
		}
		isCall := step.Tool != "" && step.ForEach == ""
		switch {
		case !started || state.Stale:
		case isCall && state.hasResult():
			hash := plan.CallHash(step.Tool, e.Args(step.ID))
			r.calls[hash] = append(r.calls[hash], i)
		case state.Status == plan.Skipped, state.Status == plan.Done:
			r.steps[stepSignature(step)] = append(r.steps[stepSignature(step)], i)
		}
		if state.hasResult() {
			k := kindOf(c.Tools.OutputShape(step), true)
			if step.ForEach != "" {
				k = listOf(k.orNull())
			}
			c.variables[step.ID] = variable{value: reference(step.ID, k)}
		}
	}
	results := maps.Clone(c.variables)
	holds := Variables(e.Names, e.Steps)
	for _, name := range slices.Sorted(maps.Keys(holds)) {
		switch n := holds[name]; {
		case n.Step != "":
			c.variables[name] = results[n.Step]
		case n.Value != nil:
			c.variables[name] = variable{value: constant(n.Value)}
		default:
			c.variables[name] = variable{refusal: name + " is not kept from the earlier script: set it again"}
		}
		c.program.Names = append(c.program.Names, holds[name])
	}
}

// reused notes that the script has repeated an earlier step, and returns its id.
func (c *compiler) reused(id string) string {
	if c.guards[id] = nil; c.Earlier.Steps[id].Status == plan.Skipped {
		c.guards[id] = c.guard
	}
	return id
}

// holds reports whether the earlier plan keeps an id. That of a step which failed or
// was skipped is free, so that a new try takes its place.
func (r *reuse) holds(id string) bool { return r != nil && r.held[id] }

// stepSignature is the text of what a step does, without its names, titles and checks.
func stepSignature(step plan.Step) string {
	var plain func(step plan.Step, inBody bool) plan.Step
	plain = func(step plan.Step, inBody bool) plan.Step {
		if step.Title, step.MaxItems = "", 0; step.When == "true" {
			step.When = ""
		}
		if !inBody && step.ForEach == "" && !step.Computed() {
			step.Expect, step.Require = "", ""
		}
		step.Steps = slices.Clone(step.Steps)
		for i := range step.Steps {
			step.Steps[i] = plain(step.Steps[i], true)
		}
		return step
	}
	step.ID = ""
	data, _ := plan.Canonical(rawjson.MustEncode(plain(step, false)))
	return string(data)
}

// sameStep returns the id of an equal step that made no call: a skipped or a computed one.
func (r *reuse) sameStep(step plan.Step) string {
	if r != nil {
		for _, i := range r.steps[stepSignature(step)] {
			if id := r.Plan.Steps[i].ID; !r.used[i] && !r.fresh[id] {
				r.used[i] = true
				return id
			}
		}
	}
	return ""
}

// sameCall returns the id of the done step that made this call, or "".
func (r *reuse) sameCall(step plan.Step, writes bool) string {
	if r == nil || r.wrote && !writes {
		return ""
	}
	args, err := r.scope().Expand(step.Template())
	if err != nil {
		return ""
	}
	equal := r.calls[plan.CallHash(step.Tool, args)]
	i := slices.IndexFunc(equal, func(place int) bool { return !r.used[place] && (writes || place > r.lastWrite) })
	switch {
	case i >= 0:
	case len(equal) > 0 && writes && !step.Repeat:
		i = len(equal) - 1
	default:
		return ""
	}
	if r.used[equal[i]] = true; writes {
		r.lastWrite = max(r.lastWrite, equal[i])
	}
	return r.Plan.Steps[equal[i]].ID
}

// reuseLoop returns the id of an equal loop that has started, or "", and the ids that
// the steps of its body have there. A loop with items left is listed again, to go on.
func (c *compiler) reuseLoop(step plan.Step) (id string, renamed map[string]string) {
	r := c.reuse
	if r == nil {
		return "", nil
	}
	for i, old := range r.Plan.Steps {
		state := r.Steps[old.ID]
		if old.ForEach == "" || len(old.Steps) != len(step.Steps) || r.used[i] || r.fresh[old.ID] || !state.hasResult() && state.Status != plan.Skipped {
			continue
		}
		renamed := map[string]string{}
		for j, inner := range step.Steps {
			renamed[inner.ID] = old.Steps[j].ID
		}
		text := word.ReplaceAllStringFunc(stepSignature(step), func(name string) string { return cmp.Or(renamed[name], name) })
		if text != stepSignature(old) {
			continue
		}
		if r.used[i] = true; state.Resumable {
			c.append(old)
			r.wrote = r.wrote || c.writes(old)
			return old.ID, renamed
		}
		if c.writes(old) && state.hasResult() {
			r.lastWrite = max(r.lastWrite, i)
		}
		return c.reused(old.ID), renamed
	}
	return "", nil
}

var word = regexp.MustCompile(`\w+`)

// added notes a new step at the top level.
func (r *reuse) added(step plan.Step) {
	if r != nil {
		r.fresh[step.ID], r.values[step.ID] = true, step.Value
	}
}

// addedWrite notes a new write, unless its condition is already known to be false.
func (r *reuse) addedWrite(condition value) {
	if holds, known := r.test(condition); r != nil && (holds || !known) {
		r.wrote = true
	}
}

// test evaluates a condition on the results that have come in, if they settle it.
func (r *reuse) test(condition value) (holds, known bool) {
	if r == nil {
		return false, false
	}
	holds, err := r.scope().Test(condition.source())
	return holds, err == nil
}

func (r *reuse) scope() plan.Scope {
	scope := r.Scope
	scope.Lookup = func(name string) (json.RawMessage, error) {
		if !r.fresh[name] {
			return r.Scope.Lookup(name)
		}
		if _, tried := r.known[name]; !tried {
			r.known[name] = nil
			r.known[name], _ = scope.Eval(r.values[name]) // A value that is not known yet stays nil.
		}
		return r.known[name], nil
	}
	return scope
}
