package review

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/planward/planward/internal/temporal/access"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestWebOnADataFolderRunsWhatIsApproved(t *testing.T) {
	t.Parallel()
	const unnamed = "token-from-the-environment"
	dir := folderWith(t, map[string]string{
		"planward.yaml": "\ufeffweb:\r\n  tokens: {support: " + token + "}\r\napproval: {when: first}\r\n",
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
	if status, page := request(t, address+"/approve", unnamed, formOf(page)); status != http.StatusOK || !strings.Contains(page, "web (not proven) approved version 1") {
		t.Errorf("the approval gives %d:\n%s", status, page)
	}
	if exit, printed := web.Stop(), web.Stdout()+web.Stderr(); exit != 0 || strings.Contains(printed, "token-") {
		t.Errorf("it left with %d, and printed:\n%s", exit, printed)
	}
}

func TestAKeyCountsOnThePageForAsLongAsTheConfigHasIt(t *testing.T) {
	t.Parallel()
	keyOf := func(name string) string {
		return "web:\n  keys: {" + name + ": " + workflows.NewSigner(tokens[name]).Key() + "}\n"
	}
	dir := folderWith(t, map[string]string{"planward.yaml": keyOf("support")})
	page := testbed.Start(t, testbed.Command(t, dir, "web", "--port", "0")).Await(`Review page: +(\S+)/\n`)[1]
	if noted := access.PageAddress(filepath.Join(dir, ".planward")); noted != page {
		t.Errorf("the folder's other commands would link to %q, and not to %s", noted, page)
	}
	wantOnly := func(name string) {
		t.Helper()
		for other, token := range tokens {
			if status, _ := request(t, page, token, nil); (status == http.StatusOK) != (other == name) {
				t.Errorf("the config has %s, and %s gets %d", name, other, status)
			}
		}
	}
	wantOnly("support")
	file, err := os.OpenFile(filepath.Join(dir, "planward.yaml"), os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0)
	must(t, err)
	defer file.Close()
	_, err = file.WriteString(keyOf("finance") + "# changed\n")
	must(t, err)
	wantOnly("finance")

	appending := testbed.Command(t, dir, "token", "payroll")
	appending.Stdout = file
	if appending.Run() == nil {
		t.Error("token gave the config a second key web")
	}
}

func TestTheMadeUpTokenAndASignOutOutlastARestart(t *testing.T) {
	t.Parallel()
	dir, port := t.TempDir(), strconv.Itoa(testbed.FreePort(t))
	page := "http://127.0.0.1:" + port
	start := func() (*testbed.Process, string) {
		web := testbed.Start(t, testbed.Command(t, dir, "web", "--port", port))
		return web, web.Await(`Review page: +\S+/\?token=(\w+)\n`)[1]
	}
	// send returns the reply's status, and the cookie that it sets.
	send := func(method, path, cookie string) (int, string) {
		r, err := http.NewRequestWithContext(t.Context(), method, page+path, nil)
		must(t, err)
		r.Header.Set("Cookie", cookie)
		r.Close = true
		response, err := http.DefaultTransport.RoundTrip(r)
		must(t, err)
		defer response.Body.Close()
		set, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
		return response.StatusCode, set
	}
	web, first := start()
	_, kept := send("GET", "/?token="+first, "")
	_, ended := send("GET", "/?token="+first, "")
	send("POST", "/sign-out", ended)
	web.Kill()

	if _, second := start(); second != first {
		t.Errorf("the token was %s, and is now %s", first, second)
	}
	for cookie, want := range map[string]int{kept: http.StatusOK, ended: http.StatusUnauthorized} {
		if got, _ := send("GET", "/", cookie); got != want {
			t.Errorf("the cookie %s gets %d, want %d", cookie, got, want)
		}
	}
}

func TestThePageIsHealthyOnlyWhileTemporalAnswers(t *testing.T) {
	t.Parallel()
	server := testbed.Serve(t, t.TempDir())
	web := testbed.Start(t, testbed.Command(t, t.TempDir(), "web", "--port", "0", "--address", server.Address))
	page := web.Await(`Review page: +(\S+)/\?token=`)[1]
	status := func(path string) int {
		status, _ := request(t, page+path, "", nil)
		return status
	}
	rig.Until(t, "/healthz to pass", func() bool { return status("/healthz") == http.StatusOK })
	server.Kill()
	if health, life := status("/healthz"), status("/livez"); health != http.StatusServiceUnavailable || life != http.StatusOK {
		t.Errorf("with Temporal down, /healthz gives %d and /livez %d", health, life)
	}
}
