package blob

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/store/seal"
)

// checkKey is the record that says which key the store's workers seal with.
const checkKey = recordsFolder + "encryption/check" + recordSuffix

// CheckKeys fails if other workers seal with a key that this store lacks, so that
// a worker is stopped before it takes a task that it cannot read. It then records
// its own key for the workers that start later.
func (s *Store) CheckKeys(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	stored, err := s.openCheck(ctx)
	if _, lacking := errors.AsType[*seal.KeyError](err); lacking {
		return fmt.Errorf("%w\nTo go on without that key, and without all that it encrypted, delete %s in %s", err, checkKey, s.backend)
	}
	// A store that is down must not keep a worker from starting: its runs wait for it.
	if s.keys != nil && (absent(err) || errors.Is(err, seal.ErrDamaged) || err == nil && seal.FileKey(stored) != s.keys.Sealing()) {
		_ = s.write(ctx, checkKey, []byte("Workers that cannot open this lack the key that others encrypt with.\n"))
	}
	return nil
}

// LackingKey is CheckKeys without the writing. It returns nil if no key is known to be lacking.
func (s *Store) LackingKey(ctx context.Context) *seal.KeyError {
	_, err := s.openCheck(ctx)
	lacking, _ := errors.AsType[*seal.KeyError](err)
	return lacking
}

func (s *Store) openCheck(ctx context.Context) (stored []byte, err error) {
	if stored, err = s.backend.read(ctx, checkKey); err == nil {
		_, err = s.keys.OpenFile(checkKey, stored)
	}
	return stored, err
}

// KeysInUse counts the blobs and records by the id of the key that sealed them.
// Those that are not encrypted count under "".
func (s *Store) KeysInUse(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	err := s.eachStored(ctx, "", func(_ string, stored []byte) error {
		counts[seal.FileKey(stored)]++
		return nil
	})
	return counts, err
}

// Reseal encrypts with the first key every blob and record that is not yet, and
// returns how many those were. Each is replaced whole, so it may be interrupted.
// One that cannot be opened is left as it is, and does not stop the others.
func (s *Store) Reseal(ctx context.Context) (resealed int, err error) {
	var unopened error
	err = s.eachStored(ctx, "", func(key string, stored []byte) error {
		if s.keys == nil || seal.FileKey(stored) == s.keys.Sealing() {
			return nil
		}
		data, err := s.keys.OpenFile(key, stored)
		if err != nil {
			unopened = fmt.Errorf("some files in %s are left as they were, such as %s: %w", s.backend, key, err)
			return nil
		}
		if err = s.write(ctx, key, data); err == nil {
			resealed++
		}
		return err
	})
	return resealed, errors.Join(err, unopened)
}

// eachStored visits the bytes of every blob and record below a folder, as the backend holds them.
func (s *Store) eachStored(ctx context.Context, below string, visit func(key string, stored []byte) error) error {
	objects, err := s.backend.list(ctx, below)
	if err != nil {
		return fmt.Errorf("list %s: %w", s.backend, err)
	}
	for _, o := range objects {
		if hashAt(o.key) == "" && !isRecord(o.key) {
			continue
		}
		stored, err := s.backend.read(ctx, o.key)
		if err == nil {
			err = visit(o.key, stored)
		}
		if err != nil && !absent(err) {
			return fmt.Errorf("%s in %s: %w", o.key, s.backend, err)
		}
	}
	return nil
}

func isRecord(key string) bool {
	return strings.HasPrefix(key, recordsFolder) && strings.HasSuffix(key, recordSuffix)
}
