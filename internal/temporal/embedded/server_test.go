package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/planward/planward/internal/temporal/presence"
)

func TestRunsOutliveTheServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#%41 name", ".planward")
	for _, id := range []string{"first", "second"} {
		began := time.Now()
		s := open(t, Options{DataDir: dir})
		opened := time.Now()
		s.complete(t, id)
		if got := s.result(t, "first"); got != 1 {
			t.Errorf("the first run's result = %d, want 1", got)
		}
		ran := time.Now()
		check(t, s.Close())
		t.Logf("%s: open %v, run %v, close %v", id, opened.Sub(began), ran.Sub(opened), time.Since(ran))
		if len(s.warnings) > 0 {
			t.Errorf("warnings: %q", s.warnings)
		}
	}
	for name, want := range map[string]os.FileMode{".": 0o700, databaseFile: 0o600, databaseFile + "-wal": 0o600, versionFile: 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode().Perm(), want)
		}
	}
	if rules, _ := os.ReadFile(filepath.Join(dir, ".gitignore")); string(rules) != "*\n" {
		t.Errorf(".gitignore = %q", rules)
	}
}

func TestFinishedRunsAreKeptAndListed(t *testing.T) {
	s := open(t, Options{DataDir: t.TempDir()})
	ctx := testContext(t)
	ns, err := s.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: "default"})
	check(t, err)
	if kept := ns.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(); kept < 50*365*24*time.Hour {
		t.Errorf("retention = %v", kept)
	}
	s.complete(t, "listed")
	eventually(t, "the run to be listed", func() bool {
		list, err := s.client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Completed'"})
		return err == nil && len(list.GetExecutions()) == 1
	})
	if s.WebURL() != "" {
		t.Errorf("WebURL = %q with nobody serving Web", s.WebURL())
	}
}

func receive(t *testing.T, c <-chan struct{}) {
	t.Helper()
	select {
	case <-c:
	case <-testContext(t).Done():
		t.Fatal("timed out")
	}
}

func TestHandOverDoesNotDisturbAnActivity(t *testing.T) {
	for _, how := range []string{"leaves", "is killed"} {
		t.Run("the host "+how, func(t *testing.T) {
			dir := t.TempDir()
			host := spawn(t, "host", dir).await(t, "open")
			s := open(t, Options{DataDir: dir})
			if n, _ := s.folder.notices().Find(presence.Host); n.PID != host.cmd.Process.Pid {
				t.Fatalf("process %d hosts, want %d", n.PID, host.cmd.Process.Pid)
			}
			started, release := make(chan struct{}), make(chan struct{})
			start := sync.OnceFunc(func() { close(started) })
			s.work(t, "long", func(ctx context.Context) (int32, error) { start(); return beatUntil(ctx, release) })
			s.begin(t, "long")
			receive(t, started)
			waiting := make(chan error, 1)
			ctx := testContext(t)
			go func() { waiting <- s.client.GetWorkflow(ctx, "long", "").Get(ctx, nil) }()

			began := time.Now()
			if how == "leaves" {
				host.leave(t)
			} else {
				host.kill()
			}
			_, err := s.client.DescribeWorkflowExecution(ctx, "long", "")
			check(t, err)
			t.Logf("answering again after %v", time.Since(began))
			close(release)
			check(t, <-waiting)
			t.Logf("run finished after %v", time.Since(began))
			if got := s.result(t, "long"); got != 1 {
				t.Errorf("the activity finished on attempt %d, want 1", got)
			}
			if n, _ := s.folder.notices().Find(presence.Host); n.PID != os.Getpid() || n.Address() != s.Address() {
				t.Errorf("the host is %+v and the address %s", n, s.Address())
			}
		})
	}
}

func TestARunMovesAgainAfterItsOnlyProcessIsKilled(t *testing.T) {
	dir := t.TempDir()
	spawn(t, "stuck", dir).await(t, "working").kill()
	began := time.Now()
	s := open(t, Options{DataDir: dir})
	s.work(t, "stuck", attempt)
	if got := s.result(t, "stuck"); got < 2 {
		t.Errorf("the activity finished on attempt %d, want a later one", got)
	}
	t.Logf("finished %v after the restart, with a heartbeat time-out of 8s", time.Since(began))
}

func TestTenProcessesShareANewFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	began := time.Now()
	var all []*process
	for range 10 {
		all = append(all, spawn(t, "once", dir))
	}
	for _, p := range all {
		p.leave(t)
	}
	t.Logf("all done in %v", time.Since(began))
	s := open(t, Options{DataDir: dir})
	for _, p := range all {
		if got := s.result(t, fmt.Sprint("once-", p.cmd.Process.Pid)); got != 1 {
			t.Errorf("result = %d, want 1", got)
		}
	}
}

func TestAStaleAddressIsNeverUsed(t *testing.T) {
	other := open(t, Options{DataDir: t.TempDir()})
	other.complete(t, "theirs")
	_, port, err := net.SplitHostPort(other.Address())
	check(t, err)

	dir := t.TempDir()
	stale := filepath.Join(dir, runDir, fmt.Sprintf("%s.%s.%d.STALE", presence.Host, port, os.Getpid()))
	check(t, os.MkdirAll(filepath.Dir(stale), 0o700))
	check(t, os.WriteFile(stale, nil, 0o600))
	s := open(t, Options{DataDir: dir})
	_, err = s.client.DescribeWorkflowExecution(testContext(t), "theirs", "")
	if !errors.As(err, new(*serviceerror.NotFound)) {
		t.Errorf("looking up another folder's run: %v, want not found", err)
	}
	if _, err := os.Stat(stale); err == nil {
		t.Error("the stale address file is still there")
	}
}

func TestAClosedServerDoesNotHostAgain(t *testing.T) {
	s := open(t, Options{DataDir: t.TempDir()})
	check(t, s.Close())
	if _, err := s.link.dial(testContext(t)); !errors.Is(err, errClosed) {
		t.Errorf("dial after Close: %v", err)
	}
	if n, ok := s.folder.notices().Find(presence.Host); ok {
		t.Errorf("still hosted: %+v", n)
	}
}

func TestAFatalErrorRestartsTheServerAndSparesTheProcess(t *testing.T) {
	s := open(t, Options{DataDir: t.TempDir()})
	before, _ := s.folder.notices().Find(presence.Host)
	s.link.mu.Lock()
	go s.link.host.log.Fatal("listener broke")
	s.link.mu.Unlock()
	eventually(t, "the server to stop", func() bool { return !before.Live() })
	s.complete(t, "after")
	if !s.warned("listener broke") {
		t.Errorf("warnings: %q", s.warnings)
	}
}
