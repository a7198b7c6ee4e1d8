package workflows

import (
	"cmp"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/budget"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/quorum"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// state is all that a run knows. Continue-as-new, resume and undo pass it on, so its
// JSON is a stored format: the keys stay as they are when a field gets a better name.
type state struct {
	origin
	Requested requested `json:"asked"`
	// Setup is what the worker's config made of the request.
	Setup wire.Setup `json:"setup"`

	Versions []*Version `json:"versions,omitempty"`
	// Lint is about the current version.
	Lint    linted                    `json:"facts"`
	Tasks   map[string]*schedule.Task `json:"tasks,omitempty"`
	Answers map[string]Answer         `json:"answers,omitempty"`
	// Progress counts done steps and approvals by a person.
	Progress int `json:"progress,omitempty"`
	// Epoch moves on whenever earlier reads may have become untrue: when a write is sent or ends, and at a resume.
	Epoch  int    `json:"write_mark,omitempty"`
	Pauses pauses `json:"pauses,omitempty"`

	approvals
	coverage
	rulings
	rereads
	replanning
	undoState
	budget.Budget
	// Surcharges holds wire.ModelInput's SurchargeUSD for each model that has one.
	Surcharges map[string]float64 `json:"surcharges,omitempty"`

	Shared shared `json:"desk"`
	// Serial numbers questions, children and messages to the root, and Notices the notifications.
	Serial  int `json:"serial,omitempty"`
	Notices int `json:"notices,omitempty"`
	// WaitsAt is the version or the question that has waited for a person since WaitsSince.
	WaitsAt    string    `json:"waits_at,omitempty"`
	WaitsSince time.Time `json:"waits_since,omitzero"`
	// Surprises have yet to be recorded as lessons.
	Surprises []wire.Surprise `json:"surprises,omitempty"`

	outcome
}

// origin says which run this is, and where it came from.
type origin struct {
	// Nonce tells this run from any other with its id. Idempotency keys derive from it.
	Nonce     string    `json:"nonce"`
	StartedAt time.Time `json:"started_at"`
	// LedgerSince is when the first execution with this ledger was asked for.
	LedgerSince time.Time `json:"born,omitzero"`
	Goal        string    `json:"goal"`
	// After is the run that this one follows on from.
	After *wire.Earlier `json:"after,omitempty"`
	// Root is the workflow id of the run that this one is a child of, at Depth.
	Root  string `json:"root,omitempty"`
	Depth int    `json:"depth,omitempty"`
	// WasReset is true if an earlier execution was reset, and so forgot writes.
	WasReset bool `json:"was_reset,omitempty"`
}

// requested is what the run's input asked for.
type requested struct {
	Preset wire.Preset        `json:"preset,omitzero"`
	Review plan.Review        `json:"review,omitempty"`
	Limits plan.LimitSettings `json:"limits,omitzero"`
	Saved  bool               `json:"saved,omitempty"`
	// Vars are those of a saved plan, with the defaults that its file gave.
	Vars          map[string]plan.Var `json:"vars,omitempty"`
	PlanOnly      bool                `json:"plan_only,omitempty"`
	DefaultLimits bool                `json:"default_limits,omitempty"`
}

// linted is what lint found out about a version. The fields are those of wire.Verdict.
type linted struct {
	Nodes       []plan.Node `json:"nodes,omitempty"`
	Changes     []string    `json:"changes,omitempty"`
	Gaps        []string    `json:"gaps,omitempty"`
	Uncovered   string      `json:"uncovered,omitempty"`
	NeedsPerson string      `json:"needs_person,omitempty"`
	Script      wire.Script `json:"script,omitzero"`
	OwnWords    bool        `json:"own_words,omitempty"`
	Informed    []string    `json:"informed,omitempty"`
	// Failures are those that the planner was told of when it wrote the version.
	Failures []string `json:"failures,omitempty"`
}

// approvals is what people have decided, and what they have yet to decide.
type approvals struct {
	// Approved is the last approved version, and Vouched the last that a person wrote or approved. Zero is none.
	Approved    int  `json:"approved,omitempty"`
	Vouched     int  `json:"vouched,omitempty"`
	ReachedGate bool `json:"gated,omitempty"`
	// Explored counts the reads that were let through before the first gate.
	Explored int `json:"explored,omitempty"`
	// PersonRequired says why the next gate must wait for a person, even under auto-approval.
	PersonRequired string `json:"insist,omitempty"`
	// Decision is a person's decision on the current version, yet to be acted on.
	Decision *gate.Decision `json:"decision,omitempty"`
	// ShownCalls holds the hashes of the previews that an approver saw, in a run with no change sets.
	ShownCalls []string    `json:"seen,omitempty"`
	Edited     wire.Edited `json:"edited,omitzero"`
	Edits      []string    `json:"edits,omitempty"`
	Feedback   []string    `json:"feedback,omitempty"`
	// RequiredClaims are those that only a person's approval can drop or reword.
	RequiredClaims []plan.Claim `json:"owed,omitempty"`
	Offer          gate.Offer   `json:"moved,omitempty"`
	// Parties asked for the run or edited it, and so do not count towards a rule's needs.
	Parties quorum.Parties `json:"parties,omitzero"`
	// ResumedConfig is the fingerprint of the config that the run was last resumed with, until the run has read it.
	ResumedConfig string `json:"follower,omitempty"`
}

// replanning is what may lead to a new version.
type replanning struct {
	PlannerTask *plannerTask `json:"turn,omitempty"`
	// Failures are those that the next replan will be told of.
	Failures []string `json:"breaks,omitempty"`
	// Unreviewed is true if there is a result that the planner should look at before a write.
	Unreviewed bool `json:"unseen,omitempty"`
	// ChangedTools are those that the worker defines differently from Setup.
	ChangedTools []string `json:"stale,omitempty"`
	// Rechecks counts the versions that were made for that reason since Progress was RecheckedAt.
	Rechecks    int `json:"rechecks,omitempty"`
	RecheckedAt int `json:"rechecked_at,omitempty"`
	// RetryBroken asks for the broken steps to be tried again, without the planner.
	RetryBroken bool `json:"retry,omitempty"`
	// NoMoreReplans says why a replan that was needed could not be made.
	NoMoreReplans string `json:"final,omitempty"`
	// Objection is the reason of a review that wanted to change the plan, and could not.
	Objection string `json:"doubts,omitempty"`
	// PlanClosed is true once the planner has nothing to add to an open plan.
	PlanClosed bool `json:"closed,omitempty"`
}

// undoState is set in a run that reverses its own earlier writes.
type undoState struct {
	IsUndo bool `json:"undo,omitempty"`
	// Undoes maps steps to the keys of the writes that they reverse.
	Undoes  map[string]string      `json:"undoes,omitempty"`
	Frees   map[string]*wire.Claim `json:"frees,omitempty"`
	Undoing wire.UndoProgress      `json:"undoing,omitzero"`
	// Irreversible names the writes that the undo cannot reverse.
	Irreversible []string `json:"irreversible,omitempty"`
	// Before is the run that the undo took over, until the undo is approved.
	Before *state `json:"before,omitempty"`
	// Stored is all that there is of a Before that was too large to keep: its place in the blob store.
	Stored wire.Value `json:"stored,omitzero"`
	// Archived is the part of the ledger that the undo has moved to the blob store.
	Archived wire.Shelf `json:"shelf,omitzero"`
}

// outcome is how the run ends. Stop is set first, and Ended once nothing is in flight.
type outcome struct {
	Stop   *ending         `json:"stop,omitempty"`
	Ended  Phase           `json:"ended,omitempty"`
	Gaps   []string        `json:"gaps,omitempty"`
	Answer wire.Conclusion `json:"answer,omitzero"`
}

type ending struct {
	Phase  Phase  `json:"phase"`
	Reason string `json:"reason,omitempty"`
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
	for _, v := range slices.Backward(s.Versions) {
		if v.Number == number {
			return v
		}
	}
	return &Version{}
}

// allVersions lists the run's own versions with its children's and those from before an undo, by number.
func (s *state) allVersions() []*Version {
	all := slices.Concat(s.Shared.OtherVersions, s.Versions)
	slices.SortStableFunc(all, func(a, b *Version) int { return a.Number - b.Number })
	return all
}

func (s *state) tool(name string) plan.Tool {
	tool := s.Setup.Tools[name]
	tool.Name, tool.Timeout = name, cmp.Or(tool.Timeout, plan.DefaultTimeout)
	return tool
}

func (s *state) reviewDue() bool { return s.Unreviewed && s.Setup.Review != plan.ReviewNever }

func (s *state) answered(question string) bool {
	_, ok := s.Answers[question]
	return ok
}

// takeAnswer returns the answer to the question that *id names, if there is one, and clears the id.
func (s *state) takeAnswer(id *string) (Answer, bool) {
	answer, ok := s.Answers[*id]
	if ok {
		delete(s.Answers, *id)
		*id = ""
	}
	return answer, ok
}

// toolChanged asks for the plan to be checked against the worker's tools again, and returns the reason.
func (r *replanning) toolChanged(name string) string {
	if !slices.Contains(r.ChangedTools, name) {
		r.ChangedTools = append(r.ChangedTools, name)
	}
	return "the worker's tool " + name + " has changed since the plan was approved"
}
