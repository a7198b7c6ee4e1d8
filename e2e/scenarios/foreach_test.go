package scenarios

import (
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func eachItem(keys string) string {
	return `{id: each, for_each: all.items, tool: mark, args: {n: "${item}"}, ` + keys + `}`
}

func listAnd(step string) string { return `steps: [{id: all, tool: list}, ` + step + `]` }

func TestForEachRunsReadsAndIndependentWritesTogether(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool     rig.Tool
		keys     string
		together int
	}{
		"reads":              {rig.Read(), "max_items: 4", 4},
		"independent writes": {rig.Write(), "max_items: 4, independent: true", 4},
		"other writes":       {rig.Write(), "max_items: 4", 1},
	} {
		t.Run(name, func(t *testing.T) {
			together := rig.NewLatch(t)
			r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(4)), "mark": c.tool.With("timeout: 5m").Does(func(c *rig.Call) rig.Reply {
				together.Wait()
				return rig.OK(c.Arg("n"))
			})}})
			run := r.Apply(listAnd(eachItem(c.keys)))
			together.Reached(c.together)
			together.Open()
			wantEqual(t, "the answer", run.End(workflows.Completed).Answer, "[0,1,2,3]")
			wantEqual(t, "the most calls at once", r.Peak(), c.together)
		})
	}
}

func TestMoreThanMaxItemsIsAFailure(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(4)), "mark": rig.Write()}})
	s := r.Apply(listAnd(eachItem("max_items: 3"))).End(workflows.Partial)
	wantText(t, "the error", wantStep(t, s, "each", plan.Failed).Error, "max_items")
	r.WantCalls("mark", 0)
}

func TestAFailedItemDoesNotRepeatTheOthers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tool rig.Tool
		keys string
	}{
		"reads":              {rig.Read(), "max_items: 4"},
		"independent writes": {rig.Write(), "max_items: 4, independent: true"},
		"other writes":       {rig.Write(), "max_items: 4"},
	} {
		t.Run(name, func(t *testing.T) {
			var failed atomic.Bool
			r := setUp(t, rig.Options{
				Tools: rig.Tools{"list": rig.Read(numbers(4)), "mark": c.tool.Does(func(c *rig.Call) rig.Reply {
					if c.Arg("n") == "2" && !failed.Swap(true) {
						return rig.Fail(http.StatusConflict)
					}
					return rig.OK(c.Arg("n"))
				})},
				Model: rig.Script{"plan": {rig.Plan(listAnd(eachItem(c.keys)))}, "replan": {rig.Plan("steps: [" + eachItem(c.keys) + "]")}}.Model(),
			})
			wantEqual(t, "the answer", r.Auto("Mark them all.").End(workflows.Completed).Answer, "[0,1,2,3]")
			r.WantCalls("mark", 5)
			r.WantEffects("mark", 4)
			r.WantRequests("replan", 1)
		})
	}
}

func TestAReplanThatLeavesOutTheRestOfAForEachLeavesAGap(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"list": rig.Read(numbers(4)), "mark": rig.Write().Replies(rig.OK(ok), rig.Fail(http.StatusConflict))},
		Model: rig.Script{"plan": {rig.Plan(listAnd(eachItem("max_items: 4")))}, "replan": {rig.Plan(`{steps: [], answer: All marked.}`)}}.Model(),
	})
	wantText(t, "the gaps", gaps(r.Auto("Mark them all.").End(workflows.Partial)), "each")
	r.WantCalls("mark", 2)
}

func TestARollingRestartIsOneShortPlanAndStopsAtTheFirstUnhealthyService(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sick, restarted string
		end             workflows.Phase
	}{
		"all healthy":   {"", "svc-0 svc-6 svc-12 svc-18 svc-24", workflows.Completed},
		"one stays ill": {"svc-12", "svc-0 svc-6 svc-12", workflows.Partial},
	} {
		t.Run(name, func(t *testing.T) {
			var seen sync.Map
			r := setUp(t, rig.Options{
				Config: "limits: {max_replans: 0, max_tool_calls: 400}",
				Tools: rig.Tools{
					"list": rig.Read(numbers(30)), "restart": rig.Write(ok),
					"describe": rig.Read().Does(func(call *rig.Call) rig.Reply {
						n, _ := strconv.Atoi(call.Arg("n"))
						return rig.OK(fmt.Sprintf(`{"name": "svc-%d", "image": "web:%d"}`, n, n%6))
					}),
					"health": rig.Read().Does(func(call *rig.Call) rig.Reply {
						_, askedBefore := seen.LoadOrStore(call.Arg("name"), true)
						return rig.OK(fmt.Sprintf(`{"healthy": %t}`, askedBefore && call.Arg("name") != c.sick))
					}),
				},
				Model: rig.Script{"plan": {rig.Plan(fmt.Sprintf(`
					steps:
					- {id: all, tool: list}
					- {id: info, for_each: all.items, max_items: 30, tool: describe, args: {n: "${item}"}}
					- id: roll
					  for_each: info.filter(s, s.image == "web:0")
					  max_items: 30
					  steps:
					  - {id: bounce, tool: restart, args: {name: "${item.name}"}, expect: result.ok}
					  - {id: well, tool: health, args: {name: "${item.name}"}, expect: result.healthy, poll: {every: 1s, for: %s}}`,
					map[bool]string{true: "5m", false: "15s"}[c.sick == ""]))}}.Model(),
			})
			run := r.Start("Roll every service that runs web:0.")
			run.Approve(1)
			s := run.End(c.end)
			wantEqual(t, "the version", s.Version, 1)
			wantEqual(t, "the restarts", args(r.Calls("restart"), "name"), c.restarted)
			wantText(t, "the calls", order(r.Calls("")), "restart health health restart health health restart")
			if c.sick != "" {
				wantText(t, "the gaps", gaps(s), "roll[2].well")
			}
			if reviews := len(r.Requests("review")); reviews > len(r.Calls("restart")) {
				t.Errorf("there were %d reviews", reviews)
			}
		})
	}
}

func TestAForEachSkipsItemsAndAnEmptyOneProvesNothing(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"list": rig.Read(numbers(4), numbers(0)), "mark": rig.Write()}})
	text := listAnd(eachItem("max_items: 4, when: item % 2 == 1, supports: [marked]")) + "\nclaims: [{id: marked, text: They are marked}]"
	r.Apply(text).End(workflows.Completed)
	wantText(t, "the gaps", gaps(r.Apply(text).End(workflows.Partial)), "They are marked")
	wantEqual(t, "the writes", args(r.Calls("mark"), "n"), "1 3")
}

func TestARollGoesOnFromTheUnhealthyServiceAfterAReplan(t *testing.T) {
	const roll = `{id: roll, for_each: all.items, max_items: 3, steps: [
		  {id: bounce, tool: restart, args: {n: "${item}"}, expect: result.ok},
		  {id: well, tool: health, args: {n: "${item}"}, expect: result.ok}]}`
	r := setUp(t, rig.Options{
		Tools: rig.Tools{"list": rig.Read(numbers(3)), "restart": rig.Write(ok), "health": rig.Read(ok, `{"ok": false}`, ok)},
		Model: rig.Script{"plan": {rig.Plan(listAnd(roll))}, "replan": {rig.Plan("steps: [" + roll + "]")}}.Model(),
	})
	run := r.Start("Roll them.")
	run.Approve(1)
	run.Approve(2)
	run.End(workflows.Completed)
	wantEqual(t, "the restarts", args(r.Calls("restart"), "n"), "0 1 2")
	wantEqual(t, "the checks", args(r.Calls("health"), "n"), "0 1 1 2")
}
