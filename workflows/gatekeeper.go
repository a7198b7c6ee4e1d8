package workflows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxFeedback bounds the revisions that people may ask the planner for.
	maxFeedback = 5
	maxEdits    = 50
)

// A gatekeeper gets the run's own versions approved, and acts on people's decisions.
type gatekeeper struct {
	*execution
	// cancelTimer is set while the timer of an open gate runs.
	cancelTimer workflow.CancelFunc
}

// policy describes the current version to the gate's policy.
func (k *gatekeeper) policy() gate.Case {
	toCome := k.Lint.Nodes[k.current().Frozen:]
	return gate.Case{
		When: k.Setup.Gate, AutoApprove: k.Setup.AutoApprove, PlanOnly: k.Requested.PlanOnly, Saved: k.Requested.Saved, Undo: k.IsUndo,
		ByValue: k.Setup.ByValue(), ReachedGate: k.ReachedGate, Approved: k.Approved != 0,
		HasSteps: len(toCome) > 0, HasWrites: slices.ContainsFunc(toCome, plan.Node.Gated),
		OnlyOutbound: !slices.ContainsFunc(toCome, func(n plan.Node) bool { return n.Write }),
		NewSettings:  k.Offer.Describe(k.Setup.Settings), PersonRequired: k.PersonRequired,
		NoAutoApproval: k.Lint.NeedsPerson, NoCarryOver: k.Lint.Uncovered, Uncovered: k.whyAgain(),
	}
}

// whyAgain says why a plan that was approved needs another approval.
func (k *gatekeeper) whyAgain() string {
	switch {
	case k.current().Again == 0:
		return ""
	case k.version(k.current().Again).Approval == nil:
		return "the run was resumed, and its calls are not the same as at the last gate"
	case k.FactsChanged:
		return "the data that the run had read changed while the run waited, so these calls changed too. If you approve, they are sent with the values shown now"
	}
	return "these calls have values that were not shown at the previous approval"
}

// admit gives a new version what it needs before it may run.
func (k *gatekeeper) admit(ctx workflow.Context) {
	k.updateOffer()
	v, policy := k.current(), k.policy()
	reads, onlyReads := gate.CountReads(v.Plan.Steps[v.Frozen:], k.Lint.Nodes[v.Frozen:], k.Setup.Tools)
	policy.Explores = v.Plan.Open && onlyReads && k.Explored+reads <= k.Setup.Limits.Explore
	switch policy.Admit() {
	case gate.Ask:
		k.requestApproval(ctx)
	case gate.AskAtFirstWrite:
	case gate.Explore:
		k.Explored += reads
	case gate.CarryOver:
		last := k.version(k.Approved).Approval
		k.approve(ctx, Approval{Kind: wire.ByCarry, From: k.Approved, By: last.By, People: last.People, CallsOnly: last.CallsOnly})
	case gate.DoNotRun:
		k.stop(Completed, "the plan passed lint, and was not run")
	}
}

// updateOffer works out which tools of the current version need a person to accept their new settings.
func (k *gatekeeper) updateOffer() {
	k.Offer = gate.NewOffer(k.Setup.Settings, k.current().Plan.Steps[k.current().Frozen:], k.Offer)
}

// approveNextWrites gets an approval for the write that is blocked. It may first make
// some reads ahead, or let approved calls go, after which that write blocks again.
func (k *gatekeeper) approveNextWrites(ctx workflow.Context) {
	approved, uncovered := k.current().Approval != nil, k.uncovered
	if k.uncovered = false; approved && !uncovered {
		return
	}
	// An approval of the whole plan still leaves the calls that have a policy to be ruled on.
	toRule := approved && !k.current().Approval.CallsOnly && len(k.Setup.Policy.Digests) > 0
	if !k.Setup.ChangeSets || k.policy().Why() == "" && !toRule {
		if !approved || (versions{k.execution}).again(ctx) {
			k.requestApproval(ctx)
		}
		return
	}
	changes := projector{k.execution}
	got, ok := changes.project(ctx, wire.ProjectInput{ReadAhead: k.Setup.ByValue() || toRule, Origin: changes.origin()})
	switch {
	case !ok:
	case len(got.Reads) > 0:
		rereader{k.execution}.readAhead(ctx, got.Reads)
	case k.goAhead(got):
	case approved && len(got.Rulings) == 0 && k.steps.Defer(idsOf(got.Calls)):
		k.reschedule()
	case !approved || versions{k.execution}.again(ctx):
		k.openGate(ctx, &got)
	}
}

func idsOf(calls []wire.Offered) (ids []string) {
	for _, call := range calls {
		ids = append(ids, call.ID)
	}
	return ids
}

// requestApproval opens the gate on the current version, or passes it by auto-approval, unless it is approved already.
func (k *gatekeeper) requestApproval(ctx workflow.Context) {
	changes := projector{k.execution}
	switch v := k.current(); {
	case v.Approval != nil:
	case k.policy().Why() == "":
		link{k.execution}.send(ctx, message{Kind: passGate, Digest: v.Digest})
		k.approve(ctx, Approval{Kind: wire.ByAuto})
	case !k.Setup.ChangeSets:
		k.openGate(ctx, nil)
	default:
		if got, ok := changes.project(ctx, wire.ProjectInput{Origin: changes.origin()}); ok {
			k.openGate(ctx, &got)
		}
	}
}

// openGate opens a gate on the current version. got is nil in a run that does not use change sets.
func (k *gatekeeper) openGate(ctx workflow.Context, got *wire.Projected) {
	if got != nil && !k.renumberIfChanged(ctx, got.Changes) {
		return
	}
	v, policy := k.current(), k.policy()
	policy.Needs = got != nil && len(got.Needs) > 0
	g := &gate.Gate{
		Version: v.Number, Digest: v.Digest, Why: policy.Why(), Run: k.self(), Changes: k.Lint.Changes, Failures: k.Lint.Failures,
		NewSettings: k.Offer.Fingerprints(k.Setup.Settings),
	}
	if k.Setup.Model == "" || k.IsUndo {
		g.NoFeedback = "there is no planner to revise this plan"
	} else if len(k.Feedback) >= maxFeedback {
		g.NoFeedback = fmt.Sprintf("the planner has already revised the plan after feedback %d times, which is the limit", maxFeedback)
	}
	if got == nil {
		k.preview(ctx, g)
	} else {
		projector{k.execution}.keep(*got)
		g.Shown, g.Offered, g.Others, g.Needs = &got.Changes, got.Calls, got.Others, got.Needs
		g.Challenge = proof.Challenge(k.id, got.Execution, v.Number, v.Digest, got.Digest)
	}
	if timeout := k.Setup.GateTimeout; timeout > 0 {
		g.Expires = workflow.Now(ctx).Add(timeout.Std())
	}
	k.ReachedGate = true
	m := message{Kind: openGate, Gate: g}
	if k.Root != "" && len(encode(v)) <= keepInlineBytes {
		m.Version = v
	}
	link{k.execution}.send(ctx, m)
}

// renumberIfChanged is for a gate that a resume opens again. If it would show other calls than it did,
// it gets a new version number, so that an approval of the old ones cannot count. It returns false if the run stopped meanwhile.
func (k *gatekeeper) renumberIfChanged(ctx workflow.Context, changes wire.Changes) bool {
	v := k.current()
	if k.ShownAt != v.Number || bytes.Equal(encode(k.Shown), encode(changes)) || !hasChange(ctx, changeResumedGate) {
		return true
	}
	if v.Again == 0 {
		// The approvals of an earlier plan end with this one's first gate.
		k.Cover = nil
	}
	lint := k.Lint
	defer func() { k.Lint = lint }()
	return versions{k.execution}.again(ctx)
}

// approve lets the current version run.
func (k *gatekeeper) approve(ctx workflow.Context, approval Approval) {
	v := k.current()
	approval.At = workflow.Now(ctx)
	v.Approval, k.Approved, k.ReachedGate, k.Before = &approval, v.Number, true, nil
	if approval.Kind != wire.ByCarry && v.Again == 0 {
		k.Cover = nil
	}
	if approval.Kind == wire.ByPerson || approval.Kind == wire.ByAdvance {
		k.Vouched, k.RequiredClaims, k.PersonRequired = v.Number, slices.Clone(v.Plan.Claims), ""
		k.Progress++
	}
	if approval.Kind != wire.ByPerson {
		k.tell(ctx, Event{Kind: EventPass, Version: v.Number, Approval: &approval})
	}
	accepted := k.Offer.Accept(&k.Setup.Settings)
	k.Offer = nil
	record(ctx, fmt.Sprintf("version %d approved (%s)", v.Number, approval.Kind), wire.Record{
		Record: wire.RecordApproval, Version: v.Number, Digest: v.Digest, How: approval.Kind, By: approval.By, From: approval.From,
		Settings: accepted, Except: approval.Except, People: approval.People,
	})
}

// watchExpiry ends the run when its gate expires.
func (k *gatekeeper) watchExpiry(ctx workflow.Context) {
	g := *k.ownGate()
	if g.Expires.IsZero() || k.cancelTimer != nil {
		return
	}
	var scope workflow.Context
	scope, k.cancelTimer = workflow.WithCancel(k.interruptible)
	timer := workflow.NewTimerWithOptions(scope, max(0, g.Expires.Sub(workflow.Now(ctx))), workflow.TimerOptions{Summary: "the gate expires"})
	workflow.Go(k.base, func(ctx workflow.Context) {
		if timer.Get(ctx, nil) != nil {
			return
		}
		k.cancelTimer = nil
		k.wake()
		if own := k.ownGate(); own != nil && own.Version == g.Version && k.Decision == nil {
			k.stop(Expired, nobodyApproved(g.Version, k.Setup.GateTimeout))
		}
	})
}

func nobodyApproved(version int, timeout plan.Duration) string {
	return fmt.Sprintf("nobody approved version %d within %s", version, timeout)
}

func (k *gatekeeper) closeGate(ctx workflow.Context) {
	if k.cancelTimer != nil {
		k.cancelTimer()
		k.cancelTimer = nil
	}
	if k.ownGate() != nil {
		link{k.execution}.send(ctx, message{Kind: closeGate})
	}
}

// applyDecision acts on a person's decision. It returns false if that must wait for steps that are under way.
func (k *gatekeeper) applyDecision(ctx workflow.Context) bool {
	switch d := k.Decision; d.Kind {
	case gate.Edit:
		return k.applyEdit(ctx, d)
	case gate.Approve:
		k.applyApproval(ctx, d)
	default:
		k.reject(ctx, d)
	}
	k.closeGate(ctx)
	k.Decision = nil
	return true
}

func (k *gatekeeper) applyApproval(ctx workflow.Context, d *gate.Decision) {
	g := *k.ownGate()
	k.ShownCalls = append(k.ShownCalls, g.Hashes...)
	k.approve(ctx, Approval{Kind: wire.ByPerson, By: d.By, People: quorum.Voters(d.Votes), CallsOnly: k.Setup.ByValue(), Except: d.Except})
	if k.Setup.ChangeSets {
		k.newEpoch()
		projector{k.execution}.accept(ctx, g, d)
		rereader{k.execution}.refresh(ctx)
	}
}

func (k *gatekeeper) reject(ctx workflow.Context, d *gate.Decision) {
	record(ctx, fmt.Sprintf("version %d rejected", d.Version), wire.Record{Record: wire.RecordRejection, Version: d.Version, By: d.By, People: quorum.Voters(d.Votes)})
	k.Approved, k.PersonRequired = 0, "the model revised the plan after a person's feedback"
	if d.Feedback == "" {
		k.stop(Rejected, fmt.Sprintf("version %d was rejected%s", d.Version, by(d.By)))
		return
	}
	rereader{k.execution}.reopenLoops(ctx)
	k.Feedback = append(k.Feedback, fmt.Sprintf("On version %d: %s", d.Version, d.Feedback))
	k.PlannerTask = &plannerTask{Task: wire.TaskReplan, OnFeedback: true}
	k.noteSurprise(wire.Surprise{Kind: wire.LessonFeedback, From: d.Version, Found: d.Feedback})
}

// applyEdit lets the steps under way end, and then makes a person's plan the next version. One that fails lint changes nothing.
func (k *gatekeeper) applyEdit(ctx workflow.Context, d *gate.Decision) bool {
	if k.ownGate() == nil {
		executor{k.execution}.startReady()
	}
	if k.editMustWait() {
		return false
	}
	rereader{k.execution}.reopenLoops(ctx)
	if faults, ok := k.edit(ctx, d.Plan, d.Editor()); ok {
		outcome := editOutcome{Tools: k.Edited.Tools}
		if len(faults) > 0 {
			outcome.Refusal = "the edited plan does not pass lint:\n" + faults.Error()
		}
		k.Decision = nil
		link{k.execution}.send(ctx, message{Kind: editChecked, Edit: &outcome})
	}
	return true
}

// edit makes a person's plan the next version, at its gate, unless it has faults.
// It returns false if the run stopped meanwhile.
func (k *gatekeeper) edit(ctx workflow.Context, text json.RawMessage, editor wire.Person) (plan.Findings, bool) {
	versions, before := versions{k.execution}, k.current().Number
	verdict, ok := versions.check(ctx, wire.CheckInput{Author: wire.AuthorPerson, Text: text, Declared: k.Requested.Vars})
	if !ok || len(verdict.Faults) > 0 {
		return verdict.Faults, ok
	}
	if verdict.Reason = "edited" + by(editor.Name); !versions.adopt(ctx, verdict, wire.AuthorPerson, editor) {
		return nil, false
	}
	k.noteSurprise(wire.Surprise{Kind: wire.LessonEdit, From: before, To: k.current().Number})
	k.Edited, k.PersonRequired, k.Parties = verdict.Edited, "a person edited the plan", k.Parties.WithEditor(editor)
	k.Edits = append(k.Edits, verdict.Edits...)
	k.Edits = k.Edits[max(0, len(k.Edits)-maxEdits):]
	k.closeGate(ctx)
	k.admit(ctx)
	return nil, true
}

func by(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}
