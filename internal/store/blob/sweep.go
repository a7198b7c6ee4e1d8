package blob

import (
	"context"
	"fmt"
	"path"
	"time"
)

// Info describes a blob without reading it.
type Info struct {
	Hash  string
	Bytes int64
	// Written is when it was last put, which may be long after the first time.
	Written time.Time
}

// String names the store's place, without any credential.
func (s *Store) String() string { return s.backend.String() }

// List returns every blob. Records, and files that are not the store's, are left out.
func (s *Store) List(ctx context.Context) ([]Info, error) {
	objects, err := s.backend.list(ctx, "")
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", s.backend, err)
	}
	var blobs []Info
	for _, o := range objects {
		if hash := hashAt(o.key); hash != "" {
			blobs = append(blobs, Info{hash, o.bytes, o.written})
		}
	}
	return blobs, nil
}

// EachRecord visits the data of the records of every kind.
func (s *Store) EachRecord(ctx context.Context, visit func(data []byte) error) error {
	return s.eachStored(ctx, recordsFolder, func(key string, stored []byte) error {
		data, err := s.keys.OpenFile(key, stored)
		if err != nil {
			return err
		}
		return visit(data)
	})
}

// DeleteIfOlder removes a blob, unless it has been put since a time.
func (s *Store) DeleteIfOlder(ctx context.Context, hash string, than time.Time) (deleted bool, err error) {
	if !hashForm.MatchString(hash) {
		return false, fmt.Errorf("%.80q is not a blob's name", hash)
	}
	deleted, err = s.backend.removeIfOlder(ctx, keyOf(hash), than)
	if err != nil && !absent(err) {
		return false, fmt.Errorf("delete blob %s from %s: %w", hash, s.backend, err)
	}
	return deleted && err == nil, nil
}

// hashAt returns the name of the blob at a key, or "" if that is no blob's key.
func hashAt(key string) string {
	if hash := hashPrefix + path.Base(key); hashForm.MatchString(hash) && keyOf(hash) == key {
		return hash
	}
	return ""
}
