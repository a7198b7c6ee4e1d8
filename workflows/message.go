package workflows

import (
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// The signals between a root and its descendants.
const (
	signalMessage = "planward.note"
	signalReply   = "planward.receipt"
)

// A messageKind says what a run asks of the coordinator, or tells it.
type messageKind string

// The kinds of message. The first five get a reply.
const (
	nextVersion   messageKind = "number"
	listWrites    messageKind = "written"
	addWrite      messageKind = "enter"
	checkRepeated messageKind = "equal"
	listMade      messageKind = "made"

	markWrite messageKind = "mark"
	openGate  messageKind = "open"
	closeGate messageKind = "close"
	// passGate is for a version that went through its gate by auto-approval.
	passGate         messageKind = "passed"
	editChecked      messageKind = "edited"
	askQuestion      messageKind = "ask"
	withdrawQuestion messageKind = "withdraw"
	childIdle        messageKind = "lull"
	childEnded       messageKind = "gone"
	warnOfRepeat     messageKind = "repeats"
)

// A message goes to the coordinator. Its Kind says which of the other fields is set: the one with that JSON key.
type message struct {
	Kind messageKind `json:"kind"`
	From string      `json:"from,omitempty"`
	// Seq is set if the sender waits for a reply.
	Seq int `json:"seq,omitempty"`

	NewWrite *newWrite   `json:"enter,omitempty"`
	Hash     string      `json:"equal,omitempty"`
	Mark     *wire.Entry `json:"mark,omitempty"`
	Gate     *gate.Gate  `json:"open,omitempty"`
	// Version goes with a child's Gate, if it is small enough.
	Version    *Version      `json:"version,omitempty"`
	Digest     string        `json:"passed,omitempty"`
	Edit       *editOutcome  `json:"edited,omitempty"`
	Tools      []string      `json:"made,omitempty"`
	Question   *openQuestion `json:"ask,omitempty"`
	QuestionID string        `json:"withdraw,omitempty"`
	Idle       *idleChild    `json:"lull,omitempty"`
	Child      string        `json:"gone,omitempty"`
	Warning    string        `json:"repeats,omitempty"`
}

// complete reports whether the message has the field that its kind needs. Anybody can send a signal.
func (m message) complete() bool {
	lacks := map[messageKind]bool{
		addWrite: m.NewWrite == nil, markWrite: m.Mark == nil, openGate: m.Gate == nil || m.Gate.Run != m.From,
		editChecked: m.Edit == nil, askQuestion: m.Question == nil, childIdle: m.Idle == nil,
	}
	return !lacks[m.Kind]
}

// A newWrite asks for its place in the ledger.
type newWrite struct {
	Entry  wire.Entry `json:"entry"`
	Repeat bool       `json:"repeat,omitempty"`
	// Version and Approval are for the run's story.
	Version  int       `json:"version,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
	// Counted is true if a rule over `calls` looks at it. RuledAt is then that of its ruling.
	Counted bool `json:"counted,omitempty"`
	RuledAt int  `json:"ruled_at,omitempty"`
}

type editOutcome struct {
	Refusal string `json:"refusal,omitempty"`
	// Tools are the write tools of the steps that people have edited in that run.
	Tools []string `json:"tools,omitempty"`
}

// An idleChild has nothing of its own under way, until the coordinator sends it an answer or a decision.
type idleChild struct {
	// Open counts the gates and questions that it waits on.
	Open     int      `json:"open"`
	Children []string `json:"children,omitempty"`
}

// A reply comes from the coordinator: to the message with that Seq, or else with a person's Decision or Answer.
type reply struct {
	Seq     int               `json:"seq,omitempty"`
	Version int               `json:"version,omitempty"`
	Written map[string]string `json:"written,omitempty"`
	Key     string            `json:"key,omitempty"`
	Repeat  bool              `json:"repeat,omitempty"`
	Reset   bool              `json:"reset,omitempty"`
	Refusal string            `json:"refusal,omitempty"`
	// Stopping refuses a write because the root is ending.
	Stopping bool `json:"stopping,omitempty"`

	// Outdated rejects a write because a parent, child or sibling run has changed the `calls` that its ruling was
	// based on.
	Outdated bool      `json:"outdated,omitempty"`
	Made     wire.Made `json:"made,omitzero"`

	Decision *gate.Decision `json:"decision,omitempty"`
	Answer   *Answer        `json:"answer,omitempty"`
	// Votes are those for the Answer.
	Votes []quorum.Vote `json:"votes,omitempty"`
}

func (r reply) votes() []quorum.Vote {
	if r.Decision != nil {
		return r.Decision.Votes
	}
	return r.Votes
}

// A mailbox holds the traffic between runs that is under way.
type mailbox struct {
	// sending counts the signals and child starts that Temporal has not yet delivered, and the messages whose proofs are being checked.
	sending int
	replies map[int]reply
	// reportedIdle is true while the root believes that this child is idle.
	reportedIdle bool
}

// track holds up continue-as-new until something that was sent to another run has left.
func (m *mailbox) track(base workflow.Context, sent workflow.Future) {
	m.sending++
	workflow.Go(base, func(ctx workflow.Context) {
		// It fails only if that run has ended, which its parent will hear of.
		_ = sent.Get(ctx, nil)
		m.sending--
	})
}
