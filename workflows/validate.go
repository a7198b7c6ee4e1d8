package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
)

const (
	maxSignalBytes   = wire.MaxInlineBytes
	maxFeedbackBytes = 8 << 10
	maxByBytes       = 200
)

// A word is a signal or an update that has passed validation.
type word struct {
	Decision *decision
	Answer   *Answer
	// run is the child that a decision is for.
	run string
}

// validate reads a signal or an update, and says why it would change nothing, if
// so. It changes nothing itself.
func (r *run) validate(name string, payload converter.RawValue) (word, error) {
	if !slices.Contains(signalOrder[:4], name) {
		return word{}, errors.New("there is no such signal: use approve, reject, edit or answer")
	}
	data, err := payloadJSON(name, payload)
	switch {
	case err != nil:
		return word{}, err
	case r.Root != "":
		return word{}, fmt.Errorf("this is a child run: send it to %s", r.Root)
	case name == SignalAnswer:
		return r.validateAnswer(data)
	}
	d, digest, err := readDecision(name, data)
	if err != nil {
		return word{}, fmt.Errorf("malformed: %w", err)
	}
	if r.stopping() {
		return word{}, errors.New("the run has ended")
	}
	g, err := r.gateFor(d, digest)
	switch {
	case err != nil:
		return word{}, err
	case g.Decided:
		return word{}, fmt.Errorf("version %d has already been approved or rejected", g.Version)
	case r.Desk.Editing != nil && (name == SignalEdit || r.Desk.Editing.Run == g.Run):
		return word{}, errors.New("an edit is being checked; look at the version that comes of it")
	case digest != "" && digest != g.Digest:
		return word{}, fmt.Errorf("the digest is not that of version %d, which is %s", g.Version, g.Digest)
	case d.Feedback != "" && g.NoFeedback != "":
		return word{}, errors.New(g.NoFeedback + ": edit the plan, or reject it without feedback")
	}
	d.Version = g.Version
	return word{Decision: &d, run: g.Run}, nil
}

func payloadJSON(name string, payload converter.RawValue) (json.RawMessage, error) {
	p := payload.Payload()
	switch encoding := string(p.GetMetadata()[converter.MetadataEncoding]); {
	case p == nil || encoding == converter.MetadataEncodingNil:
		return json.RawMessage("{}"), nil
	case encoding != converter.MetadataEncodingJSON:
		return nil, fmt.Errorf("malformed: the payload is %s; send plain JSON", clip.To(encoding, 50))
	case name != SignalEdit && len(p.GetData()) > maxSignalBytes:
		return nil, fmt.Errorf("malformed: the payload is %d bytes, over the limit of %d", len(p.GetData()), maxSignalBytes)
	case string(p.GetData()) == "null":
		return json.RawMessage("{}"), nil
	}
	return p.GetData(), nil
}

func readDecision(name string, data json.RawMessage) (d decision, digest string, err error) {
	switch name {
	case SignalApprove:
		var a Approve
		err = decodeStrict(data, &a, "version, digest, by")
		d, digest = decision{Version: a.Version, By: a.By}, a.Digest
	case SignalReject:
		var j Reject
		err = decodeStrict(data, &j, "version, by, feedback")
		d = decision{Version: j.Version, By: j.By, Feedback: strings.TrimSpace(j.Feedback)}
	default:
		var e Edit
		err = decodeStrict(data, &e, "version, by, plan")
		d = decision{Version: e.Version, By: e.By, Plan: e.Plan}
	}
	if err != nil {
		return d, "", fmt.Errorf(`%w; send an object such as {"version": 1, "by": "ops"}`, err)
	}
	// An empty version or digest is a script's unset variable, not a bare approval.
	var given struct{ Version, Digest json.RawMessage }
	_ = json.Unmarshal(data, &given)
	d.Signal = name
	switch {
	case given.Version != nil && d.Version < 1:
		err = errors.New("version must be 1 or more")
	case given.Digest != nil && digest == "" && d.Version == 0:
		err = errors.New("digest is empty")
	case name == SignalEdit && (d.Plan == nil || string(d.Plan) == "null"):
		err = errors.New("an edit needs a plan")
	case len(d.Feedback) > maxFeedbackBytes:
		err = fmt.Errorf("feedback is over the limit of %d bytes", maxFeedbackBytes)
	case len(d.By) > maxByBytes:
		err = fmt.Errorf("by is over the limit of %d bytes", maxByBytes)
	}
	return d, digest, err
}

// gateFor finds the gate that a decision means.
func (r *run) gateFor(d decision, digest string) (*gate, error) {
	g := r.Desk.gate(func(g gate) bool {
		switch {
		case d.Version != 0:
			return g.Version == d.Version
		case digest != "":
			return g.Digest == digest && !g.Twin
		}
		return g.First
	})
	if g != nil {
		return g, nil
	}
	// A person may also edit the steps to come of a version that is running.
	if v := r.current(); d.Signal == SignalEdit && d.Version == v.Number && v.Number != 0 {
		if r.Turn != nil || !r.resting {
			return nil, errors.New("the planner is at work on this version; send the edit again in a moment")
		}
		return &gate{Gate: Gate{Version: v.Number}}, nil
	}
	now := "no version is waiting"
	if open := r.openGate(); open != nil {
		now = fmt.Sprintf("version %d is waiting", open.Version)
	}
	switch {
	case d.Version > r.Desk.LastVersion:
		return nil, fmt.Errorf("early: there is no version %d yet, and %s", d.Version, now)
	case d.Version != 0:
		return nil, fmt.Errorf("version %d is not waiting for approval; %s", d.Version, now)
	case digest != "":
		return nil, fmt.Errorf("that digest does not single out a waiting version; %s", now)
	case len(r.Desk.Digests) == 0:
		return nil, errors.New("early: the first gate is not open yet")
	}
	return nil, fmt.Errorf("it names no version, which counts only at the run's first gate; %s", now)
}

func (r *run) validateAnswer(data json.RawMessage) (word, error) {
	var a Answer
	if err := decodeStrict(data, &a, "question, answer, result, by"); err != nil {
		return word{}, fmt.Errorf(`malformed: %w; send an object such as {"question": "ID", "answer": "yes"}`, err)
	}
	if string(a.Result) == "null" {
		a.Result = nil
	}
	q := r.Desk.question(a.Question)
	if q == nil || r.stopping() {
		open := "no question is open"
		if len(r.Desk.Questions) > 0 {
			open = r.Desk.Questions[0].ID + " is"
		}
		return word{}, fmt.Errorf("question %q is not open; %s", clip.To(a.Question, 100), open)
	}
	a.Answer = strings.TrimSpace(a.Answer)
	choice := slices.Index(q.Options, a.Answer)
	if choice < 0 {
		choice = slices.IndexFunc(q.Options, func(option string) bool { return strings.EqualFold(option, a.Answer) })
	}
	switch {
	case a.Answer == "":
		return word{}, errors.New("malformed: the answer is empty")
	case len(a.By) > maxByBytes:
		return word{}, fmt.Errorf("malformed: by is over the limit of %d bytes", maxByBytes)
	case choice >= 0:
		a.Answer = q.Options[choice]
	case len(q.Options) > 0:
		return word{}, fmt.Errorf("%q is not an answer to %s: choose one of %s", clip.To(a.Answer, 100), q.ID, strings.Join(q.Options, ", "))
	}
	if a.Result != nil && (q.Kind != QuestionUnknownOutcome || a.Answer != "done") {
		return word{}, errors.New("malformed: a result goes only with the answer done to an unknown outcome")
	}
	return word{Answer: &a}, nil
}
