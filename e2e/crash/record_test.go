package crash

import (
	"context"
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

func TestMain(m *testing.M) { rig.Main(m) }

// longestTimeout bounds each time-out that a run waits out after a crash. They
// run side by side, and one more wait of at most 5 s follows them, for the dead
// worker's own queue. So a run moves again within 15 s.
const longestTimeout = 10 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, address string) client.Client {
	t.Helper()
	c, err := client.DialContext(t.Context(), client.Options{
		HostPort: address, Logger: logging.SDK(zap.NewNop()),
		ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(address), GetSystemInfoTimeout: testbed.Patience},
	})
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func status(ctx context.Context, c client.Client, id string) (s workflows.Status, err error) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	value, err := c.QueryWorkflow(ctx, id, "", workflows.QueryStatus)
	if err == nil {
		err = value.Get(&s)
	}
	return s, err
}

// A record counts the calls in a run's history, by tool or by the model's task.
type record struct {
	// attempts are all that were scheduled, and results those whose result was
	// kept, leaving out reconcile reads and those that a long wait at a gate made stale.
	attempts, results map[string]int
	// lost counts the attempts that timed out.
	lost int
}

// readRecord also checks the time-outs in the history, and that no workflow
// task failed on the code's account.
func readRecord(t *testing.T, c client.Client, id string) record {
	t.Helper()
	r := record{attempts: map[string]int{}, results: map[string]int{}}
	bounded := func(what string, timeout time.Duration) {
		// The server adds a back-off, which cannot be zero, to a task that is lost again and again.
		if timeout <= 0 || timeout.Round(100*time.Millisecond) > longestTimeout {
			t.Errorf("%s: %s is %v, want at most %v", id, what, timeout, longestTimeout)
		}
	}
	counted := map[int64]string{}
	for events := c.GetWorkflowHistory(t.Context(), id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		must(t, err)
		switch event.GetEventType() {
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED:
			bounded("a workflow task's time-out", event.GetWorkflowTaskScheduledEventAttributes().GetStartToCloseTimeout().AsDuration())
		case enumspb.EVENT_TYPE_WORKFLOW_TASK_FAILED:
			switch failed := event.GetWorkflowTaskFailedEventAttributes(); failed.GetCause() {
			case enumspb.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE, enumspb.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR:
				t.Errorf("%s: a workflow task failed: %s", id, failed.GetFailure().GetMessage())
			}
		case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
			scheduled := event.GetActivityTaskScheduledEventAttributes()
			bounded("a call's heartbeat time-out", scheduled.GetHeartbeatTimeout().AsDuration())
			var in struct {
				Tool, Task, Purpose string
				Refresh             bool
			}
			must(t, json.Unmarshal(scheduled.GetInput().GetPayloads()[0].GetData(), &in))
			r.attempts[in.Tool+in.Task]++
			if in.Purpose != wire.PurposeReconcile && !in.Refresh {
				counted[event.GetEventId()] = in.Tool + in.Task
			}
		case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
			completed := event.GetActivityTaskCompletedEventAttributes()
			var out struct{ Outcome string }
			must(t, json.Unmarshal(completed.GetResult().GetPayloads()[0].GetData(), &out))
			if name, ok := counted[completed.GetScheduledEventId()]; ok && out.Outcome == "ok" {
				r.results[name]++
			}
		case enumspb.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
			r.lost++
		}
	}
	return r
}

// check holds the record against the requests that arrived, and against the
// calls that the run makes when nothing goes wrong.
func (r record) check(t *testing.T, id string, arrived, undisturbed map[string]int) {
	t.Helper()
	for name, n := range arrived {
		if n > r.attempts[name] {
			t.Errorf("%s: %s got %d requests, but the history has %d attempts", id, name, n, r.attempts[name])
		}
	}
	for name, n := range r.results {
		if n > undisturbed[name] {
			t.Errorf("%s: a recorded call was made again: %s has %d results, want at most %d", id, name, n, undisturbed[name])
		}
	}
}

// passesAudit audits a run whose worker ran in dir.
func passesAudit(t *testing.T, c client.Client, dir, id string, writes int) bool {
	t.Helper()
	blobs, err := blob.Open(t.Context(), filepath.Join(dir, ".planward", "blobs"))
	must(t, err)
	defer blobs.Close()
	report, err := audit.Run(t.Context(), history.FromClient(c), blobs, id)
	must(t, err)
	done := 0
	for _, write := range report.Writes {
		if write.Outcome == "done" {
			done++
		}
	}
	if report.Verdict != audit.Passed || done != writes {
		t.Errorf("want a pass with %d writes done, got %d done in the %s", writes, done, report)
		return false
	}
	return true
}
