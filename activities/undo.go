package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
)

var notInID = regexp.MustCompile(`[^A-Za-z0-9]+`)

// planUndo turns the writes that were done into a plan that reverses them,
// latest first. It leaves out those that an earlier undo has reversed.
func (a *Activities) planUndo(ctx context.Context, in wire.UndoInput) (out wire.Packed[wire.UndoPlan], err error) {
	undo := wire.UndoPlan{Plan: &plan.Plan{Steps: []plan.Step{}}, Undoes: map[string]string{}}
	undoneBy, made := map[string]wire.Entry{}, map[string]bool{}
	for _, entry := range in.Ledger {
		undoneBy[entry.Undoes], made[entry.Hash] = entry, true
	}
	for _, entry := range slices.Backward(in.Ledger) {
		earlier, tried := undoneBy[entry.Key]
		if entry.Undoes != "" || earlier.State == wire.WriteDone {
			continue
		}
		var step plan.Step
		if tried {
			err = fmt.Errorf("an earlier undo of it ended %s and may have had its effect, so check it by hand", earlier.State)
		} else {
			step, err = a.undoStep(ctx, in.Tools, entry)
		}
		if isStoreError(err) {
			return out, err
		}
		if err != nil {
			undo.Gaps = append(undo.Gaps, clip(fmt.Sprintf("step %s (%s) cannot be undone: %v", entry.Step, entry.Tool, err), maxFaultBytes))
			continue
		}
		hash := plan.CallHash(step.Tool, step.Args)
		step.Args, step.Repeat, made[hash] = plan.Literal(step.Args), made[hash], true
		name := "undo_" + clipID(strings.TrimSuffix(notInID.ReplaceAllString(entry.Step, "_"), "_"))
		step.ID = name
		for n := 2; undo.Undoes[step.ID] != ""; n++ {
			step.ID = fmt.Sprintf("%s_%d", name, n)
		}
		undo.Plan.Steps, undo.Undoes[step.ID] = append(undo.Plan.Steps, step), entry.Key
	}
	undo.Plan.Answer = fmt.Sprintf("Writes undone: %d.", len(undo.Plan.Steps))
	if len(undo.Plan.Steps)+len(undo.Gaps) == 0 {
		undo.Plan.Answer = "There is nothing left to undo."
	}
	out.Value = undo
	return out, nil
}

func clipID(id string) string { return id[:min(len(id), 48)] }

// undoStep returns the call that reverses a write, with its arguments resolved.
func (a *Activities) undoStep(ctx context.Context, tools plan.Catalog, entry wire.Entry) (plan.Step, error) {
	undo := tools[entry.Tool].Undo
	switch {
	case entry.State == wire.WriteFailed:
		return plan.Step{}, errors.New("it failed, perhaps after some effect, so check it by hand")
	case entry.State != wire.WriteDone:
		return plan.Step{}, errors.New("nobody knows whether it happened; resume the run to settle that first")
	case undo == nil:
		return plan.Step{}, errors.New("its tool has no undo")
	}
	scope, _ := a.scope(ctx, wire.Scope{Values: map[string]wire.Value{"args": entry.Args, "result": entry.Result}})
	args := json.RawMessage("{}")
	if len(undo.Args) > 0 {
		var err error
		if args, err = scope.Expand(undo.Args); err != nil {
			return plan.Step{}, fmt.Errorf("%w: correct the tool's undo.args in the config, and undo again", err)
		}
	}
	step := plan.Step{Tool: undo.Tool, Title: fmt.Sprintf("Undo %s (%s)", entry.Step, entry.Tool), Args: args}
	return step, plan.CheckCall(tools[undo.Tool], args, a.config.Rules)
}
