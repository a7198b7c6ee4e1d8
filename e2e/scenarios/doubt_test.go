package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const chargePlan = `steps: [{id: pay, tool: charge, args: {amount: 40}}]`

func reconciledWithin(settles string) string {
	return `reconcile: {tool: lookup, args: {amount: "${args.amount}"}, done_if: result.charged, settles_within: ` + settles + `}`
}

func TestALateWriteIsSentOnceAndSettledByItsReconcileRead(t *testing.T) {
	land, secondRead, landed := rig.NewLatch(t), rig.NewLatch(t), rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"charge": rig.Write().With("timeout: 2s").With(reconciledWithin("2s")).Does(func(c *rig.Call) rig.Reply {
			land.Wait()
			c.Apply()
			landed.Open()
			return rig.OK(ok)
		}),
		"lookup": rig.Read().Does(func(c *rig.Call) rig.Reply {
			if c.N == 1 {
				land.Open()
				landed.Wait()
				return rig.OK(`{"charged": false}`)
			}
			secondRead.Wait()
			return rig.OK(`{"charged": true, "receipt": "r-1"}`)
		}),
	}})
	run := r.Apply(chargePlan)
	secondRead.Reached(1)
	wantStep(t, run.Status(), "pay", plan.Unknown)
	secondRead.Open()
	s := run.End(workflows.Completed)
	wantText(t, "the result", string(wantStep(t, s, "pay", plan.Done).Result), "r-1")
	r.WantCalls("charge", 1)
	r.WantEffects("charge", 1)
}

func TestALateWriteWithNoReconcileReadWaitsForAPerson(t *testing.T) {
	land := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"charge": rig.Write().With("timeout: 2s").Does(func(*rig.Call) rig.Reply { land.Wait(); return rig.OK(ok) }),
		"notify": rig.Write(),
	}})
	run := r.Apply(`steps: [{id: pay, tool: charge}, {id: tell, tool: notify, args: {receipt: "${pay.receipt}"}}]`)
	q := run.Question(workflows.QuestionUnknownOutcome)
	land.Open()
	wantStep(t, run.Status(), "pay", plan.Unknown)
	wantEqual(t, "the options", strings.Join(q.Options, " "), "done retry fail")
	r.WantCalls("notify", 0)
	must(t, run.Update(workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: "done", Result: []byte(`{"receipt": "r-1"}`)}))
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
	wantEqual(t, "the receipt", args(r.Effects("notify"), "receipt"), "r-1")
}

func TestAWriteThatNeverLandedIsSentAgainOnlyAfterItHasSettled(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"charge": rig.Write().With(reconciledWithin("2s")).Replies(rig.Reply{Cut: true}, rig.OK(ok)),
		"lookup": rig.Read(`{"charged": false}`),
	}})
	r.Apply(chargePlan).End(workflows.Completed)
	calls := r.Calls("")
	if got := order(calls); got != "charge lookup lookup charge" {
		t.Fatalf("the calls are %s", got)
	}
	if waited := calls[2].At.Sub(calls[0].At); waited < 2*time.Second {
		t.Errorf("the read that allowed a new send came after only %s", waited)
	}
	wantEqual(t, "the second key", calls[3].Key, calls[0].Key)
}

func TestAPersonsAnswerSettlesAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]struct {
		end   workflows.Phase
		calls int
	}{"done": {workflows.Completed, 1}, "retry": {workflows.Completed, 2}, "fail": {workflows.Partial, 1}} {
		t.Run(answer, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().Replies(rig.Fail(http.StatusBadGateway), rig.OK(ok))}})
			run := r.Apply(chargePlan)
			run.Answer(run.Question(workflows.QuestionUnknownOutcome), answer)
			run.End(want.end)
			r.WantCalls("charge", want.calls)
		})
	}
}

func TestAnIdempotentWriteThatEndsInDoubtIsUnknown(t *testing.T) {
	charge := rig.Tool{Writes: true, Idempotent: true}.Replies(rig.Fail(http.StatusBadGateway), rig.Fail(http.StatusUnprocessableEntity))
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": charge}})
	run := r.Apply(chargePlan)
	run.Question(workflows.QuestionUnknownOutcome)
	r.WantCalls("charge", 2)
}

// dying applies its first call, and answers it only when the latch opens.
func dying(tool rig.Tool, latch *rig.Latch) rig.Tool {
	return tool.With("timeout: 5m").Does(func(c *rig.Call) rig.Reply {
		if c.Apply(); c.N == 1 {
			latch.Wait()
		}
		return rig.OK(ok)
	})
}

func TestAnIdempotentWriteLostWithItsWorkerIsSentAgainWithItsKey(t *testing.T) {
	applied := rig.NewLatch(t)
	r := setUp(t, rig.Options{Process: true, Tools: rig.Tools{"charge": dying(rig.Tool{Writes: true, Idempotent: true}, applied)}})
	run := r.Apply(chargePlan)
	applied.Reached(1)
	r.Kill()
	r.StartWorker()
	wantEqual(t, "the tool calls used", run.End(workflows.Completed).Usage.ToolCalls, 1)
	if calls := r.Calls("charge"); len(calls) != 2 || calls[0].Key == "" || calls[0].Key != calls[1].Key {
		t.Errorf("want two calls with one key, got %d, the first with key %q", len(calls), calls[0].Key)
	}
	r.WantEffects("charge", 1)
}

func TestAWriteLostOnItsWayToTheWorkerIsSentWithNoQuestion(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(ok)}})
	r.LoseNextWrite()
	run := r.Apply(chargePlan)
	s := run.End(workflows.Completed)
	wantEqual(t, "the attempts", s.Steps[0].Attempts, 1+max(1, run.Lost("pay")))
	r.WantCalls("charge", 1)
}

func TestAnyOtherWriteLostWithItsWorkerIsUnknown(t *testing.T) {
	applied := rig.NewLatch(t)
	r := setUp(t, rig.Options{Process: true, Tools: rig.Tools{"charge": dying(rig.Write(), applied)}})
	run := r.Apply(chargePlan)
	applied.Reached(1)
	r.Kill()
	r.StartWorker()
	q := run.Question(workflows.QuestionUnknownOutcome)
	wantStep(t, run.Status(), "pay", plan.Unknown)
	run.Answer(q, "done")
	run.End(workflows.Completed)
	r.WantCalls("charge", 1)
}

func TestACrashAmongIndependentWritesLosesAndRepeatsNone(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUp(t, rig.Options{Process: true, Tools: rig.Tools{
		"first":  rig.Write(`{"receipt": "r-1"}`),
		"second": dying(rig.Tool{Writes: true, Idempotent: true}, slow),
		"third":  dying(rig.Write(), slow).With(`reconcile: {tool: lookup, done_if: result.made}`),
		"lookup": rig.Read(`{"made": true}`),
	}})
	run := r.Apply(`
		steps:
		- {id: a, tool: first, independent: true}
		- {id: b, tool: second, independent: true}
		- {id: c, tool: third, independent: true}
		answer: "${a.receipt}"`)
	slow.Reached(2)
	awaitStep(run, "a", plan.Done)
	r.Kill()
	r.StartWorker()
	s := run.End(workflows.Completed)
	wantEqual(t, "the answer", s.Answer, "r-1")
	for id, tool := range map[string]string{"a": "first", "b": "second", "c": "third"} {
		wantStep(t, s, id, plan.Done)
		r.WantEffects(tool, 1)
	}
	r.WantCalls("first", 1)
}

func TestAThrottledWriteIsRetriedAfterItsWaitWithNoQuestion(t *testing.T) {
	busy := rig.Reply{Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"3"}}}
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().Replies(busy, rig.OK(ok))}})
	s := r.Apply(chargePlan).End(workflows.Completed)
	calls := r.Calls("charge")
	if len(calls) != 2 || calls[1].At.Sub(calls[0].At) < 3*time.Second || calls[0].Key != calls[1].Key {
		t.Errorf("want two calls with one key, 3s apart: %v", calls)
	}
	r.WantEffects("charge", 1)
	wantEqual(t, "the tool calls used", s.Usage.ToolCalls, 1)
}

func TestReadsAreRetriedABoundedNumberOfTimesUnlessRefused(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"flaky": rig.Read().Replies(rig.Fail(http.StatusServiceUnavailable), rig.Reply{Cut: true}, rig.OK(ok)),
		"down":  rig.Read().Replies(rig.Fail(http.StatusInternalServerError)),
		"gone":  rig.Read().Replies(rig.Fail(http.StatusNotFound)),
	}})
	run := r.Apply(`steps: [{id: a, tool: flaky}, {id: b, tool: down}, {id: c, tool: gone}]`)
	s := run.End(workflows.Partial)
	wantStep(t, s, "a", plan.Done)
	wantText(t, "the gaps", gaps(s), "500", "404")
	r.WantCalls("down", 5-run.Lost("b"))
	r.WantCalls("gone", 1)
	wantEqual(t, "the tool calls used", s.Usage.ToolCalls, 3)
}

func TestARefusalAfterRetryLeavesTheWriteInDoubt(t *testing.T) {
	t.Parallel()
	for name, idempotent := range map[string]bool{"idempotent": true, "not idempotent": false} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: rig.Tools{"pay": {Writes: true, Idempotent: idempotent, Handle: func(c *rig.Call) rig.Reply {
				if c.N > 1 {
					return rig.Fail(http.StatusForbidden)
				}
				c.Apply()
				return rig.Reply{Cut: true}
			}}}})
			run := r.Apply(`steps: [{id: one, tool: pay}]`)
			run.Answer(run.Question(workflows.QuestionUnknownOutcome), "retry")
			wantText(t, "the question", run.Question(workflows.QuestionUnknownOutcome).Text, "no reply", "HTTP 403")
			run.Cancel()
			s := run.End(workflows.Canceled)
			wantStep(t, s, "one", plan.Unknown)
			wantEqual(t, "what changed", s.Changed, "May have changed: pay (1 call).")
		})
	}
}

func TestAConflictMeansStillInFlightOnlyToAResend(t *testing.T) {
	conflict := rig.Fail(http.StatusConflict)
	keyed := rig.Tool{Writes: true, Idempotent: true}
	r := setUp(t, rig.Options{Tools: rig.Tools{
		"pay": keyed.Replies(rig.Reply{Cut: true}, conflict, conflict, rig.OK(ok)), "book": keyed.Replies(conflict),
	}})
	run := r.Apply(`steps: [{id: one, tool: pay}, {id: two, tool: book}]`)
	s := run.End(workflows.Partial)
	wantEqual(t, "the attempts at the resend", wantStep(t, s, "one", plan.Done).Attempts, 4+run.Lost("one"))
	wantEqual(t, "the attempts at the first send", wantStep(t, s, "two", plan.Failed).Attempts, 1+run.Lost("two"))
}
