package sim

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// This file has the person resume or undo a run that has ended, and judges the undo.

// undoTool reverses a write of put, sync or pay, by the id that the write returned.
const undoTool = "revert"

func undoOf(tool string) *plan.Undo {
	return &plan.Undo{Tool: undoTool, Args: encode(object{"id": "${result.id}", "of": tool})}
}

// goOn resumes or undoes the run a few times, for as long as the person feels like it.
func (w *world) goOn() {
	const most = 3
	d := w.dice("sequels")
	for range most {
		if !w.root.ended || w.root.result == nil || len(w.breaches) > 0 {
			return
		}
		s := decode[workflows.Status](w.root.result)
		resumable := slices.Contains([]workflows.Phase{workflows.Partial, workflows.Canceled, workflows.Expired}, s.Status) && len(s.Steps) > 0
		switch {
		case resumable && d.chance(35):
			w.saw("resume", "of a run that is "+string(s.Status))
			w.resume(d)
		case len(w.effects) > 0 && d.chance(35):
			w.undo(d)
		default:
			return
		}
		w.spin()
	}
}

func (w *world) resume(d dice) {
	if w.undoing {
		w.saw("resume", "of an undo")
	}
	r := w.root
	r.ended, r.canceled, r.due, r.result, r.inbox, r.resumed = false, false, false, nil, nil, true
	w.startAgain(d, r, workflows.Input{Resume: r.ex.runID})
}

// undo starts the oracle's account of the run afresh, apart from the effects.
func (w *world) undo(d dice) {
	if w.undoing {
		w.saw("undo", "after another")
	}
	earlier := w.root
	in := workflows.Input{Undo: earlier.ex.runID}
	if w.sc.lowered {
		in.Limits = decode[plan.LimitSettings](encode(w.sc.limits))
		in.Limits.MaxSteps = nil
	}
	// An undo has a step for each write, is approved as a plan, and is not compared with other runs.
	w.undoing, w.sc.limits.MaxSteps, w.sc.rivals = true, 10_000, 0
	if w.sc.when == "writes" {
		w.sc.when = "first"
	}
	w.root = &run{id: earlier.id, kind: earlier.kind, ex: earlier.ex, record: record{firstVersion: w.topVersion + 1}}
	w.earlierAttempts += len(w.attempts)
	w.runs, w.attempts, w.unwarned, w.bill = []*run{w.root}, nil, nil, bill{}
	// A bare approval never counts for an undo.
	w.person.gates = append(w.person.gates, 0)
	w.startAgain(d, w.root, in)
}

// startAgain starts a client's new execution of the run, some time after the last has ended.
func (w *world) startAgain(d dice, r *run, in workflows.Input) {
	until := w.now.Add(d.span(time.Minute, pick(d, 2*time.Minute, time.Hour, 100*time.Hour)))
	// Suspended workers wake meanwhile, and whatever was meant for the run finds it closed.
	r.ended = true
	for len(w.events) > 0 {
		e := w.events[0]
		w.events, w.now = w.events[1:], e.at
		e.do()
	}
	if until.After(w.now) {
		w.now = until
	}
	var piece wire.Checkpoint
	check(must(r.ex.env.QueryWorkflow(wire.QueryCheckpoint, 0)).Get(&piece))
	w.checkpoint, r.ex, r.ended = json.RawMessage(piece.Text), nil, false

	p := &w.person
	p.view, p.canceledAt, p.acts, p.minded, p.sequels = nil, time.Time{}, 0, map[string]bool{}, nil
	in.AutoApprove = w.sc.auto
	w.start(in)
}

// checkRevert judges a call of the undo tool, just before it has its effect.
func (w *world) checkRevert(e *effect) {
	i := slices.IndexFunc(w.effects, func(made *effect) bool { return reverses(e, made) })
	switch {
	case !w.undoing || i < 0:
		w.breach("P2", "an undo reverses a write that never happened", "%s", e.by)
	case w.reverted(w.effects[i]):
		w.breach("P2", "a write is undone twice", "%s", e.by)
	default:
		w.saw("undo", "reverses a write")
		if w.effects[i].by.run.parent != nil {
			w.saw("undo", "reverses a child's write")
		}
	}
}

func reverses(undo, made *effect) bool {
	args := decode[object]([]byte(undo.args))
	return undo.tool == undoTool && made.tool == args["of"] && decode[object](made.result)["id"] == args["id"]
}

func (w *world) reverted(made *effect) bool {
	return slices.ContainsFunc(w.effects, func(undo *effect) bool { return reverses(undo, made) })
}

// checkUndone judges an undo that says that it has completed.
func (w *world) checkUndone() {
	w.saw("undo", "completes")
	for _, e := range w.effects {
		if e.tool != undoTool && !w.reverted(e) {
			w.breach("P5", "a completed undo leaves a write", "%s", e.by)
		}
	}
}
