package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/internal/tool/sqltool"
	"github.com/planward/planward/plan"
)

const (
	// contractTablesBytes bounds the list of tables in a contract, which every prompt for queries holds.
	contractTablesBytes = 2500
	maxRowWords         = 12
	maxSnippetBytes     = 400
	maxTitleBytes       = 200
)

// rows finds evidence in a database. A result's id is the SELECT that gives it, so a reader can check a citation.
type rows struct {
	name     string
	database *sqltool.Database
	keywords func(string) []string
}

// OpenDatabase makes a source of a database. keywords picks the words of a query that are worth looking for.
func OpenDatabase(ctx context.Context, name string, c config.Database, keywords func(string) []string) (Source, []tool.Tool, error) {
	database, err := sqltool.Open(ctx, name, c)
	if err != nil {
		return Source{}, nil, err
	}
	r := &rows{name, database, keywords}
	source := contractData{
		Source:      Source{Name: name, Origin: Documents, Search: name + "_search_rows", Get: name + "_get_rows", SQL: true},
		Description: sentence(c.Description), Dialect: database.Name, Tables: database.Describe(contractTablesBytes),
	}
	source.Contract = source.write("database")
	search, searchErr := functool.New(plan.Tool{
		Name: source.Search, Description: source.write("search"), Effect: plan.Read, Timeout: c.Timeout,
		Input: searchInput(maxResults, ""), Output: searchOutput(`,"unreadable":{"type":"array"}`),
	}, r.search)
	get, getErr := functool.New(plan.Tool{
		Name: source.Get, Description: source.write("database get"), Effect: plan.Read, Timeout: c.Timeout,
		Input: object(`"id"`, `"id":{"type":"string"}`), Output: getOutput(`"source","path"`, `"source":{"type":"string"},"path":{"type":"string"}`),
	}, r.get)
	return source.Source, []tool.Tool{search, get}, errors.Join(searchErr, getErr)
}

// isSelect asks for capitals, since a question may well start with "Select" or "With".
var isSelect = regexp.MustCompile(`^\s*(SELECT|WITH)\s`)

func (r *rows) search(ctx context.Context, q Query) (Results, error) {
	limit, err := q.check(maxResults)
	if err != nil {
		return Results{}, err
	}
	found := Results{Results: []Result{}}
	if isSelect.MatchString(q.Query) {
		record, err := r.read(ctx, q.Query)
		if record.Text != "" {
			found.Results = append(found.Results, Result{ID: record.ID, Title: record.Title, Snippet: clip.To(record.Text, maxSnippetBytes), Score: 1})
		}
		return found, err
	}
	words := r.keywords(q.Query)
	for _, table := range r.database.Tables {
		if table.View || len(words) == 0 {
			continue
		}
		hits, err := r.match(ctx, table, words[:min(len(words), maxRowWords)], limit)
		if outcome, _ := tool.Classify(err); outcome == tool.Busy || ctx.Err() != nil {
			return Results{}, cmp.Or(err, ctx.Err())
		} else if err != nil {
			found.Unreadable = append(found.Unreadable, Unreadable{Path: table.Name, Why: err.Error()})
		}
		found.Results = append(found.Results, hits...)
	}
	slices.SortStableFunc(found.Results, func(a, b Result) int { return cmp.Compare(b.Score, a.Score) })
	found.Results = found.Results[:min(len(found.Results), limit)]
	return found, nil
}

// match returns the rows of a table that hold the most of the words.
func (r *rows) match(ctx context.Context, table sqltool.Table, words []string, limit int) (hits []Result, err error) {
	literal := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	var cells, keys, tests, patterns []string
	addKey := func(column string) {
		keys = append(keys, fmt.Sprintf("%s || %s(%s)", literal(column+" = "), r.database.Literal, column))
	}
	for _, c := range table.Columns {
		if c.Type != "blob" && c.Type != "bytea" {
			cells = append(cells, fmt.Sprintf("coalesce(CAST(%s AS TEXT), '')", c.Name))
		}
		if c.Key {
			addKey(c.Name)
		}
	}
	if len(cells) == 0 {
		return nil, nil
	}
	if len(keys) == 0 {
		addKey(r.database.RowID)
	}
	for i, word := range words {
		tests, patterns = append(tests, fmt.Sprintf("CASE WHEN lower(body) LIKE $%d THEN 1 ELSE 0 END", i+1)), append(patterns, "%"+strings.ToLower(word)+"%")
	}
	matched, err := r.database.Query(ctx, fmt.Sprintf(
		"SELECT * FROM (SELECT place, substr(body, 1, %d) AS body, %s AS score FROM (SELECT %s AS place, %s AS body FROM %s) a) b WHERE score > 0 ORDER BY score DESC, place LIMIT %d",
		maxSnippetBytes, strings.Join(tests, " + "), strings.Join(keys, " || ' AND ' || "), strings.Join(cells, " || ' ' || "), table.Name, limit,
	), rawjson.MustEncode(patterns))
	for _, data := range matched {
		var row struct {
			Place, Body string
			Score       float64
		}
		if err := json.Unmarshal(data, &row); err != nil {
			return nil, err
		}
		id := wholeRows + table.Name + " WHERE " + row.Place
		hits = append(hits, Result{ID: id, Title: titleOf(id), Snippet: row.Body, Score: row.Score})
	}
	return hits, err
}

const wholeRows = "SELECT * FROM "

func titleOf(query string) string {
	return clip.To(strings.TrimPrefix(strings.Join(strings.Fields(query), " "), wholeRows), maxTitleBytes)
}

func (r *rows) get(ctx context.Context, l lookUp) (Record, error) {
	id, err := l.id()
	if err != nil {
		return Record{}, err
	}
	return r.read(ctx, id)
}

// read writes each row of a query as a paragraph, so that it can be quoted.
func (r *rows) read(ctx context.Context, query string) (Record, error) {
	found, err := r.database.Query(ctx, query, nil)
	paragraphs := make([]string, len(found))
	for i, row := range found {
		var cells []string
		for _, cell := range rawjson.Members(row) {
			value := string(cell.Value)
			_ = json.Unmarshal(cell.Value, &value) // What is no string stays JSON.
			cells = append(cells, cell.Key+": "+value)
		}
		paragraphs[i] = sentence(strings.Join(cells, "; "))
	}
	return Record{ID: query, Title: titleOf(query), Text: strings.Join(paragraphs, "\n\n"), Source: r.name, Path: query}, err
}
