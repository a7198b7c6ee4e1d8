package scenarios

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestAnOpenPlanExploresBeforeItsFirstGate(t *testing.T) {
	t.Parallel()
	for explore, readsBeforeGate := range map[int]int{0: 0, 1: 1, 5: 2} {
		t.Run(fmt.Sprint("explore ", explore), func(t *testing.T) {
			r := setUpPlanApproval(t, rig.Options{
				Config: fmt.Sprintf("limits: {explore: %d}", explore), Tools: rig.Tools{"look": rig.Read(), "charge": rig.Write()},
				Model: rig.Script{
					"plan":   {rig.Plan(`{open: true, steps: [{id: a, tool: look, args: {n: 1}}]}`)},
					"extend": {rig.Plan(`{open: true, steps: [{id: b, tool: look, args: {n: 2}}]}`), rig.Plan(chargePlan)},
				}.Model(),
			})
			run := r.Start("Look, then charge.")
			run.Gate(readsBeforeGate + 1)
			r.WantCalls("", readsBeforeGate)
			if readsBeforeGate < 2 {
				run.Approve(readsBeforeGate + 1)
			}
			run.Gate(3)
			r.WantCalls("charge", 0)
			run.Approve(3)
			wantEqual(t, "the replans", run.End(workflows.Completed).Replans, 0)
			wantEqual(t, "the calls", order(r.Calls("")), "look look charge")
		})
	}
}

func TestAnOpenPlanEndsWithAnAnswer(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: priceTools(), Model: rig.Script{
		"plan":   {rig.Plan(`{open: true, steps: [{id: cost, tool: price}]}`)},
		"extend": {rig.Plan(`{steps: [], answer: "It costs ${cost.amount}."}`)},
	}.Model()})
	run := r.Start("Find the price.")
	run.Approve(1)
	wantEqual(t, "the answer", run.End(workflows.Completed).Answer, "It costs 9007199254740993.")
}

func TestAGoalThatNeedsNoToolsCostsOneCallAndNoGate(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {rig.Plan(`answer: Four.`)}}.Model()})
	wantEqual(t, "the answer", r.Start("What is two and two?").End(workflows.Completed).Answer, "Four.")
	r.WantRequests("", 1)
}

func TestAReviewFinishesEarly(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Config: "review: every_step", Tools: rig.Tools{"look": rig.Read()}, Model: rig.Script{
		"plan":   {rig.Plan(`steps: [{id: a, tool: look, args: {n: 1}}, {id: b, tool: look, args: {n: 2}}, {id: c, tool: look, args: {n: 3}}]`)},
		"review": {rig.Keep(), rig.Plan(`{steps: [], answer: "Found ${b.n}."}`)},
	}.Model()})
	run := r.Start("Find it.")
	run.Approve(1)
	s := run.End(workflows.Completed)
	wantEqual(t, "the answer", s.Answer, "Found 2.")
	wantEqual(t, "the replans", s.Replans, 1)
	r.WantCalls("look", 2)
}

func TestAReviewWithNoReplansLeftStopsTheWriteThatItDoubts(t *testing.T) {
	r := setUp(t, rig.Options{Config: "limits: {max_replans: 0}", Tools: priceTools(), Model: rig.Script{
		"plan": {rig.Plan(priceAndCharge)}, "review": {rig.Plan(chargePlan)},
	}.Model()})
	wantText(t, "the gaps", gaps(r.Auto("Charge.").End(workflows.Partial)), "review")
	r.WantCalls("charge", 0)
}

func TestAmongHundredsOfToolsThePlannerSeesThoseThatFitAndAsksForMore(t *testing.T) {
	tools := rig.Tools{
		"water_plants": rig.Write().With("description: Water the plants in the greenhouse."),
		"zinc_quote":   rig.Read().With("description: Spot price of a metal."),
	}
	for i := range 400 {
		tools[fmt.Sprintf("ledger_%03d", i)] = rig.Read().With(fmt.Sprintf("description: Read the entries of account book %d, with dates and sums.", i))
	}
	r := setUp(t, rig.Options{Tools: tools, Model: rig.Script{"plan": {
		rig.Say(`{"decision": "tools", "query": "metal spot price"}`),
		rig.Plan(`steps: [{id: wet, tool: water_plants}, {id: cost, tool: zinc_quote}]`),
	}}.Model()})
	r.Auto("Water the greenhouse plants.").End(workflows.Completed)
	asked := r.WantRequests("plan", 2)
	wantText(t, "the first prompt", asked[0].Text(), "water_plants", "hidden")
	if first := asked[0].Text(); strings.Contains(first, "zinc_quote") || strings.Count(first, "ledger_") > 100 {
		t.Errorf("the first prompt shows tools that do not fit the goal: %s", rig.Show(first))
	}
	wantText(t, "the second prompt", asked[1].Text(), "water_plants", "zinc_quote")
}

func TestAPlannerThatOnlyAsksForToolsIsStopped(t *testing.T) {
	r := setUp(t, rig.Options{Tools: priceTools(), Model: rig.Script{"plan": {rig.Say(`{"decision": "tools", "query": "more"}`)}}.Model()})
	r.Auto("Charge.").End(workflows.Partial)
	r.WantRequests("plan", 6)
}
