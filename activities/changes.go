package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/activity"
)

const (
	// headCalls are in the status of a change set that is too large to travel whole.
	headCalls = 50
	// One round of reads ahead ends at the first of these. The run may continue as new between rounds.
	maxReadsAhead, maxReadsAheadBytes = 500, 512 << 10
)

// project makes the run's change set.
func (a *Activities) project(ctx context.Context, in wire.ProjectInput) (out wire.Packed[wire.Projected], err error) {
	run, failed := a.projectedRun(ctx, in)
	built := changeset.Build(run)
	if err := failed(); err != nil {
		return out, err
	}
	got := &out.Value
	if in.ReadAhead && len(built.Reads) > 0 {
		got.Reads, err = a.readsAhead(ctx, built.Reads)
		return out, err
	}
	found, err := a.findEarlier(ctx, built.Set.InOrder(), in)
	if err != nil {
		return out, err
	}
	if outdated, held := outdatedApprovals(run, built, found, in), notToAllow(built, found, in); len(outdated)+len(held) > 0 {
		covered := run.Covered
		run.Covered = func(key string) bool { return covered(key) && !outdated[key] }
		run.MayAllow = func(key string) bool { return in.MayAllow && !held[key] && !outdated[key] }
		built = changeset.Build(run)
	}
	built.Set.Mark(found)
	got.Vanished, got.Exceptions, got.Rulings = built.Vanished, run.Exceptions, built.Rulings
	got.Settled = built.Set.States[changeset.Allowed] + built.Set.States[changeset.Approved] + built.Set.States[changeset.Refused]
	misstating, kept := map[string]bool{}, map[string]bool{}
	for _, key := range built.Misstating {
		misstating[key] = true
	}
	for _, c := range built.Set.Calls {
		offered := wire.Offered{ID: c.ID, Key: c.Key, Misstates: misstating[c.Key]}
		if c.Earlier != nil {
			offered.Seen = c.Earlier.Key
		}
		got.Calls, got.Needs = append(got.Calls, offered), plan.Combine(got.Needs, c.Needs...)
	}
	for _, c := range built.Set.Others {
		if kept[c.Key] = true; !c.Skipped {
			got.Others = append(got.Others, c.ID)
		}
	}
	for _, step := range in.Steps {
		kept[step.Key] = true
	}
	for key := range in.Cover {
		if !kept[key] {
			got.Dropped = append(got.Dropped, key)
		}
	}
	slices.Sort(got.Dropped)
	got.Execution = activity.GetInfo(ctx).WorkflowExecution.RunID
	whole := rawjson.MustEncode(built.Set)
	if got.Changes.Set, got.Digest = built.Set, changeset.Digest(whole); len(whole) > wire.MaxInlineBytes {
		got.Changes.Set = built.Set.Head(headCalls, wire.MaxInlineBytes)
		got.Changes.Stored, err = a.storeBlob(ctx, whole)
	}
	return out, err
}

// outdatedApprovals returns the keys of the approved calls that must be shown again: those that another
// run has made since, and those whose text an exception has just made wrong.
func outdatedApprovals(run changeset.Run, built changeset.Result, found map[string]*changeset.Earlier, in wire.ProjectInput) map[string]bool {
	outdated := map[string]bool{}
	if len(in.Except) > 0 && built.Set.States[changeset.Approved] > 0 {
		for _, key := range built.Misstating {
			outdated[key] = true
		}
		run.Exceptions = in.Exceptions
		for _, key := range changeset.Build(run).Misstating {
			delete(outdated, key)
		}
	}
	for key, grant := range in.Cover {
		if earlier := found[key]; earlier != nil && earlier.Key != grant.Seen {
			outdated[key] = true
		}
	}
	return outdated
}

// notToAllow returns the keys of the calls that a rule allows but that a person must see anyway, because they
// repeat an earlier write or mention a value that a person replaced.
func notToAllow(built changeset.Result, found map[string]*changeset.Earlier, in wire.ProjectInput) map[string]bool {
	held := map[string]bool{}
	for _, key := range built.Misstating {
		held[key] = true
	}
	for key, earlier := range found {
		_, conflict := in.Conflicts[key]
		held[key] = held[key] || conflict || earlier != nil && (earlier.Once || earlier.Retry)
	}
	maps.DeleteFunc(held, func(key string, holds bool) bool { return !holds || built.Rulings[key].Allowed == "" })
	return held
}

// projectedRun loads a value only when the change set needs it. The function that it returns gives the first error of that.
func (a *Activities) projectedRun(ctx context.Context, in wire.ProjectInput) (changeset.Run, func() error) {
	var failure error
	load := func(v wire.Value) json.RawMessage {
		data, err := a.load(ctx, v)
		if failure == nil {
			failure = err
		}
		return data
	}
	lazy := func(v wire.Value) func() json.RawMessage {
		if v.IsZero() {
			return nil
		}
		return sync.OnceValue(func() json.RawMessage { return load(v) })
	}
	run := changeset.Run{
		Goal: in.Goal, Plan: in.Plan, Nodes: in.Nodes, Tools: in.Tools, Rules: in.Rules, StartedAt: in.StartedAt, Author: changeset.FromFile,
		Steps: map[string]changeset.Step{}, Found: changeset.Addresses{}, Exceptions: in.Exceptions, Edited: in.Edited,
		Stored: func(s *plan.Stored) json.RawMessage { return load(wire.StoredArgs(&plan.Step{StoredArgs: s})) },
		Covered: func(key string) bool {
			_, covered := in.Cover[key]
			return covered
		},
		Met:      func(key string) []plan.Requirement { return in.Cover[key].Needs },
		MayAllow: func(string) bool { return in.MayAllow },
		Made:     map[string][]json.RawMessage{}, MadeUnknown: in.Made.TooLarge,
	}
	for tool, made := range in.Made.Args {
		for _, args := range made {
			run.Made[tool] = append(run.Made[tool], load(args))
		}
	}
	if in.ByModel {
		run.Author = changeset.FromModel
	}
	for _, s := range in.Steps {
		run.Steps[s.ID] = changeset.Step{Status: s.Status, Excepted: s.Excepted, Key: s.Key, Result: lazy(s.Result), Items: lazy(s.Items)}
		if s.Tool == plan.ToolWebSearch && s.Status == plan.Done {
			run.Found.Add(load(s.Result))
		}
	}
	if in.ReadAhead || len(in.Ahead) > 0 {
		run.Ahead = func(hash string) (json.RawMessage, bool) {
			if result := in.Ahead[hash]; result != nil {
				return load(*result), true
			}
			return nil, false
		}
	}
	var err error
	if run.Previous, err = changeset.Decode(load(in.Previous)); failure == nil {
		failure = err
	}
	if len(in.Except)+len(in.Include) > 0 {
		run.Exceptions = run.Previous.Except(in.Exceptions, in.Except, in.Include)
	}
	return run, func() error { return failure }
}

func (a *Activities) readsAhead(ctx context.Context, wanted []changeset.Read) (reads []wire.AheadRead, err error) {
	asked, room := map[string]bool{}, maxReadsAheadBytes
	for _, read := range wanted {
		hash := plan.CallHash(read.Tool, read.Args)
		if asked[hash] {
			continue
		}
		args, err := a.store(ctx, read.Args)
		if err != nil {
			return nil, err
		}
		asked[hash], reads = true, append(reads, wire.AheadRead{Step: read.ID, Tool: read.Tool, Args: args, Hash: hash})
		if room -= len(args.JSON); room < 0 || len(reads) == maxReadsAhead {
			break
		}
	}
	return reads, nil
}

// keyCall gives a call that needs an approval its key, or skips it if a person has left it out.
func (a *Activities) keyCall(ctx context.Context, in wire.PrepareInput, args json.RawMessage, out *wire.Prepared) error {
	call, found := changeset.Call{ID: in.Step, Tool: in.Tool.Name, Args: args}, changeset.Addresses{}
	for _, search := range in.Gated.Searches {
		result, err := a.load(ctx, search)
		if err != nil {
			return err
		}
		found.Add(result)
	}
	if !in.Tool.Writes() && found.Allow(call) {
		return nil
	}
	if len(in.Gated.Exceptions) > 0 {
		item, err := a.valueOf(ctx, in.Scope, "item")
		if err != nil {
			return err
		}
		if call.Item = changeset.Brief(item); changeset.Index(in.Gated.Exceptions).Hold(call) {
			// Its id may be another by now, so the gap says which call it is.
			out.Skip, out.Excepted = "a person left it out: "+clip.To(cmp.Or(in.Tool.Summarize(args), string(args)), 300), true
			return nil
		}
	}
	out.Key = changeset.Resolved{
		ID: in.Step, Tool: in.Tool, Rules: in.Rules, Fields: plan.Fields(in.Args), Args: args, Repeat: in.Gated.Repeat, Writes: in.Gated.Writes,
	}.Key()
	return nil
}

// checkAnswer replaces an answer that people's edits and exceptions have made untrue by the sum of the writes.
func (a *Activities) checkAnswer(ctx context.Context, in wire.ConcludeInput, answer string, fault error) (string, error) {
	data, err := a.load(ctx, in.Changes)
	if err != nil {
		return "", err
	}
	set, err := changeset.Decode(data)
	if err != nil || isStoreError(fault) {
		return "", cmp.Or(err, fault)
	}
	// No check could find every count and sum that a left-out call or a later reading has made wrong.
	if in.LeftOut || in.Reread && len(set.Replaced) > 0 || fault == nil && set.Misstates(answer) {
		return in.Changed + " The plan's own answer is not shown, because it may depend on a value that a person changed or left out.", nil
	}
	return answer, fault
}

// addChanges gives the planner the change set that a person's feedback is about or, for a review, the one that would be next.
func (a *Activities) addChanges(ctx context.Context, b *wire.Briefing, out *planner.Briefing) error {
	run, failed := a.projectedRun(ctx, wire.ProjectInput{
		Plan: b.Plan, Nodes: plan.Analyze(b.Plan, b.Setup.Tools), Tools: b.Setup.Tools, StartedAt: b.StartedAt, Steps: b.Steps, Previous: b.Shown, Exceptions: b.Exceptions,
		Ahead: b.Ahead,
	})
	set := run.Previous
	if b.Shown.IsZero() {
		set = changeset.Build(run).Set
	}
	out.Calls, out.Totals = set.InOrder(), set.Tools
	return failed()
}
