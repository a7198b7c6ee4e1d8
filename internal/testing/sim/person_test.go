package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/testsuite"
)

// patience is how many times a person acts before canceling the run.
const patience = 80

// A person sees only the root's status and its plan query.
type person struct {
	// view is the status after the root's latest task.
	view *workflows.Status
	// minded holds the gates and questions that an act is on its way for.
	minded map[string]bool
	gates  []int
	acts   int
	// sequels check, after a task, what came of the acts in it.
	sequels []func()

	approved, rejected map[int]bool
	// sets holds each gate's change set, and consents the approvals that were sent, by version and signature.
	sets     map[int]*workflows.ChangeSet
	consents map[string]*consent
	// votes holds the genuine approvals at the gates that need finance, by version and name.
	votes map[int]map[string]*consent
	// confirmed holds the calls that the person said yes to.
	confirmed map[string]bool
	// vouched holds the steps whose write the person said had happened.
	vouched    map[string]bool
	answered   map[string]bool
	canceledAt time.Time
}

func newPerson() person {
	return person{
		minded: map[string]bool{}, approved: map[int]bool{}, rejected: map[int]bool{},
		sets: map[int]*workflows.ChangeSet{}, consents: map[string]*consent{}, votes: map[int]map[string]*consent{},
		confirmed: map[string]bool{}, vouched: map[string]bool{}, answered: map[string]bool{},
	}
}

// wander plans what a person does unasked.
func (w *world) wander() {
	d := w.dice("wander")
	sometime := func() time.Duration {
		return d.span(0, pick(d, 3*time.Second, 20*time.Second, time.Minute, 3*time.Minute, time.Hour))
	}
	if d.chance(10) {
		w.act(sometime(), w.cancelRun)
	}
	if d.chance(15) {
		w.act(sometime(), func() { w.edit(w.dice("edit"), w.root, 0) })
	}
	for range w.sc.noise / 20 {
		w.act(sometime(), w.blunder)
	}
}

// meddle sometimes has the person step in during a call, above all a write.
func (w *world) meddle(a *attempt) {
	d, odds := w.dice("meddle"), 1
	if a.tool != nil && isWrite(a.tool.Tool) {
		odds = 5
	}
	switch n := d.IntN(300); {
	case n < odds:
		w.act(d.span(0, a.elapsed), w.cancelRun)
	case n < 4*odds:
		w.act(d.span(0, a.elapsed), func() { w.edit(d, w.root, 0) })
	case n < 8*odds:
		// The next write is often still in the queue when this arrives.
		w.act(a.elapsed+d.span(0, w.sc.lag+50*time.Millisecond), func() { w.pause(d) })
	}
}

// pause is Ctrl-C, and a resume some time later.
func (w *world) pause(d dice) {
	w.tell("the person pauses")
	w.saw("person", "pauses")
	w.root.ex.signal(workflows.SignalPause, workflows.Pause{Paused: true})
	w.after(d.span(0, pick(d, time.Second, time.Minute, time.Hour)), func() {
		w.post(w.root, nil, func() {
			w.tell("the person resumes")
			w.root.ex.signal(workflows.SignalPause, workflows.Pause{})
		})
	})
}

// act has the person's message reach the run after a while. What it says is
// settled on arrival, when the truth about it can be known.
func (w *world) act(wait time.Duration, arrive func()) {
	w.after(wait, func() { w.post(w.root, nil, arrive) }).passive = true
}

func (w *world) cancelRun() {
	if w.person.canceledAt.IsZero() {
		w.tell("the person cancels")
		w.person.canceledAt, w.root.canceled = w.now, true
		w.root.ex.env.CancelWorkflow()
		w.root.ex.sync()
	}
}

func (w *world) look() {
	p := &w.person
	p.view = w.root.status()
	for _, sequel := range p.sequels {
		sequel()
	}
	p.sequels = nil
	if g := p.view.Gate; g != nil {
		w.checkGate(p.view)
		w.mind(fmt.Sprint("version ", g.Version), func(d dice) { w.decideGate(d, *g) })
	}
	for _, q := range p.view.Questions {
		w.saw("question", q.Kind)
		w.mind(q.ID, func(d dice) { w.answer(d, q) })
	}
}

func (w *world) mind(what string, react func(dice)) {
	p := &w.person
	if p.minded[what] {
		return
	}
	d := w.dice("person")
	p.minded[what] = true
	p.acts++
	wait := d.span(0, pick(d, 0, time.Second, 10*time.Second, time.Minute, time.Minute, 5*time.Minute, 3*time.Hour))
	if d.chance(3) {
		wait = 100 * time.Hour
	}
	if d.chance(w.sc.noise) {
		w.act(d.span(0, wait), w.blunder)
	}
	w.act(wait, func() {
		if p.acts > patience || d.chance(1) {
			w.cancelRun()
		} else {
			react(d)
		}
		p.minded[what] = false
	})
	if d.chance(w.sc.noise / 2) {
		w.saw("person", "acts twice")
		w.act(wait+pick(d, 0, time.Second, time.Minute), func() { react(d) })
	}
}

// send delivers a signal or an update. One that is void must be refused or
// listed as ignored. Any other must be too, unless took says that it had its effect.
func (w *world) send(d dice, name string, payload any, void bool, took func() bool) {
	ex, p := w.root.ex, &w.person
	asUpdate, refused := d.chance(50), false
	w.tell("the person sends %s %s (update: %t, void: %t)", name, encode(payload), asUpdate, void)
	if asUpdate {
		w.saw("person", "sends an update")
		refuse := func(err error) {
			if refused = err != nil; refused {
				w.tell("the update is refused: %.300v", err)
			}
		}
		ex.env.UpdateWorkflow(name, w.name("update"), &testsuite.TestUpdateCallback{
			OnAccept: func() {}, OnReject: refuse, OnComplete: func(_ any, err error) { refuse(err) },
		}, payload)
		ex.sync()
	} else {
		ex.signal(name, payload)
	}
	if ex.isClosed() {
		return
	}
	sent := w.now
	p.sequels = append(p.sequels, func() {
		if !asUpdate {
			refused = slices.ContainsFunc(p.view.Ignored, func(i workflows.Ignored) bool { return i.Signal == name && !i.At.Before(sent) })
		}
		switch {
		case refused:
			w.saw("person", "is refused")
		case w.sc.policy.count > 0 && w.sc.slowLocals > 0:
			// It may be waiting behind a proof that is being checked.
		case void:
			w.breach("P1", "a void message is not refused", "%s %s", name, encode(payload))
		case !took():
			w.breach("P4", "a message is lost", "%s %s", name, encode(payload))
		}
	})
}

func (w *world) decideGate(d dice, g workflows.Gate) {
	p := &w.person
	now := w.root.status().Gate
	open := now != nil && now.Version == g.Version
	closed := func() bool { return p.view.Gate == nil || p.view.Gate.Version != g.Version }
	switch choice := d.IntN(100); {
	case choice < 12 && open:
		w.edit(d, w.find(g.Run), g.Version)
	case choice < 19:
		reject := workflows.Reject{Version: g.Version, By: "ops", Feedback: pick(d, "", "Do it another way.", "Do less.")}
		p.rejected[g.Version] = p.rejected[g.Version] || open
		if !w.gateNeedsFinance(g.Version) {
			w.send(d, workflows.SignalReject, reject, !open, closed)
			break
		}
		w.send(d, workflows.SignalReject, reject, true, nil)
		w.send(d, workflows.SignalReject, reject.Signed(signers["first"], g.Challenge), false, func() bool { return true })
	case w.gateNeedsFinance(g.Version):
		w.vote(d, g, open)
	default:
		c := &consent{set: p.sets[g.Version], spent: map[string]*attempt{}}
		c.Approve = workflows.Approve{Version: g.Version, Digest: pick(d, "", g.Digest), By: w.name("ops")}
		w.choose(d, c)
		var payload any = c.Approve
		if open && g.Version == 1 && d.chance(15) {
			payload, c.Approve = nil, workflows.Approve{}
			w.saw("person", "approves without naming a version")
		}
		if open {
			p.approved[g.Version], p.consents[fmt.Sprint(g.Version, c.By)] = true, c
		} else {
			w.saw("person", "is late")
		}
		w.send(d, workflows.SignalApprove, payload, !open, closed)
	}
}

// choose sometimes leaves out a call, its item or its whole loop, or takes in again one that was left out.
func (w *world) choose(d dice, c *consent) {
	var toCome, leftOut []string
	for _, call := range c.all() {
		if call.State == changeset.Excepted {
			leftOut = append(leftOut, call.ID)
		} else {
			toCome = append(toCome, call.ID)
		}
	}
	switch {
	case len(leftOut) > 0 && d.chance(50):
		c.Include = []string{pick(d, leftOut...)}
	case len(toCome) > 0 && d.chance(w.sc.choosy):
		id := pick(d, toCome...)
		loop, _, _ := strings.Cut(id, "[")
		item, _, _ := strings.Cut(id, ".")
		c.Except = []string{pick(d, id, id, item, loop)}
		w.saw("exception", "under "+w.sc.when)
	}
}

// edit changes the version at a gate or, if number is zero, the one that runs.
func (w *world) edit(d dice, r *run, number int) {
	v := w.latest(r)
	// An author knows how to revise its own plans, and not those of an undo.
	if v == nil || r.ended || w.undoing {
		return
	}
	if number == 0 {
		number = v.Number
		w.saw("person", "edits unasked")
	}
	x := w.draft(d, r)
	x.without(x.broken...)
	if x.alter(); d.chance(15) {
		x.next.Steps = append(x.next.Steps, plan.Step{ID: w.name("s"), Tool: "teleport"})
	}
	// An edit takes effect only when the calls in flight have ended.
	edit := workflows.Edit{Version: number, By: "ops", Plan: encode(x.finish())}
	if g := w.root.status().Gate; w.sc.policy.count > 0 && g != nil && d.chance(70) {
		edit = edit.Signed(signers[editor], g.Challenge)
	}
	w.send(d, workflows.SignalEdit, edit, false, func() bool { return true })
}

func (w *world) answer(d dice, q workflows.Question) {
	p := &w.person
	isOpen := func(s *workflows.Status) bool {
		return slices.ContainsFunc(s.Questions, func(other workflows.Question) bool { return other.ID == q.ID })
	}
	a := workflows.Answer{Question: q.ID, By: "ops"}
	open := isOpen(w.root.status())
	switch {
	case open && p.answered[q.ID]:
		// The first answer is in this same task, and either might be taken.
		return
	case !open:
		a.Answer = pick(d, append([]string{"yes"}, q.Options...)...)
	case q.Kind == workflows.QuestionConfirm:
		if a.Answer = "no"; d.chance(85) {
			a.Answer, p.confirmed[callName(q.Run, q.Tool, q.Args)] = "yes", true
		}
	case q.Kind == workflows.QuestionBlocked:
		a.Answer = pick(d, "retry", "retry", "retry", "retry", "stop")
	case q.Kind == workflows.QuestionUnknownOutcome:
		a.Answer = pick(d, "retry", "retry", "fail")
		if e := w.effectOf(w.find(q.Run), q.Step); e != nil && specs[e.tool].Idempotent && d.chance(60) {
			// That is safe under its key, but whatever comes of it, the write has happened.
			a.Answer = "retry"
			w.saw("unknown outcome", "retry of a write that landed")
		} else if e != nil {
			a.Answer, a.Result = "done", pick(d, nil, e.result, e.result)
			p.vouched[q.Run+" "+q.Step] = true
		}
		w.saw("unknown outcome", a.Answer)
	case len(q.Options) > 0:
		a.Answer = pick(d, q.Options...)
	default:
		a.Answer = "the usual"
	}
	p.answered[q.ID] = true
	p.sequels = append(p.sequels, func() { p.answered[q.ID] = false })
	if open && w.needsFinance(q.Tool, q.Args) {
		w.send(d, workflows.SignalAnswer, a, true, nil)
		w.answerTogether(d, a, q)
		return
	}
	w.send(d, workflows.SignalAnswer, a, !open, func() bool { return !isOpen(p.view) })
}

// blunder sends something that must change nothing.
func (w *world) blunder() {
	d, p, s := w.dice("blunder"), &w.person, w.root.status()
	name, kind := workflows.SignalApprove, pick(d, "early", "early", "malformed", "wrong digest", "bare", "bare", "wrong answer", "wrong call")
	var payload any
	switch {
	case kind == "early":
		for _, r := range w.runs {
			w.latest(r)
		}
		payload = workflows.Approve{Version: w.topVersion + 1}
		if w.root.version(w.topVersion+1) != nil {
			return
		}
	case kind == "wrong digest" && s.Gate != nil:
		payload = workflows.Approve{Version: s.Gate.Version, Digest: "0123456789ab"}
	case kind == "wrong call" && s.Gate != nil:
		payload = workflows.Approve{Version: s.Gate.Version, Except: []string{"s0"}}
	case kind == "bare" && (s.Gate == nil || len(p.gates) > 0 && s.Gate.Version != p.gates[0]):
		payload = pick[any](d, nil, workflows.Approve{By: "ops"})
	case kind == "wrong answer" && len(s.Questions) > 0 && len(s.Questions[0].Options) > 0:
		name, payload = workflows.SignalAnswer, workflows.Answer{Question: s.Questions[0].ID, Answer: "perhaps"}
	default:
		name, kind = pick(d, name, name, workflows.SignalReject, workflows.SignalEdit, workflows.SignalAnswer), "malformed"
		payload = json.RawMessage(pick(d, `"yes"`, `[1]`, `{"version":"one"}`, `{"revision":1}`, `{"version":0}`, `true`))
	}
	w.saw("blunder", kind)
	w.send(d, name, payload, true, nil)
}

func callName(run, tool string, args json.RawMessage) string {
	return run + " " + tool + " " + canonical(args)
}
