// Package lease keeps a worker from sending a write that its run has stopped waiting for.
//
// A worker can be suspended while it holds a write. Temporal then times the attempt
// out, and the run may send the write elsewhere. So an attempt may send only for a
// short time after Temporal has confirmed that it is still awaited, and each tool
// source checks that as its bytes go out.
package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Term is how long one confirmation lasts. It is half of the least time after which
// Temporal gives up on a silent attempt, so a lease has ended well before that.
const Term = 4 * time.Second

var ErrEnded = errors.New("this attempt's lease has ended, so the worker may no longer send the call")

// A Lease is one attempt's permission to send.
type Lease struct {
	confirm  func(context.Context) error
	deadline time.Time
	now      func() time.Time
	released atomic.Bool

	mu   sync.Mutex
	ends time.Time
}

// New returns a lease that has yet to be confirmed. confirm must fail unless the run still
// waits for the attempt. deadline is when the run gives up on it in any case.
func New(confirm func(context.Context) error, deadline time.Time) *Lease {
	return &Lease{confirm: confirm, deadline: deadline, now: time.Now}
}

// Release ends the lease, so that nothing that the attempt left running can send.
func (l *Lease) Release() { l.released.Store(true) }

type contextKey struct{}

// With attaches a lease to a call. A nil lease takes it off.
func With(ctx context.Context, l *Lease) context.Context {
	return context.WithValue(ctx, contextKey{}, l)
}

// Check returns nil if the call may send at this moment. It renews a lease that has
// run out, if it can. A call with no lease, such as a read, may always send.
func Check(ctx context.Context) error {
	l, _ := ctx.Value(contextKey{}).(*Lease)
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		now := l.now()
		switch {
		case l.released.Load() || !before(now.Add(Term), l.deadline):
			return ErrEnded
		case before(now, l.ends):
			return nil
		}
		if err := l.confirm(ctx); err != nil {
			return fmt.Errorf("%w: %w", ErrEnded, err)
		}
		// The term counts from the asking, since the worker may be suspended before it reads the reply.
		l.ends = now.Add(Term)
	}
}

// before asks both clocks. The monotonic one stands still while a machine sleeps, and
// the wall clock can be set back.
func before(a, b time.Time) bool { return a.Before(b) && a.Round(0).Before(b.Round(0)) }
