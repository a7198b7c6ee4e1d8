package changeset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// rule applies the policy to the calls whose values are known, and returns its rulings by their keys.
func (p *projection) rule() map[string]plan.Ruling {
	policy, rulings := plan.PolicyOf(p.Rules), map[string]plan.Ruling{}
	judges := map[string]func(json.RawMessage) plan.Ruling{}
	for tool := range policy {
		judges[tool] = policy.Judge(tool, p.allCalls(tool))
	}
	for i := range p.calls {
		c := &p.calls[i]
		if c.Key == "" || judges[c.Tool] == nil {
			continue
		}
		ruling := judges[c.Tool](c.Args)
		if p.MayAllow == nil || !p.MayAllow(c.Key) {
			ruling.Allowed = ""
		}
		rulings[c.Key], c.Needs = ruling, ruling.Needs
		switch {
		case ruling.Denied != "":
			c.State, c.Key, c.Reason = Refused, "", clip.To(ruling.Denied, 500)
		case c.State == Approved && !plan.Satisfies(p.Met(c.Key), ruling.Needs):
			c.State = ""
		case c.State == "" && ruling.Allowed != "":
			c.State, c.Reason = Allowed, "the rule `"+clip.To(ruling.Allowed, 300)+"` allows it"
		}
	}
	return rulings
}

// allCalls returns what a tool's rules see as `calls`: those that the run has made, and those to come whose values are known.
func (p *projection) allCalls(tool string) json.RawMessage {
	if p.MadeUnknown {
		return nil
	}
	all := append([]json.RawMessage{}, p.Made[tool]...)
	for _, c := range p.calls {
		if c.Tool == tool && c.Key != "" {
			all = append(all, c.Args)
		}
	}
	list, _ := json.Marshal(all) // Its values are JSON already.
	return list
}

// Forecast says, before a plan has run, what the rules will make of its calls: a line for each step and outcome.
// It returns nothing if no allow or needs rule, and no rule over `calls`, bears on the plan.
func Forecast(pl *plan.Plan, nodes []plan.Node, c plan.Context, mayAllow bool) (lines []string) {
	policy := plan.PolicyOf(c.Rules)
	if !slices.ContainsFunc(plan.ToolsOf(pl.Steps...), func(tool string) bool { return policy[tool] != nil }) {
		return nil
	}
	r := Run{Plan: pl, Nodes: nodes, Tools: c.Tools, Rules: c.Rules, StartedAt: c.Scope.StartedAt, unboundVars: true}
	if mayAllow {
		r.MayAllow = func(string) bool { return true }
	}
	p := project(r)
	p.rule()
	type group struct{ step, tool, outcome string }
	var order []group
	ids := map[group][]string{}
	for _, c := range p.calls {
		g := group{itemIndex.ReplaceAllString(c.ID, "[]"), c.Tool, p.forecast(c, policy)}
		if ids[g] == nil {
			order = append(order, g)
		}
		ids[g] = append(ids[g], c.ID)
	}
	for _, g := range order {
		const most = 10
		names := strings.Join(ids[g][:min(len(ids[g]), most)], ", ")
		if more := len(ids[g]) - most; more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, fmt.Sprintf("%s (%s): %s", names, g.tool, g.outcome))
	}
	return lines
}

func (p *projection) forecast(c Call, policy plan.Policy) string {
	rules, known := policy[c.Tool], Resolved{Tool: plan.Tool{Name: c.Tool}, Rules: p.Rules}
	switch {
	case c.State == Allowed, c.State == Refused:
		return c.Reason
	case c.State == Later && slices.ContainsFunc(rules, func(rule plan.Rule) bool { return rule.ReadsCalls() || slices.ContainsFunc(c.unknown, known.judged) }):
		return "decided once its values are known: " + describeRules(rules)
	case c.State == Later:
		ruling := policy.Judge(c.Tool, nil)(c.Args)
		if c.Needs = ruling.Needs; ruling.Allowed != "" && p.MayAllow != nil {
			return "the rule `" + clip.To(ruling.Allowed, 300) + "` allows it"
		}
	}
	if len(c.Needs) == 0 {
		return "any one person approves it"
	}
	return c.DescribeNeeds()
}

// DescribeNeeds says whose approval the call needs, and why. It is empty if anybody's will do.
func (c Call) DescribeNeeds() string {
	var parts []string
	for _, need := range c.Needs {
		parts = append(parts, "needs "+need.Describe()+": "+need.Why)
	}
	return strings.Join(parts, "; ")
}

func describeRules(rules []plan.Rule) string {
	var parts []string
	for _, rule := range rules {
		outcome := "allowed"
		if rule.Deny != "" {
			outcome = "denied"
		} else if rule.Needs != nil {
			outcome = "needs " + rule.Needs.Describe()
		}
		parts = append(parts, fmt.Sprintf("%s if `%s`", outcome, clip.To(rule.Condition(), 300)))
	}
	return strings.Join(append(parts, "otherwise any one person approves it"), "; ")
}
