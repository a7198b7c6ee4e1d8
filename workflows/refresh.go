package workflows

import (
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"go.temporal.io/sdk/workflow"
)

const (
	// maxRereads bounds the times that one check of a require makes each read.
	maxRereads = 3
	// grace is the least time for which a check trusts its own reads, whatever
	// fresh_for is. It is also how late a result may arrive and still count as new.
	grace = 30 * time.Second
)

// rereads holds the reads that one check of a require has made again, by step id.
type rereads map[string]reread

type reread struct {
	result wire.Value
	at     time.Time
	times  int
}

// refresh makes the reads that u's require names again, until all are fresh at one
// moment: while one waits or is retried, the others age. If they cannot be, it says
// why, and whether a new plan could help.
func (r *run) refresh(ctx workflow.Context, u *unit, again rereads) (why string, replan bool) {
	var sources []*unit
	for _, name := range u.node.Checks {
		if source := r.sched.units[u.resolve(name)]; source != nil {
			sources = append(sources, source.calls()...)
		}
	}
	stale := func(source *unit) bool { return r.stale(workflow.Now(ctx), source, again) }
	for slices.ContainsFunc(sources, stale) {
		for _, source := range sources {
			if !stale(source) {
				continue
			}
			times := again[source.id].times
			if times == maxRereads {
				return fmt.Sprintf("its require could not be checked: its reads take longer than fresh_for (%s), so raise that", r.Setup.Limits.FreshFor), false
			}
			r.reads.clear()
			got := r.callRead(ctx, wire.ToolInput{Step: u.id, Tool: source.step.Tool, Args: r.Tasks[source.id].Args, Purpose: wire.PurposeRequire, Confirmed: true}, "")
			if got.held != "" {
				return "its require could not be checked: " + got.held, false
			}
			if got.Outcome != tool.OK {
				return fmt.Sprintf("require `%s` could not be checked, as %s could not be read again: %s", u.step.Require, source.id, got.Error), true
			}
			if times > 0 {
				// A result that is late time after time has only waited in a long task queue.
				got.lag = 0
			}
			again[source.id] = reread{got.Result, workflow.Now(ctx).Add(-got.lag), times + 1}
		}
	}
	return "", false
}

// calls returns a for_each step's members, or any other step alone.
func (u *unit) calls() []*unit {
	if u.isGroup() {
		return u.members
	}
	return []*unit{u}
}

// stale reports whether a require must make source's read again before it is judged.
func (r *run) stale(now time.Time, source *unit, again rereads) bool {
	freshFor := r.Setup.Limits.FreshFor.Std()
	if last, ok := again[source.id]; ok {
		return now.Sub(last.at) > max(freshFor, grace)
	}
	t := r.Tasks[source.id]
	if t == nil || t.Result.IsZero() || source.node.Write || source.step.Computed() || builtIn(source.step.Tool) || r.hasChild(source) {
		return false
	}
	// A child does not hear of the writes that its parent's other steps make.
	return now.Sub(t.At)+t.Lag.Std() > freshFor || t.WriteMark != r.WriteMark || r.Root != ""
}

// latest returns source's result, with the reads that were made again in their places.
func (r *run) latest(ctx workflow.Context, source *unit, again rereads) (wire.Value, bool) {
	if last, ok := again[source.id]; ok {
		return last.result, true
	}
	if slices.ContainsFunc(source.members, func(member *unit) bool { return again[member.id].times > 0 }) {
		results := make([]wire.Value, len(source.members))
		for i, member := range source.members {
			results[i], _ = r.latest(ctx, member, again)
		}
		return r.collect(ctx, source, results)
	}
	if t := r.Tasks[source.id]; t != nil {
		return t.Result, true
	}
	return wire.Value{}, true
}
