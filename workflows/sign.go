package workflows

import (
	"github.com/planward/planward/internal/run/proof"
)

// A Signer proves the name of a token's holder. A nil one signs nothing, which leaves a name unproven.
type Signer = proof.Signer

// NewSigner returns the signer of a token that the worker's config has under web.tokens, or whose public key it has under web.keys.
func NewSigner(token string) *Signer { return proof.NewSigner(token) }

// Signed returns the approval with a proof. challenge is the gate's. Change nothing afterwards.
func (a Approve) Signed(s *Signer, challenge string) Approve {
	a.Proof = s.Sign(a.statement(challenge))
	return a
}

// Signed is as for an Approve.
func (r Reject) Signed(s *Signer, challenge string) Reject {
	r.Proof = s.Sign(r.statement(challenge))
	return r
}

// Signed is as for an Approve.
func (e Edit) Signed(s *Signer, challenge string) Edit {
	e.Proof = s.Sign(e.statement(challenge))
	return e
}

// Signed is as for an Approve. challenge is the question's.
func (a Answer) Signed(s *Signer, challenge string) Answer {
	a.Proof = s.Sign(a.statement(challenge))
	return a
}

// SignedBy returns the input of a run whose starter will send ProveRequest's proof as soon as the run has started.
func (in Input) SignedBy(s *Signer) Input {
	if s != nil {
		in.Signed = &Signature{Key: s.Key()}
	}
	return in
}

// ProveRequest returns the payload of SignalRequester, for the execution that an input has started.
func (in Input) ProveRequest(s *Signer, id, runID string) string {
	return s.Sign(requestStatement(id, runID, in.By))
}

// SignedForSchedule returns the input with a proof that holds for the runs of one schedule. Change nothing afterwards.
func (in Input) SignedForSchedule(s *Signer, schedule string) Input {
	if s != nil {
		in.Signed = &Signature{Schedule: schedule, Proof: s.Sign(in.scheduleStatement(schedule))}
	}
	return in
}

func (a Approve) statement(challenge string) proof.Statement {
	return proof.Statement{Kind: SignalApprove, Challenge: challenge, By: a.By, Except: a.Except, Include: a.Include}
}

func (r Reject) statement(challenge string) proof.Statement {
	return proof.Statement{Kind: SignalReject, Challenge: challenge, By: r.By, Text: r.Feedback}
}

func (e Edit) statement(challenge string) proof.Statement {
	return proof.Statement{Kind: SignalEdit, Challenge: challenge, By: e.By, Data: proof.Hash(e.Plan)}
}

func (a Answer) statement(challenge string) proof.Statement {
	return proof.Statement{Kind: SignalAnswer, Challenge: challenge, By: a.By, Text: a.Answer, Data: proof.Hash(a.Result)}
}

func requestStatement(id, runID, by string) proof.Statement {
	return proof.Statement{Kind: proof.Request, Challenge: proof.Challenge(id, runID), By: by}
}

// scheduleStatement covers what the runs will do: the plan and its vars.
func (in Input) scheduleStatement(schedule string) proof.Statement {
	return proof.ForSchedule(schedule, in.By, in.Plan, in.Vars)
}
