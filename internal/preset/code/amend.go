package code

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/plan"
)

// amend adds to a draft what code knows better than its author: which arguments
// are verbatim, each write's stamp, where each group ends, the test of a
// verification, and the map's entries for what has been done.
func (r *repository) amend(ctx context.Context, d *preset.Draft) error {
	d.Plan.Steps = slices.Clone(d.Plan.Steps)
	toCome := d.Plan.Steps[d.Frozen:]
	if isUndo(d.Plan) {
		return nil
	}
	for i := range toCome {
		if step := &toCome[i]; step.Tool == toolVerify {
			step.Expect = verified
		} else if isWrite(step.Tool) {
			step.Verbatim = textArguments(step.Args)
		}
	}
	mapDoneWrites(d)
	seen, err := filesSeen(d)
	if err != nil {
		return err
	}
	return r.with(ctx, func(view *tree.View) error {
		disk := view.WithoutOverlay()
		run, err := r.dryRunPlan(ctx, view, d, func(e *edit) string {
			onDisk, _ := disk.Read(e.Path)
			now := e.stamp(e.before)
			// What an earlier step of this plan made is known without a look at the disk.
			derived := now != e.stamp(onDisk)
			switch {
			case d.Task == "" && e.Was != "" && !outdated(d, e, derived):
				return e.Was
			case d.Task != "" && !derived:
				return seen.stamp(e, now)
			}
			return now
		})
		if err != nil {
			return err
		}
		for _, e := range run.edits {
			e.step.Args = setStamps(e.step.Args, e.Was, e.Check)
		}
		return nil
	})
}

func isUndo(p *plan.Plan) bool {
	return len(p.Steps) > 0 && !slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return step.Tool != toolRestore })
}

// textArguments lists the arguments that are taken as they are. Lint must see
// exactly what the tool will get, so none of a write's text is an expression.
func textArguments(args json.RawMessage) []string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(args, &fields) // plan.Lint reports what is not an object.
	return slices.DeleteFunc([]string{"content", "old", "new"}, func(name string) bool { return fields[name] == nil })
}

// outdated reports whether a person's edit of the plan has left a stamp behind:
// it aimed the step elsewhere, or changed what earlier steps make of the file.
func outdated(d *preset.Draft, e *edit, derived bool) bool {
	if len(d.Current.Steps) == 0 {
		return false
	}
	above := func(steps []plan.Step) (onFile []plan.Step, own change) {
		for _, step := range steps {
			c, ok := changeOf(step)
			if step.ID == e.step.ID {
				return onFile, c
			}
			if ok && c.Path == e.Path {
				onFile = append(onFile, step)
			}
		}
		return onFile, change{}
	}
	before, old := above(d.Current.Steps)
	after, _ := above(d.Plan.Steps)
	// With the earlier step taken out, nothing is derived any more.
	dropped := len(after) < len(before) && slices.ContainsFunc(before, func(step plan.Step) bool {
		c, _ := changeOf(step)
		return c.Symbol == "" || e.Symbol == "" || c.Symbol == e.Symbol
	})
	return old.target() != e.target() || dropped || derived && !slices.EqualFunc(before, after, sameCall)
}

// mapDoneWrites keeps the map true of the writes that are done, which a revision does not list.
func mapDoneWrites(d *preset.Draft) {
	d.Plan.Files = slices.Clone(d.Plan.Files)
	changes := netChanges(d)
	for _, step := range d.Plan.Steps[:d.Frozen] {
		c, ok := changeOf(step)
		if !ok || !happened(d.Status[step.ID]) {
			continue
		}
		mapped := func(file plan.File) bool { return file.Path == c.Path }
		if !slices.ContainsFunc(d.Plan.Files, mapped) {
			entry := plan.File{Path: c.Path, Why: step.Why}
			if i := slices.IndexFunc(d.Current.Files, mapped); i >= 0 {
				entry = d.Current.Files[i]
			}
			d.Plan.Files = append(d.Plan.Files, entry)
		}
		d.Plan.Files[slices.IndexFunc(d.Plan.Files, mapped)].Change = changes[c.Path]
	}
}

// netChanges returns what the whole plan does to each file.
func netChanges(d *preset.Draft) map[string]plan.FileChange {
	changes, created := map[string]plan.FileChange{}, map[string]bool{}
	for i, step := range d.Plan.Steps {
		c, ok := changeOf(step)
		if !ok || i < d.Frozen && !happened(d.Status[step.ID]) {
			continue
		}
		if changes[c.Path] == "" {
			created[c.Path] = c.tool == toolCreate
		}
		switch {
		case c.tool == toolDelete && c.Symbol == "":
			changes[c.Path] = plan.Delete
		case created[c.Path]:
			changes[c.Path] = plan.Create
		default:
			changes[c.Path] = plan.Modify
		}
	}
	return changes
}
