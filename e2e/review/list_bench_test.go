package review

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"slices"
	"testing"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	"golang.org/x/sync/errgroup"
)

// BenchmarkLists compares what the lists cost with 10,000 runs and with 50. Every fifth run waits at a gate.
func BenchmarkLists(b *testing.B) {
	r := rig.New(b, rig.Options{Tools: rig.Tools{"pay": rig.Write()}, Config: "web: {tokens: {support: " + token + "}}"})
	client := dial(b, r.Address)
	page := testbed.Start(b, testbed.Command(b, r.Dir, "web", "--address", r.Address, "--port", "0")).Await(`Review page: +(\S+)/\n`)[1]
	jar, err := cookiejar.New(nil)
	must(b, err)
	get := func(path string) func() {
		return func() {
			request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, page+path, nil)
			must(b, err)
			reply, err := (&http.Client{Jar: jar}).Do(request)
			must(b, err)
			defer reply.Body.Close()
			if body, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
				b.Fatalf("%s gives %s", path, body)
			}
		}
	}
	get("/?token=" + token)()
	lists := map[string]func(){"inbox": get("/"), "search": get("/runs?q=refund+order"), "list": func() {
		if _, stderr, exit := r.Command("list", "--limit", "1"); exit != 0 {
			b.Fatal(stderr)
		}
	}}

	few := map[string]time.Duration{}
	for _, size := range [][2]int{{0, 50}, {50, 10_000}} {
		addRuns(b, client, r.Queue, size[0], size[1])
		for name, list := range lists {
			var took []time.Duration
			for range 22 {
				began := time.Now()
				list()
				took = append(took, time.Since(began))
			}
			first, median := took[0], slices.Sorted(slices.Values(took[1:]))[10]
			b.Logf("%s with %d runs: %s at first, and then a median of %s", name, size[1], first, median)
			if size[0] == 0 {
				few[name] = median
			}
			b.ReportMetric(float64(median)/float64(few[name]), name+"-ratio")
		}
	}
}

// addRuns starts the runs from one number to another, and waits until those that stay open are at their gates.
func addRuns(b *testing.B, client *runs.Client, queue string, from, to int) {
	var adding errgroup.Group
	adding.SetLimit(4)
	for i := from; i < to; i++ {
		adding.Go(func() error {
			goal := fmt.Sprint("Refund order ", i)
			start := runs.Start{ID: fmt.Sprint("order-", i), Queue: queue, Goal: goal, Input: workflows.Input{Goal: goal, Plan: rig.Text("steps: [{id: pay, tool: pay}]")}}
			if i%5 != 0 {
				start.Queue = "unserved"
			}
			_, err := client.Start(b.Context(), start)
			if err == nil && i%5 != 0 {
				return client.Temporal.TerminateWorkflow(b.Context(), start.ID, "", "")
			}
			for ; err == nil; time.Sleep(100 * time.Millisecond) {
				var run runs.Execution
				if run, err = client.Execution(b.Context(), start.ID, ""); run.Phase == workflows.AwaitingApproval {
					break
				}
			}
			return err
		})
	}
	must(b, adding.Wait())
	// Each search reads the runs of the last 30 seconds again, as Temporal's list may lag. These runs stand for older ones.
	time.Sleep(35 * time.Second)
}
