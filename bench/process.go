package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"

	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool/subprocess"
)

// A process is a program that a benchmark started. It dies with this one.
type process struct {
	*subprocess.Process
	name, log string
	pid       int
}

// start runs a program in a clean environment, with its output in a file of the
// lab's folder, until the lab closes.
func (l *lab) start(name string, program subprocess.Program) (*process, error) {
	out, err := os.Create(filepath.Join(l.dir, l.unique(name)+".log"))
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := program.Command()
	cmd.Stdout, cmd.Stderr = out, out
	started, err := subprocess.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	p := &process{started, name, out.Name(), cmd.Process.Pid}
	l.onClose(p.stop)
	return p, nil
}

// stop interrupts the process, and kills it if that is not enough.
func (p *process) stop() {
	select {
	case <-p.Exited():
		return
	default:
	}
	if running, err := os.FindProcess(p.pid); err == nil {
		_ = running.Signal(os.Interrupt)
		_ = running.Release()
	}
	p.Stop(10 * time.Second)
}

// await returns a pattern's first group, once the process has printed it.
func (p *process) await(ctx context.Context, pattern string) (found string, err error) {
	err = until(ctx, 10*time.Millisecond, func() (bool, error) {
		select {
		case <-p.Exited():
			return false, p.failure()
		default:
			found = find(p.log, pattern)
			return found != "", nil
		}
	})
	return found, err
}

// wait returns once the process has ended, with an error unless it succeeded.
func (p *process) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.Exited():
	}
	if !p.State().Success() {
		return p.failure()
	}
	return nil
}

func (p *process) failure() error {
	text, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s ended with %v\n%s", p.name, p.State(), text[max(0, len(text)-2000):])
}

// cpu returns the seconds of CPU that the process has used, whether or not it has ended.
func (p *process) cpu() float64 {
	if fields := stat(strconv.Itoa(p.pid)); fields != nil {
		return cpuSeconds(fields[statUser], fields[statSystem])
	}
	return (p.State().UserTime() + p.State().SystemTime()).Seconds()
}

// peakMB returns the most memory that the running process has had resident.
func (p *process) peakMB() (float64, error) {
	peak := number(find(fmt.Sprintf("/proc/%d/status", p.pid), `VmHWM:\s*(\d+) kB`))
	if peak == 0 {
		return 0, fmt.Errorf("the peak memory of %s is not in /proc: has it ended? See %s", p.name, p.log)
	}
	return peak * 1024 / 1e6, nil
}

// until asks at each interval, until the answer is yes or an error.
func until(ctx context.Context, interval time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if !runs.Sleep(ctx, interval) {
			return context.Cause(ctx)
		}
	}
}

// ownsPort reports whether a TCP connection from a local port is this process's.
func (p *process) ownsPort(port uint16) bool {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return false
	}
	proc, err := fs.Proc(p.pid)
	if err != nil {
		return false
	}
	// A process that has just ended owns nothing.
	files, _ := proc.FileDescriptorTargets()
	sockets, _ := fs.NetTCP() //nolint:staticcheck // It is deprecated for being slow with many sockets, and a benchmark has few.
	for _, s := range sockets {
		if s.LocalPort == uint64(port) && slices.Contains(files, fmt.Sprintf("socket:[%d]", s.Inode)) {
			return true
		}
	}
	return false
}
