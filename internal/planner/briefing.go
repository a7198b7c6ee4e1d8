// Package planner writes what a model is asked and reads what it replies: the
// prompts, the choice of tools to show, and the fitting of all these into a
// budget of bytes. It uses no Temporal, no files and no network.
package planner

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// ErrTooLarge means that a prompt is over its budget even at its shortest.
var ErrTooLarge = errors.New("the prompt does not fit the model's window")

// A Briefing is all that the planner may be told for one call.
type Briefing struct {
	// Task is wire.TaskPlan for the first plan, TaskReplan after a failure or a person's feedback,
	// TaskReview for results that passed their checks, or TaskExtend when an open plan's steps are done.
	Task         string
	Goal         string
	Instructions string
	// Examples, if set, takes the place of the usual ones: turns of the user and
	// of the model, with a line of "---" between them.
	Examples string
	// Tools includes the built-in tools.
	Tools plan.Catalog
	Rules []plan.Rule
	// StartedAt and Now are in the time zone that the planner should think in.
	StartedAt, Now time.Time
	// After is the run that this one follows on from, if any.
	After *wire.Earlier
	// Plan is the current version, or nil before the first.
	Plan *plan.Plan
	// Script is what Plan was compiled from, if it was.
	Script wire.Script
	// Calls are the writes that Plan would make next, and Totals their counts and sums. They are shown at a review, and with feedback.
	Calls  []changeset.Call
	Totals []changeset.Total
	// Outcomes holds the steps that started, in order. The rest of Plan.Steps
	// are still to come. The calls of a broken for_each step appear too, with
	// ids such as "roll[2].restart".
	Outcomes []Outcome
	// Ahead holds the results of steps to come whose reads were made early, to fill in Calls. No variable holds them yet.
	Ahead []Outcome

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
}

// subject is the text by which the tools for the goal are picked.
func (b Briefing) subject() string {
	if b.After == nil {
		return b.Goal
	}
	return strings.Join(slices.Concat([]string{b.Goal, b.After.Goal}, b.After.Before, b.After.Tools), " ")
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
	// Items gives the list of a for_each step, and is nil for any other.
	Items func() (json.RawMessage, error)
	// item is set for the result of one item of such a step.
	item json.RawMessage
}
