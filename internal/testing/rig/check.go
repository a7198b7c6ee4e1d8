package rig

import (
	"fmt"
	"os"
	"strings"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/workflows"
	enumspb "go.temporal.io/api/enums/v1"
)

// Unaudited exempts the run from the checks at the test's end, for a test that
// damages its record on purpose.
func (run *Run) Unaudited() { run.unaudited = true }

// audit fails the test unless the latest run with the id passes its audit.
func (r *Rig) audit(id string) {
	r.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	blobs, err := blob.Open(ctx, r.Blobs)
	if err != nil {
		r.t.Errorf("audit %s: %v", id, err)
		return
	}
	defer blobs.Close()
	report, err := audit.Run(ctx, history.FromClient(r.Client), blobs, id)
	if err != nil {
		r.t.Errorf("audit %s: %v", id, err)
	} else if report.Verdict != audit.Passed {
		r.t.Error(clip.Middle(report.String(), 4000))
	}
}

// checkRuns holds every run of the test to what is true of any run. With
// PLANWARD_TRACE=1, a test that failed also logs their events.
func (r *Rig) checkRuns() {
	for _, run := range r.runs {
		if !run.unaudited && !r.t.Skipped() {
			run.check()
			r.audit(run.ID)
		}
		if r.t.Failed() && os.Getenv("PLANWARD_TRACE") == "1" {
			r.trace(run.ID, run.FirstRunID)
		}
	}
	ctx, cancel := patient()
	defer cancel()
	for _, run := range r.runs {
		// Most have ended, and refuse this.
		_ = r.Client.TerminateWorkflow(ctx, run.ID, "", "the test is over")
	}
}

func (run *Run) check() {
	t := run.rig.t
	for _, h := range run.Histories() {
		worked := false
		for _, event := range h.Events {
			worked = worked || event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
			switch failed := event.GetWorkflowTaskFailedEventAttributes(); failed.GetCause() {
			case enumspb.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE, enumspb.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR:
				t.Errorf("a workflow task of %s failed: %s\n%s", run.ID, failed.GetFailure().GetMessage(), clip.Middle(failed.GetFailure().GetStackTrace(), 3000))
			}
		}
		if _, err := workflows.Inspect(h); worked && err != nil {
			t.Errorf("%s does not replay: %v", run.ID, clip.Middle(err.Error(), 3000))
		}
	}
}

// trace logs the events of an execution, of its children and of its successors.
func (r *Rig) trace(id, runID string) {
	for _, event := range r.History(id, runID).Events {
		if name := event.GetEventType().String(); !strings.HasPrefix(name, "WorkflowTask") || name == "WorkflowTaskFailed" {
			r.t.Logf("%s %d %s %s", id, event.GetEventId(), name, clip.Middle(fmt.Sprint(event.GetAttributes()), 700))
		}
		if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
			r.trace(child.GetWorkflowId(), child.GetRunId())
		}
		if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			r.trace(id, next.GetNewExecutionRunId())
		}
	}
}
