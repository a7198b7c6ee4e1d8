package embedded

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/planward/planward/internal/observe/logging"
	"github.com/planward/planward/internal/temporal/runs"
)

const (
	patience  = 3 * time.Minute
	roleEnv   = "EMBEDDED_TEST_ROLE"
	folderEnv = "EMBEDDED_TEST_FOLDER"
)

func TestMain(m *testing.M) {
	role := os.Getenv(roleEnv)
	if role == "" {
		os.Exit(m.Run())
	}
	if err := play(role, os.Getenv(folderEnv)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// play is the main of a second process. Each role but "once" stays until its
// input is closed.
func play(role, dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	logger, err := logging.New(os.Stderr, "")
	if err != nil {
		return err
	}
	s, err := Open(ctx, Options{DataDir: dir, Logger: logger})
	if err != nil {
		return err
	}
	defer s.Close()
	fmt.Println("open")
	if role != "host" {
		c, err := client.Dial(s.ClientOptions())
		if err != nil {
			return err
		}
		defer c.Close()
		queue := "stuck"
		if role == "once" {
			queue = fmt.Sprint("once-", os.Getpid())
		}
		w := newWorker(c, queue, func(ctx context.Context) (int32, error) {
			if role == "once" {
				return 1, nil
			}
			fmt.Println("working")
			return beatUntil(ctx, nil)
		})
		if err := w.Start(); err != nil {
			return err
		}
		defer w.Stop()
		run, err := c.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: queue, TaskQueue: queue}, oneStep, 8*time.Second)
		if err != nil {
			return err
		}
		if role == "once" {
			return run.Get(ctx, nil)
		}
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// oneStep returns what its activity returns.
func oneStep(ctx workflow.Context, heartbeat time.Duration) (n int32, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Hour,
		HeartbeatTimeout:    heartbeat,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 10 * time.Millisecond},
	})
	err = workflow.ExecuteActivity(ctx, "step").Get(ctx, &n)
	return n, err
}

func newWorker(c client.Client, queue string, step func(context.Context) (int32, error)) worker.Worker {
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflow(oneStep)
	w.RegisterActivityWithOptions(step, activity.RegisterOptions{Name: "step"})
	return w
}

func attempt(ctx context.Context) (int32, error) { return activity.GetInfo(ctx).Attempt, nil }

func beatUntil(ctx context.Context, release <-chan struct{}) (int32, error) {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-release:
			return attempt(ctx)
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-tick.C:
			activity.RecordHeartbeat(ctx)
		}
	}
}

type process struct {
	cmd    *exec.Cmd
	stdin  io.Closer
	lines  *bufio.Scanner
	stderr strings.Builder
}

func spawn(t testing.TB, role, dir string) *process {
	t.Helper()
	p := &process{cmd: exec.CommandContext(testContext(t), os.Args[0])}
	p.cmd.Env = append(os.Environ(), roleEnv+"="+role, folderEnv+"="+dir)
	p.cmd.Stderr = &p.stderr
	stdin, err := p.cmd.StdinPipe()
	check(t, err)
	stdout, err := p.cmd.StdoutPipe()
	check(t, err)
	p.stdin, p.lines = stdin, bufio.NewScanner(stdout)
	check(t, p.cmd.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) await(t testing.TB, line string) *process {
	t.Helper()
	for p.lines.Scan() {
		if p.lines.Text() == line {
			return p
		}
	}
	err := p.cmd.Wait()
	t.Fatalf("the process ended (%v) before it said %q: %s", err, line, &p.stderr)
	return nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// leave ends the process in good order, which it must do in silence.
func (p *process) leave(t testing.TB) {
	t.Helper()
	_ = p.stdin.Close()
	if err := p.cmd.Wait(); err != nil || p.stderr.Len() > 0 {
		t.Errorf("the process ended with %v, and wrote: %s", err, &p.stderr)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("error = %v, want one with %q", err, part)
		}
	}
}

func need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skipf("%s is not on PATH", program)
	}
	return path
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for ctx := testContext(t); !holds(); runs.Sleep(ctx, 20*time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// A session is a server opened in the test's own process, with a client.
type session struct {
	*Server
	client client.Client

	mu       sync.Mutex
	warnings []string
}

func open(t testing.TB, o Options) *session {
	t.Helper()
	s := &session{}
	o.Warn = func(text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.warnings = append(s.warnings, text)
	}
	var err error
	s.Server, err = Open(testContext(t), o)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	s.client, err = client.Dial(s.ClientOptions())
	check(t, err)
	t.Cleanup(s.client.Close)
	return s
}

func (s *session) warned(part string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(strings.Join(s.warnings, "\n"), part)
}

func (s *session) work(t testing.TB, queue string, step func(context.Context) (int32, error)) (stop func()) {
	t.Helper()
	w := newWorker(s.client, queue, step)
	check(t, w.Start())
	stop = sync.OnceFunc(w.Stop)
	t.Cleanup(stop)
	return stop
}

// begin starts a run whose id is also its task queue.
func (s *session) begin(t testing.TB, id string) {
	t.Helper()
	_, err := s.client.ExecuteWorkflow(testContext(t), client.StartWorkflowOptions{ID: id, TaskQueue: id}, oneStep, time.Minute)
	check(t, err)
}

func (s *session) result(t testing.TB, id string) (attempt int32) {
	t.Helper()
	ctx := testContext(t)
	check(t, s.client.GetWorkflow(ctx, id, "").Get(ctx, &attempt))
	return attempt
}

func (s *session) complete(t testing.TB, id string) {
	t.Helper()
	defer s.work(t, id, attempt)()
	s.begin(t, id)
	s.result(t, id)
}
