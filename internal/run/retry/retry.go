// Package retry decides whether a call that failed gets another attempt, and when. It is pure.
package retry

import "time"

const (
	// Each kind of failure has its own limit. maxFailed is for errors that the tool or the model returned.
	maxFailed = 5
	// MaxLost bounds the attempts that are lost with their worker.
	MaxLost      = 10
	maxThrottled = 100
	// maxConflicts gives a service three minutes to finish a write that it says is still in flight.
	maxConflicts = 12

	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that a service can ask of a call in flight.
	maxRetryAfter = 15 * time.Minute
)

// A Counter counts the failed attempts at one call.
type Counter struct{ failed, lost, throttled, conflicts int }

// Next counts a failure, and returns the wait before another attempt, if there is to be one.
// A throttled attempt was held back by the worker's own rate limit.
func (c *Counter) Next(lost, throttled bool, retryAfter time.Duration) (wait time.Duration, again bool) {
	switch {
	case throttled:
		c.throttled++
		return retryAfter, c.throttled < maxThrottled
	case lost:
		c.lost++
		return 0, c.lost < MaxLost
	}
	return backOff(&c.failed, maxFailed, retryAfter)
}

// Conflict is like Next, for a write that was sent again while the service was still handling it.
func (c *Counter) Conflict(retryAfter time.Duration) (wait time.Duration, again bool) {
	return backOff(&c.conflicts, maxConflicts, retryAfter)
}

// OnlyThrottled reports whether no attempt has left the worker so far.
func (c *Counter) OnlyThrottled() bool { return c.failed+c.lost+c.conflicts == 0 }

func backOff(count *int, limit int, retryAfter time.Duration) (time.Duration, bool) {
	wait := min(firstBackoff<<*count, maxBackoff)
	*count++
	return max(wait, retryAfter), *count < limit && retryAfter <= maxRetryAfter
}
