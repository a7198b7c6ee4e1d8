package scenarios

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const classify = `
	steps:
	- id: kind
	  tool: llm
	  args: {prompt: Classify it., schema: {type: object, properties: {score: {type: integer}}, required: [score]}}
	  expect: result.score > 5
	answer: "${kind.score}"`

func TestAnLLMStepReturnsTheObjectOfItsSchema(t *testing.T) {
	r := setUp(t, rig.Options{Model: rig.Script{"llm": {rig.Say(`{"score": "high"}`), rig.Say("```json\n{\"score\": 7}\n```")}}.Model()})
	wantEqual(t, "the answer", r.Apply(classify).End(workflows.Completed).Answer, "7")
	wantText(t, "the schema", string(r.WantRequests("llm", 2)[0].Schema), "score")
}

func TestAModelsValueIsConfirmedBeforeItIsWritten(t *testing.T) {
	t.Parallel()
	const draft = `{id: draft, tool: llm, args: {prompt: Write it.}}, `
	for name, steps := range map[string]string{
		"directly":           `{id: tell, tool: notify, args: {text: "${draft.text}"}}`,
		"through a read":     `{id: same, tool: echo, args: {text: "${draft.text}"}}, {id: tell, tool: notify, args: {text: "${same.text}"}}`,
		"as an item":         `{id: tell, for_each: "[draft.text]", max_items: 1, tool: notify, args: {text: "${item}"}}`,
		"as an item's read":  `{id: tell, for_each: "[draft.text]", max_items: 1, steps: [{id: same, tool: echo, args: {text: "${item}"}}, {id: say, tool: notify, args: {text: "${same.text}"}}]}`,
		"through a for_each": `{id: all, for_each: "[1]", max_items: 1, tool: echo, args: {text: "${draft.text}"}}, {id: tell, tool: notify, args: {text: "${all[0].text}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := setUpPlanApproval(t, rig.Options{Tools: rig.Tools{"notify": rig.Write(), "echo": rig.Read()}, Model: rig.Script{"llm": {rig.Say("Dear customer")}}.Model()})
			run := r.Start(saved("steps: [" + draft + steps + "]"))
			run.Approve(1)
			q := run.Question(workflows.QuestionConfirm)
			wantText(t, "the question's arguments", string(q.Args), "Dear customer")
			r.WantCalls("notify", 0)
			run.Answer(q, "yes")
			run.End(workflows.Completed)
			r.WantCalls("notify", 1)
		})
	}
}

func TestAModelsValueThatTheApproverSawNeedsNoConfirmation(t *testing.T) {
	r := setUp(t, rig.Options{Config: "approval: {when: writes}", Tools: rig.Tools{"notify": rig.Write()}, Model: rig.Script{"llm": {rig.Say("Dear customer")}}.Model()})
	run := r.Start(saved(`steps: [{id: draft, tool: llm, args: {prompt: Write it.}}, {id: tell, tool: notify, args: {text: "${draft.text}"}}]`))
	wantText(t, "the calls at the gate", rig.Show(run.Gate(1).Gate.Calls), "Dear customer")
	run.Approve(1)
	run.End(workflows.Completed)
}

func TestConfirmAlways(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().With("confirm: always")}})
	run := r.Start(saved(`steps: [{id: a, tool: charge, args: {amount: 1}}, {id: b, tool: charge, args: {amount: 2}}]`))
	run.Approve(1)
	run.Answer(run.Question(workflows.QuestionConfirm), "yes")
	run.Answer(run.Question(workflows.QuestionConfirm), "no")
	wantStep(t, run.End(workflows.Partial), "b", plan.Failed)
	wantEqual(t, "the charges", args(r.Calls("charge"), "amount"), "1")

	r.Apply(chargePlan).End(workflows.Completed)
}

const routed = `
	models:
	  small: {base_url: "MODEL_URL", name: scripted-small}
	  large: {base_url: "MODEL_URL", name: scripted-large}
	  spare: {base_url: "MODEL_URL", name: scripted-spare}
	routing:
	  version: 7
	  rules: [{tasks: [llm, agent, plan], model: small}]
	  escalate: [large]
	  fallback: [spare]`

func routes(t *testing.T, run *rig.Run) (routes []wire.Route) {
	t.Helper()
	for _, event := range run.Histories()[0].Events {
		if call := event.GetActivityTaskScheduledEventAttributes(); call.GetActivityType().GetName() == wire.CallModel {
			var in wire.ModelInput
			must(t, json.Unmarshal(call.GetInput().GetPayloads()[0].GetData(), &in))
			routes = append(routes, in.Route)
		}
	}
	return routes
}

func smallModelGives(bad, good scripted.Reply) rig.Model {
	return func(q scripted.Request) scripted.Reply {
		if q.Model == "scripted-small" {
			return bad
		}
		return good
	}
}

func TestRoutingMovesACallAndRecordsWhy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reply scripted.Reply
		next  string
	}{
		"invalid output": {rig.Say("No idea."), "large"},
		"failed expect":  {rig.Say(`{"score": 1}`), "large"},
		"too large":      {scripted.Reply{Status: http.StatusBadRequest, Content: "prompt is too long"}, "large"},
		"down":           {scripted.Reply{Status: http.StatusServiceUnavailable}, "spare"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Config: routed, Model: smallModelGives(c.reply, rig.Say(`{"score": 7}`))})
			run := r.Apply(classify)
			wantEqual(t, "the answer", run.End(workflows.Completed).Answer, "7")
			wantEqual(t, "the second model", r.WantRequests("llm", 2)[1].Model, "scripted-"+c.next)
			got := routes(t, run)
			if len(got) != 2 || got[0].Model != "small" || got[0].Reason == "" || got[1].Model != c.next || got[1].Policy != "7" || got[1].Escalation == "" {
				t.Errorf("the history records the routes %+v", got)
			}
		})
	}
}

func TestRoutingEscalatesThePlannerAndAnAgent(t *testing.T) {
	r := setUp(t, rig.Options{Config: routed, Tools: priceTools(), Model: func(q scripted.Request) scripted.Reply {
		if q.Task == "agent" {
			return smallModelGives(rig.Say("Lost."), rig.Say("Found."))(q)
		}
		return smallModelGives(rig.Say("Gladly!"), rig.Plan(`
			steps: [{id: scout, tool: agent, args: {task: Look., tools: [price]}, expect: result.text == "Found."}]`))(q)
	}})
	r.Auto("Look.").End(workflows.Completed)
	wantEqual(t, "the second planner", r.WantRequests("plan", 2)[1].Model, "scripted-large")
	wantEqual(t, "the second agent", r.WantRequests("agent", 2)[1].Model, "scripted-large")
}

func TestACostLimitWithAnUnpricedModelIsAnError(t *testing.T) {
	r := setUp(t, rig.Options{Model: rig.Script{}.Model()})
	_, err := r.Start(workflows.Input{Goal: "Think.", Limits: plan.LimitSettings{MaxCostUSD: new(1.0)}}).Result()
	wantRefusal(t, err, "max_cost_usd", "price")
	r.WantRequests("", 0)
}

func TestAConfirmationDoesNotPassToARevisedWrite(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().With("confirm: always")}})
	run := r.Start(saved(chargePlan))
	run.Approve(1)
	old := run.Question(workflows.QuestionConfirm)
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(`steps: [{id: pay, tool: charge, args: {amount: 400}}]`)}))
	run.Approve(2)
	q := run.Question(workflows.QuestionConfirm)
	wantRefusal(t, run.Update(workflows.SignalAnswer, workflows.Answer{Question: old.ID, Answer: "yes"}), "not open")
	wantText(t, "the arguments", string(q.Args), "400")
	r.WantCalls("", 0)
}
