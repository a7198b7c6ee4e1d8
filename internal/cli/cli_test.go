package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/planward/planward/internal/cli/connection"
	"github.com/planward/planward/internal/cli/console"
	"github.com/planward/planward/internal/cli/exit"
)

func TestCommandsThatNeedNoServer(t *testing.T) {
	const goodPlan = "steps:\n  - {id: sum, value: 1 + 1}\n"
	for _, c := range []struct {
		name, args, stdin string
		code              int
		// Each stream must hold its text, or be empty if it has none.
		stdout, stderr string
	}{
		{name: "a good plan", args: "lint -", stdin: goodPlan, stdout: "stdin: ok, 1 step"},
		{name: "findings as JSON", args: "lint - --json", stdin: goodPlan, stdout: "[]"},
		{name: "an unknown tool", args: "lint -", stdin: "steps: [{id: a, tool: nope}]", code: exit.BadUsage, stderr: `unknown tool "nope"`},
		{name: "a first config", args: "init", stdout: "Wrote planward.yaml"},
		{name: "no runs", args: "list --json", stdout: "[]"},
		{name: "no schedules", args: "schedule list --json", stdout: "[]"},
		{name: "the graph of no run", args: "show nope --graph", code: exit.BadUsage, stderr: "there is no run nope"},
		{name: "a graph as JSON", args: "show nope --graph --json", code: exit.BadUsage, stderr: "--graph prints Mermaid"},
		{name: "CSV of no change set", args: "show nope --csv", code: exit.BadUsage, stderr: "it needs --changes"},
		{name: "changes in two forms", args: "show nope --changes --csv --json", code: exit.BadUsage, stderr: "does not go with --json"},
		{name: "the changes of a version", args: "show nope --changes --version 1", code: exit.BadUsage, stderr: "goes only with --json or --csv"},
		{name: "a backup of nothing", args: "backup runs.tar.gz", code: exit.BadUsage, stderr: "error:"},
		{name: "a bad flag", args: "lint --nope", code: exit.BadUsage, stderr: "See 'planward lint --help'."},
		{name: "a missing argument", args: "lint", code: exit.BadUsage, stderr: "FILE is missing"},
		{name: "help", args: "help lint", stdout: "planward lint FILE"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			for _, entry := range os.Environ() {
				name, _, _ := strings.Cut(entry, "=")
				if prefix, _, _ := strings.Cut(name, "_"); prefix == "TEMPORAL" || prefix == "PLANWARD" || prefix == "OPENAI" {
					t.Setenv(name, "")
				}
			}
			var stdout, stderr strings.Builder
			planward := program{name: "planward", commands: allCommands, openServer: func(context.Context, connection.ServerOptions) (connection.Server, error) {
				return nil, errors.New("this command needs no server")
			}}
			code := planward.run(t.Context(), console.New(strings.NewReader(c.stdin), &stdout, &stderr), strings.Fields("planward "+c.args))
			holds := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
			if code != c.code || !holds(stdout.String(), c.stdout) || !holds(stderr.String(), c.stderr) {
				t.Errorf("exit %d, stdout %q, stderr %q\nwant %d, %q, %q", code, &stdout, &stderr, c.code, c.stdout, c.stderr)
			}
		})
	}
}
