package plan

import "slices"

// A survey is what lint and the estimate both need to know of a plan.
type survey struct {
	Context
	plan   *Plan
	index  map[string]int
	nodes  []Node
	guards map[string]string
	// values resolves what is known before the steps run: vars and frozen results.
	values *resolver
}

func newSurvey(p *Plan, c Context) *survey {
	nodes := Analyze(p, c.Tools)
	scope := c.Scope
	scope.Vars = p.Vars
	return &survey{c, p, indexSteps(p.Steps), nodes, guards(p.Steps, nodes, c.Ran), scope.resolver()}
}

// exhausted reports whether resolving has used up its allowance. What is left is then
// unknown, and is checked when its step runs.
func (s *survey) exhausted() bool { return s.values.work < 0 || s.values.room < 0 }

// knows reports whether the expression's value is settled already.
func (s *survey) knows(x *expression) bool {
	return x.err == nil && !s.exhausted() && !slices.ContainsFunc(x.refs, func(r reference) bool { return !s.settled(r) })
}

func (s *survey) settled(r reference) bool {
	switch r.name {
	case nameRun:
		return !s.Scope.StartedAt.IsZero()
	case nameItem:
		return s.values.globals[nameItem] != nil
	case nameVars:
		if len(r.path) > 0 {
			v, declared := s.plan.Vars[r.path[0]]
			return !declared || len(v.Default) > 0
		}
		for _, v := range s.plan.Vars {
			if len(v.Default) == 0 {
				return false
			}
		}
		return true
	}
	if status := s.Ran[r.name]; status != Done && !status.Broken() {
		return false
	}
	value, err := s.values.load(r.name)
	if err != nil {
		// It stays unknown, and is not asked for again.
		s.values.globals[r.name] = nil
	}
	return value != nil
}

// itemsOf returns a for_each step's list, or nil if that is not known yet.
func (s *survey) itemsOf(step Step) []any {
	if x := compile(step.ForEach); s.knows(x) {
		if data, err := s.values.json(x); err == nil {
			value, _ := decodeJSON(data)
			items, _ := value.([]any)
			return items
		}
	}
	return nil
}
