// Package presence lets the processes that share a data folder tell each other
// what they serve, by files that count only while their writer lives.
package presence

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Dir is the folder of a data folder that holds the notices.
const Dir = "run"

const (
	// Host has the frontend's port, and API the port that serve forwards to it.
	Host = "host"
	API  = "api"
	// Web has Temporal Web's port. Codec has it too, if payloads are decoded there.
	Web   = "web"
	Codec = "codec"
	// Worker has no port. It is posted by a process that stays to work on any run.
	Worker = "worker"
)

// A Notice is an empty file with a name that is never used again,
// KIND.PORT.PID.ID. It counts only while its writer keeps it locked. The lock
// ends with the process, so a file left by a crash cannot lead to whoever has
// the port now.
type Notice struct {
	Kind, ID  string
	Port, PID int
	path      string
}

func (n Notice) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(n.Port)) }

// Live reports whether the writer still holds the notice.
func (n Notice) Live() bool {
	probe := flock.New(n.path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return err == nil && !free
}

// Renew shows that the writer is running, which its lock does not: a suspended process keeps that.
func (n Notice) Renew() error { return os.Chtimes(n.path, time.Time{}, time.Now()) }

// RenewedWithin reports whether the notice was posted or renewed in the last d.
func (n Notice) RenewedWithin(d time.Duration) bool {
	info, err := os.Stat(n.path)
	return err == nil && time.Since(info.ModTime()) < d
}

// A Board is the path of a data folder, as the place of its notices.
type Board string

// Post writes a notice, and returns it with the function that takes it down.
func (b Board) Post(kind string, port int) (_ Notice, remove func(), err error) {
	n := Notice{Kind: kind, ID: rand.Text(), Port: port, PID: os.Getpid()}
	n.path = filepath.Join(string(b), Dir, fmt.Sprintf("%s.%d.%d.%s", n.Kind, n.Port, n.PID, n.ID))
	lock := flock.New(n.path)
	if err := lock.Lock(); err != nil {
		return Notice{}, nil, err
	}
	return n, func() {
		_ = lock.Unlock()
		_ = os.Remove(n.path)
	}, nil
}

// Live returns the notices of a kind that count.
func (b Board) Live(kind string) []Notice {
	var live []Notice
	for _, n := range b.all() {
		if n.Kind == kind && n.Live() {
			live = append(live, n)
		}
	}
	return live
}

// Find returns the first notice of a kind that counts.
func (b Board) Find(kind string) (Notice, bool) {
	if live := b.Live(kind); len(live) > 0 {
		return live[0], true
	}
	return Notice{}, false
}

func (b Board) all() []Notice {
	dir := filepath.Join(string(b), Dir)
	entries, _ := os.ReadDir(dir)
	var found []Notice
	for _, e := range entries {
		parts := strings.Split(e.Name(), ".")
		if len(parts) != 4 {
			continue
		}
		port, portErr := strconv.Atoi(parts[1])
		pid, pidErr := strconv.Atoi(parts[2])
		if portErr == nil && pidErr == nil {
			found = append(found, Notice{Kind: parts[0], ID: parts[3], Port: port, PID: pid, path: filepath.Join(dir, e.Name())})
		}
	}
	return found
}

// Sweep removes the notices of processes that died. Only the host calls it, so
// no host's notice is being posted; a recent one of another kind may be.
func (b Board) Sweep() {
	for _, n := range b.all() {
		if (n.Kind == Host || !n.RenewedWithin(time.Hour)) && !n.Live() {
			_ = os.Remove(n.path)
		}
	}
}
