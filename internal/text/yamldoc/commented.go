package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

// maxBrackets keeps hujson, which has no limit on nesting, from overflowing the stack.
const maxBrackets = 10_000

var startsAsJSON = regexp.MustCompile(`^\s*(/[/*]|\{\s*["/])`)

// ParseCommented is Parse for the files of editors, whose JSON may have comments
// and trailing commas. Lines keep their numbers.
func ParseCommented(data []byte) (*Node, error) {
	text, err := Text(data)
	if err != nil || len(data) > MaxBytes || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return Parse(data)
	}
	// hujson wants a line break after a last comment.
	standard, jsonErr := hujson.Standardize(append(text, '\n'))
	if jsonErr == nil {
		return Parse(standard)
	}
	root, err := Parse(data)
	var line int
	if _, scanErr := fmt.Sscanf(jsonErr.Error(), "hujson: line %d", &line); err == nil || scanErr != nil || !startsAsJSON.Match(text) {
		return root, err
	}
	// The rest of the message quotes a value, which may be a secret.
	cause, _, _ := strings.Cut(fmt.Sprint(errors.Unwrap(jsonErr)), ": ")
	return nil, errorAt(min(line, lineAt(text, len(text))), "not valid JSON: %s", cause)
}
