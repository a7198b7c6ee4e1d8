package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// One part of an undo ends at the first of these.
const (
	// maxUndoSteps keeps the plan, and the state of the run that carries it out, well within a payload.
	maxUndoSteps = 2000
	// maxUndoBytes bounds the arguments that are loaded to show the plan.
	maxUndoBytes = 32 << 20
	// maxUndoPlanning is well within the time that a local activity has.
	maxUndoPlanning = 30 * time.Second
)

// maxUndoGaps are named one by one. The rest are counted.
const maxUndoGaps = 50

// planUndo turns the writes that were done into a plan that reverses them, latest
// first, or into the next part of that. It leaves out those that an earlier undo has reversed.
func (a *Activities) planUndo(ctx context.Context, in wire.UndoInput) (out wire.Packed[wire.UndoPlan], err error) {
	ledger, err := a.loadLedger(ctx, in)
	if err != nil {
		return out, err
	}
	u := newUndoer(ledger, in.SoFar)
	room, began := a.undoRoom(in), time.Now()
	for i, entry := range slices.Backward(ledger) {
		earlier := u.undoneBy[entry.Key]
		if entry.Undoes != "" || earlier.State == wire.WriteDone {
			continue
		}
		undo := in.Tools[entry.Tool].Undo
		if err := irreversible(entry, earlier, undo); err != nil {
			u.gap(entry, err)
			continue
		}
		if n := len(u.Plan.Steps); u.later > 0 || n >= room || n > 0 && (u.bytes >= maxUndoBytes || time.Since(began) > maxUndoPlanning) {
			u.postpone(i, undo.Tool)
			continue
		}
		args, err := a.undoArgs(ctx, in.Tools, entry)
		switch {
		case isStoreError(err):
			return out, err
		case err != nil:
			u.gap(entry, err)
		// A call of an earlier part that was not made is one that a person took out.
		case in.SoFar == nil || i < in.SoFar.Left:
			made, err := a.load(ctx, entry.Args)
			if err != nil {
				return out, err
			}
			u.Frees[u.add(entry, undo.Tool, args)] = claimOf(in.Tools[entry.Tool], made, entry.Key)
		}
	}
	u.finish(in.SoFar)
	if err := a.placeArgs(ctx, u.Plan.Steps); err != nil {
		return out, err
	}
	u.Shelved, err = a.offloadLedger(ctx, in, ledger, u.planned)
	out.Value = u.UndoPlan
	return out, err
}

// undoRoom returns the most calls that the next part may have.
func (a *Activities) undoRoom(in wire.UndoInput) int {
	room := maxUndoSteps
	if asked := in.Limits.MaxSteps; asked != nil {
		room = min(room, *asked)
		if ceiling := a.config.Limits.MaxSteps; ceiling != nil {
			room = min(room, *ceiling)
		}
	}
	for _, limit := range []*int{in.Limits.MaxToolCalls, a.config.Limits.MaxToolCalls} {
		if limit != nil {
			room = min(room, *limit-in.Used)
		}
	}
	return max(room, 1)
}

// undoLimits fits the limits to all the parts of an undo. One for_each step may have made
// all its writes, so the config's max_steps, which bounds what a plan may set out to do, is no ceiling here.
func undoLimits(config, asked plan.LimitSettings, calls map[string]int, tools plan.Catalog) (plan.Limits, []string) {
	outline, total := &plan.Plan{}, 0
	for _, name := range slices.Sorted(maps.Keys(calls)) {
		outline.Steps = append(outline.Steps, plan.Step{ID: fmt.Sprint("undo_", len(outline.Steps)), Tool: name, ForEach: "[]", MaxItems: calls[name]})
		total += calls[name]
	}
	limits, notes := plan.ResolveLimits(config, asked, outline, tools)
	if steps := min(total, maxUndoSteps); asked.MaxSteps == nil && steps > limits.MaxSteps {
		if config.MaxSteps != nil {
			notes = append(notes, fmt.Sprintf("an undo has a step for each write, so the config's max_steps (%d) does not apply to it", *config.MaxSteps))
		}
		limits.MaxSteps += steps
	}
	return limits, notes
}

// irreversible says why a write cannot be undone, whatever its values. earlier is the last undo of it.
func irreversible(entry, earlier wire.Entry, undo *plan.Undo) error {
	switch {
	case earlier.State != "":
		return fmt.Errorf("an earlier undo of it ended %s and may have had its effect, so check it by hand", earlier.State)
	case entry.State == wire.WriteFailed:
		return errors.New("it failed, perhaps after some effect, so check it by hand")
	case entry.State != wire.WriteDone:
		return errors.New("it is not known whether the write happened; resume the run to find out, and then undo it")
	case undo == nil:
		return errors.New("its tool has no undo")
	}
	return nil
}

// undoArgs resolves the arguments of the call that reverses a write.
func (a *Activities) undoArgs(ctx context.Context, tools plan.Catalog, entry wire.Entry) (json.RawMessage, error) {
	undo := tools[entry.Tool].Undo
	scope, _ := a.scope(ctx, wire.Scope{Values: map[string]wire.Value{"args": entry.Args, "result": entry.Result}})
	args, err := scope.Expand(undo.Args)
	if err != nil {
		return nil, fmt.Errorf("%w: correct the tool's undo.args in the config, and undo again", err)
	}
	return args, plan.CheckCall(tools[undo.Tool], args, a.config.Rules)
}

// An undoer gathers one part of an undo.
type undoer struct {
	wire.UndoPlan
	undoneBy map[string]wire.Entry
	// made holds the hashes of the ledger's calls, and planned those of this part's.
	made, planned map[string]bool
	// named counts the steps whose ids start alike.
	named map[string]int
	// bytes is the size of this part's arguments, and later the number of calls after it.
	bytes, later int
	// unnamed counts, by tool, the gaps past maxUndoGaps.
	unnamed map[string]int
}

func newUndoer(ledger []wire.Entry, soFar *wire.UndoProgress) *undoer {
	u := &undoer{undoneBy: map[string]wire.Entry{}, made: map[string]bool{}, planned: map[string]bool{}, named: map[string]int{}, unnamed: map[string]int{}}
	u.Plan, u.Undoes, u.Progress.Calls = &plan.Plan{Steps: []plan.Step{}}, map[string]string{}, map[string]int{}
	if u.Frees = map[string]*wire.Claim{}; soFar != nil {
		u.Progress.Planned = soFar.Planned
	}
	for _, entry := range ledger {
		u.undoneBy[entry.Undoes], u.made[entry.Hash] = entry, true
	}
	return u
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9]+`)

// add returns the id of the new step.
func (u *undoer) add(entry wire.Entry, tool string, args json.RawMessage) string {
	name := strings.TrimSuffix(notInID.ReplaceAllString(entry.Step, "_"), "_")
	name = "undo_" + name[:min(len(name), 48)]
	id := name
	for u.Undoes[id] != "" {
		u.named[name]++
		id = fmt.Sprintf("%s_%d", name, u.named[name]+1)
	}
	hash := plan.CallHash(tool, args)
	u.Plan.Steps = append(u.Plan.Steps, plan.Step{
		ID: id, Title: fmt.Sprintf("Undo %s (%s)", entry.Step, entry.Tool), Tool: tool, Args: args, Repeat: u.made[hash] || u.planned[hash],
	})
	u.Undoes[id], u.planned[hash] = entry.Key, true
	u.bytes += len(args)
	u.Progress.Calls[tool]++
	return id
}

// postpone leaves the entry at an index of the ledger to a later part.
func (u *undoer) postpone(index int, tool string) {
	u.Progress.Left = max(u.Progress.Left, index+1)
	u.Progress.Calls[tool]++
	u.later++
}

func (u *undoer) gap(entry wire.Entry, why error) {
	if len(u.Gaps) == maxUndoGaps {
		u.unnamed[entry.Tool]++
		return
	}
	u.Gaps = append(u.Gaps, clip.To(fmt.Sprintf("step %s (%s) cannot be undone: %v", entry.Step, entry.Tool, why), maxFaultBytes))
}

func (u *undoer) finish(soFar *wire.UndoProgress) {
	for _, tool := range slices.Sorted(maps.Keys(u.unnamed)) {
		u.Gaps = append(u.Gaps, fmt.Sprintf("more writes with %s cannot be undone: %d", tool, u.unnamed[tool]))
	}
	first := u.Progress.Planned + 1
	u.Progress.Planned += len(u.Plan.Steps)
	if soFar != nil {
		u.Progress.Calls = soFar.Calls
	}
	if soFar != nil || u.later > 0 {
		u.Part = fmt.Sprintf("calls %d to %d of %d", first, u.Progress.Planned, u.Progress.Planned+u.later)
	}
	if u.later > 0 {
		u.Gaps = slices.Insert(u.Gaps, 0, fmt.Sprintf(
			"earlier writes that this version does not undo: %d. The next version covers them; if there is none, run undo again", u.later))
	}
	u.Plan.Answer = fmt.Sprintf("Writes undone: %d.", u.Progress.Planned)
	if u.Progress.Planned+len(u.Gaps) == 0 {
		u.Plan.Answer = "There is nothing left to undo."
	}
}
