package workflows

import (
	"encoding/json"
	"errors"

	"go.temporal.io/sdk/workflow"
)

// This file holds all that lets today's workflow go on with what earlier releases stored.

// The changes to the workflow's commands that a released history must not meet in its replay.
const (
	changeRecall        = "recall-unsent-writes"
	changeLastingDoubt  = "doubt-outlasts-retry"
	changeSendWrite     = "writes-leave-a-trail"
	changeAwaitLease    = "await-lease"
	changeResetRechecks = "progress-resets-rechecks"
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
