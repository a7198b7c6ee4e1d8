package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

const (
	// pollEvery is the least time between two status queries.
	pollEvery = 100 * time.Millisecond
	// patience is how long a run may go unanswered, as while a worker restarts.
	patience = 2 * time.Minute
)

// errLeft says that the person at a prompt left the run waiting.
var errLeft = errors.New("left waiting")

// A follower shows a run as it goes, and puts its gates and questions to the
// person at the terminal, if there is one.
type follower struct {
	*app
	followOptions
	run runs.Execution
	// asks is true if there is somebody to ask.
	asks bool
	// quiet leaves out versions and steps.
	quiet bool
	// resumed leaves out the versions before the one that is current at first.
	resumed bool
	// undoing is true for an undo, whose gaps no higher limit would close.
	undoing bool
	// mute leaves out what would go to stdout at the end.
	mute bool
	// canned, if set, answers an ask_user question when nobody can.
	canned string

	// version, steps and planning are what has been told so far.
	version  int
	steps    map[string]plan.Status
	planning bool
	// shown is the number of the last version that was shown at its gate.
	shown int
	// draftFile holds an edit of version draftOf that the run has not accepted.
	draftFile string
	draftOf   int
	// latest is what the live checklist draws. Nil hides it.
	latest  atomic.Pointer[workflows.Status]
	drawing sync.Mutex
}

func (a *app) follower(e runs.Execution, o followOptions) *follower {
	return &follower{
		app: a, followOptions: o, run: e, asks: a.console.Interactive(),
		steps: map[string]plan.Status{},
	}
}

// finish follows the run and reports how it ended, or what it waits for.
func (f *follower) finish(ctx context.Context) error {
	status, err := f.follow(ctx)
	return f.report(ctx, status, err)
}

// follow returns when the run ends, or needs a person who is not here.
func (f *follower) follow(ctx context.Context) (workflows.Status, error) {
	going, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	var result workflows.Status
	var resultErr error
	background.Go(func() {
		defer stop()
		result, resultErr = f.runs.Result(going, f.run)
	})
	if f.console.Animated() {
		f.latest.Store(&workflows.Status{})
		background.Go(func() { f.animate(going) })
	}
	status, err := f.watch(going)
	ended := going.Err() != nil
	stop()
	background.Wait()
	f.hide()
	if !ended {
		return status, err
	}
	if resultErr == nil {
		f.tell(ctx, result)
	}
	return result, resultErr
}

// watch polls the status. It leaves the worker several times as long as the
// last query took, so that a large run is not slowed by being watched.
func (f *follower) watch(ctx context.Context) (workflows.Status, error) {
	for {
		began := time.Now()
		status, err := f.status(ctx)
		if err != nil {
			return status, err
		}
		rest := min(max(4*time.Since(began), pollEvery), 2*time.Second)
		if status.StepsTotal > longPlan {
			rest = max(rest, 5*pollEvery)
		}
		if !status.Status.Ended() {
			f.tell(ctx, status)
			if f.console.Animated() {
				f.latest.Store(&status)
			}
			if err := f.attend(ctx, status); err != nil {
				if errors.Is(err, errLeft) {
					err = nil
				}
				return status, err
			}
		}
		select {
		case <-ctx.Done():
			return status, ctx.Err()
		case <-time.After(rest):
		}
	}
}

// status asks until a worker answers, which outlasts a change of server host.
func (f *follower) status(ctx context.Context) (workflows.Status, error) {
	began, warned := time.Now(), false
	for {
		status, err := f.runs.Status(ctx, f.run.ID)
		if err == nil || ctx.Err() != nil || codec.Unreadable(err) {
			return status, err
		}
		if time.Since(began) > patience {
			return status, fmt.Errorf("no worker on task queue %q has answered for %s: %w\nThe run is kept. Once a worker is running: %s",
				f.run.Queue, patience, err, f.command("resume", []string{f.run.ID}))
		}
		if !warned && time.Since(began) > 10*time.Second {
			warned = true
			f.console.Note(fmt.Sprintf("No worker on task queue %q is answering (%v). If one is running, its log says why, such as a key that it lacks. Still trying; Ctrl-C leaves, and pauses the run.", f.run.Queue, err))
		}
		select {
		case <-ctx.Done():
		case <-time.After(3 * pollEvery):
		}
	}
}

// attend deals with whatever in a status needs a person.
func (f *follower) attend(ctx context.Context, status workflows.Status) error {
	if status.Gate != nil && f.asks {
		return f.askGate(ctx, status)
	}
	for _, q := range status.Questions {
		switch {
		case f.asks:
			return f.askQuestion(ctx, q)
		case f.canned != "" && q.Kind == workflows.QuestionAsk:
			f.console.Print(f.console.Style().Question(q))
			f.console.Note("The demo answers for you: " + f.canned)
			return f.sendAnswer(ctx, workflows.Answer{Question: q.ID, Answer: f.canned, By: "demo"})
		}
	}
	if status.Paused || status.Idle && (status.Gate != nil || len(status.Questions) > 0) {
		return errLeft
	}
	return nil
}

func (f *follower) animate(ctx context.Context) {
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		f.drawing.Lock()
		if status := f.latest.Load(); status != nil {
			f.console.Draw(func(s view.Style, height int) []string { return s.Live(*status, frame, height) })
		}
		f.drawing.Unlock()
	}
}

// hide takes the live checklist away until the next status comes.
func (f *follower) hide() {
	f.drawing.Lock()
	defer f.drawing.Unlock()
	f.latest.Store(nil)
	f.console.Settle()
}
