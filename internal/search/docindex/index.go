// Package docindex searches a folder of documents, through a SQLite index that
// every call first brings up to date with the files.
package docindex

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

// layout is part of an index's file name. Raise it when the tables, the
// extraction or the splitting of words change, and indexes are built anew.
const layout = 2

const tables = `
CREATE TABLE IF NOT EXISTS files (
	path TEXT PRIMARY KEY, stamp TEXT NOT NULL, hash BLOB NOT NULL,
	stored INTEGER NOT NULL, whole INTEGER NOT NULL, why TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS docs (
	n INTEGER PRIMARY KEY, path TEXT NOT NULL, line INTEGER NOT NULL, place TEXT NOT NULL,
	own TEXT NOT NULL, title TEXT NOT NULL, fields TEXT NOT NULL, text TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS docs_path ON docs (path);
CREATE INDEX IF NOT EXISTS docs_place ON docs (place);
CREATE INDEX IF NOT EXISTS docs_own ON docs (own);
CREATE TABLE IF NOT EXISTS passages (n INTEGER PRIMARY KEY, doc INTEGER NOT NULL, hash BLOB NOT NULL, text TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS passages_doc ON passages (doc);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (title, body, fields, tokenize = 'ascii');
CREATE TABLE IF NOT EXISTS vectors (model TEXT NOT NULL, hash BLOB NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (model, hash));`

type Options struct {
	// Path is a folder or one file.
	Path string
	// DataDir holds the index. It is never itself indexed.
	DataDir string
	Reader  *extract.Reader
	// Embedder is nil if there is only lexical search.
	Embedder Embedder
}

// An Index is safe for concurrent use, by several processes too. It holds nothing open between calls.
type Index struct {
	Options
	file string
	// inUse queues this process's calls, which would otherwise poll the file lock.
	inUse chan struct{}
}

// New returns the index of a path, without touching the disk.
func New(o Options) *Index {
	name := fmt.Sprintf("%.8x-%d.db", sha256.Sum256([]byte(o.Path)), layout)
	return &Index{Options: o, file: filepath.Join(o.DataDir, "index", name), inUse: make(chan struct{}, 1)}
}

// use brings the index up to date and calls fn, with no other user meanwhile.
func (x *Index) use(ctx context.Context, fn func(*sql.DB, []Unreadable) error) error {
	select {
	case x.inUse <- struct{}{}:
		defer func() { <-x.inUse }()
	case <-ctx.Done():
		return interrupted(ctx)
	}
	err := x.useLocked(ctx, fn)
	if _, classified := errors.AsType[*tool.Error](err); err == nil || classified && ctx.Err() == nil {
		return err
	} else if ctx.Err() != nil {
		return interrupted(ctx)
	}
	return tool.Errorf(tool.Failed, "the index in %s cannot be used: %w", filepath.Dir(x.file), err)
}

func interrupted(ctx context.Context) error {
	return tool.Errorf(tool.Busy, "the documents are still being indexed, and the next call goes on from here: %w", ctx.Err())
}

func (x *Index) useLocked(ctx context.Context, fn func(*sql.DB, []Unreadable) error) error {
	if err := os.MkdirAll(filepath.Dir(x.file), 0o700); err != nil {
		return err
	}
	lock := flock.New(x.file + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	err := x.useOpen(ctx, fn)
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		// All that an index holds can be made again from the files.
		if code := failure.Code() & 0xff; code == codes.SQLITE_CORRUPT || code == codes.SQLITE_NOTADB {
			for _, suffix := range []string{"", "-wal", "-shm"} {
				_ = os.Remove(x.file + suffix) // what remains fails the second try
			}
			return x.useOpen(ctx, fn)
		}
	}
	return err
}

func (x *Index) useOpen(ctx context.Context, fn func(*sql.DB, []Unreadable) error) error {
	file, err := filepath.Abs(x.file)
	if err != nil {
		return err
	}
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"),
		RawQuery: "_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_pragma=cache_size(-32000)",
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, tables); err != nil {
		return err
	}
	unreadable, err := x.update(ctx, db)
	if err != nil {
		return err
	}
	return fn(db, unreadable)
}

// each scans every row of a query into targets and calls visit, until that returns false.
func each(ctx context.Context, db *sql.DB, query string, args, targets []any, visit func() bool) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if !visit() {
			break
		}
	}
	return rows.Err()
}
