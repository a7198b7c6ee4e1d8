package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

// A Run is a workflow id. Its methods reach the latest execution with that id,
// and fail the test on any error that they do not return.
type Run struct {
	ID string
	// FirstRunID is the Temporal run id of the execution that was started.
	FirstRunID string

	rig       *Rig
	unaudited bool
}

// Raw is a payload that is sent as JSON just as it is, well-formed or not.
func Raw(data string) converter.RawValue {
	return converter.NewRawValue(&commonpb.Payload{
		Metadata: map[string][]byte{converter.MetadataEncoding: []byte(converter.MetadataEncodingJSON)}, Data: []byte(data),
	})
}

// Text returns YAML as the plan of an input or an edit.
func Text(plan string) json.RawMessage {
	data, _ := json.Marshal(Dedent(plan))
	return data
}

// NewID returns a workflow id that no other test has.
func (r *Rig) NewID() string { return fmt.Sprintf("%s-run-%d", r.Queue, serial.Add(1)) }

// Start starts a run. The input is a goal, a workflows.Input or a Raw.
func (r *Rig) Start(input any) *Run {
	r.t.Helper()
	return r.StartAs(r.NewID(), input)
}

// Auto starts a goal under auto-approval.
func (r *Rig) Auto(goal string) *Run {
	r.t.Helper()
	return r.Start(workflows.Input{Goal: goal, AutoApprove: true})
}

// Apply starts a saved plan, given as YAML, under auto-approval.
func (r *Rig) Apply(plan string) *Run {
	r.t.Helper()
	return r.Start(workflows.Input{Plan: Text(plan), AutoApprove: true})
}

// StartAs is Start with a workflow id.
func (r *Rig) StartAs(id string, input any) *Run {
	r.t.Helper()
	r.mu.Lock()
	reused := slices.ContainsFunc(r.runs, func(run *Run) bool { return run.ID == id && !run.unaudited })
	r.mu.Unlock()
	if reused {
		// An audit at the test's end would see only the latest run with the id.
		r.audit(id)
	}
	ctx, cancel := patient()
	defer cancel()
	started, err := r.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: id, TaskQueue: r.Queue, WorkflowTaskTimeout: r.options.TaskTimeout, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, workflows.WorkflowType, input)
	r.must(err)
	return r.Track(id, started.GetRunID())
}

// Adopt returns a run that a command started, and checks it like the others.
func (r *Rig) Adopt(id string) *Run {
	r.t.Helper()
	return r.Track(id, (&Run{ID: id, rig: r}).Describe().GetWorkflowExecutionInfo().GetFirstRunId())
}

// Track is Adopt for one execution, such as that which a reset made.
func (r *Rig) Track(id, runID string) *Run {
	run := &Run{ID: id, FirstRunID: runID, rig: r}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs = append(r.runs, run)
	return run
}

// Signal sends a signal. The payload may be a Raw, or nil.
func (run *Run) Signal(name string, payload any) {
	run.rig.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	run.rig.must(run.rig.Client.SignalWorkflow(ctx, run.ID, "", name, payload))
}

// Update sends an update, and returns the run's refusal, if any.
func (run *Run) Update(name string, payload any) error { return run.UpdateAs("", name, payload) }

// UpdateAs is Update with an update id.
func (run *Run) UpdateAs(id, name string, payload any) error {
	ctx, cancel := patient()
	defer cancel()
	handle, err := run.rig.Client.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: run.ID, UpdateID: id, UpdateName: name, Args: []any{payload}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err != nil {
		return err
	}
	return handle.Get(ctx, nil)
}

// Approve waits for a version's gate, and approves it as "ops".
func (run *Run) Approve(version int) {
	run.rig.t.Helper()
	gate := run.Gate(version).Gate
	run.rig.must(run.Update(workflows.SignalApprove, workflows.Approve{Version: version, Digest: gate.Digest, By: "ops"}))
}

// Answer answers a question as "ops".
func (run *Run) Answer(q workflows.Question, answer string) {
	run.rig.t.Helper()
	run.rig.must(run.Update(workflows.SignalAnswer, workflows.Answer{Question: q.ID, Answer: answer, By: "ops"}))
}

// Cancel asks the run to stop.
func (run *Run) Cancel() {
	run.rig.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	run.rig.must(run.rig.Client.CancelWorkflow(ctx, run.ID, ""))
}

// Terminate ends the workflow without a word to it.
func (run *Run) Terminate() {
	run.rig.t.Helper()
	ctx, cancel := patient()
	defer cancel()
	run.rig.must(run.rig.Client.TerminateWorkflow(ctx, run.ID, "", "the test ends it"))
}

func patient() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), testbed.Patience)
}
