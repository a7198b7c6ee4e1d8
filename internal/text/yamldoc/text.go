package yamldoc

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns a file's content as UTF-8 with no byte order mark and with "\n"
// for every line ending. It reads UTF-8, and UTF-16 that starts with such a mark.
func Text(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, errorAt(0, "the text cannot be decoded: %v", err)
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	// The decoder writes U+FFFD for broken UTF-16, so only valid UTF-8 may hold that character.
	valid := utf8.Valid(data)
	if i := bytes.IndexFunc(text, func(r rune) bool { return r == 0 || r == utf8.RuneError && !valid }); i >= 0 {
		return nil, errorAt(lineAt(text, i), "the text is neither UTF-8 nor UTF-16 with a byte order mark: save it as UTF-8")
	}
	return text, nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}
