// Package embedded runs a Temporal server and Temporal Web inside the process,
// on a SQLite file in a data folder. Of the processes that share a folder, one
// hosts the server and the rest connect to it; when it leaves, one of them
// takes over. Every port asks for the folder's credential. No other package
// links the server.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"

	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/temporal/runs"
)

const (
	namespace = "default"
	loopback  = "127.0.0.1"
	// target is never resolved: the dialer finds the folder's host.
	target = "passthrough:///embedded"
	// connectTimeout leaves room for a migration, or a very busy machine.
	connectTimeout = 2 * time.Minute
	// slowStart is how long Open waits before it says what it is waiting for.
	slowStart = 15 * time.Second
)

type Options struct {
	// DataDir is created if it is missing.
	DataDir string
	// Port serves Temporal's API and UIPort serves Temporal Web, both on
	// loopback, whichever process is hosting. Zero opens no such port.
	Port, UIPort int
	// Logger gets the server's log, unless it is nil or quiet.
	Logger *zap.Logger
	// Warn is told, from any goroutine, what a user should know or act on.
	Warn func(string)
	// Codec, if set, is served at /codec of Temporal Web, which then decodes payloads with it.
	Codec http.Handler
	// SchedulesUntil is set by a process that stays to work on any run, and is closed
	// when it stops taking work. Schedules start runs only while there is such a process.
	SchedulesUntil <-chan struct{}
}

// A Server is one process's way to the Temporal server of a data folder.
type Server struct {
	folder folder
	logger *zap.Logger
	warn   func(string)
	link   *link
	ports  *ports

	// stopWatch ends the goroutines that watching counts.
	stopWatch context.CancelFunc
	watching  sync.WaitGroup
	closing   sync.Once
}

// Open returns once the folder's server answers, in this process or another.
// ctx bounds only the opening.
func Open(ctx context.Context, o Options) (*Server, error) {
	o.Logger = cmp.Or(o.Logger, zap.NewNop())
	p, err := listen(o.Port, o.UIPort)
	if err != nil {
		return nil, err
	}
	p.codec = o.Codec
	f, err := openFolder(o.DataDir)
	if err != nil {
		p.close()
		return nil, err
	}
	credential, err := access.Load(string(f))
	if err != nil {
		p.close()
		return nil, f.explain(err)
	}
	s := &Server{folder: f, logger: o.Logger, warn: serialize(o.Warn), ports: p}
	s.link = &link{folder: f, credential: credential, logger: o.Logger, warn: s.warn, lock: flock.New(f.path(lockFile))}
	if err := s.start(ctx, o.SchedulesUntil); err != nil {
		_ = s.Close()
		return nil, f.explain(err)
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, schedulesUntil <-chan struct{}) error {
	watchCtx, stop := context.WithCancel(context.Background())
	s.stopWatch = stop
	// This comes first, as a schedule that is due fires as soon as the server starts.
	if schedulesUntil != nil {
		n, remove, err := s.folder.notices().Post(presence.Worker, 0)
		if err != nil {
			return err
		}
		s.watching.Go(func() {
			defer remove()
			renew(watchCtx, n, schedulesUntil)
		})
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	slow := time.AfterFunc(slowStart, func() { s.warn("Still waiting for " + s.link.describeHost()) })
	defer slow.Stop()
	if err := s.ping(ctx); err != nil {
		if ctx.Err() != nil {
			return fmt.Errorf("%w: no answer from %s", ctx.Err(), s.link.describeHost())
		}
		return err
	}
	if err := s.ports.serve(s.folder, s.link.credential, s.link.dial); err != nil {
		return err
	}
	s.watching.Go(func() { s.watchDisk(watchCtx) })
	return nil
}

// ping waits for an answer, since a suspended host still accepts connections.
func (s *Server) ping(ctx context.Context) error {
	for ctx.Err() == nil {
		// Dialing first keeps gRPC from turning a failed start into a status.
		probe, err := s.link.connect(ctx)
		if err != nil {
			return err
		}
		if err := s.link.checkHost(ctx, probe); err != nil {
			return err
		}
		conn, err := grpc.NewClient(target, append(s.dialOptions(), grpc.WithTransportCredentials(credentials.NewTLS(s.link.credential.ClientTLS())))...)
		if err != nil {
			return err
		}
		_, err = workflowservice.NewWorkflowServiceClient(conn).GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
		_ = conn.Close()
		if err == nil {
			return nil
		}
		runs.Sleep(ctx, retryEvery)
	}
	return ctx.Err()
}

// ClientOptions returns options for a client that stays connected through
// every change of host.
func (s *Server) ClientOptions() client.Options {
	return client.Options{
		HostPort:  target,
		Namespace: namespace,
		Logger:    logging.SDK(s.logger),
		ConnectionOptions: client.ConnectionOptions{
			TLS:                  s.link.credential.ClientTLS(),
			DialOptions:          s.dialOptions(),
			GrpcCompression:      &client.GrpcCompressionNone{},
			GetSystemInfoTimeout: connectTimeout,
		},
	}
}

func (s *Server) dialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.link.dial(ctx) }),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: retryEvery, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: connectTimeout,
		}),
	}
}

// Address returns where other Temporal clients can connect. Without
// Options.Port it is the present host's, and "" while there is no host.
func (s *Server) Address() string {
	if s.ports.fixed {
		return s.ports.api.Addr().String()
	}
	if n, ok := s.folder.notices().Find(presence.Host); ok {
		return n.Address()
	}
	return ""
}

// WebURL returns the address of Temporal Web, or "" if no process on this
// folder serves it.
func (s *Server) WebURL() string {
	if s.ports.ui != nil {
		return "http://" + s.ports.ui.Addr().String()
	}
	if n, ok := s.folder.notices().Find(presence.Web); ok {
		return "http://" + n.Address()
	}
	return ""
}

// WebLink returns the link that lets a browser into this process's Temporal Web.
func (s *Server) WebLink() string { return s.ports.link }

// Close closes the ports and, if this process is the host, stops the server so
// that another can take over. Stop workers and close clients first.
func (s *Server) Close() error {
	var err error
	s.closing.Do(func() {
		s.stopWatch()
		s.watching.Wait()
		s.ports.close()
		err = s.link.close()
	})
	return err
}

var errClosed = errors.New("the embedded server is closed")

// serialize makes warn safe to call from many goroutines, and drops a warning
// that repeats the last.
func serialize(warn func(string)) func(string) {
	var mu sync.Mutex
	var last string
	return func(text string) {
		mu.Lock()
		defer mu.Unlock()
		if warn != nil && text != last {
			warn(text)
		}
		last = text
	}
}
