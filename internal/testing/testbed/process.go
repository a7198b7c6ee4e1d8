package testbed

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is reached only by a test that is failing.
const Patience = 3 * time.Minute

// Env returns this process's environment without the settings that would lead
// a program to a real model, cluster or editor, and then extra.
func Env(extra ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"OPENAI_", "OTEL_", "TEMPORAL_", "PLANWARD_", "VISUAL=", "EDITOR=", "NO_COLOR="},
			func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	return append(env, extra...)
}

// Command returns a planward command in dir, with a clean environment.
func Command(t testing.TB, dir string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir, cmd.Env = dir, Env()
	return cmd
}

// Run runs planward in dir, off a terminal, to its end.
func Run(t testing.TB, dir string, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	p := Start(t, Command(t, dir, args...))
	exit = p.Wait()
	return p.Stdout(), p.Stderr(), exit
}

// A Process is a running program. It is killed when its test ends.
type Process struct {
	// Address, WebURL and WebLink, which lets a browser in, are set by Serve and AwaitServer.
	Address, WebURL, WebLink string

	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Output
	done           chan struct{}
}

// Start starts any command and collects its output. With no Env, it gets Env().
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, done: make(chan struct{})}
	if cmd.Env == nil {
		cmd.Env = Env()
	}
	cmd.Env = append(slices.Clip(cmd.Env), variablesFor(cmd.Args)...)
	// A killed program's children may keep its output open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.stdout, &p.stderr, 2*time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.done)
		_ = cmd.Wait()
	}()
	t.Cleanup(p.Kill)
	return p
}

func (p *Process) Stdout() string { return p.stdout.String() }

func (p *Process) Stderr() string { return p.stderr.String() }

// Await waits until either stream matches a pattern, and returns the submatches.
func (p *Process) Await(pattern string) []string {
	p.t.Helper()
	want, deadline := regexp.MustCompile(pattern), time.After(Patience)
	for ended := false; ; {
		if found := want.FindStringSubmatch(p.Stdout() + p.Stderr()); found != nil {
			return found
		}
		if ended {
			p.t.Fatalf("%v did not print %q\nstdout:\n%s\nstderr:\n%s", p.cmd.Args, pattern, p.Stdout(), p.Stderr())
		}
		select {
		case <-p.done:
			ended = true
		case <-deadline:
			ended = true
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		// A Go program answers SIGQUIT with the stack of every goroutine.
		_ = p.cmd.Process.Signal(syscall.SIGQUIT)
		select {
		case <-p.done:
		case <-time.After(5 * time.Second):
		}
		p.t.Fatalf("%v did not end\nstdout:\n%s\nstderr:\n%s", p.cmd.Args, p.Stdout(), p.Stderr())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Errorf("signal %v: %v", p.cmd.Args, err)
	}
}

// Stop interrupts the process, as Ctrl-C does, and returns its exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(os.Interrupt)
	return p.Wait()
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.done
}

// Output is a buffer that may be read while it is written.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
