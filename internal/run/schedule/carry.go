package schedule

import (
	"slices"

	"github.com/planward/planward/plan"
)

// CarryOver makes the tasks fit a new version of the plan, and returns those that it drops.
// It keeps the tasks of the frozen steps, and the finished calls of the loops that are resumed.
// Progress is the run's, which a broken step records as it is left behind.
func (s *Schedule) CarryOver(frozenSteps []plan.Step, resumedLoops []string, progress int) (dropped []*Task) {
	frozen := make(map[string]bool, len(frozenSteps))
	for _, step := range frozenSteps {
		frozen[step.ID] = true
	}
	carry := func(u *Unit, keep bool) {
		switch t := u.Task(); {
		case t == nil:
		case !keep || !t.Started():
			dropped = append(dropped, t)
			delete(s.tasks, u.ID)
		case t.NeedsReplan():
			t.ReplannedAt = progress + 1
		}
	}
	for _, u := range s.Steps {
		t, resumed := u.Task(), slices.Contains(resumedLoops, u.ID)
		switch {
		case resumed:
			t.Status, t.Error, t.ReplannedAt = plan.Running, "", 0
		case frozen[u.ID] && u.IsLoop() && t.Active() && u.Open > 0:
			t.Status, t.Error = u.Status(true)
		}
		carry(u, frozen[u.ID] || resumed)
		for _, member := range u.Members {
			retry := member.Task().Is(plan.Failed) || member.Task().Is(plan.Unexpected) && !member.Node.Write
			carry(member, frozen[u.ID] || resumed && !retry)
		}
	}
	return dropped
}
