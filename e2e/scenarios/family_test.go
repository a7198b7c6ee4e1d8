package scenarios

import (
	"fmt"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestASubplanAtItsGateDoesNotHoldUpIndependentSteps(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(`
		steps:
		- {id: go_on, tool: ask_user, args: {question: "Now?"}}
		- {id: after, tool: price, args: {n: 2}, needs: [go_on]}
		- {id: cost, tool: price}
		- {id: sub, tool: subplan, args: {goal: Take the money.}, independent: true, needs: [cost]}`))
	run.Approve(1)
	run.Gate(2)
	run.Answer(run.Question(workflows.QuestionAsk), "yes")
	awaitStep(run, "after", plan.Done)
	run.Approve(2)
	run.End(workflows.Completed)
}

func TestASubplanCannotUndoAPersonsEditUnderAutoApproval(t *testing.T) {
	const text = `steps: [{id: go_on, tool: ask_user, args: {question: "Now?"}}, {id: back, tool: refund, args: {amount: %d}}, {id: tell, tool: notify}]`
	r := setUpPlanApproval(t, rig.Options{Tools: rig.Tools{"refund": rig.Write(), "notify": refusing(rig.Write())}, Model: byGoal(map[string]rig.Script{
		"Refund the order.": {"plan": {rig.Plan(fmt.Sprintf(text, 100))}, "replan": {rig.Plan(delegated)}},
		"Take the money.":   {"plan": {rig.Plan(`steps: [{id: back, tool: refund, args: {amount: 100}}]`)}},
	})})
	run := r.Auto("Refund the order.")
	q := run.Question(workflows.QuestionAsk)
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(fmt.Sprintf(text, 40))}))
	run.Approve(2)
	run.Answer(q, "yes")
	run.Await("a gate or the end", func(s workflows.Status) bool { return s.Gate != nil || s.Status.Ended() })
	wantEqual(t, "the refunds", args(r.Calls("refund"), "amount"), "40")
}

func TestASubplanContinuesAsNewAtItsGate(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(delegated))
	run.Approve(1)
	r.Adopt(run.Gate(2).Gate.Run).Continue()
	run.Approve(2)
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
}

func TestCancelReachesASubplanAfterContinueAsNew(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().Replies(rig.Reply{Cut: true})}, Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Apply(delegated)
	run.Question(workflows.QuestionUnknownOutcome)
	run.Continue()
	run.Cancel()
	s := run.End(workflows.Canceled)
	wantText(t, "the gaps", gaps(s), "may or may not")
	wantEqual(t, "the open questions", len(s.Questions), 0)
}

func TestTheWriteOfATerminatedSubplanStaysInDoubt(t *testing.T) {
	applied := rig.NewLatch(t)
	tools := chargeTools(ok)
	tools["charge"] = dying(rig.Write(), applied)
	r := setUp(t, rig.Options{Tools: tools, Model: rig.Script{"plan": {rig.Plan(chargePlan)}, "replan": {chargeAgain, onlyLetter}}.Model()})
	run := r.Apply(delegated)
	applied.Reached(1)
	r.Adopt(rig.Step(run.Status(), "sub").Child).Terminate()
	wantText(t, "the gaps", gaps(run.End(workflows.Partial)), "may or may not")
	r.WantCalls("charge", 1)
}

func TestASubplanGoesOnThroughItsParentsReplan(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUpPlanApproval(t, rig.Options{
		Tools: rig.Tools{"charge": rig.Write(), "trace": rig.Read(), "track": held(rig.Read(), slow)},
		Model: rig.Script{"plan": {rig.Plan(chargePlan)}, "replan": {rig.Plan(`steps: [{id: there, tool: trace}]`)}}.Model(),
	})
	run := r.Start(saved(`
		steps:
		- {id: where, tool: track, expect: "!result.ok"}
		- {id: sub, tool: subplan, args: {goal: Take the money.}, independent: true}`))
	run.Approve(1)
	run.Gate(2)
	slow.Open()
	awaitStep(run, "there", plan.Done)
	run.Approve(2)
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
}

func TestASubplanThatRanOutOfRoomGoesOnAfterAResume(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"list": rig.Read(numbers(6)), "mark": rig.Write()},
		Model: rig.Script{
			"plan":   {rig.Plan(listAnd(eachItem("max_items: 6")))},
			"replan": {rig.Plan(`steps: [{id: rest, for_each: "[3, 4, 5]", max_items: 3, tool: mark, args: {n: "${item}"}}]`)},
		}.Model(),
	})
	run := r.Start(workflows.Input{Plan: rig.Text(delegated), AutoApprove: true, Limits: plan.LimitSettings{MaxToolCalls: new(8), MaxReplans: new(0)}})
	run.End(workflows.Partial)
	run = r.StartAs(run.ID, workflows.Input{Resume: run.RunID(), AutoApprove: true, Limits: plan.LimitSettings{MaxToolCalls: new(50), MaxReplans: new(2)}})
	run.End(workflows.Completed)
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "0 1 2 3 4 5")
}
