package docindex

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/search/fulltext"
)

// commitEvery is the most work that a crash can lose.
const commitEvery = time.Second

// A writer changes the index in batches. After a failure it does nothing, and
// commit reports it. It takes no context: a call that is cut short commits what it has.
type writer struct {
	db         *sql.DB
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	began      time.Time
	stems      fulltext.Stemmer
	removed    bool
	err        error
}

func newWriter(db *sql.DB) *writer { return &writer{db: db, stems: fulltext.Stemmer{}} }

// exec returns the row id of an insert.
func (w *writer) exec(query string, args ...any) (row int64) {
	if w.err == nil && w.tx == nil {
		w.tx, w.err = w.db.Begin()
		w.statements, w.began = map[string]*sql.Stmt{}, time.Now()
	}
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.Prepare(query)
	}
	if w.err != nil {
		return 0
	}
	var result sql.Result
	if result, w.err = w.statements[query].Exec(args...); w.err == nil {
		row, w.err = result.LastInsertId()
	}
	return row
}

func (w *writer) due() bool { return w.err != nil || time.Since(w.began) > commitEvery }

func (w *writer) commit() error {
	if w.err == nil && w.tx != nil {
		w.err, w.tx = w.tx.Commit(), nil
	}
	return w.err
}

func (w *writer) abandon() {
	if w.tx != nil {
		_ = w.tx.Rollback() // the failure that led here is the one to report
	}
}

func (w *writer) note(path string, s fileState) {
	w.exec(`INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)`, path, s.stamp, s.hash, s.stored, s.whole, s.why)
}

// add stores the document that is number in its file, counted from 1.
func (w *writer) add(path string, number int, d extract.Document) {
	place := strings.ToValidUTF8(path, "\ufffd")
	if d.Line > 0 {
		place = fmt.Sprintf("%s#%d", place, number)
	}
	doc := w.exec(`INSERT INTO docs (path, line, place, own, title, fields, text) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		path, d.Line, place, d.ID, d.Title, string(d.Fields), d.Text)
	title, fields := w.stems.Joined(d.Title), w.stems.Joined(searchableFields(path, d))
	for _, text := range passages(d.Text) {
		hash := sha256.Sum256([]byte(embedded(d.Title, text)))
		n := w.exec(`INSERT INTO passages (doc, hash, text) VALUES (?, ?, ?)`, doc, hash[:16], text)
		w.exec(`INSERT INTO words (rowid, title, body, fields) VALUES (?, ?, ?, ?)`, n, title, w.stems.Joined(text), fields)
		// Large fields would multiply by the number of passages.
		if len(fields) > passageBytes {
			fields = ""
		}
	}
}

// searchableFields returns what else finds a document: its fields' values, and a whole file's path.
func searchableFields(path string, d extract.Document) string {
	var values []string
	if d.Line == 0 {
		values = append(values, path[:strings.LastIndex(path, ".")])
	}
	for _, value := range extract.Values(d.Fields) {
		// A sentence that is also in the text would count twice. A long text is not worth scanning for each value.
		repeated := len(value) >= 12 && len(d.Text) <= passageBytes && strings.Contains(d.Text, value)
		if value != d.Title && !repeated {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

func (w *writer) remove(path string) {
	const ofFile = `passages WHERE doc IN (SELECT n FROM docs WHERE path = ?)`
	w.exec(`DELETE FROM words WHERE rowid IN (SELECT n FROM `+ofFile+`)`, path)
	w.exec(`DELETE FROM `+ofFile, path)
	w.exec(`DELETE FROM docs WHERE path = ?`, path)
	w.exec(`DELETE FROM files WHERE path = ?`, path)
	w.removed = true
}

// dropUnusedVectors comes last, so that the passages that an edit left alone keep theirs.
func (w *writer) dropUnusedVectors() {
	if w.removed {
		w.exec(`DELETE FROM vectors WHERE hash NOT IN (SELECT hash FROM passages)`)
	}
}
