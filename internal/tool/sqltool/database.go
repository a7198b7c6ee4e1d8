// Package sqltool makes tools of a SQLite or PostgreSQL database: one read that
// takes any query, and a write for each statement that the config names.
//
// Every call has a connection of its own. So nothing that one call sets reaches the
// next, and closing the connection rolls back whatever was not committed.
package sqltool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/tool"
)

const (
	defaultMaxRows = 10_000
	maxConnections = 8
)

// An engine is what differs between SQLite and PostgreSQL.
type engine interface {
	dialect() Dialect
	// connect opens a connection. Unless it is for a write, the database refuses any change on it.
	connect(ctx context.Context, write bool) (connection, error)
	// verdict returns Refused or Busy if the database itself gave the error, and otherwise Doubt.
	verdict(err error) tool.Outcome
}

type connection interface {
	// begin starts a write's transaction.
	begin(ctx context.Context) error
	exec(ctx context.Context, sql string) error
	// check compiles a write, and does not run it.
	check(ctx context.Context, sql string) error
	query(ctx context.Context, s statement, into *rowSet) error
	// change runs a write, and returns how many rows it touched.
	change(ctx context.Context, s statement, into *rowSet) (int, error)
	close()
}

// A Dialect is one database's way with SQL.
type Dialect struct {
	Name string
	// RowID is the hidden column that tells rows apart, and Literal the function that writes a value as SQL.
	RowID, Literal string
	// catalog is the table in which a query can look up the others.
	catalog string
	// columns is the query that lists every column, as a catalogRow.
	columns string
	// writes lists the words that a write may start with.
	writes []string
	lexer  lexer
}

// A Database is safe for concurrent use. It holds nothing open between calls.
type Database struct {
	Dialect
	// Tables holds those that models are told of.
	Tables []Table

	name   string
	config config.Database
	engine engine
	// slots bounds the connections that are open at once.
	slots chan struct{}
	// keys is nil if writes are not recorded.
	keys *keysTable
}

// Open connects to a database and reads what tables it has. It changes nothing.
func Open(ctx context.Context, name string, c config.Database) (*Database, error) {
	d := &Database{name: name, config: c, slots: make(chan struct{}, maxConnections)}
	var err error
	if file := c.File(); file != "" {
		d.engine, err = newSQLite(file)
	} else {
		d.engine, err = newPostgres(c.URL)
	}
	if err != nil {
		return nil, err
	}
	if d.Dialect = d.engine.dialect(); c.KeysTable != "" {
		d.keys = &keysTable{name: c.KeysTable}
	}
	if d.Tables, err = d.readTables(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// use calls fn with a new connection. An error that has no outcome yet is one that
// came before any commit, so the call surely had no effect.
func (d *Database) use(ctx context.Context, write bool, fn func(connection) error) error {
	select {
	case d.slots <- struct{}{}:
		defer func() { <-d.slots }()
	case <-ctx.Done():
		return tool.Errorf(tool.Busy, "no connection to the database came free: %w", ctx.Err())
	}
	conn, err := d.engine.connect(ctx, write)
	if err != nil {
		return d.unsent(ctx, fmt.Errorf("cannot open the database: %w", err))
	}
	defer conn.close()
	return d.unsent(ctx, fn(conn))
}

func (d *Database) unsent(ctx context.Context, err error) error {
	if _, known := errors.AsType[*tool.Error](err); err == nil || known {
		return err
	}
	if ctx.Err() != nil || d.engine.verdict(err) != tool.Refused {
		return &tool.Error{Outcome: tool.Busy, Err: err}
	}
	return &tool.Error{Outcome: tool.Refused, Err: err}
}

func (d *Database) newRowSet() *rowSet {
	return &rowSet{most: *cmp.Or(d.config.MaxRows, new(defaultMaxRows))}
}

// Query runs one SELECT, and returns all its rows as JSON objects, or fails.
// params is a JSON object for :name, a list for ? or $1, or empty.
func (d *Database) Query(ctx context.Context, sql string, params json.RawMessage) ([]json.RawMessage, error) {
	rows := d.newRowSet()
	if err := d.query(ctx, sql, params, rows); err != nil {
		return nil, err
	}
	return rows.rows, nil
}

func (d *Database) query(ctx context.Context, sql string, params json.RawMessage, into *rowSet) error {
	parsed, err := d.lexer.parse(sql)
	if err != nil {
		return &tool.Error{Outcome: tool.Refused, Err: err}
	}
	// This only words the refusal well. It is the database that keeps a query from writing.
	if !parsed.startsWith("SELECT", "WITH", "VALUES", "TABLE", "(") {
		return tool.Errorf(tool.Refused, "a query is read-only, so it must be a SELECT: a change needs one of the database's writes, and %s lists its tables", d.catalog)
	}
	s, err := parsed.bind(params)
	if err != nil {
		return &tool.Error{Outcome: tool.Refused, Err: err}
	}
	return d.use(ctx, false, func(conn connection) error {
		err := conn.query(ctx, s, into)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			// Another try would take as long, and load the database again.
			return tool.Errorf(tool.Failed, "the query was stopped: narrow it, or raise the database's timeout (%w)", ctx.Err())
		}
		return err
	})
}
