package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/view"
	"github.com/spf13/cobra"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/worker"
)

// observing is a command's workers, and what watches them.
type observing struct {
	workers []worker.Worker
	calls   callCounter
	// configText is what the workers read in place of a config file, if anything.
	configText []byte
	health     telemetry.Health
	// metrics is nil without --metrics-address.
	metrics   *telemetry.Metrics
	observers []interceptor.WorkerInterceptor
	observed  bool
}

// traceExport is read as the program starts, before any embedded server can see the environment.
var traceExport = telemetry.ClaimExport()

type metricsOptions struct{ address string }

func (o *metricsOptions) add(c *cobra.Command) {
	c.Flags().StringVar(&o.address, "metrics-address", "", "`host:port` to serve /metrics and the health checks on; port 0 picks a free one")
}

// startMetrics serves the metrics and the health checks until the command ends,
// and returns their lines of the banner. Call it first, so that it answers while
// the worker starts and while it drains.
func (a *app) startMetrics(o metricsOptions) (string, error) {
	if o.address == "" {
		return "", nil
	}
	host, port, err := net.SplitHostPort(o.address)
	if _, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil {
		return "", usagef("--metrics-address is %q: give host:port, such as 127.0.0.1:9464, or :9464 for every interface", o.address)
	}
	if a.metrics, err = telemetry.NewMetrics(); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", o.address)
	if err != nil {
		return "", fmt.Errorf("cannot serve metrics: %w\nGive another --metrics-address; port 0 picks a free one", err)
	}
	server := &http.Server{
		Handler:     telemetry.Handler(a.metrics, &a.health),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			a.console.Note("Metrics and health checks have stopped: " + err.Error())
		}
	}()
	a.onClose(func() { _ = server.Close() })
	if host == "" {
		host = "0.0.0.0"
	}
	address := net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return "Metrics:       http://" + view.Text(address) + "/metrics\n", nil
}

func (a *app) instrument(options *client.Options) {
	if a.metrics != nil {
		options.MetricsHandler = a.metrics.SDK()
	}
}

// observe makes the interceptors that this command's workers share. With metrics
// and traces off, there are none.
func (a *app) observe(ctx context.Context) error {
	if a.observed {
		return nil
	}
	a.observed = true
	if a.metrics != nil {
		blobs, err := a.openBlobs(ctx)
		if err != nil {
			return err
		}
		a.onClose(func() { _ = blobs.Close() })
		a.observers = append(a.observers, telemetry.NewCounter(a.metrics, a.runs, blobs, a.log))
	}
	// The settings may be meant for another program, so a fault in them stops nothing.
	if err := a.trace(ctx); err != nil {
		a.console.Note("Traces are off: " + err.Error())
	}
	return nil
}

func (a *app) trace(ctx context.Context) error {
	if !traceExport.On() {
		return traceExport.Fault
	}
	cfg, err := a.workerConfig()
	if err != nil {
		return err
	}
	tracer, err := telemetry.NewTracer(ctx, traceExport, version(), cfg.Models, func(err error) {
		a.console.Note("Spans are being dropped, and runs go on: " + err.Error())
	})
	if err != nil {
		return err
	}
	a.onClose(tracer.Close)
	a.observers = append(a.observers, tracer)
	return nil
}

func (a *app) workerConfig() (*config.Config, error) {
	if a.configText == nil {
		return config.Load(a.configFile)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return config.Parse(a.configText, dir)
}
