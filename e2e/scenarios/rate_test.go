package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestRateLimitHoldsAcrossRunsAndFailsNoCall(t *testing.T) {
	const runs, gap = 12, 250 * time.Millisecond
	var mu sync.Mutex
	var arrived []time.Duration
	began := time.Now()
	r := setUp(t, rig.Options{Tools: rig.Tools{"charge": rig.Write().With("rate_limit: 4/s").Does(func(*rig.Call) rig.Reply {
		mu.Lock()
		defer mu.Unlock()
		arrived = append(arrived, time.Since(began))
		return rig.OK(`{}`)
	})}})
	var started []*rig.Run
	for i := range runs {
		started = append(started, r.Apply(`steps: [{id: pay, tool: charge, args: {n: `+strconv.Itoa(i)+`}}]`))
	}
	for _, run := range started {
		if used := run.End(workflows.Completed).Usage; used.ToolCalls != 1 {
			t.Errorf("a held call counted as %d", used.ToolCalls)
		}
	}
	r.WantCalls("charge", runs)
	for i, at := range arrived {
		if at < time.Duration(i)*gap {
			t.Errorf("call %d came after %s, which is sooner than the rate allows", i+1, at)
		}
	}
}

func TestWriteGetsItsTurnWhenItsRequireSharesTheLimit(t *testing.T) {
	var writes atomic.Int64
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/spec" {
			_, _ = io.WriteString(w, `{"openapi": "3.0.0", "info": {"title": "crm", "version": "1"}, "paths": {"/deal": {
				"get": {"operationId": "get", "responses": {"200": {"description": "ok"}}},
				"post": {"operationId": "close", "responses": {"200": {"description": "ok"}}}}}}`)
			return
		}
		if r.Method == http.MethodPost {
			writes.Add(1)
		}
		_, _ = io.WriteString(w, `{"open": true}`)
	}))
	t.Cleanup(crm.Close)
	r := setUp(t, rig.Options{Config: fmt.Sprintf(`openapi: {crm: {spec: "%s/spec", base_url: %[1]q, rate_limit: 20/m}}`, crm.URL)})
	s := r.Apply(`steps: [{id: deal, tool: crm_get}, {id: close, tool: crm_close, require: deal.open}]`).End(workflows.Completed)
	if writes.Load() != 1 || s.Usage.ToolCalls > 3 {
		t.Errorf("%d writes were made, in %d calls", writes.Load(), s.Usage.ToolCalls)
	}
}

func TestWriteThatWaitsForItsTurnDoesNotStartOnABrokenPlan(t *testing.T) {
	latch := rig.NewLatch(t)
	r := setUp(t, rig.Options{
		Model: rig.Script{"replan": {rig.Unreachable()}}.Model(),
		Tools: rig.Tools{
			"charge": rig.Write(`{}`).With("rate_limit: 4/m"),
			"book":   rig.Write().Does(func(*rig.Call) rig.Reply { latch.Wait(); return rig.Fail(http.StatusBadRequest) }),
		},
	})
	run := r.Apply(`steps:
- {id: first, tool: charge, args: {n: 1}}
- {id: room, tool: book, independent: true}
- {id: second, tool: charge, args: {n: 2}, independent: true}`)
	latch.Reached(1)
	latch.Open()
	run.End(workflows.Unreachable)
	r.WantCalls("charge", 1)
}

func TestRateLimitedModelIsWaitedForAndNotRoutedAround(t *testing.T) {
	r := setUp(t, rig.Options{
		Model: rig.Script{"plan": {rig.Plan(`answer: Hello.`)}}.Model(),
		Config: `
			models:
			  default: {rate_limit: 30/m}
			  spare: {base_url: MODEL_URL, name: spare}
			routing: {version: 1, fallback: [spare]}`,
	})
	began := time.Now()
	first, second := r.Auto("Greet."), r.Auto("Greet.")
	if a, b := first.End(workflows.Completed).Usage, second.End(workflows.Completed).Usage; a.ModelCalls != 1 || b.ModelCalls != 1 {
		t.Errorf("the runs used %+v and %+v", a, b)
	}
	for _, request := range r.WantRequests("plan", 2) {
		if request.Model == "spare" {
			t.Error("a held call went to the fallback")
		}
	}
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("two calls at 30/m took only %s", took)
	}
}

func TestStatusNamesTheLimitThatRanOut(t *testing.T) {
	r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read(`{"n": 0}`)}, Config: "limits: {max_replans: 0}", Model: rig.Script{}.Model()})
	if s := r.Apply(`steps: [{id: a, tool: look, expect: result.n > 0}]`).End(workflows.Partial); s.Exhausted != "max_replans" {
		t.Errorf("exhausted is %q", s.Exhausted)
	}
	if s := r.Apply(`steps: [{id: a, tool: look}]`).End(workflows.Completed); s.Exhausted != "" {
		t.Errorf("a completed run exhausted %q", s.Exhausted)
	}
}
