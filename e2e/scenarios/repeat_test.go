package scenarios

import (
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

const chargeAndNotify = `steps: [{id: pay, tool: charge, args: {amount: 40}, expect: result.ok}, {id: tell, tool: notify}]`

var (
	chargeAgain = rig.Plan(`steps: [{id: pay_again, tool: charge, args: {amount: 40.0}}, {id: post, tool: letter}]`)
	onlyLetter  = rig.Plan(`steps: [{id: post, tool: letter}]`)
)

func chargeTools(result string) rig.Tools {
	return rig.Tools{"charge": rig.Write(result), "notify": refusing(rig.Write()), "letter": rig.Write(ok)}
}

func TestAReplanCannotChargeAgainUnderANewID(t *testing.T) {
	t.Parallel()
	for name, result := range map[string]string{"done": ok, "unexpected": `{"ok": false}`} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{
				Tools: chargeTools(result),
				Model: rig.Script{"plan": {rig.Plan(chargeAndNotify)}, "replan": {chargeAgain, onlyLetter}}.Model(),
			})
			s := r.Auto("Charge and notify.").End(workflows.Completed)
			r.WantCalls("charge", 1)
			wantText(t, "the repair prompt", r.WantRequests("replan", 2)[1].Text(), "was refused", "pay_again")
			wantEqual(t, "the replans", s.Replans, 1)
		})
	}
}

func TestAReplanCannotRepeatAChildsCharge(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: byGoal(map[string]rig.Script{
		"Charge and notify.": {
			"plan":   {rig.Plan(`steps: [{id: sub, tool: subplan, args: {goal: Take the money.}}, {id: tell, tool: notify}]`)},
			"replan": {chargeAgain, onlyLetter},
		},
		"Take the money.": {"plan": {rig.Plan(chargePlan)}},
	})})
	r.Auto("Charge and notify.").End(workflows.Completed)
	r.WantCalls("charge", 1)
	wantText(t, "the repair prompt", r.WantRequests("replan", 2)[1].Text(), "was refused", "pay_again")
}

func TestAChildCannotRepeatItsParentsCharge(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: byGoal(map[string]rig.Script{
		"Charge.":         {"plan": {rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 40}}, {id: sub, tool: subplan, args: {goal: Take the money.}}]`)}},
		"Take the money.": {"plan": {chargeAgain, onlyLetter}},
	})})
	r.Auto("Charge.").End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "charge letter")
}

func TestAutoApprovalDoesNotCoverAModelsRepeat(t *testing.T) {
	t.Parallel()
	for name, approve := range map[string]bool{"rejected": false, "approved": true} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{
				"plan":   {rig.Plan(chargeAndNotify)},
				"replan": {rig.Plan(`steps: [{id: pay_again, tool: charge, args: {amount: 40}, repeat: true}]`)},
			}.Model()})
			run := r.Auto("Charge and notify.")
			gate := run.Gate(2).Gate
			wantText(t, "the gate's reason", gate.Why, "repeat")
			wantText(t, "the earlier writes", rig.Show(gate.EarlierWrites), `"charge"`, `"amount":40`, `"done"`)
			r.WantCalls("charge", 1)
			if !approve {
				must(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2}))
				run.End(workflows.Rejected)
				r.WantCalls("charge", 1)
				return
			}
			run.Approve(2)
			run.End(workflows.Completed)
			if calls := r.Calls("charge"); len(calls) != 2 || calls[0].Key == calls[1].Key {
				t.Errorf("want two charges with a key each, got %v", calls)
			}
		})
	}
}

func TestARepeatThatLintCannotSeeFailsItsStep(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(ok), "price": rig.Read(`{"amount": 40}`)}})
	s := r.Apply(`
		steps:
		- {id: pay, tool: charge, args: {amount: 40}}
		- {id: cost, tool: price}
		- {id: more, tool: charge, args: {amount: "${cost.amount}"}}`).End(workflows.Partial)
	wantText(t, "the error", wantStep(t, s, "more", plan.Failed).Error, "pay", "repeat")
	r.WantCalls("charge", 1)
}

func TestTheLedgerAndKeysOutliveContinueAsNew(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"charge": rig.Write().Replies(rig.Reply{Cut: true}, rig.OK(ok)), "price": rig.Read(`{"amount": 40}`),
	}})
	run := r.Apply(`
		steps:
		- {id: pay, tool: charge, args: {amount: 40}}
		- {id: cost, tool: price}
		- {id: more, tool: charge, args: {amount: "${cost.amount}"}}`)
	q := run.Question(workflows.QuestionUnknownOutcome)
	run.Continue()
	run.Answer(q, "retry")
	wantStep(t, run.End(workflows.Partial), "more", plan.Failed)
	if calls := r.Calls("charge"); len(calls) != 2 || calls[0].Key != calls[1].Key {
		t.Errorf("want two calls with one key, got %v", calls)
	}
}

// reset rewinds a run to its first workflow task or, with last, to the one that
// scheduled its last activity.
func reset(t *testing.T, r *rig.Rig, run *rig.Run, last bool) *rig.Run {
	t.Helper()
	var point int64
	for _, event := range run.Histories()[0].Events {
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED && point == 0 {
			point = event.GetEventId()
		}
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil && last {
			point = scheduled.GetWorkflowTaskCompletedEventId()
		}
	}
	done, err := r.Client.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: run.ID, RunId: run.FirstRunID},
		WorkflowTaskFinishEventId: point, RequestId: run.FirstRunID, Reason: "an operator rewinds it",
	})
	must(t, err)
	return r.Track(run.ID, done.GetRunId())
}

func TestAResetRunAsksBeforeItWritesAgainAndANewRunHasNewKeys(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]bool{"to the start": false, "to just before the write": true} {
		t.Run(name, func(t *testing.T) {
			const text = `steps: [{id: cost, tool: price}, {id: pay, tool: charge, args: {amount: 40}}]`
			r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(ok), "price": rig.Read(ok)}})
			run := r.Apply(text)
			run.End(workflows.Completed)

			run = reset(t, r, run, last)
			q := run.Question(workflows.QuestionUnknownOutcome)
			wantText(t, "the question", q.Text, "reset")
			run.Answer(q, "done")
			run.End(workflows.Completed)
			r.WantCalls("charge", 1)

			run = r.StartAs(run.ID, workflows.Input{Plan: rig.Text(text), AutoApprove: true})
			run.Approve(2)
			run.End(workflows.Completed)
			if calls := r.Calls("charge"); len(calls) != 2 || calls[0].Key == calls[1].Key {
				t.Errorf("want two charges with a key each, got %v", calls)
			}
		})
	}
}

func TestAResetRunSendsAnIdempotentWriteWithItsOldKey(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": {Writes: true, Idempotent: true}}})
	run := r.Apply(chargePlan)
	run.End(workflows.Completed)
	reset(t, r, run, false).End(workflows.Completed)
	r.WantCalls("charge", 2)
	r.WantEffects("charge", 1)
}

func TestAResetRunAsksBeforeAnIdempotentWriteWhoseArgumentsMayDiffer(t *testing.T) {
	t.Parallel()
	for name, in := range map[string]workflows.Input{
		"a result":    saved(`steps: [{id: cost, tool: price}, {id: pay, tool: charge, args: {amount: "${cost.amount}"}}]`),
		"an item":     saved(`steps: [{id: cost, tool: price}, {id: pay, tool: charge, for_each: "[cost.amount]", max_items: 1, args: {amount: "${item}"}}]`),
		"the time":    saved(`steps: [{id: pay, tool: charge, args: {at: "${string(run.started_at)}"}}]`),
		"a new plan":  {Goal: "Take the money."},
		"a new child": saved(`steps: [{id: sub, tool: subplan, args: {goal: Take the money.}}]`),
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{
				Tools: rig.Tools{"charge": {Writes: true, Idempotent: true}, "price": rig.Read(`{"amount": 40}`, `{"amount": 41}`)},
				Model: rig.Script{"plan": {rig.Plan(chargePlan), rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 41}}]`)}}.Model(),
			})
			in.AutoApprove, in.Review = true, plan.ReviewNever
			run := r.Start(in)
			run.End(workflows.Completed)

			run = reset(t, r, run, false)
			q := run.Question(workflows.QuestionUnknownOutcome)
			wantText(t, "the question", q.Text, "reset")
			run.Answer(q, "done")
			run.End(workflows.Completed)
			r.WantCalls("charge", 1)
		})
	}
}

func TestAResetRunsChildDoesNotWriteAgainUnasked(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Apply(`steps: [{id: sub, tool: subplan, args: {goal: Take the money.}}]`)
	run.End(workflows.Completed)
	run = reset(t, r, run, false)
	run.Answer(run.Question(workflows.QuestionUnknownOutcome), "done")
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
}
