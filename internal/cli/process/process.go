// Package process holds what belongs to the running process: its version, its
// user, and what it must close before it exits.
package process

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/planward/planward/internal/temporal/runs"
)

func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func User() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
}

// A Cleanup collects what must be done when the command ends.
type Cleanup struct{ steps []func() }

func (c *Cleanup) Add(step func()) { c.steps = append(c.steps, step) }

// Run takes the steps, last first.
func (c *Cleanup) Run() {
	for _, step := range slices.Backward(c.steps) {
		step()
	}
}

// Repeat runs a task in the background, until it returns false or the command ends.
func (c *Cleanup) Repeat(ctx context.Context, first, every time.Duration, task func(context.Context) bool) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for wait := first; runs.Sleep(ctx, wait) && task(ctx); wait = every {
		}
	})
	c.Add(func() {
		stop()
		running.Wait()
	})
}
