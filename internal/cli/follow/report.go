package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// Report prints how the run ended, or what it waits for. It returns an error unless the run completed.
func (f *Follower) Report(ctx context.Context, status workflows.Status, err error) error {
	id, style := f.Run.ID, f.console.Style()
	if f.Decider.DraftFile != "" {
		f.console.Note("Your edit is kept in " + f.Decider.DraftFile)
	}
	if ctx.Err() != nil {
		f.pause(ctx)
		return ctx.Err()
	}
	f.worker.Flush(ctx, id)
	if errors.Is(err, runs.ErrStopped) {
		return fmt.Errorf("%w: continue from where it stopped with %s", err, f.hints.Command("resume", []string{id}))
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
	if status.Status == workflows.Partial && !strings.HasPrefix(f.Run.Queue, connection.DemoQueuePrefix) && !f.undidAll(ctx, status) {
		f.console.Print(style.Hints("Next", f.partialHints(ctx, status)...))
	}
	return exit.Outcome(status.Status)
}

// undidAll reports whether the run is an undo whose only gaps are writes that
// cannot be undone.
func (f *Follower) undidAll(ctx context.Context, status workflows.Status) bool {
	undone := !slices.ContainsFunc(status.Steps, func(step workflows.StepStatus) bool { return step.Status != plan.Done })
	return undone && f.conn.Runs.IsUndo(ctx, f.Run)
}

func (f *Follower) printAnswer(ctx context.Context, status workflows.Status) error {
	if f.NoResult {
		return nil
	}
	if f.json {
		return f.console.JSON(status)
	}
	answer := status.Answer
	if status.AnswerRef != nil {
		if err := f.project.LoadValue(ctx, status.AnswerRef, &answer); err != nil {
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

func (f *Follower) reportWaiting(ctx context.Context, status workflows.Status) error {
	style := f.console.ResultStyle()
	if f.json {
		style = f.console.Style()
	}
	text, err := Waiting(ctx, style, f.hints, f.conn.Runs, f.project.LoadValue, status, f.Interactive)
	if err != nil {
		return err
	}
	text = style.Outcome(status) + text
	if f.json {
		f.console.Print(text)
		err = f.console.JSON(status)
	} else {
		err = f.console.Result(text)
	}
	if err != nil {
		return err
	}
	return exit.Outcome(status.Status)
}

func (f *Follower) partialHints(ctx context.Context, status workflows.Status) []view.Hint {
	id := f.Run.ID
	hints := []view.Hint{f.hints.Hint("look at it", "show", id)}
	if status.Version == 0 && status.Exhausted == "" {
		return []view.Hint{f.hints.Hint("see what the model replied", "show", id, "--attempts"), f.hints.Hint("plan again, perhaps with another model", "resume", id)}
	}
	if !f.nothingToResume(ctx, status) {
		hints = append(hints, f.hints.Hint("continue (you can raise limits)", "resume", id),
			f.hints.Hint("save its plan to edit", "show", id, "--plan -o FILE"), f.hints.Hint("continue with the edited plan", "resume", id, "--plan FILE"))
	}
	wrote := slices.ContainsFunc(status.Steps, func(step workflows.StepStatus) bool {
		return step.Effect == plan.Write && (step.Status == plan.Done || step.Status == plan.Unexpected)
	})
	if wrote && status.Changed != workflows.NothingChanged && !f.conn.Runs.IsUndo(ctx, f.Run) {
		hints = append(hints, f.hints.Hint("reverse its writes", "undo", id))
	}
	return hints
}

// nothingToResume reports whether a resume would find nothing to do: no limit or
// step stopped the run, and each gap is a claim or one that its plan declares.
func (f *Follower) nothingToResume(ctx context.Context, status workflows.Status) bool {
	if len(status.Steps) == 0 || !slices.Contains(status.Gaps, status.Reason) {
		return false
	}
	if last := status.Steps[len(status.Steps)-1].Status; last != plan.Done && last != plan.Skipped {
		return false
	}
	version, err := f.conn.Histories().Version(ctx, f.Run.ID, status.Version)
	return err == nil && !version.Plan.Open && !slices.ContainsFunc(status.Gaps, func(gap string) bool {
		return !strings.HasPrefix(gap, "claim ") && !strings.Contains(gap, "a person left") && !slices.Contains(version.Gaps, gap)
	})
}

// Waiting shows a run's gate and questions, unless they have been seen, with
// the commands that settle them.
func Waiting(ctx context.Context, style view.Style, h *hints.Builder, from proposal.Source, load proposal.Loader, status workflows.Status, seen bool) (string, error) {
	var text string
	var hints []view.Hint
	if gate := status.Gate; gate != nil {
		if !seen {
			proposed, err := Gather(ctx, h, from, load, status, gate.Version)
			if err != nil {
				return "", err
			}
			text += style.Proposal(proposed)
		} else {
			text += style.Needs(gate.Needs)
		}
		hints = h.Gate(status)
	}
	for _, q := range status.Questions {
		if !seen || len(hints) > 0 {
			var err error
			if q.Args, err = load.Whole(ctx, q.Args, q.ArgsRef); err != nil {
				return "", err
			}
			text += style.Question(q)
		}
		hints = slices.Concat(hints, h.Question(status.ID, q))
	}
	if status.Paused {
		hints = append(hints, h.Hint("unpause it", "resume", status.ID), h.Hint("end it", "cancel", status.ID))
	}
	if len(hints) == 0 {
		return "", nil
	}
	return text + style.Hints("To go on", hints...), nil
}

// LoadVerifications fetches the output of the failed checks of code that a status
// has only a reference to, and that have not been printed.
func LoadVerifications(ctx context.Context, load proposal.Loader, status workflows.Status, printed map[string]plan.Status) {
	for i, step := range status.Steps {
		if view.FailedVerification(step) && step.ResultRef != nil && printed[step.ID] != step.Status {
			// Without it, the view says how to get it.
			_ = load(ctx, step.ResultRef, &status.Steps[i].Result)
		}
	}
}
