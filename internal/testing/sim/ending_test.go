package sim

import (
	"errors"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/temporal"
)

// checkEnd judges a run or a child that has ended.
func (w *world) checkEnd(r *run, err error) {
	w.tell("%s ends: %v %s", r.id, err, r.result)
	for _, child := range w.runs {
		if child.parent == r && !child.ended {
			w.breach("P4", "a child outlives its run", "%s", child.id)
		}
	}
	if err != nil {
		app, ok := errors.AsType[*temporal.ApplicationError](err)
		if ok && app.Type() == workflows.ErrorBadInput && w.sc.saved && len(w.attempts) == 0 && strings.Contains(app.Message(), "the plan cannot run") {
			w.saw("outcome", "refused by lint")
			return
		}
		trace := ""
		if p, ok := errors.AsType[*temporal.PanicError](err); ok {
			trace = p.StackTrace()
		}
		w.breach("P4", "the workflow fails", "%s: %v\n%s", r.id, err, trace)
		return
	}
	if r.kind == wire.AgentWorkflow {
		return
	}
	s := decode[*workflows.Status](r.result)
	w.checkSteps(r, s)
	w.checkOutcome(r, s)
	w.checkClaims(r, s)
	for _, v := range r.versions {
		if a := r.version(v.Number).Approval; a != nil && a.Kind == wire.ByPerson && !w.person.approved[v.Number] || a != nil && a.Kind == wire.ByAuto && !w.sc.auto {
			w.breach("P1", "an approval is on record that nobody gave", "version %d: %+v", v.Number, a)
		}
	}
	if r != w.root {
		return
	}
	w.checkUsage(s)
	w.checkWarnings(s)
	w.saw("outcome", string(s.Status))
	w.saw("gate", w.sc.when)
	w.saw("review", string(w.sc.review))
	text := s.Reason + strings.Join(s.Gaps, " ")
	for _, limit := range []string{"max_replans", "max_steps", "max_tool_calls", "max_model_calls", "max_tokens", "max_cost_usd", "max_time"} {
		if strings.Contains(text, limit) {
			w.saw("limit", limit)
		}
	}
	for feature, words := range map[string]string{
		"rule": "go to finance", "ledger": "already made", "lint": "failed lint", "dropped claim": "dropped or reworded", "require": "require `",
		"left out": "a person left it out", "depends on one left out": "which a person left out", "vanished": "the plan no longer produces this call",
	} {
		if strings.Contains(text, words) {
			w.saw("gap", feature)
		}
	}
}

func (w *world) checkOutcome(r *run, s *workflows.Status) {
	p := &w.person
	v := w.latest(r)
	if s.Gate != nil || len(s.Questions) > 0 {
		w.breach("P4", "a run that has ended still asks", "%s: %s %s", r.id, encode(s.Gate), encode(s.Questions))
	}
	for _, step := range s.Steps {
		named := slices.ContainsFunc(s.Gaps, func(gap string) bool { return strings.Contains(gap, step.ID) })
		if step.Status == plan.Running {
			w.breach("P5", "a step runs in a run that has ended", "%s %s", r.id, step.ID)
		} else if !named && (step.Status == plan.Unknown || step.Status == plan.Pending && step.Parent == "") {
			w.breach("P5", "a step that is not done is no gap", "%s %s is %s", r.id, step.ID, step.Status)
		}
	}
	founded := map[workflows.Phase]bool{
		workflows.Completed: true, workflows.Partial: true, workflows.Unreachable: r.task != "", workflows.Canceled: r.canceled,
		workflows.Rejected: v != nil && p.rejected[v.Number], workflows.Expired: w.sc.gateTimeout > 0,
	}
	switch {
	case !founded[s.Status]:
		w.breach("P4", "the outcome has no cause", "%s is %s", r.id, s.Status)
	case s.Status != workflows.Completed:
		if len(s.Gaps) == 0 {
			w.breach("P5", "a run that did not complete names no gap", "%s is %s: %s", r.id, s.Status, s.Reason)
		}
	case len(s.Gaps) > 0 || v == nil:
		w.breach("P5", "a completed run has gaps", "%s: %q", r.id, s.Gaps)
	case w.undoing:
		w.checkUndone()
		fallthrough
	default:
		w.checkCompleted(r, v, s)
	}
}

func (w *world) checkCompleted(r *run, v *version, s *workflows.Status) {
	all := statesOf(s)
	for _, step := range s.Steps {
		// A broken step is over only if a revision came after it.
		top, _, _ := strings.Cut(step.ID, "[")
		revised := indexOf(v.Plan.Steps, top) < v.Frozen || v.before[step.ID].Status.Broken() || step.ID == top && v.before[top].Status == plan.Running
		dropped := step.Parent != "" && indexOf(v.Plan.Steps, top) < v.Frozen && all[top].Status.Broken()
		if step.Status != plan.Done && step.Status != plan.Skipped && (!step.Status.Broken() || !revised) && !dropped {
			w.breach("P5", "a completed run has a step that is not over", "%s %s is %s", r.id, step.ID, step.Status)
		}
	}
	var owed []plan.Claim
	for _, earlier := range r.versions {
		if w.person.approved[earlier.Number] {
			owed = nil
		}
		owed = append(owed, earlier.Plan.Claims...)
	}
	for _, claim := range owed {
		evidenced := slices.ContainsFunc(s.Claims, func(c workflows.ClaimStatus) bool {
			return c.ID == claim.ID && c.Text == claim.Text && len(c.Evidence) > 0
		})
		if !evidenced {
			w.breach("P5", "a completed run owes a claim", "%s: %+v", r.id, claim)
		}
		w.saw("run", "completes with its claims")
	}
	for _, child := range w.runs {
		for _, step := range decode[workflows.Status](child.result).Steps {
			if step.Status == plan.Unknown && strings.HasPrefix(child.id, r.id+"/") && r == w.root {
				w.breach("P5", "a completed run has a write in doubt", "%s %s", child.id, step.ID)
			}
		}
	}
}

// checkClaims judges the evidence that a run gives.
func (w *world) checkClaims(r *run, s *workflows.Status) {
	all := statesOf(s)
	for _, claim := range s.Claims {
		for _, e := range claim.Evidence {
			u, ok := findUnit(w.latest(r).Plan, all, e.Step)
			if !ok || !slices.Contains(u.Supports, claim.ID) || all[e.Step].Status != plan.Done {
				w.breach("P5", "a claim has false evidence", "%s: %s by %s", r.id, claim.ID, e.Step)
			}
		}
	}
}
