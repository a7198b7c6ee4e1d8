package tooltest_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
)

func TestRealGitServer(t *testing.T) {
	testbed.Need(t, "mcp-server-git")
	repo := t.TempDir()
	git := func(args ...string) string {
		t.Helper()
		out, err := exec.Command(testbed.Need(t, "git"), append([]string{"-C", repo}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %v: %v: %s", args, err, out)
		}
		return string(out)
	}
	git("init")
	git("config", "user.name", "ops")
	git("config", "user.email", "ops@example.com")
	git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
	if err := os.WriteFile(filepath.Join(repo, "notes.md"), []byte("notes\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	box := open(t, fmt.Sprintf(`
mcp:
  repo:
    command: mcp-server-git
    start_timeout: 5m
    timeout: 2m
    tools:
      git_status: {effect: read, fixed: &repo {repo_path: %q}}
      git_add: {fixed: *repo}
      git_commit: {fixed: *repo}
`, repo))
	commit, write := pick(t, box, "repo_git_commit"), tool.WithKey(t.Context(), "key-1")
	if input := string(commit.Spec().Input); strings.Contains(input, "repo_path") || !strings.Contains(input, "message") {
		t.Errorf("input is %s", input)
	}
	if got := wantOutcome(t, t.Context(), pick(t, box, "repo_git_status"), "{}", tool.OK); !strings.Contains(got, "notes.md") {
		t.Errorf("status is %s", got)
	}
	wantOutcome(t, write, pick(t, box, "repo_git_add"), `{"files":["notes.md"]}`, tool.OK)
	wantOutcome(t, write, commit, `{"message":"Elsewhere","repo_path":"."}`, tool.Refused)
	wantOutcome(t, write, commit, `{"message":"Add notes"}`, tool.OK)
	if log := git("log", "--format=%s"); log != "Add notes\nStart\n" {
		t.Errorf("the log is %q", log)
	}
}
