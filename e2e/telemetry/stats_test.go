package telemetry_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/observe/stats"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

// shopper goes by the id of the run. It plans a failing read for "broken" and mends
// it, does so again and again for "always", and a subplan for "parent".
func shopper(request scripted.Request) scripted.Reply {
	text := request.Run
	switch {
	case request.Task == "plan" && strings.HasSuffix(text, "parent"):
		if !strings.Contains(request.Text(), "Look closely.") {
			return rig.Plan(`steps: [{id: rest, tool: subplan, args: {goal: Look closely.}}]`)
		}
	case strings.Contains(text, "always"), request.Task == "plan" && strings.Contains(text, "broken"):
		return rig.Plan(fmt.Sprintf(`steps: [{id: try_%s, tool: broken, args: {when: %[1]s}}]`, request.Task))
	}
	return rig.Plan(`steps: [{id: one, tool: look, args: {n: 1}}, {id: two, tool: look, args: {n: 2}}]`)
}

func TestStatsAndMetricsAgreeWithWhatTheToolsAndTheModelCounted(t *testing.T) {
	t.Parallel()
	const inputTokens, outputTokens = 100, 10
	books, c := &library{}, newCollector(t)
	tools := books.tools()
	tools["look"], tools["broken"] = rig.Read(), rig.Read().Replies(rig.Fail(http.StatusNotFound))
	r := rig.New(t, rig.Options{
		Tools: tools, Config: libraryConfig + "\nmodels: {default: {price: {input: 1, output: 10}}}",
		Model: func(request scripted.Request) scripted.Reply {
			reply := shopper(request)
			if strings.HasPrefix(request.Run, "crossings") {
				reply = rig.Say(encode(books.reply(request)))
			}
			reply.InputTokens, reply.OutputTokens = inputTokens, outputTokens
			return reply
		},
	})
	books.url = r.ToolsURL
	// The figures cover a namespace, so this test has a server of its own. That
	// server would refuse these settings, if it saw them.
	env := append(c.overHTTP, "OTEL_TRACES_EXPORTER=otlp", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf")
	server := watch(t, r, env, "serve", "--port", "0", "--ui-port", "0")
	address := server.AwaitServer().Address
	command := func(wantExit int, args ...string) (string, string) {
		t.Helper()
		stdout, stderr, exit := testbed.Run(t, r.Dir, append(args, "--address", address)...)
		if exit != wantExit {
			t.Fatalf("%v gave exit code %d, want %d\n%s%s", args, exit, wantExit, stdout, stderr)
		}
		return stdout, stderr
	}
	summarize := func(args ...string) (s stats.Summary) {
		t.Helper()
		stdout, _ := command(0, append([]string{"stats", "--json"}, args...)...)
		if err := json.Unmarshal([]byte(stdout), &s); err != nil {
			t.Fatal(err)
		}
		return s
	}
	text, _ := command(0, "stats")
	wantEqual(t, "the figures with no data", strings.Count(text, "no data"), 4)

	command(0, "run", "Look.", "--id", "broken", "--yes")
	command(3, "run", "Look.", "--id", "always", "--yes", "--max-replans", "1")
	replans := len(r.Requests("replan"))
	wantEqual(t, "the replans that the model saw", replans, 2)
	command(3, "resume", "always", "--yes")
	command(0, "run", "Hand it on.", "--id", "parent", "--yes")
	command(0, "plan", "Look.", "-o", "look.yaml")
	beforeResearch := time.Now()
	command(0, "research", "How long are the bridge and the tunnel?", "--id", "crossings", "--yes")
	const runs = 4

	rig.Until(t, "every ending to be counted", func() bool { return server.scrape().sum("planward_runs_total") >= runs+2 })
	var s stats.Summary
	rig.Until(t, "the last run to be listed", func() bool { s = summarize(); return s.CitationPass.Value != nil })
	m := server.scrape()
	m.want(t, 3, "planward_runs_total", "kind=run", "outcome=completed")
	m.want(t, 1, "planward_runs_total", "kind=run", "preset=research")
	m.want(t, 1, "planward_runs_total", "kind=resume", "outcome=partial")
	m.want(t, 1, "planward_runs_total", "kind=plan_only")
	m.want(t, 1, "planward_budget_exhausted_total", "limit=max_replans")
	wantEqual(t, "the limits that were exhausted", fmt.Sprint(s.Exhausted), "map[max_replans:1]")
	for _, figure := range []struct {
		ratio        stats.Ratio
		above, below string
		want         [2]int64
	}{
		{s.ReplansPerRun, "replans", "runs", [2]int64{int64(replans), runs}},
		{s.BudgetExhaustion, "budget_exhausted", "runs", [2]int64{1, runs}},
		{s.SearchesPerFinding, "research_searches", "research_findings", [2]int64{books.searches.Load(), books.trueFindings.Load()}},
		{s.CitationPass, "citations_passed", "citations_checked", [2]int64{books.trueSentences.Load(), books.sentences.Load()}},
	} {
		name := figure.above + " over " + figure.below
		wantEqual(t, name+" in stats", [2]int64{int64(figure.ratio.Numerator), int64(figure.ratio.Denominator)}, figure.want)
		wantEqual(t, name, *figure.ratio.Value, float64(figure.want[0])/float64(figure.want[1]))
		m.want(t, int(figure.want[0]), "planward_"+figure.above+"_total")
		if figure.below == "runs" {
			m.want(t, runs, "planward_runs_total", "kind=run")
		} else {
			m.want(t, int(figure.want[1]), "planward_"+figure.below+"_total")
		}
	}

	calls := len(r.Requests(""))
	m.want(t, calls, "planward_model_calls_total", "model=default", "outcome=ok")
	m.want(t, len(r.Requests("extract")), "planward_model_calls_total", "task=extract")
	m.want(t, calls, "planward_model_call_duration_seconds")
	m.want(t, calls*inputTokens, "planward_model_tokens_total", "type=input", "metered=true")
	m.want(t, calls*outputTokens, "planward_model_tokens_total", "type=output")
	wantEqual(t, "the cost in millionths", int(math.Round(1e6*m.sum("planward_model_cost_usd_total"))), calls*(inputTokens+10*outputTokens))
	m.want(t, len(r.Calls("look")), "planward_tool_calls_total", "tool=look", "effect=read", "outcome=ok")
	m.want(t, len(r.Calls("broken")), "planward_tool_calls_total", "tool=broken", "outcome=refused")
	m.want(t, len(r.Calls("search")), "planward_tool_calls_total", "tool=web_search")
	for _, name := range []string{"temporal_workflow_completed_total", "temporal_request_latency_seconds", "go_goroutines"} {
		wantEqual(t, name+" has moved", m.sum(name) > 0, true)
	}

	text, _ = command(0, "stats")
	for _, line := range []string{`^4 runs ended since`, `Replans per run +0\.50 +2 replans / 4 runs`, `Budget-exhaustion rate +25\.0% +1 of 4 runs \(max_replans 1\)`} {
		if !regexp.MustCompile(line).MatchString(text) {
			t.Errorf("%q is missing from:\n%s", line, text)
		}
	}
	wantEqual(t, "the runs since the research began", summarize("--since", beforeResearch.Format(time.RFC3339Nano)).Runs, 1)

	rig.Until(t, "a span for each ending", func() bool { return len(c.named("invoke_agent planward")) == runs+2 })
	wantEqual(t, "the spans of sections", len(c.named("execute_tool research_section")), 2)
	for _, s := range c.named("") {
		wantEqual(t, "the service of "+s.GetName(), s.service, "planward")
	}

	if err := os.RemoveAll(r.Blobs); err != nil {
		t.Fatal(err)
	}
	if s = summarize(); s.Runs != runs || s.UnreadReports != 1 || s.CitationPass.Value != nil {
		t.Errorf("without the report's blob, the summary is %+v", s)
	}

	// Here the limit stops only the run's children, and they still give results.
	command(3, "research", "How long are the bridge and the tunnel?", "--id", "crossings-starved", "--yes", "--max-model-calls", "8")
	rig.Until(t, "the starved run to be counted", func() bool { m = server.scrape(); return m.sum("planward_runs_total", "preset=research") == 2 })
	m.want(t, 1, "planward_budget_exhausted_total", "preset=research", "limit=max_model_calls")
}

func TestACallThatARateLimitHoldsBackIsNoCall(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Tools: rig.Tools{"look": rig.Read().With("rate_limit: 6/h")}, Config: "models: {default: {rate_limit: 6/h}}",
		Model: func(scripted.Request) scripted.Reply { return rig.Say("Fine.") },
	})
	r.StopWorker()
	w := worker(t, r)
	run := r.Apply(`
		steps:
		  - {id: looks, for_each: "[1, 2]", max_items: 2, tool: look, args: {n: "${item}"}}
		  - {id: asks, for_each: "[1, 2]", max_items: 2, tool: llm, args: {prompt: "Say ${item}."}}`)
	var m metrics
	rig.Until(t, "one call of each kind to be made, and one held back", func() bool {
		m = w.scrape()
		return m.sum("planward_tool_throttled_total", "tool=look") > 0 && m.sum("planward_model_throttled_total", "model=default") > 0 &&
			m.sum("planward_tool_calls_total", "outcome=ok") > 0 && m.sum("planward_model_calls_total", "outcome=ok") > 0
	})
	m.want(t, len(r.Calls("look")), "planward_tool_calls_total")
	m.want(t, len(r.Requests("")), "planward_model_calls_total")
	run.Cancel()
	run.End(workflows.Canceled)
}
