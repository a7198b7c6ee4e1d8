package sqltool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
)

// keyPlaceholder takes the write's idempotency key, and is no argument.
const keyPlaceholder = "idempotency_key"

const writeOutput = `{"type":"object","properties":{"rows_affected":{"type":"integer"},"rows":` + rowsSchema + `},"required":["rows_affected","rows"]}`

// A Write is a statement that the database has compiled.
type Write struct {
	// Spec is what the statement itself says of its tool.
	Spec plan.Tool

	database *Database
	sql      string
	// names are those of the placeholders, in the order of their numbers.
	names []string
	// rows is nil if it may touch any number.
	rows *int
}

// Prepare checks a statement against the database, and does not run it.
func (d *Database) Prepare(ctx context.Context, name string, s config.Statement) (*Write, error) {
	parsed, err := d.lexer.parse(s.SQL)
	if err != nil {
		return nil, err
	}
	if !parsed.startsWith(d.writes...) {
		return nil, fmt.Errorf("a write must start with one of %s", strings.Join(d.writes, ", "))
	}
	w := &Write{database: d, rows: s.Rows}
	w.sql, w.names = parsed.byName()
	// In PostgreSQL, ? is an operator.
	if slices.ContainsFunc(parsed, numbered.MatchString) || d.config.File() != "" && slices.Contains(parsed, "?") {
		return nil, errors.New("a write's values need names, which become its arguments: write each as :name")
	}
	if err := d.use(ctx, false, func(conn connection) error { return conn.check(ctx, w.sql) }); err != nil {
		return nil, err
	}
	w.Spec = plan.Tool{
		Name: d.name + "_" + name, Description: strings.Join(strings.Fields(s.SQL), " "),
		Effect: plan.Write, Idempotent: d.keys != nil, Timeout: d.config.Timeout,
		Input: w.input(), Output: json.RawMessage(writeOutput),
	}
	return w, nil
}

func (w *Write) input() json.RawMessage {
	required, properties := []string{}, map[string]struct{}{}
	for _, name := range w.names {
		if name != keyPlaceholder {
			required, properties[name] = append(required, name), struct{}{}
		}
	}
	return fmt.Appendf(nil, `{"type":"object","properties":%s,"required":%s,"additionalProperties":false}`,
		rawjson.MustEncode(properties), rawjson.MustEncode(required))
}

// Call makes the write in one transaction. Only a commit that gets no answer leaves it in doubt.
func (w *Write) Call(ctx context.Context, args json.RawMessage) (result json.RawMessage, err error) {
	fields, err := tool.Fields(args)
	if err != nil {
		return nil, err
	}
	if slices.Contains(w.names, keyPlaceholder) {
		fields[keyPlaceholder] = rawjson.Quote(tool.Key(ctx))
	}
	s, err := bindNames(w.sql, w.names, fields)
	if err != nil {
		return nil, &tool.Error{Outcome: tool.Refused, Err: err}
	}
	if err := maySend(ctx); err != nil {
		return nil, err
	}
	err = w.database.use(ctx, true, func(conn connection) error {
		result, err = w.transact(ctx, conn, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func maySend(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), lease.Check(ctx)); err != nil {
		return tool.Errorf(tool.Busy, "the write was not made: %w", err)
	}
	return nil
}

func (w *Write) transact(ctx context.Context, conn connection, s statement) (json.RawMessage, error) {
	keys, key := w.database.keys, tool.Key(ctx)
	keyed := keys != nil && key != ""
	if keyed {
		if err := keys.ensure(ctx, conn); err != nil {
			return nil, err
		}
	}
	if err := conn.begin(ctx); err != nil {
		return nil, err
	}
	if keyed {
		if earlier, err := keys.take(ctx, conn, key, w.Spec.Name); earlier != nil || err != nil {
			return earlier, err
		}
	}
	result, err := w.apply(ctx, conn, s)
	if err != nil {
		return nil, err
	}
	if keyed {
		if err := keys.keep(ctx, conn, key, result); err != nil {
			return nil, err
		}
	}
	// The statement may have waited long for a lock, and it is the commit that has the effect.
	if err := maySend(ctx); err != nil {
		return nil, err
	}
	err = conn.exec(ctx, "COMMIT")
	if err != nil && (ctx.Err() != nil || w.database.engine.verdict(err) == tool.Doubt) {
		return nil, tool.Errorf(tool.Doubt, "the commit got no answer: %w", err)
	}
	return result, err
}

func (w *Write) apply(ctx context.Context, conn connection, s statement) (json.RawMessage, error) {
	returned := w.database.newRowSet()
	touched, err := conn.change(ctx, s, returned)
	if err != nil {
		return nil, fmt.Errorf("the write was rolled back: %w", err)
	}
	if w.rows != nil && touched != *w.rows {
		return nil, tool.Errorf(tool.Refused, "the write was rolled back: it touched %d rows, and must touch %d", touched, *w.rows)
	}
	return tool.Result(rawjson.Object(rawjson.Pair("rows_affected", rawjson.MustEncode(touched)), rawjson.Pair("rows", rawjson.Array(returned.rows...))))
}
