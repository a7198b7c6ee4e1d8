package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
)

// An attempt is one activity that calls a tool or the model.
type attempt struct {
	run *run
	ex  *execution
	// One of tool and model is set.
	tool  *wire.ToolInput
	model *wire.ModelInput
	// call is the same for the attempts at one call, and nth counts them.
	call string
	nth  int
	// version is the run's plan when the attempt was scheduled.
	version *version
	// item is that of a write in a loop.
	item json.RawMessage

	dice    dice
	timeout time.Duration
	// elapsed is how long the other side takes. At the time-out it has hung.
	elapsed          time.Duration
	began            time.Time
	inFlight, worked bool
	lost             bool
	// late marks an attempt that goes on after the run has given up on it.
	late bool
	// held marks a write that its worker did not send, because of an earlier write.
	held    bool
	outcome string
	next    *event
}

func (a *attempt) hung() bool { return a.elapsed == a.timeout }

func (a *attempt) isAhead() bool {
	return a.tool != nil && a.tool.Purpose == wire.PurposeAhead || a.model != nil && a.model.Ahead != ""
}

func (a *attempt) String() string {
	if a.tool != nil {
		return fmt.Sprintf("%s %s: %s %s (%s, attempt %d, key %.6s)", a.run.id, a.tool.Step, a.tool.Tool, a.tool.Args.JSON, a.tool.Purpose, a.nth, a.tool.Key)
	}
	return fmt.Sprintf("%s %s: model, %s (attempt %d)", a.run.id, a.model.Step, a.model.Task, a.nth)
}

// invoke runs a real activity to its end.
func (w *world) invoke(name string, in any) (out json.RawMessage, err error) {
	value, err := w.activities.ExecuteActivity(name, in)
	if err == nil {
		err = value.Get(&out)
	}
	return out, err
}

// invokeLocal runs a real local activity. As in a worker, its input is not encoded.
func (w *world) invokeLocal(name string, in any) (json.RawMessage, error) {
	if name == wire.Project {
		// It needs an activity's context, to look up the writes of other runs.
		return w.invoke(name, in)
	}
	out := reflect.ValueOf(w.functions[name]).Call([]reflect.Value{reflect.ValueOf(context.Background()), reflect.ValueOf(in)})
	if err, failed := out[1].Interface().(error); failed {
		return nil, err
	}
	return encode(out[0].Interface()), nil
}

func (w *world) schedule(r *run, name string, input json.RawMessage, resolve resolver) *attempt {
	a := &attempt{run: r, ex: r.ex, inFlight: true}
	switch name {
	case wire.CallTool, wire.SendWrite:
		in := decode[*wire.ToolInput](input)
		a.tool, a.nth, a.timeout, a.call = in, in.Attempt, in.Timeout.Std(), fmt.Sprint(r.id, " ", in.Step, " ", in.Purpose, " ", in.Tool, " ", canonical(in.Args.JSON))
	case wire.CallModel:
		in := decode[*wire.ModelInput](input)
		a.model, a.nth, a.timeout, a.call = in, in.Attempt, in.Timeout.Std(), fmt.Sprint(r.id, " ", in.Step, " ", in.Task)
	default:
		panic("the simulation has no activity " + name)
	}
	a.dice = w.dice(a.call)
	w.checkRoom(a)
	w.attempts = append(w.attempts, a)
	a.ex.checks = append(a.ex.checks, func() { w.checkAttempt(a) })
	a.next = w.after(a.dice.span(0, 100*time.Millisecond), func() { w.perform(a, resolve) })
	return a
}

// perform makes the attempt. Its worker may die before the call or after it.
func (w *world) perform(a *attempt, resolve resolver) {
	d := a.dice
	a.began, a.elapsed = w.now, min(a.timeout, d.span(10*time.Millisecond, w.sc.latency))
	if d.chance(w.sc.hangs) {
		a.elapsed = a.timeout
	}
	if s := w.person.view; a.run == w.root && s != nil && s.Paused && a.tool != nil && a.tool.Key != "" {
		w.breach("P1", "a write begins in a paused run", "%s", a)
	}
	w.meddle(a)
	w.rivalBeforeSend(a)
	a.lost = d.chance(w.sc.crashes)
	var out json.RawMessage
	if a.lost && d.chance(40) {
		w.saw("fault", "crash before the call")
		w.wakeLate(a)
	} else {
		out = w.call(a)
	}
	var err error
	wait := a.elapsed
	if a.lost {
		if out != nil {
			w.saw("fault", "crash after the call")
		}
		// A worker that dies before the call may or may not have had its lease.
		trail := wire.Trail{Sending: out != nil || d.chance(50)}
		if a.outcome = "lost"; !trail.Sending && a.tool != nil && a.tool.Key != "" {
			w.saw("fault", "write lost before its lease")
			a.outcome = string(tool.Busy)
		}
		out, err, a.worked = nil, temporal.NewTimeoutError(enums.TIMEOUT_TYPE_HEARTBEAT, nil, trail), false
		wait = d.span(8*time.Second, 12*time.Second)
	}
	w.tell("%s -> after %s, %s %.300s", a, wait, a.outcome, out)
	a.next = w.after(wait, func() {
		a.inFlight = false
		w.post(a.run, a.ex, func() { resolve(out, err) })
	})
}

// wakeLate makes the worker of a write one that was only suspended. It goes on with the
// attempt some time after the run has given up on it, when its lease cannot be renewed.
func (w *world) wakeLate(a *attempt) {
	if a.tool == nil || a.tool.Key == "" {
		return
	}
	d := w.dice("wake " + a.call)
	w.after(d.span(12*time.Second, pick(d, 30*time.Second, 5*time.Minute)), func() {
		w.tell("%s wakes", a)
		w.saw("fault", "late attempt")
		woken := *a
		woken.late = true
		w.call(&woken)
	}).passive = true
}

// call runs the activity. Simulated time replaces the real time that it is given
// and that it measures.
func (w *world) call(a *attempt) json.RawMessage {
	const ample = plan.Duration(10 * time.Minute)
	w.current = a
	defer func() { w.current = nil }()
	if a.tool != nil {
		in := *a.tool
		in.Timeout = ample
		out := decode[wire.ToolOutput](must(w.invoke(wire.CallTool, in)))
		out.Elapsed, a.worked, a.outcome = plan.Duration(a.elapsed), out.Outcome == tool.OK, string(out.Outcome)
		if a.held = out.Earlier != nil; a.held {
			out.Earlier.At, out.Error = epoch, "it was not sent, because of an earlier write"
		} else if out.Repeats != nil {
			out.Repeats.At = epoch
		}
		return encode(out)
	}
	in := *a.model
	in.Timeout = ample
	out := decode[wire.ModelOutput](must(w.invoke(wire.CallModel, in)))
	out.Elapsed, a.worked, a.outcome = plan.Duration(a.elapsed), out.Outcome == wire.ModelOK, string(out.Outcome)
	out.Error = anyPort.ReplaceAllString(out.Error, "the endpoint")
	return encode(out)
}

// recall takes back a write that no worker has begun, as Temporal does. Any other runs to its end.
func (w *world) recall(a *attempt, resolve resolver) {
	if !a.began.IsZero() {
		return
	}
	w.tell("%s is taken back", a)
	w.saw("write", "taken back unsent")
	w.drop(a.next)
	w.attempts = slices.DeleteFunc(w.attempts, func(other *attempt) bool { return other == a })
	w.post(a.run, a.ex, func() { resolve(nil, temporal.NewCanceledError()) })
}

// interrupt ends an attempt that the workflow no longer waits for.
func (w *world) interrupt(a *attempt, resolve resolver) {
	w.tell("%s is interrupted", a)
	if a.ex.isClosed() || a.tool != nil && isWrite(a.tool.Tool) {
		w.breach("P2", "a call in flight is not awaited", "%s", a)
	}
	w.drop(a.next)
	a.inFlight, a.worked, a.lost = false, false, true
	resolve(nil, temporal.NewCanceledError())
}
