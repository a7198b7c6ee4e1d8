package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/activities/presets"
	"github.com/planward/planward/internal/notify"
	"github.com/planward/planward/internal/temporal/scope"
	"github.com/planward/planward/internal/temporal/tuning"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
)

// openActivities reads the config, or configText in its place, and connects to
// its tools.
func (a *app) openActivities(ctx context.Context, configText []byte) (*activities.Activities, error) {
	options := activities.Options{ConfigFile: a.configFile, DataDir: a.folder(), Presets: presets.All, Logger: a.log}
	if configText != nil {
		options.ConfigFile, options.ConfigText = "", configText
	}
	acts, err := activities.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	a.onClose(func() { _ = acts.Close() })
	a.configText = configText
	return acts, nil
}

// startWorker runs a worker until the command ends. The channel gets an error
// that the worker cannot go on from.
func (a *app) startWorker(ctx context.Context, acts *activities.Activities, queue string) (<-chan error, error) {
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	if err := a.prepareStorage(ctx); err != nil {
		return nil, err
	}
	if err := a.observe(ctx); err != nil {
		return nil, err
	}
	fatal := make(chan error, 1)
	options := tuning.WorkerOptions()
	options.Interceptors = slices.Concat(options.Interceptors, a.observers, []interceptor.WorkerInterceptor{&a.calls})
	options.BackgroundActivityContext = scope.With(notify.WithPage(context.Background(), a.page), &a.scope)
	options.OnFatalError = func(err error) {
		select {
		case fatal <- err:
		default:
		}
	}
	w := worker.New(a.runs.Temporal, queue, options)
	workflows.Register(w)
	acts.Register(w)
	if err := w.Start(); err != nil {
		return nil, fmt.Errorf("start worker: %w", err)
	}
	a.workers = append(a.workers, w)
	a.onClose(a.drain)
	return fatal, nil
}

// watchConfig has a command that runs for long take up its config whenever that changes.
func (a *app) watchConfig(ctx context.Context, acts *activities.Activities) {
	acts.Watch(ctx, func(err error) {
		if err == nil {
			a.console.Note("The config has changed, and the new one holds from now on.")
			return
		}
		a.console.Print(a.console.Style().Problem(err.Error()))
		a.console.Note("The config has changed, but cannot be used. The last good one holds until you save the file again.")
	})
}

// drain stops every worker's polling at once, and waits for the calls in flight.
func (a *app) drain() {
	a.health.Drain()
	slow := time.AfterFunc(time.Second, func() {
		if n := a.calls.active.Load(); n > 0 {
			a.console.Note("Waiting for " + view.Count(int(n), "call") + " in flight. Ctrl-C leaves at once, and may leave a write's outcome unknown.")
		}
	})
	defer slow.Stop()
	var stopping sync.WaitGroup
	for _, w := range a.workers {
		stopping.Go(w.Stop)
	}
	stopping.Wait()
	a.workers = nil
}

// staff sees to it that a worker serves a queue: one in this process on the
// embedded server, and otherwise one that is already there. acts may be nil.
func (a *app) staff(ctx context.Context, queue string, acts *activities.Activities) (err error) {
	if err := a.checkConfig(queue); err != nil {
		return err
	}
	// A run on another queue has tools that this command's config may lack.
	if a.cluster == nil && a.serves(queue) {
		if acts == nil {
			if acts, err = a.openActivities(ctx, nil); err != nil {
				return err
			}
		}
		context.AfterFunc(ctx, a.scope.HoldWrites)
		_, err = a.startWorker(ctx, acts, queue)
		return err
	}
	if err := a.connect(ctx); err != nil {
		return err
	}
	if ok, err := a.runs.HasWorker(ctx, queue); ok || err != nil {
		return err
	}
	return a.noWorker(queue)
}

func (a *app) noWorker(queue string) error {
	switch {
	case strings.HasPrefix(queue, demoQueuePrefix):
		return usagef("this run is a demo's, and its tools lived in the command that started it: start another with %s", a.command("demo", nil))
	case a.cluster == nil:
		return fmt.Errorf("no worker is listening on task queue %q, which this run is on: add --task-queue %s", queue, view.Quote(queue))
	}
	return fmt.Errorf("no worker is listening on task queue %q in %s: start one with planward worker, or correct --task-queue", queue, a.place())
}

// callCounter counts the activities that a worker has under way.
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
