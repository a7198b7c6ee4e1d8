package sqltool

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
)

//go:embed postgres_columns.sql
var postgresColumns string

type postgresEngine struct{ config *pgconn.Config }

func newPostgres(url string) (engine, error) {
	c, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	c.RuntimeParams["client_encoding"] = "UTF8"
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "planward")
	return postgresEngine{c}, nil
}

func (postgresEngine) dialect() Dialect {
	return Dialect{
		Name: "PostgreSQL", RowID: "ctid", Literal: "quote_nullable", catalog: "information_schema.columns", columns: postgresColumns,
		writes: []string{"INSERT", "UPDATE", "DELETE", "MERGE", "WITH", "SELECT", "CALL"},
		// The second kind is the middle of an array's slice, as in tags[1:n], which holds no placeholder.
		lexer: newLexer(`[Ee]'(?:[^'\\]|\\.|'')*'|\[\w+:\w+`, true),
	}
}

// passingCodes are the SQLSTATE prefixes of temporary errors: a lost connection, a deadlock or a serialization
// failure, a lack of resources, a held lock, and a time-out or a restart.
var passingCodes = []string{"08", "40", "53", "55P03", "57", "25P03"}

func (postgresEngine) verdict(err error) tool.Outcome {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case !ok, failure.SeverityUnlocalized != "ERROR" && !connecting:
		// A session that is ended in mid-commit may have committed.
		return tool.Doubt
	case slices.ContainsFunc(passingCodes, func(code string) bool { return strings.HasPrefix(failure.Code, code) }):
		return tool.Busy
	}
	return tool.Refused
}

func (e postgresEngine) connect(ctx context.Context, write bool) (connection, error) {
	conn, err := pgconn.ConnectConfig(ctx, e.config.Copy())
	if err != nil {
		return nil, err
	}
	conn.Frontend().SetMaxBodyLen(4 * tool.MaxReplyBytes)
	c := postgresConnection{conn}
	if !write {
		if err := c.start(ctx, "BEGIN READ ONLY"); err != nil {
			c.close()
			return nil, err
		}
	}
	return c, nil
}

type postgresConnection struct{ conn *pgconn.PgConn }

func (c postgresConnection) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.conn.Close(ctx)
}

func (c postgresConnection) begin(ctx context.Context) error { return c.start(ctx, "BEGIN") }

// start has the server keep the time limit too, so that a worker that dies or hangs leaves no query running
// and no lock held. The server's limit is a little later, so that a worker that is well reports its own.
func (c postgresConnection) start(ctx context.Context, begin string) error {
	if deadline, ok := ctx.Deadline(); ok {
		limit := min(max(time.Until(deadline), 0)+time.Second, 24*24*time.Hour).Milliseconds()
		begin += fmt.Sprintf("; SET LOCAL statement_timeout = %d; SET LOCAL idle_in_transaction_session_timeout = %[1]d", limit)
	}
	// A SELECT also fixes the transaction's mode, which could be changed until the first one.
	return c.exec(ctx, begin+"; SELECT 1")
}

func (c postgresConnection) exec(ctx context.Context, sql string) error {
	return c.conn.Exec(ctx, sql).Close()
}

// describe compiles a statement. It also shows that the statement is whole, before it is wrapped in another.
func (c postgresConnection) describe(ctx context.Context, sql string) (*pgconn.StatementDescription, error) {
	described, err := c.conn.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, field := range described.Fields {
		names = append(names, field.Name)
	}
	return described, checkColumns(names)
}

// asJSON has the server write each row that a write returns, since it knows every type.
func asJSON(write *pgconn.StatementDescription) string {
	if len(write.Fields) == 0 {
		return write.SQL
	}
	return "WITH planward_row AS (" + write.SQL + ") SELECT to_json(planward_row.*) FROM planward_row"
}

func (c postgresConnection) check(ctx context.Context, sql string) error {
	described, err := c.describe(ctx, sql)
	if err == nil {
		_, err = c.describe(ctx, asJSON(described))
	}
	return err
}

func (c postgresConnection) query(ctx context.Context, s statement, into *rowSet) error {
	described, err := c.describe(ctx, s.sql)
	if err != nil {
		return err
	}
	s.sql = fmt.Sprintf("SELECT to_json(planward_row.*) FROM (%s) planward_row LIMIT %d", s.sql, into.most+1)
	_, err = c.collect(ctx, s, described.ParamOIDs, into)
	return err
}

func (c postgresConnection) change(ctx context.Context, s statement, into *rowSet) (int, error) {
	described, err := c.describe(ctx, s.sql)
	if err != nil {
		return 0, err
	}
	s.sql = asJSON(described)
	return c.collect(ctx, s, described.ParamOIDs, into)
}

func (c postgresConnection) collect(ctx context.Context, s statement, types []uint32, into *rowSet) (int, error) {
	if len(types) != len(s.values) {
		return 0, tool.Errorf(tool.Refused, "the SQL takes %d values, and %d are given: write each as :name, with its value in params", len(types), len(s.values))
	}
	args := make([][]byte, len(s.values))
	for i, value := range s.values {
		args[i] = postgresValue(value, types[i])
	}
	reader := c.conn.ExecParams(ctx, s.sql, args, types, nil, nil)
	for reader.NextRow() {
		if err := into.add(bytes.Clone(reader.Values()[0])); err != nil {
			return 0, err
		}
	}
	tag, err := reader.Close()
	if _, tooLarge := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); tooLarge {
		return 0, tool.TooLarge()
	}
	return int(tag.RowsAffected()), err
}

// postgresValue returns a JSON value as text for the server to read, or nil for NULL.
// A list is an array, unless the statement takes JSON or text there.
func postgresValue(value json.RawMessage, oid uint32) []byte {
	switch {
	case value[0] == 'n':
		return nil
	case value[0] == '[' && !slices.Contains([]uint32{pgtype.JSONOID, pgtype.JSONBOID, pgtype.TextOID, pgtype.VarcharOID}, oid):
		return []byte(arrayLiteral(value))
	}
	return append([]byte{}, textOf(value)...)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func arrayLiteral(list json.RawMessage) string {
	var elements []string
	for _, element := range rawjson.Elements(list) {
		switch element[0] {
		case 'n':
			elements = append(elements, "NULL")
		case '[':
			elements = append(elements, arrayLiteral(element))
		default:
			elements = append(elements, `"`+arrayEscapes.Replace(textOf(element))+`"`)
		}
	}
	return "{" + strings.Join(elements, ",") + "}"
}
