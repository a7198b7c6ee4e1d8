package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/store/blob"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"go.uber.org/zap"
)

// storeError marks an error that comes from storage and not from the plan.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func isStoreError(err error) bool { return errors.As(err, new(storeError)) }

// isTransient reports whether err may go away, as a full disk does.
func isTransient(err error) bool { return isStoreError(err) && !errors.Is(err, blob.ErrMissing) }

func (a *Activities) load(ctx context.Context, v wire.Value) (json.RawMessage, error) {
	data, err := a.blobs.Load(ctx, v)
	if err != nil {
		return nil, storeError{err}
	}
	return data, nil
}

func (a *Activities) loadInto(ctx context.Context, v wire.Value, into any) error {
	data, err := a.load(ctx, v)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func (a *Activities) store(ctx context.Context, data json.RawMessage) (wire.Value, error) {
	v, err := a.blobs.Keep(ctx, data)
	if err != nil {
		return v, storeError{err}
	}
	return v, nil
}

// storeOutcome stores what a call gave. The call cannot be made again to get it
// back, so this retries the store for as long as the activity lasts.
func (a *Activities) storeOutcome(ctx context.Context, data json.RawMessage) (wire.Value, error) {
	for {
		v, err := a.store(ctx, data)
		if err == nil {
			return v, nil
		}
		a.log.Error("a result cannot be stored; trying again", zap.String("cause", a.redactor.Text(err.Error())))
		select {
		case <-time.After(2 * time.Second):
		case <-ctx.Done():
			return v, errors.New(a.redactor.Text(err.Error()))
		}
	}
}

// scope loads a value only when an expression names it. It also returns a
// function that describes the values that were named.
func (a *Activities) scope(ctx context.Context, s wire.Scope) (plan.Scope, func() string) {
	const maxSeenBytes = 600
	var seen []string
	lookup := func(name string) (json.RawMessage, error) {
		data, err := a.valueOf(ctx, s, name)
		if line := name + " is " + clip.To(string(data[:min(len(data), maxSeenBytes+1)]), maxSeenBytes); data != nil && !slices.Contains(seen, line) {
			seen = append(seen, line)
		}
		return data, err
	}
	describe := func() string { return strings.Join(seen[:min(len(seen), 3)], "; ") }
	return plan.Scope{Lookup: lookup, Vars: s.Vars, StartedAt: s.StartedAt}, describe
}

func (a *Activities) valueOf(ctx context.Context, s wire.Scope, name string) (json.RawMessage, error) {
	v := s.Values[name]
	if name != "item" || s.Item == 0 {
		return a.load(ctx, v)
	}
	if v.Blob != "" && v.Item == 0 {
		v.Item = s.Item
		return a.load(ctx, v)
	}
	var items []json.RawMessage
	if err := a.loadInto(ctx, v, &items); err != nil {
		return nil, err
	}
	return items[s.Item-1], nil
}

// collect makes the result of a for_each step. An item with no result is null.
func (a *Activities) collect(ctx context.Context, in wire.CollectInput) (wire.Value, error) {
	const maxBytes = 4 * tool.MaxReplyBytes
	rows, size := make([]json.RawMessage, len(in.Rows)), 0
	for i, row := range in.Rows {
		cells := map[string]json.RawMessage{}
		for j, cell := range row {
			data, err := a.load(ctx, cell)
			if err != nil {
				return wire.Value{}, err
			}
			if size += len(data); size > maxBytes {
				return wire.Value{}, fmt.Errorf("they are over the limit of %d MB in all: lower max_items, or have the tool return less", maxBytes>>20)
			}
			if in.Keys == nil {
				rows[i] = data
			} else if data != nil {
				cells[in.Keys[j]] = data
			}
		}
		if len(cells) > 0 {
			rows[i] = rawjson.MustEncode(cells)
		}
	}
	return a.store(ctx, rawjson.MustEncode(rows))
}

// archive moves values to the blob store, many to a blob.
func (a *Activities) archive(ctx context.Context, values []wire.Value) ([]wire.Value, error) {
	const packBytes = 1 << 20
	refs := make([]wire.Value, len(values))
	for first := 0; first < len(values); {
		var pack []json.RawMessage
		for size := 0; first+len(pack) < len(values) && size < packBytes; {
			next := values[first+len(pack)].JSON
			pack, size = append(pack, next), size+len(next)
		}
		stored, err := a.storeBlob(ctx, rawjson.MustEncode(pack))
		if err != nil {
			return nil, err
		}
		for i, data := range pack {
			refs[first+i] = wire.Value{Blob: stored.Blob, Item: i + 1, Bytes: len(data)}
		}
		first += len(pack)
	}
	return refs, nil
}
