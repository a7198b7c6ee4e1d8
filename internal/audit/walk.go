package audit

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/plan"
)

// An inheritance is what holds in a run apart from its plan. A child takes its
// parent's, as the parent's events show it, and never what its own input says.
type inheritance struct {
	// self is the workflow id of a child, and empty in the root.
	self  string
	setup wire.Setup
	// limits is nil until a setup has been seen.
	limits *plan.Limits
	// auto is set if the input asked for auto-approval.
	auto      *Approval
	startedAt time.Time
	// editedTools are those of the writes that people had edited when a child began.
	editedTools []string
	// held are the fingerprints of the settings that the run may call its tools with.
	held       map[string]string
	exceptions exceptions
	parties
	// epoch counts the undos, each of which starts usage afresh.
	epoch int
}

// A walker follows one line of a run's executions, and rebuilds what the run
// knew at each event.
type walker struct {
	*family
	inheritance
	exec  *member
	event history.Event
	// asked is the execution whose input a client gave.
	asked *member
	// beforeUndo is what a resume goes back to, if the undo since came to nothing.
	beforeUndo *walker
	agent      bool
	inbox      *inbox
	// due are the answers that a child is yet to be given.
	due []*answer

	versions
	steps map[string]*step
	// reads holds the attempts of read steps, by their hash.
	reads map[string][]*call
	// replies holds the models' replies to llm calls, by the hash of the call.
	replies map[string][]wire.Value
	// choice picks the result that a step with no call of its own took, where the events leave
	// that open. The likeliest is 0. choices is the most that any llm step has.
	choice, choices int
	// decoded is an empty scope that keeps the large results that its copies have decoded.
	decoded plan.Scope
	found   addresses
	// heldBack maps the hashes of the writes that workers kept back to the earlier writes that they would repeat.
	heldBack map[string]*changeset.Earlier

	// projectedIn is the execution that made the last change set. testers evaluate, by tool, the rules over its `calls`.
	projectedIn string
	testers     map[string]ruleTester

	calls     []*call
	inFlight  map[int64]*call
	justEnded []*call
	retries   map[callID]int
	spawns    []*spawn
	// awaited maps the activities that wait for a child to that child's workflow id.
	awaited map[int64]string
	replans []replan
	usage   Usage
}

// walkAll walks every line of a run, and then its children, which need to know
// all that people told the root.
func (a *auditor) walkAll(seed *history.Execution, from inheritance) []*walker {
	if from.self == "" && isChild(seed) {
		a.miss(Place{Run: seed.Parent.WorkflowID, Execution: seed.Parent.RunID}, "history", "the history of the parent of %s is missing", seed.WorkflowID)
		a.gaps = append(a.gaps, gap{run: seed.WorkflowID})
	}
	f := a.gather(seed)
	var walkers []*walker
	for _, line := range f.lines() {
		w := &walker{
			family: f, inheritance: from, inbox: &inbox{}, steps: map[string]*step{},
			reads: map[string][]*call{}, replies: map[string][]wire.Value{}, retries: map[callID]int{},
			decoded: plan.Scope{}.Cached(), found: addresses{urls: map[string]bool{}}, heldBack: map[string]*changeset.Earlier{},
		}
		if from.self == "" {
			a.inboxes = append(a.inboxes, w.inbox)
		} else {
			w.due, w.edited.tools = a.answersFor(from.self), from.editedTools
		}
		for _, m := range line {
			w.walk(m)
		}
		walkers = append(walkers, w)
	}
	for _, w := range walkers {
		for _, s := range w.spawns {
			s.walker = w.follow(s)
		}
	}
	return walkers
}

// each visits a walker and those of all its descendants.
func (w *walker) each(visit func(*walker)) {
	visit(w)
	for _, s := range w.spawns {
		if s.walker != nil {
			s.walker.each(visit)
		}
	}
}

func (w *walker) walk(m *member) {
	w.exec, w.inFlight, w.awaited = m, map[int64]*call{}, map[int64]string{}
	w.agent = w.agent || readsOnly(m.Type)
	if w.self == "" && (m.Previous == "" || w.asked == nil) {
		w.begin(m)
	}
	for _, e := range m.Events {
		if w.ctx.Err() != nil || !w.horizon.IsZero() && e.At.After(w.horizon) {
			break
		}
		w.event = e
		for len(w.due) > 0 && !w.due[0].At.After(e.At) {
			w.apply(w.due[0])
			w.due = w.due[1:]
		}
		w.handle(e)
	}
	w.closeOpenCalls(m)
}

// begin takes up an execution that a client started: a run, a resume or an undo.
func (w *walker) begin(m *member) {
	w.asked, w.limits, w.auto, w.fresh = m, nil, nil, true
	if m.input.AutoApprove {
		w.auto = &Approval{How: wire.ByAuto, Identity: m.Identity, Via: "input"}
	}
	if b, v := w.beforeUndo, w.current; m.input.Resume != "" && b != nil && v != nil && v.Plan != nil && (v.rejected || len(v.Plan.Steps) == 0) {
		w.versions, w.steps, w.startedAt, w.usage, w.epoch, w.beforeUndo = b.versions, b.steps, b.startedAt, b.usage, b.epoch, nil
		w.fresh, w.exceptions, w.parties = true, b.exceptions, b.parties
	}
	if m.input.Undo != "" {
		if w.beforeUndo == nil || w.approved != nil {
			w.beforeUndo = new(*w)
		}
		w.epoch++
		w.versions, w.steps, w.startedAt, w.usage = versions{fresh: true, undoing: true}, map[string]*step{}, time.Time{}, Usage{}
		w.inbox.pastFirstGate = true
	}
	if in := m.input; in.Resume == "" {
		if w.parties = (parties{requester: wire.Person{Name: in.By}}); in.By == "" && in.Approved != nil {
			w.requester.Name = in.Approved.By
		}
	}
}

func (w *walker) handle(e history.Event) {
	switch e.Kind {
	case history.Task:
		if w.startedAt.IsZero() {
			w.startedAt = e.Time
		}
		for _, c := range w.justEnded {
			c.seen = e.At
		}
		w.justEnded = nil
	case history.Signal, history.Update:
		if w.self == "" {
			w.receive(e)
		}
	case history.Local:
		w.localResult(e)
	case history.SideEffect:
		var record wire.Record
		// The workflow also notes its run id, as a string.
		if json.Unmarshal(e.Data, new(string)) != nil && w.decode(&record) {
			w.record(record)
		}
	case history.Scheduled:
		w.scheduled(e)
	case history.Began, history.Abandoned, history.Ended:
		w.progressed(e)
	case history.ChildAsked:
		if e.Name != wire.NotifyWorkflow {
			w.spawned(e)
		}
	case history.ChildStarted, history.ChildEnded:
		w.childMoved(e, e.Child.WorkflowID)
	}
}

func (w *walker) localResult(e history.Event) {
	var (
		setup      wire.Packed[wire.Setup]
		checked    wire.Packed[wire.Verdict]
		prepared   wire.Prepared
		batch      []wire.Prepared
		items      wire.Items
		computed   wire.Computed
		identified wire.Identified
		projected  wire.Packed[wire.Projected]
		values     = make([]wire.Value, 1)
	)
	switch {
	case e.Name == wire.LoadSetup && w.decode(&setup):
		w.configure(setup.Value)
	case e.Name == wire.Check && w.decode(&checked):
		w.checked(checked.Value)
	case e.Name == wire.Prepare && w.decode(&prepared):
		w.prepared(prepared)
	case e.Name == wire.PrepareBatch && w.decode(&batch):
		for _, call := range batch {
			w.prepared(call)
		}
	case e.Name == wire.Identify && w.decode(&identified) && identified.Valid:
		w.identified[identified.Proof] = identified
	case e.Name == wire.Project && w.decode(&projected):
		w.projected(projected.Value)
	case e.Name == wire.Compute && w.decode(&computed):
		w.computed(computed)
	case e.Name == wire.ListItems && w.decode(&items):
		w.listed(items)
	case e.Name == wire.Collect && w.decode(&values[0]), e.Name == wire.Archive && w.decode(&values):
		w.require(w.here(), values...)
	}
}

// configure takes the config as a worker gave it. Only a run's first, before any
// call of that execution, sets the limits.
func (w *walker) configure(setup wire.Setup) {
	w.addSettings(setup.Settings.Tools)
	if setup.Gate == "" || w.self != "" || !w.fresh {
		w.setup.Tools, w.setup.Rules, w.setup.Settings = setup.Tools, setup.Rules, setup.Settings
		return
	}
	w.setup, w.limits = setup, lowered(setup.Limits, w.asked.input.Limits)
}

func (w *walker) record(r wire.Record) {
	switch r.Record {
	case wire.RecordVersion:
		if r.From != 0 {
			w.renumber(r)
		} else {
			w.adopt(r)
		}
	case wire.RecordRequester:
		w.requested(r)
	case wire.RecordRewind:
		w.rewind(r.Steps)
	case wire.RecordApproval:
		w.approve(r)
	case wire.RecordRejection:
		w.reject()
	case wire.RecordGate:
		w.inbox.open(r, w.event.At, w.setup.Model != "" && !w.undoing && w.rejections < maxFeedback)
	case wire.RecordQuestion:
		w.inbox.questions = append(w.inbox.questions, &question{Record: r})
	case wire.RecordAnswer:
		w.answered(r)
	case wire.RecordReplan:
		w.countReplan(true)
	}
}

// decode reads the payload of the current event. One that cannot be read is a gap.
func (w *walker) decode(into any) bool {
	err := json.Unmarshal(w.event.Data, into)
	switch {
	case w.event.Opaque:
		w.miss(w.here(), "payload", "the payload is not plain JSON")
	case err != nil:
		w.miss(w.here(), "payload", "the payload cannot be read: %s", excerpt(err.Error()))
	default:
		return true
	}
	w.gaps = append(w.gaps, gap{w.id, w.event.At})
	return false
}

func (w *walker) here() Place {
	runID, _ := w.owner(w.exec, w.event.ID)
	return Place{w.id, runID, w.event.ID}
}

// unsupported reports a claim, in the current event, that earlier events do not bear out.
func (w *walker) unsupported(promise, check, format string, args ...any) {
	w.suspect(w.here(), w.event.At, promise, check, format, args...)
}

// seq orders the things that happen at one time.
func (a *auditor) seq() int {
	a.lastSeq++
	return a.lastSeq
}
