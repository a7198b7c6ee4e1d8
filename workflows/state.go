package workflows

import (
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// state is all that a run knows. Continue-as-new, resume and undo pass it on, so
// its JSON is a stored format.
type state struct {
	// Nonce tells this run from any other with its id. Keys derive from it.
	Nonce     string    `json:"nonce"`
	Serial    int       `json:"serial,omitempty"`
	StartedAt time.Time `json:"started_at"`
	Goal      string    `json:"goal"`
	// After is the run that this one follows on from.
	After *wire.Earlier `json:"after,omitempty"`
	// Asked is what the input asked for, and Setup what the config made of that.
	Asked asked      `json:"asked"`
	Setup wire.Setup `json:"setup"`
	// Root is the workflow id of the run that this one is a child of, at Depth.
	Root  string `json:"root,omitempty"`
	Depth int    `json:"depth,omitempty"`
	// WasReset is true if an earlier execution was reset, and so forgot writes.
	WasReset bool `json:"was_reset,omitempty"`
	// Born is when the first execution with this ledger was asked for.
	Born time.Time `json:"born,omitzero"`

	Versions []*Version `json:"versions,omitempty"`
	// Facts are those of the current version.
	Facts facts            `json:"facts"`
	Tasks map[string]*task `json:"tasks,omitempty"`

	// Approved is the last approved version, and Vouched the last that a person
	// wrote or approved. Zero is none.
	Approved int `json:"approved,omitempty"`
	Vouched  int `json:"vouched,omitempty"`
	// Gated is true once the run has come to its first gate.
	Gated bool `json:"gated,omitempty"`
	// Insist makes the next gate wait for a person, who is already involved.
	Insist string `json:"insist,omitempty"`
	// Seen holds the hashes of the calls that an approver saw resolved.
	Seen     []string    `json:"seen,omitempty"`
	Edited   wire.Edited `json:"edited,omitzero"`
	Edits    []string    `json:"edits,omitempty"`
	Feedback []string    `json:"feedback,omitempty"`
	// Owed are the claims that only a person's approval can drop or reword.
	Owed []plan.Claim `json:"owed,omitempty"`

	// Decision is a person's word on the current version, yet to be acted on.
	Decision *decision         `json:"decision,omitempty"`
	Answers  map[string]Answer `json:"answers,omitempty"`
	Turn     *turn             `json:"turn,omitempty"`
	// Breaks are the failures that the next replan will be told of.
	Breaks []string `json:"breaks,omitempty"`
	// Stale names the tools that the worker defines otherwise than Setup does.
	Stale []string `json:"stale,omitempty"`
	// Rechecks counts the versions that were made for that reason since Progress was RecheckedAt.
	Rechecks    int `json:"rechecks,omitempty"`
	RecheckedAt int `json:"rechecked_at,omitempty"`
	// Moved names the tools whose new settings wait for a person's approval.
	Moved []string `json:"moved,omitempty"`
	// Follower is the fingerprint of the config that the run was last resumed with, until the run has read it.
	Follower string `json:"follower,omitempty"`
	Pauses   pauses `json:"pauses,omitempty"`
	// Retry asks for the broken steps to be tried again, without the planner.
	Retry bool `json:"retry,omitempty"`
	// Unseen is true if there is a result that the planner should look at.
	Unseen bool `json:"unseen,omitempty"`
	// Final says why there will be no more replans.
	Final string `json:"final,omitempty"`
	// Exhausted names the limit that last kept the run from something.
	Exhausted string `json:"exhausted,omitempty"`
	// Doubts is the reason of a review that could not have its way.
	Doubts string `json:"doubts,omitempty"`
	// Closed is true once the planner has nothing to add to an open plan.
	Closed   bool `json:"closed,omitempty"`
	Explored int  `json:"explored,omitempty"`
	// Progress counts done steps and approvals by a person.
	Progress int `json:"progress,omitempty"`
	// WriteMark moves whenever a write is sent or ends, and at a resume.
	WriteMark int `json:"write_mark,omitempty"`

	Used     share `json:"used"`
	Reserved share `json:"reserved,omitzero"`
	// Surcharges holds wire.ModelInput's SurchargeUSD for each model that has one.
	Surcharges map[string]float64 `json:"surcharges,omitempty"`
	// Children are the workflow ids of the child runs under way.
	Children []string `json:"children,omitempty"`
	// Undoes is set in an undo. It maps steps to the keys of the writes that they reverse.
	Undoes map[string]string `json:"undoes,omitempty"`
	// Before is the run that an undo took over, until the undo is approved.
	Before *state `json:"before,omitempty"`
	// Stored is all that there is of a Before that was too large to keep: its place in the blob store.
	Stored wire.Value `json:"stored,omitzero"`
	// Undoing is how far an undo has been planned.
	Undoing wire.UndoProgress `json:"undoing,omitzero"`
	// Shelf is the part of the ledger that an undo has moved to the blob store.
	Shelf wire.Shelf `json:"shelf,omitzero"`
	// Irreversible names the writes that an undo cannot reverse.
	Irreversible []string `json:"irreversible,omitempty"`

	Desk desk `json:"desk"`
	// Notices counts the notifications, and Surprises are the lessons yet to be recorded.
	Notices   int             `json:"notices,omitempty"`
	Surprises []wire.Surprise `json:"surprises,omitempty"`

	Stop   *ending         `json:"stop,omitempty"`
	Ended  Phase           `json:"ended,omitempty"`
	Gaps   []string        `json:"gaps,omitempty"`
	Answer wire.Conclusion `json:"answer,omitzero"`
}

type asked struct {
	Preset wire.Preset        `json:"preset,omitzero"`
	Review plan.Review        `json:"review,omitempty"`
	Limits plan.LimitSettings `json:"limits,omitzero"`
	Saved  bool               `json:"saved,omitempty"`
	// Vars are those of a saved plan, with the defaults that its file gave.
	Vars          map[string]plan.Var `json:"vars,omitempty"`
	PlanOnly      bool                `json:"plan_only,omitempty"`
	DefaultLimits bool                `json:"default_limits,omitempty"`
}

// facts are what lint found out about a version.
type facts struct {
	Nodes       []plan.Node `json:"nodes,omitempty"`
	Changes     []string    `json:"changes,omitempty"`
	Gaps        []string    `json:"gaps,omitempty"`
	Uncovered   string      `json:"uncovered,omitempty"`
	NeedsPerson string      `json:"needs_person,omitempty"`
	Script      wire.Script `json:"script,omitzero"`
	// OwnWords is true if a model wrote the answer, and it names no step.
	OwnWords bool `json:"own_words,omitempty"`
}

type ending struct {
	Phase  Phase  `json:"phase"`
	Reason string `json:"reason,omitempty"`
}

// A task is the state of one step, or of one call of a for_each step.
type task struct {
	Status plan.Status `json:"status"`
	Args   wire.Value  `json:"args,omitzero"`
	Hash   string      `json:"hash,omitempty"`
	Result wire.Value  `json:"result,omitzero"`
	Error  string      `json:"error,omitempty"`
	// At is when it ended, and WriteMark the run's mark when its read began.
	At        time.Time `json:"at,omitzero"`
	WriteMark int       `json:"write_mark,omitempty"`
	Attempts  int       `json:"attempts,omitempty"`
	// Lag is how much older than At a read's result may be.
	Lag plan.Duration `json:"lag,omitempty"`
	// Authored is true if the result holds or rests on what a model wrote.
	Authored  bool `json:"authored,omitempty"`
	Confirmed bool `json:"confirmed,omitempty"`
	// Gaps are those that a routine names beside its result.
	Gaps []string `json:"gaps,omitempty"`
	// Held keeps a pending step from starting until the next version or resume.
	Held bool `json:"held,omitempty"`
	// Passed is the run's Progress, plus one, when a revision went past this broken step.
	Passed int `json:"passed,omitempty"`

	// While any of these is set, the step is parked.
	Question string    `json:"question,omitempty"`
	WakeAt   time.Time `json:"wake_at,omitzero"`
	Child    *child    `json:"child,omitempty"`

	// ChildID is the child that has ended.
	ChildID string `json:"child_id,omitempty"`
	// Until is when a poll gives up.
	Until   time.Time     `json:"until,omitzero"`
	Write   *write        `json:"write,omitempty"`
	Builtin *wire.Builtin `json:"builtin,omitempty"`
	Call    *modelCall    `json:"call,omitempty"`
	Items   wire.Value    `json:"items,omitzero"`
	Count   int           `json:"count,omitempty"`
}

// over reports whether the steps that wait for this one may start.
func (t *task) over() bool {
	return t != nil && (t.Status == plan.Done || t.Status == plan.Skipped || t.Passed > 0)
}

func (t *task) started() bool { return t != nil && t.Status != plan.Pending }

func (t *task) active() bool {
	return t != nil && (t.Status == plan.Running || t.Status == plan.Unknown)
}

// current returns the newest version. Before the first, it is empty.
func (s *state) current() *Version {
	if len(s.Versions) == 0 {
		return &Version{Plan: &plan.Plan{}}
	}
	return s.Versions[len(s.Versions)-1]
}

// version returns the version with that number, or an empty one.
func (s *state) version(number int) *Version {
	for i := len(s.Versions) - 1; i >= 0; i-- {
		if s.Versions[i].Number == number {
			return s.Versions[i]
		}
	}
	return &Version{}
}
