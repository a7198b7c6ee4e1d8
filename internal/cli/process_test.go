package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/internal/testing/testbed"
)

// A postTool is a write tool, "post", that counts its calls and can hold them.
type postTool struct {
	dir     string
	arrived chan struct{}
	release func()

	mu    sync.Mutex
	calls map[string]int
}

func servePostTool(t *testing.T) *postTool {
	t.Helper()
	held := make(chan struct{})
	d := &postTool{dir: t.TempDir(), arrived: make(chan struct{}, 1000), release: sync.OnceFunc(func() { close(held) }), calls: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		d.mu.Lock()
		d.calls[string(body)]++
		d.mu.Unlock()
		d.arrived <- struct{}{}
		<-held
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(d.release)
	write(t, d.dir, "planward.yaml", fmt.Sprintf("tools: {post: {http: {url: %q}, timeout: 5m}}", server.URL))
	write(t, d.dir, "two.yaml", `
vars: {who: {default: a}}
steps:
  - {id: first, tool: post, args: {n: 1, who: "${vars.who}"}}
  - {id: second, tool: post, args: {n: 2, who: "${vars.who}"}}`)
	return d
}

func (d *postTool) awaitCall(t *testing.T) {
	t.Helper()
	select {
	case <-d.arrived:
	case <-time.After(testbed.Patience):
		t.Fatal("no call arrived")
	}
}

func (d *postTool) wantEachOnce(t *testing.T, n int) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	for body, times := range d.calls {
		if times != 1 {
			t.Errorf("%s was sent %d times", body, times)
		}
	}
	if len(d.calls) != n {
		t.Errorf("%d different writes, want %d: %v", len(d.calls), n, d.calls)
	}
}

func start(t *testing.T, dir string, args ...string) *testbed.Process {
	t.Helper()
	return testbed.Start(t, testbed.Command(t, dir, args...))
}

func wantExit(t *testing.T, p *testbed.Process, want int) {
	t.Helper()
	if got := p.Wait(); got != want {
		t.Fatalf("exit code %d, want %d\nstdout:\n%s\nstderr:\n%s", got, want, p.Stdout(), p.Stderr())
	}
}

func TestInterruptWaitsForTheWriteInFlight(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	p := start(t, d.dir, "apply", "two.yaml", "--id", "r", "--yes")
	d.awaitCall(t)
	p.Signal(os.Interrupt)
	p.Await("Waiting for 1 call in flight")
	d.release()
	wantExit(t, p, 130)
	p.Await("resume r")

	wantExit(t, start(t, d.dir, "show", "r"), 0)
	d.wantEachOnce(t, 1)
	wantExit(t, start(t, d.dir, "resume", "r"), 0)
	d.wantEachOnce(t, 2)
}

func TestSecondInterruptLeavesAtOnce(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	p := start(t, d.dir, "apply", "two.yaml", "--id", "r", "--yes")
	d.awaitCall(t)
	p.Signal(os.Interrupt)
	p.Await("in flight")
	p.Signal(os.Interrupt)
	wantExit(t, p, 130)

	p = start(t, d.dir, "resume", "r")
	wantExit(t, p, 5)
	p.Await("unknown_outcome")
	d.wantEachOnce(t, 1)
}

func TestClosedPipeDoesNotEndARun(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	cmd := testbed.Command(t, d.dir, "apply", "two.yaml", "--yes")
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	d.awaitCall(t)
	_ = reader.Close()
	d.release()
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
	d.wantEachOnce(t, 2)
}

func TestTerminatedRunIsShownAndResumed(t *testing.T) {
	t.Parallel()
	temporal := testbed.Need(t, "temporal")
	dir := t.TempDir()
	s, _ := openShop(t, dir)
	server := testbed.Serve(t, dir)
	wantExit(t, start(t, dir, "run", shop.BlenderGoal, "--id", "b"), 5)
	wantExit(t, testbed.Start(t, exec.Command(temporal, "workflow", "terminate", "--address", server.Address, "-w", "b", "--reason", "a drill")), 0)
	start(t, dir, "show", "b").Await(`(?s)terminated.*a drill.*send_replacement`)
	wantExit(t, start(t, dir, "resume", "b", "--yes"), 0)
	if got := effects(s); got != "send_replacement email_customer" {
		t.Errorf("effects: %s", got)
	}
}

func TestFollowingSurvivesTheHostsDeath(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	host := testbed.Serve(t, d.dir, "--task-queue", "elsewhere")
	p := start(t, d.dir, "apply", "two.yaml", "--yes")
	d.awaitCall(t)
	host.Kill()
	wantExit(t, start(t, d.dir, "list"), 0)
	d.release()
	wantExit(t, p, 0)
	d.wantEachOnce(t, 2)
}

func TestTenCommandsOnOneFolder(t *testing.T) {
	d := servePostTool(t)
	d.release()
	var all []*testbed.Process
	for i := range 10 {
		all = append(all, start(t, d.dir, "apply", "two.yaml", "--yes", "--var", fmt.Sprint("who=", i)))
	}
	for _, p := range all {
		wantExit(t, p, 0)
	}
	d.wantEachOnce(t, 20)
	if stdout, _, _ := testbed.Run(t, d.dir, "list"); strings.Count(stdout, "completed") != 10 {
		t.Errorf("list:\n%s", stdout)
	}
}

func TestRacingResumesStartOneExecution(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, _ := openShop(t, dir)
	testbed.Serve(t, dir)
	wantExit(t, start(t, dir, "run", shop.KettleGoal, "--id", "k", "--yes", "--max-replans", "0"), 3)
	racers := []*testbed.Process{start(t, dir, "resume", "k", "--yes", "--max-replans", "2"), start(t, dir, "resume", "k", "--yes", "--max-replans", "2")}
	// One that comes late finds the run going, and is told that its limits cannot apply.
	if a, b := racers[0].Wait(), racers[1].Wait(); min(a, b) != 0 || a+b != 0 && a+b != 2 {
		t.Errorf("exit codes %d and %d\n%s\n%s", a, b, racers[0].Stderr(), racers[1].Stderr())
	}
	if got := effects(s); got != "issue_refund email_customer" {
		t.Errorf("effects: %s", got)
	}
}

func TestScheduleFiresUnderItsOneApproval(t *testing.T) {
	t.Parallel()
	d := servePostTool(t)
	server := testbed.Serve(t, d.dir)
	wantExit(t, start(t, d.dir, "schedule", "two.yaml", "--cron", "@every 2s", "--var", "who=007", "--by", "ops", "--yes"), 0)
	d.awaitCall(t)
	wantExit(t, start(t, d.dir, "schedule", "delete", "two"), 0)
	var listed []struct{ ID string }
	for deadline := time.Now().Add(testbed.Patience); len(listed) == 0; {
		stdout, stderr, _ := testbed.Run(t, d.dir, "list", "--json")
		if err := json.Unmarshal([]byte(stdout), &listed); err != nil || time.Now().After(deadline) {
			t.Fatalf("list: %v\n%s%s", err, stdout, stderr)
		}
	}
	d.release()
	wantExit(t, start(t, d.dir, "resume", listed[0].ID), 0)
	d.wantEachOnce(t, 2)
	start(t, d.dir, "show", listed[0].ID).Await("approved in advance by ops")
	if exit := server.Stop(); exit != 0 {
		t.Errorf("serve exited %d: %s", exit, server.Stderr())
	}
}

func TestPortHeldBySomethingElse(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	address := other.Listener.Addr().(*net.TCPAddr)

	p := start(t, t.TempDir(), "serve", "--port", fmt.Sprint(address.Port), "--ui-port", "0")
	wantExit(t, p, 1)
	p.Await("is in use.*--port")

	p = start(t, t.TempDir(), "list", "--address", address.String())
	wantExit(t, p, 1)
	p.Await("cannot reach Temporal at " + address.String())
}

func TestEveryCommandHasAnExampleAndIsDocumented(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "commands.md"))
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob(filepath.Join(testbed.Root(t), "docs", "*.md"))
	var everyPage []byte
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		everyPage = append(everyPage, text...)
	}
	dir := t.TempDir()
	top, _, _ := testbed.Run(t, dir, "--help")
	groups := top[strings.Index(top, "Start a run:"):]
	names := []string{"schedule list", "schedule delete"}
	for _, found := range regexp.MustCompile(`(?m)^  (\w+)  `).FindAllStringSubmatch(groups, -1) {
		names = append(names, found[1])
	}
	if len(names) < 20 {
		t.Fatalf("found only %v in:\n%s", names, top)
	}
	for _, name := range names {
		help, _, exit := testbed.Run(t, dir, append(strings.Fields(name), "--help")...)
		if _, examples, _ := strings.Cut(help, "Examples:\n"); exit != 0 || !strings.Contains(examples, "  planward "+name) {
			t.Errorf("%s --help has no example:\n%s", name, help)
		}
		if !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/commands.md lacks %s", name)
		}
		for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(help, -1) {
			if !strings.Contains(string(everyPage), flag) {
				t.Errorf("no page in docs has %s, from %s --help", flag, name)
			}
		}
	}
}

func TestOnlyPlanwardLinksTheServer(t *testing.T) {
	t.Parallel()
	for pkg, want := range map[string]bool{".": true, "./worker": false, "./starter": false} {
		cmd := exec.Command("go", "list", "-deps", pkg)
		cmd.Dir = testbed.Root(t)
		deps, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, module := range []string{"go.temporal.io/server/", "github.com/temporalio/ui-server/"} {
			if got := strings.Contains(string(deps), module); got != want {
				t.Errorf("%s links %s: %v, want %v", pkg, module, got, want)
			}
		}
	}
}

func TestInstalledProgramRunsTheDemoAnywhere(t *testing.T) {
	if testing.Short() {
		t.Skip("it links the server again")
	}
	bin := t.TempDir()
	install := exec.Command("go", "install", ".")
	install.Dir, install.Env = testbed.Root(t), testbed.Env("GOBIN="+bin)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("go install: %v\n%s", err, output)
	}
	demo := exec.Command(filepath.Join(bin, "planward"), "demo")
	demo.Dir = t.TempDir()
	p := testbed.Start(t, demo)
	wantExit(t, p, 0)
	if !strings.Contains(p.Stdout(), "refunded") {
		t.Errorf("the answer is %q", p.Stdout())
	}
}
