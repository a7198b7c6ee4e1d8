package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// maxChildDepth is how deep subplans may nest.
const maxChildDepth = 3

// child is the child workflow of an agent, subplan or routine step.
type child struct {
	ID string `json:"id"`
	// Share is reserved for it until it ends.
	Share  share        `json:"share"`
	Result *childResult `json:"result,omitempty"`
	// Told is true once it has been asked to stop.
	Told bool `json:"told,omitempty"`
}

// childResult is what a parent reads of a child's result: a subplan's Status, or
// all that an agent returns.
type childResult struct {
	Status    Phase         `json:"status"`
	Reason    string        `json:"reason,omitempty"`
	Exhausted string        `json:"exhausted,omitempty"`
	Answer    string        `json:"answer"`
	Gaps      []string      `json:"gaps"`
	Usage     plan.Usage    `json:"usage"`
	TimeUsed  plan.Duration `json:"time_used"`
	Replans   int           `json:"replans,omitempty"`

	Result wire.Value `json:"result,omitzero"`
	Call   *modelCall `json:"call,omitempty"`
	// Stale names the tools whose settings no worker has any more, which stopped an agent or a routine.
	Stale []string `json:"stale,omitempty"`
}

func (r *run) hasChild(u *unit) bool {
	return u.step.Tool == plan.ToolAgent || u.step.Tool == plan.ToolSubplan || r.routineOf(u) != nil
}

// runChild starts a step's child workflow, or ends the step with its result.
func (r *run) runChild(ctx workflow.Context, u *unit, t *task) {
	if t.Child == nil {
		r.startChild(ctx, u, t)
		return
	}
	got := t.Child.Result
	r.tell(ctx, note{Gone: t.Child.ID})
	t.ChildID, t.Child, t.Authored = t.Child.ID, nil, true
	r.Exhausted = cmp.Or(got.Exhausted, r.Exhausted)
	if u.step.Tool == plan.ToolSubplan {
		r.worldChanged()
	}
	switch {
	case got.Status == "":
		r.end(ctx, u, t, plan.Failed, got.Reason)
	case u.step.Tool == plan.ToolSubplan:
		result := wire.Inline(encode(struct {
			Status Phase    `json:"status"`
			Answer string   `json:"answer"`
			Gaps   []string `json:"gaps"`
		}{got.Status, got.Answer, got.Gaps}))
		unmet := fmt.Sprintf("the subplan ended %s: %s", got.Status, strings.Join(got.Gaps, "; "))
		if got.Status == Completed {
			unmet = r.unmet(ctx, u, result, nil)
		}
		r.conclude(ctx, u, t, result, unmet)
	case len(got.Stale) > 0:
		for _, name := range got.Stale {
			r.hold(t, r.toolChanged(name))
		}
	case got.Status == Canceled && r.stopping():
		r.hold(t, "the run stopped")
	case got.Status != Completed:
		r.end(ctx, u, t, plan.Failed, got.Reason)
	default:
		unmet := r.unmet(ctx, u, got.Result, nil)
		if t.Call, t.Gaps = got.Call, got.Gaps; unmet != "" && t.Call != nil && !r.stopping() && r.reroute(ctx, t.Call, wire.TaskAgent, causeExpect) {
			r.startChild(ctx, u, t)
			return
		}
		r.conclude(ctx, u, t, got.Result, unmet)
	}
}

func (r *run) startChild(ctx workflow.Context, u *unit, t *task) {
	if why := r.awaitRoom(ctx, plan.Usage{ModelCalls: 1}); why != "" {
		r.hold(t, why)
		return
	}
	if routine := r.routineOf(u); routine != nil {
		t.Builtin = &wire.Builtin{Tools: routine.Tools}
	}
	// After a reset the serial repeats, and the notes of the old child come again.
	r.Serial++
	id := fmt.Sprintf("%s/%s-%d-%s", r.id, u.id, r.Serial, shortHash(currentRun(ctx), 6))
	c := &child{ID: id, Share: r.shareFor(ctx, u, t)}
	first := state{Born: r.Born, StartedAt: r.StartedAt, Goal: t.Builtin.Goal, Asked: asked{Preset: r.Asked.Preset}, Setup: r.Setup, Root: r.rootID(), Depth: r.Depth + 1}
	// What a person has edited binds the child's planner as it does this run's.
	first.Edited.Tools, first.Edits, first.Pauses = r.Edited.Tools, r.Edits, r.Pauses
	first.Setup.Notes, first.Setup.Limits = nil, limitsOf(c.Share, r.Setup.Limits)
	name, input := WorkflowType, any(nil)
	if u.step.Tool == plan.ToolSubplan {
		first.Setup.Tools, first.Turn = withinDepth(r.Setup.Tools, first.Depth), &turn{Task: wire.TaskPlan}
		input = handover{State: &wire.Packed[state]{Value: first}}
	} else {
		first.Setup.Tools = plan.Catalog{}
		for _, name := range t.Builtin.Tools {
			if tool := r.toolOf(name); !tool.Writes() && !builtIn(name) && tool.Routine == nil {
				first.Setup.Tools[name] = tool
			}
		}
		name, input = wire.AgentWorkflow, delegation{
			State: wire.Packed[state]{Value: first}, Step: u.id, Tool: u.step.Tool, Args: t.Args, MaxTurns: t.Builtin.MaxTurns, Call: t.Call,
		}
		if r.routineOf(u) != nil {
			name = wire.RoutineWorkflow
		}
	}
	t.Status, t.Child = plan.Running, c
	t.Attempts++
	r.Reserved, r.Children = r.Reserved.plus(c.Share), append(r.Children, c.ID)
	// The child must outlive this execution's continue-as-new.
	future := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: c.ID, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
		StaticSummary: inline(u.id+": "+u.step.Tool, 180),
	}), name, input)
	// A failure to start fails the future too.
	_ = future.GetChildWorkflowExecution().Get(ctx, nil)
	if r.Pauses != first.Pauses {
		r.passOnPauses(ctx, c.ID)
	}
	r.watchChild(u.id, future)
	r.park(u)
}

// shareFor splits what is left evenly between the children that may run at once
// and this run itself. What a child does not use comes back.
func (r *run) shareFor(ctx workflow.Context, u *unit, t *task) share {
	peers := 1
	if !u.node.Barrier {
		for _, other := range r.sched.all() {
			if o := r.Tasks[other.id]; other != u && r.hasChild(other) && !other.isGroup() && other.waits == 0 && !o.started() {
				peers++
			}
		}
	}
	// This step's own slot passes to the child.
	left, slots := r.left(ctx), r.freeSlots()+1
	peers = min(peers, r.Setup.Limits.MaxParallel)
	part := func(n int) int { return (max(0, n) + peers) / (peers + 1) }
	s := share{
		Usage: plan.Usage{ModelCalls: part(left.ModelCalls), ToolCalls: part(left.ToolCalls), Tokens: part(left.Tokens)},
		Time:  left.Time / plan.Duration(peers+1), Replans: part(left.Replans), Slots: slots,
	}
	if !u.node.Barrier {
		s.Slots = max(1, slots/(peers+1))
	}
	if r.Setup.Limits.MaxCostUSD != nil {
		s.CostUSD = max(0, left.CostUSD) / float64(peers+1)
	}
	if u.step.Tool == plan.ToolAgent {
		s.ModelCalls, s.Replans, s.Slots = min(s.ModelCalls, t.Builtin.MaxTurns+maxRepairs), 0, 1
	}
	if routine := r.routineOf(u); routine != nil {
		most := routine.Greatest
		s.ModelCalls, s.ToolCalls, s.Replans = min(s.ModelCalls, most.ModelCalls), min(s.ToolCalls, most.ToolCalls), 0
	}
	return s
}

func limitsOf(s share, parent plan.Limits) plan.Limits {
	l := parent
	l.MaxModelCalls, l.MaxToolCalls, l.MaxTokens = s.ModelCalls, s.ToolCalls, s.Tokens
	l.MaxTime, l.MaxReplans, l.MaxParallel = s.Time, s.Replans, s.Slots
	if parent.MaxCostUSD != nil {
		l.MaxCostUSD = &s.CostUSD
	}
	return l
}

// withinDepth takes subplan from the tools of a run that is as deep as runs go.
func withinDepth(tools plan.Catalog, depth int) plan.Catalog {
	if depth >= maxChildDepth {
		tools = maps.Clone(tools) //workflowcheck:ignore Cloning does not depend on order.
		delete(tools, plan.ToolSubplan)
	}
	return tools
}

// watchChild gives back a child's share when it ends, and wakes its step.
func (r *run) watchChild(id string, future workflow.Future) {
	c := r.Tasks[id].Child
	workflow.Go(r.base, func(ctx workflow.Context) {
		var raw json.RawMessage
		got := &childResult{}
		err := future.Get(ctx, &raw)
		if err == nil {
			err = json.Unmarshal(raw, got)
		}
		used := share{Usage: got.Usage, Time: got.TimeUsed, Replans: got.Replans}
		if err != nil {
			// Nobody knows what it used, so it is charged its whole share.
			got, used = &childResult{Reason: "its child run ended without a result: " + cause(err)}, c.Share
			used.Slots = 0
		}
		// Its last notes must be heard while it still counts as a child.
		r.drain(ctx)
		r.Children = slices.DeleteFunc(r.Children, func(other string) bool { return other == c.ID })
		r.release(c.Share, used)
		c.Result, c.Share, r.link.lulled = got, share{}, false
		r.wake(id)
	})
}

// awaitChild waits for a child that an earlier execution started.
func (r *run) awaitChild(ctx workflow.Context, id string) workflow.Future {
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		Summary:             caption("wait for " + id),
		StartToCloseTimeout: 24 * time.Hour,
		HeartbeatTimeout:    heartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{BackoffCoefficient: 1},
	}), wire.AwaitChild, id)
}
