package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool/subprocess"
)

type process struct {
	*subprocess.Process
	cmd *exec.Cmd
	log string
}

func startProcess(cmd *exec.Cmd, log string) (*process, error) {
	file, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	started, err := subprocess.Start(cmd)
	if err != nil {
		return nil, err
	}
	return &process{started, cmd, log}, nil
}

// await tries ready until it passes, or the process ends.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	for {
		attempt, cancel := context.WithTimeout(ctx, 10*time.Second)
		err := ready(attempt)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-p.Exited():
			return p.failure(fmt.Errorf("ended with %v", p.State()))
		case <-ctx.Done():
			return p.failure(fmt.Errorf("is not ready: %w (%w)", err, ctx.Err()))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// succeeded waits for the process to end.
func (p *process) succeeded(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.Exited():
	}
	if !p.State().Success() {
		return p.failure(fmt.Errorf("ended with %v", p.State()))
	}
	return nil
}

// stop sends a signal, and kills the process if ctx ends first. p may be nil.
func (p *process) stop(ctx context.Context, signal os.Signal) error {
	if p == nil {
		return nil
	}
	if err := p.cmd.Process.Signal(signal); err != nil {
		_ = p.cmd.Process.Kill()
	}
	select {
	case <-p.Exited():
		return nil
	case <-ctx.Done():
		p.Kill()
		<-p.Exited()
		return ctx.Err()
	}
}

func (p *process) failure(err error) error {
	const shown = 4 << 10
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s %w; %s ends:\n%s", filepath.Base(p.cmd.Path), err, p.log, text[max(0, len(text)-shown):])
}
