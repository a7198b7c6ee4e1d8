package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func refundOf(amount int) string {
	return fmt.Sprintf(`steps: [{id: pay, tool: refund, args: {order: 7, amount: %d}}]`, amount)
}

func wantEarlier(t *testing.T, s workflows.Status, want string) {
	t.Helper()
	got := "none"
	if e := s.Changes.Calls[0].Earlier; e != nil {
		got = fmt.Sprintf("%s by %s, once %t, retry %t", e.Run, e.By, e.Once, e.Retry)
	}
	wantEqual(t, "the earlier write", got, want)
}

func TestAnEqualWriteOfAnotherRunIsNoticed(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"refund": rig.Write()}})
	first, second := r.Start(saved(refundOf(40))), r.Start(saved(refundOf(40)))
	wantEarlier(t, second.Gate(1), "none")
	first.Approve(1)
	first.End(workflows.Completed)

	second.Approve(1)
	wantEarlier(t, second.Gate(2), first.ID+" by ops, once false, retry false")
	r.WantCalls("refund", 1)
	second.Approve(2)
	wantEqual(t, "the tool calls", second.End(workflows.Completed).Usage.ToolCalls, 1)

	third := r.Start(saved(refundOf(40)))
	wantEarlier(t, third.Gate(1), second.ID+" by ops, once false, retry false")
	third.Approve(1)
	third.End(workflows.Completed)

	notes := r.Apply(refundOf(40)).End(workflows.Completed).Notes
	wantText(t, "the notes under --yes", strings.Join(notes, "\n"), "warning: step pay (refund) is identical to a write that step pay of the run "+third.ID)
	r.WantEffects("refund", 4)
}

func TestAJobThatWasStartedTwiceShowsAllItsRepeatsAtOnce(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"refund": rig.Write(), "mail": rig.Write()}})
	job := saved(`steps: [{id: pay, tool: refund}, {id: tell, for_each: "[1, 2]", max_items: 2, tool: mail, args: {to: "${item}"}}]`)
	first, second := r.Start(job), r.Start(job)
	second.Gate(1)
	first.Approve(1)
	first.End(workflows.Completed)
	second.Approve(1)
	set := second.Gate(2).Changes
	wantEqual(t, "the calls and the repeats", fmt.Sprint(set.Count, set.Repeats, len(set.Others)), "3 3 0")
	second.Approve(2)
	second.End(workflows.Completed)
}

func TestARunThatReusesAnIDWaitsForAPerson(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"refund": rig.Write()}})
	id, input := r.NewID(), workflows.Input{Plan: rig.Text(refundOf(40)), AutoApprove: true}
	r.StartAs(id, input).End(workflows.Completed)
	again := r.StartAs(id, input)
	wantEarlier(t, again.Gate(2), id+" by auto-approval, once false, retry true")
	r.WantCalls("refund", 1)
	again.Approve(2)
	again.End(workflows.Completed)
	r.WantEffects("refund", 2)
}

func onceTools(refund rig.Tool, within string) rig.Tools {
	return rig.Tools{
		"refund": refund.With("once: {key: args.order, within: " + within + "}\nundo: {tool: charge, args: {amount: \"${args.amount}\"}}"),
		"charge": rig.Write(),
	}
}

func TestAOnceKeyHoldsUntilAPersonHasSeenTheFirstWrite(t *testing.T) {
	r := setUp(t, rig.Options{Tools: onceTools(rig.Write().Replies(rig.OK(ok), rig.Fail(400), rig.OK(ok)), "90d")})
	first := r.Apply(refundOf(40))
	first.End(workflows.Completed)
	holder := first.ID + " by auto-approval, once true, retry false"

	refused := r.Apply(refundOf(41))
	s := refused.Gate(2)
	wantEarlier(t, s, holder)
	wantEqual(t, "the first write", string(s.Changes.Calls[0].Earlier.Args), `{"amount":40,"order":7}`)
	refused.Approve(2)
	refused.End(workflows.Partial)

	// The refusal gave the key back to the first write. Two runs are approved to follow it, and only one does.
	a, b := r.Start(saved(refundOf(42))), r.Start(saved(refundOf(43)))
	wantEarlier(t, a.Gate(1), holder)
	wantEarlier(t, b.Gate(1), holder)
	a.Approve(1)
	a.End(workflows.Completed)
	b.Approve(1)
	wantEarlier(t, b.Gate(2), a.ID+" by ops, once true, retry false")
	wantEqual(t, "the refunds", args(r.Effects("refund"), "amount"), "40 42")
}

func TestAOnceKeyHoldsWithinARun(t *testing.T) {
	r := setUp(t, rig.Options{Tools: onceTools(rig.Write(), "90d")})
	run := r.Apply(`steps: [{id: pay, for_each: "[1, 2]", max_items: 2, tool: refund, args: {order: 7, amount: "${item}"}}]`)
	wantEqual(t, "the gate", shown(run.Gate(2)), `pay[1] {"amount":2,"order":7}`)
	r.WantCalls("refund", 1)
}

func TestWhatFreesAOnceKey(t *testing.T) {
	t.Run("a refusal", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: onceTools(rig.Write().Replies(rig.Fail(400), rig.OK(ok)), "90d")})
		r.Apply(refundOf(40)).End(workflows.Partial)
		r.Apply(refundOf(40)).End(workflows.Completed)
	})
	t.Run("an undo", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: onceTools(rig.Write(), "90d")})
		run := r.Apply(refundOf(40))
		run.End(workflows.Completed)
		r.StartAs(run.ID, workflows.Input{Undo: run.FirstRunID, AutoApprove: true}).End(workflows.Completed)
		r.Apply(refundOf(40)).End(workflows.Completed)
		r.WantEffects("refund", 2)
	})
	t.Run("its time", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: onceTools(rig.Write(), "1s")})
		r.Apply(refundOf(40)).End(workflows.Completed)
		time.Sleep(time.Second)
		r.Apply(refundOf(40)).End(workflows.Completed)
	})
	t.Run("not a doubt", func(t *testing.T) {
		r := setUp(t, rig.Options{Tools: onceTools(rig.Write().Replies(rig.Reply{Cut: true}), "90d")})
		run := r.Apply(refundOf(40))
		run.Answer(run.Question(workflows.QuestionUnknownOutcome), "fail")
		run.End(workflows.Partial)
		r.Apply(refundOf(41)).Gate(2)
		r.WantCalls("refund", 1)
	})
}
