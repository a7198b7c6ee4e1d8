package fulltext

import (
	"cmp"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	_ "modernc.org/sqlite" // the driver
)

// Rank returns the indexes of the texts that share a word with the query, best
// first by BM25. Texts that score the same keep their order. The query is plain
// text of any length. An identifier such as get_order or getOrder matches its words.
//
// Rank builds its index in memory for each call, and is safe for concurrent use.
func Rank(query string, texts []string) ([]int, error) {
	stems := Stemmer{}
	q := stems.Query(withParts(query), math.MaxInt)
	rows := make([]string, len(texts))
	for i, text := range texts {
		rows[i] = stems.Joined(withParts(text))
	}
	scores, err := score(q, withBlanks(rows))
	if err != nil {
		return nil, fmt.Errorf("rank texts: %w", err)
	}
	return slices.SortedFunc(maps.Keys(scores), func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	}), nil
}

// Order returns the indexes of all the texts: those that Rank gives, and then the others in their own order.
func Order(query string, texts []string) ([]int, error) {
	order, err := Rank(query, texts)
	matched := slices.Sorted(slices.Values(order))
	for i := range texts {
		if _, found := slices.BinarySearch(matched, i); !found {
			order = append(order, i)
		}
	}
	return order, err
}

// withBlanks adds, for each row, one of the same length that no query matches.
// FTS5 gives no weight to a word that half of the rows hold, and among a few texts
// that is often the very word that is looked for. With the blanks, only a word in
// every text has none, and the mean length is the same.
func withBlanks(rows []string) []string {
	for _, row := range rows {
		rows = append(rows, strings.Repeat("· ", strings.Count(row, " ")+1))
	}
	return rows
}

// score returns the score of each row that matches, by its index.
func score(q Query, rows []string) (map[int]float64, error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// Each connection has a database of its own, and a transaction keeps to one connection.
	tx, err := db.Begin()
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // nothing is kept
	if err := fill(tx, rows); err != nil {
		return nil, err
	}
	scores := map[int]float64{}
	if err := addScores(tx, scores, q.Terms, 1); err != nil {
		return nil, err
	}
	return scores, addScores(tx, scores, q.Pairs, PairWeight)
}

func fill(tx *sql.Tx, rows []string) error {
	if _, err := tx.Exec(`CREATE VIRTUAL TABLE words USING fts5 (body, content = '', tokenize = 'ascii')`); err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO words (rowid, body) VALUES (?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for i, row := range rows {
		if _, err := insert.Exec(i, row); err != nil {
			return err
		}
	}
	return nil
}

// batch is how many phrases one FTS5 query holds. The time to parse a query grows
// with the square of its length, and BM25 is a sum over phrases, so a long one is asked in parts.
const batch = 256

func addScores(tx *sql.Tx, scores map[int]float64, phrases []string, weight float64) error {
	for some := range slices.Chunk(phrases, batch) {
		found, err := tx.Query(`SELECT rowid, -bm25(words) FROM words WHERE words MATCH ?`, AnyOf(some))
		if err != nil {
			return err
		}
		for found.Next() {
			var i int
			var score float64
			if err := found.Scan(&i, &score); err != nil {
				return cmp.Or(err, found.Close())
			}
			scores[i] += weight * score
		}
		if err := found.Err(); err != nil {
			return err
		}
	}
	return nil
}

// withParts puts the parts of each word in camel case after it: "getOrder" becomes
// "getOrder get Order". The whole word stays, so that "github" still finds "GitHub".
func withParts(text string) string {
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }) {
		out.WriteString(word)
		out.WriteByte(' ')
		letters, start := []rune(word), 0
		for i := 1; i < len(letters); i++ {
			if startsPart(letters, i) {
				out.WriteString(string(letters[start:i]) + " ")
				start = i
			}
		}
		if start > 0 {
			out.WriteString(string(letters[start:]) + " ")
		}
	}
	return out.String()
}

// startsPart is true for the O of getOrder and of v2Order, and the S of HTTPServer, but not for the L of URLs.
func startsPart(word []rune, i int) bool {
	if !unicode.IsUpper(word[i]) {
		return false
	}
	lower := func(at int) bool { return at < len(word) && unicode.IsLower(word[at]) }
	plural := lower(i+1) && word[i+1] == 's' && !lower(i+2)
	return lower(i-1) || lower(i+1) && !plural
}
