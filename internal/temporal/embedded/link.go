package embedded

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/temporal/presence"
	"github.com/planward/planward/internal/temporal/runs"
)

// retryEvery is how often a process looks for a host while there is none.
const retryEvery = 25 * time.Millisecond

// A link finds the folder's host, and becomes the host when there is none.
type link struct {
	folder     folder
	credential *access.Credential
	logger     *zap.Logger
	warn       func(string)

	closed atomic.Bool

	// mu is held while this process starts or stops hosting.
	mu   sync.Mutex
	lock *flock.Flock
	host *host
}

// dial is connect for callers that retry without showing the error to anyone.
func (l *link) dial(ctx context.Context) (net.Conn, error) {
	conn, err := l.connect(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, errClosed) {
		err = l.folder.explain(err)
		l.warn(err.Error())
	}
	return conn, err
}

func (l *link) connect(ctx context.Context) (net.Conn, error) {
	for ctx.Err() == nil {
		if l.closed.Load() {
			return nil, errClosed
		}
		if conn := l.reachHost(ctx); conn != nil {
			return conn, nil
		}
		started, err := l.takeOver()
		if err != nil {
			return nil, err
		}
		if !started {
			runs.Sleep(ctx, retryEvery)
		}
	}
	return nil, ctx.Err()
}

func (l *link) reachHost(ctx context.Context) net.Conn {
	n, ok := l.folder.notices().Find(presence.Host)
	if !ok {
		return nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", n.Address())
	if err != nil {
		return nil
	}
	// A host that is still there after the dial held the port all through it.
	if !n.Live() {
		_ = conn.Close()
		return nil
	}
	return conn
}

// checkHost fails if the host can never let this process in. It closes conn.
func (l *link) checkHost(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	err := tls.Client(conn, l.credential.ClientTLS()).HandshakeContext(ctx)
	n, _ := l.folder.notices().Find(presence.Host)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain {
		return fmt.Errorf("process %d hosts its server with an older planward, which accepts connections from every account on this machine: stop that command, and start it again with this planward", n.PID)
	}
	if _, other := errors.AsType[*tls.CertificateVerificationError](err); other {
		return fmt.Errorf("process %d hosts its server with a credential that is no longer in the folder: stop that command, and start it again", n.PID)
	}
	return nil
}

// takeOver starts the server in this process, unless some process has it.
func (l *link) takeOver() (started bool, err error) {
	if !l.mu.TryLock() {
		return false, nil
	}
	defer l.mu.Unlock()
	if l.host != nil || l.closed.Load() {
		return false, nil
	}
	if locked, err := l.lock.TryLock(); err != nil || !locked {
		return false, err
	}
	if l.host, err = startHost(l.folder, l.credential, l.logger, l.warn, l.stopIfHost); err != nil {
		_ = l.lock.Unlock()
		return false, err
	}
	return true, nil
}

// stopIfHost stops h if it is still the host. The next dial starts a new one.
func (l *link) stopIfHost(h *host) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.host == h {
		_ = l.stopHosting()
	}
}

// restart replaces the server if this process hosts it.
func (l *link) restart() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.stopHosting()
}

func (l *link) close() error {
	l.closed.Store(true)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stopHosting()
}

func (l *link) stopHosting() error {
	if l.host == nil {
		return nil
	}
	err := l.host.stop()
	l.host = nil
	return errors.Join(err, l.lock.Unlock())
}

func (l *link) describeHost() string {
	if l.lock.Locked() {
		return fmt.Sprintf("the server of %s, which is starting in this process; the machine may be busy", l.folder)
	}
	if n, ok := l.folder.notices().Find(presence.Host); ok {
		return fmt.Sprintf("process %d, which hosts the server of %s; if it is suspended, resume it or end it", n.PID, l.folder)
	}
	return fmt.Sprintf("the process that is starting the server of %s; if it is suspended, resume it or end it", l.folder)
}
