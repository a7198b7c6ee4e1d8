package docindex

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/planward/planward/internal/search/fulltext"
)

const maxQueryWords = 64

// The weights of the lexical score, which is BM25 of the words plus a share of BM25 of their pairs.
const (
	bm25 = `-bm25(words, 3, 1, 1)`
	// namedBoost favours a document whose whole title is in the query.
	namedBoost = 1.25
)

func lexical(ctx context.Context, db *sql.DB, q fulltext.Query, keep filter, stems fulltext.Stemmer) ([]candidate, error) {
	if len(q.Terms) == 0 {
		return nil, nil
	}
	var c candidate
	together := map[int64]float64{}
	if len(q.Pairs) > 0 {
		err := each(ctx, db, `SELECT rowid, `+bm25+` FROM words WHERE words MATCH ?`, []any{fulltext.AnyOf(q.Pairs)},
			[]any{&c.passage, &c.score}, func() bool { together[c.passage] = c.score; return true })
		if err != nil {
			return nil, err
		}
	}
	var found []candidate
	err := each(ctx, db, `SELECT p.n, p.doc, `+bm25+` FROM words JOIN passages p ON p.n = words.rowid WHERE words MATCH ?`,
		[]any{fulltext.AnyOf(q.Terms)}, []any{&c.passage, &c.doc, &c.score}, func() bool {
			c.score += fulltext.PairWeight * together[c.passage]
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
		if title := stems.Query(name, maxQueryWords); strings.Contains(q.Whole, title.Whole) &&
			slices.ContainsFunc(title.Terms, func(term string) bool { return slices.Contains(q.Terms, term) }) {
			found[i].score *= namedBoost
		}
	}
	rank(found)
	return found, nil
}
