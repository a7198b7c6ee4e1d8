// Package websearch searches the web through Tavily, Brave or SearXNG.
package websearch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/search/extract"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/httptool"
)

const (
	// MaxResults is the most that one search gives.
	MaxResults = 20

	maxQueryLength = 400
	maxSnippet     = 1000
	maxTitle       = 300
	maxURL         = 4096
	maxReplyBytes  = 8 << 20
)

// A Hit is one page that a service found. Its JSON is that of Tavily and SearXNG.
type Hit struct {
	URL     string  `json:"url"`
	Title   string  `json:"title"`
	Snippet string  `json:"content"`
	Score   float64 `json:"score"`
}

// A provider is what differs between the services.
type provider struct {
	baseURL, path string
	perSecond     float64
	search        func(c *Client, ctx context.Context, query string, limit int) ([]Hit, error)
	// explain returns the fix for a failure that no retry will cure, or "".
	explain func(status int, body []byte) string
}

func providerNamed(name string) provider {
	switch name {
	case "tavily":
		return provider{"https://api.tavily.com", "/search", 0, (*Client).tavily, explainTavily}
	case "brave":
		return provider{"https://api.search.brave.com", "/res/v1/web/search", 1, (*Client).brave, explainBrave}
	}
	return provider{"", "/search", 0, (*Client).searxng, explainSearXNG}
}

// A Client makes one attempt at each search. It is safe for concurrent use.
type Client struct {
	config   config.Search
	provider provider
	redactor *secret.Redactor

	mu sync.Mutex
	// next is the earliest time for another request.
	next time.Time
}

// New returns a client for a checked config.
func New(c config.Search, redactor *secret.Redactor) *Client {
	c.APIKey = strings.TrimSpace(c.APIKey)
	return &Client{config: c, provider: providerNamed(c.Provider), redactor: redactor}
}

// Search returns up to limit pages, best first. The error is a *tool.Error.
func (c *Client) Search(ctx context.Context, query string, limit int) ([]Hit, error) {
	limit = min(limit, MaxResults)
	found, err := c.provider.search(c, ctx, shorten(query), limit)
	if err != nil {
		outcome, wait := tool.Classify(err)
		return nil, &tool.Error{Outcome: outcome, RetryAfter: wait, Err: fmt.Errorf("%s: %w", c.config.Provider, err)}
	}
	var hits []Hit
	for _, hit := range found {
		address, err := url.Parse(hit.URL)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || len(hit.URL) > maxURL ||
			slices.ContainsFunc(hits, func(h Hit) bool { return h.URL == hit.URL }) {
			continue
		}
		hit.Title, hit.Snippet = cmp.Or(extract.Line(hit.Title, maxTitle), hit.URL), extract.Line(hit.Snippet, maxSnippet)
		hit.Score = cmp.Or(hit.Score, 1/float64(len(hits)+1))
		if hits = append(hits, hit); len(hits) == limit {
			break
		}
	}
	return hits, nil
}

// shorten cuts a query to what every service takes, between words if it has any.
func shorten(query string) string {
	whole, short := extract.Line(query, maxQueryLength+1), extract.Line(query, maxQueryLength)
	if at := strings.LastIndex(short, " "); at > len(short)/2 && whole != short && whole[len(short)] != ' ' {
		return short[:at]
	}
	return short
}

// endpoint takes a base URL that already holds some or all of the service's path.
func (c *Client) endpoint(query url.Values) (*url.URL, error) {
	address, err := url.Parse(cmp.Or(c.config.BaseURL, c.provider.baseURL))
	if err != nil {
		return nil, tool.Errorf(tool.Refused, "base_url is not a URL")
	}
	base := strings.TrimRight(address.Path, "/")
	held := len(c.provider.path)
	for !strings.HasSuffix(base, c.provider.path[:held]) {
		held = strings.LastIndex(c.provider.path[:held], "/")
	}
	address.Path = base + c.provider.path[held:]
	address.RawQuery = strings.Trim(address.RawQuery+"&"+query.Encode(), "&")
	return address, nil
}

// A request is a POST if it has a body.
type request struct {
	query  url.Values
	body   []byte
	header http.Header
}

// send follows no redirect, so the key goes to the configured host alone.
func (c *Client) send(ctx context.Context, r request, reply any) error {
	address, err := c.endpoint(r.query)
	if err != nil {
		return err
	}
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
		r.header.Set("Content-Type", "application/json")
	}
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(r.body))
	if err != nil {
		return tool.Errorf(tool.Refused, "base_url is not a URL")
	}
	req.Header = r.header
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "planward")
	if password, _ := address.User.Password(); address.User != nil {
		req.SetBasicAuth(address.User.Username(), password)
	}
	for name, value := range c.config.Headers {
		req.Header.Set(name, value)
	}
	if err := c.pace(ctx); err != nil {
		return err
	}
	resp, err := httptool.Send(req, false)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return c.receive(resp, reply)
}

func (c *Client) receive(resp *http.Response, reply any) error {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return fmt.Errorf("read the reply: %w", err)
	case len(body) > maxReplyBytes:
		return tool.Errorf(tool.Failed, "the reply is over %d MB", maxReplyBytes>>20)
	case resp.StatusCode/100 == 3:
		return tool.Errorf(tool.Refused, "HTTP %d, and a search follows no redirect: give the final address as base_url", resp.StatusCode)
	case resp.StatusCode/100 != 2:
		resp.Body = io.NopCloser(bytes.NewReader(body))
		failure := httptool.StatusError(resp, c.redactor)
		if fix := c.provider.explain(resp.StatusCode, body); fix != "" {
			return tool.Errorf(tool.Refused, "%s (%w)", fix, failure.Err)
		}
		return failure
	case json.Unmarshal(body, reply) != nil:
		return tool.Errorf(tool.Failed, "the reply is not a list of results: check base_url: %s", tool.Excerpt(c.redactor.Text(string(body))))
	}
	return nil
}

var errNoResults = tool.Errorf(tool.Failed, "the reply is not a list of results: check provider and base_url")

// pace waits for this request's turn. One that gives up takes no turn from the others.
func (c *Client) pace(ctx context.Context) error {
	rate := cmp.Or(c.config.PerSecond, c.provider.perSecond)
	for rate > 0 {
		c.mu.Lock()
		wait := time.Until(c.next)
		if wait <= 0 {
			// The margin covers requests that arrive closer together than they left.
			c.next = time.Now().Add(time.Duration(1.1 / rate * float64(time.Second)))
			c.mu.Unlock()
			break
		}
		c.mu.Unlock()
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return tool.Errorf(tool.Busy, "other searches used up the rate of %g a second: %w", rate, ctx.Err())
		}
	}
	return nil
}
