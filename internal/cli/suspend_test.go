package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

func TestASuspendedCommandDoesNotSendTheWriteThatItHeld(t *testing.T) {
	t.Parallel()
	b := openBank(t, 4)
	records := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"payments": %d}`, b.count("test"))
	}))
	t.Cleanup(records.Close)
	// The rate limit keeps each write in the worker's hands for most of a second.
	b.configure(`
tools:
  count: {effect: read, http: {url: "` + records.URL + `"}}
  pay:
    http: {url: BANK/test}
    rate_limit: 1/s
    reconcile: {tool: count, done_if: result.payments > args.n, settles_within: 1s}`)
	testbed.Serve(t, b.dir, "--task-queue", "elsewhere")
	sleeper := start(t, b.dir, "apply", "pay.yaml", "--id", "r", "--yes")
	rig.Until(t, "two payments", func() bool { return b.count("test") >= 2 })
	time.Sleep(500 * time.Millisecond)
	sleeper.Suspend()
	wantExit(t, start(t, b.dir, "resume", "r"), 0)

	sleeper.Continue()
	wantExit(t, sleeper, 0)
	b.want(map[string]int{"test": 4})
	wantExit(t, start(t, b.dir, "audit", "r"), 0)
}
