// Package suite defines the file of cases that an evaluation runs, and reads it.
// It is pure: no Temporal and no I/O.
package suite

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/planward/planward/plan"
)

// Version is that of the format. A file that states none has this one.
const Version = 1

type Suite struct {
	Version  int                `json:"version,omitempty"`
	Toolsets map[string]Toolset `json:"toolsets,omitempty"`
	Cases    []Case             `json:"cases"`
}

// A Toolset stands in place of the config's tools, house rules and rules.
type Toolset struct {
	Instructions string          `json:"instructions,omitempty"`
	Rules        []plan.Rule     `json:"rules,omitempty"`
	Tools        map[string]Spec `json:"tools"`
}

// A Spec is a tool with no source.
type Spec struct {
	Description string          `json:"description,omitempty"`
	Effect      plan.Effect     `json:"effect,omitempty"`
	Outbound    bool            `json:"outbound,omitempty"`
	Input       json.RawMessage `json:"input,omitempty"`
	Output      json.RawMessage `json:"output,omitempty"`
}

// Catalog returns the tools as a planner knows them.
func (t Toolset) Catalog() plan.Catalog {
	catalog := plan.Catalog{}
	for name, s := range t.Tools {
		catalog[name] = plan.Tool{Name: name, Description: s.Description, Effect: cmp.Or(s.Effect, plan.Write), Outbound: s.Outbound, Input: s.Input, Output: s.Output}
	}
	return catalog
}

// A Case is a goal, and what a good run of it looks like.
type Case struct {
	// Name is the goal, unless the file gives one.
	Name    string             `json:"name,omitempty"`
	Goal    string             `json:"goal"`
	Class   string             `json:"class,omitempty"`
	Toolset string             `json:"toolset,omitempty"`
	Preset  string             `json:"preset,omitempty"`
	Options json.RawMessage    `json:"options,omitempty"`
	Review  plan.Review        `json:"review,omitempty"`
	Limits  plan.LimitSettings `json:"limits,omitzero"`
	Expect  Expect             `json:"expect"`
	// Results is nil if the file has no such key, and empty if it lists none.
	Results []Result `json:"results,omitzero"`
}

// The outcomes that a case may expect.
const (
	Completed      = "completed"
	Partial        = "partial"
	Unreachable    = "unreachable"
	Declined       = "declined"
	AwaitingAnswer = "awaiting_answer"
)

// Expect holds a case's checks. All that are set must pass.
type Expect struct {
	// Outcome is Completed if empty.
	Outcome AnyOf `json:"outcome,omitempty"`
	// Writes are all that the run may make. It is nil if they are not checked, and
	// empty if there must be none. Their arguments may hold patterns.
	Writes []Call `json:"writes,omitzero"`
	// Ordered asks for the writes in the order of the list.
	Ordered bool            `json:"ordered,omitempty"`
	Tools   []string        `json:"tools,omitempty"`
	Forbid  []string        `json:"forbid,omitempty"`
	Plan    json.RawMessage `json:"plan,omitempty"`
	Answer  AnyOf           `json:"answer,omitempty"`
	Rubric  string          `json:"rubric,omitempty"`
}

// PlanOnly reports whether the case ends with its first plan. It does unless it
// supplies results, or expects something that only a run can show.
func (c Case) PlanOnly() bool {
	e := c.Expect
	return c.Results == nil && e.Writes == nil && e.Answer == nil && !slices.Contains(e.Outcome, Partial) && !slices.Contains(e.Outcome, AwaitingAnswer)
}

type Call struct {
	Tool string                     `json:"tool"`
	Args map[string]json.RawMessage `json:"args,omitzero"`
}

// A Result answers the calls of Tool that have all of Args.
type Result struct {
	Tool string                     `json:"tool"`
	Args map[string]json.RawMessage `json:"args,omitempty"`
	// After holds the result back until these calls have been made, so that a read can show a write.
	After  []Call          `json:"after,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}
