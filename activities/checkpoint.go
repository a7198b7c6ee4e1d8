package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/rawjson"
	"go.temporal.io/sdk/client"
)

// checkpoint returns the packed state of an execution that has ended, in a size that fits a payload.
func (a *Activities) checkpoint(ctx context.Context, c client.Client, id, runID string) (json.RawMessage, error) {
	var packed []byte
	for more := true; more; {
		var piece wire.Checkpoint
		answer, err := c.QueryWorkflow(ctx, id, runID, wire.QueryCheckpoint, len(packed))
		if err == nil {
			err = answer.Get(&piece)
		}
		if err != nil {
			return nil, fmt.Errorf("read the state of execution %s: %w", runID, err)
		}
		packed, more = append(packed, piece.Text...), piece.More
	}
	if len(packed) <= wire.MaxPayloadBytes {
		return packed, nil
	}
	return a.archiveState(ctx, packed)
}

// archiveState moves the values of a state's steps and ledger to the blob store. A run
// does that itself as it ends, but one that was terminated had no chance to.
func (a *Activities) archiveState(ctx context.Context, packed json.RawMessage) (json.RawMessage, error) {
	type object = map[string]json.RawMessage
	var (
		state  wire.Packed[object]
		tasks  map[string]object
		shared object
		ledger []object
	)
	read := func(data json.RawMessage, into any) error {
		if data == nil {
			return nil
		}
		return json.Unmarshal(data, into)
	}
	if err := errors.Join(read(packed, &state), read(state.Value["tasks"], &tasks), read(state.Value["desk"], &shared), read(shared["ledger"], &ledger)); err != nil {
		return nil, err
	}
	var values []wire.Value
	var replace []func(wire.Value)
	for _, holder := range slices.AppendSeq(slices.Clip(ledger), maps.Values(tasks)) {
		for _, field := range []string{"args", "result", "items"} {
			var v wire.Value
			if read(holder[field], &v) == nil && len(v.JSON) > wire.TinyValueBytes {
				values, replace = append(values, v), append(replace, func(ref wire.Value) { holder[field] = rawjson.MustEncode(ref) })
			}
		}
	}
	refs, err := a.archive(ctx, values)
	if err != nil {
		return nil, err
	}
	for i, ref := range refs {
		replace[i](ref)
	}
	shared["ledger"] = rawjson.MustEncode(ledger)
	state.Value["tasks"], state.Value["desk"] = rawjson.MustEncode(tasks), rawjson.MustEncode(shared)
	return rawjson.MustEncode(state), nil
}
