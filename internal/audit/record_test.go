package audit_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

var record = flag.Bool("record", false, "replace the histories in workflows/testdata with those of TestLive")

const config = `
models:
  default: {base_url: %q, name: scripted, price: {input: 1, output: 2}}
rules:
  - {tool: refund, deny: "has(args.amount) && args.amount > 500", message: Large refunds go to finance.}
  - {tool: pay_out, allow: "args.amount < 20 && calls.size() < 4"}
  - {tool: pay_out, when: args.amount >= 20, needs: {group: finance, count: 2}}
groups: {finance: [treasury, payroll, support]}
web: {tokens: {treasury: the-token-of-treasury, payroll: the-token-of-payroll, support: the-token-of-support}}
limits: {max_cost_usd: 1}
blobs: %q
approval: {when: %s}
`

// byValueQueue is the task queue of the worker whose runs are approved call by call.
const byValueQueue = "by-value"

// TestLive runs each scenario on a real server, and audits it at every gate and at
// its end. To store their histories for the replay test and the other tests here:
//
//	go test ./internal/audit -run TestLive -record
func TestLive(t *testing.T) {
	temporal := testbed.Need(t, "temporal")
	w := &world{attempts: map[string]int{}, effects: map[string]int{}, paid: map[string]bool{}, hanging: make(chan struct{}, 1)}
	model := httptest.NewServer(scripted.Handler(script()))
	t.Cleanup(model.Close)
	// The store starts empty, or its log of writes would hold those of the last recording.
	folder := t.TempDir()
	if *record {
		t.Cleanup(func() { saveBlobs(t, folder) })
	}
	workers := map[string]*activities.Activities{}
	for queue, when := range map[string]string{workflows.TaskQueue: wire.GateFirst, byValueQueue: wire.GateWrites} {
		calls, err := activities.Open(t.Context(), activities.Options{ConfigText: fmt.Appendf(nil, config, model.URL, folder, when), Tools: w.tools()})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = calls.Close() })
		workers[queue] = calls
	}
	blobs := openBlobs(t, folder)
	servers := map[bool]*server{
		false: serve(t, temporal, workers),
		true:  serve(t, temporal, workers, "--dynamic-config-value", "limit.historyCount.suggestContinueAsNew=40"),
	}
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			d := &driver{T: t, ctx: ctx, server: servers[s.small], world: w, blobs: blobs, id: s.name, queue: workflows.TaskQueue, answered: map[string]bool{}}
			if s.byValue {
				d.queue = byValueQueue
			}
			s.drive(d)
			report := d.audit(false)
			checkWrites(t, report, s.writes)
			w.mu.Lock()
			for _, write := range report.Writes {
				if n := w.effects[write.Key]; n > 1 || write.Outcome == "done" && n != 1 {
					t.Errorf("step %s is listed as %s, and took effect %d times", write.Step, write.Outcome, n)
				}
			}
			w.mu.Unlock()
			if *record && !t.Failed() {
				d.save(report)
			}
		})
	}
}

// script gives each scenario its replies. "down" is an outage, and "call TOOL" a tool call.
func script() func(scripted.Request) scripted.Reply {
	var mu sync.Mutex
	given := map[[2]string]int{}
	return func(r scripted.Request) scripted.Reply {
		mu.Lock()
		defer mu.Unlock()
		reply, turn := `{"decision": "keep"}`, [2]string{r.Run, r.Task}
		for _, s := range scenarios {
			if s.name == r.Run && given[turn] < len(s.replies[r.Task]) {
				reply = s.replies[r.Task][given[turn]]
			}
		}
		given[turn]++
		if name, ok := strings.CutPrefix(reply, "call "); ok {
			return scripted.Reply{ToolCalls: []wire.ToolCall{{ID: "call-1", Name: name, Arguments: `{"id": "1042"}`}}}
		}
		if reply == "down" {
			return scripted.Reply{Status: 503}
		}
		return scripted.Reply{Content: reply}
	}
}

type server struct {
	program, address string
	client           client.Client
}

func serve(t *testing.T, program string, workers map[string]*activities.Activities, flags ...string) *server {
	port := strconv.Itoa(testbed.FreePort(t))
	s := &server{program: program, address: "127.0.0.1:" + port}
	args := []string{"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--dynamic-config-value", "frontend.enableServerVersionCheck=false"}
	testbed.Start(t, exec.Command(program, append(args, flags...)...)).Await("Server:")
	var err error
	quiet := log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	if s.client, err = client.DialContext(t.Context(), client.Options{
		HostPort: s.address, Identity: "console@example.com", Logger: quiet, ConnectionOptions: client.ConnectionOptions{GetSystemInfoTimeout: testbed.Patience},
	}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.client.Close)
	for queue, calls := range workers {
		w := worker.New(s.client, queue, worker.Options{Identity: "worker@example.com", DeadlockDetectionTimeout: time.Minute})
		workflows.Register(w)
		calls.Register(w)
		if err := w.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(w.Stop)
	}
	return s
}

// A driver plays the people in a scenario.
type driver struct {
	*testing.T
	*server
	ctx       context.Context
	world     *world
	blobs     *blob.Store
	id, queue string
	answered  map[string]bool
}

func (d *driver) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *driver) start(in workflows.Input) {
	_, err := d.client.ExecuteWorkflow(d.ctx, client.StartWorkflowOptions{ID: d.id, TaskQueue: d.queue}, workflows.WorkflowType, in)
	d.must(err)
}

func (d *driver) audit(running bool) *audit.Report {
	d.Helper()
	report, err := audit.Run(d.ctx, history.FromClient(d.client), d.blobs, d.id)
	d.must(err)
	if report.Verdict != audit.Passed || report.Running != running {
		d.Errorf("want a pass, with running %v:\n%s", running, report)
	}
	return report
}

// await returns the first status that has what pick looks for.
func (d *driver) await(pick func(workflows.Status) string) string {
	d.Helper()
	for poll := time.Tick(50 * time.Millisecond); ; <-poll {
		var status workflows.Status
		answer, err := d.client.QueryWorkflow(d.ctx, d.id, "", workflows.QueryStatus)
		if err == nil && answer.Get(&status) == nil && pick(status) != "" {
			d.audit(true)
			return pick(status)
		}
		if d.ctx.Err() != nil || status.Status.Ended() {
			d.Fatalf("the run never came to it: %v, %+v", err, status)
		}
	}
}

// gate waits for a version's gate, and returns its digest.
func (d *driver) gate(version int) string {
	d.Helper()
	return d.await(func(s workflows.Status) string {
		if s.Gate != nil && s.Gate.Version == version {
			return s.Gate.Digest
		}
		return ""
	})
}

func (d *driver) question() string {
	d.Helper()
	id := d.await(func(s workflows.Status) string {
		if len(s.Questions) > 0 && !d.answered[s.Questions[0].ID] {
			return s.Questions[0].ID
		}
		return ""
	})
	d.answered[id] = true
	return id
}

func (d *driver) approve(version int) {
	d.Helper()
	d.gate(version)
	d.signal("approve", workflows.Approve{Version: version, By: "ops"})
}

func (d *driver) answer(text string) {
	d.Helper()
	d.signal("answer", workflows.Answer{Question: d.question(), Answer: text, By: "ops"})
}

func (d *driver) signal(name string, payload any) {
	d.must(d.client.SignalWorkflow(d.ctx, d.id, "", name, payload))
}

func (d *driver) update(name string, payload any) {
	handle, err := d.client.UpdateWorkflow(d.ctx, client.UpdateWorkflowOptions{
		WorkflowID: d.id, UpdateName: name, Args: []any{payload}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	d.must(err)
	d.must(handle.Get(d.ctx, nil))
}

// end waits for the run to end, and compares what it says it used with the audit's count.
func (d *driver) end(want workflows.Phase) {
	d.Helper()
	var status workflows.Status
	d.must(d.client.GetWorkflow(d.ctx, d.id, "").Get(d.ctx, &status))
	if status.Status != want {
		d.Fatalf("the run ended %s (%s, %q), want %s", status.Status, status.Reason, status.Gaps, want)
	}
	got := d.audit(false).Usage
	if got.ToolCalls != status.Usage.ToolCalls || got.ModelCalls != status.Usage.ModelCalls || got.Tokens != status.Usage.Tokens || got.Replans != status.Replans {
		d.Errorf("the audit counts %+v, and the run %+v with %d replans", got, status.Usage, status.Replans)
	}
}

func (d *driver) latest() string {
	described, err := d.client.DescribeWorkflowExecution(d.ctx, d.id, "")
	d.must(err)
	return described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
}

func (d *driver) terminateInWrite() {
	select {
	case <-d.world.hanging:
	case <-d.ctx.Done():
		d.Fatal("the write was never sent")
	}
	if writes := d.audit(true).Writes; len(writes) != 1 || writes[0].Outcome != "in_flight" {
		d.Errorf("want one write in flight, got %+v", writes)
	}
	d.must(d.client.TerminateWorkflow(d.ctx, d.id, "", "to see what a resume makes of it"))
}

// resetToFirstWrite goes back to the workflow task that sent the first
// write, which keeps the approval and erases every write.
func (d *driver) resetToFirstWrite() {
	var task int64
	for events := d.client.GetWorkflowHistory(d.ctx, d.id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); task == 0 && events.HasNext(); {
		event, err := events.Next()
		d.must(err)
		task = event.GetActivityTaskScheduledEventAttributes().GetWorkflowTaskCompletedEventId()
	}
	_, err := d.client.ResetWorkflowExecution(d.ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: client.DefaultNamespace, WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: d.id, RunId: d.latest()},
		WorkflowTaskFinishEventId: task, Reason: "to see what it erases", RequestId: "reset-" + d.id,
	})
	d.must(err)
}

// saveBlobs keeps the blobs that the histories name, and none of the records that lie beside them.
func saveBlobs(t *testing.T, folder string) {
	paths, _ := filepath.Glob(filepath.Join(folder, "[0-9a-f][0-9a-f]", "*")) // The pattern is sound.
	for _, path := range paths {
		saved := filepath.Join(blobFolder, strings.TrimPrefix(path, folder))
		data, err := os.ReadFile(path)
		if err = cmp.Or(err, os.MkdirAll(filepath.Dir(saved), 0o755), os.WriteFile(saved, data, 0o644)); err != nil {
			t.Error(err)
		}
	}
}

// save exports each history with Temporal's own CLI.
func (d *driver) save(report *audit.Report) {
	folder := filepath.Join(historyFolder, d.id)
	d.must(cmp.Or(os.RemoveAll(folder), os.MkdirAll(folder, 0o755)))
	host, err := os.Hostname()
	d.must(err)
	for i, e := range report.Executions {
		show := exec.Command(d.program, "workflow", "show", "--address", d.address, "--workflow-id", e.Run, "--run-id", e.Execution, "--output", "json")
		show.Env = testbed.Env()
		text, err := show.Output()
		d.must(err)
		var packed bytes.Buffer
		zipper, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
		d.must(err)
		// A worker's own task queue is named for its host.
		_, err = zipper.Write(bytes.ReplaceAll(text, []byte(`"`+host+":"), []byte(`"worker:`)))
		d.must(cmp.Or(err, zipper.Close()))
		d.must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%02d-%s.json.gz", i+1, e.Kind)), packed.Bytes(), 0o644))
	}
}
