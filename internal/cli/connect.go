package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/codec"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/view"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.uber.org/zap"
)

// A Server is the embedded Temporal server of a data folder.
type Server interface {
	ClientOptions() client.Options
	Address() string
	WebURL() string
	WebLink() string
	Close() error
}

// ServerOptions say where a Server keeps its data and which ports it opens.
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

// clusterSettings choose a cluster. Temporal's own config file does not by
// merely existing, or a demo would land on whatever cluster it names.
var clusterSettings = []string{"TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE", "TEMPORAL_API_KEY", "TEMPORAL_PROFILE", "TEMPORAL_CONFIG_FILE"}

// temporalSettings returns the TEMPORAL_* variables that count. Those that env
// prints count only for reaching that server by its address, as worker and
// starter do. Otherwise a command behaves as it does without them.
func (a *app) temporalSettings() access.Variables {
	settings := access.ParseVariables(os.Environ())
	served := settings[access.AddressVariable]
	host, _, _ := net.SplitHostPort(served)
	asked := strings.Replace(a.address, "localhost:", "127.0.0.1:", 1)
	switch {
	case !settings.Embedded(), asked != "" && asked == served:
		return settings
	// An address of another machine was put there since, and must not be passed over in silence.
	case asked == "" && (a.openServer == nil || served != "" && !codec.Loopback(host)):
		return settings
	}
	return settings.WithoutCredential()
}

func (a *app) chooseCluster() error {
	settings := a.temporalSettings()
	if a.openServer != nil && a.address == "" && !asksForTLS(settings) && !slices.ContainsFunc(clusterSettings, func(name string) bool { return settings[name] != "" }) {
		if a.namespace != "" && a.namespace != client.DefaultNamespace {
			return usagef("the embedded server has only the namespace %q: give --address with --namespace", client.DefaultNamespace)
		}
		return nil
	}
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: settings})
	if err != nil {
		return usagef("Temporal's client settings (TEMPORAL_* or its temporal.toml): %w", err)
	}
	options.HostPort = cmp.Or(a.address, options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(a.namespace, options.Namespace, client.DefaultNamespace)
	options.Logger = logging.SDK(a.log)
	if strings.HasPrefix(options.HostPort, "http") && strings.Contains(options.HostPort, "://") {
		return usagef("the address %q is a URL: give Temporal's host:port, such as %s", options.HostPort, client.DefaultHostPort)
	}
	a.cluster = &options
	return nil
}

func (a *app) folder() string { return cmp.Or(a.dataDir, config.DataDir(a.configFile)) }

// place names where the runs are, for a message.
func (a *app) place() string {
	if a.cluster != nil {
		return fmt.Sprintf("namespace %s at %s", a.cluster.Namespace, a.cluster.HostPort)
	}
	return a.folder()
}

// unused reports whether there is no data folder yet, which a command that
// starts nothing should not leave behind.
func (a *app) unused() bool {
	_, err := os.Stat(a.folder())
	return a.cluster == nil && errors.Is(err, fs.ErrNotExist)
}

// connect sets a.runs, on the cluster or else on the embedded server.
func (a *app) connect(ctx context.Context) error {
	if a.runs != nil {
		return nil
	}
	if a.cluster == nil {
		return a.host(ctx, 0, 0)
	}
	err := a.dial(ctx, *a.cluster, 10*time.Second)
	switch {
	case is[*config.Error](err):
		return err
	case errors.Is(err, runs.ErrNotFound):
		return usagef("the cluster at %s has no namespace %q: create it, or name another with --namespace", a.cluster.HostPort, a.cluster.Namespace)
	case err != nil:
		return unreachable(*a.cluster, err)
	}
	return nil
}

func (a *app) host(ctx context.Context, port, uiPort int) error {
	keys, err := a.keys()
	if err != nil {
		return err
	}
	options := ServerOptions{DataDir: a.folder(), Port: port, UIPort: uiPort, Logger: a.log, Warn: a.console.Note, SchedulesUntil: a.schedulesUntil}
	if keys != nil {
		options.Codec = codec.Endpoint(keys)
	}
	server, err := a.openServer(ctx, options)
	if err != nil {
		return err
	}
	a.server = server
	a.onClose(func() {
		if err := server.Close(); err != nil {
			a.console.Note("The embedded server did not stop cleanly: " + err.Error())
		}
	})
	return a.dial(ctx, server.ClientOptions(), time.Minute)
}

func (a *app) dial(ctx context.Context, options client.Options, within time.Duration) error {
	keys, err := a.keys()
	if err != nil {
		return err
	}
	codec.Install(&options, keys)
	host, _ := os.Hostname()
	options.Identity = fmt.Sprintf("%s@%s (%s, pid %d)", osUser(), host, a.name, os.Getpid())
	a.instrument(&options)
	if a.runs, err = runs.Dial(ctx, options, within); err == nil {
		a.onClose(a.runs.Close)
	}
	return err
}

func (a *app) noSuchRun(id string) error {
	return usagef("there is no run %s in %s: see the runs there with %s%s", view.Quote(id), a.place(), a.command("list", nil), a.whereRunsLive())
}

// find connects and returns a run's latest execution.
func (a *app) find(ctx context.Context, id string) (runs.Execution, error) {
	if a.unused() {
		return runs.Execution{}, a.noSuchRun(id)
	}
	if err := a.connect(ctx); err != nil {
		return runs.Execution{}, err
	}
	a.scope.Add(id)
	e, err := a.runs.Find(ctx, id)
	if errors.Is(err, runs.ErrNotFound) {
		return e, a.noSuchRun(id)
	}
	return e, err
}

// settle lets the embedded server catch up with a run before this command leaves:
// a list made afterwards shows what it did, and its notifications have been tried.
func (a *app) settle(ctx context.Context, id string) {
	if a.cluster != nil || ctx.Err() != nil {
		return
	}
	if len(a.workers) > 0 && a.runs.AwaitNotices(ctx, id) {
		a.console.Note("A notification has not been delivered. It is tried again while serve, or a command that runs steps, is running; --log-level warn says why.")
	}
	a.runs.AwaitListed(ctx, id)
}
