package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	ignoreFile = ".gitignore"
	// movingFile, in a restore's scratch folder, lists the files that are about to be
	// put in the data folder, so that a restore that is killed meanwhile can be taken back.
	movingFile = "moving.json"
)

// install moves the database last, so that no crash leaves runs without the
// marker that keeps them from repeating their writes.
func install(from, dataDir string) error {
	if err := beginInstall(from); err != nil {
		return err
	}
	for _, name := range append(beforeDatabase(), databaseFile) {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(dataDir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		syncDir(dataDir)
	}
	return nil
}

func beforeDatabase() []string { return append([]string{markerFile, ignoreFile}, kept...) }

// beginInstall adds the files that no archive holds, and makes all of them durable.
func beginInstall(from string) error {
	write := func(name string, data []byte) error {
		return create(filepath.Join(from, name), func(out io.Writer) error {
			_, err := fmt.Fprintf(out, "%s\n", data)
			return err
		})
	}
	mark, _ := json.Marshal(marker{Format: format, RestoredAt: time.Now().UTC()}) // The present time always encodes.
	if err := errors.Join(write(markerFile, mark), write(ignoreFile, []byte("*"))); err != nil {
		return err
	}
	names, err := filesOf(from)
	if err != nil {
		return err
	}
	list, _ := json.Marshal(names) // Text always encodes.
	if err := write(movingFile, list); err != nil {
		return err
	}
	return filepath.WalkDir(from, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			syncDir(name)
		}
		return err
	})
}

// filesOf lists, sorted, the files in the parts of a folder that install moves before the database.
func filesOf(dir string) (names []string, err error) {
	for _, top := range beforeDatabase() {
		err := fs.WalkDir(os.DirFS(dir), top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	slices.Sort(names)
	return names, nil
}

// rollBack removes a restore's scratch folder and, if the restore never came to the
// database, what it had put in place. A folder that has been used since stays as it is.
func rollBack(s *scratch, dataDir string) error {
	var moving []string
	list, _ := os.ReadFile(filepath.Join(s.dir, movingFile)) // Without a whole list, nothing was moved.
	if json.Unmarshal(list, &moving) == nil && !HasRuns(dataDir) {
		present, err := filesOf(dataDir)
		foreign := slices.ContainsFunc(present, func(name string) bool {
			_, listed := slices.BinarySearch(moving, name)
			return !listed
		})
		for _, name := range beforeDatabase() {
			if err == nil && !foreign {
				err = os.RemoveAll(filepath.Join(dataDir, name))
			}
		}
		if err != nil {
			return errors.Join(err, s.lock.Close())
		}
	}
	return s.remove()
}
