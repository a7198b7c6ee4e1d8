// Package evidence holds the checks that need no model: whether a quote is in a
// text, whether a sentence's figures are in its quotes, and which passages of a
// long text bear on a question. It reads no files and uses no network.
package evidence

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
}

// Keywords returns a text's words in order, without stop words and repeats.
func Keywords(text string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, word := range words(text) {
		if !seen[word] && !english.IsStopWord(word) {
			seen[word], kept = true, append(kept, word)
		}
	}
	return kept
}

func stems(text string) []string {
	all := Keywords(text)
	for i, word := range all {
		all[i] = english.Stem(word, true)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Line returns a text on one line, without control characters. If that is over
// size bytes it is cut, between words where it can be.
func Line(text string, size int) string {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
	return text[:cut(text, size)]
}

// cut returns the length of the longest start of text that fits in size bytes
// and splits no character and, where it can, no word.
func cut(text string, size int) int {
	if len(text) <= size {
		return len(text)
	}
	if space := strings.LastIndexAny(text[:size+1], " \n"); space > size/2 {
		return space
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return size
}
