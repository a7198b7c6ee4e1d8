package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/converter"
)

const (
	maxSignalBytes   = wire.MaxInlineBytes
	maxFeedbackBytes = 8 << 10
	maxByBytes       = 200
)

// A personInput is a signal or an update that has passed validation: a decision or an answer.
type personInput struct {
	decision *gate.Decision
	// run is the child that the decision is for.
	run    string
	answer *Answer
}

// validate reads a signal or an update, and says why it would change nothing, if so. It changes nothing itself.
func (in inbox) validate(name string, payload converter.RawValue) (personInput, error) {
	if !slices.Contains(personSignals, name) {
		return personInput{}, errors.New("there is no such signal: use approve, reject, edit or answer")
	}
	data, err := payloadJSON(name, payload)
	switch {
	case err != nil:
		return personInput{}, err
	case in.Root != "":
		return personInput{}, fmt.Errorf("this is a child run: send it to %s", in.Root)
	case name == SignalAnswer:
		answer, err := in.validateAnswer(data)
		return personInput{answer: answer}, err
	}
	d, err := readDecision(name, data)
	if err != nil {
		return personInput{}, fmt.Errorf("malformed: %w", err)
	}
	if in.stopping() {
		return personInput{}, errors.New("the run has ended")
	}
	g, err := in.Shared.Match(d, gate.Running{Version: in.current().Number, Busy: in.PlannerTask != nil || !in.asleep})
	if err != nil {
		return personInput{}, err
	}
	d.Version = g.Version
	return personInput{decision: &d, run: g.Run}, nil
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

func readDecision(name string, data json.RawMessage) (d gate.Decision, err error) {
	switch name {
	case SignalApprove:
		var a Approve
		err = decodeStrict(data, &a, "version, digest, by, except, include")
		d = gate.Decision{Version: a.Version, Digest: a.Digest, By: a.By, Except: a.Except, Include: a.Include}
	case SignalReject:
		var j Reject
		err = decodeStrict(data, &j, "version, by, feedback")
		d = gate.Decision{Version: j.Version, By: j.By, Feedback: strings.TrimSpace(j.Feedback)}
	default:
		var e Edit
		err = decodeStrict(data, &e, "version, by, plan")
		d = gate.Decision{Version: e.Version, By: e.By, Plan: e.Plan}
	}
	if err != nil {
		return d, fmt.Errorf(`%w; send an object such as {"version": 1, "by": "ops"}`, err)
	}
	// An empty version or digest is a script's unset variable, not a bare approval.
	var given struct{ Version, Digest json.RawMessage }
	_ = json.Unmarshal(data, &given)
	d.Kind = name
	switch {
	case given.Version != nil && d.Version < 1:
		err = errors.New("version must be 1 or more")
	case given.Digest != nil && d.Digest == "" && d.Version == 0:
		err = errors.New("digest is empty")
	case name == SignalEdit && (d.Plan == nil || string(d.Plan) == "null"):
		err = errors.New("an edit needs a plan")
	case len(d.Feedback) > maxFeedbackBytes:
		err = fmt.Errorf("feedback is over the limit of %d bytes", maxFeedbackBytes)
	case len(d.By) > maxByBytes:
		err = fmt.Errorf("by is over the limit of %d bytes", maxByBytes)
	}
	return d, err
}

func (in inbox) validateAnswer(data json.RawMessage) (*Answer, error) {
	var a Answer
	if err := decodeStrict(data, &a, "question, answer, result, by"); err != nil {
		return nil, fmt.Errorf(`malformed: %w; send an object such as {"question": "ID", "answer": "yes"}`, err)
	}
	if string(a.Result) == "null" {
		a.Result = nil
	}
	q := in.Shared.question(a.Question)
	if q == nil || in.stopping() {
		open := "no question is open"
		if len(in.Shared.Questions) > 0 {
			open = in.Shared.Questions[0].ID + " is"
		}
		return nil, fmt.Errorf("question %q is not open; %s", clip.To(a.Question, 100), open)
	}
	a.Answer = strings.TrimSpace(a.Answer)
	choice := slices.Index(q.Options, a.Answer)
	if choice < 0 {
		choice = slices.IndexFunc(q.Options, func(option string) bool { return strings.EqualFold(option, a.Answer) })
	}
	switch {
	case a.Answer == "":
		return nil, errors.New("malformed: the answer is empty")
	case len(a.By) > maxByBytes:
		return nil, fmt.Errorf("malformed: by is over the limit of %d bytes", maxByBytes)
	case choice >= 0:
		a.Answer = q.Options[choice]
	case len(q.Options) > 0:
		return nil, fmt.Errorf("%q is not an answer to %s: choose one of %s", clip.To(a.Answer, 100), q.ID, strings.Join(q.Options, ", "))
	}
	if a.Result != nil && (q.Kind != QuestionUnknownOutcome || a.Answer != "done") {
		return nil, errors.New("malformed: a result goes only with the answer done to an unknown outcome")
	}
	return &a, nil
}
