package workflows

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// Phase is where a run stands.
type Phase string

// The phases of a run that goes on.
const (
	Planning         Phase = "planning"
	AwaitingApproval Phase = "awaiting_approval"
	Running          Phase = "running"
	AwaitingAnswer   Phase = "awaiting_answer"
)

// The ways in which a run ends. None of them is a workflow failure.
const (
	Completed   Phase = "completed"
	Partial     Phase = "partial"
	Unreachable Phase = "unreachable"
	Declined    Phase = "declined"
	Rejected    Phase = "rejected"
	Expired     Phase = "expired"
	Canceled    Phase = "canceled"
)

// Ended reports whether the run is over.
func (p Phase) Ended() bool {
	return p != "" && p != Planning && p != AwaitingApproval && p != Running && p != AwaitingAnswer
}

// Status is the answer to the status query, and the workflow's result. Its size
// is bounded: large values appear as references, and steps are paged.
type Status struct {
	ID     string `json:"id"`
	Goal   string `json:"goal"`
	Status Phase  `json:"status"`
	// Requester asked for the run, or made its schedule.
	Requester Person `json:"requester"`
	// Reason says why the run ended as it did.
	Reason string `json:"reason,omitempty"`
	// Exhausted names the limit that cut the run short, such as "max_tokens".
	Exhausted string `json:"exhausted,omitempty"`
	// Preset is the name of the run's preset, if it has one.
	Preset  string `json:"preset,omitempty"`
	Version int    `json:"version"`
	Digest  string `json:"digest,omitempty"`
	Replans int    `json:"replans"`
	// Gate is set while a version waits for approval. It may be a child's.
	Gate *Gate `json:"gate,omitempty"`
	// Changes is the change set of Gate. If it leaves calls out, ChangesRef names all of it.
	Changes    *ChangeSet   `json:"changes,omitempty"`
	ChangesRef *Ref         `json:"changes_ref,omitempty"`
	Steps      []StepStatus `json:"steps"`
	// StepsOffset and StepsTotal place Steps in the whole list.
	StepsOffset int           `json:"steps_offset,omitempty"`
	StepsTotal  int           `json:"steps_total"`
	Questions   []Question    `json:"questions"`
	Claims      []ClaimStatus `json:"claims"`
	Answer      string        `json:"answer"`
	// AnswerRef names the whole answer, as a JSON string, when Answer is its start.
	AnswerRef *Ref `json:"answer_ref,omitempty"`
	// OwnWords is true if the answer is the model's own words, with no call behind it.
	OwnWords bool `json:"own_words,omitempty"`
	// Changed says, from the ledger, what the run has changed or that it has changed nothing.
	Changed string   `json:"changed"`
	Gaps    []string `json:"gaps"`
	// After is the id of the run that this one follows on from.
	After   string    `json:"after,omitempty"`
	Ignored []Ignored `json:"ignored"`
	// Notes tell of things that are not gaps, such as a limit held to its ceiling.
	Notes []string   `json:"notes,omitempty"`
	Usage plan.Usage `json:"usage"`
	// TimeUsed is the time with a call in flight, which max_time bounds.
	TimeUsed plan.Duration  `json:"time_used"`
	Limits   plan.Limits    `json:"limits"`
	Estimate *plan.Estimate `json:"estimate,omitempty"`
	// Model is the name of the planner's model, if there is one.
	Model string `json:"model,omitempty"`
	// Idle is true when only a person can move the run on: no call, timer or
	// child of it is under way.
	Idle bool `json:"idle,omitempty"`
	// Paused is true while the run sends no write until it is resumed, as after Ctrl-C.
	Paused bool `json:"paused,omitempty"`
	// WritesInFlight counts the writes of the run and its children that have begun and not ended.
	WritesInFlight int `json:"writes_in_flight,omitempty"`
}

// A ChangeSet is the calls that wait for an approval, with their values.
type ChangeSet = changeset.Set

// A Person is a name, and whether it was proven.
type Person = wire.Person

// A Need says who a gate or a question waits for and why, and who has approved so far.
type Need = quorum.Standing

// A Gate is a version that waits for approval.
type Gate struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	// First is true for the run's first gate, the only one that takes a decision with no version.
	First bool `json:"first,omitempty"`
	// Why says what makes it need approval.
	Why string `json:"why"`
	// Needs says who must approve. With none, any one person may. LeftOut are the calls that the approvers so far have left out.
	Needs   []Need   `json:"needs,omitempty"`
	LeftOut []string `json:"left_out,omitempty"`
	// Challenge is what a proof is made for. It stands for the execution, the version and the change set.
	Challenge string `json:"challenge,omitempty"`
	// Run is the child run whose plan this is, if it is not this run's own.
	Run     string    `json:"run,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// NewSettings are the fingerprints of the settings that an approval gives to the run's tools, if it changes any.
	NewSettings []string `json:"new_settings,omitempty"`
	// Changes is the start of the diff from the last approved version, as text.
	Changes []string `json:"changes,omitempty"`
	// CallsOnly is true if an approval covers the calls of the change set and no
	// others. Otherwise it covers the plan's steps, whatever their values turn out to be.
	CallsOnly bool `json:"calls_only,omitempty"`
	// Failures are the steps that went wrong, and so led to this version.
	Failures []string `json:"failures,omitempty"`
	// Calls are those of Status.Changes, with only their arguments.
	Calls []WriteStatus `json:"calls,omitempty"`
	// EarlierWrites are the latest writes that the run has already sent.
	EarlierWrites []WriteStatus `json:"earlier_writes,omitempty"`
	// MoreEarlierWrites counts those before them.
	MoreEarlierWrites int `json:"more_earlier_writes,omitempty"`
}

// StepStatus is one step of the current version. The calls of a for_each step
// follow it, with ids such as "mail[0]" or, for a body, "roll[0].restart".
type StepStatus struct {
	ID     string      `json:"id"`
	Parent string      `json:"parent,omitempty"`
	Title  string      `json:"title,omitempty"`
	Tool   string      `json:"tool"`
	Effect plan.Effect `json:"effect"`
	Status plan.Status `json:"status"`
	// Kind is "value", "gap" or "end" for a step that makes no call.
	Kind string `json:"kind,omitempty"`
	// Args are the resolved arguments once the step has started, and the plan's before.
	Args      json.RawMessage `json:"args,omitempty"`
	ArgsRef   *Ref            `json:"args_ref,omitempty"`
	Result    json.RawMessage `json:"result,omitempty"`
	ResultRef *Ref            `json:"result_ref,omitempty"`
	// Error says why the step is failed, unexpected, unknown, skipped or held back.
	Error    string `json:"error,omitempty"`
	Attempts int    `json:"attempts,omitempty"`
	// Child is the workflow id of the step's child run.
	Child string `json:"child,omitempty"`
	// Approval says what let the call go, for a write that has started.
	Approval *Approval `json:"approval,omitempty"`
}

// A Ref stands for a value that is too large to show. Blob is empty if the
// value is in the run's state and only left out of this page.
type Ref struct {
	Blob string `json:"blob,omitempty"`
	// Item, counted from 1, picks one element of a blob that is a JSON array.
	Item  int `json:"item,omitempty"`
	Bytes int `json:"bytes"`
}

// WriteStatus is one write, with its resolved arguments.
type WriteStatus struct {
	Step string          `json:"step"`
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
	// State is "sent", "done", "failed", "unknown" or "undone". It is empty for a
	// write that is still to come.
	State string `json:"state,omitempty"`
}

const (
	QuestionAsk            = "ask"
	QuestionConfirm        = "confirm"
	QuestionUnknownOutcome = "unknown_outcome"
	QuestionBlocked        = "blocked"
)

// A Question waits for a person's answer. Its id is never used again.
type Question struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Options are the answers allowed. With none, any text is.
	Options []string `json:"options"`
	Step    string   `json:"step,omitempty"`
	// Tool and Args are the write that the question is about.
	Tool    string          `json:"tool,omitempty"`
	Args    json.RawMessage `json:"args,omitempty"`
	ArgsRef *Ref            `json:"args_ref,omitempty"`
	// Run is the child run that asks, if this run does not.
	Run string `json:"run,omitempty"`
	// Needs and Challenge are as for a Gate. Those who are needed must give the same answer.
	Needs     []Need `json:"needs,omitempty"`
	Challenge string `json:"challenge,omitempty"`
}

// ClaimStatus is a claim with the done steps that support it.
type ClaimStatus struct {
	ID       string     `json:"id"`
	Text     string     `json:"text"`
	Evidence []Evidence `json:"evidence"`
}

// Evidence is a done step, and when it ended.
type Evidence struct {
	Step string    `json:"step"`
	At   time.Time `json:"at"`
}

// Ignored is a signal that changed nothing.
type Ignored struct {
	Signal string    `json:"signal"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// A Version is one plan of a run. Its steps are those that had run, then those
// still to come.
type Version struct {
	Number int    `json:"version"`
	Digest string `json:"digest"`
	// Author is "model", "file" or "person".
	Author string    `json:"author"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
	// Run is the child run whose plan this is, if it is not this run's own.
	Run string `json:"run,omitempty"`
	// Plan is nil when PlanRef names it in the blob store.
	Plan    *plan.Plan `json:"plan,omitempty"`
	PlanRef *Ref       `json:"plan_ref,omitempty"`
	// WriteTools names the tools of this plan that are writes.
	WriteTools []string `json:"write_tools,omitempty"`
	// Frozen is how many of its first steps had run before it was made.
	Frozen int `json:"frozen,omitempty"`
	// Again is the version whose plan this is too, if that came back to a gate for more calls.
	Again int `json:"again,omitempty"`
	// Base is the version to show a diff against: the last approved one, or else
	// the one before. It is zero for a first plan.
	Base     int           `json:"base,omitempty"`
	Estimate plan.Estimate `json:"estimate"`
	Warnings plan.Findings `json:"warnings,omitempty"`
	// Gaps name what the goal needs and this version cannot do.
	Gaps []string `json:"gaps,omitempty"`
	// Policy says what the config's rules will make of its calls, as far as that can be told before it runs.
	Policy []string `json:"policy,omitempty"`
	// Diff is a unified diff of what the steps to come would do, if the run's preset
	// can tell. DiffRef names a large one, as a JSON string.
	Diff     string    `json:"diff,omitempty"`
	DiffRef  *Ref      `json:"diff_ref,omitempty"`
	Approval *Approval `json:"approval,omitempty"`
}

// An Approval records what let a version run.
type Approval struct {
	// Kind is "person", "auto", "carried" or "advance" or, for a step, "rule".
	Kind string    `json:"kind"`
	By   string    `json:"by,omitempty"`
	At   time.Time `json:"at,omitzero"`
	// People are the approvers, each with whether the name was proven. Rule is the expression that allowed a call.
	People []Person `json:"people,omitempty"`
	Rule   string   `json:"rule,omitempty"`
	// From is the version whose approval carried over.
	From int `json:"from,omitempty"`
	// CallsOnly is as for a Gate. Except names the calls that it left out.
	CallsOnly bool     `json:"calls_only,omitempty"`
	Except    []string `json:"except,omitempty"`
}
