// Package visible writes text so that a reader sees every character of it: no
// control codes, no changes of direction and nothing of zero width.
package visible

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/planward/planward/internal/text/rawjson"
)

// Text returns s as one line in which every character is visible. The escapes
// are JSON's, so compact JSON keeps its meaning.
func Text(s string) string { return escape(s, "") }

// Lines is like Text, but keeps line breaks and tabs.
func Lines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	var b strings.Builder
	var last rune
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		s = s[size:]
		switch {
		case r == utf8.RuneError && size == 1:
			b.WriteString(`\ufffd`)
			r = 0
		case shows(r) || strings.ContainsRune(keep, r) || shapes(last, r):
			b.WriteRune(r)
		default:
			writeEscape(&b, r)
			r = 0
		}
		last = r
	}
	return b.String()
}

func writeEscape(b *strings.Builder, r rune) {
	switch {
	case r == '\n':
		b.WriteString(`\n`)
	case r == '\r':
		b.WriteString(`\r`)
	case r == '\t':
		b.WriteString(`\t`)
	case r > 0xffff:
		high, low := utf16.EncodeRune(r)
		fmt.Fprintf(b, `\u%04x\u%04x`, high, low)
	default:
		fmt.Fprintf(b, `\u%04x`, r)
	}
}

func shows(r rune) bool {
	const blankBraille = 0x2800
	if r < utf8.RuneSelf {
		return r >= ' ' && r != 0x7f
	}
	return unicode.IsGraphic(r) && r != blankBraille &&
		!unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// shapes reports whether r is a joiner that emoji and some scripts need after
// last. A run of them, or one in Latin text, could only be there to hide.
func shapes(last, r rune) bool {
	const nonJoiner, joiner, emojiStyle = 0x200c, 0x200d, 0xfe0f
	switch r {
	case emojiStyle:
		return unicode.Is(unicode.So, last)
	case joiner, nonJoiner:
		return last == emojiStyle || last >= 0x600 && shows(last) && !unicode.IsSpace(last)
	}
	return false
}

// JSON returns raw on one line, whole, with its strings as a person would
// write them rather than with the \u003c that an encoder leaves for "<".
func JSON(raw json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return Text(string(raw))
	}
	return Text(string(rawjson.MustEncode(decoded)))
}

// Cell keeps a spreadsheet from taking text for a formula. One that splits on
// semicolons or tabs begins a cell after each, and after each line's end, so those
// places count as starts too.
func Cell(cell string) string {
	var out strings.Builder
	start := true
	for _, r := range cell {
		if start && strings.ContainsRune("=+-@＝＋－＠", r) {
			out.WriteByte('\'')
		}
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			r = ' '
		}
		start = strings.ContainsRune(";\t\n", r) || start && (unicode.IsSpace(r) || r == '"')
		out.WriteRune(r)
	}
	return out.String()
}
