package blob

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/store/seal"
)

func openSealed(t *testing.T, location string, texts ...string) *Store {
	t.Helper()
	keys := new(seal.Keys)
	for _, text := range texts {
		check(t, keys.Add(text))
	}
	s, err := OpenSealed(t.Context(), location, keys)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// testUpkeep is passed by every backend, on an empty store: records, keys and deletion.
func testUpkeep(t *testing.T, location, dir string) {
	ctx, oldKey, newKey := t.Context(), seal.Generate(), seal.Generate()
	plain, old, both, next := open(t, location), openSealed(t, location, oldKey), openSealed(t, location, newKey, oldKey), openSealed(t, location, newKey)
	if names, err := old.ListRecords(ctx, "notes"); err != nil || len(names) > 0 {
		t.Errorf("an empty store lists %q, %v", names, err)
	}
	names := []string{"../up", "A", "a", "a_41", "é ü"}
	for _, name := range append(names, "gone") {
		check(t, old.PutRecord(ctx, "notes", name, []byte("first")))
		check(t, old.PutRecord(ctx, "notes", name, []byte("text of "+name)))
	}
	check(t, errors.Join(old.DeleteRecord(ctx, "notes", "gone"), old.DeleteRecord(ctx, "notes", "gone")))
	if _, err := old.GetRecord(ctx, "notes", "gone"); !errors.Is(err, ErrMissing) {
		t.Errorf("a deleted record: %v", err)
	}
	wantError(t, old.PutRecord(ctx, "../notes", "a", nil), "not a kind")
	wantError(t, old.PutRecord(ctx, "notes", strings.Repeat("a", 201), nil), "1 to 200")
	_, err := plain.Put(ctx, []byte("abc"))
	check(t, err)

	check(t, old.CheckKeys(ctx))
	wantError(t, plain.CheckKeys(ctx), old.keys.Sealing())
	wantError(t, next.CheckKeys(ctx), old.keys.Sealing())
	if counts, err := next.KeysInUse(ctx); err != nil || !maps.Equal(counts, map[string]int{"": 1, old.keys.Sealing(): 6}) {
		t.Errorf("KeysInUse = %v, %v", counts, err)
	}
	_, err = next.Reseal(ctx)
	wantError(t, err, old.keys.Sealing())
	if n, err := both.Reseal(ctx); err != nil || n != 6 {
		t.Errorf("Reseal = %d, %v", n, err)
	}
	check(t, next.CheckKeys(ctx))
	if listed, err := next.ListRecords(ctx, "notes"); err != nil || !slices.Equal(listed, names) {
		t.Errorf("ListRecords = %q, %v", listed, err)
	}
	for _, name := range names {
		if data, err := next.GetRecord(ctx, "notes", name); string(data) != "text of "+name {
			t.Errorf("record %q = %q, %v", name, data, err)
		}
	}
	if data, err := next.Get(ctx, abcHash); string(data) != "abc" {
		t.Errorf("the blob is %q, %v", data, err)
	}
	_, err = plain.Get(ctx, abcHash)
	wantError(t, err, next.keys.Sealing())

	if blobs, err := next.List(ctx); err != nil || len(blobs) != 1 || blobs[0].Hash != abcHash {
		t.Errorf("List = %v, %v", blobs, err)
	}
	for _, c := range []struct {
		than time.Duration
		want bool
	}{{-time.Hour, false}, {time.Hour, true}} {
		deleted, err := next.DeleteIfOlder(ctx, abcHash, time.Now().Add(c.than))
		if _, gone := os.Stat(filepath.Join(dir, keyOf(abcHash))); err != nil || deleted != c.want || (gone != nil) != c.want {
			t.Errorf("DeleteIfOlder(now%+v) = %t, %v; the file: %v", c.than, deleted, err, gone)
		}
	}
}
