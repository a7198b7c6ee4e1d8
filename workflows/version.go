package workflows

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// stepStates tells what became of each step that started. No call may be in flight.
func (r *run) stepStates(ctx workflow.Context) []wire.StepState {
	var states []wire.StepState
	stale := map[string]bool{}
	for _, u := range r.sched.top {
		if t := r.Tasks[u.id]; t != nil && t.Held {
			for _, name := range u.node.Checks {
				stale[name] = true
			}
		}
	}
	add := func(u *unit, t *task) *wire.StepState {
		status, why := r.standing(u)
		states = append(states, wire.StepState{
			ID: u.id, Tool: u.step.Tool, Status: status, Error: why, Args: t.Args, Result: t.Result,
			Items: t.Items, Member: u.group != nil, Passed: t.Passed > 0, Stale: stale[u.id],
		})
		return &states[len(states)-1]
	}
	for _, u := range r.sched.top {
		t := r.Tasks[u.id]
		if !t.started() {
			continue
		}
		unfinished := !t.Items.IsZero() && u.open > 0
		if u.isGroup() && t.active() {
			r.gather(ctx, u, t)
		}
		add(u, t).Resumable = unfinished
		for _, member := range u.members {
			if m := r.Tasks[member.id]; unfinished && m.started() {
				add(member, m)
			}
		}
	}
	return states
}

// baseVersion is the version that the next one is shown against.
func (r *run) baseVersion() int {
	if r.Approved != 0 {
		return r.Approved
	}
	return r.current().Number
}

// check has a proposal read, merged with what has run, and linted.
func (r *run) check(ctx workflow.Context, in wire.CheckInput) (wire.Verdict, bool) {
	ledger, ok := r.request(ctx, note{Written: true})
	if !ok {
		return wire.Verdict{}, false
	}
	setup, approved := r.Setup, r.version(r.Approved)
	in.Setup, in.Goal, in.StartedAt, in.Edited = &setup, r.Goal, r.StartedAt, r.Edited
	in.Steps, in.Written, in.Used = r.stepStates(ctx), ledger.Written, r.Used.Usage
	in.Approved, in.ApprovedWrites = approved.Plan, approved.WriteTools
	in.Vouched, in.Base = r.version(r.Vouched).Plan, r.version(r.baseVersion()).Plan
	in.ReplansLeft, in.Undo = r.left(ctx).Replans, r.Undoes != nil
	if len(r.Versions) > 0 {
		in.Current, in.Script = r.current().Plan, r.Facts.Script
	}
	verdict, ok := local[wire.Packed[wire.Verdict]](ctx, r, wire.Check, "lint the plan", in)
	return verdict.Value, ok
}

// adopt makes a verdict's plan the current version. It does not let it run.
func (r *run) adopt(ctx workflow.Context, verdict wire.Verdict, author string) bool {
	numbered, ok := r.request(ctx, note{Number: true})
	if !ok {
		return false
	}
	v := &Version{
		Number: numbered.Version, Digest: verdict.Digest, Author: author, Reason: verdict.Reason, At: workflow.Now(ctx),
		Run: r.self(), Plan: verdict.Plan, WriteTools: verdict.WriteTools, Frozen: verdict.Frozen, Base: r.baseVersion(),
		Estimate: verdict.Estimate, Warnings: verdict.Warnings, Gaps: verdict.Gaps,
	}
	if json.Unmarshal(verdict.Diff.JSON, &v.Diff) != nil {
		v.DiffRef = refTo(verdict.Diff)
	}
	record(ctx, fmt.Sprintf("version %d, by the %s", v.Number, author), wire.Record{Record: wire.RecordVersion, Version: v.Number, Digest: v.Digest, Author: author})
	dropped := r.carryTasks(verdict)
	r.Versions = append(r.Versions, v)
	r.Facts = facts{Nodes: verdict.Nodes, Changes: verdict.Changes, Gaps: verdict.Gaps, Uncovered: verdict.Uncovered, NeedsPerson: verdict.NeedsPerson}
	r.Facts.Script, r.Facts.OwnWords = verdict.Script, verdict.OwnWords
	r.Breaks, r.Final, r.Exhausted, r.Doubts, r.Closed, r.wantWrite = nil, "", "", "", false, false
	if len(r.Versions) == 1 && author == wire.AuthorFile {
		r.Vouched = v.Number
	}
	for _, claim := range v.Plan.Claims {
		if !slices.Contains(r.Owed, claim) {
			r.Owed = append(r.Owed, claim)
		}
	}
	r.reschedule()
	for _, t := range dropped {
		r.withdraw(ctx, &t.Question)
	}
	return true
}

// carryTasks keeps the tasks of the frozen steps, and the finished members of
// the for_each steps that go on. It returns the tasks that it drops.
func (r *run) carryTasks(verdict wire.Verdict) (dropped []*task) {
	frozen := make(map[string]bool, verdict.Frozen)
	for _, step := range verdict.Plan.Steps[:verdict.Frozen] {
		frozen[step.ID] = true
	}
	carry := func(u *unit, keep bool) {
		t := r.Tasks[u.id]
		switch {
		case t == nil:
		case !keep || !t.started():
			dropped = append(dropped, t)
			delete(r.Tasks, u.id)
		case t.Status.Broken() && t.Passed == 0:
			t.Passed = r.Progress + 1
		}
	}
	for _, u := range r.sched.top {
		t, resumed := r.Tasks[u.id], slices.Contains(verdict.Resumed, u.id)
		switch {
		case resumed:
			t.Status, t.Error, t.Passed = plan.Running, "", 0
		case frozen[u.id] && u.isGroup() && t.active() && u.open > 0:
			if t.Status, t.Error = r.standing(u); t.Status != plan.Failed {
				t.Status, t.Error = plan.Failed, stoppedAfter(u)
			}
		}
		carry(u, frozen[u.id] || resumed)
		for _, member := range u.members {
			m := r.Tasks[member.id]
			retry := m != nil && (m.Status == plan.Failed || m.Status == plan.Unexpected && !member.node.Write)
			carry(member, frozen[u.id] || resumed && !retry)
		}
	}
	return dropped
}
