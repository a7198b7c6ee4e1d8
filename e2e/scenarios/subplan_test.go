package scenarios

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
)

const delegated = `steps: [{id: sub, tool: subplan, args: {goal: Take the money.}}]`

func TestASubplansGatesEditsAndQuestionsAreOnItsParent(t *testing.T) {
	const child = `steps: [{id: sum, tool: ask_user, args: {question: "How much?"}}, {id: pay, tool: charge, args: {amount: "${sum.answer} %s"}}]`
	r := setUpPlanApproval(t, rig.Options{Tools: chargeTools(ok), Model: byGoal(map[string]rig.Script{
		"Charge and notify.": {
			"plan":   {rig.Plan(`steps: [{id: sub, tool: subplan, args: {goal: Take the money.}}, {id: tell, tool: notify}]`)},
			"replan": {onlyLetter},
		},
		"Take the money.": {"plan": {rig.Plan(fmt.Sprintf(child, "USD"))}, "replan": {rig.Plan(fmt.Sprintf(child, "GBP"))}},
	})})
	run := r.Start("Charge and notify.")
	run.Approve(1)
	s := run.Gate(2)
	wantEqual(t, "the status", s.Status, workflows.AwaitingApproval)
	wantEqual(t, "the gate's run", s.Gate.Run, rig.Step(s, "sub").Child)
	wantText(t, "the child's plan", rig.Show(run.Version(2).Plan), "USD")
	wantText(t, "the parent's details", currentDetails(t, run), "version 2", "charge", "USD")
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{}), "first gate")

	must(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2, Feedback: "In pounds."}))
	run.Gate(3)
	wantRefusal(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 3, Plan: rig.Text(`steps: [{id: a, tool: chrage}]`)}), "chrage")
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 3, Plan: rig.Text(fmt.Sprintf(child, "EUR"))}))
	run.Approve(4)
	run.Answer(run.Question(workflows.QuestionAsk), "40")
	run.Approve(5)
	run.End(workflows.Completed)
	wantEqual(t, "the charges", args(r.Calls("charge"), "amount"), "40 EUR")
}

func TestTwoSubplansWaitAtOnceEachForItsOwnApproval(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: byGoal(map[string]rig.Script{
		"Charge.": {"plan": {rig.Plan(chargePlan)}}, "Write.": {"plan": {onlyLetter}},
	})})
	run := r.Start(saved(`
		steps:
		- {id: a, tool: subplan, args: {goal: Charge.}, independent: true}
		- {id: b, tool: subplan, args: {goal: Write.}, independent: true}`))
	run.Approve(1)
	first := run.Await("both children to wait", func(s workflows.Status) bool { return s.Idle && s.Gate != nil }).Gate.Version
	other := 2 + 3 - first
	must(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: other}))
	rig.Until(t, "the approved write", func() bool { return len(r.Effects("")) > 0 })
	wantEqual(t, "the calls", order(r.Calls("")), run.Version(other).WriteTools[0])
	run.Approve(first)
	run.End(workflows.Completed)
	r.WantEffects("", 2)
}

func TestARejectedSubplanWritesNothingAndIsAGap(t *testing.T) {
	r := setUp(t, rig.Options{Config: "limits: {max_replans: 0}", Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(delegated))
	run.Approve(1)
	run.Gate(2)
	must(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2}))
	wantText(t, "the gaps", gaps(run.End(workflows.Partial)), "rejected")
	r.WantCalls("", 0)
}

func TestSubplansNestToABoundedDepth(t *testing.T) {
	var n atomic.Int64
	r := setUp(t, rig.Options{
		Config: "limits: {max_replans: 0, max_model_calls: 200, max_tokens: 5000000}",
		Model: func(scripted.Request) scripted.Reply {
			return rig.Plan(fmt.Sprintf(`steps: [{id: sub, tool: subplan, args: {goal: Go to level %d.}}]`, n.Add(1)))
		},
	})
	s := r.Auto("Go down.").End(workflows.Partial)
	// The root and two levels plan once. The third is refused subplan, and is repaired twice.
	r.WantRequests("plan", 6)
	wantEqual(t, "the model calls used", s.Usage.ModelCalls, 6)
}

func TestASubplanDrawsOnItsParentsLimits(t *testing.T) {
	r := setUp(t, rig.Options{
		Config: "limits: {max_replans: 0, max_tool_calls: 10}", Tools: rig.Tools{"list": rig.Read(numbers(20)), "mark": rig.Write()},
		Model: rig.Script{"plan": {rig.Plan(listAnd(eachItem("max_items: 20, independent: true")))}}.Model(),
	})
	s := r.Apply(delegated).End(workflows.Partial)
	if calls := len(r.Calls("")); calls < 2 || calls > 10 || calls != s.Usage.ToolCalls {
		t.Errorf("the tools counted %d calls, and the run %d, of 10", calls, s.Usage.ToolCalls)
	}
	wantText(t, "the gaps", gaps(s), "max_tool_calls")
}

func TestCancelReachesASubplanAndAwaitsItsWrite(t *testing.T) {
	slow := rig.NewLatch(t)
	tools := chargeTools(ok)
	tools["charge"] = held(rig.Write(), slow)
	r := setUp(t, rig.Options{Tools: tools, Model: rig.Script{"plan": {rig.Plan(chargeAndNotify)}}.Model()})
	run := r.Apply(delegated)
	slow.Reached(1)
	child := rig.Step(run.Status(), "sub").Child
	run.Cancel()
	rig.Until(t, "the child to be canceled", func() bool {
		return slices.ContainsFunc(r.History(child, "").Events, func(e *historypb.HistoryEvent) bool {
			return e.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_CANCEL_REQUESTED
		})
	})
	wantEqual(t, "that the run has ended", run.Status().Status.Ended(), false)
	slow.Open()
	run.End(workflows.Canceled)
	wantEqual(t, "the calls", order(r.Calls("")), "charge")
}

func TestCancelEndsASubplanAtItsGate(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(delegated))
	run.Approve(1)
	run.Gate(2)
	run.Cancel()
	wantEqual(t, "the gate", run.End(workflows.Canceled).Gate, nil)
	r.WantCalls("", 0)
}

func TestASubplanOutlivesItsParentsContinueAsNew(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": held(rig.Write(), slow)}, Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(delegated))
	run.Approve(1)
	run.Gate(2)
	raceContinue(t, r, run, workflows.SignalApprove, workflows.Approve{Version: 2})
	slow.Reached(1)
	run.Continue()
	slow.Open()
	wantEqual(t, "the tool calls used", run.End(workflows.Completed).Usage.ToolCalls, 1)
	r.WantCalls("charge", 1)
	r.WantRequests("plan", 1)
}

func TestACrashInsideASubplanResumesInsideIt(t *testing.T) {
	applied := rig.NewLatch(t)
	r := setUp(t, rig.Options{
		Process: true, Tools: rig.Tools{"price": rig.Read(`{"amount": 40}`), "hold": rig.Write(), "charge": dying(rig.Write(), applied), "notify": rig.Write()},
		Model: rig.Script{"plan": {rig.Plan(`steps: [{id: cost, tool: price}, {id: keep, tool: hold}, {id: pay, tool: charge}, {id: tell, tool: notify}]`)}}.Model(),
	})
	run := r.Apply(delegated)
	applied.Reached(1)
	r.Kill()
	r.StartWorker()
	run.Answer(run.Question(workflows.QuestionUnknownOutcome), "done")
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "price hold charge notify")
	r.WantRequests("plan", 1)
}
