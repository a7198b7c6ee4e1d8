package backup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const (
	scratchPrefix = ".planward-unfinished-"
	lockFile      = "lock"
)

// A scratch is the folder in which a backup or a restore works. Its process holds a
// lock in it, which ends with the process, so one that was killed can be told from
// one that is at work.
type scratch struct {
	dir  string
	lock *flock.Flock
}

func newScratch(parent string) (*scratch, error) {
	for {
		dir, err := os.MkdirTemp(parent, scratchPrefix)
		if err != nil {
			return nil, err
		}
		s := scratchAt(dir)
		locked, err := s.lock.TryLock()
		// A file system without locks still takes a backup. There, nothing is ever found abandoned.
		if _, gone := os.Stat(dir); gone == nil && (locked || err != nil) {
			return s, nil
		}
		// Another process took the folder for abandoned, in the instant before the lock.
		_ = s.lock.Close()
	}
}

func scratchAt(dir string) *scratch { return &scratch{dir, flock.New(filepath.Join(dir, lockFile))} }

// abandoned takes over the scratch folders whose processes have ended.
func abandoned(parent string) (found []*scratch) {
	entries, _ := os.ReadDir(parent) // The caller reports a folder that cannot be used.
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			s := scratchAt(filepath.Join(parent, entry.Name()))
			if locked, _ := s.lock.TryLock(); locked {
				found = append(found, s)
			}
		}
	}
	return found
}

func (s *scratch) remove() error {
	held := os.RemoveAll(s.dir)
	if err := s.lock.Close(); held == nil {
		return err
	}
	// Windows removes no file that is open.
	return os.RemoveAll(s.dir)
}
