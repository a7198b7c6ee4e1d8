package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// longPlan is the most steps that are listed where nobody has to approve them.
const longPlan = 40

// skip takes all that a status holds as told already.
func (f *follower) skip(status workflows.Status) {
	f.version = status.Version
	for _, step := range status.Steps {
		f.steps[step.ID] = step.Status
	}
}

// tell prints what has happened since the last status. Versions that came and
// went between two queries are fetched, so the account has no holes.
func (f *follower) tell(ctx context.Context, status workflows.Status) {
	if !f.console.Animated() || status.Status.Ended() {
		f.loadVerifications(ctx, status, f.steps)
	}
	if f.resumed && status.Version > 0 {
		f.resumed, f.version = false, status.Version-1
	}
	for n := f.version + 1; n <= status.Version && !f.quiet; n++ {
		if n == f.shown {
			continue
		}
		proposal, err := f.proposal(ctx, f.runs, status, n, nil)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			continue
		}
		steps := proposal.Version.Plan.Steps
		ran := map[string]bool{}
		for _, step := range steps[:min(proposal.Version.Frozen, len(steps))] {
			ran[step.ID] = true
		}
		f.tellSteps(status, func(step workflows.StepStatus) bool { return ran[step.ID] || ran[step.Parent] })
		switch style := f.console.Style(); {
		case len(steps) == 0 && n == 1, n == status.Version && proposal.Version.Approval == nil:
			// There is nothing to show, or its gate will show it.
		case len(steps) > longPlan:
			f.console.Print(style.Headline(proposal) + "\n")
		default:
			f.console.Print(style.Proposal(proposal) + "\n")
		}
		f.version = n
	}
	f.version = max(f.version, status.Version)
	f.tellSteps(status, func(workflows.StepStatus) bool { return true })
	planning := status.Status == workflows.Planning && status.Model != ""
	if planning && !f.planning && !f.console.Animated() {
		f.console.Note(view.Activity(status) + "…")
	}
	f.planning = planning
}

// tellSteps logs the steps that have changed. A terminal has the checklist.
func (f *follower) tellSteps(status workflows.Status, wanted func(workflows.StepStatus) bool) {
	if f.quiet || f.console.Animated() {
		return
	}
	var lines strings.Builder
	// A for_each step is listed before its calls, but ends after them.
	var loopEnd string
	for _, step := range status.Steps {
		if step.Parent == "" {
			lines.WriteString(loopEnd)
			loopEnd = ""
		}
		if step.Status != plan.Pending && f.steps[step.ID] != step.Status && wanted(step) {
			f.steps[step.ID] = step.Status
			if line := f.console.Style().Progress(step); step.Parent == "" && step.Status != plan.Running {
				loopEnd = line
			} else {
				lines.WriteString(line)
			}
		}
	}
	f.console.Print(lines.String() + loopEnd)
}

// report prints what following came to, and returns it as an error unless the
// run completed.
func (f *follower) report(ctx context.Context, status workflows.Status, err error) error {
	id, style := f.run.ID, f.console.Style()
	if f.draftFile != "" {
		f.console.Note("Your edit is kept in " + f.draftFile)
	}
	if ctx.Err() != nil {
		f.pause(ctx)
		return ctx.Err()
	}
	f.settle(ctx, id)
	if errors.Is(err, runs.ErrStopped) {
		return fmt.Errorf("%w: go on from what it did with %s", err, f.command("resume", []string{id}))
	}
	if err != nil {
		return err
	}
	if !status.Status.Ended() {
		return f.reportWaiting(ctx, status)
	}
	if f.console.Animated() && len(status.Steps) > 0 {
		f.console.Print("\n" + style.Checklist(status, longPlan))
	}
	f.console.Print(style.Outcome(status))
	if err := f.printAnswer(ctx, status); err != nil {
		return err
	}
	if status.Status == workflows.Completed {
		return nil
	}
	if status.Status == workflows.Partial && !strings.HasPrefix(f.run.Queue, demoQueuePrefix) && !f.undidAll(ctx, status) {
		f.console.Print(style.Hints("Next", f.partialHints(ctx, status)...))
	}
	return outcome(status.Status)
}

// undidAll reports whether the run is an undo whose only gaps are writes that
// cannot be undone.
func (f *follower) undidAll(ctx context.Context, status workflows.Status) bool {
	undone := !slices.ContainsFunc(status.Steps, func(step workflows.StepStatus) bool { return step.Status != plan.Done })
	return undone && (f.undoing || f.runs.IsUndo(ctx, f.run))
}

func (f *follower) printAnswer(ctx context.Context, status workflows.Status) error {
	if f.mute {
		return nil
	}
	if f.json {
		return f.printJSON(status)
	}
	answer := status.Answer
	if status.AnswerRef != nil {
		if err := f.load(ctx, status.AnswerRef, &answer); err != nil {
			f.console.Note("Only the start of the answer follows: " + err.Error())
		}
	}
	if answer == "" {
		return nil
	}
	if f.console.ResultStyle().Width > 0 {
		f.console.Print("\n")
	}
	if status.OwnWords {
		f.console.Note(workflows.AnswerLabel(true) + ":")
	}
	return f.console.Result(strings.TrimRight(view.Lines(answer), "\n") + "\n")
}

func (f *follower) reportWaiting(ctx context.Context, status workflows.Status) error {
	style := f.console.ResultStyle()
	if f.json {
		style = f.console.Style()
	}
	text, err := f.waiting(ctx, style, f.runs, status, f.asks)
	if err != nil {
		return err
	}
	text = style.Outcome(status) + text
	if f.json {
		f.console.Print(text)
		err = f.printJSON(status)
	} else {
		err = f.console.Result(text)
	}
	if err != nil {
		return err
	}
	return outcome(status.Status)
}

// waiting shows a run's gate and questions, unless they have been seen, with
// the commands that settle them.
func (a *app) waiting(ctx context.Context, style view.Style, from versions, status workflows.Status, seen bool) (string, error) {
	var text string
	var hints []view.Hint
	if gate := status.Gate; gate != nil {
		if !seen {
			proposal, err := a.proposal(ctx, from, status, gate.Version, gate)
			if err != nil {
				return "", err
			}
			text += style.Proposal(proposal)
		}
		hints = a.gateHints(status.ID, gate, status.Model != "")
	}
	for _, q := range status.Questions {
		if !seen || len(hints) > 0 {
			q, err := a.wholeQuestion(ctx, q)
			if err != nil {
				return "", err
			}
			text += style.Question(q)
		}
		hints = slices.Concat(hints, a.questionHints(status.ID, q))
	}
	if status.Paused {
		hints = append(hints, a.hint("let it write", "resume", status.ID), a.hint("end it", "cancel", status.ID))
	}
	if len(hints) == 0 {
		return "", nil
	}
	return text + style.Hints("To go on", hints...), nil
}

// loadVerifications fetches the output of the failed checks of code that a status
// has only a reference to, and that have not been told of.
func (a *app) loadVerifications(ctx context.Context, status workflows.Status, told map[string]plan.Status) {
	for i, step := range status.Steps {
		if view.FailedVerification(step) && step.ResultRef != nil && told[step.ID] != step.Status {
			// Without it, the view says how to get it.
			_ = a.load(ctx, step.ResultRef, &status.Steps[i].Result)
		}
	}
}
