package cli_test

import (
	"strings"
	"testing"
)

func TestEachCommandThatStaysRunsSchedules(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"serve --port 0 --ui-port 0", "worker", "web --port 0"} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			d := servePostTool(t)
			wantExit(t, start(t, d.dir, "schedule", "two.yaml", "--cron", "@every 1s", "--yes"), 0)
			// This command hosts the server, with a worker, while several times come due.
			write(t, d.dir, "pause.yaml", "steps: [{id: pause, tool: wait, args: {duration: 4s}}]")
			wantExit(t, start(t, d.dir, "apply", "pause.yaml", "--yes"), 0)
			list := start(t, d.dir, "list")
			if wantExit(t, list, 0); strings.Contains(list.Stdout(), "two-") {
				t.Fatalf("a short command started a scheduled run:\n%s", list.Stdout())
			}
			start(t, d.dir, strings.Fields(line)...)
			d.awaitCall(t)
			wantExit(t, start(t, d.dir, "schedule", "delete", "two"), 0)
		})
	}
}
