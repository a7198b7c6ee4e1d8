package audit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/plan"
)

// The bounds past which a run ignores what it is told.
const (
	maxFeedback      = 5
	maxFeedbackBytes = 8 << 10
	maxByBytes       = 200
)

const (
	signalApprove = "approve"
	signalReject  = "reject"
	signalEdit    = "edit"
	signalAnswer  = "answer"

	askConfirm = "confirm"
	askOutcome = "unknown_outcome"
	askUser    = "ask"
)

// An inbox holds what people told a root run, for itself and for its children. A
// message is kept only at a gate or a question that was open when it came.
type inbox struct {
	gates     []*gate
	questions []*question
	edits     []*message
	answers   []*answer
	// pastFirstGate is true once a message that names no version can no longer count.
	pastFirstGate bool
}

type gate struct {
	wire.Record
	opened time.Time
	first  bool
	// revisable is true if a rejection with feedback surely counts at it.
	revisable bool
	messages  []*message
}

type question struct {
	wire.Record
	messages []*message
	answered bool
}

// A message is a well-formed signal or accepted update.
type message struct {
	name  string
	event history.Event

	Version  int             `json:"version"`
	Digest   string          `json:"digest"`
	By       string          `json:"by"`
	Except   []string        `json:"except"`
	Include  []string        `json:"include"`
	Feedback string          `json:"feedback"`
	Plan     json.RawMessage `json:"plan"`
	Question string          `json:"question"`
	Answer   string          `json:"answer"`
	Result   json.RawMessage `json:"result"`
	Proof    string          `json:"proof"`
}

// An answer is the workflow's record of one, together with the signal or update that confirms it.
type answer struct {
	wire.Record
	*Approval
}

var messageKeys = map[string][]string{
	signalApprove: {"version", "digest", "by", "except", "include", "proof"},
	signalReject:  {"version", "by", "feedback", "proof"},
	signalEdit:    {"version", "by", "plan", "proof"},
	signalAnswer:  {"question", "answer", "result", "by", "proof"},
}

// parseMessage returns nil for a message that is malformed.
func parseMessage(e history.Event) *message {
	msg := &message{name: e.Name, event: e}
	allowed, known := messageKeys[e.Name]
	if !known || e.Opaque {
		return nil
	}
	var fields map[string]json.RawMessage
	if e.Data != nil && (json.Unmarshal(e.Data, &fields) != nil || json.Unmarshal(e.Data, msg) != nil) {
		return nil
	}
	for key := range fields {
		switch key = strings.ToLower(key); {
		case !slices.Contains(allowed, key),
			// An empty version or digest is a script's unset variable, not a bare message.
			key == "version" && msg.Version < 1,
			key == "digest" && msg.Digest == "" && msg.Version == 0:
			return nil
		}
	}
	if msg.Feedback = strings.TrimSpace(msg.Feedback); len(msg.By) > maxByBytes || len(msg.Feedback) > maxFeedbackBytes {
		return nil
	}
	return msg
}

func (msg *message) approval() *Approval {
	via := "signal"
	if msg.event.Kind == history.Update {
		via = "update"
	}
	return &Approval{How: wire.ByPerson, By: msg.By, Identity: msg.event.Identity, Via: via, At: msg.event.Time}
}

func (box *inbox) open(r wire.Record, at time.Time, revisable bool) {
	box.gates = append(box.gates, &gate{Record: r, opened: at, first: !box.pastFirstGate, revisable: revisable && r.Run == ""})
	box.pastFirstGate = true
}

// last returns the gate that last opened on a version, by a time.
func (box *inbox) last(version int, by time.Time) *gate {
	for _, g := range slices.Backward(box.gates) {
		if g.Version == version && !g.opened.After(by) {
			return g
		}
	}
	return nil
}

func (box *inbox) question(id string) *question {
	for _, q := range slices.Backward(box.questions) {
		if q.Question == id {
			return q
		}
	}
	return nil
}

func (w *walker) receive(e history.Event) {
	msg, box := parseMessage(e), w.inbox
	if msg == nil {
		return
	}
	if msg.name == signalAnswer {
		if q := box.question(msg.Question); q != nil {
			q.messages = append(q.messages, msg)
		}
		return
	}
	g := box.last(msg.Version, e.At)
	if msg.Version == 0 {
		// A digest alone means the first gate that had it.
		g = nil
		if i := slices.IndexFunc(box.gates, func(g *gate) bool { return g.first && msg.Digest == "" || g.Digest == msg.Digest }); i >= 0 {
			g, msg.Version = box.gates[i], box.gates[i].Version
		}
	}
	if msg.name == signalEdit {
		box.edits = append(box.edits, msg)
	}
	if g != nil && (msg.Digest == "" || msg.Digest == g.Digest) {
		g.messages = append(g.messages, msg)
	}
}

// visibleInboxes returns the inboxes whose messages may have reached this run. A child lives
// through a reset of its root, and so hears from more than one.
func (w *walker) visibleInboxes() []*inbox {
	if w.self == "" {
		return []*inbox{w.inbox}
	}
	return w.inboxes
}

func (w *walker) wasEdited(version int) bool {
	return slices.ContainsFunc(w.visibleInboxes(), func(box *inbox) bool {
		return slices.ContainsFunc(box.edits, func(msg *message) bool { return msg.Version == version && !msg.event.At.After(w.event.At) })
	})
}

// answered checks the record of an answer against what people really said.
func (w *walker) answered(r wire.Record) {
	promise := Approved
	if r.Kind == askOutcome {
		promise = Once
	}
	if r.How == wire.ByAuto {
		if approval := w.autoApproval(); approval != nil && r.Kind == askConfirm {
			w.apply(&answer{r, approval})
		} else {
			w.unsupported(promise, "answer", "the %s question of step %s is recorded as answered by auto-approval, which does not cover it", excerpt(r.Kind), excerpt(r.Step))
		}
		return
	}
	if q := w.inbox.question(r.Question); q != nil && !q.answered && q.Kind == r.Kind && q.Step == r.Step && q.Run == r.Run {
		votes := newTally(r)
		for _, msg := range q.messages {
			sender, groups, genuine := w.sender(msg, q.Challenge)
			same := strings.EqualFold(strings.TrimSpace(msg.Answer), r.Answer) && sameJSON(orNull(msg.Result), orNull(r.Result.JSON))
			if !genuine || !same || !votes.add(msg, sender, groups) || !votes.complete() {
				continue
			}
			a := &answer{r, votes.approval(r, w.parties)}
			q.answered, w.inbox.answers = true, append(w.inbox.answers, a)
			if r.Run == "" {
				w.apply(a)
			}
			return
		}
	}
	w.unsupported(promise, "answer", "question %s is recorded as answered %q, but no signal or update said so while it was open", excerpt(r.Question), excerpt(r.Answer))
}

// answersFor returns a child's answers, in order.
func (a *auditor) answersFor(child string) []*answer {
	var all []*answer
	seen := map[string]bool{}
	for _, box := range a.inboxes {
		for _, given := range box.answers {
			if given.Run == child && !seen[given.Question] {
				all, seen[given.Question] = append(all, given), true
			}
		}
	}
	slices.SortStableFunc(all, func(x, y *answer) int { return x.At.Compare(y.At) })
	return all
}

func orNull(data json.RawMessage) json.RawMessage {
	if len(data) == 0 {
		return json.RawMessage("null")
	}
	return data
}

func sameJSON(a, b json.RawMessage) bool {
	a, errA := plan.Canonical(a)
	b, errB := plan.Canonical(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
