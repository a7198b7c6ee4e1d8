package docindex

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

const maxQueryWords = 64

// A lexicalQuery is a query's text as the index would hold it.
type lexicalQuery struct {
	// terms leave out the stop words, unless there are no others.
	terms []string
	// pairs are neighbouring words, neither of them a stop word.
	pairs []string
	// whole is every word, with a space before and after.
	whole string
}

func parseQuery(text string, stems stemmer) lexicalQuery {
	words := split(text)
	allStop := !slices.ContainsFunc(words, func(word string) bool { return !english.IsStopWord(word) })
	q := lexicalQuery{whole: " " + stems.joined(text) + " "}
	last := ""
	for _, word := range words {
		if english.IsStopWord(word) && !allStop || len(q.terms) == maxQueryWords {
			last = ""
			continue
		}
		term := stems.stem(word)
		if !slices.Contains(q.terms, term) {
			q.terms = append(q.terms, term)
		}
		if pair := last + " " + term; last != "" && len(q.pairs) < maxQueryWords && !slices.Contains(q.pairs, pair) {
			q.pairs = append(q.pairs, pair)
		}
		last = term
	}
	return q
}

// anyOf writes an FTS5 query. Terms hold only letters and digits, so none can leave its quotes.
func anyOf(phrases []string) string { return `"` + strings.Join(phrases, `" OR "`) + `"` }

// The weights of the lexical score, which is BM25 of the words plus a share of BM25 of their pairs.
const (
	bm25 = `-bm25(words, 3, 1, 1)`
	// pairWeight favours words that stand together as they do in the query.
	pairWeight = 0.25
	// namedBoost favours a document whose whole title is in the query.
	namedBoost = 1.25
)

func lexical(ctx context.Context, db *sql.DB, q lexicalQuery, keep filter, stems stemmer) ([]candidate, error) {
	if len(q.terms) == 0 {
		return nil, nil
	}
	var c candidate
	together := map[int64]float64{}
	if len(q.pairs) > 0 {
		err := each(ctx, db, `SELECT rowid, `+bm25+` FROM words WHERE words MATCH ?`, []any{anyOf(q.pairs)},
			[]any{&c.passage, &c.score}, func() bool { together[c.passage] = c.score; return true })
		if err != nil {
			return nil, err
		}
	}
	var found []candidate
	err := each(ctx, db, `SELECT p.n, p.doc, `+bm25+` FROM words JOIN passages p ON p.n = words.rowid WHERE words MATCH ?`,
		[]any{anyOf(q.terms)}, []any{&c.passage, &c.doc, &c.score}, func() bool {
			c.score += pairWeight * together[c.passage]
			found = append(found, c)
			return true
		})
	if err != nil {
		return nil, err
	}
	if found, err = shortlist(ctx, db, found, keep); err != nil {
		return nil, err
	}
	for i, c := range found {
		// "Mercury (planet)" is named by "Mercury".
		name, _, _ := strings.Cut(c.title, " (")
		if title := parseQuery(name, stems); strings.Contains(q.whole, title.whole) &&
			slices.ContainsFunc(title.terms, func(term string) bool { return slices.Contains(q.terms, term) }) {
			found[i].score *= namedBoost
		}
	}
	rank(found)
	return found, nil
}
