package workflows

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxLookups bounds the times that the planner may ask for more tools in one task.
const maxLookups = 3

// A plannerTask is a plan, replan, review or extension in the making. It lasts until
// there is a reply that passes lint, and no step starts meanwhile.
type plannerTask struct {
	Task     string   `json:"task"`
	Failures []string `json:"failures,omitempty"`
	Queries  []string `json:"queries,omitempty"`
	// Draft is the last reply, which Findings refused.
	Draft    wire.Value     `json:"draft,omitzero"`
	Findings plan.Findings  `json:"findings,omitempty"`
	Repairs  int            `json:"repairs,omitempty"`
	Call     wire.ModelCall `json:"call,omitzero"`
	Question string         `json:"question,omitempty"`
	// Change is true once a reply has said that the goal asks for a change. A repair cannot take that back.
	Change bool `json:"change,omitempty"`
	// OnFeedback is true if a person asked for it at a gate.
	OnFeedback bool `json:"on_feedback,omitempty"`
}

// A planner gets new versions of the plan from the model.
type planner struct {
	*execution
	gatekeeper *gatekeeper
}

// whyNoReplan says why the run cannot replan, and which limit that is, if any. It is empty if the run can.
func (p planner) whyNoReplan() (why, limit string) {
	switch short := p.CheckReplan(p.Setup.Limits); {
	case p.IsUndo:
		return "an undo is never replanned", ""
	case p.Setup.Model == "":
		return "no model is configured to replan", ""
	case short != nil:
		return short.Message, short.Limit
	}
	return "", ""
}

func (p planner) canReplan() bool {
	why, _ := p.whyNoReplan()
	return why == ""
}

// spendReplan counts a replan against the limit. If there is none to be had, it notes why and returns false.
func (p planner) spendReplan(ctx workflow.Context) bool {
	why, limit := p.whyNoReplan()
	if p.NoMoreReplans = why; why != "" {
		p.Exhausted = cmp.Or(limit, p.Exhausted)
		return false
	}
	p.Used.Replans++
	record(ctx, fmt.Sprintf("replan %d of %d", p.Used.Replans, p.Setup.Limits.MaxReplans), wire.Record{Record: wire.RecordReplan})
	return true
}

func (p planner) replan(ctx workflow.Context) {
	if p.spendReplan(ctx) {
		p.PlannerTask = &plannerTask{Task: wire.TaskReplan, Failures: p.Failures}
	}
	p.Failures = nil
}

// call makes the next model call of the planner's task, and acts on the reply. Publish
// is called first, as the call may take long.
func (p planner) call(ctx workflow.Context, publish func(workflow.Context)) {
	t := p.PlannerTask
	if answer, _ := p.takeAnswer(&t.Question); answer.Answer == "stop" {
		p.giveUp(stoppedWhileBlocked)
		return
	}
	publish(ctx)
	switch got := (modelCaller{p.execution}).call(ctx, &t.Call, "", wire.ComposeInput{Task: t.Task, Briefing: p.briefing(ctx)}); {
	case p.stopping():
	case got.blocked != "":
		t.Question = link{p.execution}.ask(ctx, blockedQuestion(got.blocked))
	case got.reply.IsZero():
		p.giveUp(got.held + got.fault)
	default:
		p.readReply(ctx, got.reply)
	}
}

func (p planner) briefing(ctx workflow.Context) *wire.Briefing {
	t := p.PlannerTask
	b := &wire.Briefing{
		Setup: new(p.Setup), Goal: p.Goal, Steps: versions{p.execution}.stepStates(ctx), Failures: t.Failures, Edits: p.Edits, Feedback: p.Feedback,
		Used: p.Used.Plus(p.Reserved.Usage), Replans: p.Used.Replans, Queries: t.Queries, Draft: t.Draft, Findings: t.Findings,
		StartedAt: p.StartedAt, Now: workflow.Now(ctx), Script: p.Lint.Script, After: p.After, Exceptions: p.Exceptions,
		Ahead: p.Ahead, AheadToReview: p.AheadToReview,
	}
	if len(p.Versions) > 0 {
		b.Plan = p.current().Plan
	}
	if t.OnFeedback {
		b.Shown = p.Shown.Whole()
	}
	if !p.ReachedGate {
		b.Explore = p.Setup.Limits.Explore - p.Explored
	}
	return b
}

func (p planner) readReply(ctx workflow.Context, reply wire.Value) {
	t := p.PlannerTask
	// Only a version that a person will look at may turn a change into a question.
	change := t.Change || p.current().Plan.Intent == plan.IntentChange && p.PersonRequired == ""
	verdict, ok := versions{p.execution}.check(ctx, wire.CheckInput{Author: wire.AuthorModel, Task: t.Task, Reply: reply, Retry: len(t.Failures) > 0, Change: change})
	if !ok {
		return
	}
	t.Change = verdict.Change
	if verdict.Decision == wire.DecisionTools && len(t.Queries) >= maxLookups {
		verdict.Faults = plan.Findings{{Field: "decision", Message: "no more searches for tools are allowed; plan with those that are shown"}}
	}
	switch {
	case len(verdict.Faults) > 0:
		p.repair(ctx, reply, verdict)
	case verdict.Decision == wire.DecisionTools:
		t.Queries = append(t.Queries, verdict.Query)
	case verdict.Decision == wire.DecisionUnreachable, verdict.Decision == wire.DecisionDeclined:
		p.dropGoal(Phase(verdict.Decision), verdict.Reason)
	default:
		p.revise(ctx, verdict)
	}
}

// repair sends a reply that failed lint back to the model, with the findings.
func (p planner) repair(ctx workflow.Context, draft wire.Value, verdict wire.Verdict) {
	t := p.PlannerTask
	if t.Repairs == maxRepairs {
		if verdict.OverSteps {
			p.Exhausted = "max_steps"
		}
		p.giveUp(fmt.Sprintf("the planner's reply failed lint, also after %d repairs", maxRepairs), lintGaps(verdict.Faults)...)
		return
	}
	// A small model that has copied its refused reply once will do so again, so it is not shown that.
	if draft.Blob == t.Draft.Blob && bytes.Equal(draft.JSON, t.Draft.JSON) {
		draft = wire.Value{}
	}
	t.Repairs, t.Draft, t.Findings = t.Repairs+1, draft, verdict.Faults
	modelCaller{p.execution}.reroute(ctx, &t.Call, t.Task, string(wire.ModelInvalid))
}

func lintGaps(faults plan.Findings) (gaps []string) {
	for _, fault := range faults {
		gaps = append(gaps, "lint: "+fault.String())
	}
	return gaps
}

// giveUp ends a run whose planner cannot finish its task.
func (p planner) giveUp(why string, gaps ...string) {
	reason := fmt.Sprintf("could not %s: %s", p.PlannerTask.Task, why)
	if p.PlannerTask.Task == wire.TaskExtend {
		reason = "could not extend the open plan: " + why
	}
	p.stop(Partial, reason, append([]string{reason}, gaps...)...)
}

// revise ends the planner's task with the plan that it decided on.
func (p planner) revise(ctx workflow.Context, verdict wire.Verdict) {
	task, before := p.PlannerTask.Task, p.current().Number
	unchanged := verdict.Same || verdict.Decision == wire.DecisionKeep
	switch {
	case task == wire.TaskExtend && unchanged:
		p.PlanClosed = true
	case task == wire.TaskReview && unchanged:
	case task == wire.TaskReview && !p.spendReplan(ctx):
		p.Objection = "a review wanted to change the plan: " + verdict.Reason
		p.holdDoubted(ctx, verdict.Doubted)
	default:
		if !(versions{p.execution}).adopt(ctx, verdict, wire.AuthorModel) {
			return
		}
		if task == wire.TaskReview {
			p.noteSurprise(wire.Surprise{Kind: wire.LessonReview, From: before, To: p.current().Number, Found: verdict.Reason})
		}
		p.Lint.Failures = p.PlannerTask.Failures
		p.PlanClosed = task == wire.TaskExtend && verdict.Frozen == len(verdict.Plan.Steps)
		// The gate that may open now must not show the run as still planning.
		p.PlannerTask, p.Unreviewed = nil, false
		p.gatekeeper.admit(ctx)
	}
	p.PlannerTask, p.Unreviewed, p.AheadToReview = nil, false, nil
}

// holdDoubted keeps the steps that a review would have changed from starting.
func (p planner) holdDoubted(ctx workflow.Context, ids []string) {
	for _, id := range ids {
		units := []*schedule.Unit{p.steps.Unit(id)}
		if units[0].Task().Started() {
			units = units[0].Members
		}
		for _, u := range units {
			if t := u.EnsureTask(); !t.Started() {
				link{p.execution}.withdraw(ctx, &t.Question)
				t.Hold("the model's review of the results questioned this step")
			}
		}
	}
	p.reschedule()
}
