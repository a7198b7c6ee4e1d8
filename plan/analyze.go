package plan

import (
	"crypto/sha256"
	"slices"
	"strings"
)

// A Node is what scheduling needs to know of a step, with no expression left to parse.
type Node struct {
	// Write is true if the step, or any step of its body, is a write.
	Write bool `json:"write,omitempty"`
	// Outbound is true for a read that waits like a write, or a body with one. Private sets it.
	Outbound bool `json:"outbound,omitempty"`
	// Barrier is true if it keeps its place in the list: a write, or a body with a write, that is
	// not independent, or a step that may end the run.
	Barrier bool `json:"barrier,omitempty"`
	// Uses lists, sorted, the steps that it refers to or needs, itself excepted. For a for_each step
	// this includes the outer steps that its body uses. For a body step it holds siblings and outer steps.
	Uses []string `json:"uses,omitempty"`
	// Optional lists those of Uses whose being skipped does not skip this step: the
	// ones that only a value names. They read as null.
	Optional []string `json:"optional,omitempty"`
	// Checks lists the steps that Require names.
	Checks []string `json:"checks,omitempty"`
	// Inputs lists the steps whose values flow into Args (through `item` too: those that ForEach names).
	Inputs []string `json:"inputs,omitempty"`
	// Timed is true if the time at which the run began flows into Args.
	Timed bool `json:"timed,omitempty"`
	// PerItem is true for a for_each step whose When names `item`.
	PerItem bool `json:"per_item,omitempty"`
	// Body holds one node for each step of Step.Body.
	Body []Node `json:"body,omitempty"`
}

// Analyze returns one node for each step. It is best-effort on a plan that does not lint.
func Analyze(p *Plan, tools Catalog) []Node {
	outer := indexSteps(p.Steps)
	nodes := make([]Node, len(p.Steps))
	for i, step := range p.Steps {
		if step.ForEach == "" {
			nodes[i] = analyzeCall(step, tools, nil).within(step.ID, outer)
			continue
		}
		body := step.Body()
		siblings := indexSteps(step.Steps)
		source, when := namesIn(step.ForEach), namesIn(step.When)
		loop := Node{Uses: slices.Concat(step.Needs, source, when), PerItem: slices.Contains(when, nameItem)}
		required := slices.Clone(loop.Uses)
		for _, inner := range body {
			inner.Independent = inner.Independent || step.Independent
			node := analyzeCall(inner, tools, source).within(inner.ID, outer, siblings)
			loop.Write, loop.Barrier = loop.Write || node.Write, loop.Barrier || node.Barrier
			loop.Uses = append(loop.Uses, node.Uses...)
			required = append(required, without(node.Uses, node.Optional)...)
			loop.Checks = append(loop.Checks, node.Checks...)
			loop.Inputs = append(loop.Inputs, node.Inputs...)
			loop.Body = append(loop.Body, node)
		}
		loop.Optional = without(loop.Uses, required)
		nodes[i] = loop.within(step.ID, outer)
	}
	return nodes
}

// analyzeCall lists names, which may not all be steps. source holds those behind `item`.
func analyzeCall(step Step, tools Catalog, source []string) Node {
	node := Node{Write: tools.writes(step.Tool), Checks: namesIn(step.Require), Inputs: namesOf(expressionsIn(step.Template())...)}
	if step.Computed() {
		node = Node{Inputs: namesOf(expressionsIn(step.Formula())...)}
	}
	node.Barrier = node.Write && !step.Independent || step.End != ""
	conditions := slices.Concat(step.Needs, node.Checks, namesIn(step.When), namesIn(step.Expect))
	if node.Uses = slices.Concat(conditions, node.Inputs); step.Value != "" {
		node.Optional = without(node.Inputs, conditions)
	}
	if slices.Contains(node.Inputs, nameItem) {
		node.Inputs = append(node.Inputs, source...)
	}
	node.Timed = slices.Contains(node.Inputs, nameRun)
	return node
}

// within keeps the names that are steps of the scopes, other than self.
func (n Node) within(self string, scopes ...map[string]int) Node {
	n.Uses, n.Checks, n.Inputs = stepsAmong(n.Uses, self, scopes...), stepsAmong(n.Checks, self, scopes...), stepsAmong(n.Inputs, self, scopes...)
	n.Optional = stepsAmong(n.Optional, self, scopes...)
	return n
}

// Gated reports whether the step, or any step of its body, needs an approval.
func (n Node) Gated() bool { return n.Write || n.Outbound }

// SkippedWith returns the steps whose being skipped skips this one.
func (n Node) SkippedWith() []string { return without(n.Uses, n.Optional) }

func without(names, others []string) []string {
	if len(others) == 0 {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func stepsAmong(names []string, self string, scopes ...map[string]int) []string {
	var steps []string
	for _, name := range names {
		for _, scope := range scopes {
			if _, ok := scope[name]; ok && name != self {
				steps = append(steps, name)
			}
		}
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

// AnswerUses lists, sorted, the steps that the answer refers to.
func (p *Plan) AnswerUses() []string {
	t, _ := parseTemplate(p.Answer)
	return stepsAmong(namesOf(t.expressions()...), "", indexSteps(p.Steps))
}

// AnswerRestsOnCalls reports whether the answer uses the result of a call, directly or through values.
func (p *Plan) AnswerRestsOnCalls() bool {
	index, seen := indexSteps(p.Steps), map[string]bool{}
	var restsOnCall func(id string) bool
	restsOnCall = func(id string) bool {
		i, ok := index[id]
		if !ok || seen[id] {
			return false
		}
		seen[id] = true
		return !p.Steps[i].Computed() || slices.ContainsFunc(namesIn(p.Steps[i].Value), restsOnCall)
	}
	return slices.ContainsFunc(p.AnswerUses(), restsOnCall)
}

// indexSteps maps each id to the first step that has it.
func indexSteps(steps []Step) map[string]int {
	index := make(map[string]int, len(steps))
	for i, step := range slices.Backward(steps) {
		index[step.ID] = i
	}
	return index
}

func namesIn(source string) []string {
	if source == "" {
		return nil
	}
	return namesOf(compile(source))
}

func namesOf(expressions ...*expression) []string {
	var names []string
	for _, x := range expressions {
		for _, r := range x.refs {
			names = append(names, r.name)
		}
	}
	return names
}

// guards returns, for each step that may be skipped, a key that identifies the conditions
// on it: its own `when`, and those of the earlier steps that it uses. Steps under the same
// conditions have the same key, and a step that always runs has none.
func guards(steps []Step, nodes []Node, ran map[string]Status) map[string]string {
	marks := map[string]string{}
	mark := func(step Step, uses []string, inherited string) {
		all := []string{inherited}
		if when := strings.TrimSpace(step.When); when != "true" {
			all = append(all, when)
		}
		for _, id := range uses {
			all = append(all, marks[id])
		}
		slices.Sort(all)
		switch all = slices.Compact(append([]string{""}, all...))[1:]; len(all) {
		case 0:
		case 1:
			marks[step.ID] = all[0]
		default:
			sum := sha256.Sum256([]byte(strings.Join(all, "\x00")))
			marks[step.ID] = string(sum[:])
		}
	}
	for i, step := range steps {
		if status, frozen := ran[step.ID]; frozen {
			if status == Skipped {
				marks[step.ID] = "false"
			}
			continue
		}
		mark(step, nodes[i].SkippedWith(), "")
		if step.Tool == "" {
			for j, inner := range step.Body() {
				mark(inner, nodes[i].Body[j].SkippedWith(), marks[step.ID])
			}
		}
	}
	return marks
}
