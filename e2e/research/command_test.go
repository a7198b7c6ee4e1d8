package research_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func wantExit(t *testing.T, want int) func(stdout, stderr string, exit int) string {
	return func(stdout, stderr string, exit int) string {
		t.Helper()
		if exit != want {
			t.Fatalf("exit %d, want %d:\n%s\n%s", exit, want, stdout, stderr)
		}
		return stdout + stderr
	}
}

func TestTheCommandSavesAReportNowOrLater(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Model: script{}.model, Roots: []string{"notes"}})
	writeFile(t, filepath.Join(r.Dir, "notes", "bridge.txt"), "The Harrow bridge is 420 metres long.\n")
	writeFile(t, filepath.Join(r.Dir, "notes", "tunnel.txt"), "The Wend tunnel runs for 3 kilometres.\n")

	wantText(t, wantExit(t, 0)(r.Command("research", question, "--docs", "notes", "--yes", "-o", "now.md")), "Saved now.md")
	wantText(t, readFile(t, filepath.Join(r.Dir, "now.md")), "420 metres long. [1]", "bridge.txt", "your documents: docs")

	id := r.NewID()
	wantText(t, wantExit(t, 5)(r.Command("research", question, "--docs", "notes", "--id", id, "-o", "later.html")),
		"How long is the tunnel?", "research --from "+id+" -o later.html")
	wantText(t, wantExit(t, 2)(r.Command("research", "--from", id)), "has no report: it is awaiting_approval")
	wantText(t, wantExit(t, 0)(r.Command("approve", id)), "# Crossings")
	wantText(t, wantExit(t, 0)(r.Command("research", "--from", id)), "# Crossings")
	wantExit(t, 0)(r.Command("research", "--from", id, "-o", "later.html"))
	wantText(t, readFile(t, filepath.Join(r.Dir, "later.html")), "<!doctype html>", "<q>The Wend tunnel runs for 3 kilometres.</q>")
}

func TestTheCommandRefusesBadUsage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "planward.yaml"), "models: {default: {base_url: 'http://127.0.0.1:1/v1', name: scripted}}\n")
	writeFile(t, filepath.Join(dir, "wiki.yaml"), "sources: {wiki: {path: docs}}\n")
	writeFile(t, filepath.Join(dir, "docs", "terms.md"), "Notice is 30 days.\n")
	if err := os.MkdirAll(filepath.Join(dir, "empty", "inner"), 0o755); err != nil {
		t.Fatal(err)
	}
	for args, want := range map[string]string{
		"":                            "give either a QUESTION",
		"why":                         "there is no source to search",
		"why --docs missing":          "give a folder or a file",
		"why --docs . --depth deep":   "use quick or thorough",
		"why --docs . --rounds 0":     "--rounds is 0",
		"why --docs . -o report.pdf":  ".md or .html",
		"why --docs . -o no/r.md":     "there is no folder no",
		"why --docs . --review never": "use --reflective",
		"--from x --yes":              "does not go with --yes",

		"why --docs empty":                          "holds no file",
		"why --docs docs -o docs/terms.md":          "which is in --docs",
		"why --docs docs/terms.md -o docs/terms.md": "which is in --docs",
		"why --config wiki.yaml -o docs/terms.md":   "which is in the source wiki",
	} {
		wantText(t, wantExit(t, 2)(testbed.Run(t, dir, append([]string{"research"}, strings.Fields(args)...)...)), want)
	}
}

func TestSectionsRunTogether(t *testing.T) {
	queries := rig.NewLatch(t)
	r := start(t, crossings(), script{"query": func(scripted.Request) any {
		queries.Wait()
		return nil
	}})
	run := r.Start(bare(`, "auto_approve": true`))
	rig.Until(t, "both sections to ask for queries at once", func() bool { return r.Peak() >= 2 })
	queries.Open()
	run.End(workflows.Completed)
}

func TestDemoFilms(t *testing.T) {
	t.Parallel()
	stdout, stderr, exit := testbed.Run(t, t.TempDir(), "demo", "films", "--json")
	wantText(t, wantExit(t, 3)(stdout, stderr, exit), "scripted")
	var s workflows.Status
	if err := json.Unmarshal([]byte(stdout), &s); err != nil {
		t.Fatal(err)
	}
	var steps []string
	for _, step := range s.Steps {
		steps = append(steps, step.ID+" "+string(step.Status))
	}
	want := []string{"look_1 done", "look_2 done", "s1_artificial_intelligence done", "s2_memory_loss unexpected", "s2_memory_loss_again done", "report done"}
	if !slices.Equal(steps, want) || !slices.Equal(s.Gaps, []string{"No connected source can answer: Where does it stream tonight?"}) {
		t.Errorf("steps = %q, gaps = %q", steps, s.Gaps)
	}
	// The quotes come from the ends of the two records, and the near miss is not cited.
	wantText(t, s.Answer, "Choose The Quiet Tenant", "there is no action at all.”", "every question is answered.”", "1 repaired")
	wantNone(t, s.Answer, "Dead Loss", "300 of")
}
