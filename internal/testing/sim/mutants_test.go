package sim

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var runMutants = flag.Bool("sim.mutants", false, "break the workflow in several ways, and check that the simulation notices")

// A mutant is the workflow with one piece of its text replaced.
type mutant struct {
	name, file string
	old, new   string
	// want are breaches that the simulation must report.
	want []string
}

var mutants = []mutant{
	{
		name: "a write needs no approval", file: "step.go",
		old:  " && s.covers(s.task.Key, s.ruled())",
		new:  "",
		want: []string{"P1 broken, a write has no approval"},
	},
	{
		name: "an approval always carries over", file: "../internal/run/gate/policy.go",
		old:  ` && c.NoCarryOver == "":`,
		new:  ":",
		want: []string{"P1 broken, a write has no approval"},
	},
	{
		name: "an approval covers calls that were not shown", file: "changes.go",
		old:  "!approval.CallsOnly && !conflict",
		new:  "!conflict",
		want: []string{"P1 broken, a write was not shown"},
	},
	{
		name: "the key changes between attempts", file: "step_write.go",
		old:  "Key: t.Write.Key, Again:",
		new:  "Key: t.Write.Key + string(rune('a'+t.Attempts)), Again:",
		want: []string{"P2 broken, a write's key is not stable", "P2 broken, a write happens twice"},
	},
	{
		name: "a retry forgets the doubt", file: "step_doubt.go",
		old:  "if hasChange(ctx, changeLastingDoubt) {",
		new:  "if false {",
		want: []string{"P2 broken, an effect is reported as not made"},
	},
	{
		name: "a lease needs no confirming", file: "../activities/lease.go",
		old:  "case err == nil:",
		new:  "case true:",
		want: []string{"P2 broken, an attempt writes after its lease"},
	},
	{
		name: "a lost write is taken as unsent", file: "errors.go",
		old:  "== nil && !trail.Sending",
		new:  "== nil",
		want: []string{"P2 broken, a write happens twice"},
	},
	{
		name: "room is not checked", file: "calls.go",
		old:  "if short == nil {",
		new:  "if true {",
		want: []string{"P4 broken, max_tool_calls is passed", "P4 broken, max_tokens is passed"},
	},
	{
		name: "room is not held", file: "../internal/run/budget/budget.go",
		old:  "total.Sub(b.Used).Sub(b.Reserved)",
		new:  "total.Sub(b.Used)",
		want: []string{"P4 broken, max_tokens is passed"},
	},
	{
		name: "gaps do not count", file: "finish.go",
		old:  "phase == Completed && len(f.Gaps) > 0",
		new:  "false",
		want: []string{"P5 broken, a completed run has gaps"},
	},
	{
		name: "the requester counts as an approver", file: "start.go",
		old:  "s.Parties.Requester = s.whoAsks(ctx, in)",
		new:  `s.Parties.Requester = Person{Name: "nobody", Proven: s.whoAsks(ctx, in).Proven}`,
		want: []string{"P7 broken, a write lacks its approvers"},
	},
	{
		name: "a worker ignores the earlier write", file: "../activities/calltool.go",
		old:  "else if claim.held {",
		new:  "else if false {",
		want: []string{"P8 broken, a write repeats another unseen"},
	},
}

func TestMutants(t *testing.T) {
	if !*runMutants && (os.Getenv("CI") != "true" || testing.Short()) {
		t.Skip("it compiles the workflow several times: pass -sim.mutants")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			// A mutant's build and its seeds mostly keep one core busy.
			t.Parallel()
			source := must(filepath.Abs(filepath.Join("..", "..", "..", "workflows", m.file)))
			text := string(must(os.ReadFile(source)))
			if n := strings.Count(text, m.old); n != 1 {
				t.Fatalf("%s holds %q %d times, not once: bring this mutant up to date", source, m.old, n)
			}
			altered, overlay := filepath.Join(t.TempDir(), filepath.Base(m.file)), filepath.Join(t.TempDir(), "overlay.json")
			check(os.WriteFile(altered, []byte(strings.Replace(text, m.old, m.new, 1)), 0o600))
			check(os.WriteFile(overlay, encode(object{"Replace": object{source: altered}}), 0o600))

			out, err := exec.CommandContext(t.Context(), "go", "test", ".", "-count=1", "-vet=off", "-overlay", overlay,
				"-run", "^TestPromises$", "-sim.seeds", "3000", "-sim.until", strings.Join(m.want, "|")).CombinedOutput()
			for _, want := range m.want {
				_, report, found := strings.Cut(string(out), want)
				if err == nil || !found {
					t.Fatalf("the simulation did not report %q:\n%s", want, out)
				}
				report, _, _ = strings.Cut(report, "\n")
				t.Logf("%s%.200s", want, report)
			}
		})
	}
}
