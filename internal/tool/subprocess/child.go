// Package subprocess runs a tool's program apart from this process: with no shell,
// no inherited secrets and a process group of its own.
package subprocess

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// inherited lists the variables that programs need in order to run at all.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE",
	"SSL_CERT_FILE", "SSL_CERT_DIR",
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE",
}

// pipeDelay is how long a descendant may keep a program's output open after it exits.
const pipeDelay = 2 * time.Second

// A Program is an argument list with its surroundings.
type Program struct {
	Args []string
	// Env is added to a minimal environment.
	Env map[string]string
	// Dir is the working folder, and the start of a relative path in Args[0].
	Dir string
}

// Command returns the program, ready to be given streams and passed to Start.
func (p Program) Command() *exec.Cmd {
	name := p.Args[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(p.Dir, name))
	}
	cmd := exec.Command(name, p.Args[1:]...)
	cmd.Dir, cmd.WaitDelay, cmd.Env = p.Dir, pipeDelay, []string{}
	for _, key := range inherited {
		if value, ok := os.LookupEnv(key); ok {
			cmd.Env = append(cmd.Env, key+"="+value)
		}
	}
	for key, value := range p.Env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.SysProcAttr = attributes()
	return cmd
}

// A Process is a started program and its descendants.
type Process struct {
	cmd    *exec.Cmd
	group  group
	exited chan struct{}
}

func Start(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux ties the parent-death signal to the thread that started the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		p.group = groupOf(cmd.Process)
		started <- nil
		_ = cmd.Wait() // State has all that callers need
		p.group.release()
		close(p.exited)
	}()
	switch err := <-started; {
	case err == nil:
		return p, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s is not on PATH: install it, or give its path, as in ./%[1]s", cmd.Args[0])
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w: make it executable, or name its interpreter first", err)
	default:
		return nil, err
	}
}

// Exited is closed when the program has ended and its output is copied.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// State waits for the program to end, and says how it did.
func (p *Process) State() *os.ProcessState {
	<-p.exited
	return p.cmd.ProcessState
}

// Kill ends the program and its descendants at once.
func (p *Process) Kill() { p.group.kill() }

// Stop gives the program a grace period to exit, asks it to, and after another
// one kills it. Descendants that it leaves behind are killed too.
func (p *Process) Stop(grace time.Duration) {
	for _, next := range []func(){p.group.terminate, p.group.kill} {
		select {
		case <-p.exited:
		case <-time.After(grace):
			next()
		}
	}
	p.Kill()
	<-p.exited
}

const tailBytes = 16 << 10

// A Tail keeps the end of what is written to it, where a program says why it failed.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-tailBytes):]
	return len(data), nil
}

// Last returns the last lines, passed through redact before they are cut.
func (t *Tail) Last(redact func(string) string) string {
	const shown = 800
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.Join(strings.Fields(redact(string(t.text))), " ")
	if len(text) > shown {
		text = "…" + text[len(text)-shown:]
	}
	return strings.ToValidUTF8(text, "")
}
