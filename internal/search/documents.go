package search

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/model/embeddings"
	"github.com/planward/planward/internal/search/docindex"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/plan"
)

const (
	// indexTimeout leaves the first call time to build the index.
	indexTimeout  = plan.Duration(10 * time.Minute)
	maxResults    = 100
	maxUnreadable = 50
)

type documents struct {
	name  string
	index *docindex.Index
	log   *zap.Logger
	// warned holds each Unreadable that has been logged.
	warned sync.Map
}

// Documents returns the search and get tools of a folder or a file.
func (s *Set) Documents(name string, c config.Documents) ([]tool.Tool, error) {
	if err := checkPath(c.Path); err != nil {
		return nil, err
	}
	options := docindex.Options{Path: c.Path, DataDir: s.dataDir, Reader: s.reader}
	modes := `"enum":["lexical"]`
	if s.config.Embeddings != nil {
		options.Embedder = embeddings.New(*s.config.Embeddings, s.redactor)
		modes = `"enum":["lexical","vector","fused","hybrid","both"],"default":"fused","description":"By words, by meaning, or by both: the last three are the same."`
	}
	d := &documents{name: name, index: docindex.New(options), log: s.log}
	source := contractData{Source: documentSource(name, c, s.config)}
	timeout := cmp.Or(c.Timeout, indexTimeout)
	search, searchErr := functool.New(plan.Tool{
		Name: source.Search, Description: source.write("search"), Effect: plan.Read, Timeout: timeout,
		Input: searchInput(maxResults, `"mode":{"type":"string",`+modes+`},"filter":{"type":"object","description":`+
			`"Stored fields that must match, each a value, a list of values, or {gt, gte, lt, lte, ne, contains}."},`),
		Output: searchOutput(fmt.Sprintf(`,"unreadable":{"type":"array","items":%s},"more_unreadable":{"type":"integer"}`,
			object(`"path","why"`, `"path":{"type":"string"},"why":{"type":"string"}`))),
	}, d.search)
	get, getErr := functool.New(plan.Tool{
		Name: source.Get, Description: source.write("documents get"), Effect: plan.Read, Timeout: timeout,
		Input: object(`"id"`, `"id":{"type":["string","integer"]}`),
		Output: getOutput(`"source","fields","path","sha256"`,
			`"source":{"type":"string"},"fields":{"type":"object"},"path":{"type":"string"},"line":{"type":"integer"},"sha256":{"type":"string"}`),
	}, d.get)
	return []tool.Tool{search, get}, errors.Join(searchErr, getErr)
}

func (d *documents) mode(name string) (docindex.Mode, error) {
	if name == "" && d.index.Embedder == nil {
		return docindex.Lexical, nil
	}
	switch name {
	case "lexical", "vector", "fused":
		return docindex.Mode(name), nil
	case "", "hybrid", "both":
		return docindex.Fused, nil
	}
	return "", tool.Errorf(tool.Refused, "%q is not a mode: use lexical, vector or fused", tool.Excerpt(name))
}

func (d *documents) search(ctx context.Context, q Query) (Results, error) {
	limit, err := q.check(maxResults)
	if err != nil {
		return Results{}, err
	}
	mode, err := d.mode(q.Mode)
	if err != nil {
		return Results{}, err
	}
	hits, unreadable, err := d.index.Search(ctx, docindex.Query{Text: q.Query, Mode: mode, Filter: q.Filter, Limit: limit})
	if err != nil {
		return Results{}, err
	}
	for _, u := range unreadable {
		if _, again := d.warned.LoadOrStore(u, true); !again {
			d.log.Info("a file cannot be searched", zap.String("source", d.name), zap.String("path", u.Path), zap.String("why", u.Why))
		}
	}
	shown := min(len(unreadable), maxUnreadable)
	return Results{Results: hits, Unreadable: unreadable[:shown], MoreUnreadable: len(unreadable) - shown}, nil
}

func (d *documents) get(ctx context.Context, l lookUp) (Record, error) {
	id, err := l.id()
	if err != nil {
		return Record{}, err
	}
	r, err := d.index.Get(ctx, id)
	return Record{ID: r.ID, Title: r.Title, Text: r.Text, Source: d.name, Fields: r.Fields, Path: r.Path, Line: r.Line, SHA256: hex.EncodeToString(r.Hash)}, err
}
