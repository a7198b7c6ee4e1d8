package tool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/rawjson"
)

// MaxDepth is the deepest that a reply may nest.
const MaxDepth = 64

const excerptBytes = 600

func Errorf(outcome Outcome, format string, args ...any) error {
	return &Error{Outcome: outcome, Err: fmt.Errorf(format, args...)}
}

// Object returns args if they are a JSON object, and {} for none.
func Object(args json.RawMessage) (json.RawMessage, error) {
	args = bytes.TrimSpace(args)
	if len(args) == 0 || string(args) == "null" {
		return json.RawMessage("{}"), nil
	}
	if args[0] != '{' || !json.Valid(args) {
		return nil, Errorf(Refused, "the arguments must be a JSON object")
	}
	return args, nil
}

// Fields returns the arguments by name.
func Fields(args json.RawMessage) (map[string]json.RawMessage, error) {
	args, err := Object(args)
	if err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{}
	return fields, json.Unmarshal(args, &fields)
}

// Result turns a successful reply into a result: JSON as it is, other text as
// {"text": …} and nothing as {}. Bytes that are not text are a failure.
func Result(reply []byte) (json.RawMessage, error) {
	if len(reply) > MaxReplyBytes {
		return nil, TooLarge()
	}
	if !utf8.Valid(reply) {
		return nil, Errorf(Failed, "the tool ran, but its reply is not UTF-8 text: have it write UTF-8, and other bytes as base64")
	}
	reply = bytes.TrimPrefix(reply, []byte("\uFEFF"))
	value := bytes.TrimSpace(reply)
	switch {
	case len(value) == 0:
		return json.RawMessage("{}"), nil
	case rawjson.Depth(value) > MaxDepth:
		return nil, Errorf(Failed, "the tool ran, but its reply nests more than %d levels deep: have it return a flatter value", MaxDepth)
	case json.Valid(value):
		return value, nil
	}
	return rawjson.Encode(struct {
		Text string `json:"text"`
	}{string(reply)})
}

// TooLarge is the error for a reply over MaxReplyBytes.
func TooLarge() error {
	return Errorf(Failed, "the tool ran, but its reply is larger than %d MiB: ask it for less at a time", MaxReplyBytes>>20)
}

// Excerpt returns the start of text on one line, for an error. Redact text
// first: a secret that is cut in two can no longer be found.
func Excerpt(text string) string {
	cut := len(text) > 16*excerptBytes
	text = strings.Join(strings.Fields(text[:min(len(text), 16*excerptBytes)]), " ")
	if cut || len(text) > excerptBytes {
		text = text[:min(len(text), excerptBytes)] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
