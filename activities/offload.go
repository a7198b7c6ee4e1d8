package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/run/ledger"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// How much of a payload an undo may use for the state of the run that it reverses, and for its plan's arguments.
const (
	maxTakenOverBytes = 512 << 10
	maxPlanArgsBytes  = 256 << 10
)

// placeArgs makes the steps' resolved arguments a part of the plan. The smallest are
// written out, for as long as there is room, and the others go to the blob store.
func (a *Activities) placeArgs(ctx context.Context, steps []plan.Step) error {
	bySize := make([]*plan.Step, len(steps))
	for i := range steps {
		bySize[i] = &steps[i]
	}
	slices.SortStableFunc(bySize, func(a, b *plan.Step) int { return cmp.Compare(len(a.Args), len(b.Args)) })
	var stored []*plan.Step
	var values []wire.Value
	room := maxPlanArgsBytes
	for _, step := range bySize {
		if len(step.Args) <= room && rawjson.Depth(step.Args) <= plan.MaxArgsDepth {
			literal := plan.Literal(step.Args)
			// This is the encoding in which a plan travels.
			if sent, _ := json.Marshal(literal); len(sent) <= room {
				step.Args, room = literal, room-len(sent)
				continue
			}
		}
		stored, values = append(stored, step), append(values, wire.Inline(step.Args))
	}
	refs, err := a.archive(ctx, values)
	for i, ref := range refs {
		stored[i].Args, stored[i].StoredArgs = nil, &plan.Stored{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes}
	}
	return err
}

// loadLedger returns the entries in the blob store, and then those that have been made since.
func (a *Activities) loadLedger(ctx context.Context, in wire.UndoInput) (ledger []wire.Entry, err error) {
	if in.Shelf.IsZero() {
		return in.Ledger, nil
	}
	if err := a.loadInto(ctx, in.Shelf, &ledger); err != nil {
		return nil, err
	}
	stored := make(map[string]bool, len(ledger))
	for _, entry := range ledger {
		stored[entry.Key] = true
	}
	for _, entry := range in.Ledger {
		if !stored[entry.Key] {
			ledger = append(ledger, entry)
		}
	}
	return ledger, nil
}

// offloadLedger moves a large ledger to the blob store, with the run that the undo took over. That
// run's state may have all but filled a payload, and an undo adds an entry for each write.
// planned holds the hashes of the calls to come.
func (a *Activities) offloadLedger(ctx context.Context, in wire.UndoInput, all []wire.Entry, planned map[string]bool) (*wire.Shelved, error) {
	const latest, maxShownBytes = 20, 2 << 10
	entries := rawjson.MustEncode(all)
	// Before has the ledger in it.
	takenOver := entries
	if in.Before != nil {
		takenOver = in.Before
	}
	packed := rawjson.MustEncode(wire.Packed[json.RawMessage]{Value: takenOver})
	if in.Shelf.IsZero() && len(packed) <= maxTakenOverBytes {
		return nil, nil
	}
	s := &wire.Shelved{}
	var err error
	if s.Entries, err = a.storeBlob(ctx, entries); err == nil && in.Before != nil {
		s.Before, err = a.storeBlob(ctx, packed)
	}
	equal := map[string]bool{}
	for i, entry := range all {
		if i < len(all)-latest && (!planned[entry.Hash] || equal[entry.Hash]) {
			s.Tallies = ledger.Tally(s.Tallies, entry)
			continue
		}
		if entry.Result = (wire.Value{}); i < len(all)-latest || len(entry.Args.JSON) > maxShownBytes {
			entry.Args = wire.Value{}
		}
		s.Kept, equal[entry.Hash] = append(s.Kept, entry), true
	}
	return s, err
}

// storeBlob puts a value in the blob store, however small it is.
func (a *Activities) storeBlob(ctx context.Context, data json.RawMessage) (wire.Value, error) {
	hash, err := a.blobs.Put(ctx, data)
	if err != nil {
		return wire.Value{}, storeError{err}
	}
	return wire.Value{Blob: hash, Bytes: len(data)}, nil
}
