package docindex

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planward/planward/internal/search/fulltext"
)

const (
	// passageBytes is about what a small embedding model reads.
	passageBytes = 1200
	overlapBytes = 200
	snippetBytes = 500
)

// passages cuts text into pieces that overlap a little. There is always at least one.
func passages(text string) []string {
	var pieces []string
	for len(text) > passageBytes {
		end := breakBefore(text, passageBytes)
		pieces = append(pieces, strings.TrimSpace(text[:end]))
		if starts := sentenceStarts(text[end-overlapBytes : end]); len(starts) > 1 {
			end += starts[1] - overlapBytes
		}
		text = text[end:]
	}
	return append(pieces, strings.TrimSpace(text))
}

// breakBefore returns the best place to cut text in the second half of its first limit bytes.
func breakBefore(text string, limit int) int {
	if len(text) <= limit {
		return len(text)
	}
	for _, mark := range []string{"\n\n", ". ", ".\n", "。", "\n", " "} {
		if at := strings.LastIndex(text[:limit], mark); at >= limit/2 {
			return at + len(mark)
		}
	}
	for !utf8.RuneStart(text[limit]) {
		limit--
	}
	return limit
}

// sentenceStarts returns 0, then every place where a sentence or a line starts.
func sentenceStarts(text string) []int {
	starts := []int{0}
	for at := 1; at < len(text); at++ {
		before := text[:at]
		ended := slices.ContainsFunc([]string{"\n", ". ", "? ", "! ", "。"}, func(mark string) bool { return strings.HasSuffix(before, mark) })
		if ended && text[at] != '\n' {
			starts = append(starts, at)
		}
	}
	return starts
}

// snippet returns the part of a passage that holds most of the terms, word for word.
func snippet(passage string, terms []string, stems fulltext.Stemmer) string {
	best, most := "", -1
	starts := sentenceStarts(passage)
	if len(passage) > snippetBytes {
		// A long sentence has its end, or its middle, beyond the reach of its start.
		for _, at := range []int{snippetBytes * 3 / 4, len(passage) - snippetBytes/2} {
			starts = append(starts, breakBefore(passage, at))
		}
	}
	for _, start := range starts {
		window := passage[start:]
		window = strings.TrimSpace(window[:breakBefore(window, snippetBytes)])
		held, count := stems.Terms(window), 0
		for _, term := range terms {
			if slices.Contains(held, term) {
				count++
			}
		}
		if count > most {
			best, most = window, count
		}
	}
	return best
}
