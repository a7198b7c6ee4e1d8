package docindex

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/search/fulltext"
	"github.com/planward/planward/internal/tool"
)

type Mode string

// The modes. All but Lexical need an Embedder.
const (
	Lexical Mode = "lexical"
	Vector  Mode = "vector"
	Fused   Mode = "fused"
)

// shortlistLength is how many documents each ranking keeps.
const shortlistLength = 100

// A Query is a search. Its text has no syntax.
type Query struct {
	Text   string
	Mode   Mode
	Filter map[string]json.RawMessage
	Limit  int
}

// A Hit is a document, with the part of its text that matched best.
type Hit struct {
	ID      string  `json:"id"`
	Title   string  `json:"title"`
	Snippet string  `json:"snippet"`
	Score   float64 `json:"score"`
}

// A candidate is a passage that matched.
type candidate struct {
	doc, passage int64
	score        float64
	// title and place are set by shortlist.
	title, place string
}

// Search returns the best documents, and the files that it could not look in.
func (x *Index) Search(ctx context.Context, q Query) (hits []Hit, unreadable []Unreadable, err error) {
	keep, err := parseFilter(q.Filter)
	if err != nil {
		return nil, nil, tool.Errorf(tool.Refused, "filter: %w", err)
	}
	var queryVector []float32
	if q.Mode != Lexical {
		if x.Embedder == nil {
			return nil, nil, tool.Errorf(tool.Refused, "the mode %s needs embeddings in the config: use lexical", q.Mode)
		}
		vectors, err := x.Embedder.Embed(ctx, []string{extract.Line(q.Text, passageBytes)})
		if err != nil {
			return nil, nil, err
		}
		queryVector = unit(vectors[0])
	}
	stems := fulltext.Stemmer{}
	words := stems.Query(q.Text, maxQueryWords)
	err = x.use(ctx, func(db *sql.DB, faults []Unreadable) error {
		var byWords, byVector []candidate
		err := keep.checkNames(ctx, db)
		if err == nil && q.Mode != Vector {
			byWords, err = lexical(ctx, db, words, keep, stems)
		}
		if err == nil && q.Mode != Lexical {
			byVector, err = x.nearest(ctx, db, queryVector, keep)
		}
		if err != nil {
			return err
		}
		found := slices.Concat(byWords, byVector)
		if q.Mode == Fused {
			found = fuse(byWords, byVector)
		}
		unreadable = faults
		hits, err = describe(ctx, db, found[:min(len(found), q.Limit)], words.Terms, stems)
		return err
	})
	return hits, unreadable, err
}

func rank(found []candidate) {
	slices.SortFunc(found, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.place, b.place), cmp.Compare(a.passage, b.passage))
	})
}

// shortlist returns the best documents that pass the filter, each by its best passage.
func shortlist(ctx context.Context, db *sql.DB, found []candidate, keep filter) ([]candidate, error) {
	lookUp, err := db.PrepareContext(ctx, `SELECT place, path, title, fields FROM docs WHERE n = ?`)
	if err != nil {
		return nil, err
	}
	defer lookUp.Close()
	rank(found)
	var best []candidate
	seen := map[int64]bool{}
	for _, c := range found {
		if seen[c.doc] {
			continue
		}
		seen[c.doc] = true
		var path, fields string
		if err := lookUp.QueryRowContext(ctx, c.doc).Scan(&c.place, &path, &c.title, &fields); err != nil {
			return nil, err
		}
		passes, err := keep.passes(path, c.title, fields)
		if err != nil {
			return nil, tool.Errorf(tool.Refused, "filter: in %s, %w", c.place, err)
		}
		if passes {
			if best = append(best, c); len(best) == shortlistLength {
				break
			}
		}
	}
	rank(best)
	return best, nil
}

// idOf is the id of the document d: its own, or its place if it has none or shares it.
const idOf = `iif(d.own = '' OR EXISTS (SELECT 1 FROM docs o WHERE (o.own = d.own OR o.place = d.own) AND o.n != d.n), d.place, d.own)`

func describe(ctx context.Context, db *sql.DB, found []candidate, terms []string, stems fulltext.Stemmer) ([]Hit, error) {
	hits := make([]Hit, len(found))
	for i, c := range found {
		var id, passage string
		err := db.QueryRowContext(ctx, `SELECT `+idOf+`, p.text FROM passages p JOIN docs d ON d.n = p.doc WHERE p.n = ?`, c.passage).Scan(&id, &passage)
		if err != nil {
			return nil, err
		}
		score, _ := strconv.ParseFloat(strconv.FormatFloat(c.score, 'g', 4, 64), 64)
		hits[i] = Hit{ID: id, Title: cmp.Or(c.title, id), Snippet: snippet(passage, terms, stems), Score: score}
	}
	return hits, nil
}

// A Record is a whole document, with where it is from.
type Record struct {
	extract.Document
	// Path is the file's, within the source.
	Path string
	// Hash is the SHA-256 of the file as it was read.
	Hash []byte
}

// Get returns the document with an id that Search gave, or with that id of its own.
func (x *Index) Get(ctx context.Context, id string) (Record, error) {
	var r Record
	err := x.use(ctx, func(db *sql.DB, unreadable []Unreadable) error {
		var places []string
		var place, fields string
		err := each(ctx, db, `SELECT place FROM docs WHERE place = ?1 OR own = ?1 ORDER BY place != ?1, place LIMIT 10`,
			[]any{id}, []any{&place}, func() bool { places = append(places, place); return place != id })
		switch {
		case err != nil:
			return err
		case len(places) > 1:
			return tool.Errorf(tool.Refused, "several documents have the id %q: ask for one of %s", id, strings.Join(places, ", "))
		case len(places) == 0:
			return missing(id, unreadable)
		}
		err = db.QueryRowContext(ctx, `SELECT `+idOf+`, d.title, d.text, d.fields, d.line, d.path, f.hash FROM docs d JOIN files f USING (path) WHERE d.place = ?`, place).
			Scan(&r.ID, &r.Title, &r.Text, &fields, &r.Line, &r.Path, &r.Hash)
		r.Title, r.Fields = cmp.Or(r.Title, r.ID), json.RawMessage(cmp.Or(fields, "{}"))
		return err
	})
	return r, err
}

func missing(id string, unreadable []Unreadable) error {
	for _, u := range unreadable {
		if u.Path == id {
			return tool.Errorf(tool.Refused, "%s cannot be read: %s", id, u.Why)
		}
	}
	return tool.Errorf(tool.Refused, "no document has the id %q: use the id of a search result", tool.Excerpt(id))
}
