package embedded

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/client"
	"golang.org/x/sys/unix"
)

// smallDisk mounts a file system of its own, and returns a way to fill it.
func smallDisk(t *testing.T) (dir string, fill func() (free func())) {
	t.Helper()
	dir = t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size=32m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return dir, func() func() {
		ballast := filepath.Join(dir, "ballast")
		wantError(t, os.WriteFile(ballast, make([]byte, 33<<20), 0o600), "no space")
		return func() { check(t, os.Remove(ballast)) }
	}
}

func TestOpenOnAFullDisk(t *testing.T) {
	disk, fill := smallDisk(t)
	dir := filepath.Join(disk, "data")
	for _, id := range []string{"new folder", "used folder"} {
		free := fill()
		_, err := Open(testContext(t), Options{DataDir: dir})
		wantError(t, err, dir, "the disk is full", "free some space")
		free()
		s := open(t, Options{DataDir: dir})
		s.complete(t, id)
		check(t, s.Close())
	}
}

func TestRunsGoOnOnceAFullDiskHasRoom(t *testing.T) {
	disk, fill := smallDisk(t)
	dir := filepath.Join(disk, "data")
	host := open(t, Options{DataDir: dir})
	guest := open(t, Options{DataDir: dir})
	started, release := make(chan struct{}), make(chan struct{})
	start := sync.OnceFunc(func() { close(started) })
	guest.work(t, "held", func(ctx context.Context) (int32, error) { start(); return beatUntil(ctx, release) })
	guest.begin(t, "held")
	receive(t, started)

	free := fill()
	eventually(t, "a write to fail", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		_, err := guest.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "nobody"}, "large", make([]byte, 200<<10))
		return err != nil
	})
	close(release)
	eventually(t, "both to warn", func() bool { return host.warned("is full") && guest.warned("is full") })

	free()
	began := time.Now()
	guest.result(t, "held")
	t.Logf("finished %v after there was room", time.Since(began))
	guest.complete(t, "later")
	eventually(t, "word of the room", func() bool { return host.warned("room again") && guest.warned("room again") })
}
