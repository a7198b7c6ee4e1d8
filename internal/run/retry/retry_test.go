package retry

import (
	"testing"
	"time"
)

func TestEachKindOfFailureHasItsOwnLimit(t *testing.T) {
	var c Counter
	for _, kind := range []struct {
		name     string
		fail     func() (time.Duration, bool)
		attempts int
		waited   time.Duration
	}{
		{"throttled", func() (time.Duration, bool) { return c.Next(false, true, time.Second) }, 100, 99 * time.Second},
		{"failed", func() (time.Duration, bool) { return c.Next(false, false, 0) }, 5, 7500 * time.Millisecond},
		{"lost", func() (time.Duration, bool) { return c.Next(true, false, 0) }, 10, 0},
		{"conflict", func() (time.Duration, bool) { return c.Conflict(0) }, 12, 181500 * time.Millisecond},
	} {
		attempts, waited := 1, time.Duration(0)
		for wait, again := kind.fail(); again; wait, again = kind.fail() {
			attempts, waited = attempts+1, waited+wait
		}
		if attempts != kind.attempts || waited != kind.waited || c.OnlyThrottled() != (kind.name == "throttled") {
			t.Errorf("%s: %d attempts in %s", kind.name, attempts, waited)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for asked, want := range map[time.Duration]bool{time.Minute: true, 15 * time.Minute: true, 16 * time.Minute: false} {
		if wait, again := new(Counter).Next(false, false, asked); wait != asked || again != want {
			t.Errorf("asked to wait %s, got %s, %t", asked, wait, again)
		}
	}
}
