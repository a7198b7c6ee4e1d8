// Package throttle spaces out the calls that one worker makes to a model or a tool.
package throttle

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// maxHold is the longest that a call waits in its activity. A longer wait is the
	// workflow's, on a durable timer: a write that is lost with a waiting activity
	// would be in doubt, and its require would have gone stale.
	maxHold = time.Second
	// maxQueue is the furthest ahead that a turn is promised.
	maxQueue = 10 * time.Minute
	// groupLife is how long a group may take between two of its calls.
	groupLife = time.Minute
)

// A Rate is so many calls in a period, written as "10/s", "60/m" or "5/10s". The
// zero Rate is no limit.
type Rate string

var periods = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour,
}

// gap returns the time between two calls, or 0 if r is no rate.
func (r Rate) gap() time.Duration {
	count, unit, _ := strings.Cut(string(r), "/")
	period, known := periods[unit]
	if !known {
		period, _ = time.ParseDuration(unit)
	}
	calls, err := strconv.ParseUint(count, 10, 31)
	if err != nil || calls == 0 || period <= 0 {
		return 0
	}
	return max(period/time.Duration(calls), 1)
}

func (r *Rate) UnmarshalText(text []byte) error {
	*r = Rate(strings.ReplaceAll(strings.ToLower(string(text)), " ", ""))
	switch gap := r.gap(); {
	case gap == 0:
		return fmt.Errorf("%.40q is not a rate: write a number of calls and a period, such as 10/s, 60/m or 1000/h", text)
	case gap > maxQueue:
		return fmt.Errorf("%.40q is slower than a run can wait for: allow at least 6/h", text)
	}
	return nil
}

// A Limiter lets calls go evenly, with no bursts. A nil Limiter lets all go.
type Limiter struct {
	rate Rate
	gap  time.Duration

	mu sync.Mutex
	// free is when the next call may go, and promised is the latest turn that a
	// caller was told to come back for.
	free, promised time.Time
	// groups holds when each group that has more to come last made a call.
	groups map[string]time.Time
}

// New returns a limiter, or nil for the zero Rate.
func New(r Rate) *Limiter {
	if r.gap() == 0 {
		return nil
	}
	return &Limiter{rate: r, gap: r.gap(), groups: map[string]time.Time{}}
}

// Held says that a call was not made, and when it should be tried again.
type Held struct {
	Rate       Rate
	RetryAfter time.Duration
}

func (h *Held) Error() string { return "held back by this worker's rate_limit of " + string(h.Rate) }

// A Call asks for a turn.
type Call struct {
	// Retry marks a call that was held back or failed before. It goes before those that are new.
	Retry bool
	// Group names calls that are of use only together, such as a write and the reads of its
	// require. Once the first is admitted so are the rest, and other callers wait longer.
	Group     string
	EndsGroup bool
}

// Admit returns nil when a call may go, which may take a moment.
func (l *Limiter) Admit(ctx context.Context, call Call) *Held {
	if l == nil {
		return nil
	}
	wait, admitted := l.take(time.Now(), call)
	if admitted {
		select {
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
		}
	}
	return &Held{Rate: l.rate, RetryAfter: wait}
}

// take gives a call the next turn if that is near. Otherwise it only promises a
// later one, since the caller may come back to another worker, or never.
func (l *Limiter) take(now time.Time, call Call) (wait time.Duration, admitted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wait = max(0, l.free.Sub(now))
	maps.DeleteFunc(l.groups, func(_ string, last time.Time) bool { return now.Sub(last) > groupLife })
	_, follows := l.groups[call.Group]
	if follows || wait <= maxHold && (call.Retry || !l.promised.After(now)) {
		l.free = now.Add(wait + l.gap)
		if delete(l.groups, call.Group); call.Group != "" && !call.EndsGroup {
			l.groups[call.Group] = now
		}
		return min(wait, maxHold), true
	}
	if l.promised.After(now) {
		wait = max(wait, min(l.promised.Sub(now)+l.gap, maxQueue))
	}
	l.promised = now.Add(wait)
	return wait, false
}
