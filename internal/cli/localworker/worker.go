// Package localworker runs a Temporal worker inside a command's own process.
package localworker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/activities/presets"
	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/notify"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/scope"
	"github.com/planward/planward/internal/temporal/tuning"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
)

// A Worker polls one task queue or more until the command ends.
type Worker struct {
	console *console.Console
	hints   *hints.Builder
	project *project.Project
	conn    *connection.Conn
	cleanup *process.Cleanup

	// PageURL is where this process serves the review page, if it does.
	PageURL string
	Health  telemetry.Health

	workers []worker.Worker
	calls   callCounter
	// configText is what the workers read in place of a config file, if anything.
	configText []byte
	observers  []interceptor.WorkerInterceptor
}

func New(c *console.Console, h *hints.Builder, p *project.Project, conn *connection.Conn, cleanup *process.Cleanup) *Worker {
	return &Worker{console: c, hints: h, project: p, conn: conn, cleanup: cleanup}
}

// Running reports whether any queue is being polled.
func (w *Worker) Running() bool { return len(w.workers) > 0 }

// OpenActivities reads the config, or configText in its place, and connects to
// its tools.
func (w *Worker) OpenActivities(ctx context.Context, configText []byte) (*activities.Activities, error) {
	options := activities.Options{ConfigFile: w.project.ConfigFile, DataDir: w.project.Folder(), Presets: presets.All, Logger: w.console.Log}
	if configText != nil {
		options.ConfigFile, options.ConfigText = "", configText
	}
	acts, err := activities.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	w.cleanup.Add(func() { _ = acts.Close() })
	w.configText = configText
	return acts, nil
}

// Start polls a queue until the command ends. The channel gets an error
// that the worker cannot go on from.
func (w *Worker) Start(ctx context.Context, acts *activities.Activities, queue string) (<-chan error, error) {
	if err := w.conn.Connect(ctx); err != nil {
		return nil, err
	}
	if !w.Running() {
		if err := w.prepareStorage(ctx); err != nil {
			return nil, err
		}
		if err := w.observe(ctx); err != nil {
			return nil, err
		}
	}
	fatal := make(chan error, 1)
	options := tuning.WorkerOptions()
	options.Interceptors = slices.Concat(options.Interceptors, w.observers, []interceptor.WorkerInterceptor{&w.calls})
	options.BackgroundActivityContext = scope.With(notify.WithPage(context.Background(), cmp.Or(w.PageURL, access.PageAddress(w.project.Folder()))), &w.conn.Scope)
	options.OnFatalError = func(err error) {
		select {
		case fatal <- err:
		default:
		}
	}
	poller := worker.New(w.conn.Runs.Temporal, queue, options)
	workflows.Register(poller)
	acts.Register(poller)
	if err := poller.Start(); err != nil {
		return nil, fmt.Errorf("start worker: %w", err)
	}
	w.workers = append(w.workers, poller)
	w.cleanup.Add(w.drain)
	return fatal, nil
}

// WatchConfig has a command that runs for long take up its config whenever that changes.
func (w *Worker) WatchConfig(ctx context.Context, acts *activities.Activities) {
	acts.Watch(ctx, func(err error) {
		if err == nil {
			w.console.Note("The config has changed, and the worker now uses the new config.")
			return
		}
		w.console.Print(w.console.Style().Problem(err.Error()))
		w.console.Note("The config has changed, but cannot be used. The worker keeps the last valid config until you save the file again.")
	})
}

// drain stops every worker's polling at once, and waits for the calls in flight.
func (w *Worker) drain() {
	w.Health.Drain()
	slow := time.AfterFunc(time.Second, func() {
		if n := w.calls.active.Load(); n > 0 {
			w.console.Note("Waiting for " + view.Count(int(n), "call") + " in flight. Ctrl-C leaves at once, and may leave a write's outcome unknown.")
		}
	})
	defer slow.Stop()
	var stopping sync.WaitGroup
	for _, poller := range w.workers {
		stopping.Go(poller.Stop)
	}
	stopping.Wait()
	w.workers = nil
}

// Ensure makes sure that a worker serves a queue: one in this process on the
// embedded server, and otherwise one that is already there. acts may be nil.
func (w *Worker) Ensure(ctx context.Context, queue string, acts *activities.Activities) (err error) {
	if err := w.conn.Queue.CheckConfig(queue); err != nil {
		return err
	}
	// A run on another queue has tools that this command's config may lack.
	if w.conn.Embedded() && w.conn.Queue.Serves(queue) {
		if acts == nil {
			if acts, err = w.OpenActivities(ctx, nil); err != nil {
				return err
			}
		}
		context.AfterFunc(ctx, w.conn.Scope.HoldWrites)
		_, err = w.Start(ctx, acts, queue)
		return err
	}
	if err := w.conn.Connect(ctx); err != nil {
		return err
	}
	if ok, err := w.conn.Runs.HasWorker(ctx, queue); ok || err != nil {
		return err
	}
	return w.NoWorker(queue)
}

func (w *Worker) NoWorker(queue string) error {
	switch {
	case strings.HasPrefix(queue, connection.DemoQueuePrefix):
		return exit.Usagef("this run belongs to a demo, whose tools stopped when the demo command exited: start another with %s", w.hints.Command("demo", nil))
	case w.conn.Embedded():
		return fmt.Errorf("no worker is listening on task queue %q, which this run is on: add --task-queue %s", queue, view.Quote(queue))
	}
	return fmt.Errorf("no worker is listening on task queue %q in %s: start one with planward worker, or correct --task-queue", queue, w.conn.Place())
}

// Settings returns the fingerprints of this command's config, if that is what serves the runs on a queue.
func (w *Worker) Settings(queue string) (fingerprint.Set, error) {
	if !w.conn.Embedded() || w.configText != nil || !w.conn.Queue.Serves(queue) {
		return nil, nil
	}
	cfg, err := w.project.Config()
	if err != nil {
		return nil, err
	}
	return fingerprint.Of(cfg), nil
}

// Flush lets the embedded server catch up with a run before this command leaves:
// a list made afterwards shows what it did, and its notifications have been tried.
func (w *Worker) Flush(ctx context.Context, id string) {
	if !w.conn.Embedded() || ctx.Err() != nil {
		return
	}
	if w.Running() && w.conn.Runs.AwaitNotices(ctx, id) {
		w.console.Note("A notification has not been delivered. It is tried again while serve, or a command that runs steps, is running; --log-level warn says why.")
	}
	w.conn.Runs.AwaitListed(ctx, id)
}

type callCounter struct {
	interceptor.WorkerInterceptorBase
	active atomic.Int64
}

func (c *callCounter) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &countedCall{interceptor.ActivityInboundInterceptorBase{Next: next}, c}
}

type countedCall struct {
	interceptor.ActivityInboundInterceptorBase
	counter *callCounter
}

func (c *countedCall) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	c.counter.active.Add(1)
	defer c.counter.active.Add(-1)
	return c.Next.ExecuteActivity(ctx, in)
}
