package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// versions is what a walker knows of a run's plans.
type versions struct {
	// approved is the version whose approval may carry over, and reviewed the last
	// that a person wrote or approved.
	current, approved, reviewed *version
	edited                      edits
	// proposal is the last plan that passed lint, and proposer the planner's task
	// that it came of, if any. replied is the task of a reply yet to be linted.
	proposal          *wire.Verdict
	proposer, replied string
	// replanning is true from a replan's first call until its version, and feedback
	// while the replan is one that a person asked for.
	replanning, feedback bool
	rejections           int
	// fresh is true until an execution that a client started makes a version or a call.
	fresh, undoing bool
	// previewed holds the hashes of the calls that approvers saw, in a run with no change sets.
	previewed map[string]bool
}

type version struct {
	outline
	number         int
	digest, author string
	// first is true if it is the plan that its execution's input gave.
	first    bool
	approval *Approval
	rejected bool
	// uncovered gives the reason why an approval cannot carry over to it, and
	// needsPerson the reason why auto-approval cannot cover it.
	uncovered, needsPerson string
	previews               []string
	// cover holds the calls that people approved, for this version or for one that it goes on from.
	cover *cover
	// callsOnly is true if its approval covers nothing but those calls.
	callsOnly bool
	// private holds the steps whose results must not be sent to an outside service without approval.
	private map[string]bool
	// rewound holds the steps that have started afresh.
	rewound map[string]bool
	// delegates is true if a model writes the result of any step.
	delegates bool
}

func (w *walker) checked(v wire.Verdict) {
	if v.Plan != nil {
		w.proposal, w.proposer = &v, w.replied
	}
	w.replied = ""
}

// adopt makes the proposal the current version, which supersedes all before it.
func (w *walker) adopt(r wire.Record) {
	proposal, before := w.proposal, w.current
	if proposal == nil {
		w.unsupported(Approved, "version", "version %d has no plan that passed lint", r.Version)
		proposal = &wire.Verdict{Plan: &plan.Plan{}}
	}
	p := proposal.Plan
	v := &version{
		outline: newOutline(p, proposal.Frozen, w.setup.Tools),
		number:  r.Version, digest: p.Digest(), author: r.Author, first: w.fresh && before == nil,
		cover: newCover(), rewound: map[string]bool{},
	}
	if w.setup.ChangeSets {
		v.private = privateSteps(v.outline, w.setup.Tools)
	}
	if w.proposal != nil && v.digest != r.Digest {
		w.unsupported(Approved, "digest", "version %d is recorded as %s, but its plan has the digest %s", v.number, excerpt(r.Digest), v.digest)
	}
	steps := 0
	for _, step := range p.Steps {
		// A step that only computes a value does not count.
		steps += len(slices.DeleteFunc(append([]plan.Step{step}, step.Steps...), plan.Step.Computed))
		v.delegates = v.delegates || w.delegates(step) || slices.ContainsFunc(step.Steps, w.delegates)
	}
	if w.usage.Steps = max(w.usage.Steps, steps); w.limits != nil && steps > w.limits.MaxSteps {
		w.violate(w.here(), Bounded, "max_steps", "version %d has %d steps, and max_steps is %d", v.number, steps, w.limits.MaxSteps)
	}
	if w.proposer == wire.TaskReview {
		w.countReplan(false)
	}
	progress := w.progress()
	w.noteEditor(r)
	w.attribute(v, before, progress)
	if w.approved != nil {
		v.uncovered = checkCarryOver(w.approved.outline, v.outline, progress)
	}
	w.carry(v, proposal.Resumed, progress)
	w.current, w.proposal, w.proposer, w.replanning, w.feedback, w.fresh = v, nil, "", false, false, false
}

// renumber gives the current plan a new version, for a gate of its own. Its steps stay as they are.
func (w *walker) renumber(r wire.Record) {
	if w.current == nil || w.current.number != r.From || w.current.digest != r.Digest {
		w.unsupported(Approved, "version", "version %d is recorded as having the plan of version %d, which is not the current plan", r.Version, r.From)
		return
	}
	v := *w.current
	if v.approval != nil {
		v.uncovered, v.needsPerson = "", ""
	}
	v.number, v.first, v.approval, v.callsOnly = r.Version, false, nil, false
	w.current, w.fresh = &v, false
}

// attribute settles who wrote a version, and so whether it needs a person.
func (w *walker) attribute(v, before *version, progress stepStates) {
	// A plan that is checked again, after a resume or a change of tools, keeps its author.
	again := before != nil && before.author == v.author
	resumedWithPlan := w.fresh && w.asked != nil && w.asked.input.Resume != "" && w.asked.input.Plan != nil
	switch {
	case w.proposer != "":
		v.author = wire.AuthorModel
	// A large undo has a version for each of its parts.
	case v.author == wire.AuthorFile && (v.first || w.undoing):
		if w.reviewed = v; w.undoing {
			w.exceptions = exceptions{}
		}
	case v.author == wire.AuthorPerson && before == nil && resumedWithPlan:
	case v.author == wire.AuthorPerson && before != nil && (again || resumedWithPlan || w.wasEdited(before.number)):
		w.edited = w.edited.plus(before.Plan, v.Plan, w.setup.Tools)
	case !again:
		w.unsupported(Approved, "author", "version %d is said to be by the %s, but no reply, input or edit gave it", v.number, excerpt(v.author))
		v.author = wire.AuthorModel
	}
	if v.author == wire.AuthorModel {
		reviewed := &plan.Plan{}
		if w.reviewed != nil {
			reviewed = w.reviewed.Plan
		}
		v.needsPerson = checkAutoApproval(reviewed, v.outline, w.edited, progress)
	}
}

func (w *walker) reject() {
	if w.current != nil {
		w.current.approval, w.current.callsOnly, w.current.rejected = nil, false, true
	}
	w.approved, w.feedback = nil, true
	w.rejections++
}

// approve lets the current version run, if the events bear the record out.
func (w *walker) approve(r wire.Record) {
	v := w.current
	var approval *Approval
	var given *decision
	var fault string
	switch {
	case v == nil || v.number != r.Version:
		fault = "it is not the current version"
	case v.digest != r.Digest:
		fault = "the approval is for another plan"
	case v.rejected:
		fault = "it had been rejected"
	case r.How == wire.ByPerson:
		if given, fault = w.personsApproval(v, r); given != nil {
			approval = given.approval
		}
	case r.How == wire.ByAuto:
		approval, fault = w.autoApproval(), v.needsPerson
		if approval == nil {
			fault = "the input did not ask for auto_approve"
		}
	case r.How == wire.ByCarry:
		approval, fault = w.carriedApproval(v)
	case r.How == wire.ByAdvance:
		approval, fault = w.advanceApproval(v)
	default:
		fault = "there is no such way to approve"
	}
	if fault != "" {
		w.unsupported(Approved, "approval", "version %d is recorded as approved (%s), but %s", r.Version, excerpt(r.How), fault)
		return
	}
	if r.How == wire.ByCarry {
		v.cover, v.callsOnly = w.approved.cover, w.approved.callsOnly
	} else if given != nil {
		w.accept(v, given)
	}
	v.approval, w.approved = approval, v
	w.acceptSettings(r)
	if r.How == wire.ByPerson || r.How == wire.ByAdvance {
		w.reviewed = v
		if w.previewed == nil {
			w.previewed = map[string]bool{}
		}
		for _, hash := range v.previews {
			w.previewed[hash] = true
		}
	}
}

// accept takes what a person decided of the calls of a change set.
func (w *walker) accept(v *version, d *decision) {
	if v.callsOnly = w.setup.ChangeSets && w.setup.Gate == wire.GateWrites; d.shown == nil {
		// The change set cannot be read, so it is also unknown which exceptions the approval lifts.
		v.cover.unread, w.exceptions = true, exceptions{}
		return
	}
	v.cover.add(*d.shown, v.number, d.approval)
	w.exceptions = w.exceptions.after(d)
	// A write that was held back stays so only if this gate showed it as if it repeated nothing.
	maps.DeleteFunc(w.heldBack, func(hash string, _ *changeset.Earlier) bool {
		grants := v.cover.grants[hash]
		return len(grants) == 0 || grants[len(grants)-1].earlier != nil
	})
}

func (w *walker) autoApproval() *Approval {
	if w.auto == nil {
		return nil
	}
	approval := *w.auto
	approval.At = w.event.Time
	return &approval
}

func (w *walker) carriedApproval(v *version) (*Approval, string) {
	switch {
	case w.approved == nil || w.approved == v:
		return nil, "no earlier approval stands"
	case w.setup.Gate == wire.GateAlways:
		return nil, "approval.when is always"
	case v.uncovered != "":
		return nil, v.uncovered
	}
	approval := *w.approved.approval
	approval.How, approval.From = wire.ByCarry, cmp.Or(approval.From, w.approved.number)
	return &approval, ""
}

func (w *walker) advanceApproval(v *version) (*Approval, string) {
	if w.asked == nil || !v.first || w.asked.input.Approved == nil {
		return nil, "the input holds no approval of it"
	}
	in := w.asked.input
	if in.Approved.Digest != v.digest {
		return nil, "the input's approval names another digest"
	}
	for _, name := range slices.Concat(v.writeTools...) {
		if !slices.Contains(in.ApprovedWrites, name) {
			return nil, name + " was not a write when the approval was given"
		}
	}
	approver := wire.Person{Name: in.Approved.By}
	if w.requester.Proven {
		approver = w.requester
	}
	return &Approval{How: wire.ByAdvance, By: approver.Name, People: []wire.Person{approver}, Identity: w.asked.Identity, Via: "input", At: w.event.Time}, ""
}

func (w *walker) delegates(step plan.Step) bool {
	return w.setup.Tools[step.Tool].Routine != nil || step.Tool == plan.ToolLLM || step.Tool == plan.ToolAgent || step.Tool == plan.ToolSubplan
}

// node returns what a step of the current version refers to.
func (w *walker) node(top, inner string) plan.Node {
	v := w.current
	i, ok := v.index[top]
	if !ok {
		return plan.Node{}
	}
	if j := slices.IndexFunc(v.Plan.Steps[i].Body(), func(s plan.Step) bool { return s.ID == inner }); j >= 0 && j < len(v.nodes[i].Body) {
		return v.nodes[i].Body[j]
	}
	return v.nodes[i]
}
