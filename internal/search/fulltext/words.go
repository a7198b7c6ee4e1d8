// Package fulltext is search by words: how a text and a query become terms, and
// how SQLite's FTS5 ranks texts by them. Indexes on disk hold these terms, so a
// change to them must raise the layout of internal/search/docindex.
package fulltext

import (
	"strings"
	"unicode"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// split returns the words of text, in lower case and with no accents. Scripts
// that are written without spaces give each character as a word, and a query
// finds them by its pairs of neighbours.
func split(text string) []string {
	var words []string
	var word []rune
	flush := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), word[:0]
		}
	}
	if !isASCII(text) {
		text = cases.Fold().String(norm.NFKD.String(text))
	}
	for _, r := range text {
		switch {
		case r >= 0x300 && r <= 0x36f || r == '\u00ad':
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
			flush()
			words = append(words, string(r))
		case unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			word = append(word, unicode.ToLower(r))
		default:
			flush()
		}
	}
	flush()
	return words
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// A Stemmer remembers stems, since finding one costs far more than looking it up.
// It is not safe for concurrent use.
type Stemmer map[string]string

const maxStems = 200_000

func (s Stemmer) stem(word string) string {
	if len(word) < 3 || len(word) > 40 || word[0] < 'a' || !isASCII(word) {
		return word
	}
	stem, ok := s[word]
	if !ok {
		if stem = english.Stem(word, true); len(s) < maxStems {
			s[word] = stem
		}
	}
	return stem
}

// Terms returns the stems of a text's words, in order.
func (s Stemmer) Terms(text string) []string {
	words := split(text)
	for i, word := range words {
		words[i] = s.stem(word)
	}
	return words
}

// Joined returns a text as it is stored in an FTS5 table with the ascii tokenizer.
func (s Stemmer) Joined(text string) string { return strings.Join(s.Terms(text), " ") }
