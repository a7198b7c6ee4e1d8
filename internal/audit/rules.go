package audit

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// This file applies the allow and needs rules, and the denials over `calls`, a second time.

type ruleTester = func(expr string, args json.RawMessage) (bool, error)

// projected takes note of a change set. The rules over `calls` see its calls, and the writes that this run has made.
func (w *walker) projected(got wire.Projected) {
	if len(got.Reads) > 0 {
		return
	}
	w.projectedIn, w.testers = w.here().Execution, map[string]ruleTester{}
	// The writes of the rest of a family are not known at this point.
	if !slices.ContainsFunc(w.setup.Rules, plan.Rule.ReadsCalls) || w.self != "" || slices.ContainsFunc(w.spawns, isSubplan) {
		return
	}
	set := w.changesOf(&gate{Record: wire.Record{Changes: got.Changes.Whole()}})
	if set == nil {
		return
	}
	calls := w.madeCalls()
	for _, c := range slices.Concat(set.Calls, set.Others) {
		deniedAmongOthers := c.State == changeset.Refused && strings.HasPrefix(c.Reason, "denied") && plan.CheckCall(w.setup.Tools[c.Tool], c.Args, w.setup.Rules) == nil
		if c.Key != "" || deniedAmongOthers {
			calls[c.Tool] = append(calls[c.Tool], c.Args)
		}
	}
	for name, args := range calls {
		list, _ := json.Marshal(args) // They were read from JSON.
		w.testers[name] = plan.RuleTester(list)
	}
}

func isSubplan(s *spawn) bool { return s.step == nil || s.step.def.Tool == plan.ToolSubplan }

// madeCalls returns, by tool, the arguments of the writes that had their effect or may have.
func (w *walker) madeCalls() map[string][]json.RawMessage {
	var keys []string
	last, doubted := map[string]*call{}, map[string]bool{}
	for _, c := range w.calls {
		if c.write != nil && c.write.args != nil {
			key := c.toolIn.Key
			if last[key] == nil {
				keys = append(keys, key)
			}
			last[key], doubted[key] = c, doubted[key] || c.outcome() == tool.Doubt && !c.withheld() && c.lost == ""
		}
	}
	made := map[string][]json.RawMessage{}
	for _, key := range keys {
		if c := last[key]; c.outcome() == tool.OK || c.write.outcome == outcomeDone || doubted[key] && c.write.outcome == "" {
			made[c.toolIn.Tool] = append(made[c.toolIn.Tool], c.write.args)
		}
	}
	return made
}

// A verdict is what the rules say of one call.
type verdict struct {
	denied  string
	needs   []plan.Need
	allowed bool
}

func (w *walker) judge(name string, args json.RawMessage) (v verdict) {
	for _, rule := range w.setup.Rules {
		test := w.testers[name]
		switch overCalls := rule.ReadsCalls(); {
		case rule.Tool != name, rule.Deny != "" && !overCalls:
			continue
		case overCalls && test == nil:
			w.note(Place{Run: w.id}, "calls", "the rule `%s` was not checked again, because this run's history alone does not show which calls the rule saw", excerpt(rule.Condition()))
			v.allowed = v.allowed || rule.Allow != ""
			continue
		case test == nil:
			test = plan.RuleTester(nil)
		}
		holds, err := test(rule.Condition(), args)
		if applies := holds || err != nil; rule.Deny != "" && applies {
			v.denied = rule.Deny
		} else if rule.Needs != nil && applies {
			v.needs = append(v.needs, *rule.Needs)
		}
		v.allowed = v.allowed || rule.Allow != "" && holds
	}
	v.allowed = v.allowed && v.denied == "" && v.needs == nil
	return v
}

// checkAllowed checks a call that is said to need nobody.
func (w *walker) checkAllowed(c *call, s *step, args json.RawMessage) {
	in := c.toolIn
	switch {
	case in.Attempt > 1 && s.last != nil:
	case w.exceptions.hold(changeset.Call{ID: s.id, Tool: in.Tool, Args: args, Item: s.element()}):
		c.fault(Approved, "excepted", "step %s called %s under an allow rule, but a person had left that call out", excerpt(in.Step), excerpt(in.Tool))
	case w.setup.Gate != wire.GateWrites || !w.judge(in.Tool, args).allowed:
		c.fault(Approved, "allow", "step %s called %s without approval, but no rule allows that call", excerpt(in.Step), excerpt(in.Tool))
	}
}

// checkNeeds checks that those who approved and confirmed a write are those whom its rules ask for.
func (w *walker) checkNeeds(c *call, s *step, args json.RawMessage) {
	in := c.toolIn
	if !w.setup.ChangeSets || in.Attempt > 1 && s.last != nil {
		return
	}
	v := w.judge(in.Tool, args)
	var approval *Approval
	if s.needs = v.needs; s.grant != nil {
		approval = s.grant.approval
	}
	fail := func(what string, need *plan.Need) {
		c.fault(Directed, "needs", "step %s wrote with %s, which needs %s, but its %s does not meet that", excerpt(in.Step), excerpt(in.Tool), excerpt(need.Describe()), what)
	}
	if v.denied != "" {
		c.fault(Approved, "rule", "step %s wrote with %s, but the rule `%s` denies that call", excerpt(in.Step), excerpt(in.Tool), excerpt(v.denied))
	}
	if need := approval.unmet(v.needs); need != nil && !w.current.cover.unread {
		fail("approval", need)
	}
	if need := s.confirmed.unmet(v.needs); need != nil && s.confirmed != nil {
		fail("confirmation", need)
	}
}
