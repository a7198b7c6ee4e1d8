package examples

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/workflows"
)

func TestTypeScript(t *testing.T) {
	t.Parallel()
	npm, modules := testbed.Need(t, "npm"), example(t, "typescript/node_modules")
	if _, err := os.Stat(modules); err != nil {
		missing(t, "npm ci has not been run in examples/typescript")
	}
	dir := copyExample(t, "typescript", "package.json", "tsconfig.json", "server.ts", "planward.yaml", "plan.yaml")
	must(t, os.Symlink(modules, filepath.Join(dir, "node_modules")))
	output(t, dir, npm, "run", "build", "--no-update-notifier")
	wantComments := func(want int) {
		t.Helper()
		if data, _ := os.ReadFile(filepath.Join(dir, "comments.jsonl")); strings.Count(string(data), "\n") != want {
			t.Fatalf("there should be %d comments:\n%s", want, data)
		}
	}
	command := func(exit int, answer string, args ...string) workflows.Status {
		t.Helper()
		stdout, _ := planward(t, dir, exit, append(args, "--json")...)
		wantValid(t, "status", []byte(stdout))
		s := decode[workflows.Status](t, stdout)
		if s.Answer != answer {
			t.Errorf("after %v the answer is %q, want %q", args, s.Answer, answer)
		}
		return s
	}

	if changes := command(5, "", "apply", "plan.yaml", "--id", "tickets").Changes; changes.Count != 2 {
		t.Errorf("the gate shows %d comments, want 2", changes.Count)
	}
	wantComments(0)
	command(0, "Acknowledged 2 tickets.", "approve", "tickets")
	wantComments(2)
	command(0, "Acknowledged 0 tickets.", "apply", "plan.yaml", "--yes")
	wantComments(2)

	c, err := config.Load(filepath.Join(dir, "planward.yaml"))
	must(t, err)
	box, err := toolbox.OpenIn(t.Context(), c, t.TempDir(), nil, zap.NewNop())
	must(t, err)
	defer box.Close()
	if box.Catalog()["desk_list_tickets"].Writes() {
		t.Error("the server's hint should make list_tickets a read")
	}
	comment, _ := box.Tool("desk_add_comment")
	for _, key := range []string{"key-1", "key-1", "key-2"} {
		_, err := comment.Call(tool.WithKey(t.Context(), key), json.RawMessage(`{"ticket": 1, "text": "Fixed."}`))
		must(t, err)
	}
	if _, err := comment.Call(tool.WithKey(t.Context(), "key-3"), json.RawMessage(`{"ticket": 9, "text": "Fixed."}`)); err == nil || !strings.Contains(err.Error(), "no ticket 9") {
		t.Errorf("a comment on an unknown ticket gives %v", err)
	}
	wantComments(4)
}

func TestTheLockFileNamesNoRegistry(t *testing.T) {
	if strings.Contains(read(t, example(t, "typescript/package-lock.json")), `"resolved"`) {
		t.Error("package-lock.json has download addresses: run npm install in its folder, whose .npmrc leaves them out")
	}
}
