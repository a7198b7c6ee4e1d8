package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
)

// awaitTimes waits until the scheduler has dealt with n more of a schedule's
// times, and returns what it then knows.
func awaitTimes(t *testing.T, schedule client.ScheduleHandle, n int) client.ScheduleInfo {
	t.Helper()
	var info client.ScheduleInfo
	var last time.Time
	eventually(t, "the schedule's times to pass", func() bool {
		described, err := schedule.Describe(testContext(t))
		if err != nil || len(described.Info.NextActionTimes) == 0 {
			return false
		}
		if info = described.Info; last.IsZero() {
			last = info.NextActionTimes[n]
		}
		return info.NextActionTimes[0].After(last)
	})
	return info
}

func TestSchedulesFireOnlyWhileAProcessStaysToWork(t *testing.T) {
	dir := t.TempDir()
	s := open(t, Options{DataDir: dir})
	fired := make(chan struct{})
	fire := sync.OnceFunc(func() { close(fired) })
	s.work(t, "tick", func(context.Context) (int32, error) { fire(); return 0, nil })
	schedule, err := s.client.ScheduleClient().Create(testContext(t), client.ScheduleOptions{
		ID:     "tick",
		Spec:   client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: time.Second}}},
		Action: &client.ScheduleWorkflowAction{Workflow: oneStep, Args: []any{time.Minute}, TaskQueue: "tick"},
	})
	check(t, err)
	skipped := time.Now()
	if info := awaitTimes(t, schedule, 3); info.NumActions != 0 {
		t.Fatalf("under a short command, it started %v", info.RecentActions)
	}

	// The short command goes on hosting.
	open(t, Options{DataDir: dir, SchedulesUntil: make(chan struct{})})
	receive(t, fired)
	for _, action := range awaitTimes(t, schedule, 1).RecentActions {
		if action.ScheduleTime.Before(skipped.Add(time.Second)) {
			t.Errorf("the time %v was made up afterwards", action.ScheduleTime)
		}
	}
}

// fire sends what Temporal's scheduler sends for one of planward's schedules.
// It returns the run's id, and the reason if the start was refused for good.
func (s *session) fire(t *testing.T, schedule string, due time.Time, change ...func(*workflowservice.StartWorkflowExecutionRequest)) (id, refusal string) {
	t.Helper()
	request := &workflowservice.StartWorkflowExecutionRequest{
		Namespace: namespace, WorkflowId: schedule + "-" + due.UTC().Format(time.RFC3339), Identity: schedulerIdentity + "default-" + schedule,
		WorkflowType: &commonpb.WorkflowType{Name: workflows.WorkflowType}, TaskQueue: &taskqueue.TaskQueue{Name: "idle"},
		WorkflowIdReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		Memo:                  &commonpb.Memo{Fields: map[string]*commonpb.Payload{workflows.MemoGoal: {}}},
	}
	for _, change := range change {
		change(request)
	}
	_, err := s.client.WorkflowService().StartWorkflowExecution(testContext(t), request)
	if invalid, ok := errors.AsType[*serviceerror.InvalidArgument](err); ok {
		return request.WorkflowId, invalid.Message
	}
	check(t, err)
	return request.WorkflowId, ""
}

func TestAScheduledRunIsNeitherLateNorOverlapping(t *testing.T) {
	leaving := make(chan struct{})
	s := open(t, Options{DataDir: t.TempDir(), SchedulesUntil: leaving})
	due := time.Now().Add(time.Hour)
	want := func(reason, schedule string, change ...func(*workflowservice.StartWorkflowExecutionRequest)) string {
		t.Helper()
		due = due.Add(time.Second)
		id, refusal := s.fire(t, schedule, due, change...)
		if (reason == "") != (refusal == "") || !strings.Contains(refusal, reason) {
			t.Errorf("%s: the refusal is %q, want %q", id, refusal, reason)
		}
		return id
	}
	want("", "pay-2")
	first := want("", "pay")
	want(first+" is still going", "pay")
	check(t, s.client.TerminateWorkflow(testContext(t), first, "", "it ends"))
	want("", "pay")
	want("", "pay", func(r *workflowservice.StartWorkflowExecutionRequest) { r.Memo = nil })
	want("", "pay", func(r *workflowservice.StartWorkflowExecutionRequest) {
		r.WorkflowIdReusePolicy = enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE
	})
	if _, refusal := s.fire(t, "late", time.Now().Add(-runs.CatchUp-time.Second)); !strings.Contains(refusal, "its time has passed") {
		t.Errorf("a late start gives %q", refusal)
	}

	close(leaving)
	eventually(t, "the notice to go", func() bool { return len(s.folder.notices().Live(presence.Worker)) == 0 })
	want("no serve, worker or web", "draining")

	// Another process's notice, first as a suspended one leaves it.
	path := s.folder.path(runDir, fmt.Sprintf("%s.0.%d.OTHER", presence.Worker, os.Getpid()+1))
	lock := flock.New(path)
	check(t, lock.Lock())
	defer lock.Close()
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*suspendedAfter)))
	want("no serve, worker or web", "suspended")
	check(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	want("", "resumed")
}

func TestAScheduleSkipsWhileARunThatItLostTrackOfIsOpen(t *testing.T) {
	s := open(t, Options{DataDir: t.TempDir(), SchedulesUntil: make(chan struct{})})
	ctx := testContext(t)
	lost, _ := s.fire(t, "pay", time.Now().Add(time.Hour))
	c, err := runs.Dial(ctx, s.ClientOptions(), patience)
	check(t, err)
	defer c.Close()
	check(t, c.CreateSchedule(ctx, runs.Schedule{ID: "pay", Goal: "Pay.", Cron: "@every 1s", Timezone: "UTC"}, "idle", workflows.Input{Goal: "Pay."}))
	schedule := s.client.ScheduleClient().GetHandle(ctx, "pay")
	if info := awaitTimes(t, schedule, 3); info.NumActions != 0 {
		t.Fatalf("beside %s, it started %v", lost, info.RecentActions)
	}
	check(t, s.client.TerminateWorkflow(ctx, lost, "", "it ends"))
	eventually(t, "the next run", func() bool { return awaitTimes(t, schedule, 0).NumActions == 1 })
}
