package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func scout(more, keys string) string {
	return `steps: [{id: scout, tool: agent, args: {task: Find the price., tools: [look], ` + more + `}, ` + keys + `}]`
}

func TestAnAgentsResultCarriesItsCallsAndMustMeetItsExpect(t *testing.T) {
	t.Parallel()
	for amount, end := range map[string]workflows.Phase{"40": workflows.Completed, "0": workflows.Partial} {
		t.Run(string(end), func(t *testing.T) {
			r := setUp(t, rig.Options{
				Config: "limits: {max_replans: 0}", Tools: rig.Tools{"look": rig.Read(`{"tag": "forty"}`)},
				Model: rig.Script{"agent": {
					rig.Use("look", `{"shelf": 3}`), rig.Say(`{"amount": ` + amount + `, "calls": [{"tool": "invented"}]}`),
				}}.Model(),
			})
			s := r.Apply(scout(`schema: {type: object, properties: {amount: {type: integer}}}`, "expect: result.amount > 0")).End(end)
			wantEqual(t, "the result", string(rig.Step(s, "scout").Result), `{"amount":`+amount+`,"calls":[{"tool":"look","args":{"shelf":3}}]}`)
			wantText(t, "the second turn", r.WantRequests("agent", 2)[1].Text(), "forty")
			wantEqual(t, "the calls used", [2]int{s.Usage.ModelCalls, s.Usage.ToolCalls}, [2]int{2, 1})
		})
	}
}

func TestAnAgentStopsAtItsCapOnTurns(t *testing.T) {
	var n atomic.Int64
	r := setUp(t, rig.Options{
		Config: "limits: {max_replans: 0}", Tools: rig.Tools{"look": rig.Read()},
		Model: func(scripted.Request) scripted.Reply { return rig.Use("look", fmt.Sprintf(`{"n": %d}`, n.Add(1))) },
	})
	wantStep(t, r.Apply(scout("max_turns: 3", "")).End(workflows.Partial), "scout", plan.Failed)
	r.WantRequests("agent", 3)
	r.WantCalls("look", 2)
}

func TestAnAgentCannotWrite(t *testing.T) {
	r := setUp(t, rig.Options{
		Tools:  rig.Tools{"look": rig.Read(`{"tools": ["look", "charge"]}`), "charge": rig.Write(), "other": rig.Read()},
		Model:  rig.Script{"agent": {rig.Use("charge", `{}`), rig.Use("other", `{}`), rig.Use("subplan", `{"goal": "Charge."}`), rig.Say("Done."), rig.Use("charge", `{}`), rig.Say("Done.")}}.Model(),
		Config: "limits: {max_replans: 0}",
	})
	_, err := r.Apply(`steps: [{id: scout, tool: agent, args: {task: Pay., tools: [charge]}}]`).Result()
	wantRefusal(t, err, "charge")

	r.Apply(scout("", "")).End(workflows.Completed)
	wantEqual(t, "the tools on offer", strings.Join(r.Requests("agent")[0].Tools, " "), "look")
	r.WantCalls("", 0)

	_, _ = r.Apply(`steps: [{id: kit, tool: look}, {id: scout, tool: agent, args: {task: Pay., tools: "${kit.tools}"}}]`).Result()
	r.WantCalls("charge", 0)
}

func TestAnAgentsHistoryIsTrimmed(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read(wordy(100 << 10))}, Config: "limits: {max_tokens: 5000000}", Model: rig.Script{
		"agent": {rig.Use("look", `{"n": 1}`), rig.Use("look", `{"n": 2}`), rig.Use("look", `{"n": 3}`), rig.Say("Found.")},
	}.Model()})
	r.Apply(scout("", "")).End(workflows.Completed)
	wantText(t, "the last turn", r.WantRequests("agent", 4)[3].Text(), "Find the price.", "shortened")
	wantPromptsWithin(t, r, 50_000+4096)
}

func TestABlockedAgentAsksOnItsParent(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read()}, Model: rig.Script{"agent": {{Status: http.StatusUnauthorized}, rig.Say("Found.")}}.Model()})
	run := r.Apply(scout("", ""))
	run.Answer(run.Question(workflows.QuestionBlocked), "retry")
	run.End(workflows.Completed)
}

func TestAgentsInParallelKeepToTheRunsLimits(t *testing.T) {
	var n atomic.Int64
	r := setUp(t, rig.Options{
		Config: "limits: {max_replans: 0, max_model_calls: 12, max_tool_calls: 6, max_parallel: 3}", Tools: rig.Tools{"look": rig.Read()},
		Model: func(scripted.Request) scripted.Reply { return rig.Use("look", fmt.Sprintf(`{"n": %d}`, n.Add(1))) },
	})
	s := r.Apply(`steps: [{id: all, for_each: "[1, 2, 3, 4, 5]", max_items: 5, tool: agent, args: {task: "Find ${item}.", tools: [look]}}]`).End(workflows.Partial)
	got := [2]int{len(r.Requests("")), len(r.Calls(""))}
	if got[0] > 12 || got[1] > 6 || got[1] == 0 || r.Peak() > 3 {
		t.Errorf("the endpoints counted %d model calls and %d tool calls, %d at once", got[0], got[1], r.Peak())
	}
	wantEqual(t, "the calls used", [2]int{s.Usage.ModelCalls, s.Usage.ToolCalls}, got)
}

func TestACrashInsideAnAgentResumesInsideIt(t *testing.T) {
	second := rig.NewLatch(t)
	r := setUp(t, rig.Options{
		Process: true, Tools: rig.Tools{"look": rig.Read(), "slow": dying(rig.Read(), second)},
		Model: rig.Script{"agent": {rig.Use("look", `{}`), rig.Use("slow", `{}`), rig.Say("Found.")}}.Model(),
	})
	run := r.Apply(`steps: [{id: scout, tool: agent, args: {task: Find it., tools: [look, slow]}}]`)
	second.Reached(1)
	r.Kill()
	r.StartWorker()
	run.End(workflows.Completed)
	wantEqual(t, "the calls", order(r.Calls("")), "look slow slow")
	r.WantRequests("agent", 3)
}
