package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// tickSignal starts a workflow task. The workflow never sees it.
const tickSignal = "sim.tick"

// A run is one workflow id, through all its executions.
type run struct {
	id, kind string
	parent   *run
	ex       *execution
	inbox    []mail
	due      bool
	canceled bool
	resumed  bool

	ended   bool
	result  json.RawMessage
	waiters []func()

	record
}

// self is the run's name in a status: none for the root.
func (r *run) self() string {
	if r.parent == nil {
		return ""
	}
	return r.id
}

// mail is an event for the next workflow task. If it names an execution, it is
// lost when that one continues as new.
type mail struct {
	ex    *execution
	apply func()
}

type execution struct {
	env             *testsuite.TestWorkflowEnvironment
	runID           string
	started, closed chan struct{}
	// locals are the local activities that have yet to run.
	locals []func()
	// scoped is what ends early if its context is canceled.
	scoped []scoped
	// checks run when the task in hand is over, and the workflow can be queried.
	checks []func()
	// awaits counts the waits in the task in hand.
	awaits int
}

type scoped struct {
	ctx    workflow.Context
	future workflow.Future
	cancel func()
}

func (ex *execution) isClosed() bool {
	select {
	case <-ex.closed:
		return true
	default:
		return false
	}
}

// sync returns when the environment has handled all that it was given.
func (ex *execution) sync() {
	done := make(chan struct{})
	ex.env.RegisterDelayedCallback(func() { close(done) }, 0)
	select {
	case <-done:
	case <-ex.closed:
	}
}

func (ex *execution) signal(name string, payload any) {
	ex.env.SignalWorkflowSkippingWorkflowTask(name, payload)
	ex.sync()
}

type quiet struct{}

func (quiet) Debug(string, ...any) {}
func (quiet) Info(string, ...any)  {}
func (quiet) Warn(string, ...any)  {}
func (quiet) Error(string, ...any) {}

func newSuite() *testsuite.WorkflowTestSuite {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(quiet{})
	return &suite
}

// errAbandoned unwinds the environment of a run that will not end.
var errAbandoned = errors.New("abandoned")

// execute starts a run's first or next execution.
func (w *world) execute(r *run, input json.RawMessage) {
	env := newSuite().NewTestWorkflowEnvironment()
	ex := &execution{env: env, runID: fmt.Sprint(w.seed, w.name("-")), started: make(chan struct{}), closed: make(chan struct{})}
	if r.ex != nil {
		env.SetContinuedExecutionRunID(r.ex.runID)
	}
	r.ex = ex
	env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: r.id})
	env.SetWorkflowRunTimeout(0).SetTestTimeout(time.Hour).SetWorkerOptions(worker.Options{
		DeadlockDetectionTimeout: 2 * time.Minute,
		Interceptors:             []interceptor.WorkerInterceptor{&wiring{w: w, r: r, ex: ex}},
	})
	workflows.Register(env)
	go func() {
		defer close(ex.closed)
		defer func() {
			if p := recover(); p != nil && p != any(errAbandoned) {
				panic(p)
			}
		}()
		env.ExecuteWorkflow(r.kind, input)
	}()
	select {
	case <-ex.started:
		ex.sync()
	case <-ex.closed:
	}
	w.settle(r)
}

// abandon ends the environments that are still open.
func (w *world) abandon() {
	for _, r := range w.runs {
		if r.ex != nil && !r.ex.isClosed() {
			r.ex.env.RegisterDelayedCallback(func() { panic(errAbandoned) }, 0)
			<-r.ex.closed
		}
	}
}

// post gives a run an event. Those that come before its worker is free share a task.
func (w *world) post(r *run, ex *execution, apply func()) {
	if r.ended {
		return
	}
	r.inbox = append(r.inbox, mail{ex, apply})
	if !r.due {
		r.due = true
		w.after(w.dice("task "+r.id).span(0, w.sc.lag), func() { w.task(r) })
	}
}

func (w *world) task(r *run) {
	r.due = false
	ex, inbox := r.ex, r.inbox
	if r.inbox = nil; r.ended {
		return
	}
	if r.kind == workflows.WorkflowType && w.dice("history "+r.id).chance(w.sc.fullHistory) {
		ex.env.SetContinueAsNewSuggested(true)
	}
	for _, m := range inbox {
		switch {
		case m.ex != nil && m.ex != ex:
		case ex.isClosed():
			w.post(r, m.ex, m.apply)
		default:
			m.apply()
		}
	}
	w.settle(r)
}

// settle runs a workflow until it waits for something outside. Local activities
// end in any order.
func (w *world) settle(r *run) {
	const maxLocals = 5000
	ex := r.ex
	for n := 0; ; n++ {
		if ex.awaits = 0; !ex.isClosed() {
			ex.env.SignalWorkflow(tickSignal, nil)
			ex.sync()
		}
		checks := ex.checks
		ex.checks = nil
		for _, c := range checks {
			c()
		}
		if ex.isClosed() {
			w.closed(r)
			return
		}
		if n == maxLocals {
			w.breach("P4", "the run never ends", "%s made %d local activities in one task", r.id, n)
			return
		}
		if ex.cancelScoped() {
			continue
		}
		if len(ex.locals) == 0 {
			break
		}
		i := w.dice("local " + r.id).IntN(len(ex.locals))
		local := ex.locals[i]
		ex.locals = slices.Delete(ex.locals, i, i+1)
		local()
	}
	if r == w.root {
		w.look()
	}
}

func (ex *execution) cancelScoped() (canceled bool) {
	ex.scoped = slices.DeleteFunc(ex.scoped, func(s scoped) bool {
		if !s.future.IsReady() && s.ctx.Err() != nil {
			s.cancel()
			canceled = true
		}
		return s.future.IsReady()
	})
	return canceled
}

// closed deals with an execution that has returned.
func (w *world) closed(r *run) {
	ex := r.ex
	for _, s := range ex.scoped {
		if !s.future.IsReady() {
			s.cancel()
		}
	}
	err := ex.env.GetWorkflowError()
	if next, ok := errors.AsType[*workflow.ContinueAsNewError](err); ok {
		w.tell("%s continues as new", r.id)
		w.checkHandover(r)
		w.execute(r, next.Input.GetPayloads()[0].GetData())
		return
	}
	r.ended = true
	if err == nil {
		check(ex.env.GetWorkflowResult(&r.result))
	}
	w.checkEnd(r, err)
	for _, waiter := range r.waiters {
		waiter()
	}
}

func (w *world) find(id string) *run {
	if id == "" {
		return w.root
	}
	if i := slices.IndexFunc(w.runs, func(r *run) bool { return r.id == id }); i >= 0 {
		return w.runs[i]
	}
	return nil
}

func (r *run) status() *workflows.Status {
	var s workflows.Status
	check(must(r.ex.env.QueryWorkflow(workflows.QueryStatus)).Get(&s))
	return &s
}

// version returns nil if the run holds no version with that number.
func (r *run) version(number int) *workflows.Version {
	answer, err := r.ex.env.QueryWorkflow(workflows.QueryPlan, object{"version": number})
	if err != nil {
		return nil
	}
	var v workflows.Version
	check(answer.Get(&v))
	return &v
}

func (w *world) cancel(r *run) {
	w.post(r, nil, func() {
		r.canceled = true
		r.ex.env.CancelWorkflow()
		r.ex.sync()
	})
}
