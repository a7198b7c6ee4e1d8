package main

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/planward/planward/bench/internal/work"
	"github.com/planward/planward/internal/testing/testbed/cluster"
)

// faults come at set shares of the steps done, so each side meets them at the same point.
type faults struct {
	*lab
	cluster *cluster.Cluster
	// base is what the tools had done before, and steps is what the runs hold.
	base, steps int
}

// inject kills the first worker at a third of the steps, and restarts the
// database at two thirds. It returns how many writes the kill cut off.
func (f faults) inject(ctx context.Context, first *process) (cutOff int, err error) {
	if err := f.reach(ctx, f.steps/3); err != nil {
		return 0, err
	}
	if cutOff, err = f.killInWrites(ctx, first); err != nil {
		return 0, err
	}
	if err := f.reach(ctx, 2*f.steps/3); err != nil {
		return 0, err
	}
	return cutOff, f.cluster.RestartDatabase(ctx)
}

func (f faults) reach(ctx context.Context, steps int) error {
	return until(ctx, 5*time.Millisecond, func() (bool, error) { return f.tools.Done()-f.base >= steps, nil })
}

// killInWrites picks the worst moment. The tools make the worker's writes but
// hold their replies, and it is killed once it is owed some of each kind.
func (f faults) killInWrites(ctx context.Context, first *process) (cutOff int, err error) {
	const ofEachKind = 2
	var mu sync.Mutex
	held, killed := map[string]int{}, make(chan struct{})
	defer close(killed)
	defer f.tools.OnWrite(nil)
	f.tools.OnWrite(func(from netip.AddrPort, tool string) {
		// All workers call the same address, as a run's calls go only to workers with its settings.
		if first.ownsPort(from.Port()) {
			mu.Lock()
			held[tool]++
			mu.Unlock()
			<-killed
		}
	})
	err = until(ctx, time.Millisecond, func() (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		late := f.tools.Done()-f.base >= 2*f.steps/3
		return late || min(held[work.Put], held[work.Pay]) >= ofEachKind, nil
	})
	first.Kill()
	<-first.Exited()
	mu.Lock()
	defer mu.Unlock()
	return held[work.Put] + held[work.Pay], err
}

// watch returns when the steps have stalled, or ctx ends.
func (f faults) watch(ctx context.Context) error {
	seen, since := -1, time.Now()
	return until(ctx, time.Second, func() (bool, error) {
		if done := f.tools.Done() - f.base; done != seen {
			seen, since = done, time.Now()
		} else if time.Since(since) > stalled {
			return false, fmt.Errorf("nothing happened for %v, with %d of %d steps done", stalled, done, f.steps)
		}
		return false, nil
	})
}
