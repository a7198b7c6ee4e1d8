package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// This runs a saved plan in Temporal's test environment, which needs no server
// and skips time. A worker and a client take the same names and types.
func ExampleRegister() {
	type refund struct {
		Amount int `json:"amount"`
	}
	tool := activities.Func(plan.Tool{Name: "refund"}, func(_ context.Context, r refund) (refund, error) {
		fmt.Println("the tool refunds", r.Amount)
		return r, nil
	})
	dir, err := os.MkdirTemp("", "planward-example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	acts, err := activities.Open(context.Background(), activities.Options{ConfigText: []byte("{}"), DataDir: dir, Tools: []activities.Tool{tool}})
	if err != nil {
		log.Fatal(err)
	}
	defer acts.Close()

	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment().SetTestTimeout(time.Minute).
		SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	workflows.Register(env)
	acts.Register(env)

	var status workflows.Status
	env.RegisterDelayedCallback(func() {
		reply, err := env.QueryWorkflow(workflows.QueryStatus)
		if err == nil {
			err = reply.Get(&status)
		}
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("a day later:", status.Status)
		env.SignalWorkflow(workflows.SignalApprove, workflows.Approve{Version: status.Version, Digest: status.Digest, By: "ops"})
	}, 24*time.Hour)

	env.ExecuteWorkflow(workflows.WorkflowType, workflows.Input{Plan: json.RawMessage(`{
		"steps": [{"id": "pay", "tool": "refund", "args": {"amount": 40}}],
		"answer": "Refunded ${pay.amount}."
	}`)})
	if err := env.GetWorkflowResult(&status); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %s\n", status.Status, status.Answer)
	// Output:
	// a day later: awaiting_approval
	// the tool refunds 40
	// completed: Refunded 40.
}

func ExamplePhase_Ended() {
	fmt.Println(workflows.AwaitingApproval.Ended(), workflows.Partial.Ended())
	// Output: false true
}
