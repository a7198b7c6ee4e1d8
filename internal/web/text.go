package web

import (
	"bytes"
	"encoding/json"
	"html/template"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/view"
)

// text is how anything that a model, a tool or a user wrote enters a page. It
// stays on one line, hides no character, and cannot reorder the words around it.
func text(s string) template.HTML { return "<bdi>" + reveal(s, "") + "</bdi>" }

// lines is like text, but keeps line breaks and tabs.
func lines(s string) template.HTML { return `<bdi class="lines">` + reveal(s, "\n\t") + "</bdi>" }

// reveal escapes HTML, and marks each character that a terminal would be shown
// as an escape, other than those to keep.
func reveal(s, keep string) template.HTML {
	var b strings.Builder
	for shown := view.Text(s); s != shown; {
		_, size := utf8.DecodeRuneInString(s)
		char := s[:size]
		spelt := char
		if !strings.HasPrefix(shown, char) {
			spelt = view.Text(char)
		}
		if spelt == char || strings.Contains(keep, char) {
			b.WriteString(template.HTMLEscapeString(char))
		} else {
			b.WriteString(`<mark class="hidden-char" title="A character that would not show">` + spelt + "</mark>")
		}
		s, shown = s[size:], shown[len(spelt):]
	}
	b.WriteString(template.HTMLEscapeString(s))
	return template.HTML(b.String())
}

// expression finds what to highlight. All of a template is shown, whatever this makes of it.
var expression = regexp.MustCompile(`\$?\$\{[^{}]*\}`)

// withExpressions is like lines, and highlights each ${expression}.
func withExpressions(s string) template.HTML {
	var b strings.Builder
	end := 0
	for _, at := range expression.FindAllStringIndex(s, -1) {
		if !strings.HasPrefix(s[at[0]:], "$$") {
			b.WriteString(string(reveal(s[end:at[0]], "\n\t") + `<code class="expression">` + reveal(s[at[0]:at[1]], "\n\t") + "</code>"))
			end = at[1]
		}
	}
	return `<bdi class="lines">` + template.HTML(b.String()) + reveal(s[end:], "\n\t") + "</bdi>"
}

// indented returns JSON in which every character is visible and every number exact.
func indented(raw json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) == nil {
		if out, err := view.JSON(decoded); err == nil {
			return strings.TrimSuffix(out, "\n")
		}
	}
	return view.Text(string(raw))
}

func asString(raw json.RawMessage) (s string, ok bool) {
	ok = bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &s) == nil
	return s, ok
}

// shortJSON is the most bytes of a list or an object that stay on one line.
const shortJSON = 48

// value shows JSON whole. A string is in quotes, so that "40" and 40 differ.
func value(raw json.RawMessage, show func(string) template.HTML) template.HTML {
	if len(raw) == 0 {
		return ""
	}
	if s, ok := asString(raw); ok {
		return `<span class="string">` + show(s) + "</span>"
	}
	spelt := indented(raw)
	if short := new(bytes.Buffer); json.Compact(short, []byte(spelt)) == nil && short.Len() <= shortJSON {
		spelt = short.String()
	}
	return `<span class="json">` + show(spelt) + "</span>"
}
