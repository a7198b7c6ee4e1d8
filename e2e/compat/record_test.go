package compat

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
)

var release = flag.String("release", "", "write testdata/releases/`NAME`, which must not exist")

var sealed = []string{"--config", "sealed.yaml", "--data-dir", "sealed"}

// lookups are the commands whose JSON a release records, and a later one must still give.
var lookups = []string{
	"list", "lessons", "schedule list", "show done", "show replanned", "show asking", "show partial", "show child",
	"show replanned --version 1", "audit done",
}

func TestRecord(t *testing.T) {
	if *release == "" {
		t.Skip("this records a release: see the package's comment")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	out := must(filepath.Abs(filepath.Join("testdata", "releases", *release)))
	check(os.MkdirAll(filepath.Dir(out), 0o755))
	check(os.Mkdir(out, 0o755))
	w := newWorld(t)
	check(os.CopyFS(w.dir, os.DirFS(filepath.Join("testdata", "project"))))
	check(os.WriteFile(filepath.Join(w.dir, "child.json"), []byte(`{"steps": [{"id": "sub", "tool": "subplan", "args": {"goal": "Charge."}}]}`), 0o600))

	w.run(0, "apply", "pay.yaml", "--id", "done", "--var", "who=done", "--yes")
	w.run(5, "run", "Look, or else charge.", "--id", "replanned")
	w.run(5, "apply", "ask.yaml", "--id", "asking", "--var", "who=asking", "--yes")
	w.run(5, "apply", "ask.yaml", "--id", "partial", "--var", "who=partial", "--yes")
	w.run(6, "cancel", "partial")
	w.run(5, "apply", "child.json", "--id", "child")
	w.run(5, "approve", "child", "--version", "1", "--by", "ops")
	w.run(0, "schedule", "pay.yaml", "--id", "yearly", "--cron", "0 0 29 2 *", "--yes", "--by", "ops")
	w.run(5, append([]string{"apply", "pay.yaml", "--id", "sealed", "--var", "who=sealed"}, sealed...)...)
	w.run(0, "show", "done", "--plan", "-o", "saved.yaml")
	w.run(0, "backup", filepath.Join(out, "backup.tar.gz"))

	answers := map[string]json.RawMessage{}
	for _, line := range lookups {
		answers[line] = json.RawMessage(w.run(0, append(strings.Fields(line), "--json")...))
	}
	check(os.WriteFile(filepath.Join(out, "answers.json"), must(json.MarshalIndent(answers, "", " ")), 0o644))
	check(os.CopyFS(filepath.Join(out, "histories"), os.DirFS(filepath.Join(testbed.Root(t), "workflows", "testdata", "histories"))))

	waiting := newWorld(t)
	recordWaiting(waiting)
	for name, w := range map[string]*world{"project.zip": w, "waiting.zip": waiting} {
		for _, folder := range []string{".planward", "sealed"} {
			check(os.RemoveAll(filepath.Join(w.dir, folder, "run")))
		}
		file := must(os.Create(filepath.Join(out, name)))
		archive := zip.NewWriter(file)
		check(archive.AddFS(os.DirFS(w.dir)))
		check(archive.Close())
		check(file.Close())
	}
}
