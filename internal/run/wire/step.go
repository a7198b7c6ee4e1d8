package wire

import (
	"encoding/json"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// MaxGoalBytes is the longest goal that a run takes.
const MaxGoalBytes = 32 << 10

// Scope is what a step's expressions can see.
type Scope struct {
	// Item, counted from 1, picks the element of Values["item"] that `item` means.
	Item      int                 `json:"item,omitempty"`
	Values    map[string]Value    `json:"values,omitempty"`
	Vars      map[string]plan.Var `json:"vars,omitempty"`
	StartedAt time.Time           `json:"started_at,omitzero"`
}

// PrepareInput is a call whose condition and arguments are to be resolved.
type PrepareInput struct {
	Step  string
	Tool  plan.Tool
	Rules []plan.Rule
	// When holds the conditions that must all be true for the call to be made.
	When  []string
	Args  json.RawMessage
	Scope Scope
	// Verbatim, if set, stands in for Args, and holds no expressions.
	Verbatim Value
	// Gated is set for a call that needs an approval, in a run with change sets.
	Gated *Gated
	// Excepted is true if the loop's list comes from a loop of which a person left calls out. A null item is one of those.
	Excepted bool
}

// Gated is what a call's key is made from, beside its arguments.
type Gated struct {
	Repeat     bool
	Writes     map[string]string
	Exceptions []changeset.Exception
	// Searches are the results of the run's web searches.
	Searches []Value
}

// Prepared is a call that is ready, skipped or at fault.
type Prepared struct {
	Step  string `json:"step"`
	Skip  string `json:"skip,omitempty"`
	Fault string `json:"fault,omitempty"`
	Args  Value  `json:"args,omitzero"`
	Hash  string `json:"hash,omitempty"`
	// Key is what an approval must cover. It is empty for a call that needs none.
	Key string `json:"key,omitempty"`
	// Excepted is true if it is skipped because of a person's exception.
	Excepted bool `json:"excepted,omitempty"`
	// Builtin is set for a built-in tool.
	Builtin *Builtin `json:"builtin,omitempty"`
}

// Builtin holds the arguments of a built-in tool that the workflow acts on.
type Builtin struct {
	Question string        `json:"question,omitempty"`
	Options  []string      `json:"options,omitempty"`
	Duration plan.Duration `json:"duration,omitempty"`
	Goal     string        `json:"goal,omitempty"`
	Tools    []string      `json:"tools,omitempty"`
	MaxTurns int           `json:"max_turns,omitempty"`
}

// ComputeInput is a step that makes no call.
type ComputeInput struct {
	Step string
	// When holds the conditions that must all be true for it to be worked out.
	When    []string
	Formula json.RawMessage
	// InWords asks for Computed.Text.
	InWords bool
	Scope   Scope
}

// Computed is the result of such a step, unless it is skipped or at fault.
type Computed struct {
	Step   string `json:"step"`
	Skip   string `json:"skip,omitempty"`
	Fault  string `json:"fault,omitempty"`
	Result Value  `json:"result,omitzero"`
	// Text is the start of the result, in words.
	Text string `json:"text,omitempty"`
}

// JudgeInput is a condition to evaluate.
type JudgeInput struct {
	Step  string
	Expr  string
	Scope Scope
}

// A Judgement is the value of a condition. One that cannot be evaluated does
// not hold, and has a Fault.
type Judgement struct {
	Step  string `json:"step,omitempty"`
	Expr  string `json:"expr,omitempty"`
	Holds bool   `json:"holds"`
	Fault string `json:"fault,omitempty"`
	// Seen is the start of each value that a false condition looked at.
	Seen string `json:"seen,omitempty"`
}

// ListInput is the head of a for_each step.
type ListInput struct {
	Step     string
	When     string
	ForEach  string
	MaxItems int
	Scope    Scope
}

// Items is the list that a for_each step runs over.
type Items struct {
	Step  string `json:"step"`
	Skip  string `json:"skip,omitempty"`
	Fault string `json:"fault,omitempty"`
	List  Value  `json:"list,omitzero"`
	Count int    `json:"count"`
}

// CollectInput is the results of a for_each step: one row for each item.
type CollectInput struct {
	// Keys names the columns of a body. Without a body there is one, unnamed.
	Keys []string
	Rows [][]Value
}

// Why a tool is called.
const (
	PurposeStep      = "step"
	PurposeRequire   = "require"
	PurposeReconcile = "reconcile"
	PurposeRoutine   = "routine"
	PurposeAgent     = "agent"
	// PurposeAhead is a read that is made ahead of its place, to fill in a change set.
	PurposeAhead = "ahead"
)

// AnyPolicy is for a write in doubt, which must be settled before its run can take up other rules.
const AnyPolicy = "any"

// ToolInput is one attempt at a tool call.
type ToolInput struct {
	Step    string `json:"step"`
	Tool    string `json:"tool"`
	Args    Value  `json:"args"`
	Purpose string `json:"purpose"`
	Preset  Preset `json:"preset,omitzero"`
	Version int    `json:"version,omitempty"`
	// Attempt counts from 1. The first is the one that counts as a call.
	Attempt int           `json:"attempt"`
	Timeout plan.Duration `json:"timeout"`
	// Expect is set if it looks at nothing but the result.
	Expect string `json:"expect,omitempty"`
	// Refresh marks a step's read that is made again because its gate outlasted fresh_for.
	Refresh bool `json:"refresh,omitempty"`
	// Confirmed says that the call needs no further confirmation.
	Confirmed bool `json:"confirmed,omitempty"`
	// Settings is the fingerprint that the run holds for the tool. A worker with another does not make the call.
	Settings string `json:"settings,omitempty"`

	// Key is set for a write, and only for a write.
	Key string `json:"key,omitempty"`
	// Policy is the digest of the tool's policy that the write was cleared under. A worker with another does
	// not send it, unless this is AnyPolicy. It is empty in a run that began before there were policies.
	Policy string `json:"policy,omitempty"`
	// Allowed is the rule that lets the write go, if no person has approved it.
	Allowed string `json:"allowed,omitempty"`
	// Lease is how long the attempt may go on sending after Temporal last confirmed it.
	Lease plan.Duration `json:"lease,omitempty"`
	// Again marks a write sent while an earlier attempt is in doubt.
	Again bool `json:"again,omitempty"`
	// Execution is the Temporal run in which the write is known not to have been
	// made. A reset copies this input into another run, where that is not known.
	Execution string `json:"execution,omitempty"`
	// Since is the time from which the history must be whole for that to be known.
	// A history that was restored from a backup after it has a gap.
	Since time.Time `json:"since,omitzero"`
	// Decided is when the last thing that the arguments come from was known. If that was
	// before the gap, a write that the gap hides had these arguments, and so this key.
	Decided time.Time `json:"decided,omitzero"`
	// Derived means that the run's input alone does not fix the arguments. After a reset
	// they may come out otherwise, and the key with them.
	Derived bool `json:"derived,omitempty"`
	// Origin is set for a write that is checked against those of other runs. Frees is set for an undo's.
	Origin *Origin `json:"origin,omitempty"`
	Frees  *Claim  `json:"frees,omitempty"`
}

// ToolOutput is how one attempt ended.
type ToolOutput struct {
	Outcome    tool.Outcome  `json:"outcome"`
	Result     Value         `json:"result,omitzero"`
	Error      string        `json:"error,omitempty"`
	RetryAfter plan.Duration `json:"retry_after,omitempty"`
	Expect     *Judgement    `json:"expect,omitempty"`
	Elapsed    plan.Duration `json:"elapsed"`
	// Throttled marks a busy outcome that is the worker's own rate limit.
	Throttled bool `json:"throttled,omitempty"`
	// Changed means that nothing was sent, as the worker's tool is not what the run believes.
	Changed bool `json:"changed,omitempty"`
	// Withheld means that nothing was sent, as the write may have been made
	// already and is not idempotent. It holds the Temporal run that found so.
	Withheld string `json:"withheld,omitempty"`
	// Settings is the worker's own fingerprint for the tool. It is set for a write that the
	// worker took on and, with Changed, for any call that it turned down for other settings.
	Settings string `json:"settings,omitempty"`
	// Conflict marks a refusal that, to a resend, means that the first send is still being handled.
	Conflict bool `json:"conflict,omitempty"`
	// SignIn marks a refusal that lasts only until a person signs in.
	SignIn bool `json:"sign_in,omitempty"`
	// Earlier means that nothing was sent, as the write would repeat that one, and no approver was shown it.
	Earlier *changeset.Earlier `json:"earlier,omitempty"`
	// Repeats is another run's equal write, which did not hold this one back.
	Repeats *changeset.Earlier `json:"repeats,omitempty"`
}

// ConcludeInput is what the run's answer is made from.
type ConcludeInput struct {
	Template string
	Scope    Scope
	// Last is the answer if there is no template.
	Last Value
	// Changes is the last change set, whose replaced values the answer must not state. Changed sums up the writes.
	Changes Value
	Changed string
	// LeftOut is true if a call was skipped for an exception, and Reread if a refresh has found other facts.
	LeftOut, Reread bool
}

// A Conclusion is the run's answer.
type Conclusion struct {
	Answer string `json:"answer"`
	// Whole is set when Answer is only the start.
	Whole Value  `json:"whole,omitzero"`
	Fault string `json:"fault,omitempty"`
}
