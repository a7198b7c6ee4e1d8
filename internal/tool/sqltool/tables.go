package sqltool

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
)

// A Table is a table or a view. Its names are written as SQL needs them, with quotes or a schema.
type Table struct {
	Name    string
	View    bool
	Columns []Column
}

type Column struct {
	Name, Type string
	// Key is true for a part of the primary key.
	Key bool
	// References is the table that a foreign key leads to, or "".
	References string
}

// A catalogRow is a row of Dialect.columns. SQLite has no booleans, so its flags are numbers.
type catalogRow struct {
	Table, Column, Type, References string
	View, Key                       int
}

func (d *Database) readTables(ctx context.Context) (tables []Table, err error) {
	found := &rowSet{most: math.MaxInt32}
	if err := d.query(ctx, d.columns, nil, found); err != nil {
		return nil, err
	}
	for _, data := range found.rows {
		var row catalogRow
		if err := json.Unmarshal(data, &row); err != nil {
			return nil, fmt.Errorf("read the list of tables: %w", err)
		}
		if len(tables) == 0 || tables[len(tables)-1].Name != row.Table {
			tables = append(tables, Table{Name: row.Table, View: row.View != 0})
		}
		last := &tables[len(tables)-1]
		last.Columns = append(last.Columns, Column{row.Column, row.Type, row.Key != 0, row.References})
	}
	for _, pattern := range d.config.Tables {
		if !slices.ContainsFunc(tables, func(t Table) bool { return t.matches(pattern) }) {
			return nil, fmt.Errorf("no table matches %q: correct it under tables", pattern)
		}
	}
	return slices.DeleteFunc(tables, func(t Table) bool {
		isKeys := strings.EqualFold(t.Name, strings.TrimPrefix(d.config.KeysTable, "public."))
		return isKeys || d.config.Tables != nil && !slices.ContainsFunc(d.config.Tables, t.matches)
	}), nil
}

func (t Table) matches(pattern string) bool {
	ok, _ := path.Match(pattern, strings.ReplaceAll(t.Name, `"`, ""))
	return ok
}

func (t Table) String() string {
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		if columns[i] = strings.TrimSpace(c.Name + " " + c.Type); c.Key {
			columns[i] += " key"
		}
		if c.References != "" {
			columns[i] += " -> " + c.References
		}
	}
	return t.Name + "(" + strings.Join(columns, ", ") + ")"
}

// Describe lists the tables for a model, in about so many bytes. Those that
// do not fit have only their names, and it says how many have not even that.
func (d *Database) Describe(room int) string {
	if len(d.Tables) == 0 {
		return "It has no tables."
	}
	var whole, brief []string
	// Names come first, since a model that knows a table's name can look up its columns.
	shown := 0
	for ; shown < len(d.Tables) && room > len(d.Tables[shown].Name); shown++ {
		room -= len(d.Tables[shown].Name) + len("; ")
	}
	for _, t := range d.Tables[:shown] {
		if text := t.String(); len(text)-len(t.Name) <= room {
			whole, room = append(whole, text), room-len(text)+len(t.Name)
		} else {
			brief = append(brief, t.Name)
		}
	}
	text := "Tables: " + strings.Join(append(whole, brief...), "; ")
	if left := len(d.Tables) - shown; left > 0 {
		text += fmt.Sprintf("; and %d more", left)
	}
	if len(whole) < len(d.Tables) {
		text += ". For the columns that are not shown, query " + d.catalog
	}
	return text + "."
}
