package blob

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
)

// Keep returns data as a Value: inline up to wire.MaxInlineBytes, and
// otherwise by reference. Empty data gives the zero Value.
func (s *Store) Keep(ctx context.Context, data json.RawMessage) (wire.Value, error) {
	switch {
	case len(data) == 0:
		return wire.Value{}, nil
	case !json.Valid(data):
		return wire.Value{}, errors.New("keep value: it is not valid JSON")
	case len(data) <= wire.MaxInlineBytes:
		return wire.Inline(data), nil
	}
	hash, err := s.Put(ctx, data)
	if err != nil {
		return wire.Value{}, err
	}
	return wire.Value{Blob: hash, Bytes: len(data)}, nil
}

// Load returns the JSON that v holds or names, or nil for the zero Value.
func (s *Store) Load(ctx context.Context, v wire.Value) (json.RawMessage, error) {
	switch {
	case v.IsZero():
		return nil, nil
	case v.Blob == "":
		return v.JSON, nil
	case v.Item == 0:
		return s.Get(ctx, v.Blob)
	}
	e, err := s.fetch(ctx, v.Blob)
	if err != nil {
		return nil, err
	}
	if e.items == nil {
		if e.items, err = split(e.data); err != nil {
			return nil, fmt.Errorf("load item %d of blob %s: %w", v.Item, v.Blob, err)
		}
		s.cache.add(v.Blob, e)
	}
	if v.Item < 1 || v.Item > len(e.items) {
		return nil, fmt.Errorf("load item %d of blob %s: it has %d items", v.Item, v.Blob, len(e.items))
	}
	at := e.items[v.Item-1]
	return bytes.Clone(e.data[at.start:at.end]), nil
}

// A span is where one element of an array lies in a blob.
type span struct{ start, end int }

func split(array []byte) ([]span, error) {
	dec := json.NewDecoder(bytes.NewReader(array))
	if first, err := dec.Token(); err != nil || first != json.Delim('[') {
		return nil, errors.New("it is not a JSON array")
	}
	items := []span{}
	var item json.RawMessage
	for dec.More() {
		if err := dec.Decode(&item); err != nil {
			return nil, err
		}
		end := int(dec.InputOffset())
		items = append(items, span{end - len(item), end})
	}
	return items, nil
}
