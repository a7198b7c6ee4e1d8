package workflows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// The desk is what a run and its children have only one of: the version numbers,
// the ledger, and the place where people are asked. The root run holds it, and a
// child sends it notes by signal. A child keeps its own gate and questions on a
// desk too, but only to show them.
type desk struct {
	LastVersion int `json:"last_version,omitempty"`
	// Digests are those of the versions that came to a gate, in order.
	Digests   []string      `json:"digests,omitempty"`
	Gates     []gate        `json:"gates,omitempty"`
	Questions []Question    `json:"questions,omitempty"`
	Ledger    []*wire.Entry `json:"ledger,omitempty"`
	Ignored   []Ignored     `json:"ignored,omitempty"`
	// Editing is the edit that is being checked.
	Editing *editing `json:"editing,omitempty"`
	// Lulls holds the descendants that are at rest, by workflow id.
	Lulls map[string]*lull `json:"lulls,omitempty"`
	// Others are the versions of children, and those from before an undo.
	Others []*Version `json:"others,omitempty"`
}

type gate struct {
	Gate
	// Twin is true if an earlier gate had this digest.
	Twin bool `json:"twin,omitempty"`
	// NoFeedback says why a rejection with feedback cannot be acted on.
	NoFeedback string `json:"no_feedback,omitempty"`
	// Hashes are those of Calls.
	Hashes []string `json:"hashes,omitempty"`
	// Decided is true once an approval or a rejection has been taken.
	Decided bool `json:"decided,omitempty"`
}

type editing struct {
	Run string `json:"run,omitempty"`
	// outcome is set for an update, which reports a refusal itself.
	outcome *editOutcome
}

type editOutcome struct {
	Refusal string `json:"refusal,omitempty"`
	// Tools are the write tools of the steps that people have edited in that run.
	Tools []string `json:"tools,omitempty"`
}

// A note is one message to the desk. Those with a Seq get a receipt.
type note struct {
	From string `json:"from,omitempty"`
	Seq  int    `json:"seq,omitempty"`

	Number  bool        `json:"number,omitempty"`
	Written bool        `json:"written,omitempty"`
	Enter   *entering   `json:"enter,omitempty"`
	Mark    *wire.Entry `json:"mark,omitempty"`
	// Equal asks whether the ledger holds more than one write with this hash.
	Equal string `json:"equal,omitempty"`

	Open    *gate    `json:"open,omitempty"`
	Version *Version `json:"version,omitempty"`
	Close   bool     `json:"close,omitempty"`
	// Passed is the digest of a version that went through its gate by auto-approval.
	Passed   string       `json:"passed,omitempty"`
	Edited   *editOutcome `json:"edited,omitempty"`
	Ask      *Question    `json:"ask,omitempty"`
	Withdraw string       `json:"withdraw,omitempty"`
	Lull     *lull        `json:"lull,omitempty"`
	// Gone is a child run that has ended.
	Gone string `json:"gone,omitempty"`
}

// A receipt is one message from the desk: the reply to a note, or a person's word.
type receipt struct {
	Seq     int               `json:"seq,omitempty"`
	Version int               `json:"version,omitempty"`
	Written map[string]string `json:"written,omitempty"`
	Key     string            `json:"key,omitempty"`
	Repeat  bool              `json:"repeat,omitempty"`
	Reset   bool              `json:"reset,omitempty"`
	Refusal string            `json:"refusal,omitempty"`
	// Stopping refuses a write because the root is ending.
	Stopping bool `json:"stopping,omitempty"`

	Decision *decision `json:"decision,omitempty"`
	Answer   *Answer   `json:"answer,omitempty"`
}

func (d *desk) gate(match func(gate) bool) *gate {
	if i := slices.IndexFunc(d.Gates, match); i >= 0 {
		return &d.Gates[i]
	}
	return nil
}

func (d *desk) question(id string) *Question {
	if i := slices.IndexFunc(d.Questions, func(q Question) bool { return q.ID == id }); i >= 0 {
		return &d.Questions[i]
	}
	return nil
}

// serve handles a note at the root's desk. It never yields.
func (r *run) serve(ctx workflow.Context, n note) receipt {
	d := &r.Desk
	r.dirty = true
	switch {
	case n.Number:
		d.LastVersion++
		return receipt{Version: d.LastVersion}
	case n.Written:
		return receipt{Written: r.written()}
	case n.Equal != "":
		return receipt{Repeat: len(r.writes[n.Equal]) > 1}
	case n.Enter != nil && r.stopping():
		return receipt{Stopping: true}
	case n.Enter != nil:
		entered := r.enterWrite(*n.Enter)
		if n.From != "" {
			r.worldChanged()
			entered.Reset = r.wasReset(ctx)
		}
		return entered
	case n.Mark != nil:
		r.markWrite(*n.Mark)
		r.worldChanged()
	case n.Passed != "":
		d.Digests = append(d.Digests, n.Passed)
	case n.Open != nil:
		g := *n.Open
		g.First, g.Twin = len(d.Digests) == 0, slices.Contains(d.Digests, g.Digest)
		d.Digests, n.Open = append(d.Digests, g.Digest), &g
		if n.Version != nil {
			d.Others = append(d.Others, n.Version)
		}
		record(ctx, fmt.Sprintf("version %d waits for approval", g.Version), wire.Record{Record: wire.RecordGate, Version: g.Version, Digest: g.Digest, Run: g.Run})
		r.announceGate(ctx, g)
	case n.Ask != nil:
		q := n.Ask
		record(ctx, "question "+q.ID, wire.Record{Record: wire.RecordQuestion, Question: q.ID, Kind: q.Kind, Step: q.Step, Run: q.Run})
		r.announceQuestion(ctx, *q)
	case n.Edited != nil:
		r.endEdit(ctx, *n.Edited)
	case n.Lull != nil:
		d.hearLull(n.From, n.Lull)
	case n.Gone != "":
		delete(d.Lulls, n.Gone)
		r.forget(ctx, n.Gone)
	}
	d.show(n)
	return receipt{}
}

// show keeps the lists of open gates and questions up to date.
func (d *desk) show(n note) {
	switch {
	case n.Open != nil:
		d.Gates = append(d.Gates, *n.Open)
	case n.Close:
		d.Gates = slices.DeleteFunc(d.Gates, func(g gate) bool { return g.Run == n.From })
	case n.Ask != nil:
		d.Questions = append(d.Questions, *n.Ask)
	case n.Withdraw != "":
		d.Questions = slices.DeleteFunc(d.Questions, func(q Question) bool { return q.ID == n.Withdraw })
	}
}

func (r *run) endEdit(ctx workflow.Context, outcome editOutcome) {
	e := r.Desk.Editing
	r.Desk.Editing = nil
	for _, name := range outcome.Tools {
		if !slices.Contains(r.Edited.Tools, name) {
			r.Edited.Tools = append(slices.Clone(r.Edited.Tools), name)
		}
	}
	switch {
	case e != nil && e.outcome != nil:
		*e.outcome = outcome
	case e != nil && outcome.Refusal != "":
		r.ignore(ctx, SignalEdit, outcome.Refusal)
	}
}

// forget clears what a child, or any child of its own, left on the desk.
func (r *run) forget(ctx workflow.Context, child string) {
	d := &r.Desk
	d.Gates = slices.DeleteFunc(d.Gates, func(g gate) bool { return within(g.Run, child) })
	d.Questions = slices.DeleteFunc(d.Questions, func(q Question) bool { return within(q.Run, child) })
	if d.Editing != nil && within(d.Editing.Run, child) {
		r.endEdit(ctx, editOutcome{Refusal: "the child run has ended"})
	}
	for _, entry := range d.Ledger {
		if entry.State == wire.WriteSent && within(entry.Run, child) {
			entry.State = wire.WriteUnknown
		}
	}
}

// within reports whether a workflow id is that of a run or of one of its descendants.
func within(id, run string) bool { return id == run || strings.HasPrefix(id, run+"/") }
