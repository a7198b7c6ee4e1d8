package scenarios

import (
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestCancelInterruptsARead(t *testing.T) {
	slow := rig.NewLatch(t)
	var hungUp atomic.Bool
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write(), "search": rig.Read().With("timeout: 10m").Does(func(c *rig.Call) rig.Reply {
		hungUp.Store(!slow.WaitOr(c.Context))
		return rig.OK(ok)
	})}})
	run := r.Apply(`steps: [{id: look, tool: search}, {id: pay, tool: charge}]`)
	slow.Reached(1)
	run.Cancel()
	run.End(workflows.Canceled)
	rig.Until(t, "the read to be hung up on", hungUp.Load)
	wantEqual(t, "the calls", order(r.Calls("")), "search")
}

func TestCancelInterruptsThePlanner(t *testing.T) {
	slow := rig.NewLatch(t)
	var hungUp atomic.Bool
	r := setUp(t, rig.Options{Model: func(q scripted.Request) scripted.Reply {
		hungUp.Store(!slow.WaitOr(q.Context))
		return rig.Unreachable()
	}})
	run := r.Auto("Think.")
	slow.Reached(1)
	run.Cancel()
	run.End(workflows.Canceled)
	rig.Until(t, "the model to be hung up on", hungUp.Load)
}

func TestCancelAwaitsAWriteAndStartsNothingNew(t *testing.T) {
	t.Parallel()
	for want, reply := range map[plan.Status]rig.Reply{plan.Done: rig.OK(ok), plan.Unknown: {Cut: true}} {
		t.Run(string(want), func(t *testing.T) {
			slow := rig.NewLatch(t)
			r := setUp(t, rig.Options{Tools: rig.Tools{
				"charge": rig.Write().With("timeout: 5m").Does(func(*rig.Call) rig.Reply { slow.Wait(); return reply }),
				"notify": rig.Write(), "search": rig.Read(),
			}})
			run := r.Apply(`steps: [{id: pay, tool: charge}, {id: look, tool: search}, {id: tell, tool: notify}]`)
			slow.Reached(1)
			run.Cancel()
			wantStep(t, run.Status(), "pay", plan.Running)
			slow.Open()
			s := run.End(workflows.Canceled)
			wantStep(t, s, "pay", want)
			wantText(t, "the gaps", gaps(s), "tell")
			if want == plan.Unknown {
				wantText(t, "the gaps", gaps(s), "may or may not")
			}
			wantEqual(t, "the calls", order(r.Calls("")), "charge")
		})
	}
}

func TestAReadThatBecameAWriteNeedsANewApproval(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"first", "always"} {
		t.Run(when, func(t *testing.T) {
			r := setUp(t, rig.Options{Tools: rig.Tools{"sync": rig.Read(ok)}, Config: "approval: {when: " + when + "}"})
			run := r.Start(saved(`steps: [{id: go_on, tool: ask_user, args: {question: "Now?"}}, {id: copy, tool: sync, needs: [go_on]}]`))
			run.Approve(1)
			q := run.Question(workflows.QuestionAsk)
			r.StopWorker()
			r.Change(func(o *rig.Options) { o.Tools["sync"] = rig.Write(ok) })
			r.StartWorker()
			run.Answer(q, "yes")
			wantEqual(t, "the step's effect", rig.Step(run.Gate(2), "copy").Effect, plan.Write)
			r.WantCalls("sync", 0)
			run.Approve(2)
			run.End(workflows.Completed)
			r.WantEffects("sync", 1)
		})
	}
}

func TestAReadThatBecameAWriteIsNotCalledByRequireOrAnAgent(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"sync": rig.Read(ok), "charge": rig.Write()},
		Config: "limits: {max_replans: 0}",
		Model:  rig.Script{"agent": {rig.Use("sync", `{"n": 2}`), rig.Say("Nothing.")}}.Model(),
	})
	run := r.Apply(`
		steps:
		- {id: copy, tool: sync}
		- {id: go_on, tool: ask_user, args: {question: "Now?"}, needs: [copy]}
		- {id: scout, tool: agent, args: {task: Look., tools: [sync]}, needs: [go_on]}
		- {id: pay, tool: charge, require: copy.ok}`)
	q := run.Question(workflows.QuestionAsk)
	r.StopWorker()
	r.Change(func(o *rig.Options) { o.Tools["sync"] = rig.Write(ok) })
	r.StartWorker()
	run.Answer(q, "yes")
	run.End(workflows.Partial)
	wantEqual(t, "the calls", order(r.Calls("")), "sync")
}

func TestACancelBeforeAnyWorkerHasRunEndsTheRun(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok)})
	earlier := r.Apply(chargeAndNotify)
	earlier.End(workflows.Partial)
	r.StopWorker()
	runs := []*rig.Run{r.Apply(chargePlan), resume(r, earlier, plan.LimitSettings{})}
	for _, run := range runs {
		run.Cancel()
	}
	r.StartWorker()
	for _, run := range runs {
		run.End(workflows.Canceled)
	}
	wantEqual(t, "the calls", order(r.Calls("")), "charge notify")
}
