package rawjson

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// FuzzAgreesWithEncodingJSON takes a value apart with both packages.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{` { "a" : 1.50 , "a":[ ], "\u00e9\\\"":{"b":"]}\\"}}`, "[-0,\ttrue,null ,\n\"\\ud83d\\ude00\",[[1e9]],{}]", `"[["`, `{"":0}`, "[[\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var text string
		if err := json.Unmarshal(Quote(string(data)), &text); err != nil || text != strings.ToValidUTF8(string(data), "\uFFFD") {
			t.Fatalf("quoted, it reads back as %q, %v", text, err)
		}
		depth := Depth(data)
		if !json.Valid(data) {
			return
		}
		if want := depthOf(data); depth != want {
			t.Fatalf("the depth is %d, want %d", depth, want)
		}
		var elements []json.RawMessage
		isArray := json.Unmarshal(data, &elements) == nil && elements != nil
		same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
		if got := Elements(data); !slices.EqualFunc(got, elements, same) || isArray && !slices.EqualFunc(Elements(Array(got...)), elements, same) {
			t.Fatalf("the elements are %q, want %q", got, elements)
		}
		want := membersOf(data)
		if got := Members(data); (got == nil) != (want == nil) || !slices.EqualFunc(got, want, sameMember) || !slices.EqualFunc(membersOf(Object(got...)), want, sameMember) {
			t.Fatalf("the members are %q, want %q", got, want)
		}
	})
}

// sameMember does not compare a key that is not valid Unicode, as decoders differ in how they repair it.
func sameMember(got, want Member) bool {
	return bytes.Equal(got.Value, want.Value) && (got.Key == want.Key || strings.ContainsRune(want.Key, '\uFFFD'))
}

func membersOf(data []byte) []Member {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil
	}
	members := []Member{}
	for decoder.More() {
		key, _ := decoder.Token()
		m := Member{Key: key.(string)}
		if decoder.Decode(&m.Value) != nil {
			return nil
		}
		members = append(members, m)
	}
	return members
}

func depthOf(data []byte) (deepest int) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return deepest
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
		}
	}
}
