// Package markdown makes text safe in the Markdown that Temporal Web shows.
package markdown

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/planward/planward/internal/text/clip"
)

// Caption makes text fit to be the summary of an event, which Temporal Web shows
// as plain text. It cannot form a tag or a link if a client takes it as Markdown.
func Caption(text string) string {
	return clip.To(strings.NewReplacer("<", "‹", "](", "] (").Replace(visible(clip.To(text, 200))), 200)
}

// Inline makes text safe in one line of Markdown, in at most limit bytes.
func Inline(text string, limit int) string {
	var b strings.Builder
	runes := []rune(visible(clip.To(text, limit)))
	for i, c := range runes {
		inWord := i > 0 && i+1 < len(runes) && isAlphanumeric(runes[i-1]) && isAlphanumeric(runes[i+1])
		switch {
		case b.Len() > limit-len("<!---->/…"):
			return b.String() + "…"
		case c == '_' && inWord:
		case c == '/' && inWord && unicode.IsDigit(runes[i+1]):
			// Nothing escapes a slash, and Temporal Web would make a fraction of it.
			b.WriteString("<!---->")
		case strings.ContainsRune("\\`*_[]<>&~|#!$^", c), rewritten(runes, i):
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}

// rewritten reports whether Temporal Web would take the character at i as part of
// a link, a dash, an ellipsis or a symbol such as (c).
func rewritten(text []rune, i int) bool {
	if i+1 == len(text) {
		return false
	}
	switch c, next := text[i], text[i+1]; c {
	case ':':
		return next != ' '
	case '-', '.':
		return next == c
	case '(':
		rest := strings.ToLower(string(text[i:min(i+4, len(text))]))
		return strings.HasPrefix(rest, "(c)") || strings.HasPrefix(rest, "(r)") || rest == "(tm)"
	}
	return false
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

// Code returns text as a Markdown code span.
func Code(text string, limit int) string {
	return "`" + strings.ReplaceAll(visible(clip.To(text, limit)), "`", `\u0060`) + "`"
}

// visible spells out the characters that would hide, reorder or break a line.
func visible(text string) string {
	var b strings.Builder
	for _, c := range text {
		if c == ' ' || unicode.IsGraphic(c) {
			b.WriteRune(c)
		} else if c == '\n' {
			b.WriteString(`\n`)
		} else {
			fmt.Fprintf(&b, `\u%04x`, c)
		}
	}
	return b.String()
}

// ShellWord quotes text as one word of a shell command.
func ShellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(visible(text), "'", `'\''`) + "'"
}

// readable undoes the escaping of HTML that JSON picks up in a payload. An escaped
// backslash is listed so that what follows it is not taken for an escape.
var readable = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// JSON returns a JSON value as a code span.
func JSON(data []byte, limit int) string { return Code(readable.Replace(string(data)), limit) }
