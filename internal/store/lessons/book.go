package lessons

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
)

const (
	kind = "lessons"
	// maxKept is how many lessons a book holds before the oldest go.
	maxKept = 500
)

type record struct {
	Format int `json:"format"`
	wire.Lesson
}

// A Book is the lessons in a blob store, which every worker shares. It is safe for concurrent use.
type Book struct {
	store *blob.Store
	// known maps ids to lessons. An id is a hash of what the lesson says, so a copy stays good.
	known sync.Map
}

func Open(store *blob.Store) *Book { return &Book{store: store} }

// Add stores lessons, and returns the ids of those that it did.
func (b *Book) Add(ctx context.Context, lessons []wire.Lesson) (ids []string, err error) {
	for _, l := range lessons {
		data, err := json.Marshal(record{1, l})
		if err == nil {
			err = b.store.PutRecord(ctx, kind, l.ID, data)
		}
		if err != nil {
			return ids, err
		}
		b.known.Store(l.ID, l)
		ids = append(ids, l.ID)
	}
	if names, err := b.IDs(ctx); err != nil || len(names) <= maxKept {
		return ids, err
	}
	all, err := b.List(ctx)
	for _, l := range all[min(len(all), maxKept):] {
		err = errors.Join(err, b.Delete(ctx, l.ID))
	}
	return ids, err
}

// IDs returns the ids of all lessons, also of those that cannot be read.
func (b *Book) IDs(ctx context.Context) ([]string, error) { return b.store.ListRecords(ctx, kind) }

// List returns the lessons, newest first. With an error, it still returns those that it could read.
func (b *Book) List(ctx context.Context) ([]wire.Lesson, error) {
	ids, err := b.IDs(ctx)
	all := []wire.Lesson{}
	for _, id := range ids {
		switch l, failed := b.get(ctx, id); {
		case failed == nil:
			all = append(all, l)
		case !errors.Is(failed, blob.ErrMissing):
			err = cmp.Or(err, fmt.Errorf("lesson %s: %w", id, failed))
		}
	}
	slices.SortStableFunc(all, func(a, b wire.Lesson) int { return b.At.Compare(a.At) })
	return all, err
}

func (b *Book) get(ctx context.Context, id string) (wire.Lesson, error) {
	if l, ok := b.known.Load(id); ok {
		return l.(wire.Lesson), nil
	}
	data, err := b.store.GetRecord(ctx, kind, id)
	if err != nil {
		return wire.Lesson{}, err
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.ID != id || len(r.Tools) == 0 {
		return wire.Lesson{}, errors.New("it is damaged: delete it")
	}
	b.known.Store(id, r.Lesson)
	return r.Lesson, nil
}

// Delete removes a lesson. Runs that have begun keep what they were shown.
func (b *Book) Delete(ctx context.Context, id string) error {
	b.known.Delete(id)
	return b.store.DeleteRecord(ctx, kind, id)
}
