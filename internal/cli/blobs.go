package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/store/backup"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/store/retention"
	"github.com/planward/planward/internal/store/seal"
)

// sealing is what a command has read of its config's keys and blob store. It reads
// them once and on their own: a command that only looks must work with a config
// that does not load, and one that serves must not change keys midway.
type sealing struct {
	readKeys, readBlobs sync.Once
	withKeys, withBlobs *config.Config
	keysErr, blobsErr   error
}

// keys returns nil if encryption is off.
func (a *app) keys() (*seal.Keys, error) {
	a.readKeys.Do(func() { a.withKeys, a.keysErr = config.LoadOnly(a.configFile, "encryption") })
	if a.keysErr != nil {
		return nil, a.keysErr
	}
	return a.withKeys.Keys(), nil
}

// blobLocation returns a folder's path or a bucket's URL.
func (a *app) blobLocation() (string, error) {
	a.readBlobs.Do(func() { a.withBlobs, a.blobsErr = config.LoadOnly(a.configFile, "blobs") })
	if a.blobsErr != nil {
		return "", a.blobsErr
	}
	return cmp.Or(a.withBlobs.Blobs, filepath.Join(a.folder(), "blobs")), nil
}

func (a *app) openBlobs(ctx context.Context) (*blob.Store, error) {
	keys, err := a.keys()
	if err != nil {
		return nil, err
	}
	location, err := a.blobLocation()
	if err != nil {
		return nil, err
	}
	return blob.OpenSealed(ctx, location, keys)
}

// hostOf returns the data folder whose embedded server a store lies beside, if any.
func hostOf(store *blob.Store) string {
	dir, name := filepath.Split(store.String())
	if name != "blobs" || !backup.HasRuns(dir) {
		return ""
	}
	return filepath.Clean(dir)
}

// ownsStore reports whether a store is that of the embedded server in use.
func (a *app) ownsStore(store *blob.Store) bool {
	folder, _ := filepath.Abs(a.folder())
	return a.cluster == nil && hostOf(store) == folder
}

func (a *app) runsNamespace() retention.Namespace {
	return retention.Namespace{Service: a.runs.Temporal.WorkflowService(), Name: a.runs.Namespace()}
}

// prepareStorage runs before a worker starts. Once is enough for a command.
func (a *app) prepareStorage(ctx context.Context) error {
	if len(a.workers) > 0 {
		return nil
	}
	if err := a.applyRetention(ctx); err != nil {
		return err
	}
	store, err := a.openBlobs(ctx)
	if err != nil {
		return err
	}
	a.onClose(func() { _ = store.Close() })
	if a.ownsStore(store) {
		return nil
	}
	// Until the store knows of this namespace, a prune from another would take its blobs.
	enlist := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		return retention.Enlist(ctx, store, a.runsNamespace(), a.place())
	}
	if enlist(ctx) != nil {
		// A store that is down keeps no worker from starting.
		a.repeat(ctx, 5*time.Second, 5*time.Second, func(ctx context.Context) bool { return enlist(ctx) != nil })
	}
	return nil
}

// repeat runs a chore in the background, until it returns false or the command ends.
func (a *app) repeat(ctx context.Context, first, every time.Duration, chore func(context.Context) bool) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for wait := first; ; wait = every {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if !chore(ctx) {
				return
			}
		}
	})
	a.onClose(func() {
		stop()
		running.Wait()
	})
}
