package scenarios

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// invoices returns a result with a row for each "id=amount".
func invoices(rows ...string) string {
	for i, row := range rows {
		id, amount, _ := strings.Cut(row, "=")
		rows[i] = fmt.Sprintf(`{"id": %q, "amount": %s}`, id, amount)
	}
	return `{"rows": [` + strings.Join(rows, ",") + `]}`
}

const refundEach = `
	steps:
	  - {id: list, tool: list}
	  - {id: pay, for_each: list.rows, max_items: 200, tool: refund, args: {invoice_id: "${item.id}", amount: "${item.amount}"}}`

func shown(s workflows.Status) string {
	var calls []string
	for _, c := range s.Changes.Calls {
		calls = append(calls, c.ID+" "+string(c.Args))
	}
	return strings.Join(calls, "; ")
}

func approveExcept(t *testing.T, run *rig.Run, version int, except ...string) {
	t.Helper()
	run.Gate(version)
	must(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: version, By: "ops", Except: except}))
}

func TestAGateCountsAndSumsEveryCall(t *testing.T) {
	rows := make([]string, 200)
	for i := range rows {
		rows[i] = fmt.Sprintf("INV-%d=5", i)
	}
	rows[157] = "INV-157=480"
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices(rows...)), "refund": rig.Write()}})
	run := r.Start(saved(refundEach))
	s := run.Gate(1)
	wantEqual(t, "the sums", s.Changes.Tools[0].Numbers["amount"], changeset.Range{Sum: "1475", Min: "5", Max: "480", Largest: "pay[157]"})
	wantEqual(t, "the counts", fmt.Sprint(s.Changes.Count, len(s.Changes.Calls), s.Changes.More, s.ChangesRef != nil), "200 50 150 true")
	wantStep(t, s, "pay", plan.Pending)
	r.WantCalls("refund", 0)
	approveExcept(t, run, 1, "pay[157]")
	s = run.End(workflows.Partial)
	wantEqual(t, "the gaps", gaps(s), `step pay[157] (refund) did not run: a person left it out: {"amount":480,"invoice_id":"INV-157"}`)
	r.WantEffects("refund", 199)
}

func TestALoopOfLookUpAndSendHasOneGate(t *testing.T) {
	var moved atomic.Bool
	address := rig.Read().Does(func(c *rig.Call) rig.Reply {
		if moved.Load() && c.Arg("who") == "b" {
			return rig.OK(`{"to": "b@elsewhere.example"}`)
		}
		return rig.OK(`{"to": "` + c.Arg("who") + `@example.com"}`)
	})
	const steps = `
		steps:
		  - id: each
		    for_each: '[vars.first, "b", "c"]'
		    max_items: 3
		    steps:
		      - {id: find, tool: address, args: {who: "${item}"}}
		      - {id: send, tool: mail, args: {to: "${find.to}", run: "${vars.first}"}}
		vars: {first: {}}`
	r := setUp(t, rig.Options{Tools: rig.Tools{"address": address, "mail": rig.Write()}})
	start := func(first string) *rig.Run {
		return r.Start(workflows.Input{Plan: rig.Text(steps), Vars: map[string]json.RawMessage{"first": json.RawMessage(`"` + first + `"`)}})
	}
	run := start("a")
	wantEqual(t, "the calls at the gate", run.Gate(1).Changes.Count, 3)
	run.Approve(1)
	wantEqual(t, "the tool calls that count", run.End(workflows.Completed).Usage.ToolCalls, 6)

	run = start("d")
	run.Gate(1)
	moved.Store(true)
	run.Approve(1)
	s := run.Gate(2)
	wantEqual(t, "the second gate", shown(s)+" was "+string(s.Changes.Calls[0].Was), `each[1].send {"run":"d","to":"b@elsewhere.example"} was {"run":"d","to":"b@example.com"}`)
	wantEqual(t, "the mails so far", args(r.Effects("mail")[3:], "to"), "d@example.com c@example.com")
	run.Approve(2)
	run.End(workflows.Completed)
	r.WantEffects("mail", 6)
}

func TestAModelsTextIsWrittenOnceAndSentAsShown(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"mail": rig.Write()}, Model: rig.Script{"llm": {rig.Say("one"), rig.Say("two"), rig.Say("three")}}.Model()})
	run := r.Start(saved(`
		steps:
		  - id: each
		    for_each: '["a", "b"]'
		    max_items: 2
		    steps:
		      - {id: draft, tool: llm, args: {prompt: "Write to ${item}."}}
		      - {id: send, tool: mail, args: {text: "${draft.text}"}}`))
	wantEqual(t, "the gate", shown(run.Gate(1)), `each[0].send {"text":"one"}; each[1].send {"text":"two"}`)
	run.Approve(1)
	run.End(workflows.Completed)
	wantEqual(t, "the mails", args(r.Effects("mail"), "text"), "one two")
	r.WantRequests("llm", 2)
}

func TestOnlyAnIDIsCoveredUnseen(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"create": rig.Write(`{"id": "u1", "fee": 900}`), "invite": rig.Write(), "charge": rig.Write()}})
	run := r.Start(saved(`
		steps:
		  - {id: user, tool: create}
		  - {id: invite, tool: invite, args: {user_id: "${user.id}"}}
		  - {id: fee, tool: charge, args: {amount: "${user.fee}"}}
		  - {id: tip, tool: charge, args: {amount: "${user.fee / 10}"}}`))
	s := run.Gate(1)
	wantEqual(t, "the first gate", fmt.Sprint(shown(s), ", unseen ", s.Changes.Unseen), `user {}; invite {"user_id":"${user.id}"}, unseen 2`)
	run.Approve(1)
	wantEqual(t, "the second gate", shown(run.Gate(2)), `fee {"amount":900}; tip {"amount":90}`)
	wantEqual(t, "the calls so far", order(r.Calls("")), "create invite")
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 1}), "version 2 is waiting")
	run.Approve(2)
	run.End(workflows.Completed)
}

func TestAStaleChangeSetIsNotApplied(t *testing.T) {
	list := rig.Read(invoices("a=20", "b=5", "c=7", "x=9"), invoices("x=9", "a=2000", "d=1", "b=5"), invoices("a=3000"))
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": list, "refund": rig.Write()}, Config: "limits: {fresh_for: 0s}"})
	run := r.Start(saved(refundEach))
	approveExcept(t, run, 1, "pay[3]")
	s := run.Gate(2)
	wantEqual(t, "the second gate", shown(s), `pay[1] {"amount":2000,"invoice_id":"a"}; pay[2] {"amount":1,"invoice_id":"d"}`)
	wantEqual(t, "what the first was", string(s.Changes.Calls[0].Was), `{"amount":20,"invoice_id":"a"}`)
	wantText(t, "its reason", s.Gate.Why, "the data that the run had read changed")
	wantEqual(t, "the refunds so far", args(r.Effects("refund"), "invoice_id"), "b")
	run.Approve(2)
	s = run.End(workflows.Partial)
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "5 2000 1")
	wantEqual(t, "the gaps", gaps(s), `step pay[0] (refund) did not run: a person left it out: {"amount":9,"invoice_id":"x"}`+"\n"+
		`the approved call pay[2] (refund) was not made, because with the latest data the plan no longer produces this call: {"amount":7,"invoice_id":"c"}`)
	r.WantCalls("list", 2)
}

func TestARefresh(t *testing.T) {
	const steps = `steps: [{id: p, tool: price}, {id: pay, tool: refund, args: {amount: "${p.amount}"}}]`
	for name, c := range map[string]struct {
		config, second, paid  string
		gates, reads, reviews int
	}{
		"that finds the same needs no review": {second: `{"amount": 20}`, paid: "20", gates: 1, reads: 2, reviews: 1},
		"that finds other facts has a review": {second: `{"amount": 20, "note": "disputed"}`, paid: "20", gates: 1, reads: 2, reviews: 2},
		"holds a call back once at most":      {second: `{"amount": 2000}`, paid: "2000", gates: 2, reads: 2, reviews: 2},
		"can be turned off":                   {config: "\napproval: {refresh: false}", second: `{"amount": 2000}`, paid: "20", gates: 1, reads: 1, reviews: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{
				Tools:  rig.Tools{"price": rig.Read(`{"amount": 20}`, c.second, `{"amount": 3000}`), "refund": rig.Write()},
				Config: "limits: {fresh_for: 0s, max_tool_calls: 2}" + c.config, Model: rig.Script{"plan": {rig.Plan(steps)}}.Model(),
			})
			run := r.Start("Refund the price.")
			for version := range c.gates {
				run.Approve(version + 1)
			}
			run.Await("the refund", func(s workflows.Status) bool { return s.Status.Ended() })
			wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), c.paid)
			r.WantCalls("price", c.reads)
			wantEqual(t, "the reviews", len(r.Requests("review")), c.reviews)
		})
	}
}

func TestAnApprovedCallThatVanishesIsAGap(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices("a=20"), invoices()), "refund": rig.Write()}, Config: "limits: {fresh_for: 0s}"})
	run := r.Start(saved(refundEach))
	run.Approve(1)
	wantText(t, "the gaps", gaps(run.End(workflows.Partial)), "the approved call pay[0] (refund) was not made")
	r.WantCalls("refund", 0)
}

func TestAnExceptionSkipsWhatDependsOnItAndHoldsAWrongText(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices("a=20", "b=35")), "refund": rig.Write(`{"id": "r"}`), "tag": rig.Write(), "mail": rig.Write()}})
	run := r.Start(saved(`
		steps:
		  - {id: list, tool: list}
		  - id: each
		    for_each: list.rows
		    max_items: 2
		    steps:
		      - {id: pay, tool: refund, args: {invoice_id: "${item.id}", amount: "${item.amount}"}}
		      - {id: tag, tool: tag, args: {refund_id: "${pay.id}", on: "${item.id}"}}
		  - {id: tell, for_each: list.rows, max_items: 2, tool: mail, args: {text: "We sent you ${item.amount}."}}
		answer: Refunded ${list.rows.map(r, r.amount).sum()}.`))
	run.Gate(1)
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{Version: 1, Except: []string{"each[2].pay"}}), `has no call "each[2].pay"`)
	approveExcept(t, run, 1, "each[0].pay")
	s := run.Gate(2)
	wantEqual(t, "the second gate", shown(s), `tell[0] {"text":"We sent you 20."}`)
	wantText(t, "its warnings", strings.Join(s.Changes.Warnings, "\n"), "text of tell[0] still says 20", "the answer still says 55")
	approveExcept(t, run, 2, "tell[0]")
	s = run.End(workflows.Partial)
	wantEqual(t, "the calls", order(r.Calls("")), "list refund tag mail")
	wantEqual(t, "the gaps", gaps(s), `step each[0].pay (refund) did not run: a person left it out: {"amount":20,"invoice_id":"a"}`+"\n"+
		"step each[0].tag (tag) did not run: it depends on step pay, which a person left out\n"+
		`step tell[0] (mail) did not run: a person left it out: {"text":"We sent you 20."}`)
	wantEqual(t, "the answer", s.Answer, "Changed: refund (1 call), tag (1 call), mail (1 call). "+
		"The plan's own answer is not shown, because it may depend on a value that a person changed or left out.")
}

func TestAnEditedAmountIsNotStatedAsFact(t *testing.T) {
	steps := func(amount, subject string) string {
		return `
		steps:
		  - {id: order, tool: order}
		  - {id: pay, tool: refund, args: {amount: ` + amount + `}}
		  - {id: tell, tool: mail, args: {subject: ` + subject + `, text: "We refunded ${order.total}."}}
		answer: Refunded 54.95.`
	}
	r := setUp(t, rig.Options{Tools: rig.Tools{"order": rig.Read(`{"total": 54.95}`), "refund": rig.Write(), "mail": rig.Write()}})
	run := r.Start(saved(steps(`"${order.total}"`, "a")))
	for i, subject := range []string{"a", "b"} {
		run.Gate(i + 1)
		must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: i + 1, Plan: rig.Text(steps("20", subject))}))
		wantText(t, "the warnings", strings.Join(run.Gate(i+2).Changes.Warnings, "\n"), "text of tell still says 54.95", "the answer still says 54.95")
	}
	run.Approve(3)
	if s := run.End(workflows.Completed); strings.Contains(s.Answer, "54.95") {
		t.Errorf("the answer states the old amount: %s", s.Answer)
	}
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "20")
}

func TestALoopAtItsGateCanBeEditedAway(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices("a=20", "b=5")), "refund": rig.Write()}})
	run := r.Start(saved(refundEach))
	run.Gate(1)
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 1, Plan: rig.Text(`steps: [{id: one, tool: refund, args: {amount: 1}}]`)}))
	run.Approve(2)
	wantEqual(t, "the steps", run.End(workflows.Completed).StepsTotal, 2)
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "1")
}

func TestAReplanShowsTheRefusalAndFeedbackShowsTheCalls(t *testing.T) {
	refund := func(amount string) string {
		return `steps: [{id: pay, tool: refund, args: {amount: "${` + amount + `}"}}]`
	}
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"refund": rig.Write().Replies(rig.Reply{Status: 400, Body: "over the daily limit"}, rig.OK(ok))},
		Model: rig.Script{"plan": {rig.Plan(refund("900"))}, "replan": {rig.Plan(refund("111 * 3")), rig.Plan(refund("50"))}}.Model(),
	})
	run := r.Start("Refund it.")
	run.Approve(1)
	wantText(t, "the failures", strings.Join(run.Gate(2).Gate.Failures, "\n"), "step pay (refund) failed", "over the daily limit")
	must(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2, Feedback: "Less."}))
	run.Approve(3)
	run.End(workflows.Completed)
	wantText(t, "the prompt with the feedback", r.WantRequests("replan", 2)[1].Text(), "333")
}

func TestAReadThatCarriesDataOutWaits(t *testing.T) {
	tools := rig.Tools{"payroll": rig.Read(`{"salary": 91234}`), "lookup": rig.Read().With("outbound: true")}
	t.Run("by a reference", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: tools})
		run := r.Start(saved(`steps: [{id: s, tool: payroll}, {id: free, tool: lookup, args: {q: rates}}, {id: l, tool: lookup, args: {q: "salary ${s.salary}"}}]`))
		wantEqual(t, "the gate", shown(run.Gate(1)), `l {"q":"salary 91234"}`)
		wantEqual(t, "the lookups so far", args(r.Calls("lookup"), "q"), "rates")
		run.Approve(1)
		run.End(workflows.Completed)
		r.WantCalls("lookup", 2)
	})
	for _, when := range []string{"writes", "first"} {
		t.Run("by what the model has seen, with "+when, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: tools, Config: "approval: {when: " + when + "}", Model: rig.Script{
				"plan":   {rig.Plan(`{steps: [{id: s, tool: payroll}], open: true}`)},
				"extend": {rig.Plan(`steps: [{id: l, tool: lookup, args: {q: "91234"}}]`)},
			}.Model()})
			run := r.Start("Is the salary fair?")
			if when == "first" {
				run.Approve(1)
			}
			wantEqual(t, "the gate", shown(run.Gate(2)), `l {"q":"91234"}`)
			r.WantCalls("lookup", 0)
		})
	}
}

func TestAnApprovalOfThePlanSaysWhatIsUnseenAndKeepsExceptions(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(invoices("a=20", "b=5")), "refund": rig.Write(), "mail": rig.Write()}, Config: "approval: {when: first}"})
	run := r.Start(saved(refundEach + `
	  - {id: tell, tool: mail, args: {n: "${size(list.rows)}"}}`))
	s := run.Gate(1)
	wantEqual(t, "the gate", fmt.Sprint(s.Changes.Count, s.Changes.Unseen, s.Gate.CallsOnly, len(r.Calls(""))), "0 3 false 0")
	approveExcept(t, run, 1, "pay")
	run.End(workflows.Partial)
	wantEqual(t, "the calls", order(r.Calls("")), "list mail")
}
