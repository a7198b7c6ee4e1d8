package workflows

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A ballotBox has proofs checked, and counts people's decisions and answers until there are enough to act on.
type ballotBox struct{ *execution }

// proofQueue keeps the messages in their order while a worker checks the proof of one.
type proofQueue struct{ tickets, served int }

func (q *proofQueue) busy() bool { return q.served < q.tickets }

func (s *state) quorum(needs []plan.Requirement) quorum.Quorum {
	return quorum.Quorum{Needs: needs, Parties: s.Parties, Directory: s.Setup.People}
}

// ballot returns who must decide the gate or the question that a message is for, and the votes so far.
func (b ballotBox) ballot(in personInput) ([]plan.Requirement, *[]quorum.Vote) {
	if in.answer != nil {
		q := b.Shared.question(in.answer.Question)
		return q.Requires, &q.Votes
	}
	if g := b.Shared.GateOf(in.run); g != nil && in.decision.Kind != gate.Edit {
		return g.Needs, &g.Votes
	}
	// Anybody may edit, as an edit sends nothing.
	return nil, nil
}

// refuses reports whether a message only says no, which any one of those who could approve may do.
func (in personInput) refuses() bool {
	return in.vote.Statement.Kind == SignalReject || in.answer != nil && in.answer.Answer == "no"
}

// enqueue takes a message's place in the queue. The function that it returns waits for its turn, and casts its vote.
func (b ballotBox) enqueue(in personInput) func(workflow.Context) (*Accepted, error) {
	ticket := b.proofs.tickets
	b.proofs.tickets++
	b.mail.sending++
	return func(ctx workflow.Context) (*Accepted, error) {
		defer func() {
			b.proofs.served++
			b.mail.sending--
			b.wake()
		}()
		_ = workflow.Await(ctx, func() bool { return b.proofs.served == ticket })
		people, err := b.identify(ctx, &in.vote)
		if err == nil {
			// The gate or the question may have closed meanwhile.
			err = inbox(b).match(&in)
		}
		if err != nil {
			return nil, err
		}
		return b.cast(ctx, in, people)
	}
}

// identify has a worker say who made a vote's proof, and who is in which group now.
func (b ballotBox) identify(ctx workflow.Context, vote *quorum.Vote) (wire.Directory, error) {
	if vote.Person = (wire.Person{Name: vote.Statement.By}); vote.Proof == "" {
		return b.Setup.People, nil
	}
	var got wire.Identified
	in := wire.IdentifyInput{Proof: vote.Proof, Statement: vote.Statement, Settings: b.Setup.People.Settings}
	if err := b.locals.call(ctx, wire.Identify, "check a proof", in, &got); err != nil {
		return got.Directory, fmt.Errorf("the proof could not be checked: %s", cause(err))
	}
	if !got.Valid {
		return got.Directory, errors.New("the proof is not for this decision: it was made for another run, execution, version or choice of calls. " +
			"Make a new one with `planward approve RUN --version N --print`, and send it unchanged")
	}
	vote.Person = got.Person
	return got.Directory, nil
}

// cast counts a vote, and passes the decision or the answer on once there are enough.
func (b ballotBox) cast(ctx workflow.Context, in personInput, people wire.Directory) (*Accepted, error) {
	needs, votes := b.ballot(in)
	q := quorum.Quorum{Needs: needs, Parties: b.Parties, Directory: people}
	if err := q.Admit(in.vote.Person, in.vote.Proof != ""); err != nil {
		return nil, err
	}
	in.vote.At, b.Setup.People = workflow.Now(ctx), people
	accepted, counted := &Accepted{By: in.vote.Person}, []quorum.Vote{in.vote}
	if in.decision != nil {
		accepted.Version = in.decision.Version
	}
	if len(needs) > 0 && !in.refuses() {
		all, err := quorum.Add(q.Counted(*votes), in.vote)
		if err != nil {
			return nil, err
		}
		if *votes, counted = all, slices.DeleteFunc(slices.Clone(all), func(v quorum.Vote) bool { return !quorum.Agree(v, in.vote) }); !q.Met(counted) {
			accepted.Needs = q.Standing(counted)
		}
	}
	if said := in.vote.Statement; said.Kind != SignalEdit {
		b.tell(ctx, Event{Kind: EventKind(said.Kind), Run: in.run, Version: accepted.Version, By: in.vote.Person, Text: strings.TrimSpace(said.Text), Except: said.Except})
	}
	if b.wake(); accepted.Needs == nil {
		coordinator(b).accept(ctx, in, counted)
	}
	return accepted, nil
}

// recount checks in a child run the votes that came with its root's reply, as anybody can send that signal.
// It reports false if there is nothing to check, and otherwise delivers the reply once it has.
func (b ballotBox) recount(got reply) bool {
	var challenge string
	var needs []plan.Requirement
	var askAgain []message
	var want quorum.Vote
	g, d := b.ownGate(), got.Decision
	if g != nil {
		challenge = g.Challenge
	}
	switch {
	case d != nil && d.Kind == gate.Edit && d.Editor().Proven:
	case d != nil && d.Kind == gate.Approve && g != nil && len(g.Needs) > 0:
		needs, want.Statement.Kind = g.Needs, SignalApprove
		askAgain = []message{{Kind: closeGate}, {Kind: openGate, Gate: new(*g)}}
	case d == nil && got.Answer != nil && got.Answer.Answer != "no" && b.Shared.question(got.Answer.Question) != nil:
		q := *b.Shared.question(got.Answer.Question)
		if challenge, needs, want.Statement = q.Challenge, q.Requires, got.Answer.statement(q.Challenge); len(needs) == 0 {
			return false
		}
		askAgain = []message{{Kind: withdrawQuestion, QuestionID: q.ID}, {Kind: askQuestion, Question: &q}}
	default:
		return false
	}
	b.mail.sending++
	workflow.Go(b.base, func(ctx workflow.Context) {
		defer func() { b.mail.sending-- }()
		q, votes := b.quorum(needs), got.votes()
		for i := range votes {
			votes[i].Statement.Challenge = challenge
			if people, err := b.identify(ctx, &votes[i]); err == nil {
				q.Directory = people
			}
		}
		disagrees := func(v quorum.Vote) bool { return !quorum.Agree(v, want) }
		if needs != nil && (slices.ContainsFunc(votes, disagrees) || !q.Met(votes)) {
			for _, m := range askAgain {
				link(b).send(ctx, m)
			}
			b.mail.reportedIdle = false
			b.wake()
			return
		}
		if d != nil {
			d.Count(votes)
		}
		link(b).deliver(got)
	})
	return true
}
