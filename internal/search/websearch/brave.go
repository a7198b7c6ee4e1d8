package websearch

import (
	"context"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const maxBraveWords = 50

func (c *Client) brave(ctx context.Context, query string, limit int) ([]Hit, error) {
	words := strings.Fields(query)
	var reply struct {
		// Web is missing when nothing was found.
		Web struct {
			Results []struct {
				URL         string `json:"url"`
				Title       string `json:"title"`
				Description string `json:"description"`
			} `json:"results"`
		} `json:"web"`
	}
	err := c.send(ctx, request{
		query: url.Values{
			"q":     {strings.Join(words[:min(len(words), maxBraveWords)], " ")},
			"count": {strconv.Itoa(limit)}, "text_decorations": {"false"},
		},
		header: http.Header{"X-Subscription-Token": {c.config.APIKey}},
	}, &reply)
	var hits []Hit
	for _, r := range reply.Web.Results {
		hits = append(hits, Hit{URL: r.URL, Title: html.UnescapeString(r.Title), Snippet: html.UnescapeString(r.Description)})
	}
	return hits, err
}

func explainBrave(status int, body []byte) string {
	switch code := gjson.GetBytes(body, "error.code").Str; {
	case strings.Contains(code, "QUOTA") || strings.Contains(code, "USAGE_LIMIT"):
		return "the plan's quota is used up: raise it in your Brave account"
	case strings.Contains(code, "TOKEN") || status == http.StatusUnauthorized:
		return "the key was rejected: check search.api_key"
	}
	return ""
}
