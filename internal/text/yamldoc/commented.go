package yamldoc

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// Each pattern matches a string first, so that nothing inside one is touched.
var (
	jsonComment   = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|//[^\n]*|(?s:/\*.*?\*/)`)
	trailingComma = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|,\s*[}\]]`)
)

// ParseCommented is Parse for the files of editors, whose JSON may have comments
// and trailing commas. Lines keep their numbers.
func ParseCommented(data []byte) (*Node, error) {
	text, err := Text(data)
	if err != nil || len(data) > MaxBytes {
		return Parse(data)
	}
	bare := jsonComment.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return append([]byte(" "), bytes.Repeat([]byte("\n"), bytes.Count(match, []byte("\n")))...)
	})
	bare = trailingComma.ReplaceAllFunc(bare, func(match []byte) []byte { return bytes.TrimPrefix(match, []byte(",")) })
	// In YAML, // may be part of a value.
	if rest, ok := bytes.CutPrefix(bytes.TrimSpace(bare), []byte("{")); json.Valid(bare) || ok && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"`)) {
		return Parse(bare)
	}
	return Parse(text)
}
