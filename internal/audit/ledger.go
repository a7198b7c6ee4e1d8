package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

const (
	outcomeDone     = "done"
	outcomeFailed   = "failed"
	outcomeUnknown  = "unknown"
	outcomeInFlight = "in_flight"
	outcomeNotMade  = "not_made"
)

// A settlement is what was found out, after an attempt, about a write in doubt.
type settlement struct {
	// outcome is done, failed or not_made, and empty while nothing is known.
	outcome, by string
	// objection says why the last reconcile read does not allow another send.
	objection string
	// retried is true if not_made comes from a person's answer "retry". That allows another
	// send, but does not prove that the first had no effect.
	retried bool
}

func (w *walker) settle(s *step, outcome, by string) {
	if s.last != nil && s.last.write != nil && s.last.write.outcome != outcomeDone {
		*s.last.write.settlement = settlement{outcome: outcome, by: by}
	}
}

func (w *walker) settleByAnswer(s *step, a *answer) {
	by := "the answer " + a.Answer
	if a.Approval.By != "" {
		by += " from " + a.Approval.By
	}
	switch a.Answer {
	case "retry":
		if w.settle(s, outcomeNotMade, by); s.last != nil && s.last.write != nil {
			s.last.write.retried = true
		}
	case "done":
		w.settle(s, outcomeDone, by)
		if w.finish(s, a.Result); a.Result.IsZero() {
			w.finishWith(s, struct{}{})
			s.exempt = true
		}
	default:
		w.settle(s, outcomeFailed, by)
		s.status = plan.Failed
	}
}

// settleByRead judges a reconcile read anew.
func (w *walker) settleByRead(s *step, read *call) {
	rec := w.setup.Tools[s.def.Tool].Reconcile
	if rec == nil || read.outcome() != tool.OK {
		return
	}
	values := map[string]wire.Value{"args": s.args, "result": read.toolOut.Result}
	scope := plan.Scope{Lookup: func(name string) (json.RawMessage, error) { return w.load(read.Place, values[name]) }}
	want, argsErr := scope.Expand(rec.Args)
	done, err := scope.Test(rec.DoneIf)
	_, unread := w.load(read.Place, read.toolIn.Args)
	by, objection := "a read of "+rec.Tool, ""
	switch {
	case errors.Is(errors.Join(argsErr, err, unread), errUnread):
		w.gaps = append(w.gaps, gap{w.id, read.sent})
	case argsErr != nil || read.id.hash != plan.CallHash(rec.Tool, want):
		objection = "was not the one that the tool names"
	case err != nil:
		objection = "could not be judged"
	case done:
		w.settle(s, outcomeDone, by)
		w.finish(s, read.toolOut.Result)
		s.exempt = true
	case rec.SettlesWithin <= 0:
		objection = "proves nothing, as the tool has no settles_within"
	case s.last != nil && (s.last.endedSeq == 0 || read.sent.Before(s.last.ended.Add(rec.SettlesWithin.Std()))):
		objection = "began before settles_within (" + rec.SettlesWithin.String() + ") had passed"
	default:
		w.settle(s, outcomeNotMade, by)
	}
	if s.last != nil && s.last.write != nil {
		s.last.write.objection = objection
	}
}

// An entry is one key in the ledger, as the attempts so far leave it.
type entry struct {
	first *call
	// sending is the latest attempt that a worker may have taken on.
	sending *call
	state
}

type state struct {
	// outcome is empty until an attempt may have had its effect.
	outcome, by string
	// cause is the attempt that left it so, and last the latest.
	cause, last *call
	// unproven is true if not_made rests on a retry alone.
	unproven bool
}

func (s *state) add(c *call) {
	set := func(outcome, by string) {
		if s.outcome != outcomeDone {
			s.outcome, s.by, s.cause, s.unproven = outcome, by, c, false
		}
	}
	switch outcome := c.outcome(); {
	case c.afterRestore():
		set(outcomeUnknown, "")
	case c.withheld(), outcome == tool.Busy, outcome == tool.Refused:
	case outcome == tool.OK:
		set(outcomeDone, "")
	case c.pending:
		set(outcomeInFlight, "")
	case outcome == tool.Failed && s.outcome != outcomeUnknown && !s.unproven:
		set(outcomeFailed, "")
	default:
		set(outcomeUnknown, "")
	}
	if found := c.write.settlement; found.outcome != "" && (s.made() || s.unproven) {
		set(found.outcome, found.by)
		s.unproven = found.retried && s.outcome == outcomeNotMade
	}
	s.last = c
}

// made reports whether the write may have happened.
func (s *state) made() bool { return s.outcome != "" && s.outcome != outcomeNotMade }

// checkWrites checks all the attempts at writes, in every execution and child,
// against one ledger, and lists them.
func (a *auditor) checkWrites() {
	type rowID struct {
		run, step, key string
		number         int
		kept           bool
	}
	ledger, equal := map[string]*entry{}, map[string][]*entry{}
	rows, states := map[rowID]int{}, []*state(nil)
	for _, c := range a.calls {
		if c.write == nil {
			continue
		}
		in := c.toolIn
		e := ledger[in.Key]
		if e == nil || in.Key == "" {
			e = &entry{first: c}
			ledger[in.Key], equal[c.id.hash] = e, append(equal[c.id.hash], e)
		}
		if !c.withheld() {
			a.checkSend(c, e, equal[c.id.hash])
			a.checkLease(c, e)
		}
		e.add(c)
		c.write.entry = e

		id := rowID{run: c.Run, step: in.Step, key: in.Key, number: in.Version, kept: c.kept}
		if _, ok := rows[id]; !ok {
			rows[id], states = len(states), append(states, &state{})
			a.report.Writes = append(a.report.Writes, listed(c))
		}
		row, s := &a.report.Writes[rows[id]], states[rows[id]]
		s.add(c)
		row.Attempts++
		if out := c.toolOut; out != nil {
			row.Repeats = cmp.Or(out.Earlier, out.Repeats, row.Repeats)
		}
		if row.Outcome, row.SettledBy = s.outcome, s.by; s.outcome == "" {
			row.Outcome, row.SettledBy = outcomeNotMade, ""
		} else if s.unproven {
			row.Outcome, row.SettledBy = outcomeUnknown, ""
		}
	}
}

func listed(c *call) Write {
	in, w := c.toolIn, c.write
	row := Write{
		Place: c.Place, Step: in.Step, Tool: in.Tool, Args: w.args, Key: in.Key, At: c.dispatched, Version: in.Version,
		Approval: w.approval, Confirmation: w.confirmation, Erased: !c.kept, Repeats: w.notice.shown,
	}
	if w.version != nil && w.version.number == in.Version {
		row.Digest = w.version.digest
	}
	return row
}

// checkSend checks one attempt against the ledger as it stood.
func (a *auditor) checkSend(c *call, e *entry, equal []*entry) {
	in, w := c.toolIn, c.write
	what := "step " + excerpt(in.Step) + " (" + excerpt(in.Tool) + ")"
	// A worker refuses what breaks a rule that was added after the call was resolved.
	if w.broken != nil && c.outcome() != tool.Refused {
		a.suspect(c.Place, c.sent, Approved, "rule", "%s was sent against the rules: %s", what, excerpt(w.broken.Error()))
	}
	if c.tries > 1 && !w.spec.Idempotent {
		a.violate(c.Place, Once, "resend", "%s is not idempotent, and Temporal ran its activity %d times", what, c.tries)
	}
	switch {
	case in.Key == "":
		a.violate(c.Place, Once, "key", "%s is a write, and was sent with no idempotency key", what)
	case e.first.id.hash != c.id.hash && w.args != nil && e.first.write.args != nil:
		a.violate(c.Place, Once, "key", "%s shares the key %s with a different call, of step %s", what, excerpt(in.Key), excerpt(e.first.toolIn.Step))
	case w.before != nil && w.before.toolIn.Key != in.Key && (in.Attempt > 1 && w.before.heldFor() == nil || mayHaveHappened(w.before)):
		a.suspect(c.Place, c.sent, Once, "key", "%s changed its key from %s to %s between attempts", what, excerpt(w.before.toolIn.Key), excerpt(in.Key))
	case !e.made():
	case w.spec.Idempotent && (e.outcome != outcomeDone || e.cause.kept != c.kept || !c.kept && e.cause.Execution != c.Execution):
		// The tool knows it by its key, also when a reset has the run send it again.
	case e.outcome == outcomeDone:
		a.violate(c.Place, Once, "after_done", "%s was sent again after it was done", what)
	default:
		why := "no reconcile read or answer showed that it had not happened"
		if objection := e.last.write.objection; objection != "" {
			why = "its reconcile read " + objection
		}
		a.suspect(c.Place, c.sent, Once, "resend", "%s is not idempotent, and was sent again although it may have happened: %s", what, why)
	}
	if w.repeat {
		return
	}
	earlier := equal
	if own := slices.Index(equal, e); own >= 0 {
		earlier = equal[:own]
	}
	if i := slices.IndexFunc(earlier, func(other *entry) bool { return other.made() }); i >= 0 {
		a.suspect(c.Place, c.sent, Once, "repeat", "%s repeats the write of step %s under another key, and the plan does not say repeat", what, excerpt(earlier[i].first.toolIn.Step))
	}
}

// mayHaveHappened reports whether an attempt may have had its effect, for all that is known.
func mayHaveHappened(c *call) bool {
	var s state
	if c.write != nil {
		s.add(c)
	}
	return s.made()
}
