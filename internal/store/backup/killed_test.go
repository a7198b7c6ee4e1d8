package backup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func names(t *testing.T, dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func TestABackupRemovesWhatAKilledOneLeftAndNotWhatALiveOneUses(t *testing.T) {
	dataDir, to := filepath.Join(t.TempDir(), "data"), t.TempDir()
	_, err := Restore(t.Context(), saved(t), dataDir)
	must(t, err)
	live, err := newScratch(to)
	must(t, err)
	defer func() { must(t, live.remove()) }()
	killed, err := newScratch(to)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(killed.dir, databaseFile), []byte("a copy"), 0o600))
	must(t, killed.lock.Close())
	// This one was killed before it had a lock.
	must(t, os.Mkdir(filepath.Join(to, scratchPrefix+"1"), 0o700))

	_, err = Write(t.Context(), dataDir, filepath.Join(to, "runs.tar.gz"))
	must(t, err)
	if got, want := names(t, to), []string{filepath.Base(live.dir), "runs.tar.gz"}; !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

// beginRestore does what a restore does, until it has moved these into place.
func beginRestore(t *testing.T, file, dataDir string, moved []string) *scratch {
	s, err := newScratch(dataDir)
	must(t, err)
	in, err := os.Open(file)
	must(t, err)
	defer in.Close()
	_, err = unpack(t.Context(), in, s.dir)
	must(t, err)
	if len(moved) > 0 {
		must(t, beginInstall(s.dir))
	}
	for _, name := range moved {
		if err := os.Rename(filepath.Join(s.dir, name), filepath.Join(dataDir, name)); !errors.Is(err, os.ErrNotExist) {
			must(t, err)
		}
	}
	return s
}

func TestARestoreThatWasKilledAtAnyPointCanBeRepeated(t *testing.T) {
	file := saved(t)
	for moved := range len(beforeDatabase()) + 1 {
		dataDir := t.TempDir()
		s := beginRestore(t, file, dataDir, beforeDatabase()[:moved])
		if _, err := Restore(t.Context(), file, dataDir); !errors.As(err, new(*Refusal)) {
			t.Errorf("beside a live restore, with %d moved: %v", moved, err)
		}
		must(t, s.lock.Close())
		_, err := Restore(t.Context(), file, dataDir)
		must(t, err)
		if got, want := names(t, dataDir), []string{ignoreFile, "blobs", "code", markerFile, databaseFile}; !slices.Equal(got, want) {
			t.Errorf("with %d moved, the folder holds %q, want %q", moved, got, want)
		}
	}
}

func TestAKilledRestoreIsNotTakenBackFromAFolderThatWasUsedSince(t *testing.T) {
	file := saved(t)
	for _, name := range []string{databaseFile, "blobs/ab/new"} {
		dataDir := t.TempDir()
		must(t, beginRestore(t, file, dataDir, beforeDatabase()).lock.Close())
		must(t, os.WriteFile(filepath.Join(dataDir, name), []byte("new"), 0o600))
		if _, err := Restore(t.Context(), file, dataDir); !errors.As(err, new(*Refusal)) {
			t.Errorf("with a new %s: %v", name, err)
		}
		for _, stays := range []string{name, markerFile, "blobs/ab/one"} {
			_, err := os.Stat(filepath.Join(dataDir, stays))
			must(t, err)
		}
	}
}
