package score

import (
	"encoding/json"
	"slices"

	"github.com/planward/planward/plan"
)

// A call is a step that calls a tool. Those of a loop's body stand beside the others.
type call struct {
	id, tool string
	// loop is the id of the step whose body this is in.
	loop    string
	forEach string
	// args is nil if the step has no such key.
	args map[string]any
	// direct holds the calls that it waits for with none between, and waits all that it waits for.
	direct, waits map[int]bool
	// stated holds those that it names outside its arguments.
	stated map[int]bool
}

// callsOf lists a plan's calls in its order.
func callsOf(p *plan.Plan, tools plan.Catalog) []call {
	var calls []call
	byID := map[string][]int{}
	add := func(step plan.Step, loop, forEach string) {
		c := call{id: step.ID, tool: step.Tool, loop: loop, forEach: forEach, direct: map[int]bool{}, waits: map[int]bool{}, stated: map[int]bool{}}
		if step.Args != nil {
			c.args, _ = decode(step.Template()).(map[string]any)
		}
		byID[step.ID], byID[loop] = append(byID[step.ID], len(calls)), append(byID[loop], len(calls))
		calls = append(calls, c)
	}
	for _, step := range p.Steps {
		if len(step.Steps) == 0 {
			add(step, "", step.ForEach)
		}
		for _, inner := range step.Steps {
			add(inner, step.ID, step.ForEach)
		}
	}
	var link func(steps []plan.Step, nodes []plan.Node)
	link = func(steps []plan.Step, nodes []plan.Node) {
		for i, before := range plan.Waits(steps, nodes) {
			for _, from := range byID[steps[i].ID] {
				for _, j := range before {
					for _, to := range byID[steps[j].ID] {
						calls[from].direct[to] = true
						if id := steps[j].ID; slices.Contains(nodes[i].Uses, id) && !slices.Contains(nodes[i].Inputs, id) {
							calls[from].stated[to] = true
						}
					}
				}
			}
			if len(steps[i].Steps) > 0 && len(nodes[i].Body) == len(steps[i].Steps) {
				link(steps[i].Steps, nodes[i].Body)
			}
		}
	}
	link(p.Steps, plan.Analyze(p, tools))
	for i := range calls {
		var reach func(int)
		reach = func(from int) {
			for to := range calls[from].direct {
				if !calls[i].waits[to] {
					calls[i].waits[to] = true
					reach(to)
				}
			}
		}
		reach(i)
	}
	return calls
}

// withoutChoices returns a reference in which each any_of is a wildcard, since a
// step need not wait for what only one of the choices reads.
func withoutChoices(steps []plan.Step) []plan.Step {
	var blank func(any) any
	blank = func(v any) any {
		if _, ok := choices(v); ok {
			return wildcard
		}
		switch v := v.(type) {
		case []any:
			for i := range v {
				v[i] = blank(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = blank(v[key])
			}
		}
		return v
	}
	steps = slices.Clone(steps)
	for i, step := range steps {
		if steps[i].Steps = withoutChoices(step.Steps); step.Args != nil {
			steps[i].Args, _ = json.Marshal(blank(decode(step.Args))) // It was decoded from JSON.
		}
	}
	return steps
}
