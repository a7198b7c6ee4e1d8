package wire

import (
	"encoding/json"

	"github.com/planward/planward/plan"
)

// When the first gate opens.
const (
	GateFirst  = "first"
	GateWrites = "writes"
	GateAlways = "always"
)

// SetupInput is what a run asks of the worker's config.
type SetupInput struct {
	// Plan and Vars are a saved plan, as the input gave it.
	Plan json.RawMessage `json:",omitempty"`
	Vars map[string]json.RawMessage
	// Saved is a saved plan that was read earlier. The limits grow to fit it.
	Saved       *plan.Plan
	Preset      Preset
	Goal        string
	Review      plan.Review
	Limits      plan.LimitSettings
	AutoApprove bool
	NeedsModel  bool
	// DefaultLimits keeps the limits from growing.
	DefaultLimits bool
	// Undo is true for an undo, whose plan holds nothing but values.
	Undo bool
	// Resumes is true if Plan revises a run that has begun.
	Resumes bool
	// UndoCalls counts, by tool, the calls of an undo. The limits grow to fit those, and not Saved.
	UndoCalls map[string]int
	// ToolsOnly asks for the tools, their settings and the rules alone.
	ToolsOnly bool
	// Starter are the fingerprints of the config that the run was started with, by source.
	// Held are those that the run holds already, by tool.
	Starter, Held map[string]string
	// Config, if set, is the fingerprint of the config to read in place of the starter's.
	Config string
}

// Setup is the part of the config that steers a run. It holds no secret.
type Setup struct {
	Preset Preset `json:"preset,omitzero"`
	// Opening is the first plan, if the preset has one for the goal.
	Opening      json.RawMessage `json:"opening,omitempty"`
	Tools        plan.Catalog    `json:"tools"`
	Settings     Settings        `json:"settings,omitzero"`
	Rules        []plan.Rule     `json:"rules,omitempty"`
	Policy       Policy          `json:"policy,omitzero"`
	Instructions string          `json:"instructions,omitempty"`
	Gate         string          `json:"gate"`
	GateTimeout  plan.Duration   `json:"gate_timeout,omitempty"`
	// RemindAfter is how long a gate or a question waits before it is announced again. Zero is never.
	RemindAfter plan.Duration `json:"remind_after,omitempty"`
	People      Directory     `json:"people,omitzero"`
	// ChangeSets is false in a run that began before there were any. It keeps the rules that it began under.
	ChangeSets bool `json:"change_sets,omitempty"`
	// Refresh makes stale reads again after an approval.
	Refresh     bool        `json:"refresh,omitempty"`
	AutoApprove bool        `json:"auto_approve,omitempty"`
	Review      plan.Review `json:"review"`
	Limits      plan.Limits `json:"limits"`
	// MaxItems bounds a loop of a script. It is max_tool_calls before that grew to fit a saved plan.
	MaxItems int `json:"max_items,omitempty"`
	// Model is the name of the planner's model. It is empty if there is none.
	Model string      `json:"model,omitempty"`
	Price *plan.Price `json:"price,omitempty"`
	// Routed is true if a call may move to another model.
	Routed bool     `json:"routed,omitempty"`
	Notes  []string `json:"notes,omitempty"`
	// Notify is true if the config has somewhere to send notices.
	Notify bool `json:"notify,omitempty"`
	// Learn is true if the run records lessons. Lessons are those that its planner is shown.
	Learn   bool     `json:"learn,omitempty"`
	Lessons []Lesson `json:"lessons,omitempty"`
}

// Policy is what the workflow needs to know of a plan.Policy, without reading its expressions.
type Policy struct {
	// Digests has an entry for each tool that has a policy.
	Digests map[string]string `json:"digests,omitempty"`
	// Counted are the tools that have a rule over `calls`.
	Counted []string `json:"counted,omitempty"`
}

// ByValue reports whether a person's approval covers only the calls that the gate showed.
func (s *Setup) ByValue() bool { return s.ChangeSets && s.Gate == GateWrites }

// A Checkpoint is a piece of a run's packed state, which may be larger than a payload.
type Checkpoint struct {
	Text string `json:"text"`
	More bool   `json:"more,omitempty"`
}

// InheritInput names the execution that a resume or an undo goes on from.
type InheritInput struct {
	RunID string `json:"run_id"`
}
