package scenarios

import (
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestASecondApprovalOfAnOldVersionIsIgnored(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargeAndNotify)}, "replan": {onlyLetter}}.Model()})
	run := r.Start("Charge and notify.")
	first := run.Gate(1).Gate
	run.Signal(workflows.SignalApprove, workflows.Approve{Version: 1})
	run.Gate(2)
	for _, stale := range []any{workflows.Approve{Version: 1}, workflows.Approve{Digest: first.Digest}, workflows.Approve{Version: 2, Digest: first.Digest}, workflows.Approve{}, nil} {
		run.Signal(workflows.SignalApprove, stale)
	}
	s := awaitIgnored(run, 5)
	wantEqual(t, "the status", s.Status, workflows.AwaitingApproval)
	wantText(t, "the reason", s.Ignored[0].Reason, "version 1", "version 2")
	r.WantCalls("letter", 0)
	run.Signal(workflows.SignalApprove, workflows.Approve{Digest: s.Gate.Digest})
	run.End(workflows.Completed)
	r.WantCalls("letter", 1)
}

func TestABareApprovalCountsOnlyOnceTheFirstGateIsOpen(t *testing.T) {
	thinking := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: func(scripted.Request) scripted.Reply {
		thinking.Wait()
		return rig.Plan(chargePlan)
	}})
	run := r.Start("Charge.")
	thinking.Reached(1)
	run.Signal(workflows.SignalApprove, nil)
	run.Signal(workflows.SignalApprove, workflows.Approve{Version: 1})
	thinking.Open()
	wantText(t, "the reasons", rig.Show(run.Gate(1).Ignored), "early")
	wantEqual(t, "the ignored signals", len(run.Status().Ignored), 2)
	r.WantCalls("", 0)
	run.Signal(workflows.SignalApprove, nil)
	run.End(workflows.Completed)
}

func TestAnApprovalSentBeforeAnyWorkerHasRunIsEarly(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok)})
	r.StopWorker()
	run := r.Start(saved(chargePlan))
	run.Signal(workflows.SignalApprove, workflows.Approve{Version: 1})
	r.StartWorker()
	wantEqual(t, "the ignored signals", len(run.Gate(1).Ignored), 1)
	r.WantCalls("", 0)
}

func TestMalformedApprovalsAreIgnoredWithAReason(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok)})
	run := r.Start(saved(chargePlan))
	run.Gate(1)
	payloads := []string{
		`"yes"`, `[1]`, `{"version": "one"}`, `{"versions": 1}`, `{"version": 1.5}`, `{"version": 0}`, `{"version": null}`,
		`{"digest": ""}`, `{"version": 1`, `{"version": 1} {}`, `true`, `1`, ``,
	}
	for _, payload := range payloads {
		run.Signal(workflows.SignalApprove, rig.Raw(payload))
		if run.Status().Status != workflows.AwaitingApproval {
			t.Fatalf("the payload %q opened the gate", payload)
		}
	}
	for i, ignored := range awaitIgnored(run, len(payloads)).Ignored {
		wantText(t, "the reason for "+payloads[i], ignored.Reason, "malformed")
	}
	r.WantCalls("", 0)
	run.Approve(1)
	run.End(workflows.Completed)
}

func TestUpdatesRefuseWithAReason(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: chargeTools(ok)})
	run := r.Start(saved(`steps: [{id: size, tool: ask_user, args: {question: "Which?", options: [S, L]}}]`))
	run.Gate(1)
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 7}), "7", "version 1 is waiting")
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 1, Digest: "abc"}), "digest")
	wantRefusal(t, run.Update(workflows.SignalApprove, rig.Raw(`"yes"`)), "malformed")
	wantRefusal(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 1, Feedback: "Less."}), "no planner")
	wantRefusal(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1}), "needs a plan")
	wantRefusal(t, run.Update(workflows.SignalAnswer, workflows.Answer{Question: "q0", Answer: "S"}), "not open")
	run.Approve(1)
	q := run.Question(workflows.QuestionAsk)
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 1}), "not waiting")
	wantRefusal(t, run.Update(workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: "M"}), "S, L")
	run.Answer(q, "L")
	wantEqual(t, "the ignored signals", len(run.End(workflows.Completed).Ignored), 0)
}

func TestAnswersInTheOtherOrderReachTheirOwnSteps(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"order": rig.Write()}})
	run := r.Apply(`
		steps:
		- {id: size, tool: ask_user, args: {question: "Which size?"}}
		- {id: colour, tool: ask_user, args: {question: "Which colour?"}}
		- {id: buy, tool: order, args: {item: "${size.answer}/${colour.answer}"}}`)
	questions := awaitQuestions(run, 2)
	answers := map[string]string{"Which size?": "large", "Which colour?": "green"}
	run.Answer(questions[1], answers[questions[1].Text])
	run.Signal(workflows.SignalAnswer, workflows.Answer{Question: questions[1].ID, Answer: "again"})
	s := awaitIgnored(run, 1)
	wantEqual(t, "the status", s.Status, workflows.AwaitingAnswer)
	run.Answer(questions[0], answers[questions[0].Text])
	run.End(workflows.Completed)
	wantEqual(t, "the item", args(r.Calls("order"), "item"), "large/green")
}
