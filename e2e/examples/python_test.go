package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestPython(t *testing.T) {
	t.Parallel()
	python := testbed.Need(t, "python3")
	if exec.Command(python, "-c", "import temporalio, jsonschema").Run() != nil {
		missing(t, "python3 lacks the packages of examples/python/requirements.txt")
	}
	// Reading the folder makes its files inputs of the cached test result.
	_, err := os.ReadDir(example(t, "python"))
	must(t, err)
	r, dir := rig.New(t, rig.Options{Config: read(t, example(t, "python/planward.yaml"))}), t.TempDir()
	start := func(script string, args ...string) *testbed.Process {
		cmd := exec.Command(python, append([]string{"-B", example(t, "python/"+script)}, args...)...)
		cmd.Dir, cmd.Env = dir, testbed.Env(testbed.Variables(r.Address)...)
		return testbed.Start(t, cmd)
	}
	command := func(want workflows.Phase, args ...string) workflows.Status {
		t.Helper()
		p := start("client.py", args...)
		if p.Wait() != 0 {
			t.Fatalf("client.py %v: %s", args, p.Stderr())
		}
		wantValid(t, "status", []byte(p.Stdout()))
		s := decode[workflows.Status](t, p.Stdout())
		if s.Status != want {
			t.Fatalf("after %v the run should be %s: %s", args, want, rig.Show(s))
		}
		return s
	}
	refused := func(want string, args ...string) {
		t.Helper()
		if p := start("client.py", args...); p.Wait() != 1 || !strings.Contains(p.Stderr(), want) || strings.Contains(p.Stderr(), "Traceback") {
			t.Errorf("client.py %v should say %q: %s", args, want, p.Stderr())
		}
	}
	wantCredits := func(want string) {
		t.Helper()
		got := output(t, dir, python, "-c", `import sqlite3; print(*(c for c, in sqlite3.connect("credit.db").execute("SELECT cents FROM credits ORDER BY rowid")))`)
		if strings.TrimSpace(got) != want {
			t.Errorf("the credits are %q, want %q", got, want)
		}
	}
	start("tools.py").Await("Serving tools")

	id := r.NewID()
	command(workflows.AwaitingApproval, "start", id, example(t, "python/plan.yaml"), "--task-queue", r.Queue)
	run := r.Adopt(id)
	refused("there is no version 2", "approve", id, "2")
	if calls := command(workflows.AwaitingApproval, "status", id).Changes.Calls; len(calls) != 1 || calls[0].Summary != "Credit 1500 cents to A-100" {
		t.Errorf("the change set has the calls %s", rig.Show(calls))
	}
	wantCredits("")
	if s := command(workflows.Completed, "approve", id, "1"); s.Answer != "The balance went from 0 to 1500 cents." {
		t.Errorf("the answer is %q", s.Answer)
	}
	wantCredits("1500")
	wantValidPayloads(t, run)

	bad := filepath.Join(dir, "bad.yaml")
	must(t, os.WriteFile(bad, []byte("steps: [{id: a, tool: add_credit, args: {account: A-1, cents: 20000}}]"), 0o600))
	refused("goes to finance", "start", r.NewID(), bad, "--task-queue", r.Queue)
	run = r.Apply("steps: [{id: a, tool: add_credit, args: {account: A-1, cents: 0}}]")
	if step := rig.Step(run.End(workflows.Partial), "a"); step.Attempts != 1+run.Lost("a") || !strings.Contains(step.Error, "cents must be above 0") {
		t.Errorf("the tool's refusal should be final: %s", rig.Show(step))
	}

	addCredits(t, r, "key-1", "key-1", "key-2")
	wantCredits("1500 5 5")
}

// wantValidPayloads checks the input and the approval as the server recorded them.
func wantValidPayloads(t *testing.T, run *rig.Run) {
	t.Helper()
	events, approvals := run.Histories()[0].Events, 0
	wantValid(t, "input", events[0].GetWorkflowExecutionStartedEventAttributes().GetInput().GetPayloads()[0].GetData())
	for _, event := range events {
		if in := event.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput(); in != nil {
			approvals++
			wantValid(t, in.GetName(), in.GetArgs().GetPayloads()[0].GetData())
		}
	}
	if approvals != 1 {
		t.Errorf("the history has %d approvals", approvals)
	}
}

// addCredits calls the write once with each key, as planward's attempts do.
func addCredits(t *testing.T, r *rig.Rig, keys ...string) {
	t.Helper()
	queue := r.NewID()
	w := worker.New(r.Client, queue, worker.Options{DeadlockDetectionTimeout: testbed.Patience})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		for _, key := range keys {
			ctx := workflow.WithActivityOptions(ctx, workflow.ActivityOptions{TaskQueue: "credit", ActivityID: key, ScheduleToCloseTimeout: testbed.Patience})
			if err := workflow.ExecuteActivity(ctx, "add_credit", json.RawMessage(`{"account": "A-2", "cents": 5}`)).Get(ctx, nil); err != nil {
				return err
			}
		}
		return nil
	}, workflow.RegisterOptions{Name: "attempts"})
	must(t, w.Start())
	defer w.Stop()
	started, err := r.Client.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{TaskQueue: queue, WorkflowRunTimeout: testbed.Patience}, "attempts")
	must(t, err)
	must(t, started.Get(t.Context(), nil))
}
