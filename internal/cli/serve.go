package cli

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

const defaultPort, defaultUIPort = 7233, 8233

type serveOptions struct {
	port, uiPort int
	metrics      metricsOptions
	web          webOptions
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the embedded server, Temporal Web and a worker",
		Long: `Run the embedded Temporal server, Temporal Web and a worker, on loopback, until
interrupted. Runs and schedules in the data folder keep moving meanwhile, and a
Temporal client with the variables from env can start and approve them. The link
that is printed lets a browser into Temporal Web.`,
		Example: a.examples("serve", "serve --port 0 --ui-port 0"),
		Args:    positional,
		RunE:    func(c *cobra.Command, _ []string) error { return a.serve(c.Context(), o) },
	}
	command.Flags().IntVar(&o.port, "port", defaultPort, "`port` of Temporal's API; 0 picks a free one")
	command.Flags().IntVar(&o.uiPort, "ui-port", defaultUIPort, "`port` of Temporal Web; 0 picks a free one")
	o.metrics.add(command)
	o.web.addServeFlags(command)
	return command
}

func (a *app) serve(ctx context.Context, o serveOptions) error {
	if a.address != "" {
		return usagef("serve is its own server, so it takes --port and not --address; for a cluster, use worker")
	}
	// TEMPORAL_ADDRESS may well be set in order to reach this very server.
	a.cluster, a.schedulesUntil = nil, ctx.Done()
	a.chooseQueue()
	metrics, err := a.startMetrics(o.metrics)
	if err != nil {
		return err
	}
	if err := choosePorts(&o.port, &o.uiPort); err != nil {
		return err
	}
	acts, err := a.openActivities(ctx, nil)
	if err != nil {
		return err
	}
	if err := a.host(ctx, o.port, o.uiPort); err != nil {
		return err
	}
	a.pruneDaily(ctx)
	page, err := a.startWeb(ctx, o.web)
	if err != nil {
		return err
	}
	return a.work(ctx, acts, fmt.Sprintf("Temporal:      %s\nTemporal Web:  %s\n%s%s%sData:          %s\n",
		a.server.Address(), a.server.WebLink(), page, a.codecLine(), metrics, view.Text(a.folder())))
}

// choosePorts replaces each zero with a port that is free.
func choosePorts(ports ...*int) error {
	for _, port := range ports {
		if *port < 0 || *port > 65535 {
			return usagef("%d is not a port: use 1 to 65535, or 0 for any free one", *port)
		}
		if *port == 0 {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				return fmt.Errorf("find a free port: %w", err)
			}
			defer listener.Close()
			*port = listener.Addr().(*net.TCPAddr).Port
		}
	}
	return nil
}

func (a *app) workerCommand() *cobra.Command {
	var o metricsOptions
	command := &cobra.Command{
		Use:   "worker",
		Short: "Run a worker alone",
		Long: `Run planward's workflows, model calls and tool calls until interrupted. The
worker's config supplies the models, tools, rules and limits of its runs, and is
read again whenever the file changes.
On SIGTERM or Ctrl-C it takes no new work, finishes its calls, and exits with 0.`,
		Example: a.examples("worker --address localhost:7233", "worker --config prod.yaml --task-queue refunds --metrics-address :9464"),
		Args:    positional,
		RunE: func(c *cobra.Command, _ []string) error {
			a.schedulesUntil = c.Context().Done()
			metrics, err := a.startMetrics(o)
			if err != nil {
				return err
			}
			acts, err := a.openActivities(c.Context(), nil)
			if err != nil {
				return err
			}
			return a.work(c.Context(), acts, "Temporal:      "+view.Text(a.place())+"\n"+metrics)
		},
	}
	o.add(command)
	return command
}

// work runs a worker until a signal, and prints banner once it is running.
func (a *app) work(ctx context.Context, acts *activities.Activities, banner string) error {
	a.scope.AddAll()
	a.watchConfig(ctx, acts)
	fatal, err := a.startWorker(ctx, acts, a.queue)
	if err != nil {
		return err
	}
	queues := a.queue
	var defaultFatal <-chan error
	if a.queue != workflows.TaskQueue && a.serves(workflows.TaskQueue) {
		if defaultFatal, err = a.startWorker(ctx, acts, workflows.TaskQueue); err != nil {
			return err
		}
		queues += ", " + workflows.TaskQueue
		a.console.Note("This config also serves the runs on " + workflows.TaskQueue + ", those of planward.yaml among them. To serve only its own, add --task-queue " + view.Quote(a.queue))
	}
	a.health.Ready(a.runs.Ping)
	if err := a.console.Result(banner + "Task queue:    " + view.Text(queues) + "\n"); err != nil {
		return err
	}
	if cfg, err := config.Load(a.configFile); err == nil {
		a.warnOfPrograms(cfg)
		if reason := cfg.NoModelReason(); reason != "" {
			a.console.Note("Only saved plans can run: " + reason)
		}
	}
	if at, err := backup.RestoredAt(a.folder()); err == nil && !at.IsZero() {
		a.console.Note("Restored at " + at.Format(time.RFC3339) + ": a write of an older run is reconciled, or put to a person, before it is sent.")
	}
	a.console.Note("Ready. Ctrl-C stops it, and the runs are kept.")
	select {
	case <-ctx.Done():
		return nil
	case err := <-defaultFatal:
		return fmt.Errorf("the worker stopped: %w", err)
	case err := <-fatal:
		return fmt.Errorf("the worker stopped: %w", err)
	}
}
