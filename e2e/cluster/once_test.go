package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/testing/testbed/cluster"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
)

// The runs' payments differ, so only the once key can tell that they are for one invoice.
const (
	payConfig = `tools: {pay: {http: {url: %q}, once: {key: args.invoice}}}`
	payPlan   = `steps: [{id: pay, tool: pay, args: {invoice: INV-1, run: %s}}]`
)

func TestTwentyRunsRaceForAOnceKeyAndItsWorkerIsKilled(t *testing.T) {
	t.Parallel()
	const runs = 20
	c := cluster.Need(t, cluster.Options{})
	payers := make(chan string, 10*runs)
	bank := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var args struct{ Run string }
		body, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(body, &args) // A request that names no run counts too.
		payers <- args.Run
		// The bank never replies, so the payment is in flight when its worker dies.
		<-r.Context().Done()
	}))
	t.Cleanup(bank.Close)
	d := desk{t: t, dir: t.TempDir()}
	d.write("planward.yaml", fmt.Sprintf(payConfig, bank.URL))
	race := race{t: t, workers: map[int]*testbed.Process{}}
	for range 3 {
		cmd := d.command("./worker", []string{"TEMPORAL_ADDRESS=" + c.Address})
		worker := testbed.Start(t, cmd)
		worker.Await("Ready")
		race.workers[cmd.Process.Pid] = worker
	}
	var err error
	if race.Client, err = client.DialContext(t.Context(), c.ClientOptions()); err != nil {
		t.Fatal(err)
	}
	defer race.Close()

	ids := race.start(runs)
	var winner string
	select {
	case winner = <-payers:
	case <-time.After(testbed.Patience):
		t.Fatal("no run paid")
	}
	race.killWorkerOf(winner)

	held := 0
	for _, id := range ids {
		switch s := race.awaitPerson(id); {
		case len(s.Questions) == 1 && s.Questions[0].Kind == workflows.QuestionUnknownOutcome:
			// The winner is in doubt, and so is any run that the dead worker had just taken on.
		case id != winner && s.Gate != nil && s.Changes.Count == 1 && s.Changes.Repeats == 1:
			if earlier := s.Changes.Calls[0].Earlier; !earlier.Once || earlier.Run != winner {
				t.Errorf("%s should be shown the payment of %s: %s", id, winner, rig.Show(earlier))
			}
			held++
		default:
			t.Errorf("%s paid, and %s stands at %s", winner, id, rig.Show(s))
		}
	}
	t.Logf("%d runs wait at a gate, and %d are in doubt", held, runs-held)
	if len(payers) > 0 || held == 0 {
		t.Errorf("%d payments followed that of %s, and %d runs were held back", len(payers), winner, held)
	}
}

// A race is some runs, and the workers that they share, by process id.
type race struct {
	client.Client
	t       *testing.T
	workers map[int]*testbed.Process
}

// start starts the runs at once, each approved in advance.
func (r race) start(runs int) (ids []string) {
	var starting sync.WaitGroup
	for i := range runs {
		id := fmt.Sprintf("racer-%d", i)
		ids = append(ids, id)
		starting.Go(func() {
			_, err := r.ExecuteWorkflow(r.t.Context(), client.StartWorkflowOptions{ID: id, TaskQueue: workflows.TaskQueue},
				workflows.WorkflowType, workflows.Input{Plan: rig.Text(fmt.Sprintf(payPlan, id)), AutoApprove: true})
			if err != nil {
				r.t.Error(err)
			}
		})
	}
	starting.Wait()
	return ids
}

// killWorkerOf kills the worker that is making a run's call.
func (r race) killWorkerOf(id string) {
	described, err := r.DescribeWorkflowExecution(r.t.Context(), id, "")
	for _, call := range described.GetPendingActivities() {
		for pid, worker := range r.workers {
			if strings.HasSuffix(call.GetLastWorkerIdentity(), fmt.Sprintf(" pid %d)", pid)) {
				worker.Kill()
				return
			}
		}
	}
	r.t.Fatalf("no worker is making a call of %s: %v (%v)", id, described.GetPendingActivities(), err)
}

// awaitPerson returns a run's status once it has ended, or only a person can move it on.
func (r race) awaitPerson(id string) (s workflows.Status) {
	eventually(r.t, id+" waits for a person", func() error {
		reply, err := r.QueryWorkflow(r.t.Context(), id, "", workflows.QueryStatus)
		if s = (workflows.Status{}); err == nil {
			err = reply.Get(&s)
		}
		if err == nil && !s.Status.Ended() && s.Gate == nil && len(s.Questions) == 0 {
			err = fmt.Errorf("it is %s", s.Status)
		}
		return err
	})
	return s
}
