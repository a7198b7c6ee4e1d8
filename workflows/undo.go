package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// undo starts the run over, on the same ledger, with a plan that reverses it.
func (r *run) undo(ctx workflow.Context, in Input) error {
	s, err := r.inherit(ctx, in.Undo)
	if err != nil {
		return err
	}
	before := s.Before
	if before == nil {
		before = new(s)
		before.Desk = desk{}
	}
	none := 0
	goal := s.Goal
	if s.Undoes == nil {
		goal = "Undo: " + cmp.Or(goal, r.id)
	}
	r.restore(ctx, state{
		Nonce: s.Nonce, Born: s.Born, Serial: s.Serial, StartedAt: r.StartedAt, Goal: goal, WasReset: s.WasReset, Before: before, Shelf: s.Shelf,
		Asked: asked{Preset: s.Asked.Preset, Review: plan.ReviewNever, Saved: true, Limits: overlay(in.Limits, plan.LimitSettings{MaxReplans: &none})},
		Desk:  desk{LastVersion: s.Desk.LastVersion, Digests: s.Desk.Digests, Ledger: s.Desk.Ledger, Ignored: s.Desk.Ignored, Others: slices.Concat(s.Desk.Others, s.Versions)},
	})
	// A bare approval was meant for the run's first gate, which is long gone.
	r.Desk.Digests = append(r.Desk.Digests, "")
	// A write is reversed where it was made.
	setup := wire.SetupInput{AutoApprove: in.AutoApprove, Starter: in.Settings, Held: s.Setup.Settings.Tools}
	if err := r.loadSetup(ctx, setup); err != nil {
		return err
	}
	part, ok := r.planUndo(ctx, nil)
	if !ok {
		return nil
	}
	r.takeUp(part)
	setup.Saved, setup.UndoCalls, setup.Config = part.Plan, r.Undoing.Calls, r.Setup.Settings.Config
	if err := r.loadSetup(ctx, setup); err != nil {
		return err
	}
	return r.startPart(ctx, part)
}

// planUndo has the next part of the undo planned, and lets go of what that moves to the blob store.
func (r *run) planUndo(ctx workflow.Context, soFar *wire.UndoProgress) (wire.UndoPlan, bool) {
	in := wire.UndoInput{Tools: r.Setup.Tools, Ledger: r.ledger(), Shelf: r.Shelf.Entries, SoFar: soFar, Limits: r.Asked.Limits, Used: r.Used.ToolCalls}
	if r.Before != nil && r.Before.Stored.IsZero() {
		before := *r.Before
		before.Desk.Ledger = r.Desk.Ledger
		in.Before = encode(before)
	}
	part, ok := local[wire.Packed[wire.UndoPlan]](ctx, r, wire.PlanUndo, "plan the undo", in)
	if shelved := part.Value.Shelved; shelved != nil {
		r.shelve(shelved)
	}
	return part.Value, ok
}

func (r *run) shelve(s *wire.Shelved) {
	if !s.Before.IsZero() {
		r.Before = &state{Stored: s.Before}
	}
	r.Shelf, r.Desk.Ledger, r.writes = s.Shelf, nil, map[string][]*wire.Entry{}
	entries := len(s.Kept)
	for _, entry := range s.Kept {
		r.Desk.Ledger, r.writes[entry.Hash] = append(r.Desk.Ledger, &entry), append(r.writes[entry.Hash], &entry)
	}
	for _, tally := range s.Tallies {
		entries += tally.Count
	}
	// The keys on the shelf can no longer be seen to be taken, so new ones are drawn from elsewhere.
	r.Nonce = shortHash(fmt.Sprint(r.Nonce, "/", entries), 32)
}

func (r *run) takeUp(part wire.UndoPlan) {
	r.Undoes, r.Irreversible, r.Undoing = part.Undoes, part.Gaps, part.Progress
	if r.Undoes == nil {
		// The entry keeps the map from being left out of the stored state.
		r.Undoes = map[string]string{"": ""}
	}
}

func (r *run) startPart(ctx workflow.Context, part wire.UndoPlan) error {
	reason := "it reverses the writes that were done, latest first"
	if part.Part != "" {
		reason += ": " + part.Part
	}
	return r.startSaved(ctx, Input{Plan: encode(part.Plan)}, reason)
}

// undoGoesOn reports whether an undo has done one of its parts, and can begin the next.
func (r *run) undoGoesOn(ctx workflow.Context) bool {
	return r.Undoing.Left > 0 && r.sched.unfinished == 0 && r.left(ctx).ToolCalls > 0
}

// undoNextPart makes the next part a version with no past, which needs an approval of its own.
func (r *run) undoNextPart(ctx workflow.Context) {
	part, ok := r.planUndo(ctx, new(r.Undoing))
	// An edit that came meanwhile is meant for the part that is done.
	if !ok || r.Decision != nil || r.stopping() {
		return
	}
	was := r.state
	if r.takeUp(part); len(part.Plan.Steps) == 0 {
		return
	}
	r.Desk.Others = slices.Concat(r.Desk.Others, r.Versions)
	r.Versions, r.Facts, r.Tasks, r.Approved, r.Vouched = nil, facts{}, map[string]*task{}, 0, 0
	r.reschedule()
	if err := r.startPart(ctx, part); err != nil {
		// The undo ends on the part that it has done.
		r.restore(ctx, was)
		r.stop(Partial, cause(err), cause(err))
	}
}

// beforeUndo returns the run as it was before an undo that came to nothing.
func (r *run) beforeUndo(ctx workflow.Context, s state) (state, error) {
	before := *s.Before
	if stored := before.Stored; !stored.IsZero() {
		var loaded wire.Packed[state]
		if err := r.callLocal(ctx, wire.Load, "read the run as it was before its undo", stored, &loaded); err != nil {
			return s, badInput(err)
		}
		before, s.Desk.Ledger = loaded.Value, loaded.Value.Desk.Ledger
	}
	before.Serial, before.WasReset, before.Desk = s.Serial, s.WasReset, s.Desk
	before.Desk.Others = append(slices.DeleteFunc(s.Desk.Others, func(v *Version) bool {
		return before.version(v.Number).Number != 0
	}), s.Versions...)
	return before, nil
}
