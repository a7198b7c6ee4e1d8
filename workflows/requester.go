package workflows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"go.temporal.io/sdk/workflow"
)

// requesterWait is how long a run waits for the proof that its input announces.
const requesterWait = 30 * time.Second

// whoAsks says who started this execution. A proof in an input could be copied from a history into another run's,
// so a client proves its name afterwards, for the execution that it started. Only a schedule's proof is in the input.
func (s starter) whoAsks(ctx workflow.Context, in Input) wire.Person {
	if in.Approved != nil {
		in.By = cmp.Or(in.By, in.Approved.By)
	}
	vote := quorum.Vote{Statement: proof.Statement{By: clip.To(in.By, maxByBytes)}}
	switch signed := in.Signed; {
	case signed == nil:
	case signed.Schedule == "":
		vote.Statement, vote.Proof = requestStatement(s.id, originalRun(ctx), in.By), s.awaitProof(ctx, signed.Key)
	case strings.HasPrefix(s.id, signed.Schedule+"-"):
		vote.Statement, vote.Proof = in.scheduleStatement(signed.Schedule), signed.Proof
	}
	_, _ = ballotBox{s.execution}.identify(ctx, &vote) // A proof that fails leaves the name unproven.
	if vote.Proven {
		record(ctx, "requested by "+vote.Name, wire.Record{Record: wire.RecordRequester, People: []wire.Person{vote.Person}})
	} else if in.Signed != nil {
		s.Setup.Notes = append(s.Setup.Notes, "the requester's name is not proven: the worker's config has no key for their token, or the run did not receive their signature")
	}
	kind := EventStart
	if in.Resume != "" {
		kind = EventResume
	} else if in.Undo != "" {
		kind = EventUndo
	}
	s.tell(ctx, Event{Kind: kind, By: vote.Person})
	return vote.Person
}

func (s starter) awaitProof(ctx workflow.Context, key string) string {
	find := func() int {
		return slices.IndexFunc(s.requestProofs, func(p string) bool { return strings.HasPrefix(p, key+".") })
	}
	if find() < 0 {
		scope, cancel := workflow.WithCancel(s.interruptible)
		defer cancel()
		timer := workflow.NewTimerWithOptions(scope, requesterWait, workflow.TimerOptions{Summary: "wait for the requester's proof"})
		_ = workflow.Await(ctx, func() bool { return find() >= 0 || timer.IsReady() })
	}
	if i := find(); i >= 0 {
		return s.requestProofs[i]
	}
	return ""
}
