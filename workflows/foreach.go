package workflows

import (
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// openGroup lists a for_each step's items, and schedules its members.
func (r *run) openGroup(ctx workflow.Context, u *unit, t *task) {
	in := wire.ListInput{Step: u.id, ForEach: u.step.ForEach, MaxItems: u.step.MaxItems, Scope: r.scope(u)}
	if !u.node.PerItem {
		in.When = u.step.When
	}
	items, ok := local[wire.Items](ctx, r, wire.ListItems, "list the items of "+u.id, in)
	switch {
	case !ok:
	case items.Skip != "":
		r.end(ctx, u, t, plan.Skipped, items.Skip)
	case items.Fault != "":
		r.end(ctx, u, t, plan.Failed, items.Fault)
	default:
		t.Status, t.Items, t.Count = plan.Running, items.List, items.Count
		r.expand(u, t)
	}
}

// closeGroup ends a for_each step whose members are all over.
func (r *run) closeGroup(ctx workflow.Context, u *unit, t *task) {
	if !r.gather(ctx, u, t) {
		return
	}
	if broken := r.brokenMember(u); broken != nil {
		// A revision went past that member, so the steps below may start. But the
		// step as a whole did not do what it set out to, and supports no claim.
		t.Status, t.Passed, t.At = plan.Unexpected, r.Tasks[broken.id].Passed, workflow.Now(ctx)
		t.Error = describeBreak(broken, r.Tasks[broken.id])
		r.pass(u)
		return
	}
	r.end(ctx, u, t, plan.Done, "")
}

// gather makes a for_each step's result from those of its members so far.
func (r *run) gather(ctx workflow.Context, u *unit, t *task) (ok bool) {
	results := make([]wire.Value, len(u.members))
	for i, member := range u.members {
		if m := r.Tasks[member.id]; m != nil {
			results[i], t.Authored = m.Result, t.Authored || m.Authored
		}
	}
	t.Result, ok = r.collect(ctx, u, results)
	return ok
}

func (r *run) collect(ctx workflow.Context, group *unit, results []wire.Value) (wire.Value, bool) {
	var in wire.CollectInput
	for _, step := range group.step.Steps {
		in.Keys = append(in.Keys, step.ID)
	}
	in.Rows = slices.Collect(slices.Chunk(results, max(1, len(in.Keys))))
	return local[wire.Value](ctx, r, wire.Collect, "gather the results of "+group.id, in)
}

func (r *run) brokenMember(group *unit) *unit {
	for _, member := range group.members {
		if t := r.Tasks[member.id]; t != nil && t.Status.Broken() {
			return member
		}
	}
	return nil
}

// standing returns a step's status and error. A for_each step with a broken
// member has failed, although its other members may go on.
func (r *run) standing(u *unit) (plan.Status, string) {
	t := r.Tasks[u.id]
	if t == nil {
		return plan.Pending, ""
	}
	if u.isGroup() && t.active() {
		if broken := r.brokenMember(u); broken != nil && r.Tasks[broken.id].Passed == 0 {
			return plan.Failed, clip.To(describeBreak(broken, r.Tasks[broken.id]), maxErrorBytes)
		}
		if r.Ended != "" {
			return plan.Failed, stoppedAfter(u)
		}
	}
	return t.Status, t.Error
}

func stoppedAfter(group *unit) string {
	return fmt.Sprintf("it stopped after %d of its %d calls", len(group.members)-group.open, len(group.members))
}
