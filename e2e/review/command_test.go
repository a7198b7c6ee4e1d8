package review

import (
	"net/http"
	"strings"
	"testing"

	"github.com/planward/planward/internal/testbed"
)

func TestWebOnADataFolderRunsWhatIsApproved(t *testing.T) {
	t.Parallel()
	const unnamed = "token-from-the-environment"
	dir := folderWith(t, map[string]string{
		"planward.yaml": "\ufeffweb:\r\n  tokens: {support: " + token + "}\r\n",
		"plan.yaml":     "steps: [{id: ask, tool: ask_user, args: {question: Go on}}]",
	})
	command := func(token string, args ...string) *testbed.Process {
		cmd := testbed.Command(t, dir, args...)
		cmd.Env = testbed.Env("PLANWARD_WEB_TOKEN=" + token)
		return testbed.Start(t, cmd)
	}
	if short := command("hunter2", "web", "--port", "0"); short.Wait() != 2 || !strings.Contains(short.Stderr(), "PLANWARD_WEB_TOKEN: a token needs at least 16") {
		t.Errorf("a short token gives:\n%s", short.Stderr())
	}
	web := command(unnamed, "web", "--port", "0")
	address := web.Await(`Review page: +(\S+)/\n`)[1] + "/runs/one"
	if apply := command("", "apply", "plan.yaml", "--id", "one"); apply.Wait() != 5 {
		t.Fatalf("apply did not stop at the gate:\n%s", apply.Stderr())
	}
	_, page := request(t, address, token, nil)
	if status, page := request(t, address+"/approve", unnamed, formOf(page)); status != http.StatusOK || !strings.Contains(page, "Approved by web") {
		t.Errorf("the approval gives %d:\n%s", status, page)
	}
	if exit, printed := web.Stop(), web.Stdout()+web.Stderr(); exit != 0 || strings.Contains(printed, "token-") {
		t.Errorf("it left with %d, and printed:\n%s", exit, printed)
	}
}
