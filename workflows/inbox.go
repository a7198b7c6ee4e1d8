package workflows

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

const maxIgnored = 50

var (
	// personSignals are each both a signal and an update.
	personSignals = []string{SignalReject, SignalEdit, SignalApprove, SignalAnswer}
	// signalOrder is the order in which signals that came together are handled.
	// Temporal does not keep the order between names, so the cautious order is taken:
	// a rejection before an approval, and a pause after the signals that would end it.
	signalOrder = slices.Concat(personSignals, []string{signalReply, signalMessage, SignalPause})
)

// An inbox handles a run's queries, updates and signals.
type inbox struct{ *execution }

// listen registers the handlers.
func (in inbox) listen(ctx workflow.Context) error {
	report := reporter(in)
	errs := []error{
		workflow.SetQueryHandlerWithOptions(ctx, QueryStatus, func(page *Page) (*Status, error) { return report.status(page), nil },
			workflow.QueryHandlerOptions{Description: "Where the run stands."}),
		workflow.SetQueryHandlerWithOptions(ctx, QueryPlan, report.queryPlan,
			workflow.QueryHandlerOptions{Description: `A version of the plan: the newest, or {"version": N}.`}),
		workflow.SetQueryHandler(ctx, wire.QueryCheckpoint, report.checkpoint),
	}
	for _, name := range personSignals {
		workflow.GetSignalChannel(ctx, name)
		errs = append(errs, workflow.SetUpdateHandlerWithOptions(ctx, name,
			func(ctx workflow.Context, payload converter.RawValue) (*Accepted, error) {
				return in.update(ctx, name, payload)
			},
			workflow.UpdateHandlerOptions{Validator: func(payload converter.RawValue) error {
				_, err := in.validate(name, payload)
				return refusal(err)
			}}))
	}
	in.handleSignals(ctx)
	return errors.Join(errs...)
}

// handleSignals handles signals as they come.
func (in inbox) handleSignals(ctx workflow.Context) {
	workflow.Go(ctx, func(ctx workflow.Context) {
		for workflow.Await(ctx, func() bool { return len(workflow.GetUnhandledSignalNames(ctx)) > 0 }) == nil {
			in.drain(ctx)
		}
	})
}

// drain handles every signal that has come. It never yields. Signals are taken raw, because
// the SDK would silently drop a malformed one, or read it as an empty one, which is a bare approval.
func (in inbox) drain(ctx workflow.Context) {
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
			if err := in.signal(ctx, name, payload); err != nil {
				in.ignore(ctx, name, err.Error())
			}
		}
	}
}

func (in inbox) signal(ctx workflow.Context, name string, payload converter.RawValue) error {
	var m message
	var got reply
	switch data := payload.Payload().GetData(); {
	case name == signalMessage && in.Root == "" && json.Unmarshal(data, &m) == nil && m.complete():
		coordinator(in).handleSignal(ctx, m)
	case name == signalReply && in.Root != "" && json.Unmarshal(data, &got) == nil:
		link(in).receive(got)
	case name == SignalPause:
		return pauser(in).handleSignal(ctx, payload)
	default:
		valid, err := in.validate(name, payload)
		if err != nil {
			return err
		}
		coordinator(in).accept(ctx, valid)
	}
	return nil
}

// Accepted is the result of an update that took effect.
type Accepted struct {
	// Version is the version that was approved or rejected, or that an edit made.
	Version int `json:"version,omitempty"`
}

func (in inbox) update(ctx workflow.Context, name string, payload converter.RawValue) (*Accepted, error) {
	in.drain(ctx)
	valid, err := in.validate(name, payload)
	if err != nil {
		return nil, refusal(err)
	}
	coordinator(in).accept(ctx, valid)
	if valid.decision == nil {
		return &Accepted{}, nil
	}
	if name != SignalEdit {
		return &Accepted{Version: valid.decision.Version}, nil
	}
	edit := in.Shared.Editing
	edit.Refusal = new("")
	uncanceled, _ := workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(uncanceled, func() bool { return in.Shared.Editing != edit })
	// The main loop may be waiting for this handler to end before it continues as new.
	in.wake()
	if *edit.Refusal != "" {
		return nil, refusal(errors.New(*edit.Refusal))
	}
	if g := in.Shared.GateOf(edit.Run); g != nil {
		return &Accepted{Version: g.Version}, nil
	}
	// Its gate opens once its reads have run.
	return &Accepted{Version: in.Shared.LastVersion}, nil
}

// ignore lists a signal that changed nothing, so that its sender can find out why.
func (in inbox) ignore(ctx workflow.Context, signal, reason string) {
	list := append(in.Shared.Ignored, Ignored{Signal: clip.To(signal, 100), Reason: clip.To(reason, schedule.MaxErrorBytes), At: workflow.Now(ctx)})
	in.Shared.Ignored = list[max(0, len(list)-maxIgnored):]
	in.wake()
}
