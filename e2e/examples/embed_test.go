package examples

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
)

func TestEmbed(t *testing.T) {
	t.Parallel()
	address, dir := rig.New(t, rig.Options{}).Address, copyExample(t, "embed", "plan.yaml")
	cmd := exec.Command(testbed.Build(t, "./examples/embed"))
	cmd.Dir, cmd.Env = dir, testbed.Env(testbed.Variables(address)...)
	worker := testbed.Start(t, cmd)
	worker.Await("Started Worker")
	notes := func() []string {
		files, err := filepath.Glob(filepath.Join(dir, "note-*.txt"))
		must(t, err)
		return files
	}

	planward(t, dir, 5, "apply", "plan.yaml", "--id", "note", "--address", address, "--task-queue", "notes")
	if files := notes(); len(files) != 0 {
		t.Fatalf("before approval there are notes: %v", files)
	}
	stdout, _ := planward(t, dir, 0, "approve", "note", "--address", address, "--task-queue", "notes")
	files := notes()
	if len(files) != 1 || read(t, files[0]) != "The deploy is finished.\n" || !strings.Contains(stdout, filepath.Base(files[0])) {
		t.Errorf("the notes are %v, and the answer is %s", files, stdout)
	}
	if exit := worker.Stop(); exit != 0 {
		t.Errorf("the worker exits with %d: %s", exit, worker.Stderr())
	}
}
