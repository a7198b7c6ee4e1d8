// Package proposal gathers all that an approver must know of one version of a
// plan, for the terminal and for the review page alike.
package proposal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A Source is where a run's plans are read: from a worker, or from its history.
type Source interface {
	Status(ctx context.Context, id string) (workflows.Status, error)
	Version(ctx context.Context, id string, number int) (workflows.Version, error)
}

// A Loader decodes a value from the blob store.
type Loader func(ctx context.Context, ref *workflows.Ref, into any) error

// Whole returns a value of a status: the one that ref names, or else the inline one.
func (load Loader) Whole(ctx context.Context, inline json.RawMessage, ref *workflows.Ref) (whole json.RawMessage, err error) {
	if ref == nil {
		return inline, nil
	}
	err = load(ctx, ref, &whole)
	return whole, err
}

// Decode is Whole for a value that is wanted decoded.
func (load Loader) Decode(ctx context.Context, inline json.RawMessage, ref *workflows.Ref, into any) error {
	if ref == nil {
		return json.Unmarshal(inline, into)
	}
	return load(ctx, ref, into)
}

// Changes returns the whole of a change set, of which a status may hold only the head.
func (load Loader) Changes(ctx context.Context, head *changeset.Set, ref *workflows.Ref) (*changeset.Set, error) {
	if head == nil {
		return nil, errors.New("the run's status has no change set, because its worker runs an earlier release of planward")
	}
	whole := head
	if ref != nil {
		whole = new(changeset.Set)
		if err := load(ctx, ref, whole); err != nil {
			return nil, err
		}
	}
	if len(whole.Calls) != head.Count || whole.MoreOthers > 0 {
		return nil, fmt.Errorf("the change set is incomplete: it has %d of the %d calls that are waiting", len(whole.Calls), head.Count)
	}
	return whole, nil
}

// Gather returns one version of a run's plan. With the gate at which it waits,
// it makes sure that the plan shown is the one that the gate names, and loads the
// whole change set. The gate of another version is ignored.
func Gather(ctx context.Context, from Source, load Loader, status workflows.Status, number int, gate *workflows.Gate) (p view.Proposal, err error) {
	if gate != nil && gate.Version != number {
		gate = nil
	}
	p = view.Proposal{Status: status, Gate: gate}
	if gate != nil {
		// The root's status has the change set of a child's gate too.
		if p.Changes, err = load.Changes(ctx, status.Changes, status.ChangesRef); err != nil {
			return p, fmt.Errorf("read the change set of version %d: %w", number, err)
		}
	}
	id := status.ID
	if gate != nil && gate.Run != "" {
		id = gate.Run
		if p.Status, err = from.Status(ctx, id); err != nil {
			return p, err
		}
	}
	if p.Version, err = Version(ctx, from, load, id, number); err != nil {
		return p, err
	}
	if gate != nil && p.Version.Digest != gate.Digest {
		return p, fmt.Errorf("version %d has the digest %s, but its gate names %s", number, p.Version.Digest, gate.Digest)
	}
	if ref := p.Version.DiffRef; ref != nil {
		if err := load(ctx, ref, &p.Version.Diff); err != nil {
			return p, err
		}
	}
	if p.Version.Base > 0 {
		base, err := Version(ctx, from, load, cmp.Or(p.Version.Run, id), p.Version.Base)
		if err != nil {
			return p, err
		}
		p.Base = base.Plan
	}
	// Against the last approved version, an edit of a step that is new since then would not show.
	if v := p.Version; v.Author == wire.AuthorPerson && v.Again == 0 && v.Number-1 > v.Base {
		if before, err := Version(ctx, from, load, cmp.Or(v.Run, id), v.Number-1); err == nil && before.Run == v.Run {
			p.Edited = before.Plan
		}
	}
	p.Editable = p.Version.Plan
	f := filler{load, map[string][]json.RawMessage{}}
	for _, shown := range []**plan.Plan{&p.Version.Plan, &p.Base, &p.Edited} {
		if *shown, err = f.fill(ctx, *shown); err != nil {
			return p, err
		}
	}
	return p, nil
}

// Version returns a version with its plan loaded.
func Version(ctx context.Context, from Source, load Loader, id string, number int) (workflows.Version, error) {
	v, err := from.Version(ctx, id, number)
	switch {
	case err != nil || v.Plan != nil:
		return v, err
	case v.PlanRef != nil && v.PlanRef.Blob != "":
		err = load(ctx, v.PlanRef, &v.Plan)
		return v, err
	case v.Run != "" && v.Run != id:
		return Version(ctx, from, load, v.Run, number)
	}
	return v, fmt.Errorf("version %d of %s has no plan", number, id)
}
