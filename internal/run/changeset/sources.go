package changeset

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// sources traces each argument back to where its value came from.
type sources struct {
	goal, author string
	// steps holds those at the top of the plan and those in its loops, whose ids all differ.
	steps map[string]plan.Step
}

func newSources(r Run) sources {
	s := sources{goal: r.Goal, author: r.Author, steps: map[string]plan.Step{}}
	for _, step := range r.Plan.Steps {
		s.steps[step.ID] = step
		for _, inner := range step.Steps {
			s.steps[inner.ID] = inner
		}
	}
	return s
}

func (s sources) site(step plan.Step, node plan.Node, loop *plan.Step) site {
	at := site{Step: step, node: node, id: step.ID}
	if !node.Gated() {
		return at
	}
	at.fields, at.from = plan.Fields(step.Template()), map[string][]string{}
	for _, argument := range rawjson.Members(step.Args) {
		var from []string
		for _, field := range at.fields {
			if field.Path[0] == argument.Key {
				from = s.trace(from, field.Names, loop, map[string]bool{})
			}
		}
		if len(from) == 0 {
			from = []string{s.ofLiteral(argument.Value)}
		}
		slices.Sort(from)
		at.from[argument.Key] = slices.Compact(from)
	}
	return at
}

// trace adds the calls and vars behind some names. It looks through items and values.
func (s sources) trace(from, names []string, loop *plan.Step, seen map[string]bool) []string {
	for _, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		switch step := s.steps[name]; {
		case name == "item" && loop != nil:
			from = s.trace(from, plan.Names(loop.ForEach), nil, seen)
		case name == "run":
			from = append(from, FromClock)
		case step.Value != "":
			from = s.trace(from, plan.Names(step.Value), loop, seen)
		case step.Tool == plan.ToolLLM || step.Tool == plan.ToolAgent:
			from = append(from, name, FromModel)
		default:
			from = append(from, name)
		}
	}
	return from
}

func (s sources) ofLiteral(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // Any other value is looked for as JSON.
	if s.author == FromModel && states(s.goal, strings.TrimSpace(text)) {
		return FromGoal
	}
	return s.author
}

// needed returns the steps, at the top or in a loop, that any gated call waits for by name.
func needed(p *plan.Plan, nodes []plan.Node) map[string]bool {
	uses, queue := map[string][]string{}, []string(nil)
	for i, step := range p.Steps {
		uses[step.ID] = slices.Clone(nodes[i].Uses)
		if nodes[i].Gated() {
			queue = append(queue, nodes[i].Uses...)
		}
		for j, inner := range step.Steps {
			uses[step.ID], uses[inner.ID] = append(uses[step.ID], inner.ID), nodes[i].Body[j].Uses
			if nodes[i].Body[j].Gated() {
				queue = append(queue, nodes[i].Body[j].Uses...)
			}
		}
	}
	all := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !all[name] {
			all[name], queue = true, append(queue, uses[name]...)
		}
	}
	return all
}
