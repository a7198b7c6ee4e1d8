package workflows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// The coordinator is the part of a root run that serves the run and all its children: it keeps
// the shared state, and passes people's decisions to the run that they are for. It never yields.
type coordinator struct{ *execution }

func (c coordinator) handle(ctx workflow.Context, m message) (got reply) {
	s := &c.Shared
	c.wake()
	switch m.Kind {
	case nextVersion:
		s.LastVersion++
		return reply{Version: s.LastVersion}
	case listWrites:
		return reply{Written: s.Ledger.Steps()}
	case checkRepeated:
		return reply{Repeat: s.Ledger.Repeated(m.Hash)}
	case listMade:
		return reply{Made: s.made(m.From, m.Tools)}
	case addWrite:
		return c.addWrite(ctx, m)
	case markWrite:
		s.Ledger.Mark(*m.Mark)
		c.tell(ctx, Event{Kind: EventWrite, Key: m.Mark.Key, State: m.Mark.State})
		c.newEpoch()
	case warnOfRepeat:
		c.noteRepeat(m.Warning)
	case passGate:
		s.Digests = append(s.Digests, m.Digest)
	case openGate:
		g := s.Open(*m.Gate)
		if s.LastShown, s.LastShownAt = g.Shown, g.Version; m.Version != nil {
			s.OtherVersions = append(s.OtherVersions, m.Version)
		}
		record(ctx, fmt.Sprintf("version %d waits for approval", g.Version), wire.Record{Record: wire.RecordGate, Version: g.Version, Digest: g.Digest, Run: g.Run, Changes: g.Shown.Whole()})
		c.tell(ctx, Event{Kind: EventGate, Run: g.Run, Version: g.Version})
		g.RemindAt = notifier(c).remindAt(ctx)
		notifier(c).gateWaits(ctx, g, false)
	case askQuestion:
		q := m.Question
		record(ctx, "question "+q.ID, wire.Record{Record: wire.RecordQuestion, Question: q.ID, Kind: q.Kind, Step: q.Step, Run: q.Run, Challenge: q.Challenge})
		c.tell(ctx, Event{Kind: EventQuestion, Run: q.Run, Text: q.Text})
		if len(s.Questions) < maxAnnounced {
			q.RemindAt = notifier(c).remindAt(ctx)
			notifier(c).questionWaits(ctx, *q, false)
		}
		s.mirror(m)
	case closeGate, withdrawQuestion:
		s.mirror(m)
	case editChecked:
		c.endEdit(ctx, *m.Edit)
	case childIdle:
		s.noteIdle(m.From, m.Idle)
	case childEnded:
		c.forgetChild(ctx, m.Child)
	}
	return reply{}
}

func (c coordinator) addWrite(ctx workflow.Context, m message) (got reply) {
	if c.stopping() {
		return reply{Stopping: true}
	}
	if w := m.NewWrite; w.Counted && w.RuledAt != c.Shared.countedOfOthers(m.From) {
		return reply{Outdated: true}
	} else if w.Counted {
		c.Shared.count(m.From)
	}
	if key, err := c.Shared.Ledger.Add(m.NewWrite.Entry, c.Nonce, m.NewWrite.Repeat); err != nil {
		got.Refusal = err.Error()
	} else {
		got.Key, got.Repeat = key, c.Shared.Ledger.Repeated(m.NewWrite.Entry.Hash)
		w := m.NewWrite.Entry
		c.tell(ctx, Event{
			Kind: EventWrite, Run: w.Run, Version: m.NewWrite.Version, Approval: m.NewWrite.Approval,
			Step: w.Step, Tool: w.Tool, Key: key, Undoes: w.Undoes, Args: w.Args.JSON, State: wire.WriteSent,
		})
	}
	if m.From != "" {
		c.newEpoch()
		got.Reset = c.everReset(ctx)
	}
	return got
}

// handleSignal handles a descendant's message.
func (c coordinator) handleSignal(ctx workflow.Context, m message) {
	switch {
	case slices.ContainsFunc(c.Children, func(child string) bool { return within(m.From, child) }):
		if got := c.handle(ctx, m); m.Seq != 0 {
			got.Seq = m.Seq
			c.reply(ctx, m.From, got)
		}
	case strings.HasPrefix(m.From, c.id+"/"):
		// An orphan of an earlier execution must not write on this ledger, or wait for ever.
		c.mail.track(c.base, workflow.RequestCancelExternalWorkflow(ctx, m.From, ""))
		if m.Kind == addWrite {
			c.reply(ctx, m.From, reply{Seq: m.Seq, Stopping: true})
		}
	}
}

func (c coordinator) reply(ctx workflow.Context, run string, got reply) {
	if run == "" {
		link(c).receive(got)
		return
	}
	delete(c.Shared.Idle, run)
	c.mail.track(c.base, workflow.SignalExternalWorkflow(ctx, run, "", signalReply, got))
}

// accept passes an answer or a decision that has enough votes to the run that it is for.
func (c coordinator) accept(ctx workflow.Context, in personInput, votes []quorum.Vote) {
	pauser(c).set(ctx, false)
	c.wake()
	if a := in.answer; a != nil {
		q := *c.Shared.question(a.Question)
		record(ctx, "answer to "+q.ID, wire.Record{
			Record: wire.RecordAnswer, Question: q.ID, Kind: q.Kind, Step: q.Step, Run: q.Run,
			Answer: a.Answer, Result: wire.Inline(a.Result), How: wire.ByPerson, By: quorum.Names(votes), People: quorum.Voters(votes),
		})
		c.reply(ctx, q.Run, reply{Answer: a, Votes: votes})
		c.Shared.removeQuestion(q.ID)
		return
	}
	d := in.decision
	if d.Count(votes); d.Kind == gate.Edit {
		c.Shared.Editing = &gate.Editing{Run: in.run, Editor: d.Editor()}
	} else {
		c.Shared.GateOf(in.run).Decided = true
	}
	for _, v := range c.Shared.OtherVersions {
		if v.Number == d.Version && d.Kind == gate.Approve {
			v.Approval = &Approval{Kind: wire.ByPerson, By: d.By, People: quorum.Voters(votes), At: workflow.Now(ctx), CallsOnly: c.Setup.ByValue(), Except: d.Except}
		}
	}
	c.reply(ctx, in.run, reply{Decision: d})
}

// endEdit tells whoever sent an edit what came of it.
func (c coordinator) endEdit(ctx workflow.Context, outcome editOutcome) {
	edit := c.Shared.Editing
	c.Shared.Editing = nil
	for _, name := range outcome.Tools {
		if !slices.Contains(c.Edited.Tools, name) {
			c.Edited.Tools = append(slices.Clone(c.Edited.Tools), name)
		}
	}
	if edit != nil && outcome.Refusal == "" {
		if c.Parties = c.Parties.WithEditor(edit.Editor); edit.Run != "" {
			c.tell(ctx, Event{Kind: EventVersion, Run: edit.Run, Version: c.Shared.LastVersion, Author: wire.AuthorPerson, By: edit.Editor})
		}
	}
	switch {
	case edit != nil && edit.Refusal != nil:
		*edit.Refusal = outcome.Refusal
	case edit != nil && outcome.Refusal != "":
		inbox(c).ignore(ctx, SignalEdit, outcome.Refusal)
	}
}

// forgetChild clears what a child that has ended, or any child of its own, left open.
func (c coordinator) forgetChild(ctx workflow.Context, child string) {
	ended := func(run string) bool { return within(run, child) }
	delete(c.Shared.Idle, child)
	c.Shared.closeAll(ended)
	c.Shared.Ledger.Abandon(ended)
	if edit := c.Shared.Editing; edit != nil && ended(edit.Run) {
		c.endEdit(ctx, editOutcome{Refusal: "the child run has ended"})
	}
}

// within reports whether a workflow id is that of a run or of one of its descendants.
func within(id, run string) bool { return id == run || strings.HasPrefix(id, run+"/") }
