// Package cluster runs a Temporal server on PostgreSQL, each as a process of its
// own on loopback, for tests and benchmarks. The server has the settings that
// docker-compose.yml mounts. This package does not link it.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"
)

// ErrUnavailable means that this machine has no PostgreSQL.
var ErrUnavailable = errors.New("PostgreSQL is not installed: put its initdb and postgres on PATH")

const (
	loopback      = "127.0.0.1"
	serverPackage = "./internal/testing/testbed/cluster/server"
	retention     = 90 * 24 * time.Hour
)

// Options say where a cluster keeps its files, and whom it lets in.
type Options struct {
	// Dir gets the database, certificates, postgres.log and temporal.log.
	Dir string
	// Env replaces settings of the server, by the names that the image
	// temporalio/server reads, as in "NUM_HISTORY_SHARDS=4". Addresses and the
	// database's credentials cannot be replaced.
	Env []string
	// DatabaseArgs are added to the arguments of postgres.
	DatabaseArgs []string
	// SetUpSchema, if set, creates Temporal's two databases in the server's place.
	SetUpSchema func(postgres *url.URL) error
	// NoNamespace leaves it to the caller to create the namespace "default".
	NoNamespace bool

	// ClientCertificates serves TLS for 127.0.0.1 and ServerName, and requires a certificate of each client.
	ClientCertificates bool
	// APIKey is required of each client, over TLS. It has the role of a writer in
	// the namespace "default", and no other.
	APIKey string
}

// A Cluster is a running server and its database.
type Cluster struct {
	// Address is the host:port of Temporal's API.
	Address string
	// DatabaseURL reaches the database that holds the histories.
	DatabaseURL string
	// Certificates is set if the cluster uses TLS.
	Certificates *Certificates

	options  Options
	database *database
	server   *process
	// releases give up the ports that were reserved.
	releases []func()
}

// Start returns once the cluster can take a workflow. It builds the server if
// need be, so the working folder must be inside this module. On Linux the
// processes end with this one, even if Close is never called.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	if o.Dir == "" {
		return nil, errors.New("a cluster needs a Dir")
	}
	c := &Cluster{options: o}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) error {
	programs, err := findPostgres()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(c.options.Dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	program, err := testbed.Compile(serverPackage)
	if err != nil {
		return err
	}
	if c.database, err = newDatabase(programs, dir, c.options.DatabaseArgs); err != nil {
		return err
	}
	if c.database.port, err = c.reservePort(); err != nil {
		return err
	}
	if err := c.database.create(ctx); err != nil {
		return err
	}
	c.DatabaseURL = c.database.url("temporal").String()
	if setUp := c.options.SetUpSchema; setUp != nil {
		if err := setUp(c.database.url("postgres")); err != nil {
			return fmt.Errorf("set up the schema: %w", err)
		}
	}
	adminKey := rand.Text()
	cmd := exec.Command(program)
	if cmd.Env, err = c.serverEnv(dir, adminKey); err != nil {
		return err
	}
	cmd.SysProcAttr = attributes(syscall.SIGKILL, nil)
	if c.server, err = startProcess(cmd, filepath.Join(dir, "temporal.log")); err != nil {
		return err
	}
	return c.prepare(ctx, adminKey)
}

func (c *Cluster) serverEnv(dir, adminKey string) ([]string, error) {
	root, err := testbed.FindRoot()
	if err != nil {
		return nil, err
	}
	env := append([]string{
		"DB=postgres12", "NUM_HISTORY_SHARDS=16", "LOG_LEVEL=warn",
		"DYNAMIC_CONFIG_FILE_PATH=" + filepath.Join(root, "deploy", "temporal-settings.yaml"),
	}, c.options.Env...)
	for _, service := range []string{"FRONTEND", "INTERNAL_FRONTEND", "HISTORY", "MATCHING", "WORKER"} {
		port, err := c.reservePort()
		if err != nil {
			return nil, err
		}
		env, c.Address = append(env, service+"_GRPC_PORT="+port), cmp.Or(c.Address, net.JoinHostPort(loopback, port))
	}
	env = append(env, "BIND_ON_IP="+loopback, "FRONTEND_HTTP_PORT=0", "INTERNAL_FRONTEND_HTTP_PORT=0",
		"POSTGRES_SEEDS="+loopback, "DB_PORT="+c.database.port, "POSTGRES_USER="+databaseUser, "POSTGRES_PWD="+c.database.password)
	if c.options.SetUpSchema == nil {
		env = append(env, "SET_UP_SCHEMA=true")
	}

	if !c.options.ClientCertificates && c.options.APIKey == "" {
		return env, nil
	}
	if c.Certificates, err = NewCertificates(dir); err != nil {
		return nil, err
	}
	// The server's own workers have no credentials, so they get a frontend to themselves.
	env = append(env, "USE_INTERNAL_FRONTEND=true",
		"TEMPORAL_TLS_FRONTEND_CERT="+c.Certificates.serverCert, "TEMPORAL_TLS_FRONTEND_KEY="+c.Certificates.serverKey)
	if c.options.ClientCertificates {
		env = append(env, "CLIENT_CA="+c.Certificates.CA)
	}
	if c.options.APIKey != "" {
		env = append(env, "WRITER_KEY="+c.options.APIKey, "ADMIN_KEY="+adminKey)
	}
	return env, nil
}

// ClientOptions reach the namespace "default", with the credentials it needs.
func (c *Cluster) ClientOptions() client.Options {
	options := client.Options{HostPort: c.Address, Namespace: client.DefaultNamespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	if c.Certificates != nil {
		options.ConnectionOptions.TLS = c.Certificates.client.Clone()
	}
	if c.options.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(c.options.APIKey)
	}
	return options
}

// prepare waits for the server, and creates the namespace.
func (c *Cluster) prepare(ctx context.Context, adminKey string) error {
	options := c.ClientOptions()
	if options.Credentials != nil {
		options.Credentials = client.NewAPIKeyStaticCredentials(adminKey)
	}
	var admin client.Client
	err := c.server.await(ctx, func(ctx context.Context) error {
		// gRPC would back off for a second or more from a port that is still closed.
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
		if err != nil {
			return err
		}
		_ = conn.Close()
		admin, err = client.DialContext(ctx, options)
		return err
	})
	if err != nil {
		return err
	}
	defer admin.Close()
	if c.options.NoNamespace {
		return nil
	}
	return c.server.await(ctx, func(ctx context.Context) error {
		_, err := admin.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(retention),
		})
		if _, exists := errors.AsType[*serviceerror.NamespaceAlreadyExists](err); err != nil && !exists {
			return err
		}
		// This answer comes from the history service, once it knows the namespace.
		_, err = admin.DescribeWorkflowExecution(ctx, "none", "")
		if _, answered := errors.AsType[*serviceerror.NotFound](err); answered {
			return nil
		}
		return cmp.Or(err, errors.New("a new namespace has a workflow"))
	})
}

// RestartDatabase stops PostgreSQL as docker restart does, which cuts every
// connection and rolls back what is open. It returns once PostgreSQL takes
// connections again. The server is left to find that out.
func (c *Cluster) RestartDatabase(ctx context.Context) error {
	if err := c.database.process.stop(ctx, syscall.SIGINT); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	return c.database.start(ctx)
}

// Close ends both processes and deletes the database. The logs stay.
func (c *Cluster) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := c.server.stop(ctx, syscall.SIGKILL)
	if c.database != nil {
		// SIGQUIT, unlike SIGKILL, lets it end its children and free its shared memory.
		err = errors.Join(err, c.database.process.stop(ctx, syscall.SIGQUIT), os.RemoveAll(c.database.dir))
	}
	for _, release := range c.releases {
		release()
	}
	return err
}

func (c *Cluster) reservePort() (string, error) {
	port, release, err := testbed.ReservePort()
	if err == nil {
		c.releases = append(c.releases, release)
	}
	return strconv.Itoa(port), err
}
