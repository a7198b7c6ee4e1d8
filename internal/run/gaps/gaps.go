// Package gaps names what a run has not done. It judges from the steps' results alone,
// and never from what a model says. It is pure.
package gaps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

const (
	maxGaps     = 100
	maxGapBytes = 1000
)

// A Run is a run that is ending.
type Run struct {
	Plan  *plan.Plan
	Steps *schedule.Schedule
	// Writes are the ledger's entries. Those of child runs are gaps if they are in doubt.
	Writes []*wire.Entry
	// Progress counts the run's done steps and approvals by a person.
	Progress int
	Declined bool
	// PlanClosed is true if the planner had nothing to add to an open plan.
	PlanClosed bool
	// Failures are those that led to the current version.
	Failures []string
	// Objection is that of a review which could not change the plan.
	Objection string
	// RequiredClaims are the claims that only a person's approval can drop or reword.
	RequiredClaims []plan.Claim
	// Causes are the gaps that were named when the run was stopped. They come first, and Others come last.
	Causes, Others []string
}

// Find lists the run's gaps, causes before effects.
func Find(r Run) []string { return slices.Concat(r.Causes, r.ofSteps(), r.ofClaims(), r.Others) }

func (r Run) ofSteps() []string {
	var causes, effects []string
	for _, u := range r.Steps.All() {
		switch t := u.Task(); {
		case t.Is(plan.Skipped) && t.Excepted && !u.Step.Computed():
			causes = append(causes, fmt.Sprintf("%s did not run: %s", u.Label(), t.Error))
		case u.Loop != nil && !u.Loop.Task().Active() && !t.Is(plan.Done):
		case t != nil && t.Held:
			causes = append(causes, fmt.Sprintf("%s did not run: %s", u.Label(), t.Error))
		case !t.Started():
			if i := slices.IndexFunc(r.Failures, func(f string) bool { return strings.HasPrefix(f, u.Label()+" failed: ") }); i >= 0 {
				causes = append(causes, r.Failures[i]+"; it was not tried again")
			} else if u.Loop == nil && !u.Step.Computed() && !r.Declined {
				effects = append(effects, u.Label()+" did not run")
			}
		case t.Status == plan.Unknown:
			causes = append(causes, fmt.Sprintf("the write of %s may or may not have happened: %s", u.Label(), t.Error))
		case t.Status == plan.Running:
			effects = append(effects, u.Label()+" is unfinished: "+u.StoppedAfter())
		case t.Status.Broken() && !r.madeUpFor(u):
			causes = append(causes, u.Failure())
		case t.Status == plan.Done:
			effects = append(effects, t.Gaps...)
		}
	}
	for _, entry := range r.Writes {
		if entry.Run != "" && entry.State == wire.WriteUnknown {
			causes = append(causes, fmt.Sprintf("the write of step %s (%s) in %s may or may not have happened", entry.Step, entry.Tool, entry.Run))
		}
	}
	if r.Objection != "" {
		causes = append(causes, r.Objection)
	}
	if r.Plan.Open && !r.PlanClosed && len(causes)+len(effects)+len(r.Causes) == 0 {
		effects = append(effects, "the plan is unfinished: it is an open plan, and no model added its remaining steps")
	}
	return append(causes, effects...)
}

// madeUpFor reports whether a broken step is no gap. A new version must have gone past it,
// and then done something or had a person's approval: a planner cannot close a failure by
// saying so. A read that was only unexpected did its work.
func (r Run) madeUpFor(u *schedule.Unit) bool {
	t := u.Task()
	return t.ReplannedAt > 0 && (r.Progress >= t.ReplannedAt || t.Status == plan.Unexpected && !u.Node.Write)
}

func (r Run) ofClaims() (gaps []string) {
	evidence := Evidence(r.Steps)
	for _, claim := range r.Plan.Claims {
		if len(evidence[claim.ID]) == 0 {
			gaps = append(gaps, fmt.Sprintf(`claim not met: "%s" (no completed step supports the claim %s)`, claim.Text, claim.ID))
		}
	}
	for _, claim := range r.RequiredClaims {
		if !slices.Contains(r.Plan.Claims, claim) {
			gaps = append(gaps, fmt.Sprintf(`claim not met: "%s" (the claim %s was dropped or reworded without a person's approval)`, claim.Text, claim.ID))
		}
	}
	return gaps
}

// Evidence maps each claim to the done steps that support it. A loop that made no call supports none.
func Evidence(steps *schedule.Schedule) map[string][]*schedule.Unit {
	done := func(u *schedule.Unit) bool { return u.Task().Is(plan.Done) }
	evidence := map[string][]*schedule.Unit{}
	for _, u := range steps.Steps {
		if len(u.Step.Supports) > 0 && done(u) && slices.ContainsFunc(u.Calls(), done) {
			for _, claim := range u.Step.Supports {
				evidence[claim] = append(evidence[claim], u)
			}
		}
	}
	return evidence
}

// NoChange is the gap of a run whose goal asks for a change, and which made no write.
func NoChange(steps *schedule.Schedule) string {
	const gap = "the goal asks for a change, and none was made"
	for _, u := range steps.All() {
		switch t := u.Task(); {
		case !u.Node.Write || t == nil:
		case t.Status == plan.Skipped:
			return fmt.Sprintf("%s: %s was skipped (%s)", gap, u.Label(), t.Error)
		case u.IsLoop() && t.Count == 0:
			return fmt.Sprintf("%s: the list of %s was empty", gap, u.Label())
		}
	}
	return gap
}

// Bound shortens a long list of gaps, and says how many it leaves out.
func Bound(gaps []string) []string {
	if len(gaps) > maxGaps {
		gaps = append(gaps[:maxGaps-1:maxGaps-1], fmt.Sprintf("and %d more", len(gaps)-maxGaps+1))
	}
	for i := range gaps {
		gaps[i] = clip.To(gaps[i], maxGapBytes)
	}
	return gaps
}
