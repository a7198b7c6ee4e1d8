package embedded

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The kinds of notice.
const (
	hostNotice = "host"
	webNotice  = "web"
)

// A notice is an address file: it says that a process serves a port. It is
// empty, with a name that is never used again, KIND.PORT.PID.RANDOM, and it
// counts only while its writer keeps it locked. The lock ends with the
// process, so a file left by a crash cannot lead to whoever has the port now.
type notice struct {
	path, kind string
	port, pid  int
}

func (n notice) address() string { return net.JoinHostPort(loopback, strconv.Itoa(n.port)) }

func (n notice) live() bool {
	probe := flock.New(n.path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// post writes a notice and returns the function that takes it down.
func (f folder) post(kind string, port int) (remove func(), err error) {
	path := f.path(runDir, fmt.Sprintf("%s.%d.%d.%s", kind, port, os.Getpid(), rand.Text()))
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() {
		_ = lock.Unlock()
		_ = os.Remove(path)
	}, nil
}

func (f folder) find(kind string) (notice, bool) {
	for _, n := range f.notices() {
		if n.kind == kind && n.live() {
			return n, true
		}
	}
	return notice{}, false
}

func (f folder) notices() []notice {
	entries, _ := os.ReadDir(f.path(runDir))
	var found []notice
	for _, e := range entries {
		parts := strings.Split(e.Name(), ".")
		if len(parts) != 4 {
			continue
		}
		port, portErr := strconv.Atoi(parts[1])
		pid, pidErr := strconv.Atoi(parts[2])
		if portErr == nil && pidErr == nil {
			found = append(found, notice{path: f.path(runDir, e.Name()), kind: parts[0], port: port, pid: pid})
		}
	}
	return found
}

// sweep removes the notices of processes that died. Only the host calls it, so
// no host's notice is being posted; a recent one of another kind may be.
func (f folder) sweep() {
	for _, n := range f.notices() {
		info, err := os.Stat(n.path)
		if err == nil && (n.kind == hostNotice || time.Since(info.ModTime()) > time.Hour) && !n.live() {
			_ = os.Remove(n.path)
		}
	}
}
