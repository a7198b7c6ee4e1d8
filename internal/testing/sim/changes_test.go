package sim

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// This file is the oracle's account of what a person was shown at each gate, and agreed to.
// It reads a change set's tools, arguments and ids, and never its keys.

var (
	bareID    = regexp.MustCompile(`^\$\{s\d+\.id\}$`)
	itemIndex = regexp.MustCompile(`\[[\d?]+\]`)
)

// A consent is an approval that the person sent, with the change set that they had read.
type consent struct {
	workflows.Approve
	set *workflows.ChangeSet
	// names are those who gave it together, and proved who they are.
	names []string
	// spent holds the first attempt of the write that each call has become, by the call's id.
	spent map[string]*attempt
}

// A shownCall is a call that the person approved.
type shownCall struct {
	changeset.Call
	in *consent
}

func (c *consent) all() []changeset.Call { return slices.Concat(c.set.Calls, c.set.Others) }

// among reports whether a call's id is one of some, or belongs to a loop or an item that is.
func among(id string, ids []string) bool {
	loop, _, _ := strings.Cut(id, "[")
	item, _, _ := strings.Cut(id, ".")
	return slices.Contains(ids, id) || slices.Contains(ids, loop) || slices.Contains(ids, item)
}

// consentTo returns the approval that counted for a version, or nil. Of
// several that were sent, the run's record names the one that came first.
func (w *world) consentTo(r *run, v *version) *consent {
	if v.consent == nil && w.person.approved[v.Number] {
		if a := r.version(v.Number).Approval; a != nil && a.Kind == wire.ByPerson && w.gateNeedsFinance(v.Number) {
			v.consent = w.jointConsent(v.Number, a.People)
		} else if a != nil && a.Kind == wire.ByPerson {
			v.consent = w.person.consents[fmt.Sprint(v.Number, a.By)]
		}
	}
	return v.consent
}

// shownAs returns the approved calls that equal an attempt's, the latest first. A gate
// for a new plan starts afresh, and one for more calls of the same plan adds to the last.
func (w *world) shownAs(a *attempt) (shown []shownCall) {
	r := a.run
	for _, v := range slices.Backward(r.versions[:slices.Index(r.versions, a.version)+1]) {
		c := w.consentTo(r, v)
		if c == nil {
			continue
		}
		for _, call := range c.set.Calls {
			if !among(call.ID, c.Except) && w.isCall(c, call, a.tool.Tool, string(a.tool.Args.JSON)) {
				shown = append(shown, shownCall{call, c})
			}
		}
		if v.Again == 0 {
			break
		}
	}
	return shown
}

// isCall compares a write with a call of a change set, argument for argument.
// A pending id stands only for the id that the call which it names has returned.
func (w *world) isCall(c *consent, call changeset.Call, tool, args string) bool {
	shown, sent := decode[object](call.Args), decode[object]([]byte(args))
	for _, pending := range call.IDs {
		name := pending.Path[0]
		i := slices.IndexFunc(c.all(), func(other changeset.Call) bool { return other.ID == pending.Call })
		returned := slices.ContainsFunc(w.effects, func(e *effect) bool {
			return i >= 0 && decode[object](e.result)["id"] == sent[name] && w.isCall(c, c.all()[i], e.tool, e.args)
		})
		if returned {
			shown[name] = sent[name]
		}
	}
	return call.Tool == tool && string(encode(shown)) == string(encode(sent))
}

// byValue reports whether nothing but a person's approval of its values can cover an attempt.
func (w *world) byValue(a *attempt) bool {
	return w.sc.when == "writes" && !w.allowedByRule(a) && (!w.sc.auto || w.consentTo(a.run, a.version) != nil)
}

// checkShown judges a write that has reached its tool. If it lands, it uses up the call that was approved for it.
func (w *world) checkShown(a *attempt, lands bool) {
	w.checkExceptions(a)
	if !w.byValue(a) {
		return
	}
	shown := w.shownAs(a)
	i := slices.IndexFunc(shown, func(s shownCall) bool { return s.in.spent[s.ID] == nil || s.in.spent[s.ID] == w.firstTry(a) })
	if i < 0 {
		w.breach("P1", "a write was not shown", "%s; equal calls that were approved and already made: %d", a, len(shown))
		return
	}
	call := shown[i]
	if lands {
		call.in.spent[call.ID] = w.firstTry(a)
	}
	for feature, present := range map[string]bool{
		"as shown": true, "with a pending id": len(call.IDs) > 0, "at another place in its list": call.ID != a.tool.Step && call.Item != nil,
		"under an earlier gate": call.in != a.version.consent, "after its values changed": call.Was != nil, "of a child": a.run != w.root,
	} {
		if present {
			w.saw("write by value", feature)
		}
	}
}

// checkExceptions judges a write against all that the person has left out in its run, in any approval mode.
func (w *world) checkExceptions(a *attempt) {
	sent := changeset.Call{ID: a.tool.Step, Tool: a.tool.Tool, Args: a.tool.Args.JSON, Item: a.item}
	var leftOutAt, includedAt int
	for _, v := range a.run.versions {
		c := w.consentTo(a.run, v)
		if c == nil {
			continue
		}
		for _, call := range c.all() {
			switch {
			case call.Tool != sent.Tool:
			case among(call.ID, c.Except) && c.singlesOut(call, sent):
				leftOutAt = v.Number
			case among(call.ID, c.Include):
				includedAt = v.Number
			}
		}
	}
	if leftOutAt > includedAt {
		w.breach("P1", "a write was left out", "%s, at version %d", a, leftOutAt)
	} else if leftOutAt > 0 {
		w.saw("exception", "lifted, and the write sent")
	}
}

// singlesOut reports whether a write is a call that was left out: by its step and item, or
// by its arguments. Neither counts if it also fits a call that the person kept.
func (c *consent) singlesOut(left, sent changeset.Call) bool {
	samePlace := func(other changeset.Call) bool {
		sameStep := itemIndex.ReplaceAllString(other.ID, "") == itemIndex.ReplaceAllString(left.ID, "")
		return sameStep && (left.Item == nil || canonical(other.Item) == canonical(left.Item))
	}
	sameArgs := func(other changeset.Call) bool { return canonical(other.Args) == canonical(left.Args) }
	kept := slices.DeleteFunc(c.all(), func(other changeset.Call) bool { return other.Tool != left.Tool || among(other.ID, c.Except) })
	return samePlace(sent) && !slices.ContainsFunc(kept, samePlace) || sameArgs(sent) && !slices.ContainsFunc(kept, sameArgs)
}

// checkGate judges the gate in a status, each time that the person looks.
func (w *world) checkGate(s *workflows.Status) {
	p, g, set := &w.person, s.Gate, s.Changes
	if read, known := p.sets[g.Version]; known {
		if string(encode(read)) != string(encode(set)) {
			w.breach("P1", "two gates share a version", "version %d showed %s, and now %s", g.Version, encode(read), encode(set))
		}
		return
	}
	p.sets[g.Version], p.gates = set, append(p.gates, g.Version)
	w.tell("version %d waits: %s", g.Version, g.Why)
	if g.CallsOnly != (w.sc.when == "writes") || set.Count != len(set.Calls) {
		w.breach("P1", "a gate misstates what it covers", "%s with %s", encode(g), encode(set))
	}
	for _, call := range slices.Concat(set.Calls, set.Others) {
		w.tell("  %s: %s %s %s %s", call.ID, call.Tool, call.Args, call.State, earlierKey(call))
		if call.State != "" {
			w.saw("change set", string(call.State))
		}
		for _, pending := range call.IDs {
			text, _ := decode[object](call.Args)[pending.Path[0]].(string)
			if !bareID.MatchString(text) || call.Tool == w.sc.once {
				w.breach("P1", "an unknown value passes for an id", "%s of %s %s", pending.Path, call.ID, call.Args)
			}
		}
	}
	r := w.find(g.Run)
	v := w.latest(r)
	if v.Number != g.Version {
		return
	}
	if v.Again != 0 {
		w.saw("change set", "for the same plan again")
		w.checkNews(r, set)
	}
	if w.sc.when == "writes" {
		for _, step := range r.status().Steps {
			r.hadTurn[step.ID] = r.hadTurn[step.ID] || step.Status == plan.Done || step.Status == plan.Skipped
		}
	}
}

// checkNews judges a gate for more calls of the same plan. It must ask something new, or the run might never get past it.
func (w *world) checkNews(r *run, set *workflows.ChangeSet) {
	last := w.consentTo(r, r.versions[len(r.versions)-2])
	isNew := func(call changeset.Call) bool {
		tried := slices.ContainsFunc(w.attempts, func(a *attempt) bool {
			return a.tool != nil && last != nil && w.isCall(last, call, a.tool.Tool, string(a.tool.Args.JSON))
		})
		return last == nil || tried || len(last.Except) > 0 || !slices.ContainsFunc(last.set.Calls, func(was changeset.Call) bool {
			return was.ID == call.ID && canonical(was.Args) == canonical(call.Args) && len(call.IDs) == 0
		})
	}
	if !slices.ContainsFunc(set.Calls, isNew) {
		w.breach("P4", "a gate opens again with nothing new", "%s: %s", r.id, encode(set))
	}
}
