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
	return json.Marshal(packing{Gzip: compress(plain)})
}

func (p *Packed[T]) UnmarshalJSON(data []byte) error {
	var in packing
	if err := json.Unmarshal(data, &in); err != nil {
		return err
	}
	if in.Gzip != nil {
		var err error
		if in.Plain, err = decompress(in.Gzip); err != nil {
			return err
		}
	}
	return json.Unmarshal(in.Plain, &p.Value)
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data) // A buffer takes everything.
	_ = w.Close()
	return packed.Bytes()
}

func decompress(packed []byte) (data []byte, err error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, maxUnpackedBytes))
	}
	if err != nil {
		return nil, fmt.Errorf("unpack: %w", err)
	}
	return data, nil
}

// A Compressed is a Value that the history also holds elsewhere, where it can be read. This copy is kept small.
type Compressed struct{ Value }

type compressedValue struct {
	Value
	Gzip []byte `json:"gzip,omitempty"`
}

func (c Compressed) MarshalJSON() ([]byte, error) {
	if c.JSON == nil {
		return json.Marshal(c.Value)
	}
	return json.Marshal(compressedValue{Gzip: compress(c.JSON)})
}

func (c *Compressed) UnmarshalJSON(data []byte) error {
	var in compressedValue
	err := json.Unmarshal(data, &in)
	if c.Value = in.Value; err == nil && in.Gzip != nil {
		c.JSON, err = decompress(in.Gzip)
	}
	return err
}
