package code

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/planward/planward/internal/preset/code/tree"
)

// A journal is a folder that holds each state of a file that a write replaced or
// made, by its hash, and what each write set out to do, by its key. So a retry can
// tell that it is one, and undo needs no file's content in a history.
type journal string

// A receipt is the result of a write.
type receipt struct {
	Path string `json:"path"`
	// Before and After are hashes of the whole file.
	Before string `json:"before"`
	After  string `json:"after"`
	// Mode is that of the file before, and Folders counts those made for it.
	Mode    uint32 `json:"mode"`
	Folders int    `json:"folders"`
}

// lock keeps out an earlier attempt that another worker is still making.
func (j journal) lock(ctx context.Context) (unlock func() error, err error) {
	if err := os.MkdirAll(string(j), 0o700); err != nil {
		return nil, fmt.Errorf("open the journal: %w", err)
	}
	lock := flock.New(filepath.Join(string(j), "lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock the journal: %w", err)
	}
	return lock.Unlock, nil
}

func (j journal) get(name string) (*tree.File, error) {
	view, err := tree.Open(string(j), nil)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return view.Read(name)
}

func (j journal) put(name string, data []byte) error {
	view, err := tree.Open(string(j), nil)
	if err != nil {
		return err
	}
	defer view.Close()
	f := tree.NewFile(data, 0o600)
	if old, err := view.Read(name); err != nil || old.Hash() == f.Hash() {
		return err
	}
	view.Put(name, f)
	return view.Write(name, "")
}

// file returns the state of a file that has this hash.
func (j journal) file(hash string) (*tree.File, error) {
	if hash == tree.Absent {
		return nil, nil
	}
	f, err := j.get("files/" + hash)
	if err == nil && f.Hash() != hash {
		err = fmt.Errorf("%s has no copy of that state of the file: use the data folder of the worker that changed it", j)
	}
	return f, err
}

// begun returns what an earlier attempt with this key set out to do, if there was one.
func (j journal) begun(key string) (r receipt, found bool) {
	f, _ := j.get("writes/" + tree.Hash(key))
	found = f != nil && json.Unmarshal(f.Data, &r) == nil
	return r, found
}

// begin is called before the repository is touched.
func (j journal) begin(key string, r receipt, states ...*tree.File) error {
	data, err := json.Marshal(r)
	for _, f := range states {
		if f != nil && err == nil {
			err = j.put("files/"+f.Hash(), f.Data)
		}
	}
	if err == nil {
		err = j.put("writes/"+tree.Hash(key), data)
	}
	if err != nil {
		return fmt.Errorf("keep a copy for undo: %w", err)
	}
	return nil
}
