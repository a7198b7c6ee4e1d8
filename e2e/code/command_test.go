package code

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

// command runs planward on its embedded server, with the rig's config and model.
func (w *world) command(exit int, args ...string) string {
	w.t.Helper()
	stdout, stderr, got := testbed.Run(w.t, w.Dir, args...)
	if got != exit {
		w.t.Fatalf("%q exited %d, want %d:\n%s%s", args, got, exit, stdout, stderr)
	}
	return stdout + stderr
}

func TestCodeIsApprovedLaterEditedAndUndone(t *testing.T) {
	const odd = "len(`${x} $${y}\x1b[2J`)"
	w := scriptedWorld(t, rig.Script{"plan": {change(returns("One", odd))}})
	shown := w.command(5, "code", "Change One.", "--dir", w.repo, "--id", "one")
	wantIn(t, shown, "modify  calc.go", "│ -func One() int { return 1 }", "│ +func One() int { return len(`${x} $${y}\\u001b[2J`) }")
	w.wantFiles(calculator)

	file := filepath.Join(w.Dir, "mine.yaml")
	w.command(0, "show", "one", "--plan", "-o", file)
	saved, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(saved), "return len", "return 1 + len", 1)), 0o666))
	w.command(5, "edit", "one", file)
	w.command(0, "approve", "one", "--version", "2")
	w.wantFiles(edited("return 1 ", "return 1 + "+odd+" "))
	w.command(0, "undo", "one", "--yes")
	w.wantFiles(calculator)
}

func TestPlanLintAndApply(t *testing.T) {
	w := scriptedWorld(t, rig.Script{
		"plan":   {rig.Plan("{open: true, steps: [{id: look, tool: code_symbol, args: {symbol: One}}]}")},
		"extend": {change(returns("One", "10"))},
	})
	testbed.Serve(t, w.Dir)
	under := func(exit int, args ...string) string {
		t.Helper()
		return w.command(exit, append(args, "--preset", "code", "--dir", w.repo)...)
	}
	wantIn(t, under(0, "plan", "Change One.", "-o", "one.yaml"), "apply one.yaml --preset code --dir")
	wantIn(t, under(0, "lint", "one.yaml"), "one.yaml: ok, 2 steps")

	w.write("calc.go", edited("return 1 ", "return 7 ")["calc.go"])
	wantIn(t, under(2, "apply", "one.yaml", "--yes"), "one.yaml:", "stale file: One in calc.go")
	w.write("calc.go", calculator["calc.go"])
	under(0, "apply", "one.yaml", "--yes")
	w.wantFiles(edited("return 1 ", "return 10 "))

	wantIn(t, w.command(2, "lint", "one.yaml", "--dir", w.repo), "add --preset code")
	wantIn(t, w.command(2, "code", "Change One.", "--dir", filepath.Join(w.repo, "nowhere")), "is not a folder")
}

func TestTheDemo(t *testing.T) {
	stdout, stderr, exit := testbed.Run(t, t.TempDir(), "demo", "ratelimit", "--undo")
	if exit != 0 {
		t.Fatalf("exit %d:\n%s", exit, stderr)
	}
	wantIn(t, stdout, "60 requests a minute per client")
	wantIn(t, stderr, "replies are scripted", "Is the limit per client, or per endpoint?",
		"config.yaml is not in the file map", "holds the placeholder", "main has no step", "uses Rate before step rate_type",
		"+func TestRateLimit", "Created middleware/ratelimit.go.", "Deleted middleware/ratelimit.go.")
}
