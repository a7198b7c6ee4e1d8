package markdown

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kballard/go-shellquote"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	render "github.com/yuin/goldmark/renderer/html"
)

// FuzzEscaping has a Markdown parser and a shell parser read the escaped text.
func FuzzEscaping(f *testing.F) {
	for _, seed := range []string{"*a* _b_ c_d [e](https://example.com) <b> &amp; ~~f~~ 1/2 (c) -- \\", "`a`\n\u202e\xff it's", "", "a1/2/3/4/5/6/7/8"} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(200))
	}
	f.Add("0/0/0/0", uint8(12))
	parser := goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table), goldmark.WithRendererOptions(render.WithUnsafe()))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		// shown returns the HTML of some Markdown in the middle of a line.
		shown := func(markdown string) string {
			var out bytes.Buffer
			if err := parser.Convert([]byte("( "+markdown+" )"), &out); err != nil || strings.ContainsFunc(markdown, unicode.IsControl) {
				t.Fatalf("%q is not one line: %v", markdown, err)
			}
			return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(out.String(), "<p>( "), " )</p>\n"), "<!---->", "")
		}
		limit := 16 + int(size)
		plain := utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) })

		inline := Inline(text, limit)
		if len(inline) > limit {
			t.Fatalf("%q is over %d bytes", inline, limit)
		}
		if got := shown(inline); strings.Contains(got, "<") || plain && !strings.HasSuffix(inline, "…") && html.UnescapeString(got) != text {
			t.Fatalf("%q shows as %q", inline, got)
		}
		if got := shown(Code(text, limit)); text != "" && (strings.Count(got, "<") != 2 || !strings.HasPrefix(got, "<code>") || !strings.HasSuffix(got, "</code>")) {
			t.Fatalf("as code, it shows as %q", got)
		}
		if caption := Caption(text); len(caption) > 200 || strings.Contains(caption, "<") || strings.Contains(shown(caption), "<a ") || strings.Contains(shown(caption), "<img") {
			t.Fatalf("the caption is %q", caption)
		}
		if words, err := shellquote.Split(ShellWord(text)); err != nil || len(words) != 1 || plain && !slices.Equal(words, []string{text}) {
			t.Fatalf("a shell reads %q, %v", words, err)
		}
	})
}
