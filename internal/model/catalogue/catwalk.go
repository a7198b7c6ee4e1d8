package catalogue

import (
	"cmp"
	"encoding/json"
	"net/url"

	"github.com/planward/planward/plan"
)

// catwalkHosts has the providers whose addresses catwalk gives as environment variables.
var catwalkHosts = map[string]string{"openai": OpenAI, "anthropic": Anthropic, "gemini": gemini}

func parseCatwalk(data []byte) (map[string]Model, error) {
	var providers []struct {
		ID       string `json:"id"`
		Endpoint string `json:"api_endpoint"`
		Models   []struct {
			ID        string  `json:"id"`
			In        float64 `json:"cost_per_1m_in"`
			Out       float64 `json:"cost_per_1m_out"`
			InCached  float64 `json:"cost_per_1m_in_cached"`
			OutCached float64 `json:"cost_per_1m_out_cached"`
			Window    int     `json:"context_window"`
			MaxTokens int     `json:"default_max_tokens"`
			CanReason bool    `json:"can_reason"`
		} `json:"models"`
	}
	if err := json.Unmarshal(data, &providers); err != nil {
		return nil, err
	}
	models := map[string]Model{}
	for _, provider := range providers {
		host := catwalkHosts[provider.ID]
		if u, err := url.Parse(provider.Endpoint); err == nil {
			host = cmp.Or(host, u.Hostname())
		}
		if host == "" {
			continue
		}
		for _, m := range provider.Models {
			price := plan.Price{Input: round(m.In), Output: round(m.Out)}
			// Providers fill the two cache columns in either order. A write costs
			// more than plain input and a read less, which tells them apart.
			if m.InCached > m.In {
				price.CacheWrite = round(m.InCached)
			}
			for _, rate := range []float64{m.InCached, m.OutCached} {
				if rate < m.In {
					price.CacheRead = max(price.CacheRead, round(rate))
				}
			}
			// One host may be listed twice, for a subscription and by the token.
			if key := host + " " + m.ID; models[key].Price == nil {
				models[key] = Model{Price: known(m.ID, price), Window: max(0, m.Window), MaxOutput: max(0, m.MaxTokens), Reasons: m.CanReason}
			}
		}
	}
	return models, nil
}
