package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
)

// nameCalls is, in a rule, the arguments of all of its tool's calls in the run.
const nameCalls = "calls"

// A Rule decides some calls of Tool. It has one of Deny, Allow and Needs. Its
// expressions see the call's `args`, and in `calls` those of all of the tool's calls in the run.
type Rule struct {
	Tool string `json:"tool"`
	// Deny forbids a call. No approval overrides it.
	Deny string `json:"deny,omitempty"`
	// Allow lets a call go with nobody asked.
	Allow string `json:"allow,omitempty"`
	// Needs says who must approve the calls for which When is true, or all of them if When is empty.
	When    string `json:"when,omitempty"`
	Needs   *Need  `json:"needs,omitempty"`
	Message string `json:"message,omitempty"`
}

// A Need asks for so many approvers with proven names.
type Need struct {
	// Group is empty if anybody may approve.
	Group string `json:"group,omitempty"`
	// Count is 1 if it is left out.
	Count int `json:"count,omitempty"`
}

// A Requirement is a Need that applies to a call, and the reason for it.
type Requirement struct {
	Need
	Why string `json:"why"`
}

// Describe gives the need in words, such as "2 approvers from finance".
func (n Need) Describe() string {
	text := "1 approver"
	if n.Count > 1 {
		text = fmt.Sprintf("%d approvers", n.Count)
	}
	if n.Group == "" {
		return text + " with a proven name"
	}
	return text + " from " + n.Group
}

// Condition returns the rule's expression, whichever kind it is.
func (r Rule) Condition() string { return cmp.Or(r.Deny, r.Allow, r.When, "true") }

// ReadsCalls reports whether the rule looks at the tool's other calls.
func (r Rule) ReadsCalls() bool { return slices.Contains(Names(r.Condition()), nameCalls) }

// standsAlone is true for a denial that can be checked on one call.
func (r Rule) standsAlone() bool { return r.Deny != "" && !r.ReadsCalls() }

func (r Rule) denial() string {
	return fmt.Sprintf("denied by the rule `%s`: %s", excerpt(r.Deny), cmp.Or(r.Message, "no approval overrides it"))
}

// Denials returns the rules that forbid calls. A model is told of no others, or
// it could cut a payment into pieces that are small enough to need nobody.
func Denials(rules []Rule) []Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Deny == "" })
}

// A Policy holds, by tool, the rules that are judged on a change set: all but the denials that CheckCall checks.
type Policy map[string][]Rule

// PolicyOf picks the policy out of a config's rules.
func PolicyOf(rules []Rule) Policy {
	policy := Policy{}
	for _, rule := range rules {
		if !rule.standsAlone() {
			policy[rule.Tool] = append(policy[rule.Tool], rule)
		}
	}
	return policy
}

// NoPolicy is the digest of a tool that has none.
const NoPolicy = "none"

// Digest identifies the policy of one tool.
func (p Policy) Digest(tool string) string {
	if p[tool] == nil {
		return NoPolicy
	}
	rules, _ := json.Marshal(p[tool]) // They are strings and numbers.
	return CallHash(tool, rules)[:8]
}

// ReadingCalls returns the sorted names of the tools that have a rule over `calls`.
func (p Policy) ReadingCalls() []string {
	return slices.DeleteFunc(sortedKeys(p), func(tool string) bool { return !slices.ContainsFunc(p[tool], Rule.ReadsCalls) })
}

// A Ruling is what a policy says of one call. At most one field is set. With none, any one approver will do.
type Ruling struct {
	Denied string        `json:"denied,omitempty"`
	Needs  []Requirement `json:"needs,omitempty"`
	// Allowed is the expression of the rule that allows it.
	Allowed string `json:"allowed,omitempty"`
}

// Judge returns a function that rules on one call of a tool. calls is the JSON array that the rules see under that
// name, or nil if it is not known. A rule that cannot be evaluated allows nothing, and otherwise applies.
func (p Policy) Judge(tool string, calls json.RawMessage) func(args json.RawMessage) Ruling {
	test := RuleTester(calls)
	return func(args json.RawMessage) (ruling Ruling) {
		for _, rule := range p[tool] {
			switch holds, err := test(rule.Condition(), args); {
			case rule.Deny != "" && err != nil:
				return Ruling{Denied: fmt.Sprintf("denied, because a rule cannot be checked: %v", err)}
			case rule.Deny != "" && holds:
				return Ruling{Denied: rule.denial()}
			case rule.Needs != nil && (holds || err != nil):
				ruling.Needs = Combine(ruling.Needs, rule.requirement(err))
			case rule.Allow != "" && holds:
				ruling.Allowed = cmp.Or(ruling.Allowed, rule.Allow)
			}
		}
		if ruling.Needs != nil {
			ruling.Allowed = ""
		}
		return ruling
	}
}

// RuleTester returns a function that evaluates a rule's expression on one call, with calls as Judge takes it. It is for one goroutine.
func RuleTester(calls json.RawMessage) func(expr string, args json.RawMessage) (bool, error) {
	shared, scope := map[ast.Expr]ref.Val{}, Scope{}.Cached()
	return func(expr string, args json.RawMessage) (bool, error) {
		scope.Lookup = func(name string) (json.RawMessage, error) {
			return map[string]json.RawMessage{nameArgs: args, nameCalls: calls}[name], nil
		}
		r := scope.resolver()
		r.shared = shared
		return r.test(compile(expr))
	}
}

func (r Rule) requirement(failure error) Requirement {
	why := "a rule requires this for every call of " + r.Tool
	switch {
	case failure != nil:
		why = fmt.Sprintf("the condition of a rule for %s cannot be checked, so the rule applies: %v", r.Tool, failure)
	case r.Message != "":
		why = r.Message
	case r.When != "":
		why = fmt.Sprintf("%s has a call with `%s`", r.Tool, excerpt(r.When))
	}
	return Requirement{Need{r.Needs.Group, max(1, r.Needs.Count)}, why}
}

// Combine returns requirements that cover both all and more. Each group is in it once, with its highest count.
func Combine(all []Requirement, more ...Requirement) []Requirement {
	all = slices.Clone(all)
	for _, r := range more {
		if i := slices.IndexFunc(all, func(other Requirement) bool { return other.Group == r.Group }); i < 0 {
			all = append(all, r)
		} else if r.Count > all[i].Count {
			all[i] = r
		}
	}
	return all
}

// Satisfies reports whether the approvers who met some requirements meet those wanted too.
func Satisfies(met, wanted []Requirement) bool {
	return !slices.ContainsFunc(wanted, func(w Requirement) bool {
		return !slices.ContainsFunc(met, func(m Requirement) bool { return m.Group == w.Group && m.Count >= w.Count })
	})
}

// Check reports a rule whose keys do not go together.
func (r Rule) Check() error {
	kinds := slices.DeleteFunc([]bool{r.Deny != "", r.Allow != "", r.Needs != nil}, func(given bool) bool { return !given })
	switch {
	case r.Tool == "" || len(kinds) == 0:
		return errors.New(`a rule needs tool and one of deny, allow and needs, as in {tool: issue_refund, deny: "args.amount > 500"}`)
	case len(kinds) > 1:
		return errors.New("a rule has only one of deny, allow and needs: write a rule for each")
	case r.When != "" && r.Needs == nil:
		return errors.New("when can be used only with needs: put the condition into deny or allow itself, joined with &&")
	case r.Needs != nil && r.Needs.Count < 0:
		return fmt.Errorf("needs.count is %d, but must be 1 or more", r.Needs.Count)
	}
	return nil
}

// checkRule reports a rule that could not do what it says.
func (c Catalog) checkRule(rule Rule, report func(field string, err error)) {
	field := "when"
	if rule.Deny != "" {
		field = "deny"
	} else if rule.Allow != "" {
		field = "allow"
	}
	tool, err := c.find(rule.Tool)
	report("tool", err)
	report(field, checkCondition(rule.Condition(), nameArgs, nameCalls))
	switch {
	case err != nil, tool.Writes():
	case rule.Needs != nil:
		report("needs", fmt.Errorf("%s is a read, and only a write waits for approvers: remove the rule, or set effect: write", rule.Tool))
	case rule.ReadsCalls():
		report(field, fmt.Errorf("%s is a read, and calls holds only writes: remove the rule, or set effect: write", rule.Tool))
	case rule.Allow != "" && !tool.Outbound:
		report(field, fmt.Errorf("%s is a read, which needs no approval: remove the rule", rule.Tool))
	}
}
