// Package once lets one write hold a key, across runs and workers. A key is an open workflow
// with an id made from it. Temporal allows only one of those, and its retention leaves an open workflow alone.
package once

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	enums "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
)

const memoKey = "holder"

// A Holder is the write that has a key.
type Holder struct {
	changeset.Earlier
	// Until is zero for a key that is held for ever.
	Until time.Time `json:"until,omitzero"`
	// Previous is the write that had the key before a person approved this one. It gets the key back if this one is freed.
	Previous *Holder `json:"previous,omitempty"`
}

// Keys are the once keys of one task queue.
type Keys struct {
	Temporal client.Client
	Queue    string
}

func (k Keys) id(key string) string { return "planward.once/" + wire.ShortHash(k.Queue+"\x00"+key, 32) }

// succession is the workflow id that a write takes in order to replace the holder h. If several writes were
// approved to replace h, only one can take it.
func (k Keys) succession(key string, h *Holder) string { return k.id(key) + "/after-" + h.Key }

// Holder returns the write that has a key, or nil.
func (k Keys) Holder(ctx context.Context, key string) (*Holder, error) {
	h, err := k.read(ctx, k.id(key))
	for h != nil && err == nil {
		// A successor's worker may have died before it took the key itself over.
		var next *Holder
		if next, err = k.read(ctx, k.succession(key, h)); next == nil {
			break
		}
		h = next
	}
	return h, err
}

// Take gives a key to a write. If a different write holds the key, Take returns that holder instead, unless seen
// is the holder's idempotency key, which means that the approver saw it. taken is false if the write already had
// the key.
func (k Keys) Take(ctx context.Context, key string, write Holder, seen string) (other *Holder, taken bool, err error) {
	for {
		id := k.id(key)
		switch write.Previous, err = k.Holder(ctx, key); {
		case err != nil:
			return nil, false, err
		case write.Previous == nil:
		case write.Previous.Key == write.Key:
			return nil, false, nil
		case write.Previous.Key != seen:
			return write.Previous, false, nil
		default:
			id = k.succession(key, write.Previous)
		}
		switch err = k.start(ctx, id, write, enums.WORKFLOW_ID_CONFLICT_POLICY_FAIL); {
		case errors.As(err, new(*serviceerror.WorkflowExecutionAlreadyStarted)):
			continue
		case err == nil && write.Previous != nil:
			err = k.start(ctx, k.id(key), write, enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING)
		}
		return nil, err == nil, err
	}
}

// Free takes a key from the write with that idempotency key, if that write has it.
func (k Keys) Free(ctx context.Context, key, write string) error {
	h, err := k.Holder(ctx, key)
	if err != nil || h == nil || h.Key != write {
		return err
	}
	before := h.Previous
	if before == nil {
		return k.end(ctx, k.id(key), "")
	}
	if before.Until.IsZero() || time.Until(before.Until) > time.Second {
		err = k.start(ctx, k.id(key), *before, enums.WORKFLOW_ID_CONFLICT_POLICY_TERMINATE_EXISTING)
	} else {
		err = k.end(ctx, k.id(key), "")
	}
	if err != nil {
		return err
	}
	return k.end(ctx, k.succession(key, before), "")
}

func (k Keys) start(ctx context.Context, id string, h Holder, onConflict enums.WorkflowIdConflictPolicy) error {
	options := client.StartWorkflowOptions{
		ID: id, TaskQueue: k.Queue, Memo: map[string]any{memoKey: h}, StaticSummary: "a once key",
		WorkflowIDConflictPolicy: onConflict, WorkflowExecutionErrorWhenAlreadyStarted: true,
	}
	if !h.Until.IsZero() {
		options.WorkflowExecutionTimeout = max(time.Until(h.Until), time.Millisecond)
	}
	_, err := k.Temporal.ExecuteWorkflow(ctx, options, wire.OnceWorkflow)
	return err
}

func (k Keys) end(ctx context.Context, id, runID string) error {
	if err := k.Temporal.TerminateWorkflow(ctx, id, runID, "the key is free again"); !errors.As(err, new(*serviceerror.NotFound)) {
		return err
	}
	return nil
}

func (k Keys) read(ctx context.Context, id string) (*Holder, error) {
	described, err := k.Temporal.DescribeWorkflowExecution(ctx, id, "")
	info := described.GetWorkflowExecutionInfo()
	if errors.As(err, new(*serviceerror.NotFound)) || err == nil && info.GetStatus() != enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return nil, nil
	}
	var h Holder
	if err == nil {
		err = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoKey], &h)
	}
	if err != nil {
		return nil, fmt.Errorf("read the once key %s: %w", id, err)
	}
	if !h.Until.IsZero() && time.Now().After(h.Until) {
		// Temporal ends it a little later, and its id must be free now.
		return nil, k.end(ctx, id, info.GetExecution().GetRunId())
	}
	return &h, nil
}
