package scenarios

import (
	"slices"
	"testing"
	"time"

	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
)

func TestAGateThatExpiresWithNoWorkerIsListedAndShownAsExpired(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Config: "approval: {timeout: 30s}"})
	c, err := runs.Dial(t.Context(), client.Options{
		HostPort: r.Address, Logger: logging.SDK(nil), ConnectionOptions: client.ConnectionOptions{TLS: testbed.TLS(r.Address)},
	}, testbed.Patience)
	must(t, err)
	defer c.Close()
	run := r.Start(saved(chargePlan))
	run.Gate(1)
	r.StopWorker()
	isIt := func(e runs.Execution) bool { return e.ID == run.ID }
	rig.Until(t, "the list to say expired", func() bool {
		found, err := c.List(t.Context(), []workflows.Phase{workflows.Expired}, 0)
		must(t, err)
		return slices.ContainsFunc(found, isIt)
	})
	for cursor, first := []byte(nil), true; first || len(cursor) > 0; first = false {
		inbox, err := c.Waiting(t.Context(), cursor)
		must(t, err)
		wantEqual(t, "that it is in the inbox", slices.ContainsFunc(inbox.Runs, isIt), false)
		cursor = inbox.Next
	}
	e, err := c.Find(t.Context(), run.ID)
	must(t, err)
	shown, err := c.Snapshot(t.Context(), e)
	must(t, err)
	wantEqual(t, "that no worker has ended it", e.Open, true)

	r.StartWorker()
	ended := run.End(workflows.Expired)
	says := func(s workflows.Status) string { return rig.Show([]any{s.Status, s.Reason, s.Gaps, s.Gate, s.Changed}) }
	wantEqual(t, "what was shown", says(shown.Status), says(ended))
}

func TestWhatAGatesTimeOutMakesOfAHistory(t *testing.T) {
	r := setUp(t, rig.Options{Tools: chargeTools(ok), Config: "approval: {timeout: 1h}", Model: rig.Script{"plan": {rig.Plan(chargePlan)}}.Model()})
	at := func(run *rig.Run, later time.Duration) workflows.Phase {
		snapshot, err := workflows.InspectAt(r.History(run.ID, ""), time.Now().Add(later))
		must(t, err)
		return snapshot.Status.Status
	}
	own, parent := r.Start(saved(chargePlan)), r.Start(saved(`steps: [{id: sub, tool: subplan, args: {goal: Pay.}}]`))
	own.Gate(1)
	parent.Approve(1)
	parent.Gate(2)
	rig.Until(t, "both gates to be recorded", func() bool {
		return at(own, 0) == workflows.AwaitingApproval && at(parent, 0) == workflows.AwaitingApproval
	})
	r.StopWorker()
	wantEqual(t, "a run after its gate's time", at(own, 2*time.Hour), workflows.Expired)
	wantEqual(t, "a run after its child's gate's time", at(parent, 2*time.Hour), workflows.Running)
	own.Signal(workflows.SignalApprove, workflows.Approve{Version: 1})
	wantEqual(t, "a run whose approval no worker has seen", at(own, 2*time.Hour), workflows.AwaitingApproval)
}
