// Package clip shortens text to a number of bytes, and marks where it was cut.
package clip

import (
	"fmt"
	"strings"
)

const ellipsis = "…"

// To returns the start of text in at most limit bytes. If that is not the whole text, it
// ends in an ellipsis, which is all that there is when the limit leaves no room for more.
func To(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return whole(text[:max(0, limit-len(ellipsis))]) + ellipsis
}

// Middle returns both ends of text in at most limit bytes, with a note of how much it left out.
func Middle(text string, limit int) string {
	note := func(bytes int) string { return fmt.Sprintf("\n[… shortened to fit: %d bytes left out …]\n", bytes) }
	keep := limit - len(note(len(text)))
	if len(text) <= limit || keep < 0 {
		return To(text, limit)
	}
	start, end := whole(text[:keep-keep/2]), whole(text[len(text)-keep/2:])
	return start + note(len(text)-len(start)-len(end)) + end
}

// whole drops the pieces of a character that a cut has split.
func whole(text string) string { return strings.ToValidUTF8(text, "") }
