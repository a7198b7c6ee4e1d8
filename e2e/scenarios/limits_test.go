package scenarios

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	workflowpb "go.temporal.io/api/workflow/v1"
)

const priced = `models: {default: {price: {input: 100, output: 100}, max_output_tokens: 1000}}`

// spendthrift is a model that uses all the room that it is given, and counts it.
type spendthrift struct{ tokens atomic.Int64 }

func (m *spendthrift) spend(q scripted.Request, reply scripted.Reply) scripted.Reply {
	reply.InputTokens, reply.OutputTokens = len(q.Text()), q.MaxTokens
	m.tokens.Add(int64(reply.InputTokens + reply.OutputTokens))
	return reply
}

func TestFiftyCallsReadyAtOnceOvershootNoLimit(t *testing.T) {
	t.Parallel()
	// Lint cannot know that the list is long, so only the run itself can keep the limits.
	const text = `
		steps:
		- {id: all, tool: list}
		- {id: think, for_each: all.items, max_items: 25, tool: llm, args: {prompt: "About ${item}."}}
		- {id: mark, for_each: all.items, max_items: 25, tool: mark, args: {n: "${item}"}, independent: true}`
	type counts struct{ modelCalls, toolCalls, tokens int }
	for limit, holds := range map[string]func(counts) bool{
		"max_model_calls: 7": func(c counts) bool { return c.modelCalls == 7 },
		"max_tool_calls: 9":  func(c counts) bool { return c.toolCalls == 9 },
		"max_tokens: 12000":  func(c counts) bool { return c.tokens <= 12000 && c.tokens > 6000 },
		"max_cost_usd: 1.0":  func(c counts) bool { return c.tokens <= 10000 && c.tokens > 5000 },
	} {
		t.Run(limit, func(t *testing.T) {
			var model spendthrift
			r := setUp(t, rig.Options{
				Config: priced + "\nlimits: {max_parallel: 50, " + limit + "}",
				Tools:  rig.Tools{"list": rig.Read(numbers(25)), "mark": rig.Write()},
				Model:  func(q scripted.Request) scripted.Reply { return model.spend(q, rig.Say("Hm.")) },
			})
			s := r.Apply(text).End(workflows.Partial)
			got := counts{len(r.Requests("")), len(r.Calls("")), int(model.tokens.Load())}
			if !holds(got) {
				t.Errorf("the endpoints counted %+v", got)
			}
			wantEqual(t, "the usage", counts{s.Usage.ModelCalls, s.Usage.ToolCalls, s.Usage.Tokens}, got)
			wantText(t, "the gaps", gaps(s), strings.Split(limit, ":")[0])
		})
	}
}

func TestModelAndToolCallsShareMaxParallel(t *testing.T) {
	t.Parallel()
	for most, heartbeat := range map[int]time.Duration{5: 8 * time.Second, 50: 25 * time.Second} {
		t.Run(strconv.Itoa(most), func(t *testing.T) {
			together := rig.NewLatch(t)
			r := setUp(t, rig.Options{
				Config: fmt.Sprintf("limits: {max_parallel: %d}", most), Tools: rig.Tools{"look": held(rig.Read(), together)},
				Model: func(scripted.Request) scripted.Reply { together.Wait(); return rig.Say("Hm.") },
			})
			text := "steps:\n"
			for i := range 25 {
				text += fmt.Sprintf("- {id: m%d, tool: llm, args: {prompt: About %[1]d.}}\n- {id: t%[1]d, tool: look, args: {n: %[1]d}}\n", i)
			}
			run := r.Apply(text)
			// A call whose heartbeats a stall has held up is not pending until it is tried again.
			var pending []*workflowpb.PendingActivityInfo
			rig.Until(t, "the calls to be in flight", func() bool {
				pending = run.Describe().GetPendingActivities()
				return len(pending) >= most && r.Peak() >= most
			})
			wantEqual(t, "the calls in flight", len(pending), most)
			wantEqual(t, "the heartbeat time-out", pending[0].GetActivityOptions().GetHeartbeatTimeout().AsDuration(), heartbeat)
			together.Open()
			run.End(workflows.Completed)
			wantEqual(t, "the most calls at once", r.Peak(), most)
		})
	}
}

func TestAttemptsOfUnknownUsageCountAtTheirUpperBound(t *testing.T) {
	var model spendthrift
	r := setUp(t, rig.Options{Config: priced + "\nlimits: {max_tokens: 5000}", Model: func(q scripted.Request) scripted.Reply {
		return model.spend(q, scripted.Reply{Status: http.StatusInternalServerError})
	}})
	s := r.Apply(`steps: [{id: think, tool: llm, args: {prompt: Think.}}]`).End(workflows.Partial)
	if spent := int(model.tokens.Load()); spent == 0 || spent > s.Usage.Tokens || s.Usage.Tokens > 5000 {
		t.Errorf("the endpoint may have used %d tokens, and the run counts %d of 5000", spent, s.Usage.Tokens)
	}
	wantEqual(t, "the model calls used", s.Usage.ModelCalls, 1)
}

func TestMaxTimeCountsNeitherWaitsNorDowntime(t *testing.T) {
	const maxTime = 6 * time.Second
	r := setUpPlanApproval(t, rig.Options{Config: "limits: {max_time: " + maxTime.String() + "}", Tools: priceTools()})
	run := r.Start(saved(`
		steps:
		- {id: pause, tool: wait, args: {duration: 7s}}
		- {id: go_on, tool: ask_user, args: {question: "Now?"}}
		- {id: pay, tool: charge}`))
	run.Approve(1)
	q := run.Question(workflows.QuestionAsk)
	r.StopWorker()
	stopped := time.Now()
	run.Signal(workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: "yes"})
	rig.Until(t, "more than max_time to pass", func() bool { return time.Since(stopped) > maxTime })
	r.StartWorker()
	if used := run.End(workflows.Completed).TimeUsed.Std(); used <= 0 || used >= maxTime {
		t.Errorf("the time used is %s", used)
	}
}

func TestMaxTimeEndsARunWhoseReadsHang(t *testing.T) {
	never := rig.NewLatch(t)
	r := setUp(t, rig.Options{Config: "limits: {max_time: 2s}", Tools: rig.Tools{"look": held(rig.Read(), never), "charge": rig.Write()}})
	s := r.Apply(`steps: [{id: a, tool: look, args: {n: 1}}, {id: b, tool: look, args: {n: 2}}, {id: pay, tool: charge}]`).End(workflows.Partial)
	wantText(t, "the gaps", gaps(s), "max_time")
	r.WantCalls("charge", 0)
}

func TestALimitInTheConfigIsACeiling(t *testing.T) {
	r := setUp(t, rig.Options{Config: "limits: {max_tool_calls: 3, max_parallel: 4}", Tools: priceTools()})
	s := r.Start(workflows.Input{Plan: rig.Text(chargePlan), AutoApprove: true, Limits: plan.LimitSettings{MaxToolCalls: new(9), MaxParallel: new(2)}}).End(workflows.Completed)
	wantEqual(t, "max_tool_calls", s.Limits.MaxToolCalls, 3)
	wantEqual(t, "max_parallel", s.Limits.MaxParallel, 2)
	wantText(t, "the notes", rig.Show(s.Notes), "max_tool_calls")
}
