package demo

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func named(t *testing.T, name string) Demo {
	t.Helper()
	i := slices.IndexFunc(All(), func(d Demo) bool { return d.Name == name })
	if i < 0 {
		t.Fatalf("there is no demo %s", name)
	}
	return All()[i]
}

func inShop(goal string) Demo {
	d := All()[0]
	d.Goal = goal
	return d
}

func wantEffects(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.Contains) {
		t.Errorf("effects = %q, want %q", got, want)
	}
}

func TestShop(t *testing.T) {
	refundedKettle := []string{"Refunded $39.99 for order 1042.", "The kettle is out of stock for 21 days, so we have refunded your 39.99 USD."}
	refundedToaster := []string{"Refunded $54.95 for order 1090.", "has been recalled"}
	for name, c := range map[string]struct {
		demo                  Demo
		review                plan.Review
		modelCalls, toolCalls int
		answer                string
		effects               []string
	}{
		"kettle":              {All()[0], plan.ReviewBeforeWrites, 2, 5, "out of stock", refundedKettle},
		"kettle, every step":  {All()[0], plan.ReviewEveryStep, 6, 5, "out of stock", refundedKettle},
		"toaster":             {named(t, "toaster"), plan.ReviewBeforeWrites, 2, 5, "recalled", refundedToaster},
		"toaster, every step": {named(t, "toaster"), plan.ReviewEveryStep, 6, 5, "recalled", refundedToaster},
		"blender":             {inShop(shop.BlenderGoal), plan.ReviewBeforeWrites, 2, 5, "has shipped", []string{"Shipped a new blender", "Your new blender has shipped."}},
		"lamp":                {inShop(shop.LampGoal), plan.ReviewBeforeWrites, 2, 1, "past the 30 days", nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := rehearse(t, c.demo)
			r.ask(wire.TaskPlan)
			if answer := r.finish(c.review); !strings.Contains(answer, c.answer) {
				t.Errorf("answer = %q, want one with %q", answer, c.answer)
			}
			if r.modelCalls != c.modelCalls || len(r.tools.Calls()) != c.toolCalls {
				t.Errorf("%d model calls and %d tool calls, want %d and %d", r.modelCalls, len(r.tools.Calls()), c.modelCalls, c.toolCalls)
			}
			wantEffects(t, r.Effects(), c.effects...)
		})
	}
}

func TestTheRefundsChangeSetShowsEachCustomerAndTheSum(t *testing.T) {
	r := rehearse(t, named(t, "refunds"))
	r.ask(wire.TaskPlan)
	r.step(r.plan.Steps[0])
	set := changeset.Build(changeset.Run{
		Plan: r.plan, Nodes: plan.Analyze(r.plan, r.catalog), Tools: r.catalog, Rules: r.config.Rules,
		Steps: map[string]changeset.Step{"paid": {Status: plan.Done, Result: func() json.RawMessage { return r.results["paid"] }}},
	}).Set
	var totals []string
	for _, total := range set.Tools {
		totals = append(totals, total.Tool+": "+total.Describe())
	}
	want := []string{"issue_refund: 13 calls; amount 566.72 in all, from 4.5 to 349.9; cannot be undone", "email_customer: 13 calls; cannot be undone"}
	if !slices.Equal(totals, want) || len(set.Others) > 0 {
		t.Fatalf("totals = %q with the others %+v, want %q and none", totals, set.Others, want)
	}
	refund, mail := set.Calls[4], set.Calls[5]
	if refund.Summary != "Refund 349.9 USD on order 2004" || !strings.Contains(string(refund.Item), "dara@example.com") {
		t.Errorf("the largest refund is %q, for %s", refund.Summary, refund.Item)
	}
	if !strings.Contains(string(mail.Args), "We charged you twice, and have refunded 349.90 USD.") {
		t.Errorf("its email is %s", mail.Args)
	}
}

func TestAReplacementCanBeUndone(t *testing.T) {
	r := rehearse(t, inShop(shop.BlenderGoal))
	order := json.RawMessage(`{"order_id": "1077"}`)
	r.call("send_replacement", order)
	undo := r.catalog["send_replacement"].Undo
	args, err := plan.Scope{Lookup: func(string) (json.RawMessage, error) { return order, nil }}.Expand(undo.Args)
	check(t, err)
	r.call(undo.Tool, args)
	wantEffects(t, r.Effects(), "Shipped a new blender for order 1077.", "Called back the new blender for order 1077.")
	if !r.holds("!result.replaced", r.call("get_order", order)) || !r.holds("result.in_stock == 14", r.call("check_stock", json.RawMessage(`{"item": "blender"}`))) {
		t.Error("the order or the stock is not as it was")
	}
}

// A write that is settled by its reconcile read takes that read's result.
func TestAReconciledWriteMeetsItsExpect(t *testing.T) {
	for _, goal := range []string{shop.KettleGoal, shop.BlenderGoal} {
		r := rehearse(t, inShop(goal))
		r.ask(wire.TaskPlan)
		r.finish(plan.ReviewBeforeWrites)
		write := r.plan.Steps[3]
		reconcile := r.catalog[write.Tool].Reconcile
		args, err := plan.Scope{Lookup: func(string) (json.RawMessage, error) { return r.outcomes[3].Args() }}.Expand(reconcile.Args)
		check(t, err)
		after := r.call(reconcile.Tool, args)
		if r.holds(reconcile.DoneIf, r.results["order"]) || !r.holds(reconcile.DoneIf, after) || !r.holds(write.Expect, after) {
			t.Errorf("%s: the order reads %s before and %s after", write.Tool, r.results["order"], after)
		}
	}
}

func TestFeedbackGetsAPlanThatSaysItIsScripted(t *testing.T) {
	r := rehearse(t, inShop(shop.BlenderGoal))
	r.ask(wire.TaskPlan)
	if reason := r.ask(wire.TaskReplan, "Be brief.").Reason; !strings.Contains(reason, "Scripted") {
		t.Errorf("reason = %q", reason)
	}
	r.finish(plan.ReviewBeforeWrites)
	wantEffects(t, r.Effects(), "Refunded $89.00", "We have refunded")
}

func TestAFailedShipmentBecomesARefund(t *testing.T) {
	r := rehearse(t, inShop(shop.BlenderGoal))
	r.ask(wire.TaskPlan)
	for _, step := range r.plan.Steps[:3] {
		r.step(step)
	}
	r.outcomes = append(r.outcomes, planner.Outcome{ID: "ship", Tool: "send_replacement", Status: plan.Failed, Error: "409 Conflict"})
	r.ask(wire.TaskReplan)
	r.finish(plan.ReviewBeforeWrites)
	wantEffects(t, r.Effects(), "Refunded $89.00", "We have refunded")
}

func TestAnUnknownGoalIsUnreachable(t *testing.T) {
	for _, d := range All() {
		d.Goal = "Cancel order 1042."
		if got := rehearse(t, d).ask(wire.TaskPlan); got.Decision != "unreachable" || !strings.Contains(got.Reason, "replies are scripted") {
			t.Errorf("%s: %+v", d.Name, got)
		}
	}
}

func TestOnboardingReplansOneBranchAndCanBeUndone(t *testing.T) {
	r := rehearse(t, named(t, "onboarding"))
	r.ask(wire.TaskPlan)
	first := r.plan
	if answer := r.finish(plan.ReviewBeforeWrites); !strings.Contains(answer, "laptop-16 on order") {
		t.Errorf("answer = %q", answer)
	}
	var changed []string
	for _, change := range plan.Diff(first, r.plan) {
		if change.Kind == "step" {
			changed = append(changed, change.ID)
		}
	}
	if slices.Sort(changed); !slices.Equal(changed, []string{"laptop", "other_stock"}) {
		t.Errorf("the revision changes %q", changed)
	}
	given := []string{"email account", "chat account", "badge", "laptop-16", "security course", "sql course"}
	wantEffects(t, r.Effects(), given...)

	for _, step := range r.plan.Steps {
		if spec := r.catalog[step.Tool]; spec.Writes() {
			args, err := r.scope(r.results[step.ID]).Expand(spec.Undo.Args)
			check(t, err)
			r.call(spec.Undo.Tool, args)
		}
	}
	wantEffects(t, r.Effects()[len(given):], "closed the email", "closed the chat", "canceled the badge", "canceled the laptop-16", "freed the security", "freed the sql")
}

func TestARealModelIsLeftToTheCaller(t *testing.T) {
	for _, d := range All() {
		r, err := d.Start(false)
		check(t, err)
		if text := string(r.ConfigText); strings.Contains(text, "models:") || !strings.Contains(text, "tools:") {
			t.Errorf("%s: config = %s", d.Name, text)
		}
		check(t, r.Close())
	}
}
