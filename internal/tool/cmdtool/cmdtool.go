// Package cmdtool makes a tool of a program that reads JSON on its standard
// input and writes JSON on its standard output.
package cmdtool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/internal/tool/subprocess"
	"github.com/planward/planward/plan"
)

const (
	keyVariable = "PLANWARD_IDEMPOTENCY_KEY"
	// exitBusy is EX_TEMPFAIL of sysexits.h.
	exitBusy = 75
	// maxExit is the highest status that a program chooses. Above it, a shell is
	// reporting that its child died of a signal, or Windows a crash.
	maxExit = 128
	// exitError is the status of exit(-1), which is no signal.
	exitError = 255
)

// New returns a tool that runs the program once for each call.
func New(spec plan.Tool, program subprocess.Program, redactor *secret.Redactor) tool.Tool {
	return tool.New(spec, command{program, redactor}.call)
}

// Find returns the path of a program, or says why it could not be started.
func Find(program subprocess.Program) (string, error) {
	name := program.Args[0]
	path, err := exec.LookPath(program.Command().Path)
	switch {
	case err == nil:
		return path, nil
	case filepath.Base(name) == name:
		return "", fmt.Errorf("%s is not on PATH: install it, or give its path, as in ./%[1]s", name)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("there is no program %s: correct its path, which starts from the config's folder", name)
	}
	return "", fmt.Errorf("%s cannot be run: make it executable, or name its interpreter first", name)
}

type command struct {
	program  subprocess.Program
	redactor *secret.Redactor
}

func (c command) call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	name := filepath.Base(c.program.Args[0])
	stdout := capped{full: make(chan struct{})}
	var stderr subprocess.Tail
	cmd := c.program.Command()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = leasedInput{ctx, bytes.NewReader(append(bytes.Clone(args), '\n'))}, &stdout, &stderr
	if key := tool.Key(ctx); key != "" {
		cmd.Env = append(cmd.Env, keyVariable+"="+key)
	}
	if err := cmp.Or(ctx.Err(), lease.Check(ctx)); err != nil {
		return nil, tool.Errorf(tool.Busy, "%s was not started: %w", name, err)
	}
	process, err := subprocess.Start(cmd)
	if err != nil {
		return nil, tool.Errorf(tool.Refused, "cannot start %s: %w", name, err)
	}
	select {
	case <-process.Exited():
	case <-stdout.full:
		process.Kill()
	case <-ctx.Done():
		process.Kill()
		<-process.Exited()
		return nil, tool.Errorf(tool.Doubt, "%s was killed before it finished: %w", name, ctx.Err())
	}
	state := process.State()
	if len(stdout.data) > tool.MaxReplyBytes {
		return nil, fmt.Errorf("%s was stopped: %w", name, tool.TooLarge())
	}
	outcome := tool.Failed
	switch code := state.ExitCode(); {
	case code == 0:
		return tool.Result(stdout.data)
	case code == exitBusy:
		outcome = tool.Busy
	case code < 0 || code > maxExit && code != exitError:
		process.Kill()
		outcome = tool.Doubt
	}
	said := cmp.Or(stderr.Last(c.redactor.Text), tool.Excerpt(c.redactor.Text(string(stdout.data))), "it printed nothing")
	return nil, tool.Errorf(outcome, "%s ended with %s: %s", name, state, said)
}

// A leasedInput gives a program that has started no arguments once the call's lease has ended.
type leasedInput struct {
	call context.Context
	args *bytes.Reader
}

func (in leasedInput) Read(into []byte) (int, error) {
	if err := lease.Check(in.call); err != nil {
		return 0, err
	}
	return in.args.Read(into)
}

// capped keeps one byte more than a reply may hold, and closes full when it has that.
type capped struct {
	data []byte
	full chan struct{}
}

func (c *capped) Write(data []byte) (int, error) {
	if room := tool.MaxReplyBytes + 1 - len(c.data); room > 0 {
		if c.data = append(c.data, data[:min(len(data), room)]...); len(data) >= room {
			close(c.full)
		}
	}
	return len(data), nil
}
