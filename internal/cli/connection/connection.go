// Package connection reaches Temporal for a command: a cluster if the flags or
// the environment name one, and otherwise the data folder's embedded server.
package connection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
	"github.com/planward/planward/internal/cli/hints"
	"github.com/planward/planward/internal/cli/process"
	"github.com/planward/planward/internal/cli/project"
	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/telemetry"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/retention"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/temporal/scope"
	"github.com/planward/planward/workflows"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
)

type Server interface {
	ClientOptions() client.Options
	Address() string
	WebURL() string
	WebLink() string
	Close() error
}

type ServerOptions struct {
	DataDir        string
	Port, UIPort   int
	Logger         *zap.Logger
	Warn           func(string)
	Codec          http.Handler
	SchedulesUntil <-chan struct{}
}

// OpenServer hosts or joins the server of a data folder.
type OpenServer func(context.Context, ServerOptions) (Server, error)

// A Conn is a command's connection to Temporal. It is made on first use.
type Conn struct {
	console *console.Console
	hints   *hints.Builder
	project *project.Project
	cleanup *process.Cleanup

	// Address and Namespace are the flags as given.
	Address, Namespace string
	Queue              Queue
	// OpenServer is nil in a program that only reaches a cluster.
	OpenServer OpenServer
	// Cluster is nil when the embedded server is in use.
	Cluster *client.Options
	// SchedulesUntil is set by serve, worker and web, under which schedules start runs.
	SchedulesUntil <-chan struct{}
	// Metrics is nil without --metrics-address.
	Metrics *telemetry.Metrics

	// Runs is set by Connect, and so is Server if it is the embedded one.
	Runs   *runs.Client
	Server Server
	// Scope holds the runs that the command has named. Its worker makes calls for no others.
	Scope scope.Scope
}

func New(c *console.Console, h *hints.Builder, p *project.Project, cleanup *process.Cleanup, open OpenServer) *Conn {
	return &Conn{console: c, hints: h, project: p, cleanup: cleanup, OpenServer: open}
}

// Choose picks the server and the task queue, once the flags have been parsed.
func (c *Conn) Choose() (err error) {
	if c.Queue.Name == "" {
		return exit.Usagef("--task-queue is empty: leave it out to use %q", workflows.TaskQueue)
	}
	if c.Cluster, err = c.chooseCluster(); err == nil && c.Embedded() {
		c.UseEmbedded()
	}
	return err
}

// UseEmbedded picks the embedded server, whatever the environment says.
func (c *Conn) UseEmbedded() {
	c.Cluster = nil
	c.Queue.chooseByConfig(c.project.ConfigFile)
}

// Embedded reports whether the runs are on the data folder's server, and not on a cluster.
func (c *Conn) Embedded() bool { return c.Cluster == nil }

// Place names where the runs are, for a message.
func (c *Conn) Place() string {
	if !c.Embedded() {
		return fmt.Sprintf("namespace %s at %s", c.Cluster.Namespace, c.Cluster.HostPort)
	}
	return c.project.Folder()
}

// Unused reports whether there is no data folder yet, which a command that
// starts nothing should not leave behind.
func (c *Conn) Unused() bool {
	_, err := os.Stat(c.project.Folder())
	return c.Embedded() && errors.Is(err, fs.ErrNotExist)
}

// Connect sets Runs, on the cluster or else on the embedded server.
func (c *Conn) Connect(ctx context.Context) error {
	if c.Runs != nil {
		return nil
	}
	if c.Embedded() {
		return c.Host(ctx, 0, 0)
	}
	err := c.dial(ctx, *c.Cluster, 10*time.Second)
	switch {
	case exit.Is[*config.Error](err):
		return err
	case errors.Is(err, runs.ErrNotFound):
		return exit.Usagef("the cluster at %s has no namespace %q: create it, or name another with --namespace", c.Cluster.HostPort, c.Cluster.Namespace)
	case err != nil:
		return unreachable(*c.Cluster, err)
	}
	return nil
}

// Host connects to the embedded server, and starts it if no other process has. A port of 0 is not opened.
func (c *Conn) Host(ctx context.Context, port, uiPort int) error {
	keys, err := c.project.Keys()
	if err != nil {
		return err
	}
	options := ServerOptions{DataDir: c.project.Folder(), Port: port, UIPort: uiPort, Logger: c.console.Log, Warn: c.console.Note, SchedulesUntil: c.SchedulesUntil}
	if keys != nil {
		options.Codec = codec.Endpoint(keys)
	}
	server, err := c.OpenServer(ctx, options)
	if err != nil {
		return err
	}
	c.Server = server
	c.cleanup.Add(func() {
		if err := server.Close(); err != nil {
			c.console.Note("The embedded server did not stop cleanly: " + err.Error())
		}
	})
	return c.dial(ctx, server.ClientOptions(), time.Minute)
}

func (c *Conn) dial(ctx context.Context, options client.Options, within time.Duration) error {
	keys, err := c.project.Keys()
	if err != nil {
		return err
	}
	codec.Install(&options, keys)
	host, _ := os.Hostname()
	options.Identity = fmt.Sprintf("%s@%s (%s, pid %d)", process.User(), host, c.hints.Name, os.Getpid())
	if c.Metrics != nil {
		options.MetricsHandler = c.Metrics.SDK()
	}
	if c.Runs, err = runs.Dial(ctx, options, within); err == nil {
		c.cleanup.Add(c.Runs.Close)
	}
	return err
}

func (c *Conn) Retention() retention.Namespace {
	return retention.Namespace{Service: c.Runs.Temporal.WorkflowService(), Name: c.Runs.Namespace()}
}

// OwnsStore reports whether a store is that of the embedded server in use.
func (c *Conn) OwnsStore(store *blob.Store) bool {
	folder, _ := filepath.Abs(c.project.Folder())
	return c.Embedded() && project.DataFolderOf(store) == folder
}
