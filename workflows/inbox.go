package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

const maxIgnored = 50

// signalOrder is the order in which signals that came together are handled.
// Temporal does not keep the order between names, so the cautious order is taken:
// a rejection before an approval, and a pause after the words that would end it.
var signalOrder = []string{SignalReject, SignalEdit, SignalApprove, SignalAnswer, signalReceipt, signalNote, SignalPause}

// listen registers the run's queries, updates and signals.
func (r *run) listen(ctx workflow.Context) error {
	errs := []error{
		workflow.SetQueryHandlerWithOptions(ctx, QueryStatus, func(page *Page) (*Status, error) { return r.status(page), nil },
			workflow.QueryHandlerOptions{Description: "Where the run stands."}),
		workflow.SetQueryHandlerWithOptions(ctx, QueryPlan, r.queryPlan,
			workflow.QueryHandlerOptions{Description: `A version of the plan: the newest, or {"version": N}.`}),
		workflow.SetQueryHandler(ctx, wire.QueryCheckpoint, r.checkpoint),
	}
	for _, name := range signalOrder[:4] {
		workflow.GetSignalChannel(ctx, name)
		errs = append(errs, workflow.SetUpdateHandlerWithOptions(ctx, name,
			func(ctx workflow.Context, payload converter.RawValue) (*Accepted, error) {
				return r.update(ctx, name, payload)
			},
			workflow.UpdateHandlerOptions{Validator: func(payload converter.RawValue) error {
				_, err := r.validate(name, payload)
				return refusal(err)
			}}))
	}
	r.hear(ctx)
	return errors.Join(errs...)
}

// hear handles signals as they come.
func (r *run) hear(ctx workflow.Context) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return len(workflow.GetUnhandledSignalNames(ctx)) > 0 }) == nil {
			r.drain(ctx)
		}
	})
}

// drain handles every signal that has come. It never yields. Signals are taken
// raw, because the SDK would drop a malformed one without a word, or read it as
// an empty one, which is a bare approval.
func (r *run) drain(ctx workflow.Context) {
	names := workflow.GetUnhandledSignalNames(ctx)
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(signalOrder, a), slices.Index(signalOrder, b)), cmp.Compare(a, b))
	})
	for _, name := range names {
		for {
			var payload converter.RawValue
			if !workflow.GetSignalChannel(ctx, name).ReceiveAsync(&payload) {
				break
			}
			r.signal(ctx, name, payload)
		}
	}
}

func (r *run) signal(ctx workflow.Context, name string, payload converter.RawValue) {
	var n note
	var got receipt
	switch data := payload.Payload().GetData(); {
	case name == signalNote && r.Root == "" && json.Unmarshal(data, &n) == nil:
		r.hearNote(ctx, n)
	case name == signalReceipt && r.Root != "" && json.Unmarshal(data, &got) == nil:
		r.hearReceipt(got)
	case name == SignalPause:
		if err := r.hearPause(ctx, payload); err != nil {
			r.ignore(ctx, name, err.Error())
		}
	default:
		if w, err := r.validate(name, payload); err != nil {
			r.ignore(ctx, name, err.Error())
		} else {
			r.accept(ctx, w)
		}
	}
}

// Accepted is the result of an update that took effect.
type Accepted struct {
	// Version is the version that was approved or rejected, or that an edit made.
	Version int `json:"version,omitempty"`
}

func (r *run) update(ctx workflow.Context, name string, payload converter.RawValue) (*Accepted, error) {
	r.drain(ctx)
	w, err := r.validate(name, payload)
	if err != nil {
		return nil, refusal(err)
	}
	r.accept(ctx, w)
	if w.Decision == nil {
		return &Accepted{}, nil
	}
	if name != SignalEdit {
		return &Accepted{Version: w.Decision.Version}, nil
	}
	e := r.Desk.Editing
	e.outcome = &editOutcome{}
	waiting, _ := workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(waiting, func() bool { return r.Desk.Editing != e })
	r.dirty = true
	if e.outcome.Refusal != "" {
		return nil, refusal(errors.New(e.outcome.Refusal))
	}
	if g := r.Desk.gate(func(g gate) bool { return g.Run == e.Run }); g != nil {
		return &Accepted{Version: g.Version}, nil
	}
	return &Accepted{}, nil
}

// accept takes a person's word, and passes it to the run that it is for.
func (r *run) accept(ctx workflow.Context, w word) {
	r.setPaused(ctx, false)
	if a := w.Answer; a != nil {
		q := *r.Desk.question(a.Question)
		record(ctx, "answer to "+q.ID, wire.Record{
			Record: wire.RecordAnswer, Question: q.ID, Kind: q.Kind, Step: q.Step, Run: q.Run,
			Answer: a.Answer, Result: wire.Inline(a.Result), How: wire.ByPerson, By: a.By,
		})
		r.reply(ctx, q.Run, receipt{Answer: a})
		r.Desk.show(note{Withdraw: q.ID})
	} else {
		if w.Decision.Signal == SignalEdit {
			r.Desk.Editing = &editing{Run: w.run}
		} else {
			r.Desk.gate(func(g gate) bool { return g.Run == w.run }).Decided = true
		}
		for _, v := range r.Desk.Others {
			if v.Number == w.Decision.Version && w.Decision.Signal == SignalApprove {
				v.Approval = &Approval{Kind: wire.ByPerson, By: w.Decision.By, At: workflow.Now(ctx)}
			}
		}
		r.reply(ctx, w.run, receipt{Decision: w.Decision})
	}
	r.dirty = true
}

func (r *run) ignore(ctx workflow.Context, signal, reason string) {
	list := append(r.Desk.Ignored, Ignored{Signal: clip.To(signal, 100), Reason: clip.To(reason, maxErrorBytes), At: workflow.Now(ctx)})
	r.Desk.Ignored, r.dirty = list[max(0, len(list)-maxIgnored):], true
}

func refusal(err error) error {
	if err == nil {
		return nil
	}
	return temporal.NewNonRetryableApplicationError(clip.To(fmt.Sprint(err), 16<<10), ErrorRefused, nil)
}
