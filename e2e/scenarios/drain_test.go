package scenarios

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
)

func TestDrainingWorkerHearsTheEndOfAnotherWorkersActivity(t *testing.T) {
	latch, queue := rig.NewLatch(t), t.Name()
	r := setUp(t, rig.Options{Config: `tools: {book: {activity: {task_queue: ` + queue + `}, effect: write}}`})
	theirs := worker.New(r.Client, queue, worker.Options{DisableWorkflowWorker: true})
	theirs.RegisterActivityWithOptions(func(context.Context, json.RawMessage) (map[string]int, error) {
		latch.Wait()
		return map[string]int{"room": 7}, nil
	}, activity.RegisterOptions{Name: "book"})
	if err := theirs.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(theirs.Stop)

	run := r.Apply(`steps: [{id: room, tool: book, expect: result.room == 7}]`)
	latch.Reached(1)
	r.StopWorkerAnd(latch.Open)
	r.StartWorker()
	run.End(workflows.Completed)
}
