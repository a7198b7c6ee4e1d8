package follow

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view/proposal"
	"github.com/planward/planward/workflows"
)

func (f *Follower) askQuestion(ctx context.Context, q workflows.Question) (err error) {
	if q.Args, err = proposal.Loader(f.project.LoadValue).Whole(ctx, q.Args, q.ArgsRef); err != nil {
		return err
	}
	f.hide()
	f.console.Present(f.console.Style().Question(q))
	open := func(now workflows.Status) bool {
		return slices.ContainsFunc(now.Questions, func(other workflows.Question) bool { return other.ID == q.ID })
	}
	return f.prompt(ctx, "The question is no longer open.", open, func(asking context.Context) (bool, error) {
		style := f.console.Style()
		text, err := f.console.Ask(asking, style.Prompt("Your answer"))
		if err != nil {
			return false, err
		}
		answer := workflows.Answer{Question: q.ID, Answer: pickOption(q.Options, text), By: f.Decider.by}
		if answer.Answer == "" {
			f.console.Note("Type an answer, or the number of an option if there are any. Ctrl-D leaves the run waiting.")
			return false, nil
		}
		if q.Kind == workflows.QuestionUnknownOutcome && answer.Answer == "done" {
			result, err := f.console.Ask(asking, style.Prompt("Its result as JSON, if later steps use it"))
			if err != nil {
				return false, err
			}
			if result != "" && !json.Valid([]byte(result)) {
				return false, &runs.Refusal{Reason: `that is not JSON: write something like {"id": "r-17"}, or nothing`}
			}
			answer.Result = json.RawMessage(result)
		}
		return true, f.Decider.Answer(ctx, answer, q.Challenge)
	})
}

// pickOption returns the option that text names, or "" if it names none. An
// option that is itself a number comes before the option at that place.
func pickOption(options []string, text string) string {
	if len(options) == 0 || slices.Contains(options, text) {
		return text
	}
	if i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, text) }); i >= 0 {
		return options[i]
	}
	if n, err := strconv.Atoi(text); err == nil && n >= 1 && n <= len(options) {
		return options[n-1]
	}
	if long := map[string]string{"y": "yes", "n": "no"}[strings.ToLower(text)]; long != "" && slices.Contains(options, long) {
		return long
	}
	return ""
}

// prompt calls ask until it reports settled. If open becomes false meanwhile, as when someone else decides,
// prompt cancels ask and prints gone.
func (f *Follower) prompt(ctx context.Context, gone string, open func(workflows.Status) bool, ask func(context.Context) (settled bool, err error)) error {
	asking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		defer stop()
		for runs.Sleep(asking, 500*time.Millisecond) {
			if now, err := f.conn.Runs.Status(asking, f.Run.ID); err == nil && !open(now) {
				return
			}
		}
	}()
	for {
		settled, err := ask(asking)
		switch {
		case exit.Is[*runs.Refusal](err):
			f.console.Print(f.console.Style().Problem(err.Error()))
		case errors.Is(err, io.EOF):
			return errLeft
		case errors.Is(err, context.Canceled) && ctx.Err() == nil:
			f.console.Note(gone)
			return nil
		case settled || err != nil:
			return err
		}
	}
}
