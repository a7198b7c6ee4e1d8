package model

import (
	"math"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"

	"github.com/planward/planward/plan"
)

const (
	openAIHost    = "api.openai.com"
	anthropicHost = "api.anthropic.com"
)

// catalogue holds catwalk's models by the host that serves them. A name alone
// says nothing of price: anyone can serve a model under any name.
var catalogue = sync.OnceValue(func() map[string][]catwalk.Model {
	// catwalk gives these providers' addresses as environment variables.
	hosts := map[catwalk.InferenceProvider]string{
		catwalk.InferenceProviderOpenAI:    openAIHost,
		catwalk.InferenceProviderAnthropic: anthropicHost,
		catwalk.InferenceProviderGemini:    "generativelanguage.googleapis.com",
	}
	models := map[string][]catwalk.Model{}
	for _, provider := range embedded.GetAll() {
		host := hosts[provider.ID]
		if u, err := url.Parse(provider.APIEndpoint); err == nil && host == "" {
			host = u.Hostname()
		}
		if host != "" {
			models[host] = append(models[host], provider.Models...)
		}
	}
	return models
})

var dateSuffix = regexp.MustCompile(`-20\d\d-?\d\d-?\d\d$`)

// lookUp finds a model by its exact name, or else with a date added or removed.
func lookUp(host, name string) (catwalk.Model, bool) {
	// This snapshot costs twice what its undated name does.
	if isLoopback(host) || strings.HasSuffix(name, "gpt-4o-2024-05-13") {
		return catwalk.Model{}, false
	}
	if isAzure(host) {
		host = openAIHost
	}
	name = strings.TrimPrefix(name, "models/")
	var near catwalk.Model
	for _, m := range catalogue()[host] {
		if m.ID == name {
			return m, true
		}
		if m.ID == dateSuffix.ReplaceAllString(name, "") || dateSuffix.ReplaceAllString(m.ID, "") == name {
			near = m
		}
	}
	return near, near.ID != ""
}

// priceOf takes a price of zero for unknown, as it is for subscriptions,
// unless the model's name says that it is free.
func priceOf(m catwalk.Model) *plan.Price {
	if m.CostPer1MIn <= 0 && m.CostPer1MOut <= 0 && !strings.HasSuffix(m.ID, ":free") {
		return nil
	}
	round := func(x float64) float64 { return math.Round(x*1e6) / 1e6 }
	return &plan.Price{Input: round(m.CostPer1MIn), Output: round(m.CostPer1MOut)}
}
