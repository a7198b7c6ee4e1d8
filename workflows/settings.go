package workflows

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// movedTools returns the tools that the steps need, or that are known to be needed, and for
// which a worker offers other settings than the run holds.
func movedTools(s wire.Settings, steps []plan.Step, needed []string) []string {
	if len(steps) == 0 || len(s.Offered) == 0 {
		return nil
	}
	moved := slices.Clone(needed)
	for _, step := range steps {
		moved = append(moved, step.Tool)
		for _, inner := range step.Steps {
			moved = append(moved, inner.Tool)
		}
	}
	moved = slices.DeleteFunc(moved, func(name string) bool { return s.Offered[name] == "" })
	slices.Sort(moved)
	return slices.Compact(moved)
}

// describeMoves says what a person accepts by approving a version whose tools have moved.
func describeMoves(s wire.Settings, moved []string) string {
	const most = 10
	var changes []string
	for _, name := range moved[:min(len(moved), most)] {
		changes = append(changes, fmt.Sprintf("%s (%s)", name, strings.Join(wire.Difference(s.Tools[name], s.Offered[name]), ", ")))
	}
	if len(moved) > most {
		changes = append(changes, fmt.Sprintf("and %d more tools", len(moved)-most))
	}
	return fmt.Sprintf("the settings of %s have changed, and no worker has the ones that this run was given. "+
		"If you approve, its calls go where the config of %s says. To keep the old settings, resume the run with the config that it began with",
		strings.Join(changes, ", "), s.Worker)
}

// offeredTo returns the distinct fingerprints that are on offer for the moved tools.
func offeredTo(s wire.Settings, moved []string) (offered []string) {
	for _, name := range moved {
		offered = append(offered, s.Offered[name])
	}
	slices.Sort(offered)
	return slices.Compact(offered)
}

// acceptMoves gives the run the settings on offer for the moved tools, and for those
// that made the very same move, as the tools of one server do. It returns them.
func acceptMoves(s *wire.Settings, moved []string) map[string]string {
	if len(moved) == 0 {
		return nil
	}
	accepted := map[string]string{}
	for _, name := range workflow.DeterministicKeys(s.Offered) {
		if slices.ContainsFunc(moved, func(m string) bool { return s.Tools[m] == s.Tools[name] && s.Offered[m] == s.Offered[name] }) {
			accepted[name] = s.Offered[name]
		}
	}
	s.Tools, s.Offered = maps.Clone(s.Tools), maps.Clone(s.Offered) //workflowcheck:ignore Cloning does not depend on order.
	for _, name := range workflow.DeterministicKeys(accepted) {
		s.Tools[name] = accepted[name]
		delete(s.Offered, name)
	}
	return accepted
}

// reoffer closes a gate on moved tools, and opens the next with the settings of the command
// that now follows the run. If those are the run's own, it needs no gate for them.
func (r *run) reoffer(ctx workflow.Context) {
	r.closeGate(ctx)
	r.Stale, r.Rechecks, r.dirty = r.Moved, 0, true
	r.recheck(ctx)
}
