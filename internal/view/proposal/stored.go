package proposal

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A filler writes out the arguments that a large undo keeps in the blob store.
type filler struct {
	load Loader
	// blobs holds those read so far. Each has the arguments of many steps.
	blobs map[string][]json.RawMessage
}

// fill returns a copy of a plan in which every step has its arguments.
func (f filler) fill(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	if p == nil || !slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.StoredArgs != nil }) {
		return p, nil
	}
	whole := *p
	whole.Steps = slices.Clone(p.Steps)
	for i := range whole.Steps {
		step := &whole.Steps[i]
		if step.StoredArgs == nil {
			continue
		}
		args, err := f.args(ctx, *step.StoredArgs)
		var fields map[string]json.RawMessage
		if err == nil {
			err = json.Unmarshal(args, &fields)
		}
		if err != nil {
			return nil, fmt.Errorf("read the arguments of step %s: %w", step.ID, err)
		}
		step.Args, step.Verbatim, step.StoredArgs = args, slices.Sorted(maps.Keys(fields)), nil
	}
	return &whole, nil
}

func (f filler) args(ctx context.Context, at plan.Stored) (json.RawMessage, error) {
	items, read := f.blobs[at.Blob]
	if !read {
		if err := f.load(ctx, &workflows.Ref{Blob: at.Blob}, &items); err != nil {
			return nil, err
		}
		f.blobs[at.Blob] = items
	}
	if at.Item < 1 || at.Item > len(items) {
		return nil, fmt.Errorf("blob %s has no item %d", at.Blob, at.Item)
	}
	return items[at.Item-1], nil
}
