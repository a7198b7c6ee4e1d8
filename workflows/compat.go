package workflows

import (
	"encoding/json"
	"errors"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// This file holds all that lets today's workflow go on with what earlier releases stored.

// The changes to the workflow's commands that a released history must not meet in its replay.
const (
	changeRecall        = "recall-unsent-writes"
	changeLastingDoubt  = "doubt-outlasts-retry"
	changeSendWrite     = "writes-leave-a-trail"
	changeAwaitLease    = "await-lease"
	changeStartNotice   = "notify-failed-start"
	changeResetRechecks = "progress-resets-rechecks"
	changeBatch         = "resolve-in-batches"
	changeReviewAhead   = "review-reads-ahead"
	changePlannerSlot   = "planner-awaits-a-slot"
	changeResumedGate   = "renumber-resumed-gate"
)

// hasChange reports whether this execution runs with a change.
func hasChange(ctx workflow.Context, change string) bool {
	return workflow.GetVersion(ctx, change, workflow.DefaultVersion, 1) == 1
}

// UnmarshalJSON converts a state of format 1, which marked an undo by a placeholder in Undoes.
func (s *state) UnmarshalJSON(data []byte) error {
	type plain state
	err := json.Unmarshal(data, (*plain)(s))
	s.IsUndo = s.IsUndo || s.Undoes != nil
	delete(s.Undoes, "")
	return err
}

// UnmarshalJSON converts a message of format 1, whose kind was the one key that it had.
func (m *message) UnmarshalJSON(data []byte) error {
	type plain message
	var keys map[messageKind]json.RawMessage
	err := errors.Join(json.Unmarshal(data, (*plain)(m)), json.Unmarshal(data, &keys))
	for _, kind := range []messageKind{
		nextVersion, listWrites, addWrite, markWrite, checkRepeated, openGate, closeGate, passGate,
		editChecked, askQuestion, withdrawQuestion, childIdle, childEnded,
	} {
		if m.Kind == "" && keys[kind] != nil {
			m.Kind = kind
		}
	}
	return err
}

// preview is what the gate of a run with no change sets shows: the first writes whose inputs are all in.
// Its local activities are in those runs' histories.
func (k *gatekeeper) preview(ctx workflow.Context, g *gate.Gate) {
	const maxPreviews, maxPreviewBytes = 50, 128 << 10
	size := 0
	for _, u := range k.steps.All() {
		if !u.IsWrite() || len(u.Node.Inputs) == 0 || !u.Inputs().Known() || u.Task().Started() || u.Loop != nil && !u.Loop.Task().Active() {
			continue
		}
		in := step{execution: k.execution, Unit: u}.prepareInput()
		in.When = nil
		call, ok := local[wire.Prepared](ctx, k.execution, wire.Prepare, "preview "+u.ID, in)
		if size += len(call.Args.JSON); !ok || size > maxPreviewBytes || len(g.Calls) == maxPreviews {
			return
		}
		if call.Args.JSON != nil {
			g.Calls, g.Hashes = append(g.Calls, gate.Call{Step: u.ID, Tool: u.Step.Tool, Args: call.Args.JSON}), append(g.Hashes, call.Hash)
		}
	}
}
