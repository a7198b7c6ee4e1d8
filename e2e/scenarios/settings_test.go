package scenarios

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// reconfigure restarts the worker with more config.
func reconfigure(r *rig.Rig, config string) {
	r.StopWorker()
	r.Change(func(o *rig.Options) { o.Config = config })
	r.StartWorker()
}

const payAskPay = `
	steps:
	  - {id: one, tool: pay, args: {n: 1}}
	  - {id: ask, tool: ask_user, args: {question: "Go on?"}, needs: [one]}
	  - {id: two, tool: pay, args: {n: 2}, needs: [ask]}`

func TestChangedSettingsNeedAPersonEvenUnderAutoApproval(t *testing.T) {
	t.Parallel()
	for part, config := range map[string]string{
		"address":                `tools: {pay: {http: {url: "TOOLS_URL/pay?live=1"}}}`,
		"fixed arguments":        `tools: {pay: {fixed: {account: live}}}`,
		"headers or environment": `tools: {pay: {http: {headers: {Region: us}}}}`,
		"secrets":                `tools: {pay: {http: {headers: {Authorization: Bearer sk-rotated-0000}}}}`,
	} {
		t.Run(part, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: rig.Tools{"pay": rig.Write(ok).With("http: {headers: {Authorization: Bearer sk-original-000}}")}})
			run := r.Apply(payAskPay)
			q := run.Question(workflows.QuestionAsk)
			reconfigure(r, config)
			run.Answer(q, "yes")
			wantText(t, "the gate", run.Gate(2).Gate.Why, "the settings of pay ("+part+") have changed")
			r.WantCalls("pay", 1)
			run.Approve(2)
			s := run.End(workflows.Completed)
			wantEqual(t, "the attempts", s.Steps[2].Attempts, 1+run.Lost("two"))
			r.WantEffects("pay", 2)
		})
	}
}

func TestAChangeToAToolThatTheRunDoesNotUseAsksNobody(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"pay": rig.Write(ok), "mail": rig.Write(ok)}})
	run := r.Apply(payAskPay)
	q := run.Question(workflows.QuestionAsk)
	reconfigure(r, `tools: {mail: {fixed: {from: ops}}, pay: {description: Pays., timeout: 9s}}`)
	run.Answer(q, "yes")
	wantEqual(t, "the version", run.End(workflows.Completed).Version, 1)
}

func TestAnUndoUnderOtherSettingsNeedsAPerson(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"pay": rig.Write(ok).With("undo: {tool: refund}"), "refund": rig.Write(ok)}})
	run := r.Apply(`steps: [{id: one, tool: pay}]`)
	run.End(workflows.Completed)
	reconfigure(r, `tools: {refund: {fixed: {account: live}}}`)
	undo := r.StartAs(run.ID, workflows.Input{Undo: run.RunID(), AutoApprove: true})
	wantText(t, "the gate", undo.Gate(2).Gate.Why, "the settings of refund (fixed arguments)")
	r.WantCalls("refund", 0)
	undo.Approve(2)
	undo.End(workflows.Completed)
	r.WantEffects("refund", 1)
}

func TestAnAgentsReadKeepsToTheRunsSettings(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{
		Tools: rig.Tools{"look": rig.Read(ok)},
		Model: rig.Script{"agent": {rig.Use("look", "{}"), rig.Use("look", "{}"), rig.Say("Seen.")}}.Model(),
	})
	run := r.Start(saved(`steps: [{id: find, tool: agent, args: {task: Look., tools: [look]}}]`))
	run.Gate(1)
	reconfigure(r, `tools: {look: {fixed: {account: live}}}`)
	run.Approve(1)
	wantText(t, "the gate", run.Gate(2).Gate.Why, "the settings of look")
	r.WantCalls("look", 0)
	run.Approve(2)
	run.End(workflows.Completed)
	r.WantCalls("look", 1)
}

func TestAWriteInDoubtIsSentUnderNewSettingsOnlyOnAnInformedRetry(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"pay": rig.Write().Replies(rig.Fail(http.StatusBadGateway), rig.OK(ok))}})
	run := r.Apply(`steps: [{id: one, tool: pay}]`)
	first := run.Question(workflows.QuestionUnknownOutcome)
	reconfigure(r, `tools: {pay: {fixed: {account: live}}}`)
	run.Answer(first, "retry")
	second := run.Question(workflows.QuestionUnknownOutcome)
	wantText(t, "the question", second.Text, "HTTP 502", "The settings of pay have changed since the write was sent (fixed arguments)")
	r.WantCalls("pay", 1)
	run.Answer(second, "retry")
	wantStep(t, run.End(workflows.Completed), "one", plan.Done)
	wantEqual(t, "the account", args(r.Effects("pay"), "account"), "live")
}

func TestALongRunOutlastsAnyNumberOfToolChanges(t *testing.T) {
	const changes = 5
	tools, steps := rig.Tools{}, "steps:\n"
	for i := range changes {
		tools[fmt.Sprint("look", i)] = rig.Read(ok)
		steps += fmt.Sprintf("- {id: ask%d, tool: ask_user, args: {question: Go on?}, needs: [%s]}\n- {id: look%[1]d, tool: look%[1]d, needs: [ask%[1]d]}\n",
			i, map[bool]string{true: fmt.Sprint("look", i-1)}[i > 0])
	}
	r := setUp(t, rig.Options{Tools: tools})
	run := r.Apply(steps)
	config := "tools:\n"
	for i := range changes {
		q := run.Question(workflows.QuestionAsk)
		config += fmt.Sprintf("  look%d: {confirm: always}\n", i)
		reconfigure(r, config)
		run.Answer(q, "yes")
	}
	wantEqual(t, "the version", run.End(workflows.Completed).Version, changes+1)
}
