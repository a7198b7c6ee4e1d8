package tooltest_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/activitytool"
	"github.com/planward/planward/internal/tool/tooltest"
)

func act(ctx context.Context, args json.RawMessage) (any, error) {
	switch do, reply := tooltest.Serve(ctx, args, activity.GetInfo(ctx).ActivityID); do {
	case tooltest.Refuse:
		return nil, temporal.NewNonRetryableApplicationError(string(reply), "Refused", nil)
	case tooltest.Fail:
		return nil, temporal.NewNonRetryableApplicationError(string(reply), "OutOfStock", nil)
	case tooltest.Busy:
		return nil, temporal.NewApplicationError(string(reply), "Busy")
	case tooltest.Crash, tooltest.Hang:
		panic("crash")
	case tooltest.Text:
		return reply, nil
	case tooltest.Empty:
		return nil, nil
	default:
		return json.RawMessage(reply), nil
	}
}

// hosted makes its calls as if from inside an activity, whose context it borrows.
type hosted struct {
	tool.Tool
	host context.Context
}

type borrowed struct {
	context.Context
	host context.Context
}

func (b borrowed) Value(key any) any {
	if value := b.Context.Value(key); value != nil {
		return value
	}
	return b.host.Value(key)
}

func (h hosted) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	return h.Tool.Call(borrowed{ctx, h.host}, args)
}

// host starts a server, a worker of ours and a foreign one, and returns the context of a running activity.
func host(t *testing.T) (client.Client, context.Context) {
	server, err := testsuite.StartDevServer(t.Context(), testsuite.DevServerOptions{
		ExistingPath:  testbed.Need(t, "temporal"),
		ClientOptions: &client.Options{Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))},
		Stdout:        io.Discard, Stderr: io.Discard,
		// A deletion waits until Temporal has noted that the workflow's own tasks are done, which it does every 30 s by default.
		ExtraArgs: []string{
			"--dynamic-config-value", `history.transferProcessorUpdateAckInterval="1s"`,
			"--dynamic-config-value", `history.visibilityProcessorUpdateAckInterval="1s"`,
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	ours, theirs := worker.New(server.Client(), "ours", worker.Options{}), worker.New(server.Client(), "theirs", worker.Options{})
	activitytool.Register(ours)
	running := make(chan context.Context, 1)
	ours.RegisterActivityWithOptions(func(ctx context.Context) error {
		running <- ctx
		<-t.Context().Done()
		return nil
	}, activity.RegisterOptions{Name: "host"})
	ours.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Hour), "host").Get(ctx, nil)
	}, workflow.RegisterOptions{Name: "run"})
	theirs.RegisterActivity(act)
	for _, w := range []worker.Worker{ours, theirs} {
		if err := w.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(w.Stop)
	}
	if _, err := server.Client().ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "kettle", TaskQueue: "ours"}, "run"); err != nil {
		t.Fatal(err)
	}
	return server.Client(), <-running
}

// histories counts those that can be read, and those of them that hold the secret.
func histories(t *testing.T, c client.Client) (kept, leaks int) {
	list, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range list.Executions {
		reply, err := c.WorkflowService().GetWorkflowExecutionHistory(t.Context(), &workflowservice.GetWorkflowExecutionHistoryRequest{Namespace: "default", Execution: e.Execution})
		if err != nil {
			continue
		}
		data, _ := reply.History.Marshal()
		if kept++; strings.Contains(string(data), "sk-suite") {
			leaks++
		}
	}
	return kept, leaks
}

func TestActivity(t *testing.T) {
	temporalClient, inside := host(t)
	box := open(t, `
tools:
  act: {activity: {task_queue: theirs}, timeout: 2m}
  unknown: {activity: {task_queue: theirs, name: Missing}, timeout: 2m}
  unserved: {activity: {task_queue: nobody, name: act}, timeout: 20s}
`)
	unserved := make(chan error, 1)
	go func() {
		_, err := hosted{pick(t, box, "unserved"), inside}.Call(t.Context(), nil)
		unserved <- err
	}()
	// Temporal's own limit on payloads is far below ours.
	tooltest.Run(t, tooltest.Source{Tool: hosted{pick(t, box, "act"), inside}, Cannot: behaviours{tooltest.Huge}})
	wantOutcome(t, t.Context(), hosted{pick(t, box, "unknown"), inside}, "{}", tool.Refused)
	wantOutcome(t, t.Context(), pick(t, box, "act"), "{}", tool.Refused)

	err := <-unserved
	if outcome, _ := tool.Classify(err); outcome != tool.Busy || !strings.Contains(err.Error(), "task queue nobody") {
		t.Errorf("with no worker: %s (%v)", outcome, err)
	}
	tooltest.Eventually(t, "the histories that hold the secret are deleted, and no others", func() bool {
		kept, leaks := histories(t, temporalClient)
		return kept > 10 && leaks == 0
	})
	tooltest.Eventually(t, "the call that was given up is canceled", func() bool {
		list, err := temporalClient.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: `ExecutionStatus = "Canceled" AND WorkflowId STARTS_WITH "kettle/"`,
		})
		return err == nil && len(list.Executions) == 1
	})
}
