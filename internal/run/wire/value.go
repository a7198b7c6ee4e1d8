// Package wire defines what the workflows and the activities pass to each
// other. All of it is stored in histories, so a field may be added but never
// renamed or given a new meaning.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// MaxInlineBytes is the largest value that travels in the history itself.
const MaxInlineBytes = 32 << 10

// TinyValueBytes is the size up to which a value costs no more than a reference to it.
const TinyValueBytes = 96

// A Value is JSON that is either held here or named by its hash in the blob
// store. The zero Value is absent.
type Value struct {
	JSON json.RawMessage `json:"json,omitempty"`
	// Blob is "sha256:" and the hex hash of the blob's bytes.
	Blob string `json:"blob,omitempty"`
	// Item, counted from 1, picks one element of a blob that is a JSON array.
	Item  int `json:"item,omitempty"`
	Bytes int `json:"bytes,omitempty"`
}

func Inline(data json.RawMessage) Value { return Value{JSON: data} }

func (v Value) IsZero() bool { return len(v.JSON) == 0 && v.Blob == "" }

// ShortHash returns the first hex digits of a text's SHA-256. Keys and ids are made with it.
func ShortHash(text string, digits int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])[:digits]
}
