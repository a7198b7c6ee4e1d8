package planner

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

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

// text returns the value of a JSON string, and "" for any other value.
func text(v json.RawMessage) (s string) {
	_ = json.Unmarshal(v, &s)
	return s
}

var markupEscaper = strings.NewReplacer(
	"< ", "< ", "<=", "<=", "<", `\u003c`,
	"\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`,
)

// escapeMarkup respells compact JSON, keeping its value, so that it holds no line
// break, no closing delimiter and none of a chat template's <|tokens|>.
func escapeMarkup(v json.RawMessage) json.RawMessage {
	if !bytes.ContainsAny(v, "<\u0085\u2028\u2029") {
		return v
	}
	return json.RawMessage(markupEscaper.Replace(string(v)))
}

// breakTokens breaks up a chat template's <|tokens|> in plain text.
func breakTokens(s string) string { return strings.ReplaceAll(s, "<|", "< |") }

// safeJSON returns any bytes as JSON that is safe to show between delimiters.
func safeJSON(data []byte) json.RawMessage {
	v := compact(data)
	if v == nil {
		v = rawjson.Quote(string(data))
	}
	return escapeMarkup(v)
}
