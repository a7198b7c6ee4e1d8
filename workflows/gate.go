package workflows

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxFeedback bounds the revisions that people may ask the planner for.
	maxFeedback     = 5
	maxEdits        = 50
	maxPreviews     = 50
	maxPreviewBytes = 128 << 10
)

// A decision is a person's word on a version: an approve, reject or edit signal
// that the desk has accepted.
type decision struct {
	Signal   string          `json:"signal"`
	Version  int             `json:"version"`
	By       string          `json:"by,omitempty"`
	Feedback string          `json:"feedback,omitempty"`
	Plan     json.RawMessage `json:"plan,omitempty"`
}

// admit decides what a new version needs before it may run.
func (r *run) admit(ctx workflow.Context) {
	v, when := r.current(), r.Setup.Gate
	toCome := r.Facts.Nodes[v.Frozen:]
	r.noteMoves()
	explores := !r.Gated && v.Plan.Open && r.Explored+r.exploreCost(v, toCome) <= r.Setup.Limits.Explore
	switch {
	case r.Asked.PlanOnly && explores && len(toCome) > 0 && !r.Asked.Saved:
		r.Explored += r.exploreCost(v, toCome)
	case r.Asked.PlanOnly:
		r.stop(Completed, "the plan passed lint, and was not run")
	case r.Insist != "" || len(r.Moved) > 0:
		r.requestApproval(ctx)
	case r.Approved != 0 && when != wire.GateAlways && r.Facts.Uncovered == "":
		r.approve(ctx, Approval{Kind: wire.ByCarry, From: r.Approved, By: r.version(r.Approved).Approval.By})
	case !r.Gated && len(toCome) == 0:
	case when == wire.GateWrites && (!r.Gated || slices.ContainsFunc(toCome, func(n plan.Node) bool { return n.Write })):
		// The first write that is ready asks for the gate.
	case explores:
		r.Explored += r.exploreCost(v, toCome)
	default:
		r.requestApproval(ctx)
	}
}

// noteMoves works out which tools of the current version need a person to accept their new settings.
func (r *run) noteMoves() {
	v := r.current()
	r.Moved = movedTools(r.Setup.Settings, v.Plan.Steps[v.Frozen:], r.Moved)
}

// exploreCost returns the most reads that a version's steps to come can make. It
// is past any limit if they do anything but read a known number of times.
func (r *run) exploreCost(v *Version, toCome []plan.Node) int {
	const never = 1 << 30
	cost := 0
	for i, node := range toCome {
		steps, times := v.Plan.Steps[v.Frozen+i:][:1], 1
		if steps[0].ForEach != "" {
			steps, times = steps[0].Body(), steps[0].MaxItems
		}
		for _, step := range steps {
			if node.Write || step.Poll != nil || step.Require != "" || step.Tool == plan.ToolAgent || r.Setup.Tools[step.Tool].Routine != nil {
				return never
			}
			if !step.Computed() {
				cost += times
			}
		}
	}
	return cost
}

// requestApproval opens the gate on the current version, or auto-approves it.
func (r *run) requestApproval(ctx workflow.Context) {
	v := r.current()
	g := gate{Gate: Gate{Version: v.Number, Digest: v.Digest, Run: r.self(), Changes: r.Facts.Changes}}
	switch {
	case len(r.Moved) > 0:
		g.Why, g.NewSettings = describeMoves(r.Setup.Settings, r.Moved), offeredTo(r.Setup.Settings, r.Moved)
	case r.Insist != "":
		g.Why = r.Insist
	case r.Facts.NeedsPerson != "":
		g.Why = r.Facts.NeedsPerson
	case r.Setup.AutoApprove:
		r.tell(ctx, note{Passed: v.Digest})
		r.approve(ctx, Approval{Kind: wire.ByAuto})
		return
	case r.Facts.Uncovered != "":
		g.Why = r.Facts.Uncovered
	case r.Undoes != nil:
		g.Why = "an undo needs its own approval"
	case r.Approved != 0:
		g.Why = "every version is approved (approval.when is always)"
	case r.Setup.Gate == wire.GateWrites:
		g.Why = "the first write is next"
	default:
		g.Why = "no plan has been approved yet"
	}
	if r.Setup.Model == "" || r.Undoes != nil {
		g.NoFeedback = "there is no planner to revise this plan"
	} else if len(r.Feedback) >= maxFeedback {
		g.NoFeedback = fmt.Sprintf("the planner has revised the plan on feedback %d times, which is the most", maxFeedback)
	}
	r.preview(ctx, &g)
	if timeout := r.Setup.GateTimeout; timeout > 0 {
		g.Expires = workflow.Now(ctx).Add(timeout.Std())
	}
	r.Gated, r.dirty = true, true
	n := note{Open: &g}
	if r.Root != "" && len(encode(v)) <= keepInlineBytes {
		n.Version = v
	}
	r.tell(ctx, n)
}

// preview resolves the arguments of the writes whose inputs are all in, so that
// the approver sees values and not only expressions.
func (r *run) preview(ctx workflow.Context, g *gate) {
	size := 0
	for _, u := range r.sched.all() {
		known := !slices.ContainsFunc(u.node.Inputs, func(name string) bool { return !r.Tasks[u.resolve(name)].over() })
		if !u.node.Write || u.isGroup() || len(u.node.Inputs) == 0 || !known || r.Tasks[u.id].started() ||
			u.group != nil && !r.Tasks[u.group.id].active() {
			continue
		}
		in := r.prepareInput(u)
		in.When = nil
		call, ok := local[wire.Prepared](ctx, r, wire.Prepare, "preview "+u.id, in)
		if size += len(call.Args.JSON); !ok || size > maxPreviewBytes || len(g.Calls) == maxPreviews {
			return
		}
		if call.Args.JSON != nil {
			g.Calls = append(g.Calls, WriteStatus{Step: u.id, Tool: u.step.Tool, Args: call.Args.JSON})
			g.Hashes = append(g.Hashes, call.Hash)
		}
	}
}

// approve lets the current version run.
func (r *run) approve(ctx workflow.Context, approval Approval) {
	v := r.current()
	approval.At = workflow.Now(ctx)
	v.Approval, r.Approved, r.Gated, r.dirty = &approval, v.Number, true, true
	r.Before = nil
	if approval.Kind == wire.ByPerson || approval.Kind == wire.ByAdvance {
		r.Vouched, r.Owed, r.Insist = v.Number, slices.Clone(v.Plan.Claims), ""
		r.Progress++
	}
	accepted := acceptMoves(&r.Setup.Settings, r.Moved)
	r.Moved = nil
	record(ctx, fmt.Sprintf("version %d approved (%s)", v.Number, approval.Kind), wire.Record{
		Record: wire.RecordApproval, Version: v.Number, Digest: v.Digest, How: approval.Kind, By: approval.By, From: approval.From, Settings: accepted,
	})
}

// ownGate returns the gate at which this run's own version waits, if it does.
func (r *run) ownGate() *gate {
	return r.Desk.gate(func(g gate) bool { return g.Run == r.self() })
}

func (r *run) waiting() bool { return r.ownGate() != nil }

// watchGate ends the run when its gate expires.
func (r *run) watchGate(ctx workflow.Context) {
	g := *r.ownGate()
	if g.Expires.IsZero() || r.stopGateTimer != nil {
		return
	}
	var scope workflow.Context
	scope, r.stopGateTimer = workflow.WithCancel(r.interruptible)
	timer := workflow.NewTimerWithOptions(scope, max(0, g.Expires.Sub(workflow.Now(ctx))), workflow.TimerOptions{Summary: "the gate expires"})
	workflow.Go(r.base, func(ctx workflow.Context) {
		if timer.Get(ctx, nil) != nil {
			return
		}
		r.stopGateTimer, r.dirty = nil, true
		if own := r.ownGate(); own != nil && own.Version == g.Version && r.Decision == nil {
			r.stop(Expired, r.nobodyApproved(g.Version))
		}
	})
}

func (r *run) closeGate(ctx workflow.Context) {
	if r.stopGateTimer != nil {
		r.stopGateTimer()
		r.stopGateTimer = nil
	}
	if r.waiting() {
		r.tell(ctx, note{Close: true})
	}
}

// applyDecision acts on a person's word.
func (r *run) applyDecision(ctx workflow.Context) {
	d := r.Decision
	if d.Signal == SignalEdit {
		r.applyEdit(ctx, d)
		return
	}
	if d.Signal == SignalApprove {
		r.Seen = append(r.Seen, r.ownGate().Hashes...)
		r.approve(ctx, Approval{Kind: wire.ByPerson, By: d.By})
	} else {
		record(ctx, fmt.Sprintf("version %d rejected", d.Version), wire.Record{Record: wire.RecordRejection, Version: d.Version, By: d.By})
		r.Approved, r.Insist = 0, "it was revised on a person's feedback"
		if d.Feedback == "" {
			r.stop(Rejected, fmt.Sprintf("version %d was rejected%s", d.Version, by(d.By)))
		} else {
			r.Feedback = append(r.Feedback, fmt.Sprintf("On version %d: %s", d.Version, d.Feedback))
			r.Turn = &turn{Task: wire.TaskReplan}
			r.surprised(wire.Surprise{Kind: wire.LessonFeedback, From: d.Version, Found: d.Feedback})
		}
	}
	r.closeGate(ctx)
	r.Decision, r.dirty = nil, true
}

// applyEdit lets the calls in flight end, then makes a person's plan the next
// version. One that fails lint changes nothing.
func (r *run) applyEdit(ctx workflow.Context, d *decision) {
	if r.dispatchWoken(); r.editMustWait() {
		return
	}
	r.dirty = true
	faults, ok := r.edit(ctx, d.Plan, d.By)
	if !ok {
		return
	}
	outcome := editOutcome{Tools: r.Edited.Tools}
	if len(faults) > 0 {
		outcome.Refusal = "the edited plan does not pass lint:\n" + faults.Error()
	}
	r.Decision = nil
	r.tell(ctx, note{Edited: &outcome})
}

// edit makes a person's plan the next version, at its gate, unless it has faults.
// It returns false if the run stopped meanwhile.
func (r *run) edit(ctx workflow.Context, text json.RawMessage, name string) (plan.Findings, bool) {
	verdict, ok := r.check(ctx, wire.CheckInput{Author: wire.AuthorPerson, Text: text, Declared: r.Asked.Vars})
	if !ok || len(verdict.Faults) > 0 {
		return verdict.Faults, ok
	}
	verdict.Reason = "edited" + by(name)
	before := r.current().Number
	if !r.adopt(ctx, verdict, wire.AuthorPerson) {
		return nil, false
	}
	r.surprised(wire.Surprise{Kind: wire.LessonEdit, From: before, To: r.current().Number})
	r.Edited, r.Insist = verdict.Edited, "a person edited it"
	r.Edits = append(r.Edits, verdict.Edits...)
	r.Edits = r.Edits[max(0, len(r.Edits)-maxEdits):]
	r.closeGate(ctx)
	r.admit(ctx)
	return nil, true
}

// editMustWait is true while a step is under way that a new version cannot freeze.
// That includes one whose wait is over, but for which there is no slot yet.
func (r *run) editMustWait() bool {
	return r.busy > 0 || r.sched.holding > 0 || len(r.sched.woken) > 0 && !r.waiting()
}

// dispatchWoken goes on with the steps under way, unless the run is at its gate.
func (r *run) dispatchWoken() {
	if !r.waiting() {
		r.dispatch()
	}
}

func by(name string) string {
	if name == "" {
		return ""
	}
	return " by " + name
}
