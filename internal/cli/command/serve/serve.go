// Package serve has the commands that keep running until they are interrupted:
// serve, worker, web and codec. It also has env, which says how to reach serve.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/planward/planward/activities"
	"github.com/planward/planward/activities/presets"
	"github.com/planward/planward/internal/cli/command"
	"github.com/planward/planward/internal/cli/command/upkeep"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/flags"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/workflows"
	"github.com/spf13/cobra"
)

const defaultPort, defaultUIPort = 7233, 8233

const readyNote = "Ready. Ctrl-C stops it, and the runs are kept."

// workerOptions are those of the commands that keep a worker running.
type workerOptions struct {
	*command.Deps
	metricsAddress string
}

type serveOptions struct {
	*workerOptions
	reviewPage   *webOptions
	port, uiPort int
}

func NewServe(d *command.Deps) *cobra.Command {
	o := &serveOptions{workerOptions: &workerOptions{Deps: d}}
	o.reviewPage = &webOptions{workerOptions: o.workerOptions, host: "127.0.0.1"}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the embedded server, Temporal Web and a worker",
		Long: `Run the embedded Temporal server, Temporal Web and a worker, on loopback, until
interrupted. While serve is running, the runs and schedules in the data folder make
progress, and a Temporal client can start and approve runs using the variables that
env prints. Open the printed link to sign in to Temporal Web.`,
		Example: d.Hints.Examples("serve", "serve --port 0 --ui-port 0"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	cmd.Flags().IntVar(&o.port, "port", defaultPort, "`port` of Temporal's API; 0 picks a free one")
	cmd.Flags().IntVar(&o.uiPort, "ui-port", defaultUIPort, "`port` of Temporal Web; 0 picks a free one")
	o.addMetricsFlag(cmd)
	cmd.Flags().Var(flags.Optional(&o.reviewPage.port, "port", strconv.Atoi), "web-port", "serve the review page on this `port`, such as 8234; 0 picks a free one")
	return cmd
}

func (o *serveOptions) run(ctx context.Context) error {
	if o.Conn.Address != "" {
		return exit.Usagef("serve starts its own Temporal server, so it takes --port and not --address; for a cluster, use worker")
	}
	// TEMPORAL_ADDRESS may well be set in order to reach this very server.
	o.Conn.UseEmbedded()
	o.Conn.SchedulesUntil = ctx.Done()
	metrics, err := o.startMetrics()
	if err != nil {
		return err
	}
	if err := choosePorts(&o.port, &o.uiPort); err != nil {
		return err
	}
	acts, err := o.Worker.OpenActivities(ctx, nil)
	if err != nil {
		return err
	}
	if err := o.Conn.Host(ctx, o.port, o.uiPort); err != nil {
		return err
	}
	upkeep.PruneDaily(ctx, o.Deps)
	page, err := o.reviewPage.start(ctx)
	if err != nil {
		return err
	}
	var codecLine string
	if keys, _ := o.Project.Keys(); keys != nil {
		codecLine = "Codec:         " + o.Conn.Server.WebURL() + "/codec\n"
	}
	return o.work(ctx, acts, fmt.Sprintf("Temporal:      %s\nTemporal Web:  %s\n%s%s%sData:          %s\n",
		o.Conn.Server.Address(), o.Conn.Server.WebLink(), page, codecLine, metrics, view.Text(o.Project.Folder())))
}

func checkPort(port int) error {
	if port < 0 || port > 65535 {
		return exit.Usagef("%d is not a port: use 1 to 65535, or 0 for any free one", port)
	}
	return nil
}

// splitAddress returns the host of a host:port, and whether it has that form.
func splitAddress(address string) (host string, ok bool) {
	host, port, err := net.SplitHostPort(address)
	_, notPort := strconv.ParseUint(port, 10, 16)
	return host, err == nil && notPort == nil
}

// choosePorts replaces each zero with a port that is free.
func choosePorts(ports ...*int) error {
	for _, port := range ports {
		if err := checkPort(*port); err != nil {
			return err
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

func NewWorker(d *command.Deps) *cobra.Command {
	o := &workerOptions{Deps: d}
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run a worker alone",
		Long: `Run planward's workflows, model calls and tool calls until interrupted. The
worker's config supplies the models, tools, rules and limits of its runs, and is
read again whenever the file changes.
On SIGTERM or Ctrl-C it takes no new work, finishes its calls, and exits with 0.`,
		Example: d.Hints.Examples("worker --address localhost:7233", "worker --config prod.yaml --task-queue refunds --metrics-address :9464"),
		RunE:    func(c *cobra.Command, _ []string) error { return o.run(c.Context()) },
	}
	o.addMetricsFlag(cmd)
	return cmd
}

func (o *workerOptions) run(ctx context.Context) error {
	o.Conn.SchedulesUntil = ctx.Done()
	metrics, err := o.startMetrics()
	if err != nil {
		return err
	}
	acts, err := o.Worker.OpenActivities(ctx, nil)
	if err != nil {
		return err
	}
	return o.work(ctx, acts, "Temporal:      "+view.Text(o.Conn.Place())+"\n"+metrics)
}

// work runs a worker until a signal, and prints banner once it is running.
func (o *workerOptions) work(ctx context.Context, acts *activities.Activities, banner string) error {
	o.Conn.Scope.AddAll()
	o.Worker.WatchConfig(ctx, acts)
	fatal, err := o.Worker.Start(ctx, acts, o.Conn.Queue.Name)
	if err != nil {
		return err
	}
	queues := o.Conn.Queue.Name
	var defaultFatal <-chan error
	if o.Conn.Queue.Name != workflows.TaskQueue && o.Conn.Queue.Serves(workflows.TaskQueue) {
		if defaultFatal, err = o.Worker.Start(ctx, acts, workflows.TaskQueue); err != nil {
			return err
		}
		queues += ", " + workflows.TaskQueue
		o.Console.Note("This config also serves the runs on " + workflows.TaskQueue + ", those of planward.yaml among them. To serve only its own, add --task-queue " + view.Quote(o.Conn.Queue.Name))
	}
	o.Worker.Health.Ready(o.Conn.Runs.Ping)
	if err := o.Console.Result(banner + "Task queue:    " + view.Text(queues) + "\n"); err != nil {
		return err
	}
	if cfg, err := o.Project.Config(); err == nil {
		project.WarnOfPrograms(o.Console, cfg)
		if reason := cfg.NoModelReason(); reason != "" {
			o.Console.Note("Only saved plans can run: " + reason)
		}
	}
	if at, err := backup.RestoredAt(o.Project.Folder()); err == nil && !at.IsZero() {
		o.Console.Note("Restored at " + at.Format(time.RFC3339) + ": before an older run sends a write, planward checks whether it was already made, or asks a person.")
	}
	o.Console.Note(readyNote)
	select {
	case <-ctx.Done():
		return nil
	case err = <-defaultFatal:
	case err = <-fatal:
	}
	return fmt.Errorf("the worker stopped: %w", err)
}

func (o *workerOptions) addMetricsFlag(c *cobra.Command) {
	c.Flags().StringVar(&o.metricsAddress, "metrics-address", "", "`host:port` to serve /metrics and the health checks on; port 0 picks a free one")
}

// startMetrics serves the metrics and the health checks until the command ends,
// and returns their lines of the banner. Call it first, so that it answers while
// the worker starts and while it drains.
func (o *workerOptions) startMetrics() (string, error) {
	if o.metricsAddress == "" {
		return "", nil
	}
	host, ok := splitAddress(o.metricsAddress)
	if !ok {
		return "", exit.Usagef("--metrics-address is %q: give host:port, such as 127.0.0.1:9464, or :9464 for every interface", o.metricsAddress)
	}
	var err error
	if o.Conn.Metrics, err = telemetry.NewMetrics(slices.Collect(maps.Keys(presets.All))); err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", o.metricsAddress)
	if err != nil {
		return "", fmt.Errorf("cannot serve metrics: %w\nGive another --metrics-address; port 0 picks a free one", err)
	}
	server := &http.Server{
		Handler:     telemetry.Handler(o.Conn.Metrics, &o.Worker.Health),
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Console.Note("Metrics and health checks have stopped: " + err.Error())
		}
	}()
	o.Cleanup.Add(func() { _ = server.Close() })
	address := net.JoinHostPort(cmp.Or(host, "0.0.0.0"), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	return "Metrics:       http://" + view.Text(address) + "/metrics\n", nil
}
