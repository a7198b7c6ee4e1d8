// Package rawjson takes JSON apart and puts it together without decoding it, so
// that keys keep their order and numbers their digits. Its input must be valid JSON.
package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Encode writes v as compact JSON, and leaves <, > and & as they are.
func Encode(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// MustEncode is Encode for a value that always encodes, such as a string.
func MustEncode(v any) json.RawMessage {
	data, err := Encode(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Quote writes a string, with one U+FFFD for each run of bytes that are not UTF-8.
func Quote(text string) json.RawMessage { return MustEncode(strings.ToValidUTF8(text, "\uFFFD")) }

// A Member is one key of an object, with its value.
type Member struct {
	Key   string
	Value json.RawMessage
}

func Pair(key string, value json.RawMessage) Member { return Member{key, value} }

// Members returns those of an object, repeated keys too. It is nil only for a value that is not an object.
func Members(v json.RawMessage) []Member {
	parsed := gjson.ParseBytes(v)
	if !parsed.IsObject() {
		return nil
	}
	members := []Member{}
	for key, value := range parsed.ForEach {
		members = append(members, Member{key.Str, json.RawMessage(value.Raw)})
	}
	return members
}

// Lookup returns the first value of a key, or nil.
func Lookup(members []Member, key string) json.RawMessage {
	for _, m := range members {
		if m.Key == key {
			return m.Value
		}
	}
	return nil
}

// Elements returns those of an array, and nil for any other value.
func Elements(v json.RawMessage) (elements []json.RawMessage) {
	if parsed := gjson.ParseBytes(v); parsed.IsArray() {
		for _, value := range parsed.ForEach {
			elements = append(elements, json.RawMessage(value.Raw))
		}
	}
	return elements
}

// Object writes the members that have a value, in order.
func Object(members ...Member) json.RawMessage {
	out := []byte{'{'}
	for _, m := range members {
		if len(m.Value) == 0 {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, Quote(m.Key)...), ':'), m.Value...)
	}
	return append(out, '}')
}

// Array writes the elements in order.
func Array(elements ...json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, element := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, element...)
	}
	return append(out, ']')
}

// Depth returns how deep the array or object that text starts with nests. Unlike
// the other functions here, it takes any text, so that it can guard a decoder.
func Depth(text []byte) (deepest int) {
	depth, quoted := 0, false
	text = bytes.TrimSpace(text)
	for at := 0; at < len(text) && (at == 0 || depth > 0); at++ {
		switch c := text[at]; {
		case quoted && c == '\\':
			at++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
			deepest = max(deepest, depth)
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return deepest
}
