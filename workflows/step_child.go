package workflows

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/planward/planward/internal/run/budget"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/markdown"
	"github.com/planward/planward/plan"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"
)

// maxChildDepth is how deep subplans may nest.
const maxChildDepth = 3

// A childStep hands its work to a child workflow: a subplan, an agent or a preset's routine.
type childStep struct{ step }

func hasChild(tools plan.Catalog, tool string) bool {
	return tool == plan.ToolAgent || tool == plan.ToolSubplan || tools[tool].Routine != nil
}

// run starts the child workflow, or ends the step with its result.
func (s childStep) run(ctx workflow.Context) {
	t := s.task
	if t.Child == nil {
		s.start(ctx)
		return
	}
	got, status := t.Child.Result, Phase(t.Child.Result.Status)
	link{s.execution}.send(ctx, message{Kind: childEnded, Child: t.Child.ID})
	t.ChildID, t.Child, t.FromModel = t.Child.ID, nil, true
	s.Exhausted = cmp.Or(got.Exhausted, s.Exhausted)
	if s.Step.Tool == plan.ToolSubplan {
		s.newEpoch()
	}
	switch {
	case status == "":
		s.end(ctx, plan.Failed, got.Reason)
	case s.Step.Tool == plan.ToolSubplan:
		result := wire.Inline(encode(struct {
			Status Phase    `json:"status"`
			Answer string   `json:"answer"`
			Gaps   []string `json:"gaps"`
		}{status, got.Answer, got.Gaps}))
		unmet := fmt.Sprintf("the subplan ended %s: %s", status, strings.Join(got.Gaps, "; "))
		if status == Completed {
			unmet = s.checkExpect(ctx, result, nil)
		}
		s.conclude(ctx, result, unmet)
	case len(got.ChangedTools) > 0:
		for _, name := range got.ChangedTools {
			t.Hold(s.toolChanged(name))
		}
	case status == Canceled && s.stopping():
		t.Hold(runStopped)
	case status != Completed:
		s.end(ctx, plan.Failed, got.Reason)
	default:
		unmet := s.checkExpect(ctx, got.Result, nil)
		t.Call, t.Gaps = got.Call, got.Gaps
		if unmet != "" && t.Call != nil && !s.stopping() && (modelCaller{s.execution}).reroute(ctx, t.Call, wire.TaskAgent, wire.CauseExpect) {
			s.start(ctx)
			return
		}
		s.conclude(ctx, got.Result, unmet)
	}
}

func (s childStep) start(ctx workflow.Context) {
	t := s.task
	if why := (caller{s.execution}).awaitRoom(ctx, plan.Usage{ModelCalls: 1}); why != "" {
		t.Hold(why)
		return
	}
	if routine := s.tool(s.Step.Tool).Routine; routine != nil {
		t.Builtin = &wire.Builtin{Tools: routine.Tools}
	}
	// After a reset the serial repeats, and the messages of the old child come again.
	s.Serial++
	child := &schedule.Child{ID: fmt.Sprintf("%s/%s-%d-%s", s.id, s.ID, s.Serial, wire.ShortHash(currentRun(ctx), 6)), Share: s.share(ctx)}
	pausesAtStart := s.Pauses
	workflowType, input := s.input(child.Share)
	t.Status, t.Child, t.Attempts = plan.Running, child, t.Attempts+1
	s.StartChild(child.ID, child.Share)
	// The child must outlive this execution's continue-as-new.
	future := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: child.ID, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
		StaticSummary: markdown.Inline(s.ID+": "+s.Step.Tool, 180),
	}), workflowType, input)
	// A failure to start fails the future too.
	_ = future.GetChildWorkflowExecution().Get(ctx, nil)
	if s.Pauses != pausesAtStart {
		pauser{s.execution}.tellChild(ctx, child.ID)
	}
	s.watch(future)
	s.steps.Park(s.Unit)
}

// input returns the child's workflow type, and an input that holds its first state.
func (s childStep) input(share budget.Amount) (workflowType string, input any) {
	t := s.task
	first := state{
		origin:    origin{LedgerSince: s.LedgerSince, StartedAt: s.StartedAt, Goal: t.Builtin.Goal, Root: s.rootID(), Depth: s.Depth + 1},
		Requested: requested{Preset: s.Requested.Preset}, Setup: s.Setup, Pauses: s.Pauses,
		// What a person has edited binds the child's planner as it does this run's.
		approvals: approvals{Edited: wire.Edited{Tools: s.Edited.Tools}, Edits: s.Edits, Parties: s.Parties},
		coverage:  coverage{Exceptions: s.Exceptions},
	}
	first.Setup.Notes, first.Setup.Limits = nil, share.Limits(s.Setup.Limits)
	if s.Step.Tool == plan.ToolSubplan {
		first.Setup.Tools, first.PlannerTask = withinDepth(s.Setup.Tools, first.Depth), &plannerTask{Task: wire.TaskPlan}
		return WorkflowType, handover{State: &wire.Packed[state]{Value: first}}
	}
	first.Setup.Tools = plan.Catalog{}
	for _, name := range t.Builtin.Tools {
		if tool := s.tool(name); !tool.Writes() && !plan.IsBuiltin(name) && tool.Routine == nil {
			first.Setup.Tools[name] = tool
		}
	}
	input = delegation{State: wire.Packed[state]{Value: first}, Step: s.ID, Tool: s.Step.Tool, Args: t.Args, MaxTurns: t.Builtin.MaxTurns, Call: t.Call}
	if s.Step.Tool == plan.ToolAgent {
		return wire.AgentWorkflow, input
	}
	return wire.RoutineWorkflow, input
}

// share splits what is left evenly between the children that may run at once
// and this run itself. What a child does not use comes back.
func (s childStep) share(ctx workflow.Context) budget.Amount {
	// This step's own slot passes to the child.
	children, slots := 1, s.freeSlots()+1
	if !s.Node.Barrier {
		for _, u := range s.steps.All() {
			if u != s.Unit && hasChild(s.Setup.Tools, u.Step.Tool) && !u.IsLoop() && u.Unblocked() && !u.Task().Started() {
				children++
			}
		}
		children = min(children, s.Setup.Limits.MaxParallel)
		slots = max(1, slots/(children+1))
	}
	share := s.left(ctx).Share(children, s.Setup.Limits)
	share.Slots = slots
	if s.Step.Tool == plan.ToolAgent {
		share.ModelCalls, share.Replans, share.Slots = min(share.ModelCalls, s.task.Builtin.MaxTurns+maxRepairs), 0, 1
	}
	if routine := s.tool(s.Step.Tool).Routine; routine != nil {
		most := routine.Greatest
		share.ModelCalls, share.ToolCalls, share.Replans = min(share.ModelCalls, most.ModelCalls), min(share.ToolCalls, most.ToolCalls), 0
	}
	return share
}

// withinDepth takes subplan from the tools of a run that is as deep as runs go.
func withinDepth(tools plan.Catalog, depth int) plan.Catalog {
	if depth >= maxChildDepth {
		tools = maps.Clone(tools) //workflowcheck:ignore Cloning does not depend on order.
		delete(tools, plan.ToolSubplan)
	}
	return tools
}

// watch gives back the child's share when it ends, and wakes the step.
func (s childStep) watch(future workflow.Future) {
	child := s.task.Child
	workflow.Go(s.base, func(ctx workflow.Context) {
		got := &wire.ChildResult{}
		err := future.Get(ctx, got)
		used := budget.Amount{Usage: got.Usage, Time: got.TimeUsed, Replans: got.Replans}
		if err != nil {
			// Nobody knows what it used, so it is charged its whole share.
			got, used = &wire.ChildResult{Reason: "its child run ended without a result: " + cause(err)}, child.Share
			used.Slots = 0
		}
		// Its last messages must be handled while it still counts as a child.
		inbox{s.execution}.drain(ctx)
		s.EndChild(child.ID, child.Share, used)
		child.Result, child.Share, s.mail.reportedIdle = got, budget.Amount{}, false
		executor{s.execution}.wakeStep(s.ID)
	})
}
