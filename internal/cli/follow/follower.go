package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
)

const (
	// pollEvery is the least time between two status queries.
	pollEvery = 100 * time.Millisecond
	// workerTimeout is how long a run may go unanswered, as while a worker restarts.
	workerTimeout = 2 * time.Minute
)

// errLeft says that the person at a prompt left the run waiting.
var errLeft = errors.New("left waiting")

// A Follower shows a run as it goes, and puts its gates and questions to the
// person at the terminal, if there is one.
type Follower struct {
	deps
	Run      runs.Execution
	Progress Progress
	Decider  Decider
	// Interactive is true if there is somebody to ask.
	Interactive bool
	// NoResult leaves out what would go to stdout at the end.
	NoResult bool
	// AutoAnswer, if set, answers an ask_user question when nobody can.
	AutoAnswer string

	json bool
	// latest is what the live checklist draws. Nil hides it.
	latest  atomic.Pointer[workflows.Status]
	drawing sync.Mutex
}

// Finish follows the run and reports how it ended, or what it waits for.
func (f *Follower) Finish(ctx context.Context) error {
	status, err := f.Follow(ctx)
	return f.Report(ctx, status, err)
}

// Follow returns when the run ends, or needs a person who is not here.
func (f *Follower) Follow(ctx context.Context) (workflows.Status, error) {
	going, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	var result workflows.Status
	var resultErr error
	background.Go(func() {
		defer stop()
		result, resultErr = f.conn.Runs.Result(going, f.Run)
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
		f.Progress.update(ctx, result)
	}
	return result, resultErr
}

// watch polls the status. It leaves the worker several times as long as the
// last query took, so that a large run is not slowed by being watched.
func (f *Follower) watch(ctx context.Context) (workflows.Status, error) {
	for {
		began := time.Now()
		status, err := f.Status(ctx)
		if err != nil {
			return status, err
		}
		rest := min(max(4*time.Since(began), pollEvery), 2*time.Second)
		if status.StepsTotal > longPlan {
			rest = max(rest, 5*pollEvery)
		}
		if !status.Status.Ended() {
			f.Progress.update(ctx, status)
			if f.console.Animated() {
				f.latest.Store(&status)
			}
			if err := f.askPerson(ctx, status); err != nil {
				if errors.Is(err, errLeft) {
					err = nil
				}
				return status, err
			}
		}
		if !runs.Sleep(ctx, rest) {
			return status, ctx.Err()
		}
	}
}

// Status asks until a worker answers, which outlasts a change of server host.
func (f *Follower) Status(ctx context.Context) (workflows.Status, error) {
	began, warned := time.Now(), false
	for {
		status, err := f.conn.Runs.Status(ctx, f.Run.ID)
		if err == nil || ctx.Err() != nil || codec.Unreadable(err) {
			return status, err
		}
		if time.Since(began) > workerTimeout {
			return status, fmt.Errorf("no worker on task queue %q has answered for %s: %w\nThe run is kept. Once a worker is running: %s",
				f.Run.Queue, workerTimeout, err, f.hints.Command("resume", []string{f.Run.ID}))
		}
		if !warned && time.Since(began) > 10*time.Second {
			warned = true
			f.console.Note(fmt.Sprintf("No worker on task queue %q is answering (%v). If one is running, its log says why, such as a missing encryption key. Still trying; press Ctrl-C to exit and pause the run.", f.Run.Queue, err))
		}
		runs.Sleep(ctx, 3*pollEvery)
	}
}

// askPerson deals with whatever in a status needs a person.
func (f *Follower) askPerson(ctx context.Context, status workflows.Status) error {
	if g := status.Gate; g != nil && f.Interactive && !slices.Contains(f.Decider.voted, g.Challenge) {
		return f.askGate(ctx, status)
	}
	for _, q := range status.Questions {
		switch {
		case slices.Contains(f.Decider.voted, q.Challenge):
		case f.Interactive:
			return f.askQuestion(ctx, q)
		case f.AutoAnswer != "" && q.Kind == workflows.QuestionAsk:
			f.console.Print(f.console.Style().Question(q))
			f.console.Note("The demo answers for you: " + f.AutoAnswer)
			return f.Decider.Answer(ctx, workflows.Answer{Question: q.ID, Answer: f.AutoAnswer, By: "demo"}, "")
		}
	}
	if status.Paused || status.Idle && (status.Gate != nil || len(status.Questions) > 0) {
		if status.Gate != nil {
			// Whoever called Follow shows the gate.
			f.Progress.shown = status.Gate.Version
		}
		return errLeft
	}
	return nil
}

func (f *Follower) animate(ctx context.Context) {
	for frame := 0; runs.Sleep(ctx, 100*time.Millisecond); frame++ {
		f.drawing.Lock()
		if status := f.latest.Load(); status != nil {
			f.console.Draw(func(s view.Style, height int) []string { return s.Live(*status, frame, height) })
		}
		f.drawing.Unlock()
	}
}

// hide takes the live checklist away until the next status comes.
func (f *Follower) hide() {
	f.drawing.Lock()
	defer f.drawing.Unlock()
	f.latest.Store(nil)
	f.console.Settle()
}

// Unpause lets the run write again, and tells it which config this command has.
func (f *Follower) Unpause(ctx context.Context) error {
	settings, err := f.worker.Settings(f.Run.Queue)
	if err != nil {
		return err
	}
	return f.conn.Runs.Pause(ctx, f.Run.ID, workflows.Pause{Config: settings[fingerprint.Config]})
}

// pause keeps the run from writing once this command has left, and says how to go on.
func (f *Follower) pause(ctx context.Context) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	title := "Interrupted. The run is kept, and sends no new write until it is resumed."
	if err := f.conn.Runs.Pause(ctx, f.Run.ID, workflows.Pause{Paused: true}); err != nil {
		title = "Interrupted. The run is kept, but could not be paused, so a worker may carry it on."
		f.console.Note(err.Error())
	}
	f.console.Print(f.console.Style().Hints(title, f.hints.Hint("go on", "resume", f.Run.ID), f.hints.Hint("end it", "cancel", f.Run.ID)))
	// The run takes back the writes that it has queued. This worker may be the only one that can have it do that.
	for f.worker.Running() && ctx.Err() == nil {
		if status, err := f.conn.Runs.Status(ctx, f.Run.ID); err != nil || status.WritesInFlight == 0 {
			return
		}
		time.Sleep(pollEvery)
	}
}
