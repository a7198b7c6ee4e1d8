// Package writelog remembers, in the blob store, the writes that runs have sent
// lately, so that a run can tell that it would repeat another's.
package writelog

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
)

const (
	// Window is how long a write is remembered.
	Window = 30 * 24 * time.Hour

	kind = "writes"
	// maxEqual bounds the equal writes that one record holds. The latest stay.
	maxEqual = 100
)

// An Entry is one write.
type Entry struct {
	changeset.Earlier
	// Since tells its run from others that had the same id.
	Since time.Time `json:"since"`
}

// A Log is the writes of one task queue. It has a record for each call, by its hash.
type Log struct {
	Blobs *blob.Store
	Queue string
}

func (l Log) name(hash string) string { return wire.ShortHash(l.Queue+"\x00"+hash, 32) }

func read(ctx context.Context, blobs *blob.Store, name string) (entries []Entry, exists bool, err error) {
	data, err := blobs.GetRecord(ctx, kind, name)
	if errors.Is(err, blob.ErrMissing) {
		return nil, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return time.Since(e.At) > Window }), true, err
}

// unseen returns the latest write of another run, unless the approver has seen it.
func unseen(entries []Entry, o wire.Origin) (latest *changeset.Earlier) {
	retry := false
	for _, e := range entries {
		switch {
		case e.Key == o.Seen:
			latest, retry = nil, false
		case e.Run != o.Run || !e.Since.Equal(o.Since):
			retry = retry || e.Run == o.Run
			latest = &e.Earlier
			latest.Retry = retry
		}
	}
	return latest
}

// Find returns the latest write of another run that equals a call, or nil.
func (l Log) Find(ctx context.Context, hash string, o wire.Origin) (*changeset.Earlier, error) {
	entries, _, err := read(ctx, l.Blobs, l.name(hash))
	return unseen(entries, o), err
}

// Add enters a write that is about to be sent, and returns another run's equal write, if there is one.
// It enters nothing if that must hold this one back, or if an earlier attempt has entered it.
func (l Log) Add(ctx context.Context, hash string, write changeset.Earlier, o wire.Origin) (equal *changeset.Earlier, held, added bool, err error) {
	for {
		entries, exists, err := read(ctx, l.Blobs, l.name(hash))
		if err != nil {
			return nil, false, false, err
		}
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Key == write.Key }); i >= 0 {
			// That attempt's reply, which told of the equal write, may have been lost.
			return unseen(entries[:i], o), false, false, nil
		}
		if equal = unseen(entries, o); equal != nil && (o.Strict || equal.Retry) {
			return equal, true, false, nil
		}
		entries = append(entries[max(0, len(entries)-maxEqual+1):], Entry{write, o.Since})
		data, _ := json.Marshal(entries) // They hold only text and times.
		if exists {
			err = l.Blobs.PutRecord(ctx, kind, l.name(hash), data)
		} else if err = l.Blobs.CreateRecord(ctx, kind, l.name(hash), data); errors.Is(err, blob.ErrExists) {
			continue
		}
		return equal, false, err == nil, err
	}
}

// Remove forgets the write with that idempotency key.
func (l Log) Remove(ctx context.Context, hash, key string) error {
	entries, exists, err := read(ctx, l.Blobs, l.name(hash))
	if err != nil || !exists {
		return err
	}
	if entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Key == key }); len(entries) == 0 {
		return l.Blobs.DeleteRecord(ctx, kind, l.name(hash))
	}
	data, _ := json.Marshal(entries) // They hold only text and times.
	return l.Blobs.PutRecord(ctx, kind, l.name(hash), data)
}

// Prune deletes the records whose writes are all older than the window.
func Prune(ctx context.Context, blobs *blob.Store) error {
	names, err := blobs.ListRecords(ctx, kind)
	for _, name := range names {
		entries, _, err := read(ctx, blobs, name)
		if err == nil && len(entries) == 0 {
			err = blobs.DeleteRecord(ctx, kind, name)
		}
		if err != nil {
			return err
		}
	}
	return err
}
