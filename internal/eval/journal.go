package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/planward/planward/internal/store/seal"
)

// ErrBusy means that another process has the journal.
var ErrBusy = errors.New("the same evaluation is running in another process: wait for it, or stop it")

// A Journal keeps each finished case until the whole evaluation has finished, as
// one file named by a hash of all that the result depends on.
type Journal struct {
	dir  string
	lock *flock.Flock
	keys *seal.Keys
}

// OpenJournal takes a folder for this process alone. With keys, its files are encrypted.
func OpenJournal(dir string, keys *seal.Keys) (*Journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make a folder for the progress: %w", err)
	}
	j := &Journal{dir, flock.New(dir + ".lock"), keys}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	} else if !locked {
		return nil, ErrBusy
	}
	// A process that was killed has left its server's files behind.
	if err := os.RemoveAll(j.Scratch()); err != nil {
		return nil, errors.Join(err, j.lock.Close())
	}
	return j, nil
}

// Scratch returns a folder that lasts until Close.
func (j *Journal) Scratch() string { return filepath.Join(j.dir, "scratch") }

// find takes a file that was cut short, or whose key is gone, for one that is absent.
func (j *Journal) find(key string, into *record) bool {
	data, err := os.ReadFile(filepath.Join(j.dir, key+".json"))
	if err == nil {
		data, err = j.keys.OpenFile(key, data)
	}
	return err == nil && json.Unmarshal(data, into) == nil
}

func (j *Journal) keep(key string, r record) error {
	data, err := json.Marshal(r)
	if err == nil {
		err = os.WriteFile(filepath.Join(j.dir, key+".json"), j.keys.SealFile(key, data), 0o600)
	}
	if err != nil {
		return fmt.Errorf("save the progress: %w", err)
	}
	return nil
}

// Close lets the folder go. If the evaluation has finished it removes the results
// too, so that the next one asks the model again.
func (j *Journal) Close(finished bool) error {
	remove := j.Scratch()
	if finished {
		remove = j.dir
	}
	err := os.RemoveAll(remove)
	_ = os.Remove(j.dir) // It stays if it holds results.
	return errors.Join(err, j.lock.Close())
}
