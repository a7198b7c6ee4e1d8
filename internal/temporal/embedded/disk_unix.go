//go:build unix

package embedded

import "golang.org/x/sys/unix"

// freeBytes reports false for a file system that states no size.
func freeBytes(dir string) (uint64, bool) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil || stat.Blocks == 0 {
		return 0, false
	}
	free := uint64(max(stat.Bavail, 0)) //nolint:unconvert // The field's type differs between systems.
	if unix.Geteuid() == 0 {
		free = stat.Bfree
	}
	return free * uint64(stat.Bsize), true
}
