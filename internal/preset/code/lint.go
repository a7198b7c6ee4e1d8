package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/code/tree"
	"github.com/planward/planward/plan"
)

// A linter judges one draft against the repository.
type linter struct {
	*repository
	*preset.Draft
	*dryRun
	// view has the result of the draft's writes in its overlay.
	view     *tree.View
	nodes    []plan.Node
	findings plan.Findings
}

func (l *linter) fail(step, field, format string, args ...any) {
	l.findings = append(l.findings, plan.Finding{Step: step, Field: field, Message: l.redactor.Text(fmt.Sprintf(format, args...))})
}

func (l *linter) warn(step, field, format string, args ...any) {
	l.fail(step, field, format, args...)
	l.findings[len(l.findings)-1].Warning = true
}

// lint touches no file, and runs none of the repository's code.
func (r *repository) lint(ctx context.Context, d *preset.Draft) (plan.Findings, error) {
	l := &linter{repository: r, Draft: d}
	d.Gaps = slices.Clone(d.Plan.Gaps)
	err := r.with(ctx, func(view *tree.View) (err error) {
		l.view = view
		if l.dryRun, err = r.dryRunPlan(ctx, view, d, nil); err != nil {
			return err
		}
		d.Diff = r.redactor.Text(l.diff())
		if isUndo(d.Plan) && d.Task == "" {
			l.undo()
			return nil
		}
		l.steps()
		l.ending()
		l.fileMap()
		for _, e := range l.edits {
			l.edit(e)
		}
		if !l.broken {
			// What is wrong with the module itself is for the plan's author to fix, or to give up on.
			if err := l.structure(ctx); err != nil {
				l.fail("", "", "%v", err)
			}
		}
		return ctx.Err()
	})
	return l.findings, err
}

// undo only warns, so that one file that has moved on does not keep the others from being restored.
func (l *linter) undo() {
	for _, e := range l.edits {
		if err := cmp.Or(l.permit(e.change), e.err); err != nil {
			l.warn(e.step.ID, "", "%v", err)
		}
	}
}

func (l *linter) edit(e *edit) {
	for _, err := range []error{l.permit(e.change), e.err} {
		if err == nil {
			continue
		}
		field, message := "args", err.Error()
		if why, ok := errors.AsType[*refusal](err); ok && why.field != "" {
			if field += "." + why.field; why.field == "was" && l.Task == "" {
				message += "\nOnce the step allows for that, take out its was."
			}
		}
		l.fail(e.step.ID, field, "%s", message)
	}
	if e.err != nil {
		return
	}
	if e.tool == toolDelete && e.after == nil && strings.EqualFold(e.Path, "go.mod") {
		l.fail(e.step.ID, "args.path", "the root go.mod cannot be deleted, as lint and undo need it: change it with code_edit")
	}
	if e.before.Hash() == e.after.Hash() {
		l.warn(e.step.ID, "", "changes nothing: %s is so already", e.target())
	}
	l.placeholders(e)
}

// netEdits returns, for each file in order, its first state and its last.
func (run *dryRun) netEdits() []edit {
	var net []edit
	for _, e := range run.edits {
		if e.err != nil {
			continue
		}
		if i := slices.IndexFunc(net, func(first edit) bool { return first.Path == e.Path }); i >= 0 {
			net[i].after = e.after
		} else {
			net = append(net, *e)
		}
	}
	return net
}

func (run *dryRun) diff() string {
	var out strings.Builder
	for _, e := range run.netEdits() {
		if e.before.Hash() == e.after.Hash() {
			continue
		}
		from, to := "a/"+e.Path, "b/"+e.Path
		if e.before == nil {
			from = "/dev/null"
		} else if e.after == nil {
			to = "/dev/null"
		}
		before, binaryBefore := e.before.Text()
		after, binaryAfter := e.after.Text()
		switch {
		case binaryBefore != nil || binaryAfter != nil:
			fmt.Fprintf(&out, "Binary files %s and %s differ\n", from, to)
		case before == after:
			fmt.Fprintf(&out, "--- %s\n+++ %s\n", from, to)
		default:
			// The edits are made from these very texts, so they fit.
			unified, _ := udiff.ToUnified(from, to, before, udiff.Lines(before, after), udiff.DefaultContextLines)
			out.WriteString(unified)
		}
	}
	return out.String()
}
