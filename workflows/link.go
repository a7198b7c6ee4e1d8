package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/proof"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A link reaches the coordinator: by a call in the root run, and by signal from a child.
type link struct{ *execution }

// send gives the coordinator a message. In a child it returns once the root has it, which
// keeps a step's messages in order.
func (l link) send(ctx workflow.Context, m message) bool {
	if l.Root == "" {
		// Signals that came before a gate or a question opened must not count at it.
		if m.Kind == openGate || m.Kind == askQuestion {
			inbox(l).drain(ctx)
		}
		coordinator(l).handle(ctx, m)
		return true
	}
	m.From = l.id
	l.Shared.mirror(m)
	if workflow.SignalExternalWorkflow(ctx, l.Root, "", signalMessage, m).Get(ctx, nil) != nil {
		l.stop(Canceled, "its root run has ended")
		return false
	}
	return true
}

// request sends a message, and returns the reply. It returns false if the run stops first. In the root it never yields.
func (l link) request(ctx workflow.Context, m message) (reply, bool) {
	if l.Root == "" {
		return coordinator(l).handle(ctx, m), true
	}
	l.Serial++
	if m.Seq = l.Serial; !l.send(ctx, m) {
		return reply{}, false
	}
	// The reply for a write is awaited even then, or its entry would stay in the ledger
	// as sent. A root that is stopping waits for its children, and answers.
	_ = workflow.Await(ctx, func() bool {
		_, arrived := l.mail.replies[m.Seq]
		return arrived || l.stopping() && m.Kind != addWrite
	})
	got, ok := l.mail.replies[m.Seq]
	delete(l.mail.replies, m.Seq)
	return got, ok
}

// receive takes what the coordinator has sent to this run.
func (l link) receive(got reply) {
	if l.Root == "" || !ballotBox(l).recount(got) {
		l.deliver(got)
	}
}

func (l link) deliver(got reply) {
	l.wake()
	l.mail.reportedIdle = false
	switch {
	case got.Decision != nil:
		if got.Decision.Version == l.current().Number && (l.ownGate() != nil || got.Decision.Kind == gate.Edit) {
			l.Decision = got.Decision
		}
	case got.Answer != nil:
		if q := l.Shared.question(got.Answer.Question); q != nil {
			l.Answers[q.ID] = *got.Answer
			l.steps.Wake(q.Step)
			l.Shared.removeQuestion(q.ID)
		}
	default:
		if l.mail.replies == nil {
			l.mail.replies = map[int]reply{}
		}
		l.mail.replies[got.Seq] = got
	}
}

// ask opens a question, and returns its id.
func (l link) ask(ctx workflow.Context, q Question, needs ...plan.Requirement) string {
	// The run id keeps an answer from before a reset, or to an earlier run with this
	// workflow id, from fitting this question.
	l.Serial++
	execution := currentRun(ctx)
	if q.ID = fmt.Sprintf("q%d-%s", l.Serial, wire.ShortHash(execution+l.id, 6)); l.Setup.ChangeSets {
		q.Challenge = proof.Challenge(l.id, execution, q.ID)
	}
	q.Run, q.Text, q.Options = l.self(), clip.To(q.Text, 4000), append([]string{}, q.Options...)
	l.send(ctx, message{Kind: askQuestion, Question: &openQuestion{Question: q, Requires: needs}})
	return q.ID
}

// withdraw closes the question that *id names, if any, as it no longer matters.
func (l link) withdraw(ctx workflow.Context, id *string) {
	if _, answered := l.takeAnswer(id); !answered && *id != "" {
		question := *id
		*id = ""
		l.send(ctx, message{Kind: withdrawQuestion, QuestionID: question})
	}
}

// reportIdle lets the root know when a child waits only for people, or for children of its own.
func (l link) reportIdle(ctx workflow.Context) {
	idle := &idleChild{Open: l.Shared.openFor(l.id), Children: slices.Clone(l.Children)}
	if l.Root != "" && !l.mail.reportedIdle && idle.Open+len(idle.Children) > 0 && l.timersIdle() {
		l.mail.reportedIdle = true
		l.send(ctx, message{Kind: childIdle, Idle: idle})
	}
}
