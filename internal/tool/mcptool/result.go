package mcptool

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

// wrapperField is where the Python SDK puts a value that is not an object.
const wrapperField = "result"

// A reply is the answer to tools/call.
type reply struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
	IsError    bool              `json:"isError"`
	Type       string            `json:"resultType"`
}

func (r reply) isStructured() bool { return len(r.Structured) > 0 && string(r.Structured) != "null" }

// blocks are a reply's content, sorted by kind.
type blocks struct {
	texts []string
	// resources say where the embedded texts come from, and others are images, links and the like.
	resources, others []json.RawMessage
}

func (r reply) blocks() (b blocks) {
	for _, raw := range r.Content {
		var block struct {
			Type, Text string
			Resource   json.RawMessage
		}
		var resource struct{ Text string }
		switch err := json.Unmarshal(raw, &block); {
		case err == nil && block.Type == "text":
			b.texts = append(b.texts, block.Text)
		case err == nil && json.Unmarshal(block.Resource, &resource) == nil && resource.Text != "":
			about := slices.DeleteFunc(rawjson.Members(block.Resource), func(m rawjson.Member) bool { return m.Key == "text" })
			b.texts, b.resources = append(b.texts, resource.Text), append(b.resources, rawjson.Object(about...))
		default:
			b.others = append(b.others, raw)
		}
	}
	return b
}

func (b blocks) text() string { return strings.Join(b.texts, "\n") }

// result returns all that a reply says as one value: its structured content or
// its JSON, with a field for each part that this does not hold.
func (r reply) result() (json.RawMessage, error) {
	b := r.blocks()
	var out fields
	if r.isStructured() {
		value, err := tool.Result(r.Structured)
		if err != nil {
			return nil, err
		}
		b.texts = withoutCopies(b.texts, value)
		if len(b.others) > 0 && len(withoutCopies([]string{string(rawjson.Array(b.others...))}, value)) == 0 {
			b.others = nil
		}
		if out = rawjson.Members(value); out == nil {
			if len(b.texts)+len(b.resources)+len(b.others) == 0 {
				return value, nil
			}
			out.add(wrapperField, value)
		}
	} else if text := b.text(); len(b.others) == 0 && (len(b.texts) < 2 && len(b.resources) == 0 || json.Valid([]byte(text))) {
		return tool.Result([]byte(text))
	}
	if len(b.texts) > 0 || !r.isStructured() {
		out.add("text", rawjson.Quote(b.text()))
	}
	out.addList("resources", b.resources)
	out.addList("content", b.others)
	whole, err := tool.Result(rawjson.Object(out...))
	if err != nil {
		return nil, err
	}
	out.addParsed(rawjson.Members(r.Structured), b.texts)
	// The parsed fields only repeat the text, so a reply with no room for them is still whole.
	if parsed, err := tool.Result(rawjson.Object(out...)); err == nil {
		return parsed, nil
	}
	return whole, nil
}

// fields are those of a result.
type fields []rawjson.Member

// add never replaces a field of the server's own.
func (f *fields) add(name string, value json.RawMessage) {
	for rawjson.Lookup(*f, name) != nil {
		name = clashPrefix + name
	}
	*f = append(*f, rawjson.Pair(name, value))
}

func (f *fields) addList(name string, values []json.RawMessage) {
	if len(values) > 0 {
		f.add(name, rawjson.Array(values...))
	}
}

// addParsed adds the JSON that came as text, in the structured content's only field or in blocks.
func (f *fields) addParsed(structured []rawjson.Member, texts []string) {
	var each, documents []json.RawMessage
	for _, text := range texts {
		if value := document(text); value != nil {
			each, documents = append(each, value), append(documents, value)
		} else {
			each = append(each, rawjson.Quote(text))
		}
	}
	if len(each) > 1 {
		f.addList("blocks", each)
	}
	var inner json.RawMessage
	if len(structured) == 1 {
		inner = documentIn(structured[0].Value)
	}
	switch {
	case inner != nil:
		f.add("json", inner)
	case len(documents) == 1:
		f.add("json", documents[0])
	}
	if inner != nil && structured[0].Key == wrapperField {
		// The wrapper is the SDK's and not the tool's. With an older SDK, the same tool gives these fields directly.
		own := *f
		for _, m := range rawjson.Members(inner) {
			if rawjson.Lookup(own, m.Key) == nil {
				*f = append(*f, m)
			}
		}
	}
}

// document returns the JSON object or list that text is, or nil.
func document(text string) json.RawMessage {
	if value := bytes.TrimSpace([]byte(text)); rawjson.Depth(value) > 0 && json.Valid(value) {
		return value
	}
	return nil
}

// documentIn returns the document that a string holds, or the list of those that a list of strings holds.
func documentIn(value json.RawMessage) json.RawMessage {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return document(text)
	}
	var texts []string
	if json.Unmarshal(value, &texts) != nil || len(texts) == 0 {
		return nil
	}
	documents := make([]json.RawMessage, len(texts))
	for i, text := range texts {
		if documents[i] = document(text); documents[i] == nil {
			return nil
		}
	}
	return rawjson.Array(documents...)
}

// withoutCopies leaves out the texts that only repeat structured content for older clients.
// SDKs write it whole, or one of its fields, or a block for each element of a list.
func withoutCopies(texts []string, structured json.RawMessage) []string {
	if len(texts) == 0 {
		return nil
	}
	parts := []any{decoded(structured)}
	if object, ok := parts[0].(map[string]any); ok {
		for _, field := range object {
			parts = append(parts, field)
		}
	}
	for _, part := range parts {
		if list, ok := part.([]any); ok && slices.EqualFunc(texts, list, spells) {
			return nil
		}
	}
	return slices.DeleteFunc(texts, func(text string) bool {
		value := decoded([]byte(text))
		return strings.TrimSpace(text) == "" || slices.ContainsFunc(parts, func(part any) bool {
			return part == text || value != nil && reflect.DeepEqual(value, part)
		})
	})
}

func spells(text string, value any) bool {
	return value == text || value != nil && reflect.DeepEqual(decoded([]byte(text)), value)
}

// decoded returns JSON's value with exact numbers, and nil for other text.
func decoded(text []byte) (value any) {
	if json.Valid(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
	}
	return value
}
