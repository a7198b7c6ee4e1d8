package workflows

import (
	"bytes"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxLookups bounds the times that the planner may ask for more tools in a turn.
const maxLookups = 3

// A turn is the planner's: it lasts until there is a decision that passes lint.
// No step starts meanwhile.
type turn struct {
	Task     string   `json:"task"`
	Failures []string `json:"failures,omitempty"`
	Queries  []string `json:"queries,omitempty"`
	// Draft is the last reply, which Findings refused.
	Draft    wire.Value    `json:"draft,omitzero"`
	Findings plan.Findings `json:"findings,omitempty"`
	Repairs  int           `json:"repairs,omitempty"`
	Call     modelCall     `json:"call,omitzero"`
	Question string        `json:"question,omitempty"`
	// Change is true once a reply has said that the goal asks for a change. A repair cannot take that back.
	Change bool `json:"change,omitempty"`
}

// noReplan says why the run cannot replan, or returns "".
func (r *run) noReplan() string {
	switch {
	case r.Undoes != nil:
		return "an undo is never replanned"
	case r.Setup.Model == "":
		return "no model is configured to replan"
	case r.Used.Replans+r.Reserved.Replans >= r.Setup.Limits.MaxReplans:
		return fmt.Sprintf("max_replans (%d) is reached", r.Setup.Limits.MaxReplans)
	}
	return ""
}

func (r *run) replan(ctx workflow.Context) {
	failures := r.Breaks
	r.Breaks = nil
	if r.Final = r.noteLimit(r.noReplan()); r.Final == "" {
		r.countReplan(ctx)
		r.Turn = &turn{Task: wire.TaskReplan, Failures: failures}
	}
}

func (r *run) countReplan(ctx workflow.Context) {
	r.Used.Replans++
	record(ctx, fmt.Sprintf("replan %d of %d", r.Used.Replans, r.Setup.Limits.MaxReplans), wire.Record{Record: wire.RecordReplan})
}

// consult makes one call of the planner's turn, and acts on the reply.
func (r *run) consult(ctx workflow.Context) {
	t := r.Turn
	answer, answered := r.takeAnswer(&t.Question)
	if t.Question != "" {
		return
	}
	r.dirty = true
	if answered && answer.Answer == "stop" {
		r.giveUp("the model was blocked, and a person stopped the run")
		return
	}
	r.publish(ctx)
	got := r.callModel(ctx, &t.Call, "", wire.ComposeInput{Task: t.Task, Briefing: r.briefing(ctx)})
	switch {
	case r.stopping():
		return
	case got.blocked != "":
		t.Question = r.ask(ctx, blockedQuestion(got.blocked))
		return
	case got.reply.IsZero():
		r.giveUp(got.held + got.fault)
		return
	}
	// Only a version that a person will look at may turn a change into a question.
	change := t.Change || r.current().Plan.Intent == plan.IntentChange && r.Insist == ""
	verdict, ok := r.check(ctx, wire.CheckInput{Author: wire.AuthorModel, Task: t.Task, Reply: got.reply, Retry: len(t.Failures) > 0, Change: change})
	if !ok {
		return
	}
	t.Change = verdict.Change
	if verdict.Decision == wire.DecisionTools && len(t.Queries) >= maxLookups {
		verdict.Faults = plan.Findings{{Field: "decision", Message: "no more searches for tools are allowed; plan with those that are shown"}}
	}
	switch {
	case len(verdict.Faults) > 0:
		r.repair(ctx, got.reply, verdict)
	case verdict.Decision == wire.DecisionTools:
		t.Queries = append(t.Queries, verdict.Query)
	case verdict.Decision == wire.DecisionUnreachable, verdict.Decision == wire.DecisionDeclined:
		r.dropGoal(Phase(verdict.Decision), verdict.Reason)
	default:
		r.revise(ctx, verdict)
	}
}

// dropGoal ends the run as unreachable or declined.
func (r *run) dropGoal(phase Phase, reason string) {
	if phase == Declined {
		r.stop(phase, reason, "the goal was declined: "+reason)
	} else {
		r.stop(phase, reason, "the planner found the goal unreachable: "+reason)
	}
}

func (r *run) repair(ctx workflow.Context, draft wire.Value, verdict wire.Verdict) {
	t, faults := r.Turn, verdict.Faults
	if t.Repairs == maxRepairs {
		if verdict.OverSteps {
			r.Exhausted = "max_steps"
		}
		r.giveUp(fmt.Sprintf("the planner's reply failed lint, also after %d repairs", maxRepairs), lintGaps(faults)...)
		return
	}
	// A small model that has copied its refused reply once will do so again, so it is not shown that.
	if draft.Blob == t.Draft.Blob && bytes.Equal(draft.JSON, t.Draft.JSON) {
		draft = wire.Value{}
	}
	t.Repairs, t.Draft, t.Findings = t.Repairs+1, draft, faults
	r.reroute(ctx, &t.Call, t.Task, string(wire.ModelInvalid))
}

func lintGaps(faults plan.Findings) (gaps []string) {
	for _, fault := range faults {
		gaps = append(gaps, "lint: "+fault.String())
	}
	return gaps
}

// giveUp ends a run whose planner cannot finish its turn.
func (r *run) giveUp(why string, gaps ...string) {
	reason := fmt.Sprintf("could not %s: %s", r.Turn.Task, why)
	if r.Turn.Task == wire.TaskExtend {
		reason = "could not extend the open plan: " + why
	}
	r.stop(Partial, reason, append([]string{reason}, gaps...)...)
}

// revise ends the planner's turn with the plan that it decided on.
func (r *run) revise(ctx workflow.Context, verdict wire.Verdict) {
	task := r.Turn.Task
	unchanged := verdict.Same || verdict.Decision == wire.DecisionKeep
	switch {
	case task == wire.TaskExtend && unchanged:
		r.Closed = true
	case task == wire.TaskReview && unchanged:
	case task == wire.TaskReview && r.noReplan() != "":
		r.Final, r.Doubts = r.noteLimit(r.noReplan()), "a review wanted to change the plan: "+verdict.Reason
		r.holdDoubted(ctx, verdict.Doubted)
	default:
		if task == wire.TaskReview {
			r.countReplan(ctx)
		}
		before := r.current().Number
		if !r.adopt(ctx, verdict, wire.AuthorModel) {
			return
		}
		if task == wire.TaskReview {
			r.surprised(wire.Surprise{Kind: wire.LessonReview, From: before, To: r.current().Number, Found: verdict.Reason})
		}
		r.Closed = task == wire.TaskExtend && verdict.Frozen == len(verdict.Plan.Steps)
		r.Turn, r.Unseen = nil, false
		r.admit(ctx)
	}
	r.Turn, r.Unseen = nil, false
}

// holdDoubted keeps the steps that a review would have changed from starting.
func (r *run) holdDoubted(ctx workflow.Context, ids []string) {
	for _, id := range ids {
		units := []*unit{r.sched.units[id]}
		if r.Tasks[id].started() {
			units = units[0].members
		}
		for _, u := range units {
			t := r.Tasks[u.id]
			if t == nil {
				t = &task{Status: plan.Pending}
				r.Tasks[u.id] = t
			}
			if !t.started() {
				r.withdraw(ctx, &t.Question)
				r.hold(t, "a review doubted it")
			}
		}
	}
	r.reschedule()
}

func (r *run) briefing(ctx workflow.Context) *wire.Briefing {
	t, setup := r.Turn, r.Setup
	b := &wire.Briefing{
		Setup: &setup, Goal: r.Goal, Steps: r.stepStates(ctx), Failures: t.Failures, Edits: r.Edits, Feedback: r.Feedback,
		Used: r.Used.Plus(r.Reserved.Usage), Replans: r.Used.Replans, Queries: t.Queries, Draft: t.Draft, Findings: t.Findings,
		StartedAt: r.StartedAt, Now: workflow.Now(ctx), Script: r.Facts.Script, After: r.After,
	}
	if len(r.Versions) > 0 {
		b.Plan = r.current().Plan
	}
	if !r.Gated {
		b.Explore = setup.Limits.Explore - r.Explored
	}
	return b
}
