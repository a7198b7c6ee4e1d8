package localworker

import (
	"context"
	"os"
	"time"

	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/store/retention"
)

// traceExport is read as the program starts, before any embedded server can see the environment.
var traceExport = telemetry.ClaimExport()

// prepareStorage applies the config's retention, and registers the namespace with a blob store that others may share.
func (w *Worker) prepareStorage(ctx context.Context) error {
	if err := w.applyRetention(ctx); err != nil {
		return err
	}
	store, err := w.project.OpenBlobs(ctx)
	if err != nil {
		return err
	}
	w.cleanup.Add(func() { _ = store.Close() })
	if w.conn.OwnsStore(store) {
		return nil
	}
	// Until the store knows of this namespace, a prune from another would take its blobs.
	enlist := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return retention.Enlist(ctx, store, w.conn.Retention(), w.conn.Place())
	}
	if enlist(ctx) != nil {
		// A store that is down keeps no worker from starting.
		w.cleanup.Repeat(ctx, 5*time.Second, 5*time.Second, func(ctx context.Context) bool { return enlist(ctx) != nil })
	}
	return nil
}

// applyRetention gives the embedded server the config's retention. A command that
// has no config file leaves it as it is.
func (w *Worker) applyRetention(ctx context.Context) error {
	cfg, err := config.LoadOnly(w.project.ConfigFile, "retention")
	switch {
	case err != nil || cfg.Path == "":
		return err
	case !w.conn.Embedded() && cfg.Retention.Runs != nil:
		w.console.Note("retention.runs applies to the embedded server only. A cluster keeps runs as its namespace says: temporal operator namespace update --retention")
		return nil
	case !w.conn.Embedded():
		return nil
	case cfg.Retention.Runs == nil:
		return w.conn.Retention().Keep(ctx, retention.Forever)
	}
	return w.conn.Retention().Keep(ctx, cfg.Retention.Runs.Std())
}

// observe makes the interceptors that this command's workers share. With metrics
// and traces off, there are none.
func (w *Worker) observe(ctx context.Context) error {
	if w.conn.Metrics != nil {
		blobs, err := w.project.OpenBlobs(ctx)
		if err != nil {
			return err
		}
		w.cleanup.Add(func() { _ = blobs.Close() })
		w.observers = append(w.observers, telemetry.NewCounter(w.conn.Metrics, w.conn.Runs, blobs, w.console.Log))
	}
	// The settings may be meant for another program, so a fault in them stops nothing.
	if err := w.trace(ctx); err != nil {
		w.console.Note("Traces are off: " + err.Error())
	}
	return nil
}

func (w *Worker) trace(ctx context.Context) error {
	if !traceExport.On() {
		return traceExport.Fault
	}
	cfg, err := w.workerConfig()
	if err != nil {
		return err
	}
	tracer, err := telemetry.NewTracer(ctx, traceExport, process.Version(), cfg.Models, func(err error) {
		w.console.Note("Trace spans are being dropped, but runs are not affected: " + err.Error())
	})
	if err != nil {
		return err
	}
	w.cleanup.Add(tracer.Close)
	w.observers = append(w.observers, tracer)
	return nil
}

func (w *Worker) workerConfig() (*config.Config, error) {
	if w.configText == nil {
		return w.project.Config()
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return config.Parse(w.configText, dir)
}
