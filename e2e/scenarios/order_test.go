package scenarios

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestAStepStartsAsSoonAsItsOwnInputsAreDone(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUp(t, rig.Options{Tools: rig.Tools{"slow": held(rig.Read(), slow), "quick": rig.Read(), "charge": rig.Write(), "later": rig.Read()}})
	run := r.Apply(`
		steps:
		- {id: a, tool: slow}
		- {id: b, tool: quick, args: {n: 1}}
		- {id: c, tool: quick, args: {n: "${b.n + 1}"}}
		- {id: d, tool: quick, args: {n: 3}, needs: [c]}
		- {id: pay, tool: charge}
		- {id: e, tool: later}`)
	s := awaitStep(run, "d", plan.Done)
	wantStep(t, s, "a", plan.Running)
	wantStep(t, s, "pay", plan.Pending)
	wantStep(t, s, "e", plan.Pending)
	slow.Open()
	run.End(workflows.Completed)
	wantEqual(t, "the last calls", order(r.Calls("")[4:]), "charge later")
}

func TestAFalseWhenSkipsTheStepAndThoseThatUseIt(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"stock": rig.Read(`{"left": 0}`), "ship": rig.Write(), "notify": rig.Write(), "refund": rig.Write()}})
	const steps = `
		steps:
		- {id: have, tool: stock}
		- {id: send, tool: ship, when: have.left > 0, supports: [%s]}
		- {id: tell, tool: notify, args: {parcel: "${send.id}"}}
		- {id: log, tool: notify, needs: [tell]}
		- {id: back, tool: refund, when: have.left == 0, supports: [made_good]}
		claims: [{id: made_good, text: It is made good}%s]`
	s := r.Apply(fmt.Sprintf(steps, "made_good", "")).End(workflows.Completed)
	for _, id := range []string{"send", "tell", "log"} {
		wantStep(t, s, id, plan.Skipped)
	}
	wantEqual(t, "the calls", order(r.Calls("")), "stock refund")
	wantText(t, "the evidence", rig.Show(s.Claims), `"step":"back"`)

	s = r.Apply(fmt.Sprintf(steps, "sent", ", {id: sent, text: It has shipped}")).End(workflows.Partial)
	wantText(t, "the gaps", gaps(s), "It has shipped")
}

func TestEqualReadsAreMadeOnceEvenWhenAskedTogether(t *testing.T) {
	slow := rig.NewLatch(t)
	r := setUp(t, rig.Options{Config: "limits: {fresh_for: 1h}", Tools: rig.Tools{"look": held(rig.Read(), slow)}})
	run := r.Apply(`
		steps:
		- {id: a, tool: look, args: {x: 1, y: 2}}
		- {id: b, tool: look, args: {y: 2.0, x: 1}, expect: result.ok}
		- {id: c, tool: look, args: {x: 1, y: "${1 + 1}"}, needs: [a]}`)
	slow.Reached(1)
	awaitStep(run, "b", plan.Running)
	slow.Open()
	wantEqual(t, "the tool calls used", run.End(workflows.Completed).Usage.ToolCalls, 1)
	r.WantCalls("look", 1)
}

func TestWhatTheReadCacheDoesNotCover(t *testing.T) {
	t.Parallel()
	const first = `{id: a, tool: look}, `
	for name, c := range map[string]struct{ keys, freshFor, steps, calls string }{
		"a read after a write":       {"", "1h", `{id: w, tool: mark}, {id: b, tool: look, expect: result.n == 2}`, "look mark look"},
		"a tool that opts out":       {"cache: false", "1h", `{id: b, tool: look, needs: [a], expect: result.n == 2}`, "look look"},
		"a poll":                     {"", "1h", `{id: b, tool: look, needs: [a], expect: result.n == 3, poll: {every: 1s, for: 10m}}`, "look look look"},
		"a require on a stale read":  {"", "0s", `{id: p, tool: other, needs: [a]}, {id: w, tool: mark, require: a.n == 2}`, "look other look mark"},
		"a require after a write":    {"", "1h", `{id: v, tool: mark, args: {n: 1}}, {id: w, tool: mark, require: a.n == 2}`, "look mark look mark"},
		"but not a require if fresh": {"", "1h", `{id: w, tool: mark, require: a.n == 1}`, "look mark"},
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Config: "limits: {fresh_for: " + c.freshFor + "}", Tools: rig.Tools{
				"look": rig.Read(`{"n": 1}`, `{"n": 2}`, `{"n": 3}`).With(c.keys), "mark": rig.Write(), "other": rig.Read(),
			}})
			r.Apply("steps: [" + first + c.steps + "]").End(workflows.Completed)
			wantEqual(t, "the calls", order(r.Calls("")), c.calls)
		})
	}
}

func TestRequireSeesTheWriteOfAnIndependentNeighbour(t *testing.T) {
	var left atomic.Int64
	left.Store(1)
	r := setUp(t, rig.Options{Config: "limits: {fresh_for: 1h}", Tools: rig.Tools{
		"stock": rig.Read().Does(func(*rig.Call) rig.Reply { return rig.OK(fmt.Sprintf(`{"left": %d}`, left.Load())) }),
		"ship":  rig.Write().Does(func(*rig.Call) rig.Reply { left.Add(-1); return rig.OK(ok) }),
	}})
	r.Apply(`
		steps:
		- {id: have, tool: stock}
		- {id: a, tool: ship, args: {to: a}, require: have.left > 0, independent: true}
		- {id: b, tool: ship, args: {to: b}, require: have.left > 0, independent: true, needs: [a]}`).End(workflows.Partial)
	r.WantCalls("ship", 1)
}

func TestWaitIsADurableTimer(t *testing.T) {
	r := setUp(t, rig.Options{Process: true, Tools: priceTools()})
	// The question keeps the run open for Fill, however long the worker takes to stop.
	run := r.Apply(`
		steps:
		- {id: cost, tool: price}
		- {id: pause, tool: wait, args: {duration: 4s}, needs: [cost]}
		- {id: pay, tool: charge}
		- {id: go_on, tool: ask_user, args: {question: "Done?"}}`)
	run.Await("the wait to begin", func(s workflows.Status) bool { return s.Version == 1 && rig.Step(s, "pause").Status != plan.Pending })
	r.StopWorker()
	run.Fill()
	r.StartWorker()
	run.Answer(run.Question(workflows.QuestionAsk), "yes")
	run.End(workflows.Completed)
	if calls := r.Calls(""); len(calls) != 2 || calls[1].At.Sub(calls[0].At) < 4*time.Second {
		t.Errorf("want two calls, 4s apart: %v", calls)
	}
}
