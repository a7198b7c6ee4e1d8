package scenarios

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func script(text string) scripted.Reply { return rig.Say(rig.Dedent(text)) }

func TestAScriptThatIsWrittenAgainMakesNoCallTwice(t *testing.T) {
	const head = `
		# change: refund the late orders
		late = [o for o in orders().list if o.late]
		for o in late:
		    paid = refund(id=o.id, amount=o.price * 2)
		    note(text=f"{o.id}: {paid.ok}")
		`
	r := setUp(t, rig.Options{
		Tools: rig.Tools{
			"orders": rig.Read(`{"list": [{"id": "a", "late": true, "price": 1.1}, {"id": "b", "late": false}, {"id": "c", "late": true, "price": 3}]}`),
			"refund": rig.Write(`{"ok": true}`), "note": rig.Write(), "mail": refusing(rig.Write()), "text": rig.Write(),
		},
		Model: rig.Script{
			"plan":   {script(head + `mail(n=len(late))`)},
			"review": {script("keep()")},
			"replan": {script(head + "text(n=len(late))\n\t\tanswer(f'{len(late)} paid')")},
		}.Model(),
	})
	s := r.Auto("Refund the late orders.").End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "orders refund note refund note mail text")
	wantEqual(t, "the first note", r.Calls("note")[0].Arg("text"), "a: True")
	wantEqual(t, "the answer", s.Answer, "2 paid")
	wantEqual(t, "what changed", s.Changed, "Changed: refund (2 calls), note (2 calls), text (1 call).")
	wantText(t, "the first review", r.Requests("review")[0].Text(), `refund(amount=2.2, id="a")`, `refund(amount=6, id="c")`, "mail(n=2)")
	wantText(t, "the replan", r.WantRequests("replan", 1)[0].Text(), "for o in late:", `each_o[1] = `, `for the item {"id":"c"`)
	wantText(t, "the first prompt", r.Requests("plan")[0].Text(), "Today is ")
}

func TestAnAssertionIsMadeAgainOnFreshReadsBeforeTheWrite(t *testing.T) {
	r := setUp(t, rig.Options{
		Config: "approval: {when: writes}\nreview: never\nlimits: {fresh_for: 0s}",
		Tools:  rig.Tools{"stock": rig.Read(`{"left": 1}`, `{"left": 0}`), "ship": rig.Write(), "refund": rig.Write()},
		Model: rig.Script{
			"plan":   {script("have = stock()\nassert have.left > 0\nship()")},
			"replan": {script("have = stock()\nif have.left > 0:\n  ship()\nelse:\n  refund()")},
		}.Model(),
	})
	r.Auto("Replace the kettle.").End(workflows.Completed)
	wantEqual(t, "the writes", order(r.Effects("ship"))+order(r.Effects("refund")), "refund")
}

func TestAGoalThatAsksForAChangeDoesNotCompleteWithNone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		replies []scripted.Reply
		gap     string
	}{
		"only words":                        {[]scripted.Reply{script("# change: waive it\nanswer('The fine is waived.')")}, "no write tool is called"},
		"a repair that calls it a question": {[]scripted.Reply{script("# change: waive it\nwaive(oops)"), script("# question\nanswer('Waived.')")}, "no write tool is called"},
		"a condition that is false":         {[]scripted.Reply{script("# change\nif loan().fine > 9:\n  waive()\nanswer('Waived.')")}, "step waive (waive) was skipped"},
		"an empty list":                     {[]scripted.Reply{script("# change\nfor x in loan().fines:\n  waive(x=x)\nanswer('Waived.')")}, "was empty"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: rig.Tools{"loan": rig.Read(`{"fine": 2, "fines": []}`), "waive": rig.Write()}, Model: rig.Script{"plan": c.replies}.Model()})
			s := r.Auto("Waive the fine on L2.").End(workflows.Partial)
			wantText(t, "the gaps", strings.Join(s.Gaps, "\n"), c.gap)
			wantEqual(t, "what changed", s.Changed, workflows.NothingChanged)
			r.WantCalls("waive", 0)
		})
	}
}

func TestAPlainQuestionThatIsCalledAChangeIsNotSentBackForAWrite(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"loan": rig.Read(`{"fine": 2}`), "waive": rig.Write()},
		Model: rig.Script{"plan": {script("# change\nanswer(loan().fine)")}}.Model(),
	})
	wantEqual(t, "the answer", r.Auto("How much is the fine on L2?").End(workflows.Completed).Answer, "2")
	r.WantRequests("plan", 1)
}

func TestAModelThatCopiesItsRefusedScriptIsNotShownItAgain(t *testing.T) {
	const refused = "while stubborn:\n  waive()"
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"waive": rig.Write()},
		Model: rig.Script{"plan": {script(refused), script(refused), script("waive()")}}.Model(),
	})
	r.Auto("Waive the fine.").End(workflows.Completed)
	for i, request := range r.WantRequests("plan", 3)[1:] {
		wantText(t, "a repair", request.Text(), "while is not allowed")
		wantEqual(t, "that it holds the script", strings.Contains(request.Text(), "stubborn"), i == 0)
	}
}

func TestAnAnswerWithNoCallBehindItIsLabelled(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]bool{
		"answer('Paris.')": true, "loan()\nanswer('It is waived.')": true, "n = loan().fine + 1\nanswer(n)": false, "waive()\nanswer('It is waived.')": false,
	} {
		r := rig.New(t, rig.Options{Tools: rig.Tools{"loan": rig.Read(`{"fine": 2}`), "waive": rig.Write()}, Model: rig.Script{"plan": {script(source)}}.Model()})
		run := r.Auto("Tell me.")
		wantEqual(t, "own_words for "+source, run.End(workflows.Completed).OwnWords, want)
	}
}

func TestAGoalIsDeclinedAtOnceOrOnTheFacts(t *testing.T) {
	t.Parallel()
	for source, calls := range map[string]string{
		`decline("it is 40 days old")`: "",
		"o = order()\nif o.days > 30:\n  decline(f'it is {o.days} days old')\nrefund()": "order",
	} {
		r := rig.New(t, rig.Options{Tools: rig.Tools{"order": rig.Read(`{"days": 40}`), "refund": rig.Write()}, Model: rig.Script{"plan": {script(source)}}.Model()})
		s := r.Auto("Refund it.").End(workflows.Declined)
		wantEqual(t, "the reason", s.Reason, "it is 40 days old")
		wantEqual(t, "the gaps", strings.Join(s.Gaps, "\n"), "the goal was declined: it is 40 days old")
		wantEqual(t, "the calls", order(r.Calls("")), calls)
		r.WantRequests("", 1)
	}
}

func TestAValueThatAModelWroteIsConfirmedThroughAVariable(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: rig.Tools{"mail": rig.Write()}, Model: rig.Script{"llm": {rig.Say("Hello")}}.Model()})
	source, _ := json.Marshal(map[string]string{"script": "text = llm(prompt='Greet.').text.upper()\nmail(text=text)"})
	run := r.Start(workflows.Input{Plan: source})
	run.Approve(1)
	run.Answer(run.Question(workflows.QuestionConfirm), "yes")
	run.End(workflows.Completed)
	wantEqual(t, "the text", r.Calls("mail")[0].Arg("text"), "HELLO")
}

func TestARunCanFollowOnFromAnother(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"pay": rig.Write(`{"id": "P-17"}`)},
		Model: rig.Script{"plan": {script("pay(month='february')\nanswer('Paid it all.')"), script("pay(month='march')")}}.Model(),
	})
	first := r.Auto("Pay for February.")
	first.End(workflows.Completed)
	s := r.Start(workflows.Input{Goal: "Now the same for March.", After: first.ID, AutoApprove: true}).End(workflows.Completed)
	wantEqual(t, "after", s.After, first.ID)
	wantText(t, "the prompt", r.WantRequests("plan", 2)[1].Text(), "Pay for February.", "pay(month='february')", "Paid it all.", "P-17")

	_, err := r.Start(workflows.Input{Goal: "Again.", After: "no-such-run"}).Result()
	wantText(t, "the error", err.Error(), `there is no run "no-such-run"`)
}

// The rig audits every run, so this also checks that the audit counts steps as lint does.
func TestAScriptsVariablesDoNotCountAsSteps(t *testing.T) {
	r := setUp(t, rig.Options{
		Config: "review: never\nlimits: {max_steps: 2}",
		Tools:  rig.Tools{"order": rig.Read(`{"price": 5}`), "refund": rig.Write()},
		Model:  rig.Script{"plan": {script("o = order()\ntax = o.price * 2\ntotal = o.price + tax\nrefund(amount=total)")}}.Model(),
	})
	s := r.Auto("Refund the order.").End(workflows.Completed)
	wantEqual(t, "the steps", len(s.Steps) > 2, true)
	wantEqual(t, "the amount", r.Effects("refund")[0].Arg("amount"), "15")
}
