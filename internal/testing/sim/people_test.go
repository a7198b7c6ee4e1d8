package sim

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// This file gives some seeds a policy, and people with keys who try to decide under it.

const (
	// A call below smallAmount is allowed while there are maxSmall of them at most. From largeAmount on, it needs finance.
	smallAmount, maxSmall, largeAmount = 150, 3, 250

	requester, editor, outsider = "requester", "editor", "outsider"
)

var (
	// The last three can always make a quorum.
	finance = []string{requester, editor, "first", "second", "third"}
	signers = func() map[string]*workflows.Signer {
		all := map[string]*workflows.Signer{}
		for _, name := range append([]string{outsider}, finance...) {
			seed := sha256.Sum256([]byte(name))
			all[name] = proof.FromSeed(seed[:])
		}
		return all
	}()
)

// A policy is that of all write tools. count is zero in a seed that has none.
type policy struct {
	count  int
	proven bool
}

func (p policy) addTo(config object) {
	if p.count == 0 {
		return
	}
	rules, _ := config["rules"].([]plan.Rule)
	for _, tool := range writeTools {
		rules = append(rules,
			plan.Rule{Tool: tool, Allow: fmt.Sprintf("args.amount < %d && calls.filter(c, c.amount < %[1]d).size() <= %d", smallAmount, maxSmall)},
			plan.Rule{Tool: tool, When: fmt.Sprint("args.amount >= ", largeAmount), Needs: &plan.Need{Group: "finance", Count: p.count}})
	}
	keys := object{}
	for name, signer := range signers {
		keys[name] = signer.Key()
	}
	config["rules"], config["groups"], config["web"] = rules, object{"finance": finance}, object{"keys": keys}
}

func amountOf(args []byte) float64 {
	amount, _ := decode[object](args)["amount"].(float64)
	return amount
}

func (w *world) needsFinance(tool string, args []byte) bool {
	return w.sc.policy.count > 0 && slices.Contains(writeTools, tool) && amountOf(args) >= largeAmount
}

func (w *world) gateNeedsFinance(version int) bool {
	return slices.ContainsFunc(w.person.sets[version].Calls, func(c changeset.Call) bool { return w.needsFinance(c.Tool, c.Args) })
}

// enough reports whether some people who proved their names are a quorum for a version.
func (w *world) enough(names []string, version int) bool {
	wanted, barred := w.sc.policy.count, []string{outsider}
	anonymous := !w.sc.policy.proven
	if !anonymous {
		barred = append(barred, requester)
	}
	for _, r := range w.runs {
		for _, v := range r.versions {
			if v.Number <= version && v.Reason == "edited by "+editor {
				barred = append(barred, editor)
			}
			anonymous = anonymous || v.Number <= version && v.Reason == "edited by ops"
		}
	}
	if anonymous {
		wanted++
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return len(slices.DeleteFunc(names, func(name string) bool { return slices.Contains(barred, name) })) >= wanted
}

// vote has a few people try to approve a gate that needs finance, some of them in ways that count for nothing.
func (w *world) vote(d dice, g workflows.Gate, open bool) {
	p, anyway := &w.person, func() bool { return true }
	if p.votes[g.Version] == nil {
		p.votes[g.Version] = map[string]*consent{}
	}
	votes := p.votes[g.Version]
	for range d.between(1, 3) {
		name, trick := pick(d, append([]string{outsider, requester, editor}, finance...)...), pick(d, "genuine", "genuine", "genuine", "genuine", "no proof", "another gate's proof", "other calls")
		c := votes[name]
		if c == nil {
			c = &consent{set: p.sets[g.Version], Approve: workflows.Approve{Version: g.Version, By: name}}
			w.choose(d, c)
		}
		sent := c.Signed(signers[name], g.Challenge)
		switch w.saw("vote", trick); trick {
		case "no proof":
			sent.Proof = ""
		case "another gate's proof":
			sent = c.Signed(signers[name], g.Challenge+"x")
		case "other calls":
			sent.Except = append(slices.Clone(sent.Except), c.set.Calls[0].ID)
		default:
			if open {
				votes[name] = c
				p.approved[g.Version] = w.enough(slices.Collect(maps.Keys(votes)), g.Version)
			}
		}
		w.send(d, workflows.SignalApprove, sent, false, anyway)
	}
}

// jointConsent returns what the people whom a run names have approved between them, or nil if one of them has not.
func (w *world) jointConsent(version int, people []workflows.Person) *consent {
	joint := &consent{set: w.person.sets[version], spent: map[string]*attempt{}}
	for _, person := range people {
		c := w.person.votes[version][person.Name]
		if c == nil {
			return nil
		}
		joint.Except, joint.Include, joint.names = append(joint.Except, c.Except...), append(joint.Include, c.Include...), append(joint.names, person.Name)
	}
	joint.Version = version
	return joint
}

// answerTogether has a quorum give the same answer.
func (w *world) answerTogether(d dice, a workflows.Answer, q workflows.Question) {
	w.saw("question for finance", q.Kind)
	for _, name := range finance[2:] {
		a.By = name
		w.send(d, workflows.SignalAnswer, a.Signed(signers[name], q.Challenge), false, func() bool { return true })
	}
}

// allowedByRule judges a write that its run says a rule allows. It reports whether the run says so.
func (w *world) allowedByRule(a *attempt) bool {
	if a.tool == nil || a.tool.Allowed == "" {
		return false
	}
	if w.sc.policy.count == 0 || w.sc.when != "writes" || amountOf(a.tool.Args.JSON) >= smallAmount {
		w.breach("P1", "no rule allows a write", "%s", a)
	}
	return true
}

// checkPolicy judges a write that is about to happen.
func (w *world) checkPolicy(e *effect) {
	a := e.by
	small := slices.DeleteFunc(slices.Clone(w.effects), func(other *effect) bool { return other.tool != e.tool || amountOf([]byte(other.args)) >= smallAmount })
	if w.allowedByRule(a) {
		if w.saw("write covered by", "a rule"); len(w.person.gates) == 0 && len(w.effects) > 0 {
			w.saw("write covered by", "a rule, after another with no gate")
		}
		// One that was in doubt may land after later ones that a person approved.
		if len(small) >= maxSmall && a.nth == 1 && !slices.ContainsFunc(small, func(other *effect) bool { return other.by.began.After(a.began) || other.by.run != a.run }) {
			w.breach("P1", "a rule's total is passed", "%s, after %d others", a, len(small))
		}
	}
	if !w.needsFinance(e.tool, []byte(e.args)) {
		return
	}
	for _, call := range w.shownAs(a) {
		if w.enough(call.in.names, call.in.Version) {
			w.saw("write for finance", fmt.Sprint("approved by ", len(call.in.names)))
			if w.saw("write for finance", "under "+w.sc.when); w.sc.auto {
				w.saw("write for finance", "with --yes")
			}
			if a.run != w.root {
				w.saw("write for finance", "of a child")
			}
			return
		}
	}
	w.breach("P7", "a write lacks its approvers", "%s", a)
}
