package telemetry_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/opentelemetry"
	"go.temporal.io/sdk/interceptor"
)

func TestARunIsOneTraceThroughARestartAContinuationAndItsChildren(t *testing.T) {
	needSignals(t)
	t.Parallel()
	const private = "Xanadu"
	first := rig.Plan(`
		steps:
		  - {id: scout, tool: agent, args: {task: Find Xanadu., tools: [look]}}
		  - {id: rest, tool: subplan, needs: [scout], args: {goal: Stay in Xanadu.}}`)
	first.InputTokens, first.OutputTokens = 120, 45
	c := newCollector(t)
	r := rig.New(t, rig.Options{
		Config: "review: never\napproval: {when: first}",
		Tools: rig.Tools{
			"look": rig.Read().Replies(rig.Reply{Status: http.StatusServiceUnavailable, Body: private}, rig.OK(`{"place": "Xanadu"}`)),
			"book": rig.Write(),
		},
		Model: rig.Script{
			"plan":  {first, rig.Plan(`steps: [{id: room, tool: book, args: {place: Xanadu}}]`)},
			"agent": {rig.Use("look", `{"for": "Xanadu"}`), rig.Say("It is in Xanadu.")},
		}.Model(),
	})
	r.StopWorker()
	w := worker(t, r, c.overHTTP...)
	// Like Temporal's own CLI, this client knows nothing of tracing.
	run := r.Start("Go to Xanadu.")
	run.Gate(1)
	run.Continue()
	wantEqual(t, "the first worker's exit code", w.Stop(), 0)

	w = worker(t, r, append(c.overGRPC, "OTEL_SERVICE_NAME=second")...)
	run.Approve(1)
	run.Gate(2)
	run.Approve(2)
	status := run.End(workflows.Completed)
	rig.Until(t, "the run to be counted", func() bool { return w.scrape().sum("planward_runs_total") > 0 })
	w.scrape().want(t, 1, "planward_runs_total")
	wantEqual(t, "the second worker's exit code", w.Stop(), 0)

	// A query makes a third worker replay the run to its end.
	w = worker(t, r, c.overHTTP...)
	wantEqual(t, "the status on replay", run.Status().Status, workflows.Completed)
	w.scrape().want(t, 0, "planward_runs_total")
	wantEqual(t, "the third worker's exit code", w.Stop(), 0)

	want := rig.Dedent(`invoke_agent planward: completed
		  chat scripted: ok
		  invoke_agent agent: completed
		    chat scripted: ok
		    execute_tool look: doubt
		    execute_tool look: ok
		    chat scripted: ok
		  invoke_agent subplan: completed
		    chat scripted: ok
		    execute_tool book: ok
		`)
	if got := c.tree(nil, ""); got != want {
		t.Fatalf("the spans are\n%s\nwant\n%s", got, want)
	}
	spans := c.named("")
	root, chat, failed := spans[0], c.named("chat")[0], c.named("execute_tool look")[0]
	wantEqual(t, "the spans", len(spans), strings.Count(want, "\n"))
	wantEqual(t, "the first span", root.GetName(), "invoke_agent planward")
	wantEqual(t, "the calls with a span", len(c.named("chat"))+len(c.named("execute_tool")), len(r.Requests(""))+len(r.Calls("")))
	for _, s := range spans {
		wantEqual(t, "the trace of "+s.GetName(), string(s.GetTraceId()), string(root.GetTraceId()))
		wantEqual(t, "the conversation of "+s.GetName(), s.get("gen_ai.conversation.id"), status.ID)
		wantEqual(t, "the operation of "+s.GetName(), s.get("gen_ai.operation.name"), strings.Fields(s.GetName())[0])
	}
	wantEqual(t, "the services", chat.service+" "+root.service, "planward second")
	wantEqual(t, "the kind of a chat", chat.GetKind(), tracepb.Span_SPAN_KIND_CLIENT)
	for key, want := range map[string]string{
		"gen_ai.provider.name": "openai", "gen_ai.request.model": scripted.Model, "server.address": "127.0.0.1",
		"gen_ai.usage.input_tokens": "120", "gen_ai.usage.output_tokens": "45", "planward.task": "plan",
		"gen_ai.request.max_tokens": fmt.Sprint(r.Requests("plan")[0].MaxTokens),
	} {
		wantEqual(t, key, chat.get(key), want)
	}
	wantEqual(t, "the failed call", failed.get("gen_ai.tool.name")+" "+failed.get("error.type"), "look doubt")
	wantEqual(t, "its status", failed.GetStatus().GetCode(), tracepb.Status_STATUS_CODE_ERROR)
	wantEqual(t, "content in the spans", c.saw(private), false)
}

func TestARunJoinsItsCallersTrace(t *testing.T) {
	t.Parallel()
	c, r := newCollector(t), rig.New(t, rig.Options{Tools: rig.Tools{"look": rig.Read()}})
	r.StopWorker()
	worker(t, r, c.overHTTP...)
	tracer := trace.NewTracerProvider().Tracer("caller")
	traced, err := opentelemetry.NewTracingInterceptor(opentelemetry.TracerOptions{Tracer: tracer})
	if err != nil {
		t.Fatal(err)
	}
	caller, err := client.NewClientFromExisting(r.Client, client.Options{Interceptors: []interceptor.ClientInterceptor{traced}})
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	ctx, request := tracer.Start(t.Context(), "request")
	input := workflows.Input{Plan: rig.Text(`steps: [{id: peek, tool: look}]`), AutoApprove: true}
	if _, err := caller.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: r.NewID(), TaskQueue: r.Queue}, workflows.WorkflowType, input); err != nil {
		t.Fatal(err)
	}
	rig.Until(t, "the spans", func() bool { return len(c.named("")) == 2 })
	for _, s := range c.named("") {
		wantEqual(t, "the trace of "+s.GetName(), fmt.Sprintf("%x", s.GetTraceId()), request.SpanContext().TraceID().String())
	}
}

func TestACollectorThatNeverAnswersHoldsUpNeitherARunNorAnExit(t *testing.T) {
	needSignals(t)
	t.Parallel()
	stuck := rig.NewLatch(t)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		stuck.WaitOr(request.Context())
	}))
	t.Cleanup(silent.Close)
	r := rig.New(t, rig.Options{Tools: rig.Tools{"look": rig.Read(), "book": rig.Write()}, Config: "approval: {when: writes}"})
	// The run's history begins on a worker that has no tracing.
	run := r.Start(workflows.Input{Plan: rig.Text(`steps: [{id: peek, tool: look}, {id: room, tool: book}]`)})
	run.Gate(1)
	r.StopWorker()

	// Left to its time-outs, an export would outlast the test's patience.
	forEver := fmt.Sprint(10 * testbed.Patience.Milliseconds())
	w := worker(t, r, "OTEL_EXPORTER_OTLP_ENDPOINT="+silent.URL, "OTEL_BSP_SCHEDULE_DELAY=1",
		"OTEL_EXPORTER_OTLP_TIMEOUT="+forEver, "OTEL_BSP_EXPORT_TIMEOUT="+forEver)
	run.Approve(1)
	run.End(workflows.Completed)
	stuck.Reached(1)
	r.Apply(`steps: [{id: peek, tool: look}]`).End(workflows.Completed)
	wantEqual(t, "the exit code", w.Stop(), 0)
	wantEqual(t, "the warnings", strings.Count(w.Stderr(), "Trace spans are being dropped"), 1)
	r.WantEffects("book", 1)
}
