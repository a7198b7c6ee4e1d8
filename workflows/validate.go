package workflows

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/quorum"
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
	vote   quorum.Vote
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
	}
	var valid personInput
	if name == SignalAnswer {
		valid, err = readAnswer(data)
	} else if valid, err = readDecision(name, data); err != nil {
		err = fmt.Errorf("malformed: %w", err)
	}
	if err == nil {
		err = in.match(&valid)
	}
	return valid, err
}

// match finds the gate or the question that a message is for, and says why it cannot count there, if so.
func (in inbox) match(m *personInput) error {
	var challenge string
	if m.answer != nil {
		q, err := in.matchAnswer(m.answer)
		if err != nil {
			return err
		}
		challenge = q.Challenge
	} else {
		if in.stopping() {
			return errors.New("the run has ended")
		}
		g, err := in.Shared.Match(*m.decision, gate.Running{Version: in.current().Number, Busy: in.PlannerTask != nil || !in.asleep})
		if err != nil {
			return err
		}
		m.decision.Version, m.run, challenge = g.Version, g.Run, g.Challenge
	}
	switch was := &m.vote.Statement.Challenge; {
	case m.vote.Proof == "":
		needs, _ := ballotBox(in).ballot(*m)
		return in.quorum(needs).Admit(m.vote.Person, false)
	case challenge == "" || *was != "" && *was != challenge:
		return errors.New("the proof does not match any approval or question that the run is waiting for now")
	default:
		*was = challenge
	}
	return nil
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

func voteOf(statement proof.Statement, signed string) quorum.Vote {
	return quorum.Vote{Person: wire.Person{Name: statement.By}, Statement: statement, Proof: signed}
}

func readDecision(name string, data json.RawMessage) (m personInput, err error) {
	var d gate.Decision
	switch name {
	case SignalApprove:
		var a Approve
		err = decodeStrict(data, &a, "version, digest, by, except, include, proof")
		d, m.vote = gate.Decision{Version: a.Version, Digest: a.Digest, By: a.By, Except: a.Except, Include: a.Include}, voteOf(a.statement(""), a.Proof)
	case SignalReject:
		var j Reject
		err = decodeStrict(data, &j, "version, by, feedback, proof")
		d, m.vote = gate.Decision{Version: j.Version, By: j.By, Feedback: strings.TrimSpace(j.Feedback)}, voteOf(j.statement(""), j.Proof)
	default:
		var e Edit
		err = decodeStrict(data, &e, "version, by, plan, proof")
		d, m.vote = gate.Decision{Version: e.Version, By: e.By, Plan: e.Plan}, voteOf(e.statement(""), e.Proof)
	}
	if m.decision = &d; err != nil {
		return m, fmt.Errorf(`%w; send an object such as {"version": 1, "by": "ops"}`, err)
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
	return m, err
}

func readAnswer(data json.RawMessage) (personInput, error) {
	var a Answer
	if err := decodeStrict(data, &a, "question, answer, result, by, proof"); err != nil {
		return personInput{}, fmt.Errorf(`malformed: %w; send an object such as {"question": "ID", "answer": "yes"}`, err)
	}
	if string(a.Result) == "null" {
		a.Result = nil
	}
	return personInput{answer: &a, vote: voteOf(a.statement(""), a.Proof)}, nil
}

// matchAnswer also spells an answer as its question's option does.
func (in inbox) matchAnswer(a *Answer) (*openQuestion, error) {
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
		return nil, errors.New("malformed: a result is allowed only with the answer done, to a question about whether a write happened")
	}
	return q, nil
}
