package scenarios

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

const refundRules = `
rules:
  - {tool: refund, deny: args.amount > 5000}
  - {tool: refund, allow: "args.amount < 20 && calls.filter(c, c.amount < 20).map(c, c.amount).sum() < 50"}
  - {tool: refund, when: args.amount >= 20, needs: {group: finance, count: %d}}
`

var signers = sync.OnceValue(func() map[string]*workflows.Signer {
	all := map[string]*workflows.Signer{}
	for _, name := range []string{"support", "treasury", "payroll", "ledger", "stranger"} {
		all[name] = workflows.NewSigner("the-token-of-" + name)
	}
	return all
})

// people has keys for all but the stranger.
func people(finance string) string {
	config := "groups: {finance: [" + finance + "]}\nweb:\n  keys:\n"
	for _, name := range []string{"support", "treasury", "payroll", "ledger"} {
		config += fmt.Sprintf("    %s: %s\n", name, signers()[name].Key())
	}
	return config
}

func setUpFinance(t *testing.T, count int, o rig.Options) *rig.Rig {
	t.Helper()
	if o.Config += fmt.Sprintf(refundRules, count) + people("treasury, payroll, ledger"); o.Tools == nil {
		o.Tools = rig.Tools{"refund": rig.Write(), "mail": rig.Write()}
	}
	return setUp(t, o)
}

func refunds(amounts string) workflows.Input {
	return saved(`steps: [{id: pay, for_each: "[` + amounts + `]", max_items: 9, tool: refund, args: {amount: "${item}"}}]`)
}

func startBy(r *rig.Rig, name string, in workflows.Input) *rig.Run {
	run := r.Start(in.SignedBy(signers()[name]))
	run.Signal(workflows.SignalRequester, in.ProveRequest(signers()[name], run.ID, run.FirstRunID))
	return run
}

func approvalBy(name string, g *workflows.Gate, except ...string) workflows.Approve {
	return workflows.Approve{Version: g.Version, Except: except}.Signed(signers()[name], g.Challenge)
}

func awaitGate(run *rig.Run) *workflows.Gate {
	return run.Await("a gate", func(s workflows.Status) bool { return s.Gate != nil }).Gate
}

func TestSmallCallsNeedNobodyAndDoNotWaitBehindLargeOnes(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{})
	s := startBy(r, "support", refunds("5, 6")).End(workflows.Completed)
	wantEqual(t, "the requester", s.Requester, workflows.Person{Name: "support", Proven: true})
	wantText(t, "the rule", rig.Step(s, "pay[0]").Approval.Rule, "args.amount < 20")

	run := startBy(r, "support", refunds("100, 7, 200, 8, 300"))
	s = run.Gate(1)
	wantEqual(t, "the refunds before the gate", args(r.Effects("refund"), "amount"), "5 6 7 8")
	wantEqual(t, "the calls at the gate", s.Changes.Count, 3)
	wantText(t, "the needs", s.Gate.Needs[0].Describe(), "1 approver from finance", "args.amount >= 20", "treasury or payroll or ledger")
	must(t, run.Update(workflows.SignalApprove, approvalBy("treasury", s.Gate, "pay[2]")))
	s = run.End(workflows.Partial)
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "5 6 7 8 100 300")
	wantEqual(t, "the approvers", wire.DescribeAll(rig.Step(s, "pay[0]").Approval.People), "treasury (proven)")

	over := r.Start(refunds("17, 18, 19"))
	wantEqual(t, "the calls over the total", over.Gate(1).Changes.Count, 3)
	over.Approve(1)
	over.End(workflows.Completed)
}

func TestAnIndependentAllowedCallGoesAheadOfTheGate(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{})
	s := r.Start(saved(`steps:
		  - {id: large, tool: refund, args: {amount: 100}, independent: true}
		  - {id: small, tool: refund, args: {amount: 1}, independent: true}
		  - {id: after, tool: refund, args: {amount: 2}, needs: [large]}`)).Gate(1)
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "1")
	wantEqual(t, "the call that waits its turn", string(s.Changes.Others[0].State), "allowed")
}

func TestATotalCountsTheCallsThatWereMade(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"refund": rig.Write(`{"next": 19}`)}, Config: `
		rules:
		  - {tool: refund, allow: "calls.map(c, c.amount).sum() < 40"}
		  - {tool: refund, deny: "calls.size() > 3", message: Three at most.}`})
	chain := `steps:
		  - {id: a, tool: refund, args: {n: 1, amount: 19}}
		  - {id: b, tool: refund, args: {n: 2, amount: "${a.next}"}}
		  - {id: c, tool: refund, args: {n: 3, amount: "${b.next}"}}
		  - {id: d, tool: refund, args: {n: 4, amount: "${c.next}"}}`
	run := r.Start(saved(chain))
	wantEqual(t, "the gate", shown(run.Gate(1)), `c {"amount":19,"n":3}`)
	run.Approve(1)
	wantText(t, "the gaps", strings.Join(run.End(workflows.Partial).Gaps, "\n"), "Three at most.")
	wantText(t, "the gaps under --yes", strings.Join(r.Apply(chain).End(workflows.Partial).Gaps, "\n"), "Three at most.")
	r.WantEffects("refund", 6)
}

func TestWhatCountsForNothing(t *testing.T) {
	r := setUpFinance(t, 2, rig.Options{})
	input := refunds("100, 200")
	twin := startBy(r, "ledger", input)
	input.AutoApprove = true
	run := startBy(r, "ledger", input)
	g, twinGate := run.Gate(2).Gate, twin.Gate(1).Gate
	approve := func(a workflows.Approve) error { return run.Update(workflows.SignalApprove, a) }

	wantRefusal(t, approve(workflows.Approve{Version: 2, By: "treasury"}), "your name is not proven")
	wantRefusal(t, approve(approvalBy("ledger", g)), "requester cannot approve")
	wantRefusal(t, approve(approvalBy("support", g)), "from finance, and support is not in that group")
	wantRefusal(t, approve(approvalBy("stranger", g)), "not one that the worker's config knows")
	wantRefusal(t, approve(approvalBy("treasury", startBy(r, "ledger", input).Gate(2).Gate)), "not for this decision")
	wantRefusal(t, approve(workflows.Approve{Version: 2, By: "treasury"}.Signed(signers()["support"], g.Challenge)), "support is not in")
	first := approvalBy("treasury", g, "pay[1]")
	widened := first
	widened.Except = nil
	wantRefusal(t, approve(widened), "not for this decision")
	wantRefusal(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2, Proof: first.Proof}), "not for this decision")
	wantRefusal(t, run.Update(workflows.SignalReject, workflows.Reject{Version: 2}.Signed(signers()["support"], g.Challenge)), "not in that group")

	must(t, approve(first))
	wantRefusal(t, approve(first), "counts only once")
	run.Signal(workflows.SignalApprove, first)
	wantText(t, "the signal", awaitIgnored(run, 1).Ignored[0].Reason, "counts only once")
	wantText(t, "the needs", run.Status().Gate.Needs[0].Describe(), "Approved so far by treasury", "waits for payroll.")

	// An edit clears the approvals, and its author no longer counts.
	must(t, run.Update(workflows.SignalEdit, workflows.Edit{Version: 2, Plan: refunds("100, 201").Plan}.Signed(signers()["payroll"], g.Challenge)))
	g = run.Gate(3).Gate
	first.Version = 3
	wantRefusal(t, approve(first), "not for this decision")
	wantRefusal(t, approve(approvalBy("payroll", g)), "payroll edited")
	wantText(t, "the needs", g.Needs[0].Describe(), "not enough eligible approvers", "only treasury")
	r.WantCalls("refund", 0)

	// A resume opens the same version in another execution.
	old := approvalBy("treasury", twinGate)
	twin.Cancel()
	twin.End(workflows.Canceled)
	twin = r.StartAs(twin.ID, workflows.Input{Resume: twin.FirstRunID})
	twinGate = twin.Gate(1).Gate
	wantRefusal(t, twin.Update(workflows.SignalApprove, old), "not for this decision")
	must(t, twin.Update(workflows.SignalApprove, approvalBy("treasury", twinGate, "pay[0]")))
	twin.Continue()
	twin.Signal(workflows.SignalApprove, approvalBy("payroll", twinGate))
	twin.End(workflows.Partial)
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "200")
}

func TestARequestersProofCannotBeCopied(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{})
	input := refunds("100")
	first := startBy(r, "support", input)
	copied := input.ProveRequest(signers()["support"], first.ID, first.FirstRunID)
	must(t, first.Update(workflows.SignalReject, workflows.Reject{Version: 1}.Signed(signers()["payroll"], first.Gate(1).Gate.Challenge)))
	first.End(workflows.Rejected)

	input.By = "support"
	again := r.StartAs(first.ID, input.SignedBy(signers()["support"]))
	again.Signal(workflows.SignalRequester, copied)
	s := again.Gate(1)
	wantEqual(t, "the requester", s.Requester, workflows.Person{Name: "support"})
	must(t, again.Update(workflows.SignalApprove, approvalBy("treasury", s.Gate)))
	wantText(t, "the needs", again.Status().Gate.Needs[0].Describe(), "2 approvers", "the requester is not proven")
	r.WantCalls("refund", 0)
	must(t, again.Update(workflows.SignalApprove, approvalBy("payroll", s.Gate)))
	again.End(workflows.Completed)
}

func TestAnApprovalOfThePlanDoesNotMeetANeed(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{Config: "approval: {when: first}", Tools: rig.Tools{"refund": rig.Write(), "price": rig.Read(`{"amount": 90}`)}})
	run := startBy(r, "support", saved(`steps: [{id: look, tool: price}, {id: pay, tool: refund, args: {amount: "${look.amount}"}}]`))
	run.Approve(1)
	g := run.Gate(2).Gate
	r.WantCalls("refund", 0)
	must(t, run.Update(workflows.SignalApprove, approvalBy("ledger", g)))
	run.End(workflows.Completed)
}

func TestAnswersAboutACallNeedItsApprovers(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{Tools: rig.Tools{"refund": rig.Write().With("confirm: always").Replies(rig.Reply{Cut: true})}})
	input := refunds("100")
	input.AutoApprove = true
	run := startBy(r, "treasury", input)
	must(t, run.Update(workflows.SignalApprove, approvalBy("payroll", run.Gate(2).Gate)))
	for _, step := range [][2]string{{workflows.QuestionConfirm, "yes"}, {workflows.QuestionUnknownOutcome, "done"}} {
		q := run.Question(step[0])
		answer := workflows.Answer{Question: q.ID, Answer: step[1], By: "payroll"}
		wantRefusal(t, run.Update(workflows.SignalAnswer, answer), "your name is not proven")
		wantRefusal(t, run.Update(workflows.SignalAnswer, answer.Signed(signers()["treasury"], q.Challenge)), "requester")
		must(t, run.Update(workflows.SignalAnswer, answer.Signed(signers()["ledger"], q.Challenge)))
	}
	run.End(workflows.Completed)
	r.WantCalls("refund", 1)
}

func TestAChildChecksTheVotesThatItIsSent(t *testing.T) {
	r := setUpFinance(t, 1, rig.Options{Model: byGoal(map[string]rig.Script{
		"Take the money.": {"plan": {rig.Plan(`steps: [{id: pay, tool: refund, args: {amount: 100}}]`)}},
	})})
	input := saved(delegated)
	input.AutoApprove = true
	run := startBy(r, "support", input)
	g := awaitGate(run)
	before := len(r.History(run.ID, "").Events)
	must(t, r.Client.SignalWorkflow(t.Context(), g.Run, "", "planward.receipt", map[string]any{"decision": gate.Decision{Kind: gate.Approve, Version: g.Version, By: "treasury"}}))
	run.Await("the child to ask again", func(s workflows.Status) bool { return s.Idle && len(r.History(run.ID, "").Events) > before+8 })
	r.WantCalls("refund", 0)
	must(t, run.Update(workflows.SignalApprove, approvalBy("treasury", awaitGate(run))))
	run.End(workflows.Completed)
	r.WantEffects("refund", 1)
}

func TestNewRulesAndMembersHoldForARunThatWaits(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"refund": rig.Write()}, Config: people("treasury")})
	reconfigure := func(config string) {
		r.StopWorker()
		r.Change(func(o *rig.Options) { o.Config = config })
		r.StartWorker()
	}
	run := startBy(r, "treasury", refunds("100"))
	run.Gate(1)
	reconfigure(people("treasury") + fmt.Sprintf(refundRules, 1))
	run.Approve(1)
	g := run.Await("a gate with needs", func(s workflows.Status) bool { return s.Gate != nil && len(s.Gate.Needs) > 0 }).Gate
	wantEqual(t, "whether it is impossible", g.Needs[0].Impossible, true)
	r.WantCalls("refund", 0)

	reconfigure(people("treasury, payroll") + fmt.Sprintf(refundRules, 1))
	must(t, run.Update(workflows.SignalApprove, approvalBy("payroll", g)))
	run.End(workflows.Completed)
	r.WantEffects("refund", 1)
}

func TestTheNeededGroupIsToldAndReminded(t *testing.T) {
	all, finance := openMailbox(t, nil), openMailbox(t, nil)
	r := setUpFinance(t, 1, rig.Options{Config: fmt.Sprintf("approval: {remind_after: 1s}\nnotify: [{url: %q}, {url: %q, groups: [finance]}]", all.url, finance.url)})
	startBy(r, "support", refunds("5")).End(workflows.Completed)
	all.await(t, 1)
	run := startBy(r, "support", refunds("100"))
	var told []string
	for _, p := range finance.await(t, 2) {
		d := p.notice(t).Data
		told = append(told, fmt.Sprint(d.ID == run.ID, d.Groups, d.Requester.Name, d.Reminder))
	}
	wantText(t, "what finance was told", strings.Join(told, "\n"), "true [finance]supportfalse", "true [finance]supporttrue")
}

func TestAScheduledRunThatCannotStartIsNotified(t *testing.T) {
	box := openMailbox(t, nil)
	r := setUp(t, rig.Options{Config: fmt.Sprintf("notify: [{url: %q}]", box.url)})
	input := refunds("5")
	input.Approved = &workflows.Approve{Digest: "sha256:0", By: "ops"}
	if _, err := r.Start(input).Result(); err == nil {
		t.Fatal("a plan with an unknown tool has started")
	}
	d := box.await(t, 1)[0].notice(t).Data
	wantText(t, "the notice", d.Status+": "+d.Reason, "failed: the scheduled run could not start", `unknown tool "refund"`)
}
