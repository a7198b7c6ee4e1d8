package websearch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
)

const (
	maxPages = 3
	// SearXNG states no page size or total. A page shorter than one engine's is taken as the last.
	fullPage = 10
)

func (c *Client) searxng(ctx context.Context, query string, limit int) ([]Hit, error) {
	if query = withoutCommands(query); query == "" {
		return nil, tool.Errorf(tool.Refused, "the query has no words")
	}
	var hits []Hit
	for page := 1; page <= maxPages && len(hits) < limit; page++ {
		more, err := c.searxngPage(ctx, query, page)
		if err != nil && page == 1 {
			return nil, err
		}
		if hits = append(hits, more...); len(more) < fullPage {
			break
		}
	}
	return hits, nil
}

func (c *Client) searxngPage(ctx context.Context, query string, page int) ([]Hit, error) {
	r := request{query: url.Values{"q": {query}, "format": {"json"}, "pageno": {strconv.Itoa(page)}}, header: http.Header{}}
	if c.config.APIKey != "" {
		r.header.Set("Authorization", "Bearer "+c.config.APIKey)
	}
	var reply struct {
		Results []Hit             `json:"results"`
		Failed  []json.RawMessage `json:"unresponsive_engines"`
	}
	err := c.send(ctx, r, &reply)
	if failure, ok := errors.AsType[*tool.Error](err); ok && failure.Outcome == tool.Busy && strings.HasPrefix(err.Error(), "HTTP 429") {
		failure.Err = fmt.Errorf("%w (if this lasts, use an instance of your own with server.limiter off)", failure.Err)
	}
	switch {
	case err != nil:
		return nil, err
	case len(reply.Results) == 0 && len(reply.Failed) > 0:
		var engines []string
		for _, engine := range reply.Failed {
			engines = append(engines, strings.Join(extract.Values(engine), ": "))
		}
		return nil, tool.Errorf(tool.Busy, "nothing was found, and these engines failed: %s", tool.Excerpt(strings.Join(engines, ", ")))
	case reply.Results == nil:
		return nil, errNoResults
	}
	return reply.Results, nil
}

// withoutCommands keeps words from choosing an engine, a language or a time-out, or from redirecting.
func withoutCommands(query string) string {
	var words []string
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return r <= ' ' }) {
		if word = strings.TrimLeft(word, "!:<"); word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func explainSearXNG(status int, _ []byte) string {
	if status == http.StatusForbidden {
		return "the instance does not serve JSON: add json to search.formats in its settings.yml"
	}
	return ""
}
