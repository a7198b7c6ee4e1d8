package search

import (
	"cmp"
	"context"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/search/webfetch"
	"github.com/planward/planward/internal/search/websearch"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/functool"
	"github.com/planward/planward/plan"
)

const webTimeout = plan.Duration(time.Minute)

// Web returns the tools of the config's search and fetch, if it has either. Call it once.
func (s *Set) Web() ([]tool.Tool, error) {
	if s.config.Search == nil && s.config.Fetch == nil {
		return nil, nil
	}
	source := contractData{Source: webSource(s.config)}
	fetch := cmp.Or(s.config.Fetch, &config.Fetch{})
	s.fetcher = webfetch.New(*fetch, s.reader, s.redactor)
	get, err := functool.New(plan.Tool{
		Name: source.Get, Description: source.write("web get"), Effect: plan.Read, Outbound: true, Timeout: cmp.Or(fetch.Timeout, webTimeout),
		Input:  object(`"id"`, `"id":{"type":"string"}`),
		Output: getOutput(`"url","fetched_at"`, `"url":{"type":"string"},"fetched_at":{"type":"string"}`),
	}, s.getPage)
	if err != nil || s.config.Search == nil {
		return []tool.Tool{get}, err
	}
	client := websearch.New(*s.config.Search, s.redactor)
	search, err := functool.New(plan.Tool{
		Name: source.Search, Description: source.write("search"), Effect: plan.Read, Outbound: true, Timeout: cmp.Or(s.config.Search.Timeout, webTimeout),
		Input: searchInput(websearch.MaxResults, ""), Output: searchOutput(""),
	}, func(ctx context.Context, q Query) (Results, error) { return searchWeb(ctx, client, q) })
	return []tool.Tool{search, get}, err
}

func searchWeb(ctx context.Context, client *websearch.Client, q Query) (Results, error) {
	limit, err := q.check(websearch.MaxResults)
	if err != nil {
		return Results{}, err
	}
	hits, err := client.Search(ctx, q.Query, limit)
	results := make([]Result, len(hits))
	for i, hit := range hits {
		results[i] = Result{ID: hit.URL, Title: hit.Title, Snippet: hit.Snippet, Score: hit.Score}
	}
	return Results{Results: results}, err
}

func (s *Set) getPage(ctx context.Context, l lookUp) (Record, error) {
	id, err := l.id()
	if err != nil {
		return Record{}, err
	}
	page, err := s.fetcher.Get(ctx, id)
	return Record{ID: id, Title: page.Title, Text: page.Text, URL: page.URL, FetchedAt: time.Now().UTC().Format(time.RFC3339)}, err
}
