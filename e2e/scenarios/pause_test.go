package scenarios

import (
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const twoPayments = `
	steps:
	  - {id: one, tool: pay, args: {n: 1}, expect: result.ok}
	  - {id: two, tool: pay, args: {n: 2}, expect: result.ok}`

func TestAPauseLetsTheWriteInFlightEndAndStartsNoOther(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string]string{"in the run": twoPayments, "in a child": `steps: [{id: part, tool: subplan, args: {goal: Pay.}}]`} {
		t.Run(name, func(t *testing.T) {
			latch := rig.NewLatch(t)
			r := setUp(t, rig.Options{Tools: rig.Tools{"pay": held(rig.Write(), latch)}, Model: rig.Script{"plan": {rig.Plan(twoPayments)}}.Model()})
			run := r.Apply(steps)
			latch.Reached(1)
			run.Signal(workflows.SignalPause, workflows.Pause{Paused: true})
			rig.Until(t, "the run to ask for the write back", func() bool { return asksBack(r, run) })
			latch.Open()
			s := run.Await("the write to end", func(s workflows.Status) bool { return s.WritesInFlight == 0 })
			wantEqual(t, "paused", s.Paused, true)
			wantEqual(t, "what changed", s.Changed, "Changed: pay (1 call).")
			run.Continue()
			r.WantCalls("pay", 1)

			run.Signal(workflows.SignalPause, workflows.Pause{})
			wantEqual(t, "tool calls", run.End(workflows.Completed).Usage.ToolCalls, 2)
			r.WantEffects("pay", 2)
		})
	}
}

// asksBack reports whether a run, or its child, has asked to cancel an activity.
func asksBack(r *rig.Rig, run *rig.Run) bool {
	id := run.ID
	if children := run.Describe().GetPendingChildren(); len(children) > 0 {
		id = children[0].GetWorkflowId()
	}
	for _, event := range r.History(id, "").Events {
		if event.GetActivityTaskCancelRequestedEventAttributes() != nil {
			return true
		}
	}
	return false
}

func TestADecisionEndsAPause(t *testing.T) {
	r := setUpPlanApproval(t, rig.Options{Tools: rig.Tools{"pay": rig.Write(ok)}})
	run := r.Start(saved(twoPayments))
	run.Signal(workflows.SignalPause, workflows.Pause{Paused: true})
	run.Signal(workflows.SignalPause, nil)
	wantText(t, "the reason", awaitIgnored(run, 1).Ignored[0].Reason, "malformed")
	run.Approve(1)
	wantStep(t, run.End(workflows.Completed), "two", plan.Done)
}
