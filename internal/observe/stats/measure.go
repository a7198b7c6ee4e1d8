// Package stats defines the figures that say how well runs go. The stats command
// and a worker's metrics both measure a run here, so that they cannot disagree.
package stats

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/view/report"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A Kind says why an execution was started.
type Kind string

// Only a Run counts towards the figures. A child's replans are in its parent's
// status, and a resume's status repeats what the run had done before.
const (
	Run      Kind = "run"
	PlanOnly Kind = "plan_only"
	Resume   Kind = "resume"
	Undo     Kind = "undo"
	Child    Kind = "child"
)

// KindOf tells an execution's kind from the input that it began with.
func KindOf(input json.RawMessage, hasParent bool) Kind {
	var in struct {
		workflows.Input
		State json.RawMessage `json:"planward_state"`
	}
	_ = json.Unmarshal(input, &in) // A bare goal leaves it empty.
	switch {
	// A run that a user's own workflow starts has a parent too, but no state.
	case hasParent && in.State != nil:
		return Child
	case in.Resume != "":
		return Resume
	case in.Undo != "":
		return Undo
	case in.PlanOnly:
		return PlanOnly
	}
	return Run
}

// Counts are what one run adds to the figures.
type Counts struct {
	Replans int
	// Exhausted is the limit that cut the run short, if one did.
	Exhausted string
	// Searches and Findings are those of a research report's sections.
	Searches, Findings int
	// Checked counts the report's sentences, and Passed those that passed as first written.
	Checked, Passed int
}

// Measure counts a run that has ended. An error means that its research report
// could not be read; the other counts hold.
func Measure(ctx context.Context, status *workflows.Status, blobs *blob.Store) (Counts, error) {
	counts := Counts{Replans: status.Replans, Exhausted: status.Exhausted}
	if status.Preset == "" {
		return counts, nil
	}
	var last *workflows.StepStatus
	for i, step := range status.Steps {
		if step.Tool == report.Tool && step.Status == plan.Done {
			last = &status.Steps[i]
		}
	}
	if last == nil {
		return counts, nil
	}
	result, err := readReport(ctx, last, blobs)
	if err != nil {
		return counts, fmt.Errorf("read the report of run %s: %w", status.ID, err)
	}
	written := result.Report
	for _, section := range written.Coverage {
		counts.Searches += section.Searches
	}
	counts.Findings, counts.Checked, counts.Passed = written.Gathered, written.Checks.Sentences(), written.Checks.Passed
	return counts, nil
}

func readReport(ctx context.Context, step *workflows.StepStatus, blobs *blob.Store) (result report.Result, err error) {
	data := step.Result
	if ref := step.ResultRef; ref != nil {
		if ref.Blob == "" {
			return result, errors.New("the run's result had no room for it")
		}
		if data, err = blobs.Load(ctx, wire.Value{Blob: ref.Blob, Item: ref.Item}); err != nil {
			return result, err
		}
	}
	err = json.Unmarshal(data, &result)
	return result, err
}
