// Package view formats runs, plans and tools for a terminal or a log, and holds the wording that the review page
// shares with them. Whatever a model, a tool or a user wrote passes through Text or Lines first, so it cannot
// move the cursor, hide, or pass for planward's own output.
package view

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/text/visible"
	"github.com/tidwall/gjson"
)

// Text returns s as one line in which every character is visible. The escapes
// are JSON's, so compact JSON keeps its meaning.
func Text(s string) string { return visible.Text(s) }

// Lines is like Text, but keeps line breaks and tabs.
func Lines(s string) string { return visible.Lines(s) }

// JSON returns v as indented JSON that is safe to print and decodes to v.
func JSON(v any) (string, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); err != nil {
		return "", err
	}
	return Lines(b.String()), nil
}

// Quote returns word as a shell would need it typed.
func Quote(word string) string {
	if Text(word) == word {
		if strings.HasPrefix(word, "#") {
			return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		return shellquote.Join(word)
	}
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "$'" + b.String() + "'"
}

// value returns JSON on one line, whole, with its strings as a person would
// write them rather than with the \u003c that an encoder leaves for "<".
func value(raw json.RawMessage) string { return visible.JSON(raw) }

// fields is like value, but writes an object as its names and values, without braces.
func fields(raw json.RawMessage) string {
	var parts []string
	for _, member := range sortedMembers(raw) {
		parts = append(parts, fieldName(member.Key)+": "+value(member.Value))
	}
	if len(parts) == 0 {
		return value(raw)
	}
	return strings.Join(parts, ", ")
}

// fieldName quotes a name that could be taken for more than a name.
func fieldName(name string) string {
	if Text(name) != name || name == "" || strings.ContainsAny(name, ` :"`) {
		return value(rawjson.Quote(name))
	}
	return name
}

// plainText returns a string without its quotes, and not escaped. Any other value stays JSON.
func plainText(raw json.RawMessage) string {
	var text *string
	if json.Unmarshal(raw, &text) != nil || text == nil {
		return value(raw)
	}
	return *text
}

func isNumber(raw json.RawMessage) bool { return gjson.ParseBytes(raw).Type == gjson.Number }

func sortedMembers(object json.RawMessage) []rawjson.Member {
	members := rawjson.Members(object)
	slices.SortStableFunc(members, func(a, b rawjson.Member) int { return strings.Compare(a.Key, b.Key) })
	return members
}
