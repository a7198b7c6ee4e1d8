package websearch

import (
	"context"
	"encoding/json"
	"net/http"
)

// A result has the same fields at Tavily and at SearXNG.
type result struct {
	URL     string  `json:"url"`
	Title   string  `json:"title"`
	Content string  `json:"content"`
	Score   float64 `json:"score"`
}

func hitsOf(results []result) []Hit {
	hits := make([]Hit, len(results))
	for i, r := range results {
		hits[i] = Hit{r.URL, r.Title, r.Content, r.Score}
	}
	return hits
}

func (c *Client) tavily(ctx context.Context, query string, limit int) ([]Hit, error) {
	body, err := json.Marshal(struct {
		Query      string `json:"query"`
		MaxResults int    `json:"max_results"`
	}{query, limit})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Results []result `json:"results"`
	}
	if err := c.send(ctx, request{body: body, header: http.Header{"Authorization": {"Bearer " + c.config.APIKey}}}, &reply); err != nil {
		return nil, err
	}
	if reply.Results == nil {
		return nil, errNoResults
	}
	return hitsOf(reply.Results), nil
}

func explainTavily(status int, _ []byte) string {
	switch status {
	case http.StatusUnauthorized:
		return "the key was rejected: check search.api_key"
	case 432:
		return "the limit of the key or the plan is used up: raise it in your Tavily account"
	case 433:
		return "the pay-as-you-go limit is used up: raise it in your Tavily account"
	}
	return ""
}
