package scenarios

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func resume(r *rig.Rig, run *rig.Run, limits plan.LimitSettings) *rig.Run {
	return r.StartAs(run.ID, workflows.Input{Resume: run.RunID(), Limits: limits})
}

func undo(r *rig.Rig, run *rig.Run) *rig.Run {
	return r.StartAs(run.ID, workflows.Input{Undo: run.RunID()})
}

func TestAPartialRunResumesWithRaisedLimits(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(5)), "mark": rig.Write()}})
	first := r.Start(workflows.Input{
		Plan:   rig.Text(`steps: [{id: all, tool: list}, {id: each, for_each: all.items, max_items: 5, tool: mark, args: {n: "${item}"}}]`),
		Limits: plan.LimitSettings{MaxToolCalls: new(3)},
	})
	first.Approve(1)
	wantText(t, "the gaps", gaps(first.End(workflows.Partial)), "max_tool_calls")
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "0 1")

	second := resume(r, first, plan.LimitSettings{MaxToolCalls: new(5)})
	second.End(workflows.Partial)
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "0 1 2 3")

	stale := r.StartAs(first.ID, workflows.Input{Resume: first.FirstRunID, Limits: plan.LimitSettings{MaxToolCalls: new(50)}})
	_, err := stale.Result()
	wantRefusal(t, err, "not the last")

	last := r.StartAs(first.ID, workflows.Input{Resume: second.FirstRunID, Limits: plan.LimitSettings{MaxToolCalls: new(50)}})
	wantEqual(t, "the tool calls used", last.End(workflows.Completed).Usage.ToolCalls, 6)
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "0 1 2 3 4")

	_, err = resume(r, last, plan.LimitSettings{}).Result()
	wantRefusal(t, err, "nothing to resume")
}

func TestAResumeReadsAgainForARequireThatWasFalse(t *testing.T) {
	r := setUp(t, rig.Options{Config: "limits: {fresh_for: 1h}", Tools: rig.Tools{"room": rig.Read(`{"open": false}`, `{"open": true}`), "book": rig.Write()}})
	run := r.Apply(`steps: [{id: room, tool: room}, {id: book, tool: book, require: room.open}]`)
	run.End(workflows.Partial)
	resume(r, run, plan.LimitSettings{}).End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "room room book")
}

func TestAResumedRunReplansOnItsOldLedger(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargeAndNotify)}, "replan": {chargeAgain, onlyLetter}}.Model()})
	run := r.Start(workflows.Input{Goal: "Charge and notify.", AutoApprove: true, Limits: plan.LimitSettings{MaxReplans: new(0)}})
	run.End(workflows.Partial)
	run = resume(r, run, plan.LimitSettings{MaxReplans: new(1)})
	run.Approve(2)
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "charge notify letter")
}

func TestAResumedSavedPlanTriesItsFailedStepAgain(t *testing.T) {
	tools := chargeTools(ok)
	tools["notify"] = rig.Write().Replies(rig.Fail(http.StatusForbidden), rig.OK(ok))
	r := setUp(t, rig.Options{Tools: tools})
	run := r.Apply(chargeAndNotify)
	run.End(workflows.Partial)
	run = resume(r, run, plan.LimitSettings{})
	run.Approve(2)
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "charge notify notify")
}

func TestATerminatedRunResumesWithItsWriteInDoubt(t *testing.T) {
	applied := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{"price": rig.Read(ok), "charge": dying(rig.Write(), applied), "notify": rig.Write()}})
	run := r.Apply(`steps: [{id: cost, tool: price}, {id: pay, tool: charge}, {id: tell, tool: notify}]`)
	applied.Reached(1)
	run.Terminate()
	applied.Open()
	run = resume(r, run, plan.LimitSettings{})
	run.Answer(run.Question(workflows.QuestionUnknownOutcome), "done")
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "price charge notify")
}

func TestATerminatedRunResumesWithTheChildThatOutlivedIt(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	run := r.Start(saved(delegated))
	run.Approve(1)
	// A child that is at work when its root ends stops too.
	run.Await("the child to rest at its gate", func(s workflows.Status) bool { return s.Idle && s.Version == 2 })
	run.Terminate()
	run = resume(r, run, plan.LimitSettings{})
	run.Approve(2)
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
}

func TestAnExpiredRunResumesAtItsGate(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Config: "approval: {timeout: 1s}"})
	run := r.Start(saved(chargePlan))
	run.End(workflows.Expired)
	r.StopWorker()
	r.Change(func(o *rig.Options) { o.Config = "" })
	r.StartWorker()
	run = resume(r, run, plan.LimitSettings{})
	run.Gate(1)
	r.WantCalls("", 0)
	run.Approve(1)
	run.End(workflows.Completed)
}

func bookingTools() rig.Tools {
	return rig.Tools{
		"book":   rig.Write().With(`undo: {tool: cancel, args: {what: "${result.what}"}}`),
		"cancel": rig.Write(),
		"notify": rig.Write(),
	}
}

func TestUndoIsGatedRunsInReverseAndUndoesNothingTwice(t *testing.T) {
	r := setUp(t, rig.Options{Tools: bookingTools(), Model: rig.Script{"plan": {rig.Plan(`steps: [{id: room, tool: book, args: {what: hotel}}]`)}}.Model()})
	run := r.Apply(`
		steps:
		- {id: fly, tool: book, args: {what: flight}}
		- {id: stay, tool: subplan, args: {goal: Book a hotel.}}
		- {id: tell, tool: notify}
		- {id: drive, tool: book, args: {what: "$${car}"}}`)
	run.End(workflows.Completed)

	run = undo(r, run)
	run.Gate(3)
	wantRefusal(t, run.Update(workflows.SignalApprove, workflows.Approve{}), "first gate")
	r.WantCalls("cancel", 0)
	run.Approve(3)
	wantText(t, "the gaps", gaps(run.End(workflows.Partial)), "tell", "cannot be undone")
	wantEqual(t, "what was canceled", args(r.Calls("cancel"), "what"), "${car} hotel flight")

	undo(r, run).End(workflows.Partial)
	r.WantCalls("cancel", 3)
	r.WantCalls("book", 3)
}

func TestAnUndoThatFailsHalfwayGoesOnFromThere(t *testing.T) {
	tools := bookingTools()
	tools["cancel"] = rig.Write().Replies(rig.OK(ok), rig.Fail(http.StatusForbidden), rig.OK(ok))
	r := setUp(t, rig.Options{Tools: tools})
	run := r.Apply(`steps: [{id: fly, tool: book, args: {what: flight}}, {id: drive, tool: book, args: {what: car}}]`)
	run.End(workflows.Completed)
	run = undo(r, run)
	run.Approve(2)
	run.End(workflows.Partial)
	run = undo(r, run)
	run.Approve(3)
	run.End(workflows.Completed)
	wantEqual(t, "what was canceled", args(r.Effects("cancel"), "what"), "car flight")
}

func TestAnOpenPlanResumesWithMoreSteps(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read()}, Model: endless("look", true)})
	run := r.Start(workflows.Input{Goal: "Go on for ever.", AutoApprove: true, Limits: plan.LimitSettings{MaxSteps: new(2)}})
	run.End(workflows.Partial)
	resume(r, run, plan.LimitSettings{MaxSteps: new(4)}).End(workflows.Partial)
	r.WantCalls("look", 4)
}

func TestAResumeRetriesOnlyTheFailedItem(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(3)), "mark": rig.Write().Replies(rig.OK(ok), rig.Fail(http.StatusConflict), rig.OK(ok))}})
	run := r.Apply(listAnd(eachItem("max_items: 3")))
	run.End(workflows.Partial)
	r.StartAs(run.ID, workflows.Input{Resume: run.RunID(), AutoApprove: true}).End(workflows.Completed)
	wantEqual(t, "the calls", args(r.Calls("mark"), "n"), "0 1 1 2")
}

func TestACanceledRunResumesWithoutItsThrottledWriteCountingAsMade(t *testing.T) {
	busy := rig.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}}}
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().Replies(busy, rig.OK(ok))}})
	run := r.Apply(chargePlan)
	rig.Until(t, "the first attempt", func() bool { return len(r.Calls("")) == 1 })
	run.Cancel()
	wantStep(t, run.End(workflows.Canceled), "pay", plan.Pending)
	resume(r, run, plan.LimitSettings{}).End(workflows.Completed)
	r.WantEffects("charge", 1)
}

func TestARejectedUndoLeavesTheRunToBeResumed(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"list": rig.Read(numbers(3)), "unmark": rig.Write(),
		"mark": rig.Write().With(`undo: {tool: unmark, args: {n: "${args.n}"}}`),
	}})
	first := r.Start(workflows.Input{
		Plan:        rig.Text(`steps: [{id: all, tool: list}, {id: each, for_each: all.items, max_items: 3, tool: mark, args: {n: "${item}"}}]`),
		Limits:      plan.LimitSettings{MaxToolCalls: new(2)},
		AutoApprove: true,
	})
	first.End(workflows.Partial)

	undo := r.StartAs(first.ID, workflows.Input{Undo: first.FirstRunID})
	undo.Gate(2)
	undo.Signal(workflows.SignalReject, workflows.Reject{Version: 2})
	undo.End(workflows.Rejected)

	resume(r, undo, plan.LimitSettings{MaxToolCalls: new(10)}).End(workflows.Completed)
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "0 1 2")
	r.WantCalls("unmark", 0)
}

func TestAResumeTakesAMendedPlanAndKeepsTheLedgerAndTheVars(t *testing.T) {
	const text = `
vars: {who: nobody}
steps:
  - {id: hello, tool: mark, args: {n: "${vars.who}"}}
  - {id: all, tool: list}
  - {id: each, for_each: all.items, max_items: MOST, tool: mark, args: {n: "${vars.who}${item}"}}`
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(3)), "mark": rig.Write()}})
	first := r.Start(workflows.Input{
		Plan: rig.Text(strings.Replace(text, "MOST", "2", 1)), Vars: map[string]json.RawMessage{"who": []byte(`"ops"`)}, AutoApprove: true,
	})
	wantText(t, "the gaps", gaps(first.End(workflows.Partial)), "max_items")

	_, err := r.StartAs(first.ID, workflows.Input{Resume: first.FirstRunID, Plan: rig.Text(`steps: [{id: x, tool: nothing}]`)}).Result()
	wantRefusal(t, err, "nothing")

	second := r.StartAs(first.ID, workflows.Input{Resume: first.FirstRunID, Plan: rig.Text(strings.Replace(text, "MOST", "3", 1)), AutoApprove: true})
	second.Gate(2)
	r.WantCalls("mark", 1)
	second.Approve(2)
	second.End(workflows.Completed)
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "ops ops0 ops1 ops2")
}
