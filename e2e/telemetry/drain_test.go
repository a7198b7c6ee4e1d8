package telemetry_test

import (
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func needSignals(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
}

func TestSIGTERMLetsAWriteFinishAndLeavesTheRestToAnotherWorker(t *testing.T) {
	needSignals(t)
	t.Parallel()
	slow := rig.NewLatch(t)
	r := rig.New(t, rig.Options{Tools: rig.Tools{
		"charge": rig.Write().Does(func(c *rig.Call) rig.Reply {
			if !slow.WaitOr(c.Context) {
				t.Error("the worker hung up on its write")
			}
			return rig.OK(`{"paid": true}`)
		}),
		"mail": rig.Write(), "look": rig.Read(),
	}})
	r.StopWorker()
	first := worker(t, r)
	first.await("/readyz", http.StatusOK, "ok")
	run := r.Apply(`steps: [{id: pay, tool: charge}, {id: tell, tool: mail}]`)
	slow.Reached(1)

	first.Signal(syscall.SIGTERM)
	first.await("/readyz", http.StatusServiceUnavailable, "draining")
	first.await("/healthz", http.StatusOK, "ok")
	first.Await("Waiting for 1 call in flight")
	drained := time.Now()
	other := r.Apply(`steps: [{id: peek, tool: look}]`)
	second := worker(t, r)
	other.End(workflows.Completed)
	rig.Until(t, "a heartbeat from the draining worker", func() bool {
		pending := run.Describe().GetPendingActivities()
		return len(pending) == 1 && pending[0].GetLastHeartbeatTime().AsTime().After(drained)
	})
	during := first.scrape()
	during.want(t, 1, "planward_calls_in_flight")
	wantEqual(t, "the new calls that the draining worker made", during.sum("planward_tool_calls_total"), 0)

	slow.Open()
	wantEqual(t, "the exit code", first.Wait(), 0)
	status := run.End(workflows.Completed)
	wantEqual(t, "the attempts at the write", rig.Step(status, "pay").Attempts, 1)
	r.WantCalls("charge", 1)
	r.WantEffects("charge", 1)
	r.WantEffects("mail", 1)
	after := second.scrape()
	after.want(t, 0, "planward_tool_calls_total", "tool=charge")
	after.want(t, 1, "planward_tool_calls_total", "tool=mail")
	after.want(t, 1, "planward_tool_calls_total", "tool=look")
}

func TestAWorkerIsReadyOnlyWhileTemporalAnswers(t *testing.T) {
	needSignals(t)
	t.Parallel()
	r, data, port := rig.New(t, rig.Options{}), t.TempDir(), strconv.Itoa(testbed.FreePort(t))
	server := testbed.Serve(t, data, "--port", port)
	w := watch(t, r, nil, "worker", "--address", server.Address)
	w.await("/readyz", http.StatusOK, "ok")

	server.Kill()
	w.await("/readyz", http.StatusServiceUnavailable, "Temporal does not answer")
	w.await("/healthz", http.StatusServiceUnavailable, "Temporal does not answer")
	w.await("/livez", http.StatusOK, "ok")
	server = testbed.Serve(t, data, "--port", port)
	w.await("/readyz", http.StatusOK, "ok")
	w.await("/healthz", http.StatusOK, "ok")

	_, stderr, exit := testbed.Run(t, r.Dir, "worker", "--address", server.Address, "--metrics-address", strings.TrimPrefix(w.url, "http://"))
	if exit != 1 || !strings.Contains(stderr, "another --metrics-address") {
		t.Errorf("a port in use gave exit code %d and: %s", exit, stderr)
	}
	_, stderr, exit = testbed.Run(t, r.Dir, "worker", "--address", server.Address, "--metrics-address", "9464")
	if exit != 2 || !strings.Contains(stderr, "give host:port") {
		t.Errorf("a bare port gave exit code %d and: %s", exit, stderr)
	}

	server.Kill()
	w.Signal(syscall.SIGTERM)
	wantEqual(t, "the exit code with Temporal gone", w.Wait(), 0)
}
