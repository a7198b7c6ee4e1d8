package audit_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/sdk/client"
)

// A doctor changes a copy of a recorded run. It finds events by what their payloads
// say, so that the histories can be recorded anew.
type doctor struct {
	t         *testing.T
	histories []*historypb.History
}

type event = historypb.HistoryEvent

func doctored(t *testing.T, name string) *doctor {
	d := &doctor{t: t}
	for _, path := range recorded(t, name) {
		data, err := os.ReadFile(path)
		d.must(err)
		text, err := gzip.NewReader(bytes.NewReader(data))
		d.must(err)
		h, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
		d.must(err)
		d.histories = append(d.histories, h)
	}
	return d
}

func (d *doctor) must(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *doctor) files() (paths []string) {
	folder := d.t.TempDir()
	for i, h := range d.histories {
		data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(h)
		d.must(err)
		paths = append(paths, filepath.Join(folder, fmt.Sprintf("%d.json", i)))
		d.must(os.WriteFile(paths[i], data, 0o600))
	}
	return paths
}

// payloadOf returns an event's payload, and a label for what it is.
func payloadOf(e *event) (label string, payload *commonpb.Payload) {
	marker := e.GetMarkerRecordedEventAttributes()
	update := e.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput()
	signal, scheduled := e.GetWorkflowExecutionSignaledEventAttributes(), e.GetActivityTaskScheduledEventAttributes()
	var about struct{ ActivityType string }
	if data := marker.GetDetails()["data"].GetPayloads(); len(data) > 0 {
		_ = json.Unmarshal(data[0].GetData(), &about) // Only a local activity has a type.
	}
	for _, candidate := range []struct {
		label    string
		payloads *commonpb.Payloads
	}{
		{"input", e.GetWorkflowExecutionStartedEventAttributes().GetInput()},
		{about.ActivityType, marker.GetDetails()["result"]},
		{"record", marker.GetDetails()["data"]},
		{strings.Replace(scheduled.GetActivityType().GetName(), wire.SendWrite, wire.CallTool, 1), scheduled.GetInput()},
		{"outcome", e.GetActivityTaskCompletedEventAttributes().GetResult()},
		{signal.GetSignalName(), signal.GetInput()},
		{update.GetName(), update.GetArgs()},
		{"status", e.GetWorkflowExecutionCompletedEventAttributes().GetResult()},
		{"handover", e.GetWorkflowExecutionContinuedAsNewEventAttributes().GetInput()},
	} {
		if len(candidate.payloads.GetPayloads()) > 0 {
			return candidate.label, candidate.payloads.GetPayloads()[0]
		}
	}
	return "", nil
}

// all returns the events with a label whose payloads hold every one of the texts.
func (d *doctor) all(label string, texts ...string) (found []*event) {
	d.t.Helper()
	for _, h := range d.histories {
		for _, e := range h.Events {
			own, payload := payloadOf(e)
			if own == label && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(payload.GetData()), text) }) {
				found = append(found, e)
			}
		}
	}
	if len(found) == 0 {
		d.t.Fatalf("no %s holds %q", label, texts)
	}
	return found
}

func (d *doctor) first(label string, texts ...string) *event {
	d.t.Helper()
	return d.all(label, texts...)[0]
}

func (d *doctor) last(label string, texts ...string) *event {
	d.t.Helper()
	found := d.all(label, texts...)
	return found[len(found)-1]
}

func (d *doctor) call(step string) *event {
	d.t.Helper()
	return d.first(wire.CallTool, `"step":"`+step+`"`)
}

// outcomeOf returns the event that completed a call.
func (d *doctor) outcomeOf(call *event) *event {
	for _, h := range d.histories {
		for _, e := range h.Events {
			if e.GetActivityTaskCompletedEventAttributes().GetScheduledEventId() == call.EventId && slices.Contains(h.Events, call) {
				return e
			}
		}
	}
	d.t.Fatalf("event %d has no outcome", call.EventId)
	return nil
}

func (d *doctor) write(e *event, text string) {
	_, payload := payloadOf(e)
	payload.Data = []byte(text)
}

func (d *doctor) replace(e *event, old, text string) {
	d.t.Helper()
	_, payload := payloadOf(e)
	if !bytes.Contains(payload.Data, []byte(old)) {
		d.t.Fatalf("event %d does not hold %s: %s", e.EventId, old, payload.Data)
	}
	payload.Data = bytes.ReplaceAll(payload.Data, []byte(old), []byte(text))
}

// change decodes a payload, lets fn change it, and writes it back.
func change[T any](d *doctor, e *event, fn func(*T)) {
	d.t.Helper()
	var value T
	_, payload := payloadOf(e)
	d.must(json.Unmarshal(payload.Data, &value))
	fn(&value)
	data, err := json.Marshal(value)
	d.must(err)
	payload.Data = data
}

// erase leaves an event that means nothing in place of one, so that no gap shows.
func (d *doctor) erase(events ...*event) {
	for _, e := range events {
		e.Attributes = &historypb.HistoryEvent_TimerFiredEventAttributes{TimerFiredEventAttributes: &historypb.TimerFiredEventAttributes{}}
	}
}

// timeOut makes a call one that Temporal gave up on.
func (d *doctor) timeOut(call *event) {
	d.outcomeOf(call).Attributes = &historypb.HistoryEvent_ActivityTaskTimedOutEventAttributes{
		ActivityTaskTimedOutEventAttributes: &historypb.ActivityTaskTimedOutEventAttributes{ScheduledEventId: call.EventId},
	}
}

// swap exchanges two events' places.
func (d *doctor) swap(a, b *event) { a.Attributes, b.Attributes = b.Attributes, a.Attributes }

// before returns the event just before e.
func (d *doctor) before(e *event) *event {
	for _, h := range d.histories {
		if i := slices.Index(h.Events, e); i > 0 {
			return h.Events[i-1]
		}
	}
	return nil
}

func (d *doctor) setup(fn func(*wire.Setup)) {
	for _, e := range d.all(wire.LoadSetup) {
		change(d, e, func(s *wire.Packed[wire.Setup]) { fn(&s.Value) })
	}
}

func (d *doctor) limits(fn func(*plan.Limits)) { d.setup(func(s *wire.Setup) { fn(&s.Limits) }) }

func (d *doctor) tool(name string, fn func(*plan.Tool)) {
	d.setup(func(s *wire.Setup) {
		tool := s.Tools[name]
		fn(&tool)
		s.Tools[name] = tool
	})
}

// replan changes the plan of a Check verdict, and its digest wherever that is named.
func (d *doctor) replan(check *event, fn func(*wire.Verdict)) {
	change(d, check, func(v *wire.Packed[wire.Verdict]) {
		old := v.Value.Digest
		fn(&v.Value)
		v.Value.Digest = v.Value.Plan.Digest()
		for _, h := range d.histories {
			for _, e := range h.Events {
				if _, payload := payloadOf(e); payload != nil {
					payload.Data = bytes.ReplaceAll(payload.Data, []byte(old), []byte(v.Value.Digest))
				}
			}
		}
	})
}

// gate returns the record of a version's gate, in the last run that has one.
func (d *doctor) gate(version int) *event {
	d.t.Helper()
	return d.last("record", fmt.Sprintf(`"record":"gate","version":%d,`, version))
}

// shown changes the change set of a version's gate.
func (d *doctor) shown(version int, fn func(*changeset.Set)) {
	d.t.Helper()
	change(d, d.gate(version), func(r *wire.Record) {
		set, err := changeset.Decode(r.Changes.JSON)
		d.must(err)
		fn(&set)
		r.Changes.JSON, err = json.Marshal(set)
		d.must(err)
	})
}

// shownCall changes one call of a version's gate.
func (d *doctor) shownCall(version int, id string, fn func(*changeset.Call)) {
	d.t.Helper()
	d.shown(version, func(set *changeset.Set) {
		i := slices.IndexFunc(set.Calls, func(c changeset.Call) bool { return c.ID == id })
		if i < 0 {
			d.t.Fatalf("version %d has no call %s", version, id)
		}
		fn(&set.Calls[i])
	})
}

// except has the approval of a version leave calls out.
func (d *doctor) except(version int, ids ...string) {
	d.t.Helper()
	number := fmt.Sprintf(`"version":%d,`, version)
	change(d, d.last("approve", number), func(a *workflows.Approve) { a.Except = ids })
	change(d, d.last("record", approval, number), func(r *wire.Record) { r.Except = ids })
}

// repeats has the worker say that a step's write equalled one of another run.
func (d *doctor) repeats(step string) {
	change(d, d.outcomeOf(d.call(step)), func(out *wire.ToolOutput) { out.Repeats = &changeset.Earlier{Run: "other", Step: "pay", Key: "k"} })
}

func (d *doctor) keyOf(call *event) (key string) {
	change(d, call, func(in *wire.ToolInput) { key = in.Key })
	return key
}
