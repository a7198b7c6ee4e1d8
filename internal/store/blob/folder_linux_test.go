package blob

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestAFullDiskLeavesNothingBehind(t *testing.T) {
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { check(t, syscall.Unmount(disk, syscall.MNT_DETACH)) })
	ballast, dir := filepath.Join(disk, "ballast"), filepath.Join(disk, "blobs")
	check(t, os.WriteFile(ballast, make([]byte, 700<<10), 0o600))
	s, data := open(t, dir), make([]byte, 500<<10)
	_, err := s.Put(t.Context(), data)
	wantError(t, err, "the disk is full")
	if files := privateFiles(t, dir); len(files) != 1 {
		t.Errorf("files = %q, want only .gitignore", files)
	}
	check(t, os.Remove(ballast))
	hash, err := s.Put(t.Context(), data)
	check(t, err)
	_, err = s.Get(t.Context(), hash)
	check(t, err)
}
