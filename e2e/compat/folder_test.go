package compat

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/workflows"
)

func eachRelease(t *testing.T, test func(t *testing.T, dir string)) {
	t.Parallel()
	releases := must(filepath.Glob(filepath.Join("testdata", "releases", "*")))
	if len(releases) == 0 {
		t.Fatal("no release is recorded")
	}
	for _, dir := range releases {
		t.Run(filepath.Base(dir), func(t *testing.T) { test(t, must(filepath.Abs(dir))) })
	}
}

func unpack(t *testing.T, release, name string) *world {
	w := newWorld(t)
	archive := must(zip.OpenReader(filepath.Join(release, name)))
	defer archive.Close()
	if err := os.CopyFS(w.dir, archive); err != nil {
		t.Fatal(err)
	}
	return w
}

// lost returns the places where now lacks or differs from what was. It may have more keys.
func lost(path string, was, now any) (places []string) {
	switch was := was.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for key, value := range was {
			// A schedule's next time moves on.
			if key != "next_run" {
				places = append(places, lost(path+"."+key, value, now[key])...)
			}
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(was) {
			return []string{fmt.Sprintf("%s has %d elements, and had %d", path, len(now), len(was))}
		}
		for i := range was {
			places = append(places, lost(fmt.Sprintf("%s[%d]", path, i), was[i], now[i])...)
		}
	default:
		if was != now {
			return []string{fmt.Sprintf("%s is %v, and was %v", path, now, was)}
		}
	}
	return places
}

func TestReleasedFolderOpensWholeAndItsRunsGoOn(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		w := unpack(t, release, "project.zip")
		var answers map[string]any
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(release, "answers.json"))), &answers); err != nil {
			t.Fatal(err)
		}
		for line, was := range answers {
			var now any
			if err := json.Unmarshal([]byte(w.run(0, append(strings.Fields(line), "--json")...)), &now); err != nil {
				t.Fatal(err)
			}
			for _, place := range lost("", was, now) {
				t.Errorf("%s: %s", line, place)
			}
		}
		w.run(0, "schedule", "delete", "yearly")
		if result := w.run(0, "show", "done", "--result", "big"); strings.Count(result, "x") < largeBytes {
			t.Errorf("the large result has %d bytes", len(result))
		}

		w.run(0, "approve", "replanned", "--version", "2")
		w.wantWrites("charge replanned")
		w.run(0, "approve", "child", "--version", "2")
		w.wantWrites("charge child")
		w.run(5, "resume", "partial")
		for _, id := range []string{"asking", "partial"} {
			var status workflows.Status
			if err := json.Unmarshal([]byte(w.run(0, "show", id, "--json")), &status); err != nil || len(status.Questions) != 1 {
				t.Fatalf("%s has the questions %v (%v)", id, status.Questions, err)
			}
			w.run(0, "answer", id, status.Questions[0].ID, "yes")
			w.wantWrites("charge " + id + "-second")
		}
		w.run(0, "undo", "done", "--yes")
		w.wantWrites("refund done")
		w.run(0, "apply", "saved.yaml", "--var", "who=again", "--yes")
		w.wantWrites("charge again")
		w.run(0, append([]string{"approve", "sealed", "--version", "1"}, sealed...)...)
		w.wantWrites("charge sealed")
		for _, id := range []string{"done", "replanned", "child", "partial"} {
			w.run(0, "audit", id)
		}
	})
}

func TestReleasedBackupIsRestored(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		w := unpack(t, release, "project.zip")
		w.run(0, "restore", filepath.Join(release, "backup.tar.gz"), "--data-dir", "restored")
		if result := w.run(0, "show", "done", "--result", "big", "--data-dir", "restored"); strings.Count(result, "x") < largeBytes {
			t.Errorf("the large result has %d bytes", len(result))
		}
	})
}
