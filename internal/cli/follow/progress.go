package follow

import (
	"context"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// longPlan is the most steps that are listed where nobody has to approve them.
const longPlan = 40

// Progress prints each version and step of a run once.
type Progress struct {
	deps
	// Quiet leaves out versions and steps.
	Quiet bool
	// Resumed leaves out the versions before the one that is current at first.
	Resumed bool
	// unattended is true if the run approves itself, so that no gate is likely to show its versions.
	unattended bool

	// version, steps and planning are what has been printed so far.
	version  int
	steps    map[string]plan.Status
	planning bool
	// shown is the number of the last version that was shown at its gate.
	shown int
	// awaited is the last version that was left for its gate to show.
	awaited int
}

// Skip treats all that a status holds as printed already.
func (p *Progress) Skip(status workflows.Status) {
	p.version = status.Version
	for _, step := range status.Steps {
		p.steps[step.ID] = step.Status
	}
}

// update prints what has happened since the last status. Versions that came and
// went between two queries are fetched, so the account has no holes.
func (p *Progress) update(ctx context.Context, status workflows.Status) {
	if !p.console.Animated() || status.Status.Ended() {
		LoadVerifications(ctx, p.project.LoadValue, status, p.steps)
	}
	if p.Resumed && status.Version > 0 {
		p.Resumed, p.version = false, status.Version-1
	}
	for n := p.version + 1; n <= status.Version; n++ {
		if !p.Quiet && n != p.shown && !p.printVersion(ctx, status, n) {
			break
		}
		p.version = n
	}
	if ctx.Err() != nil {
		return
	}
	p.printSteps(status, func(workflows.StepStatus) bool { return true })
	planning := status.Status == workflows.Planning && status.Model != ""
	if planning && !p.planning && !p.console.Animated() {
		p.console.Note(view.Activity(status) + "…")
	}
	p.planning = planning
}

// printVersion prints version n, or returns false if it must wait. A version whose reads are still running is
// shown at its gate, so it is printed here only if it never stops at one.
func (p *Progress) printVersion(ctx context.Context, status workflows.Status, n int) bool {
	current := n == status.Version
	if current && n == p.awaited && status.WritesInFlight == 0 && !status.Status.Ended() {
		return false
	}
	proposed, err := proposal.Gather(ctx, p.conn.Runs, p.project.LoadValue, status, n, nil)
	if err != nil {
		return ctx.Err() == nil
	}
	v, ran := proposed.Version, view.FrozenSteps(proposed.Version)
	p.printSteps(status, func(step workflows.StepStatus) bool { return ran[step.ID] || ran[step.Parent] })
	switch style := p.console.Style(); {
	case len(v.Plan.Steps) == 0 && n == 1:
	case current && v.Approval == nil && (status.Gate != nil || !p.unattended):
		p.awaited = n
		return false
	case len(v.Plan.Steps) > longPlan || v.Again != 0:
		p.console.Print(style.Headline(proposed) + "\n")
	default:
		p.console.Print(style.Proposal(proposed) + "\n")
	}
	return true
}

// forgetRewound forgets the steps that are running a second time, so that they are logged again, and prints why.
func (p *Progress) forgetRewound(status workflows.Status) {
	rewound := 0
	for _, step := range status.Steps {
		if p.steps[step.ID] == plan.Done && (step.Status == plan.Pending || step.Status == plan.Running) {
			delete(p.steps, step.ID)
			rewound++
		}
	}
	if rewound > 0 {
		p.console.Note("Running " + view.Count(rewound, "step") + " again, so that the writes use up-to-date results.")
	}
}

// printSteps logs the steps that have changed. A terminal has the checklist.
func (p *Progress) printSteps(status workflows.Status, wanted func(workflows.StepStatus) bool) {
	if p.Quiet || p.console.Animated() {
		return
	}
	p.forgetRewound(status)
	var lines strings.Builder
	// A for_each step is listed before its calls, but ends after them.
	var loopEnd string
	for _, step := range status.Steps {
		if step.Parent == "" {
			lines.WriteString(loopEnd)
			loopEnd = ""
		}
		if step.Status != plan.Pending && p.steps[step.ID] != step.Status && wanted(step) {
			p.steps[step.ID] = step.Status
			if line := p.console.Style().Progress(step); step.Parent == "" && step.Status != plan.Running {
				loopEnd = line
			} else {
				lines.WriteString(line)
			}
		}
	}
	p.console.Print(lines.String() + loopEnd)
}
