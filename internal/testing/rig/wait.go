package rig

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
)

// Until waits for a condition, and fails the test if it never holds.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(testbed.Patience)
	for pause := 20 * time.Millisecond; !holds(); pause = min(pause*3/2, 500*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

// A Latch holds up a tool or the model until the test opens it, or ends.
type Latch struct {
	t       testing.TB
	open    chan struct{}
	once    sync.Once
	arrived atomic.Int64
}

// NewLatch returns a closed latch.
func NewLatch(t testing.TB) *Latch { return &Latch{t: t, open: make(chan struct{})} }

// Wait blocks a handler until the latch is open, even if its caller hangs up.
func (l *Latch) Wait() { l.WaitOr(context.Background()) }

// WaitOr is like Wait, but returns false as soon as ctx ends.
func (l *Latch) WaitOr(ctx context.Context) bool {
	l.arrived.Add(1)
	select {
	case <-l.open:
	case <-l.t.Context().Done():
	case <-ctx.Done():
		return false
	}
	return true
}

// Reached waits until so many handlers have come to the latch.
func (l *Latch) Reached(n int) {
	l.t.Helper()
	Until(l.t, fmt.Sprintf("%d calls at the latch", n), func() bool { return l.arrived.Load() >= int64(n) })
}

// Open lets the handlers go on, and all later ones.
func (l *Latch) Open() { l.once.Do(func() { close(l.open) }) }
