// Package planner writes what a model is asked and reads what it replies: the
// prompts, the reply's schema, the choice of tools to show, and the fitting of
// all these into a budget of bytes. It is pure: no Temporal and no I/O.
package planner

import (
	"encoding/json"
	"errors"

	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
)

// The tasks of the planner.
const (
	// TaskPlan asks for the first plan.
	TaskPlan = "plan"
	// TaskReplan asks for a revision after a failure or a person's feedback.
	TaskReplan = "replan"
	// TaskReview asks whether results that passed their checks change the plan.
	TaskReview = "review"
	// TaskExtend asks for more when an open plan's steps are done.
	TaskExtend = "extend"
)

// ErrTooLarge means that a prompt is over its budget even at its shortest.
var ErrTooLarge = errors.New("the prompt does not fit the model's window")

// A Briefing is all that the planner may be told for one call.
type Briefing struct {
	Task         string
	Goal         string
	Instructions string
	// Tools includes the built-in tools.
	Tools plan.Catalog
	Rules []plan.Rule
	// FileMap lets the reply have files and gaps. ParseMapped reads such a reply.
	FileMap bool
	// Plan is the current version, or nil before the first.
	Plan *plan.Plan
	// Outcomes holds the steps that started, in order. The rest of Plan.Steps
	// are still to come. The calls of a broken for_each step appear too, with
	// ids such as "roll[2].restart".
	Outcomes []Outcome

	Failures []string
	Edits    []string
	Feedback []string

	Limits  plan.Limits
	Used    plan.Usage
	Replans int
	// Explore is how many reads an open plan may still make before approval.
	Explore int
	// Queries holds what the planner asked for with the decision "tools".
	Queries []string

	// Draft is a reply that was refused, and Findings says why.
	Draft    string
	Findings plan.Findings
	// LastRepair is true if the run ends when this reply is refused too.
	LastRepair bool
}

// An Outcome is what became of a step that started.
type Outcome struct {
	ID     string
	Tool   string
	Status plan.Status
	Error  string
	// Args and Result may be nil. They are called only for steps that are
	// shown, one at a time, and twice if there is too much to hold in between.
	Args   func() (json.RawMessage, error)
	Result func() (json.RawMessage, error)
}

// Size returns the bytes of a prompt's messages, schema and tool offers.
func Size(p wire.Prompt) int {
	size := len(p.Schema)
	for _, m := range p.Messages {
		size += messageSize(m)
	}
	for _, t := range p.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Input)
	}
	return size
}

func messageSize(m wire.Message) int {
	size := len(m.Role) + len(m.Content) + len(m.Reasoning) + len(m.ToolCallID)
	for _, c := range m.ToolCalls {
		size += len(c.ID) + len(c.Name) + len(c.Arguments) + len(c.Extra)
	}
	return size
}
