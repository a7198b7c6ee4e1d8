package sqltool

import (
	"context"
	"database/sql"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

//go:embed sqlite_columns.sql
var sqliteColumns string

type sqliteEngine struct{ file string }

func newSQLite(file string) (engine, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s: correct the url, whose path starts from the config's folder", file)
	}
	return sqliteEngine{file}, nil
}

func (sqliteEngine) dialect() Dialect {
	return Dialect{
		Name: "SQLite", RowID: "rowid", Literal: "quote", catalog: "sqlite_schema", columns: sqliteColumns,
		writes: []string{"INSERT", "UPDATE", "DELETE", "REPLACE", "WITH"}, lexer: newLexer("`[^`]*`"+`|\[[^\]]*\]`, false),
	}
}

func (sqliteEngine) verdict(err error) tool.Outcome {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		switch failure.Code() & 0xff {
		case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
			return tool.Busy
		case codes.SQLITE_IOERR, codes.SQLITE_INTERRUPT:
			return tool.Doubt
		}
	}
	return tool.Refused
}

func (e sqliteEngine) connect(ctx context.Context, write bool) (connection, error) {
	address := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(e.file), "/"),
		RawQuery: "_pragma=busy_timeout(5000)&mode=ro&_pragma=query_only(1)",
	}
	if write {
		address.RawQuery = "_pragma=busy_timeout(5000)&mode=rw&_pragma=foreign_keys(1)"
	}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	c := &sqliteConnection{db, conn}
	// No other file can be reached, and no one value can fill the memory.
	for limit, most := range map[int]int{codes.SQLITE_LIMIT_ATTACHED: 0, codes.SQLITE_LIMIT_LENGTH: 4 * tool.MaxReplyBytes} {
		if _, err := sqlite.Limit(conn, limit, most); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

type sqliteConnection struct {
	db   *sql.DB
	conn *sql.Conn
}

func (c *sqliteConnection) close() { _, _ = c.conn.Close(), c.db.Close() }

func (c *sqliteConnection) begin(ctx context.Context) error { return c.exec(ctx, "BEGIN IMMEDIATE") }

func (c *sqliteConnection) exec(ctx context.Context, text string) error {
	_, err := c.conn.ExecContext(ctx, text)
	return err
}

// describe compiles a statement, and returns the columns of its result.
func (c *sqliteConnection) describe(text string) (columns []sqlite.ColumnInfo, names []string, err error) {
	err = c.conn.Raw(func(conn any) error {
		columns, err = conn.(interface {
			ColumnInfo(string) ([]sqlite.ColumnInfo, error)
		}).ColumnInfo(text)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return columns, names, checkColumns(names)
}

func (c *sqliteConnection) check(_ context.Context, text string) error {
	columns, _, err := c.describe(text)
	for _, column := range columns {
		// The driver would parse such a column, and its text could not be had back.
		if slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP"}, strings.ToUpper(column.DeclType)) {
			return fmt.Errorf("RETURNING cannot give the date column %s as it is stored: write CAST(%[1]s AS TEXT) AS %[1]s", column.Name)
		}
	}
	return err
}

// query wraps the statement for two faults of the driver. It parses the text of a column that is
// declared as a date, which + hides from it. And it can stop a query only before the first row,
// which is when MATERIALIZED has all the work done.
func (c *sqliteConnection) query(ctx context.Context, s statement, into *rowSet) error {
	_, names, err := c.describe(s.sql)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return tool.Errorf(tool.Refused, "a query is read-only, so it must be a SELECT")
	}
	places := make([]string, len(names))
	for i := range places {
		places[i] = "c" + strconv.Itoa(i)
	}
	s.sql = fmt.Sprintf("WITH planward_rows(%s) AS MATERIALIZED (SELECT * FROM (%s) LIMIT %d) SELECT +%s FROM planward_rows",
		strings.Join(places, ", "), s.sql, into.most+1, strings.Join(places, ", +"))
	return c.collect(ctx, s, names, into)
}

func (c *sqliteConnection) change(ctx context.Context, s statement, into *rowSet) (touched int, err error) {
	_, names, err := c.describe(s.sql)
	if err == nil {
		err = c.collect(ctx, s, names, into)
	}
	if err == nil {
		err = c.conn.QueryRowContext(ctx, "SELECT changes()").Scan(&touched)
	}
	return touched, err
}

func (c *sqliteConnection) collect(ctx context.Context, s statement, names []string, into *rowSet) (err error) {
	args := make([]any, len(s.values))
	for i, value := range s.values {
		if value[0] == '[' && regexp.MustCompile(`(?i)\bIN\s*\(\s*\$`+strconv.Itoa(i+1)+`\s*\)`).MatchString(s.sql) {
			return tool.Errorf(tool.Refused, "SQLite binds a list as one text, which no row would match: write IN (SELECT value FROM json_each(:name))")
		}
		if args[i], err = sqliteValue(value); err != nil {
			return err
		}
	}
	rows, err := c.conn.QueryContext(ctx, s.sql, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	cells, targets := make([]any, len(names)), make([]any, len(names))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		row := make([]rawjson.Member, len(names))
		for i, name := range names {
			value, err := sqliteJSON(cells[i])
			if err != nil {
				return tool.Errorf(tool.Failed, "the column %s of row %d %w", name, len(into.rows)+1, err)
			}
			row[i] = rawjson.Pair(name, value)
		}
		if err := into.add(rawjson.Object(row...)); err != nil {
			return err
		}
	}
	return rows.Err()
}

// sqliteValue returns what a JSON value is bound as. A list or an object is its JSON text.
func sqliteValue(value json.RawMessage) (any, error) {
	text := textOf(value)
	switch value[0] {
	case 'n':
		return nil, nil
	case 't', 'f':
		return value[0] == 't', nil
	case '"', '[', '{':
		return text, nil
	}
	var number any
	var err error
	if strings.ContainsAny(text, ".eE") {
		number, err = exactFloat(text)
	} else {
		number, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil {
		return nil, fmt.Errorf("SQLite cannot hold the number %s exactly: pass it as text", tool.Excerpt(text))
	}
	return number, nil
}

// exactFloat fails for a decimal whose digits could not be had back.
func exactFloat(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	given, _, _ := big.ParseFloat(text, 10, 256, big.ToNearestEven)
	kept, _, _ := big.ParseFloat(strconv.FormatFloat(number, 'g', -1, 64), 10, 256, big.ToNearestEven)
	if err == nil && (given == nil || given.Cmp(kept) != 0) {
		err = strconv.ErrRange
	}
	return number, err
}

// sqliteJSON writes a cell. A blob is base64.
func sqliteJSON(cell any) (json.RawMessage, error) {
	switch cell := cell.(type) {
	case string:
		if !utf8.ValidString(cell) {
			return nil, errors.New("is not UTF-8 text: select it as CAST(… AS BLOB), which gives base64")
		}
	case []byte:
		if len(cell) == 0 {
			return rawjson.Quote(""), nil
		}
	}
	value, err := rawjson.Encode(cell)
	if err != nil {
		return nil, fmt.Errorf("holds %v, which JSON cannot: select it as CAST(… AS TEXT)", cell)
	}
	return value, nil
}
