package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/ledger"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// UndoPrefix starts the goal of an undo.
const UndoPrefix = "Undo: "

// An undoer starts a run over, on the same ledger, with a plan that reverses its writes.
type undoer struct{ starter }

func (u undoer) begin(ctx workflow.Context, in Input) error {
	earlier, err := u.inherit(ctx, in.Undo)
	if err != nil {
		return err
	}
	before := earlier.Before
	if before == nil {
		before = new(earlier)
		before.Shared = shared{}
	}
	goal := earlier.Goal
	if !earlier.IsUndo {
		goal = UndoPrefix + cmp.Or(goal, u.id)
	}
	was := earlier.Shared
	u.restore(ctx, state{
		origin:    origin{Nonce: earlier.Nonce, LedgerSince: earlier.LedgerSince, StartedAt: u.StartedAt, Goal: goal, WasReset: earlier.WasReset},
		undoState: undoState{Before: before, Archived: earlier.Archived},
		Serial:    earlier.Serial,
		Requested: requested{Preset: earlier.Requested.Preset, Review: plan.ReviewNever, Saved: true, Limits: overlay(in.Limits, plan.LimitSettings{MaxReplans: new(0)})},
		Shared: shared{
			// The empty digest stands for the run's first gate, so that a bare approval does not count for the undo.
			Board:  gate.Board{LastVersion: was.LastVersion, Digests: append(was.Digests, "")},
			Ledger: was.Ledger, Ignored: u.Shared.Ignored, OtherVersions: slices.Concat(was.OtherVersions, earlier.Versions),
		},
	})
	// A write is reversed where it was made.
	setup := wire.SetupInput{Undo: true, AutoApprove: in.AutoApprove, Starter: in.Settings, Held: earlier.Setup.Settings.Tools}
	if err := u.loadSetup(ctx, setup); err != nil {
		return err
	}
	part, ok := u.planPart(ctx, nil)
	if !ok {
		return nil
	}
	u.notePart(part)
	setup.Saved, setup.UndoCalls, setup.Config = part.Plan, u.Undoing.Calls, u.Setup.Settings.Config
	if err := u.loadSetup(ctx, setup); err != nil {
		return err
	}
	u.Parties.Requester = u.whoAsks(ctx, in)
	return u.startPart(ctx, part)
}

// planPart plans the next part of the undo. Whatever the activity moved to the blob store is removed from the
// state.
func (u undoer) planPart(ctx workflow.Context, soFar *wire.UndoProgress) (wire.UndoPlan, bool) {
	in := wire.UndoInput{Tools: u.Setup.Tools, Ledger: u.Shared.Ledger.Copy(), Shelf: u.Archived.Entries, SoFar: soFar, Limits: u.Requested.Limits, Used: u.Used.ToolCalls}
	if u.Before != nil && u.Before.Stored.IsZero() {
		before := *u.Before
		before.Shared.Ledger = u.Shared.Ledger
		in.Before = encode(before)
	}
	part, ok := local[wire.Packed[wire.UndoPlan]](ctx, u.execution, wire.PlanUndo, "plan the undo", in)
	if moved := part.Value.Shelved; moved != nil {
		if !moved.Before.IsZero() {
			u.Before = &state{undoState: undoState{Stored: moved.Before}}
		}
		u.Archived, u.Shared.Ledger = moved.Shelf, ledger.New(moved.Kept)
		entries := len(moved.Kept)
		for _, tally := range moved.Tallies {
			entries += tally.Count
		}
		// The archived keys can no longer be seen to be taken, so new ones derive from another nonce.
		u.Nonce = wire.ShortHash(fmt.Sprint(u.Nonce, "/", entries), 32)
	}
	return part.Value, ok
}

func (u undoer) notePart(part wire.UndoPlan) {
	u.IsUndo, u.Undoes, u.Frees, u.Irreversible, u.Undoing = true, part.Undoes, part.Frees, part.Gaps, part.Progress
}

func (u undoer) startPart(ctx workflow.Context, part wire.UndoPlan) error {
	reason := "it reverses the writes that were done, latest first"
	if part.Part != "" {
		reason += ": " + part.Part
	}
	return u.startSaved(ctx, Input{Plan: encode(part.Plan)}, reason)
}

// nextPart starts the next part of the undo as a new version, which has no earlier steps and needs its own
// approval.
func (u undoer) nextPart(ctx workflow.Context) {
	part, ok := u.planPart(ctx, new(u.Undoing))
	// An edit that came meanwhile is meant for the part that is done.
	if !ok || u.Decision != nil || u.stopping() {
		return
	}
	was := u.state
	if u.notePart(part); len(part.Plan.Steps) == 0 {
		return
	}
	u.Shared.OtherVersions = slices.Concat(u.Shared.OtherVersions, u.Versions)
	u.Versions, u.Lint, u.Tasks, u.Approved, u.Vouched = nil, linted{}, map[string]*schedule.Task{}, 0, 0
	u.coverage = coverage{}
	u.reschedule()
	if err := u.startPart(ctx, part); err != nil {
		// The undo ends on the part that it has done.
		u.restore(ctx, was)
		u.stop(Partial, cause(err), cause(err))
	}
}

// stateBefore returns the run as it was before an undo that came to nothing.
func (u undoer) stateBefore(ctx workflow.Context, undo state) (state, error) {
	before := *undo.Before
	if stored := before.Stored; !stored.IsZero() {
		var loaded wire.Packed[state]
		if err := u.locals.call(ctx, wire.Load, "read the run as it was before its undo", stored, &loaded); err != nil {
			return undo, badInput(err)
		}
		before, undo.Shared.Ledger = loaded.Value, loaded.Value.Shared.Ledger
	}
	before.Serial, before.WasReset, before.Shared = undo.Serial, undo.WasReset, undo.Shared
	ownAgain := func(v *Version) bool { return before.version(v.Number).Number != 0 }
	before.Shared.OtherVersions = append(slices.DeleteFunc(undo.Shared.OtherVersions, ownAgain), undo.Versions...)
	return before, nil
}
