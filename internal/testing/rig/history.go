package rig

import (
	"encoding/json"

	"github.com/planward/planward/internal/temporal/runs"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
)

// Describe returns what the server knows of the latest execution.
func (run *Run) Describe() *workflowservice.DescribeWorkflowExecutionResponse {
	run.rig.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	described, err := run.rig.Client.DescribeWorkflowExecution(ctx, run.ID, "")
	run.rig.must(err)
	return described
}

// RunID returns the Temporal run id of the latest execution.
func (run *Run) RunID() string {
	run.rig.t.Helper()
	return run.Describe().GetWorkflowExecutionInfo().GetExecution().GetRunId()
}

// History returns the events of any execution so far.
func (r *Rig) History(id, runID string) *historypb.History {
	r.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	history, err := (&runs.Client{Temporal: r.Client}).History(ctx, id, runID)
	r.must(err)
	return history
}

// Histories returns the history of the execution that was started, and of each
// that it continued as.
func (run *Run) Histories() (histories []*historypb.History) {
	run.rig.t.Helper()
	for runID := run.FirstRunID; runID != ""; {
		history := run.rig.History(run.ID, runID)
		histories = append(histories, history)
		runID = history.Events[len(history.Events)-1].GetWorkflowExecutionContinuedAsNewEventAttributes().GetNewExecutionRunId()
	}
	return histories
}

// Lost counts the attempts of a step, or with "" of the planner, that Temporal timed out.
// The server can lose a task on its way to a worker when the machine stalls, so a test
// of how many attempts were made, or arrived, has to allow for exactly these.
func (run *Run) Lost(step string) (lost int) {
	run.rig.t.Helper()
	for _, history := range run.Histories() {
		for _, event := range history.Events {
			if timedOut := event.GetActivityTaskTimedOutEventAttributes(); timedOut != nil {
				input := history.Events[timedOut.GetScheduledEventId()-1].GetActivityTaskScheduledEventAttributes().GetInput()
				var call struct{ Step string }
				if json.Unmarshal(input.GetPayloads()[0].GetData(), &call) == nil && call.Step == step {
					lost++
				}
			}
		}
	}
	return lost
}
