package sim

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// rivalKind marks a run that is not simulated, but for one write that it has a worker send.
const rivalKind = "rival"

// unknownValue matches where the oracle's reading of a step's arguments lacks a result.
var unknownValue = regexp.MustCompile(`null|nil`)

// rivalBeforeGate sometimes has another run make one of the writes that a gate is about to show.
func (w *world) rivalBeforeGate(r *run) {
	d := w.dice("rival")
	if !d.chance(w.sc.rivals) {
		return
	}
	s := r.status()
	var toCome []unit
	for _, step := range s.Steps {
		u, ok := findUnit(w.latest(r).Plan, statesOf(s), step.ID)
		if ok && step.Status == plan.Pending && isWrite(u.Tool) && !unknownValue.MatchString(u.args()) {
			toCome = append(toCome, u)
		}
	}
	if len(toCome) > 0 {
		u := pick(d, toCome...)
		w.rival(d, u.Tool, decode[object]([]byte(u.args())))
	}
}

// rivalBeforeSend sometimes has another run make a write that is approved, and about to be sent.
func (w *world) rivalBeforeSend(a *attempt) {
	if a.tool == nil || !isWrite(a.tool.Tool) {
		return
	}
	if d := w.dice("rival"); d.chance(w.sc.rivals) {
		w.rival(d, a.tool.Tool, decode[object](a.tool.Args.JSON))
	}
}

// rival sends another run's write through the real worker. Its approver has seen the other rivals' writes, and none of this run's.
func (w *world) rival(d dice, tool string, args object) {
	if tool == w.sc.once && d.chance(50) {
		args["amount"] = 499
	}
	key := w.name("rival")
	origin := &wire.Origin{Run: pick(d, "other", "other", w.root.id), Since: epoch, By: "somebody else", Strict: true}
	if last := w.lastClash(w.rivals, tool, string(encode(args))); last != nil {
		origin.Seen = last.key
	}
	a := &attempt{run: &run{id: origin.Run, kind: rivalKind}, ex: &execution{runID: key}, nth: 1, began: w.now, tool: &wire.ToolInput{
		Step: key, Tool: tool, Args: wire.Inline(encode(args)), Purpose: wire.PurposeStep, Attempt: 1, Confirmed: true, Key: key, Execution: key, Origin: origin,
	}}
	if w.call(a); a.held {
		w.saw("repeat", "another run is held back")
	}
}

func (w *world) rivalWrites(e *effect) {
	w.tell("RIVAL %s writes %s %s, with the key %s", e.by.run.id, e.tool, e.args, e.key)
	if own := w.lastClash(w.effects, e.tool, e.args); own != nil {
		w.breach("P8", "another run repeats a write unseen", "%s, after %s", e.by, own.by)
	}
	w.rivals = append(w.rivals, e)
}

// clash reports whether two calls of a tool are equal, or have the same once key.
func (w *world) clash(tool, a, b string) bool {
	return a == b || tool == w.sc.once && decode[object]([]byte(a))["ref"] == decode[object]([]byte(b))["ref"]
}

// lastClash returns the latest of some writes that a call would repeat, or nil.
func (w *world) lastClash(made []*effect, tool, args string) *effect {
	for _, e := range slices.Backward(made) {
		if e.tool == tool && w.clash(tool, e.args, args) {
			return e
		}
	}
	return nil
}

func earlierKey(call changeset.Call) string {
	if call.Earlier == nil {
		return ""
	}
	return call.Earlier.Key
}

// checkRepeat judges a write that is about to happen against those of other runs and, for a once key, this run's too.
func (w *world) checkRepeat(e *effect) {
	a, once := e.by, e.tool == w.sc.once
	earlier := w.lastClash(w.rivals, e.tool, e.args)
	if own := w.lastClash(w.effects, e.tool, e.args); own != nil && once {
		earlier = own
	}
	if earlier == nil {
		return
	}
	sameID := earlier.by.run.id == w.root.id
	shown := slices.ContainsFunc(w.shownAs(a), func(call shownCall) bool { return w.standsFor(earlierKey(call.Call), earlier) })
	switch {
	case shown:
		w.sawRepeat(a, earlier)
	case once || sameID || w.byValue(a) && !w.wasInDoubt(a):
		w.breach("P8", "a write repeats another unseen", "%s, after %s", a, earlier.by)
	default:
		w.unwarned = append(w.unwarned, a)
	}
}

// standsFor reports whether a gate that names the write with some key has told of an earlier write. It has if
// that is the write itself, or one that took its once key over and, for all that the run knows, may have happened.
func (w *world) standsFor(key string, earlier *effect) bool {
	return key == earlier.key || earlier.tool == w.sc.once && slices.ContainsFunc(w.attempts, func(a *attempt) bool {
		return a.tool != nil && a.tool.Key == key && a.tool.Tool == earlier.tool && !a.held &&
			w.clash(earlier.tool, canonical(a.tool.Args.JSON), earlier.args) && !a.began.Before(earlier.by.began)
	})
}

// tries returns the attempts at the write that a belongs to.
func (w *world) tries(a *attempt) []*attempt {
	return slices.DeleteFunc(slices.Clone(w.attempts), func(other *attempt) bool { return other.call != a.call || w.firstTry(other) != w.firstTry(a) })
}

// wasInDoubt reports whether an earlier attempt was lost. Such a write may have been the first of the two,
// and cannot go back to a gate, so it is sent again with a warning.
func (w *world) wasInDoubt(a *attempt) bool {
	return slices.ContainsFunc(w.tries(a), func(other *attempt) bool { return other != a && other.outcome == "lost" })
}

func (w *world) sawRepeat(a *attempt, earlier *effect) {
	if slices.ContainsFunc(w.tries(a), func(other *attempt) bool { return other.held }) {
		w.saw("repeat", "held back, and then shown")
	} else {
		w.saw("repeat", "shown at its first gate")
	}
	switch {
	case earlier.by.run.kind != rivalKind:
		w.saw("repeat", "of its own once key")
	case earlier.tool == w.sc.once:
		w.saw("repeat", "of another run's once key")
	case earlier.by.run.id == w.root.id:
		w.saw("repeat", "of a run with the same id")
	default:
		w.saw("repeat", "of another run")
	}
}

// checkWarnings looks in the root's last status for each repeat that no person was shown.
func (w *world) checkWarnings(s *workflows.Status) {
	for _, a := range w.unwarned {
		warned := slices.ContainsFunc(s.Notes, func(note string) bool {
			return strings.HasPrefix(note, "warning: step "+a.tool.Step+" ") && strings.Contains(note, "of the run other") || strings.Contains(note, "more writes are identical")
		})
		// A worker tells of the repeat in its reply. If it dies first, and the write is then settled by a read or a person, none comes.
		replied := slices.ContainsFunc(w.tries(a), func(other *attempt) bool { return other.worked || other == a && !a.lost })
		switch {
		case warned:
			w.saw("repeat", "with a warning")
		case replied:
			w.breach("P8", "a repeat has no warning", "%s; the notes are %q", a, s.Notes)
		default:
			w.saw("repeat", "whose warning was lost with its worker")
		}
	}
}
