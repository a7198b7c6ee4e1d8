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
	sayApprove = "approve"
	sayReject  = "reject"
	sayEdit    = "edit"
	sayAnswer  = "answer"

	askConfirm = "confirm"
	askOutcome = "unknown_outcome"
	askUser    = "ask"
)

// A desk holds what people told a root run, for itself and for its children. A
// word is kept only at a gate or a question that was open when it came.
type desk struct {
	gates     []*gate
	questions []*question
	edits     []*word
	answers   []*answer
	// bareSpent is true once a word that names no version can no longer count.
	bareSpent bool
}

type gate struct {
	wire.Record
	opened time.Time
	first  bool
	// revisable is true if a rejection with feedback surely counts at it.
	revisable bool
	words     []*word
}

type question struct {
	wire.Record
	words    []*word
	answered bool
}

// A word is a well-formed signal or accepted update.
type word struct {
	name  string
	event history.Event

	Version  *int            `json:"version"`
	Digest   *string         `json:"digest"`
	By       string          `json:"by"`
	Feedback string          `json:"feedback"`
	Plan     json.RawMessage `json:"plan"`
	Question string          `json:"question"`
	Answer   string          `json:"answer"`
	Result   json.RawMessage `json:"result"`
}

// An answer is one that a real word bears out.
type answer struct {
	wire.Record
	*Approval
}

var wordKeys = map[string][]string{
	sayApprove: {"version", "digest", "by"},
	sayReject:  {"version", "by", "feedback"},
	sayEdit:    {"version", "by", "plan"},
	sayAnswer:  {"question", "answer", "result", "by"},
}

// readWord returns nil for a message that is malformed.
func readWord(e history.Event) *word {
	w := &word{name: e.Name, event: e}
	allowed, known := wordKeys[e.Name]
	if !known || e.Opaque {
		return nil
	}
	var fields map[string]json.RawMessage
	if e.Data != nil && (json.Unmarshal(e.Data, &fields) != nil || json.Unmarshal(e.Data, w) != nil) {
		return nil
	}
	for key := range fields {
		switch key = strings.ToLower(key); {
		case !slices.Contains(allowed, key),
			// An empty version or digest is a script's unset variable, not a bare word.
			key == "version" && w.version() < 1,
			key == "digest" && w.digest() == "" && w.version() == 0:
			return nil
		}
	}
	if w.Feedback = strings.TrimSpace(w.Feedback); len(w.By) > maxByBytes || len(w.Feedback) > maxFeedbackBytes {
		return nil
	}
	return w
}

func (w *word) version() int {
	if w.Version == nil {
		return 0
	}
	return *w.Version
}

func (w *word) digest() string {
	if w.Digest == nil {
		return ""
	}
	return *w.Digest
}

func (w *word) approval() *Approval {
	via := "signal"
	if w.event.Kind == history.Update {
		via = "update"
	}
	return &Approval{How: wire.ByPerson, By: w.By, Identity: w.event.Identity, Via: via, At: w.event.Time}
}

func (d *desk) open(r wire.Record, at time.Time, revisable bool) {
	d.gates = append(d.gates, &gate{Record: r, opened: at, first: !d.bareSpent, revisable: revisable && r.Run == ""})
	d.bareSpent = true
}

// last returns the gate that last opened on a version, by a time.
func (d *desk) last(version int, by time.Time) *gate {
	for _, g := range slices.Backward(d.gates) {
		if g.Version == version && !g.opened.After(by) {
			return g
		}
	}
	return nil
}

func (d *desk) question(id string) *question {
	for _, q := range slices.Backward(d.questions) {
		if q.Question == id {
			return q
		}
	}
	return nil
}

func (w *walker) hear(e history.Event) {
	said, d := readWord(e), w.desk
	if said == nil {
		return
	}
	if said.name == sayAnswer {
		if q := d.question(said.Question); q != nil {
			q.words = append(q.words, said)
		}
		return
	}
	g := d.last(said.version(), e.At)
	if said.version() == 0 {
		// A digest alone means the first gate that had it.
		g = nil
		if i := slices.IndexFunc(d.gates, func(g *gate) bool { return g.first && said.digest() == "" || g.Digest == said.digest() }); i >= 0 {
			g, said.Version = d.gates[i], &d.gates[i].Version
		}
	}
	if said.name == sayEdit {
		d.edits = append(d.edits, said)
	}
	if g != nil && (said.digest() == "" || said.digest() == g.Digest) {
		g.words = append(g.words, said)
	}
}

// heard returns the desks whose words may have reached this run. A child lives
// through a reset of its root, and so hears from more than one.
func (w *walker) heard() []*desk {
	if w.self == "" {
		return []*desk{w.desk}
	}
	return w.desks
}

func (w *walker) wasEdited(version int) bool {
	return slices.ContainsFunc(w.heard(), func(d *desk) bool {
		return slices.ContainsFunc(d.edits, func(said *word) bool { return said.version() == version && !said.event.At.After(w.event.At) })
	})
}

func (w *walker) personsApproval(v *version, by string) (*Approval, string) {
	fault := "it never waited at a gate"
	for _, d := range w.heard() {
		g := d.last(v.number, w.event.At)
		if g == nil || g.Digest != v.digest || g.Run != w.self {
			continue
		}
		var approval *Approval
		if approval, fault = g.approval(by, w.event.At); approval != nil {
			return approval, ""
		}
	}
	return nil, fault
}

func (g *gate) approval(by string, before time.Time) (*Approval, string) {
	fault := "no well-formed approve signal or update named it while it waited"
	// While an edit is being checked, a run takes no other word.
	edited := false
	for _, said := range g.words {
		switch {
		case said.event.At.After(before):
		case said.name == sayEdit:
			edited = true
		case said.name == sayReject && !edited && (said.Feedback == "" || g.revisable):
			return nil, "a rejection came first"
		case said.name == sayApprove && said.By == by:
			return said.approval(), ""
		case said.name == sayApprove:
			fault = "the approval that came is by another name"
		}
	}
	return nil, fault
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
			w.unfounded(promise, "answer", "the %s question of step %s is recorded as answered by auto-approval, which does not cover it", excerpt(r.Kind), excerpt(r.Step))
		}
		return
	}
	if q := w.desk.question(r.Question); q != nil && !q.answered && q.Kind == r.Kind && q.Step == r.Step && q.Run == r.Run {
		for _, said := range q.words {
			if said.By != r.By || !strings.EqualFold(strings.TrimSpace(said.Answer), r.Answer) || !sameJSON(orNull(said.Result), orNull(r.Result.JSON)) {
				continue
			}
			a := &answer{r, said.approval()}
			q.answered, w.desk.answers = true, append(w.desk.answers, a)
			if r.Run == "" {
				w.apply(a)
			}
			return
		}
	}
	w.unfounded(promise, "answer", "question %s is recorded as answered %q, but no signal or update said so while it was open", excerpt(r.Question), excerpt(r.Answer))
}

// answersFor returns a child's answers, in order.
func (a *auditor) answersFor(child string) []*answer {
	var all []*answer
	for _, d := range a.desks {
		for _, given := range d.answers {
			if given.Run == child && !slices.ContainsFunc(all, func(other *answer) bool { return other.Question == given.Question }) {
				all = append(all, given)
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
