package lease

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestCheck(t *testing.T) {
	type world struct {
		lease *Lease
		now   time.Time
		// awaited is whether the run still waits for the attempt, and reply how long it takes to say so.
		awaited bool
		reply   time.Duration
		asked   int
	}
	for name, c := range map[string]struct {
		then      func(*world)
		wantEnded bool
		wantAsked int
	}{
		"within its term":             {func(w *world) { w.now, w.awaited = w.now.Add(Term-time.Millisecond), false }, false, 1},
		"renewed after its term":      {func(w *world) { w.now = w.now.Add(Term) }, false, 2},
		"suspended and given up on":   {func(w *world) { w.now, w.awaited = w.now.Add(18*time.Second), false }, true, 2},
		"suspended before the reply":  {func(w *world) { w.now, w.reply = w.now.Add(Term), 18*time.Second }, true, 3},
		"released":                    {func(w *world) { w.lease.Release() }, true, 1},
		"too close to the time limit": {func(w *world) { w.now = w.now.Add(time.Minute - Term) }, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{now: time.Unix(1e9, 0), awaited: true}
			w.lease = New(func(context.Context) error {
				if w.asked++; !w.awaited {
					return errors.New("not found")
				}
				w.now, w.awaited = w.now.Add(w.reply), w.reply == 0
				return nil
			}, w.now.Add(time.Minute))
			w.lease.now = func() time.Time { return w.now }
			ctx := With(t.Context(), w.lease)
			if err := Check(ctx); err != nil {
				t.Fatal(err)
			}
			c.then(w)
			if err := Check(ctx); errors.Is(err, ErrEnded) != c.wantEnded || w.asked != c.wantAsked {
				t.Errorf("got %v after asking %d times, want ended: %t after %d", err, w.asked, c.wantEnded, c.wantAsked)
			}
		})
	}
}
