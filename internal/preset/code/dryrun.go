package code

import (
	"context"
	"slices"

	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code/gomodule"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/plan"
)

// An edit is a write that is still to come, made on the overlay.
type edit struct {
	change
	step          *plan.Step
	before, after *tree.File
	// err says why it cannot be made.
	err error
	// problems are those of the code just after it. With any, its group goes on.
	problems []gomodule.Problem
}

// A dryRun is a draft's writes, made in order on an overlay.
type dryRun struct {
	edits []*edit
	// broken is true if a write could not be made. Nothing is type-checked after that.
	broken bool
	// dirs are the folders whose packages the run has changed or will change.
	dirs []string
}

// dryRunPlan leaves the result in the view. stamp, which may be nil, gives each write its stamp first.
func (r *repository) dryRunPlan(ctx context.Context, view *tree.View, d *preset.Draft, stamp func(*edit) string) (*dryRun, error) {
	run := &dryRun{}
	for i := range d.Plan.Steps {
		step := &d.Plan.Steps[i]
		c, ok := changeOf(*step)
		if !ok || i < d.Frozen && !happened(d.Status[step.ID]) {
			continue
		}
		dirs := c.dirs()
		run.dirs = slices.Compact(slices.Sorted(slices.Values(append(dirs, run.dirs...))))
		if i < d.Frozen {
			continue
		}
		e := &edit{change: c, step: step}
		run.edits, e.Check = append(run.edits, e), nil
		if e.before, e.err = c.read(view); e.err == nil {
			if stamp != nil {
				e.Was = stamp(e)
			}
			e.after, e.err = r.apply(ctx, view, e.change, e.before)
		}
		if e.err == nil {
			view.Put(c.Path, e.after)
		}
		if e.err == nil && !run.broken && len(dirs) > 0 && c.tool != toolRestore {
			if e.problems, e.err = r.typeCheck(ctx, view, run.dirs); e.err == nil && len(e.problems) == 0 {
				e.Check = run.dirs
			}
		}
		if run.broken = run.broken || e.err != nil; ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return run, nil
}
