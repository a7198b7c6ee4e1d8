package sim

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// wiring hands the world all that a workflow would ask of the server. The test
// environment's own timers and activities race with each other in real time.
type wiring struct {
	interceptor.WorkerInterceptorBase
	w  *world
	r  *run
	ex *execution
}

func (x *wiring) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, x}
}

type inbound struct {
	interceptor.WorkflowInboundInterceptorBase
	*wiring
}

func (i *inbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&outbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.wiring})
}

func (i *inbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	info := workflow.GetInfo(ctx)
	info.WorkflowExecution.RunID, info.OriginalRunID = i.ex.runID, i.ex.runID
	if i.r.parent != nil {
		info.ParentWorkflowExecution = &workflow.Execution{ID: i.r.parent.id}
	}
	close(i.ex.started)
	return i.Next.ExecuteWorkflow(ctx, in)
}

func (i *inbound) HandleSignal(ctx workflow.Context, in *interceptor.HandleSignalInput) error {
	if in.SignalName == tickSignal {
		return nil
	}
	return i.Next.HandleSignal(ctx, in)
}

type outbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	*wiring
}

// A resolver gives a future its JSON or its error. Only the first call counts.
type resolver func(json.RawMessage, error)

func newFuture(ctx workflow.Context) (workflow.Future, resolver) {
	future, settable := workflow.NewFuture(ctx)
	return future, func(value json.RawMessage, err error) {
		switch {
		case future.IsReady():
		case value == nil:
			settable.Set(nil, err)
		default:
			settable.Set(must(converter.GetDefaultDataConverter().ToPayloads(value)), err)
		}
	}
}

func (x *wiring) deliver(resolve resolver, value json.RawMessage, err error) {
	x.w.post(x.r, x.ex, func() { resolve(value, err) })
}

// hop is the time that a message takes through the server.
func (x *wiring) hop() time.Duration {
	return x.w.dice("hop "+x.r.id).span(time.Millisecond, 100*time.Millisecond)
}

// Await ends a workflow that goes round in circles within one task.
func (o *outbound) Await(ctx workflow.Context, condition func() bool) error {
	const maxAwaits = 5000
	if o.ex.awaits++; o.ex.awaits > maxAwaits {
		panic("the workflow task never ends")
	}
	return o.Next.Await(ctx, condition)
}

func (o *outbound) Now(workflow.Context) time.Time { return o.w.now }

func (o *outbound) Sleep(ctx workflow.Context, d time.Duration) error {
	return o.NewTimer(ctx, d).Get(ctx, nil)
}

func (o *outbound) NewTimer(ctx workflow.Context, d time.Duration) workflow.Future {
	return o.NewTimerWithOptions(ctx, d, workflow.TimerOptions{})
}

func (o *outbound) NewTimerWithOptions(ctx workflow.Context, d time.Duration, options workflow.TimerOptions) workflow.Future {
	future, resolve := newFuture(ctx)
	if d <= 0 {
		resolve(nil, nil)
		return future
	}
	e := o.w.after(d, func() { o.deliver(resolve, nil, nil) })
	e.passive = strings.Contains(options.Summary, "gate")
	o.ex.scoped = append(o.ex.scoped, scoped{ctx, future, func() {
		o.w.drop(e)
		resolve(nil, temporal.NewCanceledError())
	}})
	return future
}

func (o *outbound) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	future, resolve := newFuture(ctx)
	w := o.w
	o.ex.locals = append(o.ex.locals, func() {
		switch name {
		case wire.Check:
			w.beforeRevision(o.r)
		case wire.Project:
			w.rivalBeforeGate(o.r)
		}
		out, err := w.invokeLocal(name, args[0])
		// A slow one outlasts its workflow task, and other events come first.
		if d := w.dice("slow " + o.r.id); d.chance(w.sc.slowLocals) {
			w.after(d.span(0, 2*time.Second), func() { o.deliver(resolve, out, err) })
		} else {
			resolve(out, err)
		}
	})
	return future
}

func (o *outbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	future, resolve := newFuture(ctx)
	switch {
	case ctx.Err() != nil:
		resolve(nil, temporal.NewCanceledError())
	case name == wire.Inherit:
		o.w.after(o.hop(), func() { o.deliver(resolve, o.w.checkpoint, nil) })
	case name == wire.AwaitChild:
		o.awaitChild(o.w.find(args[0].(string)), resolve)
	default:
		a := o.w.schedule(o.r, name, encode(args[0]), resolve)
		if !workflow.GetActivityOptions(ctx).WaitForCancellation {
			o.ex.scoped = append(o.ex.scoped, scoped{ctx, future, func() { o.w.interrupt(a, resolve) }})
			break
		}
		// The request to cancel is answered at once, and the attempt later.
		asked, answer := newFuture(ctx)
		o.ex.scoped = append(o.ex.scoped, scoped{ctx, asked, func() {
			if answer(nil, nil); future.IsReady() {
				return
			}
			if o.ex.isClosed() {
				o.w.interrupt(a, resolve)
			} else {
				o.w.recall(a, resolve)
			}
		}})
	}
	return future
}

func (x *wiring) awaitChild(child *run, resolve resolver) {
	report := func() {
		var err error
		if child.result == nil {
			err = errors.New("the child failed")
		}
		x.w.after(x.hop(), func() { x.deliver(resolve, child.result, err) })
	}
	if child.ended {
		report()
	} else {
		child.waiters = append(child.waiters, report)
	}
}

type childFuture struct {
	workflow.Future
	started workflow.Future
}

func (f childFuture) GetChildWorkflowExecution() workflow.Future { return f.started }

func (childFuture) SignalChildWorkflow(workflow.Context, string, any) workflow.Future {
	panic("the simulation has only SignalExternalWorkflow")
}

func (o *outbound) ExecuteChildWorkflow(ctx workflow.Context, kind string, args ...any) workflow.ChildWorkflowFuture {
	result, resolve := newFuture(ctx)
	started, start := newFuture(ctx)
	w, input := o.w, encode(args[0])
	child := &run{id: workflow.GetChildWorkflowOptions(ctx).WorkflowID, kind: kind, parent: o.r}
	if w.find(child.id) != nil {
		w.breach("P4", "a child's id is used again", "%s", child.id)
	}
	o.ex.checks = append(o.ex.checks, func() { w.checkChild(child) })
	w.after(o.hop(), func() {
		w.tell("%s starts", child.id)
		w.runs = append(w.runs, child)
		o.deliver(start, nil, nil)
		o.awaitChild(child, resolve)
		w.execute(child, input)
	})
	return childFuture{result, started}
}

func (o *outbound) SignalExternalWorkflow(ctx workflow.Context, id, _, name string, arg any) workflow.Future {
	payload := encode(arg)
	return o.send(ctx, id, func(to *run) { o.w.post(to, nil, func() { to.ex.signal(name, payload) }) })
}

func (o *outbound) RequestCancelExternalWorkflow(ctx workflow.Context, id, _ string) workflow.Future {
	return o.send(ctx, id, o.w.cancel)
}

func (x *wiring) send(ctx workflow.Context, id string, arrive func(*run)) workflow.Future {
	future, resolve := newFuture(ctx)
	x.w.after(x.hop(), func() {
		to := x.w.find(id)
		if to == nil || to.ended {
			x.deliver(resolve, nil, errors.New("no such workflow is running"))
			return
		}
		arrive(to)
		x.deliver(resolve, nil, nil)
	})
	return future
}

// attribution tells an activity which execution it works for.
type attribution struct {
	interceptor.WorkerInterceptorBase
	w *world
}

func (a *attribution) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &activityInbound{interceptor.ActivityInboundInterceptorBase{Next: next}, a.w}
}

type activityInbound struct {
	interceptor.ActivityInboundInterceptorBase
	w *world
}

func (a *activityInbound) Init(next interceptor.ActivityOutboundInterceptor) error {
	outbound := &activityOutbound{interceptor.ActivityOutboundInterceptorBase{Next: next}, a.w}
	return a.Next.Init(withOnceServer(outbound, next.GetClient))
}

// inActivity marks the context of the activity itself, as against that of the test environment around it.
type inActivity struct{}

func (a *activityInbound) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	return a.Next.ExecuteActivity(context.WithValue(ctx, inActivity{}, true), in)
}

type activityOutbound struct {
	interceptor.ActivityOutboundInterceptorBase
	w *world
}

func (a *activityOutbound) GetInfo(ctx context.Context) activity.Info {
	info := a.Next.GetInfo(ctx)
	info.TaskQueue = a.w.queue
	if c := a.w.current; c != nil {
		info.WorkflowExecution = workflow.Execution{ID: c.run.id, RunID: c.ex.runID}
		if c.late && ctx.Value(inActivity{}) != nil {
			// The server no longer knows this attempt, and says so to a heartbeat.
			info.TaskToken = nil
		}
	}
	return info
}
