package websearch

import (
	"context"
	"net/http"

	"github.com/planward/planward/internal/text/rawjson"
)

func (c *Client) tavily(ctx context.Context, query string, limit int) ([]Hit, error) {
	body := rawjson.MustEncode(struct {
		Query      string `json:"query"`
		MaxResults int    `json:"max_results"`
	}{query, limit})
	var reply struct {
		Results []Hit `json:"results"`
	}
	if err := c.send(ctx, request{body: body, header: http.Header{"Authorization": {"Bearer " + c.config.APIKey}}}, &reply); err != nil {
		return nil, err
	}
	if reply.Results == nil {
		return nil, errNoResults
	}
	return reply.Results, nil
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
