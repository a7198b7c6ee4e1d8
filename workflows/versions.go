package workflows

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"go.temporal.io/sdk/workflow"
)

// versions lints a proposed plan against what has run, and makes it the run's next version.
type versions struct{ *execution }

// check has a proposal read, merged with the steps that have run, and linted.
func (v versions) check(ctx workflow.Context, in wire.CheckInput) (wire.Verdict, bool) {
	writes, ok := link(v).request(ctx, message{Kind: listWrites})
	if !ok {
		return wire.Verdict{}, false
	}
	approved := v.version(v.Approved)
	in.Setup, in.Goal, in.StartedAt, in.Edited = new(v.Setup), v.Goal, v.StartedAt, v.Edited
	in.Steps, in.Written, in.Used = v.stepStates(ctx), writes.Written, v.Used.Usage
	in.Approved, in.ApprovedWrites = approved.Plan, approved.WriteTools
	in.Vouched, in.Base = v.version(v.Vouched).Plan, v.version(v.baseVersion()).Plan
	in.ReplansLeft, in.Undo = v.left(ctx).Replans, v.IsUndo
	in.Informed, in.KnowsPrivate = v.Lint.Informed, v.After != nil || len(v.Setup.Lessons) > 0 || v.Root != ""
	if len(v.Versions) > 0 {
		in.Current, in.Script = v.current().Plan, v.Lint.Script
	}
	verdict, ok := local[wire.Packed[wire.Verdict]](ctx, v.execution, wire.Check, "lint the plan", in)
	return verdict.Value, ok
}

// baseVersion is the version that the next one is shown against.
func (v versions) baseVersion() int { return cmp.Or(v.Approved, v.current().Number) }

// adopt makes a verdict's plan the current version. It does not let it run.
func (v versions) adopt(ctx workflow.Context, verdict wire.Verdict, author string, editor ...Person) bool {
	numbered, ok := link(v).request(ctx, message{Kind: nextVersion})
	if !ok {
		return false
	}
	next := &Version{
		Number: numbered.Version, Digest: verdict.Digest, Author: author, Reason: verdict.Reason, At: workflow.Now(ctx),
		Run: v.self(), Plan: verdict.Plan, WriteTools: verdict.WriteTools, Frozen: verdict.Frozen, Base: v.baseVersion(),
		Estimate: verdict.Estimate, Warnings: verdict.Warnings, Gaps: verdict.Gaps, Policy: verdict.Policy,
	}
	if json.Unmarshal(verdict.Diff.JSON, &next.Diff) != nil {
		next.DiffRef = refTo(verdict.Diff)
	}
	record(ctx, fmt.Sprintf("version %d, by the %s", next.Number, author), wire.Record{Record: wire.RecordVersion, Version: next.Number, Digest: next.Digest, Author: author, People: editor})
	told := Event{Kind: EventVersion, Version: next.Number, Author: author, Text: next.Reason}
	if len(editor) > 0 {
		told.By = editor[0]
	}
	v.tell(ctx, told)
	dropped := v.steps.CarryOver(verdict.Plan.Steps[:verdict.Frozen], verdict.Resumed, v.Progress)
	v.Versions = append(v.Versions, next)
	v.Lint = linted{
		Nodes: verdict.Nodes, Changes: verdict.Changes, Gaps: verdict.Gaps, Uncovered: verdict.Uncovered,
		NeedsPerson: verdict.NeedsPerson, Script: verdict.Script, OwnWords: verdict.OwnWords, Informed: verdict.Informed,
	}
	v.Failures, v.NoMoreReplans, v.Exhausted, v.Objection, v.PlanClosed, v.writeBlocked = nil, "", "", "", false, false
	v.uncovered, v.Refreshing, v.rulings = false, nil, rulings{}
	if len(v.Versions) == 1 && author == wire.AuthorFile {
		v.Vouched = next.Number
	}
	for _, claim := range next.Plan.Claims {
		if !slices.Contains(v.RequiredClaims, claim) {
			v.RequiredClaims = append(v.RequiredClaims, claim)
		}
	}
	v.reschedule()
	for _, t := range dropped {
		link(v).withdraw(ctx, &t.Question)
	}
	return true
}

// again gives the current plan a new version number, with no approval. Each gate has a number
// of its own, so that a decision can never count for calls that were worked out after it was read.
func (v versions) again(ctx workflow.Context) bool {
	numbered, ok := link(v).request(ctx, message{Kind: nextVersion})
	if !ok {
		return false
	}
	next := *v.current()
	next.Again, next.Number, next.At, next.Base, next.Approval = next.Number, numbered.Version, workflow.Now(ctx), 0, nil
	next.Reason, next.Warnings = fmt.Sprintf("the same plan as version %d, with calls that have not been approved yet", next.Again), nil
	record(ctx, fmt.Sprintf("version %d, with the same plan", next.Number), wire.Record{
		Record: wire.RecordVersion, Version: next.Number, Digest: next.Digest, Author: next.Author, From: next.Again,
	})
	v.tell(ctx, Event{Kind: EventVersion, Version: next.Number})
	v.Versions = append(v.Versions, &next)
	v.Lint.Changes, v.Lint.Failures, v.Lint.Uncovered, v.Lint.NeedsPerson = nil, nil, "", ""
	return true
}

// stepStates tells what became of each step that started. No call may be in flight.
func (v versions) stepStates(ctx workflow.Context) (states []wire.StepState) {
	stale := map[string]bool{}
	for _, u := range v.steps.Steps {
		if t := u.Task(); t != nil && t.Held {
			for _, name := range u.Node.Checks {
				stale[name] = true
			}
		}
	}
	add := func(u *schedule.Unit, resumable bool) {
		t := u.Task()
		status, why := u.Status(false)
		states = append(states, wire.StepState{
			ID: u.ID, Tool: u.Step.Tool, Status: status, Error: why, Args: t.Args, Result: t.Result,
			Items: t.Items, Member: u.Loop != nil, Passed: t.ReplannedAt > 0, Stale: stale[u.ID], Resumable: resumable,
			Key: t.Key, Excepted: t.Excepted,
		})
	}
	for _, u := range v.steps.Steps {
		if !u.Task().Started() {
			continue
		}
		unfinished := !u.Task().Items.IsZero() && u.Open > 0
		if u.IsLoop() && u.Task().Active() {
			loopStep{executor(v).step(u)}.gather(ctx)
		}
		add(u, unfinished)
		for _, member := range u.Members {
			if unfinished && member.Task().Started() {
				add(member, false)
			}
		}
	}
	return states
}
