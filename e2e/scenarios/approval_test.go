package scenarios

import (
	"errors"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/temporal"
)

const priceAndCharge = `steps: [{id: cost, tool: price}, {id: pay, tool: charge, args: {amount: "${cost.amount}"}}]`

func priceTools() rig.Tools {
	return rig.Tools{"price": rig.Read(`{"amount": 9007199254740993}`), "charge": rig.Write()}
}

func TestNothingRunsBeforeTheFirstApproval(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {rig.Plan(priceAndCharge)}}.Model()})
	run := r.Start("Charge.")
	wantEqual(t, "idle", run.Gate(1).Idle, true)
	r.WantCalls("", 0)
	run.Approve(1)
	s := run.End(workflows.Completed)
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "9007199254740993")
	wantEqual(t, "the approver", run.Version(1).Approval.By, "ops")
	wantEqual(t, "the model calls used", s.Usage.ModelCalls, 2)
	wantEqual(t, "the run in the header", r.WantRequests("review", 1)[0].Run, run.ID)
}

func TestTheGateBeforeWritesShowsRealValues(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Config: "approval: {when: writes}", Model: rig.Script{"plan": {rig.Plan(priceAndCharge)}}.Model()})
	run := r.Start("Charge.")
	wantText(t, "the calls at the gate", rig.Show(run.Gate(1).Gate.Calls), "9007199254740993")
	wantEqual(t, "the calls", order(r.Calls("")), "price")
	r.WantRequests("review", 1)
	run.Approve(1)
	run.End(workflows.Completed)
	r.WantRequests("review", 1)

	r.Start(saved(`steps: [{id: cost, tool: price}]`)).End(workflows.Completed)
}

func TestAGateExpiresAlsoAfterContinueAsNew(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Config: "approval: {timeout: 3s}"})
	s := r.Start(saved(chargePlan)).End(workflows.Expired)
	wantText(t, "the reason", s.Reason, "version 1", "3s")

	r.StopWorker()
	run := r.Start(saved(chargePlan))
	run.Fill()
	r.StartWorker()
	run.End(workflows.Expired)
	wantEqual(t, "the executions", len(run.Histories()), 2)
	r.WantCalls("", 0)
}

func TestAutoApprovalIsRecordedAsSuch(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools()})
	run := r.Apply(chargePlan)
	run.End(workflows.Completed)
	wantEqual(t, "the approval", run.Version(1).Approval.Kind, "auto")
}

func TestRejection(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Config: "limits: {max_replans: 0}", Model: rig.Script{
		"plan": {rig.Plan(chargePlan)}, "replan": {rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 20}}]`)},
	}.Model()})
	run := r.Start("Charge.")
	run.Gate(1)
	run.Signal(workflows.SignalReject, workflows.Reject{Version: 1, By: "ops"})
	wantText(t, "the reason", run.End(workflows.Rejected).Reason, "ops")
	r.WantRequests("replan", 0)

	run = r.Start("Charge.")
	run.Gate(1)
	run.Signal(workflows.SignalReject, workflows.Reject{Version: 1, Feedback: "Charge only half."})
	run.Gate(2)
	wantText(t, "the prompt", r.WantRequests("replan", 1)[0].Text(), "Charge only half.")
	r.WantCalls("", 0)
	run.Approve(2)
	wantEqual(t, "the replans", run.End(workflows.Completed).Replans, 0)
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "20")
}

func TestARejectionEndsCarryOver(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{
		Tools: rig.Tools{"charge": rig.Write(), "track": refusing(rig.Read()), "trace": rig.Read()},
		Model: rig.Script{
			"plan":   {rig.Plan(`steps: [{id: where, tool: track}]`)},
			"replan": {rig.Plan(chargePlan), rig.Plan(`steps: [{id: there, tool: trace}]`)},
		}.Model(),
	})
	run := r.Start("Track.")
	run.Approve(1)
	run.Gate(2)
	must(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2, Feedback: "No charge."}))
	run.Gate(3)
	r.WantCalls("trace", 0)
}

func TestAnEditIsLintedAndWaitsAsANewVersion(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools()})
	run := r.Start(saved(chargePlan))
	run.Gate(1)
	bad := workflows.Edit{Version: 1, Plan: rig.Text(`steps: [{id: pay, tool: chrage}, {id: b, tool: price, needs: [nobody]}]`)}
	wantRefusal(t, run.Update(workflows.SignalEdit, bad), "chrage", "nobody")
	run.Signal(workflows.SignalEdit, bad)
	s := awaitIgnored(run, 1)
	wantText(t, "the reason", s.Ignored[0].Reason, "chrage")
	wantEqual(t, "the version", s.Gate.Version, 1)

	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: []byte(`{"steps": [{"id": "pay", "tool": "charge", "args": {"amount": 5}}]}`)}))
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 1}), "version 2 is waiting")
	r.WantCalls("", 0)
	run.Approve(2)
	run.End(workflows.Completed)
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "5")
	wantEqual(t, "the author", run.Version(2).Author, "person")
}

func TestAnEditWhileRunningLetsTheCallFinishAndHoldsBackTheNext(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{"hold": held(rig.Write(), slow), "charge": rig.Write()}})
	run := r.Apply(`steps: [{id: keep, tool: hold}, {id: pay, tool: charge, args: {amount: 100}}]`)
	slow.Reached(1)
	run.Signal(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(chargePlan)})
	slow.Open()
	wantStep(t, run.Gate(2), "keep", plan.Done)
	r.WantCalls("charge", 0)
	run.Approve(2)
	run.End(workflows.Completed)
	wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "40")
	r.WantCalls("hold", 1)
}

func TestRulesHoldAtLintAndOnResolvedArguments(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{
		Tools:  priceTools(),
		Config: `rules: [{tool: charge, deny: "args.amount > 500", message: Large sums go to finance.}]`,
	})
	const large = `steps: [{id: pay, tool: charge, args: {amount: 501}}]`
	_, err := r.Apply(large).Result()
	wantRefusal(t, err, "Large sums go to finance.")

	run := r.Start(saved(priceAndCharge))
	run.Gate(1)
	wantRefusal(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(large)}), "Large sums go to finance.")
	run.Approve(1)
	wantText(t, "the error", wantStep(t, run.End(workflows.Partial), "pay", plan.Failed).Error, "Large sums go to finance.")
	r.WantCalls("charge", 0)
}

func TestBadInputFailsAtOnceWithTheCause(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Config: "approval: {allow_auto: false}"})
	const some = `"plan": {"steps": [{"id": "a", "tool": "price"}]}`
	for input, cause := range map[string]string{
		`42`: "goal", `{}`: "goal", `null`: "goal", `"  "`: "goal", `{"gaol": "x"}`: "gaol", `{"goal": 5}`: "goal",
		`"Charge."`: "model",
		`{"plan": {"steps": [{"id": "a", "tool": "prise"}]}}`: "prise",
		`{"plan": "steps: ["}`:                                "cannot be read",
		`{` + some + `, "auto_approve": true}`:                "allow_auto",
		`{` + some + `, "limits": {"max_steps": -1}}`:         "max_steps",
		`{` + some + `, "limits": {"max_stepz": 1}}`:          "max_stepz",
		`{` + some + `, "review": "sometimes"}`:               "sometimes",
		`{` + some + `, "preset": "nothing"}`:                 "nothing",
		`{` + some + `, "vars": {"colour": "red"}}`:           "colour",
		`{"resume": "nothing"}`:                               "nothing",
		`{"goal": "` + strings.Repeat("x", 1<<20) + `"}`:      "limit",
	} {
		run := r.Start(rig.Raw(input))
		if strings.Contains(input, "resume") {
			// It names a history that does not exist, so no audit of it can be complete.
			run.Unaudited()
		}
		_, err := run.Result()
		failure, _ := errors.AsType[*temporal.ApplicationError](err)
		if failure == nil || failure.Type() != workflows.ErrorBadInput || !strings.Contains(failure.Message(), cause) {
			t.Errorf("%.100s should fail as bad input, naming %q: %v", input, cause, err)
		}
	}
	r.WantCalls("", 0)
}
