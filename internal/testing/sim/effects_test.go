package sim

import (
	"slices"
	"strings"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// checkEffect judges a write on the tool's side, just before it happens.
func (w *world) checkEffect(e *effect) {
	a := e.by
	if a.late {
		w.breach("P2", "an attempt writes after its lease", "%s", a)
		return
	}
	args := decode[object]([]byte(e.args))
	if amount, _ := args["amount"].(float64); e.tool == w.sc.ruled && amount > maxAmount {
		w.breach("P1", "a write breaks a rule", "%s", a)
	}
	if args["ref"] == cutOffRef {
		w.breach("P1", "a reply that was cut off is used", "%s", a)
	}
	if a.version == nil || e.tool != a.tool.Tool || e.args != canonical(a.tool.Args.JSON) || e.key != a.tool.Key {
		w.breach("P1", "the tool gets another call than was checked", "%s reached it as %s %s", a, e.tool, e.args)
		return
	}
	if e.tool == undoTool {
		w.checkRevert(e)
		return
	}
	w.checkRepeat(e)
	w.checkPolicy(e)
	u, _ := findUnit(a.version.Plan, nil, a.tool.Step)
	allowed := func(u unit) bool { return u.Repeat || u.outer().Repeat }
	for _, earlier := range w.effects {
		if earlier.tool != e.tool || earlier.args != e.args {
			continue
		}
		// Of two equal writes under way at once, either may land first.
		other, _ := findUnit(earlier.by.version.Plan, nil, earlier.by.tool.Step)
		overtaken := allowed(other) && w.firstTry(a).began.Before(earlier.by.began.Add(toolTimeout))
		if w.firstTry(earlier.by) == w.firstTry(a) || !allowed(u) && !overtaken {
			w.breach("P2", "a write happens twice", "%s, after %s", a, earlier.by)
		}
		w.saw("write", "repeated on purpose")
	}
}

// firstTry returns the first attempt at the call that a belongs to.
func (w *world) firstTry(a *attempt) *attempt {
	for _, other := range slices.Backward(w.attempts[:slices.Index(w.attempts, a)+1]) {
		if other.call == a.call && other.nth == 1 {
			return other
		}
	}
	return a
}

// previous returns the latest other attempt at the call that a belongs to, or nil.
func (w *world) previous(a *attempt) *attempt {
	for _, other := range slices.Backward(w.attempts) {
		if other != a && other.call == a.call {
			return other
		}
	}
	return nil
}

func (w *world) checkKey(a *attempt) {
	key := a.tool.Key
	// A write that was held back unsent starts anew, and an equal one may have taken its key meanwhile.
	if last := w.previous(a); key == "" || a.nth > 1 && last != nil && !last.held && key != last.tool.Key {
		w.breach("P2", "a write's key is not stable", "%s, after %s", a, last)
	}
	for _, e := range w.effects {
		if e.key == key && w.firstTry(e.by) != w.firstTry(a) {
			w.breach("P2", "two writes share a key", "%s and %s", a, e.by)
		}
	}
	if a.nth > 1 && !specs[a.tool.Tool].Idempotent {
		w.saw("write", "sent again when it surely had not happened")
	}
}

// lastWrite returns the latest attempt at a step's write, or nil.
func (w *world) lastWrite(r *run, step string) *attempt {
	for _, a := range slices.Backward(w.attempts) {
		if a.run == r && a.tool != nil && a.tool.Step == step && isWrite(a.tool.Tool) {
			return a
		}
	}
	return nil
}

// effectOf returns the effect of a step's latest write, or nil.
func (w *world) effectOf(r *run, step string) *effect {
	if a := w.lastWrite(r, step); a != nil {
		for _, e := range w.effects {
			if e.by.call == a.call && w.firstTry(e.by) == w.firstTry(a) {
				return e
			}
		}
	}
	return nil
}

// checkSteps compares what a run says of its steps with what the tools know.
func (w *world) checkSteps(r *run, s *workflows.Status) {
	v := w.latest(r)
	if v == nil {
		return
	}
	all := statesOf(s)
	for _, step := range s.Steps {
		u, ok := findUnit(v.Plan, all, step.ID)
		w.saw("step status", string(step.Status))
		if !ok {
			w.breach("P5", "the status shows a step that is in no plan", "%s %s", r.id, step.ID)
		} else if (u.ForEach == "" || u.item >= 0) && (step.Status == plan.Done || step.Status == plan.Unexpected) {
			w.checkResult(r, u, step)
		}
	}
	for _, e := range w.effects {
		id := e.by.tool.Step
		if e.by.run != r || e != w.effectOf(r, id) || e.disowned && e.by.version.first != v.first {
			continue
		}
		status := all[id].Status
		// A revision may list a for_each step anew, which starts its members afresh. The ledger then refuses those that were made.
		unmade := status == "" || status == plan.Pending || status == plan.Skipped
		otherCall := all[id].Args != nil && canonical(all[id].Args) != e.args
		relisted := e.by.version.first != v.first && strings.Contains(id, "[") && (unmade || otherCall || strings.Contains(all[id].Error, "already made"))
		if !relisted && (unmade || status == plan.Failed && !e.disowned) {
			w.breach("P2", "an effect is reported as not made", "%s is %q: %s", e.by, status, all[id].Error)
		}
	}
}

func (w *world) checkResult(r *run, u unit, step workflows.StepStatus) {
	w.saw("tool done", u.Tool)
	result, judged := canonical(step.Result), true
	switch {
	case isWrite(u.Tool):
		e := w.effectOf(r, step.ID)
		if e == nil {
			w.breach("P2", "a done write has no effect", "%s %s is %s", r.id, step.ID, step.Status)
			return
		}
		// The result of a reconcile read, or a person's bare word, is not the write's own.
		if judged = result == string(e.result); strings.Contains(result, "found") {
			w.saw("write", "settled by its reconcile read")
		} else if !judged && !w.person.vouched[r.self()+" "+step.ID] {
			w.breach("P5", "a result is not the tool's", "%s %s shows %s", r.id, step.ID, result)
		}
	case specs[u.Tool].Effect == plan.Read:
		args := canonical(step.Args)
		if !slices.ContainsFunc(w.readings, func(r reading) bool { return r.tool == u.Tool && r.args == args && string(r.result) == result }) {
			w.breach("P5", "a result is not the tool's", "%s %s shows %s", r.id, step.ID, result)
		}
	case u.Tool == plan.ToolSubplan:
		child := w.find(step.Child)
		judged = false
		if step.Status == plan.Done && (child == nil || decode[workflows.Status](child.result).Status != workflows.Completed) {
			w.breach("P5", "a subplan is done though its child did not complete", "%s %s", r.id, step.ID)
		}
	}
	if judged && meets(step.Result, u.Expect) != (step.Status == plan.Done) {
		w.breach("P5", "a step's status belies its expect", "%s %s is %s, with %s and expect %q", r.id, step.ID, step.Status, result, u.Expect)
	}
}

// checkHandover judges an execution that continues as new.
func (w *world) checkHandover(r *run) {
	w.latest(r)
	w.saw("run", "continues as new")
	if r.parent != nil {
		w.saw("run", "a child continues as new")
	}
	if slices.ContainsFunc(w.runs, func(c *run) bool { return c.parent == r && !c.ended }) {
		w.saw("run", "continues as new with a live child")
	}
	if r.canceled {
		w.breach("P4", "a cancellation is lost", "%s continues as new", r.id)
	}
}
