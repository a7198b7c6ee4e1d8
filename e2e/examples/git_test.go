package examples

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestGitServer(t *testing.T) {
	t.Parallel()
	testbed.Need(t, "mcp-server-git")
	program, repo := testbed.Need(t, "git"), t.TempDir()
	git := func(args ...string) string { return output(t, repo, program, args...) }
	git("init")
	git("config", "user.name", "ops")
	git("config", "user.email", "ops@example.com")
	git("commit", "--allow-empty", "--no-gpg-sign", "-m", "Start")
	for _, file := range []string{"notes.md", "draft.md"} {
		must(t, os.WriteFile(filepath.Join(repo, file), []byte(file), 0o600))
	}
	r := rig.New(t, rig.Options{
		Config: fmt.Sprintf(`
			review: never
			mcp:
			  repo:
			    command: mcp-server-git
			    args: [--repository, %[1]q]
			    start_timeout: 3m
			    timeout: 2m
			    include: [git_status, git_add, git_commit]
			    tools:
			      git_status: {effect: read, fixed: {repo_path: %[1]q}}
			      git_add: {fixed: {repo_path: %[1]q}}
			      git_commit: {fixed: {repo_path: %[1]q}}`, repo),
		Model: rig.Script{"plan": {rig.Plan(`
			claims: [{id: committed, text: The notes are committed}]
			steps:
			  - {id: status, tool: repo_git_status, expect: 'result.text.contains("notes.md")'}
			  - {id: add, tool: repo_git_add, args: {files: [notes.md]}}
			  - {id: commit, tool: repo_git_commit, args: {message: Add the notes}, supports: [committed]}
			answer: ${commit.text}`)}}.Model(),
	})
	want := func(log, status string) {
		t.Helper()
		if gotLog, gotStatus := git("log", "--format=%s"), git("status", "--porcelain"); gotLog != log || gotStatus != status {
			t.Fatalf("git has the log %q and the status %q, want %q and %q", gotLog, gotStatus, log, status)
		}
	}

	run := r.Start("Commit the notes.")
	if s := run.Gate(1); !strings.Contains(string(rig.Step(s, "status").Result), "draft.md") {
		t.Errorf("the approver should see git's status: %s", rig.Show(s))
	}
	want("Start\n", "?? draft.md\n?? notes.md\n")
	run.Approve(1)
	s := run.End(workflows.Completed)
	want("Add the notes\nStart\n", "?? draft.md\n")
	if head := strings.TrimSpace(git("rev-parse", "HEAD")); !strings.Contains(s.Answer, head) {
		t.Errorf("the answer %q should name the commit %s", s.Answer, head)
	}
}
