package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// endless answers each call of the planner with one new step of the tool.
func endless(tool string, open bool) rig.Model {
	var n atomic.Int64
	return func(scripted.Request) scripted.Reply {
		return rig.Plan(fmt.Sprintf(`{open: %t, steps: [{id: s%d, tool: %s, args: {n: %[2]d}}]}`, open, n.Add(1), tool))
	}
}

func TestReplanningStopsAtMaxReplansAndKeepsItsResults(t *testing.T) {
	again := endless("bad", false)
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"good": rig.Read(`{"kept": 1}`), "bad": refusing(rig.Read())},
		Model: func(q scripted.Request) scripted.Reply {
			if q.Task == "plan" {
				return rig.Plan(`steps: [{id: first, tool: good}, {id: s0, tool: bad}]`)
			}
			return again(q)
		},
	})
	for i, most := range []int{0, 2} {
		s := r.Start(workflows.Input{Goal: "Try.", AutoApprove: true, Limits: plan.LimitSettings{MaxReplans: &most}}).End(workflows.Partial)
		wantEqual(t, "the replans", s.Replans, most)
		r.WantRequests("replan", most)
		r.WantCalls("bad", i+most+1)
		wantText(t, "the kept result", string(wantStep(t, s, "first", plan.Done).Result), "kept")
		wantText(t, "the gaps", gaps(s), fmt.Sprintf("step s%d", most))
		wantText(t, "the reason", s.Reason, "max_replans")
	}
}

func TestAtMaxReplansTheUnaffectedStepsStillFinish(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"bad": refusing(rig.Read()), "good": rig.Read(), "charge": rig.Write(), "ship": rig.Write()}})
	s := r.Apply(`
		steps:
		- {id: a, tool: bad}
		- {id: b, tool: good}
		- {id: pay, tool: charge, independent: true, needs: [b]}
		- {id: send, tool: ship}`).End(workflows.Partial)
	r.WantCalls("charge", 1)
	r.WantCalls("ship", 0)
	wantText(t, "the gaps", gaps(s), "step a", "step send")
}

func TestAnOpenPlanStopsAtMaxSteps(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read()}, Model: endless("look", true), Config: "limits: {max_steps: 6}"})
	s := r.Auto("Go on for ever.").End(workflows.Partial)
	r.WantCalls("look", 6)
	wantEqual(t, "the replans", s.Replans, 0)
	wantText(t, "the gaps", gaps(s), "max_steps")
}

func TestAPlanThatFailsLintGoesBackTwice(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{
		"plan": {rig.Say("Gladly!"), rig.Plan(`steps: [{id: a, tool: prise}, {id: b, tool: price, args: {x: "${nobody.x}"}}]`)},
	}.Model()})
	s := r.Auto("Charge.").End(workflows.Partial)
	wantText(t, "the last prompt", r.WantRequests("plan", 3)[2].Text(), "prise", "nobody")
	wantText(t, "the gaps", gaps(s), "prise", "nobody")
	r.WantCalls("", 0)
}

func TestAModelThatRefusesForGoodIsCalledOnceAndAsksAPerson(t *testing.T) {
	t.Parallel()
	for cause, refusal := range map[string]scripted.Reply{
		"key":   {Status: http.StatusUnauthorized, Content: "Incorrect API key provided"},
		"quota": {Status: http.StatusTooManyRequests, Body: `{"error": {"type": "insufficient_quota", "message": "You exceeded your current quota"}}`},
	} {
		t.Run(cause, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {refusal, rig.Plan(chargePlan), refusal}}.Model()})
			run := r.Auto("Charge.")
			q := run.Question(workflows.QuestionBlocked)
			wantText(t, "the question", q.Text, cause)
			r.WantRequests("", 1)
			run.Answer(q, "retry")
			run.End(workflows.Completed)

			run = r.Auto("Charge.")
			run.Answer(run.Question(workflows.QuestionBlocked), "stop")
			run.End(workflows.Partial)
			r.WantRequests("", 3)
		})
	}
}

func TestAReplyThatIsCutOffIsNeverUsed(t *testing.T) {
	t.Parallel()
	cut := rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 4}}]`)
	cut.Finish = "length"
	t.Run("once", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {cut, rig.Plan(chargePlan)}}.Model()})
		s := r.Auto("Charge.").End(workflows.Completed)
		if asked := r.WantRequests("plan", 2); asked[1].MaxTokens <= asked[0].MaxTokens {
			t.Errorf("the second try has room for %d tokens, and the first had %d", asked[1].MaxTokens, asked[0].MaxTokens)
		}
		wantEqual(t, "the amount", args(r.Calls("charge"), "amount"), "40")
		wantEqual(t, "the model calls used", s.Usage.ModelCalls, 1)
	})
	t.Run("always", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {cut}}.Model()})
		wantText(t, "the gaps", gaps(r.Auto("Charge.").End(workflows.Partial)), "cut off")
		r.WantRequests("plan", 3)
		r.WantCalls("", 0)
	})
}

func TestAPromptOverTheWindowIsShortened(t *testing.T) {
	t.Parallel()
	for name, window := range map[string]int{"until it fits": 20_000, "in vain": 0} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{
				Tools: rig.Tools{"price": rig.Read(wordy(100 << 10)), "charge": rig.Write()},
				Model: func(q scripted.Request) scripted.Reply {
					switch {
					case q.Task == "plan":
						return rig.Plan(priceAndCharge)
					case len(q.Text()) > window:
						return scripted.Reply{Status: http.StatusBadRequest, Content: "prompt is too long"}
					}
					return rig.Keep()
				},
				Config: "models: {default: {context_window: 20000}}",
			})
			run := r.Auto("Charge.")
			if window == 0 {
				wantText(t, "the gaps", gaps(run.End(workflows.Partial)), "context window")
				r.WantCalls("charge", 0)
			} else {
				run.End(workflows.Completed)
			}
			reviews := r.Requests("review")
			if len(reviews) < 2 || len(reviews[1].Text()) >= len(reviews[0].Text()) {
				t.Errorf("want a second, shorter prompt; there were %d", len(reviews))
			}
		})
	}
}

// wordy returns a result of about so many bytes, which ends with an amount of 40.
func wordy(size int) string {
	const line = "A line of the terms of sale. "
	return `{"text": "` + strings.Repeat(line, size/len(line)) + `", "amount": 40}`
}

func TestAModelThatStaysDownAsksAPerson(t *testing.T) {
	r := setUp(t, rig.Options{Model: rig.Script{"plan": {{Status: http.StatusServiceUnavailable}}}.Model()})
	run := r.Auto("Think.")
	wantText(t, "the question", run.Question(workflows.QuestionBlocked).Text, "503")
	r.WantRequests("plan", 5-run.Lost(""))
}
