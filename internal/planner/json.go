package planner

import (
	"bytes"
	"encoding/json"
	"strings"
)

// The functions here take JSON apart without decoding it, so that keys keep
// their order, numbers their digits, and a large value is never copied.

// A member is one key of an object, with its value.
type member struct {
	key   string
	value json.RawMessage
}

// compact returns data without white space, or nil if it is not JSON.
func compact(data []byte) json.RawMessage {
	var out bytes.Buffer
	if json.Compact(&out, data) != nil {
		return nil
	}
	return bytes.ToValidUTF8(out.Bytes(), []byte("\uFFFD"))
}

func isObject(v json.RawMessage) bool { return len(v) > 0 && v[0] == '{' }
func isArray(v json.RawMessage) bool  { return len(v) > 0 && v[0] == '[' }
func isString(v json.RawMessage) bool { return len(v) > 0 && v[0] == '"' }

// parts returns the elements of a compact array, or the keys and values of a
// compact object in turn.
func parts(v json.RawMessage) []json.RawMessage {
	if len(v) <= 2 {
		return nil
	}
	var out []json.RawMessage
	depth, start := 0, 1
	for i := 1; i < len(v)-1; i++ {
		switch v[i] {
		case '"':
			for i++; v[i] != '"'; i++ {
				if v[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',', ':':
			if depth == 0 {
				out, start = append(out, v[start:i]), i+1
			}
		}
	}
	return append(out, v[start:len(v)-1])
}

// elements returns those of a compact array, and nil for any other value.
func elements(v json.RawMessage) []json.RawMessage {
	if !isArray(v) {
		return nil
	}
	return parts(v)
}

// members returns those of a compact object, and nil for any other value.
func members(v json.RawMessage) []member {
	if !isObject(v) {
		return nil
	}
	list := parts(v)
	out := make([]member, len(list)/2)
	for i := range out {
		out[i] = member{text(list[2*i]), list[2*i+1]}
	}
	return out
}

// lookup returns the value of a key, or nil.
func lookup(list []member, key string) json.RawMessage {
	for _, m := range list {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// text returns the value of a JSON string, and "" for any other value.
func text(v json.RawMessage) string {
	var s string
	if !isString(v) || json.Unmarshal(v, &s) != nil {
		return ""
	}
	return s
}

// encode writes a value as compact JSON, with no escapes for HTML.
func encode(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

func quote(s string) json.RawMessage {
	out, _ := encode(strings.ToValidUTF8(s, "\uFFFD")) // A string always encodes.
	return out
}

func array(items ...json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

func stringArray(items []string) json.RawMessage {
	quoted := make([]json.RawMessage, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return array(quoted...)
}

// object writes the members that have a value, in order.
func object(list ...member) json.RawMessage {
	out := []byte{'{'}
	for _, m := range list {
		if len(m.value) == 0 {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(m.key)...), ':'), m.value...)
	}
	return append(out, '}')
}

var defuser = strings.NewReplacer(
	"< ", "< ", "<=", "<=", "<", `\u003c`,
	"\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`,
)

// defuse respells compact JSON, keeping its value, so that it holds no line
// break, no closing delimiter and none of a chat template's <|tokens|>.
func defuse(v json.RawMessage) json.RawMessage {
	if !bytes.ContainsAny(v, "<\u0085\u2028\u2029") {
		return v
	}
	return json.RawMessage(defuser.Replace(string(v)))
}

// defuseTokens breaks up a chat template's <|tokens|> in plain text.
func defuseTokens(s string) string { return strings.ReplaceAll(s, "<|", "< |") }

// datum returns any bytes as JSON that is safe to show between delimiters.
func datum(data []byte) json.RawMessage {
	v := compact(data)
	if v == nil {
		v = quote(string(data))
	}
	return defuse(v)
}
