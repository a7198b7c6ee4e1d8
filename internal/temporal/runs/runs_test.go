package runs_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

func TestMain(m *testing.M) { rig.Main(m) }

var charge = workflows.Input{Goal: "Charge.", Plan: rig.Text(`steps: [{id: pay, tool: charge}]`)}

func options(r *rig.Rig, namespace string) client.Options {
	return client.Options{
		HostPort: r.Address, Namespace: namespace, Logger: logging.SDK(nil), ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(r.Address)},
	}
}

func setUp(t *testing.T) (*rig.Rig, *runs.Client) {
	t.Parallel()
	r := rig.New(t, rig.Options{
		Tools: rig.Tools{"charge": rig.Write()}, Model: rig.Script{"plan": {rig.Plan(`steps: [{id: pay, tool: charge}]`)}}.Model(),
	})
	c, err := runs.Dial(t.Context(), options(r, ""), testbed.Patience)
	must(t, err)
	t.Cleanup(c.Close)
	return r, c
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func wantRefusal(t *testing.T, err error, why string) {
	t.Helper()
	if refusal, ok := errors.AsType[*runs.Refusal](err); !ok || !strings.Contains(refusal.Reason, why) {
		t.Errorf("got %v, want a refusal with %q", err, why)
	}
}

func TestWhatIsNotThereOrNotOurs(t *testing.T) {
	r, c := setUp(t)
	_, err := runs.Dial(t.Context(), options(r, "nowhere"), testbed.Patience)
	wantError(t, err, runs.ErrNotFound)

	id := r.NewID()
	_, err = c.Start(t.Context(), runs.Start{ID: id, Queue: r.Queue, Input: workflows.Input{Goal: strings.Repeat("x", 2<<20)}})
	wantRefusal(t, err, "Temporal carries at most")
	_, err = c.Find(t.Context(), id)
	wantError(t, err, runs.ErrNotFound)

	_, err = r.Client.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: "nobody"}, "Payroll")
	must(t, err)
	_, err = c.Find(t.Context(), id)
	wantRefusal(t, err, "not a planward run")
}

func TestARunTakesOnlyTheDecisionThatItWaitsFor(t *testing.T) {
	r, c := setUp(t)
	start := runs.Start{ID: "café " + r.NewID(), Queue: r.Queue, Input: charge}
	e, err := c.Start(t.Context(), start)
	must(t, err)
	_, err = c.Start(t.Context(), start)
	wantError(t, err, runs.ErrInUse)

	rig.Until(t, "the gate", func() bool {
		status, err := c.Status(t.Context(), e.ID)
		return err == nil && status.Gate != nil
	})
	wantRefusal(t, c.Decide(t.Context(), e.ID, workflows.SignalApprove, workflows.Approve{Version: 2}), "version 1 is waiting")
	r.WantCalls("charge", 0)
	must(t, c.Decide(t.Context(), e.ID, workflows.SignalApprove, workflows.Approve{Version: 1}))
	if status, err := c.Result(t.Context(), e); err != nil || status.Status != workflows.Completed {
		t.Errorf("the run ended %s (%v)", status.Status, err)
	}
	wantRefusal(t, c.Decide(t.Context(), e.ID, workflows.SignalApprove, workflows.Approve{Version: 1}), "has ended")
	r.WantCalls("charge", 1)
}

func TestAResumeThatIsAskedForTwiceStartsOnceAndARefusedOneIsPassedOver(t *testing.T) {
	r, c := setUp(t)
	run := r.Start(charge)
	run.Gate(1)
	run.Cancel()
	run.End(workflows.Canceled)
	resume := func(after runs.Execution) runs.Execution {
		e, err := c.Start(t.Context(), runs.Start{ID: run.ID, Queue: r.Queue, Input: workflows.Input{Resume: after.RunID, AutoApprove: true}, After: &after})
		must(t, err)
		return e
	}
	canceled, err := c.Find(t.Context(), run.ID)
	must(t, err)
	first := resume(canceled)
	run.End(workflows.Completed)
	if second := resume(canceled); second.RunID != first.RunID {
		t.Error("the same request started a second execution")
	}
	r.WantCalls("charge", 1)

	completed, err := c.Find(t.Context(), run.ID)
	must(t, err)
	_, err = c.Result(t.Context(), resume(completed))
	wantRefusal(t, err, "nothing to resume")
	if found, err := c.Find(t.Context(), run.ID); err != nil || found.RunID != first.RunID || found.Phase != workflows.Completed {
		t.Errorf("after a refused resume, Find gives %+v (%v)", found, err)
	}
	if earlier, err := c.Earlier(t.Context(), completed); err != nil || earlier.RunID != canceled.RunID {
		t.Errorf("the resume went on from %+v (%v)", earlier, err)
	}
}

func TestATerminatedRunIsReadWithNoWorkerAndWaitsForNobody(t *testing.T) {
	r, c := setUp(t)
	run := r.Start(charge)
	run.Gate(1)
	r.StopWorker()
	run.Terminate()
	e, err := c.Find(t.Context(), run.ID)
	must(t, err)
	_, err = c.Result(t.Context(), e)
	wantError(t, err, runs.ErrStopped)
	snapshot, err := c.Snapshot(t.Context(), e)
	must(t, err)
	if s := snapshot.Status; s.Status != runs.Terminated || s.Gate != nil || s.Reason == "" || len(snapshot.Versions) != 1 {
		t.Errorf("the snapshot is %s", rig.Show(snapshot))
	}
}

func TestTheListHasEachRunOnceAndNoChild(t *testing.T) {
	r, c := setUp(t)
	auto := workflows.Input{Plan: rig.Text(`steps: [{id: sub, tool: subplan, args: {goal: Pay.}}]`), AutoApprove: true}
	parent := r.Start(auto)
	parent.End(workflows.Completed)
	reused := r.Start(auto)
	reused.End(workflows.Completed)
	waiting := r.StartAs(reused.ID, charge)
	waiting.Gate(1)
	waiting.Continue()
	list := func(phases ...workflows.Phase) (own []string) {
		found, err := c.List(t.Context(), phases, 0)
		must(t, err)
		for _, e := range found {
			if e.Queue == r.Queue {
				own = append(own, e.ID+" "+string(e.Phase))
			}
		}
		return own
	}
	want := []string{waiting.ID + " awaiting_approval", parent.ID + " completed"}
	rig.Until(t, "the list to be "+strings.Join(want, ", "), func() bool {
		return slices.Equal(list(), want) && slices.Equal(list(workflows.Completed), want[1:])
	})
	if found, err := c.List(t.Context(), nil, 1); err != nil || len(found) != 1 {
		t.Errorf("with a limit of 1, the list is %v (%v)", found, err)
	}
}

func TestAnotherProgramsScheduleIsNeitherListedNorDeleted(t *testing.T) {
	r, c := setUp(t)
	ours := runs.Schedule{ID: r.NewID(), Cron: "0 0 29 2 *", Timezone: "UTC", By: "ops"}
	theirs, err := r.Client.ScheduleClient().Create(t.Context(), client.ScheduleOptions{
		ID: r.NewID(), Paused: true, Action: &client.ScheduleWorkflowAction{ID: "payroll", Workflow: "Payroll", TaskQueue: "nobody"},
	})
	must(t, err)
	must(t, c.CreateSchedule(t.Context(), ours, r.Queue, charge))
	wantError(t, c.CreateSchedule(t.Context(), ours, r.Queue, charge), runs.ErrInUse)
	rig.Until(t, "Temporal to list both", func() bool {
		page, _ := r.Client.WorkflowService().ListSchedules(t.Context(), &workflowservice.ListSchedulesRequest{Namespace: c.Namespace()})
		return len(page.GetSchedules()) == 2
	})
	if listed, err := c.Schedules(t.Context()); err != nil || len(listed) != 1 || listed[0].Cron != ours.Cron {
		t.Errorf("the schedules are %+v (%v)", listed, err)
	}
	wantError(t, c.DeleteSchedule(t.Context(), theirs.GetID()), runs.ErrNotFound)
	must(t, c.DeleteSchedule(t.Context(), ours.ID))
	must(t, theirs.Delete(t.Context()))
}

func TestCheckCron(t *testing.T) {
	for line, refused := range map[string]bool{
		"0 9 * * MON-FRI": false, "0 9 1 * *": false, "0 9 1 * ?": false, "@every 10m": false, "0 9 1 # * MON": false, "": false,
		"0 9 1 * MON": true, "CRON_TZ=UTC 0 9 1 * MON": true, "0 0 9 1 * MON 2030": true,
	} {
		if err := runs.CheckCron(line); (err != nil) != refused {
			t.Errorf("%q: got %v", line, err)
		}
	}
}
