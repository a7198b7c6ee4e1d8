package blob

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	recordsFolder = "records/"
	// recordSuffix tells a record from a file that is still being written.
	recordSuffix = ".rec"
	// maxNameBytes keeps an escaped name, with a draft's ending, within what file systems allow.
	maxNameBytes = 200
)

var kindForm = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// PutRecord stores data under a kind and a name, whole or not at all, in place
// of what was there. The data is encrypted as a blob is; the kind and name are not.
func (s *Store) PutRecord(ctx context.Context, kind, name string, data []byte) error {
	key, err := recordKey(kind, name)
	if err == nil {
		err = s.write(ctx, key, data)
	}
	if err != nil {
		return fmt.Errorf("store the record %s/%.80q in %s: %w", kind, name, s.backend, err)
	}
	return nil
}

// CreateRecord is PutRecord for a record that is not there yet. Of several that try at once, one succeeds.
func (s *Store) CreateRecord(ctx context.Context, kind, name string, data []byte) error {
	key, err := recordKey(kind, name)
	if err == nil {
		err = s.backend.create(ctx, key, s.keys.SealFile(key, data))
	}
	if err != nil {
		return fmt.Errorf("store the record %s/%.80q in %s: %w", kind, name, s.backend, err)
	}
	return nil
}

// GetRecord returns a record, or an error that wraps ErrMissing.
func (s *Store) GetRecord(ctx context.Context, kind, name string) ([]byte, error) {
	key, err := recordKey(kind, name)
	if err != nil {
		return nil, err
	}
	data, err := s.read(ctx, key)
	switch {
	case absent(err):
		return nil, fmt.Errorf("%w: there is no record %s/%q in %s", ErrMissing, kind, name, s.backend)
	case err != nil:
		return nil, fmt.Errorf("read the record %s/%q from %s: %w", kind, name, s.backend, err)
	}
	return data, nil
}

// ListRecords returns the names of a kind's records, sorted.
func (s *Store) ListRecords(ctx context.Context, kind string) ([]string, error) {
	if _, err := recordKey(kind, "any"); err != nil {
		return nil, err
	}
	below := recordsFolder + kind + "/"
	objects, err := s.backend.list(ctx, below)
	if err != nil {
		return nil, fmt.Errorf("list the records %s in %s: %w", kind, s.backend, err)
	}
	var names []string
	for _, o := range objects {
		escaped := strings.TrimSuffix(strings.TrimPrefix(o.key, below), recordSuffix)
		name, _ := url.PathUnescape(strings.ReplaceAll(escaped, "_", "%")) // A stray file fails the check below.
		if key, _ := recordKey(kind, name); key == o.key {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// DeleteRecord removes a record. That there is none is no error.
func (s *Store) DeleteRecord(ctx context.Context, kind, name string) error {
	key, err := recordKey(kind, name)
	if err != nil {
		return err
	}
	if err := s.backend.remove(ctx, key); err != nil && !absent(err) {
		return fmt.Errorf("delete the record %s/%q from %s: %w", kind, name, s.backend, err)
	}
	return nil
}

// recordKey escapes all that a file system or a bucket might read otherwise, capitals included.
func recordKey(kind, name string) (string, error) {
	if !kindForm.MatchString(kind) {
		return "", fmt.Errorf("%.40q is not a kind of record: use lower-case letters, digits, - and _", kind)
	}
	var escaped strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, "_%02x", c)
		}
	}
	if name == "" || escaped.Len() > maxNameBytes {
		return "", fmt.Errorf("a record's name takes 1 to %d bytes, where any but a-z, 0-9 and - counts as three", maxNameBytes)
	}
	return recordsFolder + kind + "/" + escaped.String() + recordSuffix, nil
}
