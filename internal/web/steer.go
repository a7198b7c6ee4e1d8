package web

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/workflows"
)

func (s *server) cancel(w http.ResponseWriter, r *http.Request) error {
	return s.act(w, r, "Nothing was canceled", func(ctx context.Context, run *runState) (string, error) {
		if !run.Open {
			return "", refuse("The run had already ended.")
		}
		return "You canceled the run.", s.Runs.Cancel(ctx, run.ID, visitorOf(r).Name)
	})
}

// reversible reports whether an undo would have anything to do.
func (r *runState) reversible() bool {
	reversed := r.story.Reversed()
	return !r.Open && r.Parent == "" && (r.incomplete || slices.ContainsFunc(r.story.Writes, func(w *workflows.Event) bool {
		return w.State == wire.WriteDone && w.Undoes == "" && !reversed[w.Key] && r.setup.Tools[w.Tool].Undo != nil
	}))
}

func (s *server) undo(w http.ResponseWriter, r *http.Request) error {
	return s.act(w, r, "No undo was planned", func(ctx context.Context, run *runState) (string, error) {
		switch {
		case run.Open:
			return "", refuse("The run is still going: let it end, or cancel it.")
		case !run.reversible():
			return "", refuse("The run has no write left that can be undone.")
		}
		return "The undo is being planned. Nothing is reversed until it is approved.", s.goOn(ctx, r, run, workflows.Input{Undo: run.RunID})
	})
}

func (r *runState) resumable() bool {
	stoppedShort := []workflows.Phase{workflows.Partial, workflows.Canceled, workflows.Expired, runs.Terminated, runs.TimedOut}
	// An undo is partly done, too, when all that is left cannot be undone.
	if r.isUndo && r.Status.Status == workflows.Partial && !r.reversible() {
		return false
	}
	return r.Parent == "" && (r.Status.Paused || !r.Open && slices.Contains(stoppedShort, r.Status.Status))
}

func (s *server) resume(w http.ResponseWriter, r *http.Request) error {
	return s.act(w, r, "The run was not resumed", func(ctx context.Context, run *runState) (string, error) {
		const said = "You resumed the run. Writes that were already made are not repeated."
		switch {
		case !run.resumable():
			return "", refuse("There is nothing to resume: only a run that was paused or ended early can be resumed.")
		case run.Open:
			return said, s.Runs.Pause(ctx, run.ID, workflows.Pause{})
		}
		return said, s.goOn(ctx, r, run, workflows.Input{Resume: run.RunID})
	})
}

// goOn starts the next execution of a run that has ended, in the visitor's name.
func (s *server) goOn(ctx context.Context, r *http.Request, run *runState, in workflows.Input) error {
	if err := s.checkWorker(ctx, run.Queue); err != nil {
		return err
	}
	in.By = visitorOf(r).Name
	_, err := s.Runs.Start(ctx, runs.Start{ID: run.ID, Queue: run.Queue, Goal: run.Goal, After: &run.Execution, Input: in, Signer: visitorOf(r).signer})
	if errors.Is(err, runs.ErrInUse) {
		return refuse("The run has just been started again by someone else.")
	}
	return err
}
