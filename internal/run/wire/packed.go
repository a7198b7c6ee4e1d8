package wire

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
)

const (
	// MaxPayloadBytes leaves a margin under Temporal's limit of 2 MiB.
	MaxPayloadBytes = 1900 << 10

	maxPlainBytes    = 256 << 10
	maxUnpackedBytes = 256 << 20
)

// Packed carries a value that may outgrow a payload, such as a plan of 10,000
// steps. A small one stays readable; a large one is compressed.
type Packed[T any] struct{ Value T }

type packing struct {
	Plain json.RawMessage `json:"plain,omitempty"`
	Gzip  []byte          `json:"gzip,omitempty"`
}

func (p Packed[T]) MarshalJSON() ([]byte, error) {
	plain, err := json.Marshal(p.Value)
	if err != nil {
		return nil, err
	}
	if len(plain) <= maxPlainBytes {
		return json.Marshal(packing{Plain: plain})
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(plain); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return json.Marshal(packing{Gzip: packed.Bytes()})
}

func (p *Packed[T]) UnmarshalJSON(data []byte) error {
	var in packing
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	if in.Gzip != nil {
		r, err := gzip.NewReader(bytes.NewReader(in.Gzip))
		if err != nil {
			return fmt.Errorf("unpack: %w", err)
		}
		if in.Plain, err = io.ReadAll(io.LimitReader(r, maxUnpackedBytes)); err != nil {
			return fmt.Errorf("unpack: %w", err)
		}
	}
	return json.Unmarshal(in.Plain, &p.Value)
}
