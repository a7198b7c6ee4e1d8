package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	updatepb "go.temporal.io/api/update/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

func TestAWordThatComesBeforeTheNextExecutionsFirstTaskTakesEffect(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"signal", "update", "cancel"} {
		t.Run(how, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: chargeTools(ok)})
			run := r.Start(saved(chargePlan))
			run.Gate(1)
			run.ContinueAndStop()
			outcome, want := make(chan error, 1), workflows.Completed
			switch approval := (workflows.Approve{Version: 1}); how {
			case "signal":
				run.Signal(workflows.SignalApprove, approval)
				outcome <- nil
			case "cancel":
				run.Cancel()
				outcome <- nil
				want = workflows.Canceled
			default:
				go func() { outcome <- run.UpdateAs("first", workflows.SignalApprove, approval) }()
				rig.Until(t, "the server to hold the update", func() bool {
					_, err := r.Client.WorkflowService().PollWorkflowExecutionUpdate(t.Context(), &workflowservice.PollWorkflowExecutionUpdateRequest{
						Namespace: client.DefaultNamespace,
						UpdateRef: &updatepb.UpdateRef{WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: run.ID}, UpdateId: "first"},
					})
					return err == nil
				})
			}
			r.StartWorker()
			must(t, <-outcome)
			wantOnlyFillerIgnored(t, run.End(want))
			wantEqual(t, "the executions", len(run.Histories()), 2)
		})
	}
}

// raceContinue fills the run's history, and sends a signal after the worker has
// decided to continue as new but before the server has heard so.
func raceContinue(t *testing.T, r *rig.Rig, run *rig.Run, name string, payload any) {
	t.Helper()
	before := run.RunID()
	r.Change(func(o *rig.Options) {
		o.BeforeContinue = sync.OnceFunc(func() {
			if err := r.Client.SignalWorkflow(t.Context(), run.ID, "", name, payload); err != nil {
				t.Errorf("signal %s: %v", name, err)
			}
		})
	})
	run.Continue()
	if !slices.ContainsFunc(r.History(run.ID, before).Events, func(e *historypb.HistoryEvent) bool {
		return e.GetWorkflowExecutionSignaledEventAttributes().GetSignalName() == name
	}) {
		t.Errorf("the signal %s missed the execution that was ending", name)
	}
}

func wantOnlyFillerIgnored(t *testing.T, s workflows.Status) {
	t.Helper()
	for _, ignored := range s.Ignored {
		if ignored.Signal != "filler" {
			t.Errorf("%s was ignored: %s", ignored.Signal, ignored.Reason)
		}
	}
}

func TestASignalThatRacesContinueAsNewTakesEffectOnce(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: rig.Tools{"charge": rig.Write()}})
	const text = `steps: [{id: sum, tool: ask_user, args: {question: "How much?"}}, {id: pay, tool: charge, args: {amount: "${sum.answer} %s"}}]`
	run := r.Start(saved(fmt.Sprintf(text, "USD")))
	run.Gate(1)
	raceContinue(t, r, run, workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(fmt.Sprintf(text, "EUR"))})
	run.Gate(2)
	raceContinue(t, r, run, workflows.SignalApprove, workflows.Approve{Version: 2})
	q := run.Question(workflows.QuestionAsk)
	raceContinue(t, r, run, workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: "40"})
	s := run.End(workflows.Completed)
	wantEqual(t, "the version", s.Version, 2)
	wantEqual(t, "the charges", args(r.Calls("charge"), "amount"), "40 EUR")
	wantOnlyFillerIgnored(t, s)
}

func TestAStreamOfAnswersSurvivesContinueAsNew(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(16))}})
	run := r.Apply(`
		steps:
		- {id: all, tool: list}
		- {id: poll, for_each: all.items, max_items: 16, tool: ask_user, args: {question: "${item}?"}}`)
	questions := awaitQuestions(run, 16)
	var senders sync.WaitGroup
	for i, q := range questions[1:] {
		senders.Go(func() {
			answer := workflows.Answer{Question: q.ID, Answer: "to " + q.Text}
			err := r.Client.SignalWorkflow(t.Context(), run.ID, "", "filler", strings.Repeat("x", 480<<10))
			if i%2 == 0 {
				err = errors.Join(err, r.Client.SignalWorkflow(t.Context(), run.ID, "", workflows.SignalAnswer, answer))
			} else {
				err = errors.Join(err, run.Update(workflows.SignalAnswer, answer))
			}
			if err != nil {
				t.Errorf("answer %s: %v", q.Text, err)
			}
		})
	}
	senders.Wait()
	run.Continue()
	run.Answer(questions[0], "to "+questions[0].Text)
	s := run.End(workflows.Completed)
	for i := range questions {
		wantText(t, "an answer", string(rig.Step(s, fmt.Sprintf("poll[%d]", i)).Result), fmt.Sprintf(`"to %d?"`, i))
	}
	wantOnlyFillerIgnored(t, s)
}

func TestACancelThatRacesContinueAsNewEndsTheRun(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok)})
	run := r.Start(saved(chargePlan))
	run.Gate(1)
	r.Change(func(o *rig.Options) {
		o.BeforeContinue = sync.OnceFunc(func() {
			if err := r.Client.CancelWorkflow(t.Context(), run.ID, ""); err != nil {
				t.Errorf("cancel: %v", err)
			}
		})
	})
	r.StopWorker()
	run.Fill()
	r.StartWorker()
	run.End(workflows.Canceled)
}
