package workflows

import (
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const maxRechecks = 3

// recheck makes the current plan a new version, without the model: after the
// worker's tools have changed, or to try broken steps again on a resume.
func (p planner) recheck(ctx workflow.Context) {
	changed, retry := p.ChangedTools, p.RetryBroken
	p.ChangedTools, p.RetryBroken, p.Offer = nil, false, append(slices.Clone(p.Offer), changed...)
	reason := "the worker's tools changed: " + strings.Join(changed, ", ")
	if retry {
		reason = "the run was resumed, and retries the steps that went wrong"
	} else if len(p.Failures) > 0 && p.canReplan() {
		// The replan that is due will see the new tools.
		p.reloadTools(ctx)
		return
	}
	if p.Rechecks > 0 && p.Progress > p.RecheckedAt && hasChange(ctx, changeResetRechecks) {
		p.Rechecks = 0
	}
	if p.Rechecks, p.RecheckedAt = p.Rechecks+1, p.Progress; p.Rechecks > maxRechecks {
		p.stop(Partial, "the workers have different tools in their configs", reason+", and they keep changing; give all workers the same config")
		return
	}
	if !retry && !p.reloadTools(ctx) {
		return
	}
	if !retry && slices.ContainsFunc(p.steps.All(), func(u *schedule.Unit) bool { return u.Task().NeedsReplan() }) {
		// A new version would go past failures that no planner has looked at.
		p.stop(Partial, reason, reason)
		return
	}
	versions, author := versions{p.execution}, p.current().Author
	switch verdict, ok := versions.check(ctx, wire.CheckInput{Author: author, Retry: retry}); {
	case !ok:
	case len(verdict.Faults) > 0 && p.canReplan():
		p.noteFailure(reason + ", and the plan no longer passes lint: " + verdict.Faults.Error())
	case len(verdict.Faults) > 0:
		p.stop(Partial, reason+", but the plan does not pass lint", lintGaps(verdict.Faults)...)
	default:
		if retry && slices.ContainsFunc(verdict.Plan.Steps[:verdict.Frozen], func(s plan.Step) bool { return p.Tasks[s.ID].NeedsReplan() }) {
			p.PersonRequired = "the run would continue after a write that returned an unexpected result"
		}
		if verdict.Reason = reason; versions.adopt(ctx, verdict, author) {
			p.gatekeeper.admit(ctx)
		}
	}
}

// reloadTools takes the tools and rules of the worker's config, and keeps the rest.
// It also keeps the run's settings, and notes where that worker's differ.
func (p planner) reloadTools(ctx workflow.Context) bool {
	in := wire.SetupInput{Preset: p.Requested.Preset, ToolsOnly: true, Held: p.Setup.Settings.Tools, Config: p.ResumedConfig}
	p.ResumedConfig, p.batches = "", nil
	fresh, ok := local[wire.Packed[wire.Setup]](ctx, p.execution, wire.LoadSetup, "read the config again", in)
	if ok {
		p.Setup.Tools, p.Setup.Rules, p.Setup.Settings = withinDepth(fresh.Value.Tools, p.Depth), fresh.Value.Rules, fresh.Value.Settings
	}
	if ok && p.Setup.ChangeSets {
		p.Setup.Policy, p.Setup.People, p.rulings, p.headStart.last = fresh.Value.Policy, fresh.Value.People, rulings{}, ""
	}
	return ok
}

// reopenGate closes a gate that offers new settings, and opens the next with the settings of the
// command that has resumed the run. If those are the run's own, it needs no gate for them.
func (p planner) reopenGate(ctx workflow.Context) {
	p.gatekeeper.closeGate(ctx)
	p.ChangedTools, p.Rechecks = p.Offer, 0
	p.recheck(ctx)
}
