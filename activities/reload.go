package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/config"
	"go.temporal.io/sdk/activity"
)

// A reloader holds the Activities of the newest config, and replaces them when its files change.
type reloader struct {
	options Options

	mu      sync.Mutex
	current *Activities
	// stamp is how the config's files looked before they were last read.
	stamp string
	// watching is nil unless Watch was called, and loading unless the files are being read.
	watching context.Context
	report   func(error)
	loading  chan struct{}
	// background counts the readings and the closings that are under way.
	background sync.WaitGroup
}

// Watch takes up the config file whenever it has changed, until ctx ends. No call starts
// under an older file. report is told of each change: with nil once it holds, or
// with the reason why the last good config stays.
func (a *Activities) Watch(ctx context.Context, report func(error)) {
	r := a.reloader
	if r.options.ConfigText != nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watching, r.report = ctx, report
	go func() {
		// Each call checks the files itself. This is for the person who waits to hear that an edit is good.
		for ticks := time.Tick(time.Second); ctx.Err() == nil; <-ticks {
			r.mu.Lock()
			r.reloadIfChanged()
			r.mu.Unlock()
		}
	}()
}

// reloadIfChanged starts to read the config if it has changed. The caller holds the lock.
func (r *reloader) reloadIfChanged() {
	if r.watching == nil || r.watching.Err() != nil || r.loading != nil {
		return
	}
	if stamp := stampOf(r.current.config); stamp != r.stamp {
		ctx, old := r.watching, r.current
		r.stamp, r.loading = stamp, make(chan struct{})
		r.background.Go(func() { r.replace(ctx, old) })
	}
}

func (r *reloader) replace(ctx context.Context, old *Activities) {
	next, stamp, err := r.reopen(ctx, old)
	r.mu.Lock()
	if err == nil {
		r.current, r.stamp = next, stamp
	}
	close(r.loading)
	r.loading = nil
	r.mu.Unlock()
	if ctx.Err() == nil {
		r.report(err)
	}
	if err == nil {
		old.inUse.Wait()
		_ = old.closeTools() // Nothing uses them, and nobody is left to tell.
	}
}

func (r *reloader) reopen(ctx context.Context, old *Activities) (*Activities, string, error) {
	c, stamp, err := loadStamped(cmp.Or(old.config.Path, r.options.ConfigFile))
	if err != nil {
		return nil, "", err
	}
	if c.Blobs != old.config.Blobs || !reflect.DeepEqual(c.Encryption, old.config.Encryption) {
		return nil, "", errors.New("blobs and encryption change only at a restart: restart this command")
	}
	next := &Activities{reloader: r, blobs: old.blobs, log: old.log, dataDir: old.dataDir}
	return next, stamp, next.configure(ctx, c)
}

// loadStamped reads a config whose files stood still while it did.
func loadStamped(path string) (*config.Config, string, error) {
	const tries = 5
	var before string
	for try := 1; ; try++ {
		c, err := config.Load(path)
		if err != nil {
			return nil, "", err
		}
		stamp := stampOf(c)
		if stamp == before || try == tries {
			return c, before, nil
		}
		before = stamp
	}
}

func stampOf(c *config.Config) string {
	var b strings.Builder
	for _, path := range c.Files() {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprint(&b, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return b.String()
}

// latest returns the activities of the newest config, on which the caller must call inUse.Done.
// It returns nil if the config is still being read when giveUp fires.
func (r *reloader) latest(giveUp <-chan time.Time) *Activities {
	for {
		r.mu.Lock()
		r.reloadIfChanged()
		current, loading := r.current, r.loading
		if loading == nil {
			current.inUse.Add(1)
			r.mu.Unlock()
			return current
		}
		r.mu.Unlock()
		select {
		case <-loading:
		case <-giveUp:
			return nil
		}
	}
}

// close ends the connections of every config that was read.
func (r *reloader) close() error {
	r.mu.Lock()
	r.watching = nil
	r.mu.Unlock()
	r.background.Wait()
	return r.current.closeTools()
}

// A method is the code of an activity, not yet bound to the Activities of one config.
type method[In, Out any] = func(*Activities, context.Context, In) (Out, error)

// withLatestConfig makes an activity that runs on the Activities of the newest config.
func withLatestConfig[In, Out any](r *reloader, fn method[In, Out]) func(context.Context, In) (Out, error) {
	// A slow MCP server must not keep an activity from its heartbeats.
	const maxReloadWait = 2 * time.Second
	return func(ctx context.Context, in In) (out Out, err error) {
		var giveUp <-chan time.Time
		if activity.IsActivity(ctx) && !activity.GetInfo(ctx).IsLocalActivity {
			giveUp = time.After(maxReloadWait)
		}
		a := r.latest(giveUp)
		if a == nil {
			return out, handBack(ctx, errReloading)
		}
		defer a.inUse.Done()
		if out, err = fn(a, ctx, in); isHandBack(err) {
			err = handBack(ctx, err)
		}
		return out, err
	}
}
