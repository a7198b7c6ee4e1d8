package workflows_test

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/workflows"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// TestReplay replays histories that real runs left, with no worker, config or tool.
// A change that breaks one would break the runs that are open when it is deployed,
// and needs workflow.GetVersion. Those of a release stay as they are. To record the
// others anew:
//
//	go test ./internal/audit -run TestLive -record
func TestReplay(t *testing.T) {
	paths, err := filepath.Glob("testdata/histories/*/*.json.gz")
	released, _ := filepath.Glob("../e2e/compat/testdata/releases/*/histories/*/*.json.gz")
	if err != nil || len(paths) == 0 || len(released) == 0 {
		t.Fatalf("no histories are recorded: %v", err)
	}
	for _, path := range append(paths, released...) {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			if err := replayRecorded(t, readRecorded(t, path)); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestReplayNoticesAChangedOrder(t *testing.T) {
	history := readRecorded(t, "testdata/histories/advance/01-start.json.gz")
	write := slices.IndexFunc(history.Events, func(e *historypb.HistoryEvent) bool {
		return e.GetActivityTaskScheduledEventAttributes().GetActivityType().GetName() == wire.SendWrite
	})
	approval := slices.IndexFunc(history.Events, func(e *historypb.HistoryEvent) bool {
		data := e.GetMarkerRecordedEventAttributes().GetDetails()["data"].GetPayloads()
		return len(data) > 0 && strings.Contains(string(data[0].GetData()), `"record":"approval"`)
	})
	// This is the history of a workflow that sends the write, and then records its approval.
	a, b := history.Events[approval], history.Events[write]
	a.EventType, a.Attributes, b.EventType, b.Attributes = b.EventType, b.Attributes, a.EventType, a.Attributes
	if err := replayRecorded(t, history); err == nil || !strings.Contains(err.Error(), "TMPRL1100") {
		t.Errorf("want Temporal's error for nondeterminism, got %v", err)
	}
}

func readRecorded(t *testing.T, path string) *historypb.History {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return history
}

func replayRecorded(t *testing.T, history *historypb.History) error {
	t.Helper()
	replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		t.Fatal(err)
	}
	workflows.Register(replayer)
	started := history.Events[0].GetWorkflowExecutionStartedEventAttributes()
	return replayer.ReplayWorkflowHistoryWithOptions(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history,
		worker.ReplayWorkflowHistoryOptions{OriginalExecution: workflow.Execution{ID: started.GetWorkflowId(), RunID: started.GetOriginalExecutionRunId()}})
}
