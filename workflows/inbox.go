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
	var signed string
	switch data := payload.Payload().GetData(); {
	case name == signalMessage && in.Root == "" && json.Unmarshal(data, &m) == nil && m.complete():
		coordinator(in).handleSignal(ctx, m)
	case name == signalReply && in.Root != "" && json.Unmarshal(data, &got) == nil:
		link(in).receive(got)
	case name == SignalPause:
		return pauser(in).handleSignal(ctx, payload)
	case name == SignalRequester && json.Unmarshal(data, &signed) == nil && len(in.requestProofs) < maxIgnored:
		in.requestProofs = append(in.requestProofs, signed)
	default:
		return in.personSignal(ctx, name, payload)
	}
	return nil
}

func (in inbox) personSignal(ctx workflow.Context, name string, payload converter.RawValue) error {
	valid, err := in.validate(name, payload)
	if err != nil {
		return err
	}
	if valid.vote.Proof == "" && !in.proofs.busy() {
		_, err = ballotBox(in).cast(ctx, valid, in.Setup.People)
		return err
	}
	cast := ballotBox(in).enqueue(valid)
	workflow.Go(in.base, func(ctx workflow.Context) {
		if _, err := cast(ctx); err != nil {
			in.ignore(ctx, name, err.Error())
		}
	})
	return nil
}

// Accepted is the result of an update that counted.
type Accepted struct {
	// Version is the version that was approved or rejected, or that an edit made.
	Version int `json:"version,omitempty"`
	// By is the name that the update was recorded under.
	By Person `json:"by"`
	// Needs is set if the gate or the question still waits for others.
	Needs []Need `json:"needs,omitempty"`
}

func (in inbox) update(ctx workflow.Context, name string, payload converter.RawValue) (*Accepted, error) {
	in.drain(ctx)
	valid, err := in.validate(name, payload)
	if err != nil {
		return nil, refusal(err)
	}
	uncanceled, _ := workflow.NewDisconnectedContext(ctx)
	var accepted *Accepted
	if valid.vote.Proof == "" && !in.proofs.busy() {
		accepted, err = ballotBox(in).cast(ctx, valid, in.Setup.People)
	} else {
		accepted, err = ballotBox(in).enqueue(valid)(uncanceled)
	}
	if err != nil || name != SignalEdit {
		return accepted, refusal(err)
	}
	edit := in.Shared.Editing
	edit.Refusal = new("")
	_ = workflow.Await(uncanceled, func() bool { return in.Shared.Editing != edit })
	// The main loop may be waiting for this handler to end before it continues as new.
	in.wake()
	if *edit.Refusal != "" {
		return nil, refusal(errors.New(*edit.Refusal))
	}
	// Its gate may open only once its reads have run.
	accepted.Version = in.Shared.LastVersion
	if g := in.Shared.GateOf(edit.Run); g != nil {
		accepted.Version = g.Version
	}
	return accepted, nil
}

// ignore lists a signal that changed nothing, so that its sender can find out why.
func (in inbox) ignore(ctx workflow.Context, signal, reason string) {
	list := append(in.Shared.Ignored, Ignored{Signal: clip.To(signal, 100), Reason: clip.To(reason, schedule.MaxErrorBytes), At: workflow.Now(ctx)})
	in.Shared.Ignored = list[max(0, len(list)-maxIgnored):]
	in.wake()
}
