package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A record is what the oracle has learnt of one run.
type record struct {
	versions []*version
	// before and task are the steps' states and the planner's task at the latest lint.
	before   states
	task     string
	explored int
	// firstVersion is above the numbers of the versions from before an undo.
	firstVersion int
	// hadTurn holds the steps that were over at a gate of the current plan. A refresh may run them again.
	hadTurn map[string]bool
}

type version struct {
	*workflows.Version
	before states
	task   string
	// first is the number of the first version with this plan.
	first int
	// retry is true if a resume made it from the last plan, to try the broken steps again with no planner.
	retry bool
	// consent is nil until the person's approval of it has been looked up.
	consent *consent
}

func (v *version) toCome() []plan.Step { return v.Plan.Steps[v.Frozen:] }

// latest reads a run's new versions through its plan query, and returns the newest.
func (w *world) latest(r *run) *version {
	from := max(1, r.firstVersion)
	if len(r.versions) > 0 {
		from = r.versions[len(r.versions)-1].Number + 1
	}
	// Each run may have taken two numbers unseen: for a new plan, and for more calls of it.
	for n := from; r.kind == workflows.WorkflowType && n <= w.topVersion+2*len(w.runs); n++ {
		if got := r.version(n); got != nil && got.Run == r.self() {
			w.addVersion(r, got)
		}
	}
	if len(r.versions) == 0 {
		return nil
	}
	return r.versions[len(r.versions)-1]
}

func (w *world) addVersion(r *run, got *workflows.Version) {
	v := &version{Version: got, before: r.before, task: r.task, first: got.Number}
	if v.retry = r.resumed && strings.HasPrefix(v.Reason, "the run was resumed"); v.retry {
		w.saw("resume", "tries broken steps again")
	}
	if v.Again == 0 {
		r.hadTurn = map[string]bool{}
		w.tell("%s has version %d, by the %s, with %d frozen: %s", r.id, v.Number, v.Author, v.Frozen, encode(v.Plan))
	} else {
		w.tell("%s has version %d, with the plan of version %d", r.id, v.Number, v.Again)
		last := r.versions[len(r.versions)-1]
		v.before, v.task, v.first = last.before, last.task, last.first
		if v.Again != last.Number || string(encode(v.Plan)) != string(encode(last.Plan)) {
			w.breach("P1", "a new plan passes for the last one", "version %d of %s", v.Number, r.id)
		}
	}
	r.versions, w.topVersion = append(r.versions, v), max(w.topVersion, v.Number)
	w.checkVersion(r, v)
}

// beforeRevision looks at a run whose plan may be about to change.
func (w *world) beforeRevision(r *run) {
	w.latest(r)
	s := r.status()
	w.checkSteps(r, s)
	r.before = statesOf(s)
}

// cover says what lets version i of a run write, or else why nothing does.
func (w *world) cover(r *run, i int) (how, why string) {
	v := r.versions[i]
	switch {
	case w.person.approved[v.Number]:
		return "a person", ""
	case v.Again != 0 && w.sc.auto && !slices.Contains(w.person.gates, v.Number):
		if how, why = w.cover(r, i-1); how != "" {
			how = "auto-approval"
		}
		return how, why
	case v.Again != 0:
		return "", "its further calls wait for approval"
	case v.Author == wire.AuthorPerson && !v.retry:
		return "", "an edit waits for approval"
	}
	why = "nobody approved it"
	for j := i - 1; j >= 0 && w.sc.when != "always"; j-- {
		base := r.versions[j]
		approved := w.person.approved[base.Number]
		if w.person.rejected[base.Number] && !approved {
			why = "a rejection ended carry-over"
			break
		}
		if how, _ := w.cover(r, j); how != "" {
			if why = differs(base, v); why == "" {
				return "carry-over", ""
			}
		}
		if approved {
			break
		}
	}
	if w.sc.auto {
		if why = w.beyondAuto(r, i); why == "" {
			return "auto-approval", ""
		}
	}
	return "", why
}

// differs says why the approval of base does not carry over to v.
func differs(base, v *version) string {
	was, now := base.Plan.Steps, v.Plan.Steps
	summary := func(p *plan.Plan) (all []string) {
		for _, s := range p.Steps {
			if writes(s) {
				all = append(all, s.ID)
			}
		}
		for _, c := range p.Claims {
			all = append(all, c.ID+c.Text)
		}
		return slices.Sorted(slices.Values(all))
	}
	if !slices.Equal(summary(base.Plan), summary(v.Plan)) {
		return "a write or a claim was added or dropped"
	}
	for _, s := range v.toCome() {
		if !writes(s) {
			continue
		}
		waits := waitsFor(now, indexOf(now, s.ID))
		if !sameStep(was, now, s.ID) || !slices.Equal(waits, waitsFor(was, indexOf(was, s.ID))) {
			return s.ID + ", or the set that it waits for, changed"
		}
		for _, id := range waits {
			if !sameStep(was, now, id) || v.before[id].Status.Broken() {
				return fmt.Sprintf("%s waits for %s, which changed or broke", s.ID, id)
			}
		}
	}
	return ""
}

// beyondAuto says why auto-approval does not reach version i.
func (w *world) beyondAuto(r *run, i int) string {
	v := r.versions[i]
	if v.Author == wire.AuthorFile {
		return ""
	}
	var vouched []plan.Step
	var edited []string
	for j, earlier := range r.versions[:i] {
		if earlier.Author == wire.AuthorFile || w.person.approved[earlier.Number] {
			vouched = earlier.Plan.Steps
		}
		if earlier.Author == wire.AuthorPerson {
			was, now := r.versions[j-1].Plan.Steps, earlier.Plan.Steps
			for _, s := range slices.Concat(was, now) {
				if !sameStep(was, now, s.ID) {
					edited = append(edited, s.ID)
				}
			}
		}
	}
	for _, s := range v.toCome() {
		if !sameStep(vouched, v.Plan.Steps, s.ID) && (repeats(s) || slices.Contains(edited, s.ID)) {
			return s.ID + " is a model's repeat, or a change to what a person edited"
		}
	}
	for _, id := range edited {
		if indexOf(vouched, id) >= 0 && indexOf(v.Plan.Steps, id) < 0 {
			return "it drops " + id + ", which a person edited"
		}
	}
	return ""
}

// checkAttempt judges a call at the moment that the workflow asks for it.
func (w *world) checkAttempt(a *attempt) {
	r := a.run
	if r.canceled {
		w.breach("P1", "a call starts in a canceled run", "%s", a)
	}
	if r.kind == wire.AgentWorkflow {
		if a.tool != nil && a.tool.Tool != "look" && a.tool.Tool != "peek" {
			w.breach("P1", "an agent calls a tool that it was not given", "%s", a)
		}
		return
	}
	a.version = w.latest(r)
	switch {
	case a.isAhead():
		w.checkAhead(a)
	case a.model != nil:
		if a.model.Task == wire.TaskLLM && a.nth == 1 {
			w.checkStart(r, a.model.Step, false, false)
		}
	case a.tool.Purpose != wire.PurposeStep && !isWrite(a.tool.Tool):
		w.saw("read", a.tool.Purpose)
	default:
		if u, ok := w.checkStart(r, a.tool.Step, a.nth == 1, w.allowedByRule(a)); ok {
			w.checkCall(a, u)
		}
	}
}

// checkAhead judges a call that is made before its turn, to fill in a change set.
func (w *world) checkAhead(a *attempt) {
	step, tool := "", plan.ToolLLM
	if a.tool != nil {
		step, tool = a.tool.Step, a.tool.Tool
	} else {
		step = a.model.Step
	}
	u, ok := findUnit(a.version.Plan, nil, step)
	if !ok || u.Tool != tool || isWrite(tool) || specs[tool].Confirm || w.sc.when != "writes" && w.sc.policy.count == 0 {
		w.breach("P1", "a call is made ahead that must wait for its turn", "%s", a)
	}
	if w.saw("read", "ahead"); u.item >= 0 {
		w.saw("read", "ahead, in a loop")
	}
}

func (w *world) checkChild(child *run) {
	step := child.id[len(child.parent.id)+1:]
	w.checkStart(child.parent, step[:strings.Index(step, "-")], false, false)
}

// checkStart judges whether a step may be running.
func (w *world) checkStart(r *run, id string, newCall, allowed bool) (unit, bool) {
	v := w.latest(r)
	if v == nil {
		w.breach("P1", "a call is in no plan", "%s %s", r.id, id)
		return unit{}, false
	}
	u, ok := findUnit(v.Plan, statesOf(r.status()), id)
	if !ok {
		w.breach("P1", "a call is in no plan", "version %d has no step %s", v.Number, id)
		return u, false
	}
	w.sawStep(u)
	how, why := w.cover(r, len(r.versions)-1)
	pastGate := false
	for i := range r.versions {
		earlier, _ := w.cover(r, i)
		pastGate = pastGate || earlier != ""
	}
	switch {
	case allowed:
	case writes(u.Step) && how == "":
		w.breach("P1", "a write has no approval", "%s, step %s of version %d: %s", r.id, id, v.Number, why)
	case writes(u.Step):
		w.saw("write covered by", how)
	case how != "", w.sc.when == "writes", pastGate && w.sc.when == "first":
	case pastGate || !v.Plan.Open || slices.ContainsFunc(r.versions, func(v *version) bool { return slices.Contains(w.person.gates, v.Number) }):
		w.breach("P1", "a step runs before its gate", "%s, step %s of version %d: %s", r.id, id, v.Number, why)
	case newCall:
		w.saw("read", "explore")
		if r.explored++; r.explored > w.sc.limits.Explore {
			w.breach("P1", "too many reads before the first gate", "%s made %d", r.id, r.explored)
		}
	}
	if u.top >= v.Frozen {
		w.checkOrder(r, v, u, id)
	}
	return u, true
}

func (w *world) checkOrder(r *run, v *version, u unit, id string) {
	// A revision has gone past the steps that it froze, whatever became of them.
	for _, name := range waitsFor(v.Plan.Steps, u.top) {
		if name == u.outer().ID {
			// A frozen step above still names an earlier step that had this id.
			continue
		}
		status := u.states[name].Status
		passed := status.Broken() && (indexOf(v.Plan.Steps, name) < v.Frozen || v.before[name].Status != "" && v.before[name].Status != plan.Pending)
		direct := slices.Contains(uses(u.outer()), name) || keepsPlace(u.outer()) || keepsPlace(v.Plan.Steps[indexOf(v.Plan.Steps, name)])
		refreshed := r.hadTurn[name] && !slices.Contains(uses(u.outer()), name)
		if direct && status != plan.Done && status != plan.Skipped && !passed && !refreshed {
			w.breach("P1", "a step runs out of order", "%s %s runs while %s is %s", r.id, id, name, status)
		}
	}
	for _, name := range uses(u.Step) {
		if _, state := u.named(name); state.Status == plan.Skipped || state.Status == plan.Pending || state.Status == plan.Running {
			w.breach("P1", "a step runs out of order", "%s %s uses %s, which is %s", r.id, id, name, state.Status)
		}
	}
	if !u.holds(u.When) || !u.holds(u.outer().When) {
		w.breach("P1", "a step runs though its when is false", "%s %s", r.id, id)
	}
}

// checkCall compares a tool call with its step.
func (w *world) checkCall(a *attempt, u unit) {
	in, p := a.tool, &w.person
	args, name := canonical(in.Args.JSON), callName(a.run.self(), in.Tool, in.Args.JSON)
	if in.Tool != u.Tool || args != u.args() {
		w.breach("P1", "a call differs from its step", "%s: the plan gives %s %s", a, u.Tool, u.args())
	}
	if specs[in.Tool].Confirm && (!w.sc.auto || w.needsFinance(in.Tool, in.Args.JSON)) && !p.confirmed[name] {
		w.breach("P1", "a call is not confirmed", "%s", a)
	}
	if in.Refresh {
		w.saw("read", "refresh")
	}
	if !isWrite(in.Tool) {
		return
	}
	if u.item >= 0 {
		a.item = encode(u.value("item"))
	}
	w.checkKey(a)
	if u.modelWrote() {
		w.saw("write", "holds a model's values")
		if !w.sc.auto && !p.confirmed[name] && len(w.shownAs(a)) == 0 && !w.allowedByRule(a) {
			w.breach("P1", "nobody saw a model's values", "%s", a)
		}
	}
	// A child that had its place in the ledger takes a hop and a task to hear of it.
	if at := p.canceledAt; a.nth == 1 && !at.IsZero() && w.now.Sub(at) > time.Second+2*w.sc.lag {
		w.breach("P1", "a child writes in a canceled run", "%s, %s after the cancellation", a, w.now.Sub(at))
	}
	if u.Require != "" && a.nth == 1 {
		w.checkRequire(a, u)
	}
}

func (w *world) checkRequire(a *attempt, u unit) {
	// slack covers the read's own time, and the tasks between it and the write.
	const slack = time.Minute
	name, _, _ := strings.Cut(u.Require, ".")
	source, state := u.named(name)
	met := meets(state.Result, u.Require)
	if specs[source.Tool].Effect == plan.Read {
		met = slices.ContainsFunc(w.readings, func(r reading) bool {
			return r.tool == source.Tool && r.args == canonical(state.Args) && meets(r.result, u.Require) && w.now.Sub(r.at) <= w.sc.limits.FreshFor.Std()+slack
		})
	}
	if !met {
		w.breach("P1", "a write's require is false or stale", "%s requires %s", a, u.Require)
	}
}

func (w *world) sawStep(u unit) {
	outer := u.outer()
	for feature, present := range map[string]bool{
		"needs": len(outer.Needs) > 0, "reference": stepName.Match(u.Args), "when": outer.When != "", "require": u.Require != "",
		"expect": u.Expect != "", "independent": u.Independent, "repeat": u.Repeat, "poll": u.Poll != nil, "open plan": u.plan.Open,
		"for_each": outer.ForEach != "" && outer.Tool != "", "for_each with a body": outer.Tool == "", "vars": strings.Contains(string(u.Args), "vars."),
	} {
		if present {
			w.saw("step", feature)
		}
	}
}
