package throttle

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// RetryAfter returns the wait that a response's Retry-After header asks for, as
// seconds or as a date, up to limit. It is zero if there is none that can be read.
func RetryAfter(header http.Header, limit time.Duration) time.Duration {
	value := header.Get("Retry-After")
	at, err := http.ParseTime(strings.TrimSpace(value))
	if err != nil {
		return ParseWait(value, time.Second, limit)
	}
	// The server's own clock is the one that the date refers to.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(at.Sub(now), 0), limit)
}

// ParseWait reads a number of units, up to limit. It is zero for any text but a positive number.
func ParseWait(text string, unit, limit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(limit)))
	}
	return 0
}
