package fulltext

import (
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

// PairWeight is the share of the pairs' BM25 that is added to that of the words.
// It favours words that stand together as they do in the query.
const PairWeight = 0.25

// A Query is a query's text as an index would hold it.
type Query struct {
	// Terms leave out the stop words, unless there are no others.
	Terms []string
	// Pairs are neighbouring words, neither of them a stop word.
	Pairs []string
	// Whole is every word, with a space before and after.
	Whole string
}

// Query reads a text, which has no syntax, and keeps at most limit terms and as many pairs.
func (s Stemmer) Query(text string, limit int) Query {
	words := split(text)
	allStop := !slices.ContainsFunc(words, func(word string) bool { return !english.IsStopWord(word) })
	q := Query{Whole: " " + s.Joined(text) + " "}
	last, seen := "", map[string]bool{}
	for _, word := range words {
		if english.IsStopWord(word) && !allStop || len(q.Terms) == limit {
			last = ""
			continue
		}
		term := s.stem(word)
		if !seen[term] {
			q.Terms, seen[term] = append(q.Terms, term), true
		}
		if pair := last + " " + term; last != "" && len(q.Pairs) < limit && !seen[pair] {
			q.Pairs, seen[pair] = append(q.Pairs, pair), true
		}
		last = term
	}
	return q
}

// AnyOf writes an FTS5 query for the terms or pairs of a Query. They hold only
// letters and digits, so none can leave its quotes.
func AnyOf(phrases []string) string { return `"` + strings.Join(phrases, `" OR "`) + `"` }
