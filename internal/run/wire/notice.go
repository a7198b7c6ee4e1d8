package wire

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/plan"
)

// NotifyWorkflow delivers one Notice. The run that starts it does not wait for it.
const NotifyWorkflow = "planward.Notify"

// The activities of NotifyWorkflow.
const (
	ListTargets = "planward.ListTargets" // Audience to the ids of the config's targets; local
	Deliver     = "planward.Deliver"     // Delivery to nothing
)

const (
	NoticeApproval = "run.awaiting_approval"
	NoticeQuestion = "run.awaiting_answer"
	NoticeEnd      = "run.ended"
)

// A Notice is the body of a notification, and so a public format.
type Notice struct {
	Type      string     `json:"type"`
	Timestamp time.Time  `json:"timestamp"`
	Data      NoticeData `json:"data"`
}

type NoticeData struct {
	ID     string `json:"id"`
	Goal   string `json:"goal"`
	Status string `json:"status"`
	// URL is filled in by the worker that delivers it.
	URL   string `json:"url,omitempty"`
	Model string `json:"model,omitempty"`
	// Reason says why a version needs approval, or why the run ended as it did.
	Reason  string `json:"reason,omitempty"`
	Version int    `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	// Requester asked for the run.
	Requester Person `json:"requester,omitzero"`
	// Groups are those whose approval is needed, and Needs says so in sentences.
	Groups []string `json:"groups,omitempty"`
	Needs  []string `json:"needs,omitempty"`
	// Reminder is true if this gate or question has been announced before, and still waits.
	Reminder bool `json:"reminder,omitempty"`
	// Changes has the counts and sums of the change set. Its calls are in Writes.
	Changes *changeset.Set `json:"changes,omitempty"`
	// CallsOnly is true if an approval covers only the calls of the change set, and not the plan's expressions.
	CallsOnly bool `json:"calls_only,omitempty"`
	// Writes are those that wait for the approval or the answer. WritesLeftOut
	// counts those that did not fit.
	Writes        []NoticeWrite `json:"writes,omitempty"`
	WritesLeftOut int           `json:"writes_left_out,omitempty"`
	Question      *NoticeAsk    `json:"question,omitempty"`
	Answer        string        `json:"answer,omitempty"`
	// OwnWords marks an answer with no call behind it. Changed says what an ended run changed.
	OwnWords bool       `json:"own_words,omitempty"`
	Changed  string     `json:"changed,omitempty"`
	Gaps     []string   `json:"gaps,omitempty"`
	Usage    plan.Usage `json:"usage"`
}

// A NoticeWrite has its whole arguments.
type NoticeWrite struct {
	Step    string          `json:"step"`
	Title   string          `json:"title,omitempty"`
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args,omitempty"`
	Summary string          `json:"summary,omitempty"`
	ForEach string          `json:"for_each,omitempty"`
	Repeat  bool            `json:"repeat,omitempty"`
}

// A NoticeAsk is a question that waits for a person.
type NoticeAsk struct {
	ID      string   `json:"id"`
	Kind    string   `json:"kind"`
	Text    string   `json:"text"`
	Options []string `json:"options"`
}

// An Audience picks the targets of a notice. Settings is the run's Settings.Notify.
type Audience struct {
	Settings string
	Groups   []string
}

// A Delivery is a Notice on its way to one target.
type Delivery struct {
	Target string `json:"target"`
	Notice Notice `json:"notice"`
}
