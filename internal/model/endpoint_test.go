package model

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"github.com/planward/planward/internal/model/catalogue"
	"github.com/planward/planward/plan"
)

func TestEndpointCheckNamesTheKeyAndNoSecret(t *testing.T) {
	for want, e := range map[string]Endpoint{
		"name is missing":   {},
		"http://":           {BaseURL: "localhost:8080/SECRET"},
		"password":          {BaseURL: "https://ops:SECRET@example.com"},
		"? or #":            {BaseURL: "https://example.com/v1?key=SECRET"},
		"needs base_url":    {APIVersion: "2024-10-21"},
		"api_key":           {APIKey: "SECRET\nSECRET"},
		"headers.X-Key":     {Headers: map[string]string{"X-Key": "SECRET\nSECRET"}},
		"not a header name": {Headers: map[string]string{"X-Key: SECRET": ""}},
		"price":             {Price: &plan.Price{Input: math.NaN()}},
		"price.long":        {Price: &plan.Price{Input: 1, Long: plan.LongPrice{Above: 9}}},
		"no room":           {ContextWindow: 100, MaxOutputTokens: 100},
		"temperature":       {Temperature: new(3.0)},
		"structured_output": {StructuredOutput: "yes"},
		"extra_body.n":      {ExtraBody: map[string]json.RawMessage{"n": []byte("9")}},
	} {
		message := fmt.Sprint(e.Check())
		holds(t, message, want)
		lacks(t, message, "SECRET")
	}
}

func TestDefaultsComeFromTheCatalogueOnlyForItsProviders(t *testing.T) {
	type filled struct {
		Priced         bool
		Window, Output int
		Timeout        string
	}
	price := &plan.Price{Input: 0.15, Output: 0.6}
	known := catalogue.Catalogue{"litellm": {Models: map[string]catalogue.Model{
		"api.openai.com mini":       {Price: price, Window: 128000},
		"api.anthropic.com thinker": {Price: price, Window: 200000, Reasons: true, MaxOutput: 8192},
	}}}
	mini, unlisted := filled{true, 128000, 4096, "5m0s"}, filled{false, 0, 16384, "5m0s"}
	for _, c := range []struct {
		e    Endpoint
		want filled
	}{
		{Endpoint{Name: "mini"}, mini},
		{Endpoint{Name: "mini", BaseURL: "https://ops.openai.azure.com/"}, mini},
		{Endpoint{Name: "thinker", BaseURL: "https://api.anthropic.com/v1"}, filled{true, 200000, 8192, "5m0s"}},
		{Endpoint{Name: "mini-tuned"}, unlisted},
		{Endpoint{Name: "mini", BaseURL: "https://llm.example.com/v1"}, unlisted},
		{Endpoint{Name: "new", ReasoningEffort: "none"}, filled{false, 0, 4096, "5m0s"}},
		{Endpoint{Name: "new", MaxOutputTokens: 70, Timeout: 1e9}, filled{false, 0, 70, "1s"}},
		{Endpoint{Name: "mini", BaseURL: "http://[::1]:8080/v1", ContextWindow: 4096}, filled{false, 4096, 2048, "10m0s"}},
	} {
		e := c.e.WithCatalogue(known)
		equal(t, filled{e.Price != nil, e.ContextWindow, NewClient(e).OutputTokens(), e.Timeout.String()}, c.want)
		equal(t, e.MaxOutputTokens, c.e.MaxOutputTokens)
		equal(t, e.WithCatalogue(known), e)
		equal(t, e.Check(), nil)
	}
	equal(t, Endpoint{Name: "mini"}.WithCatalogue(known).Price, price)
	equal(t, Endpoint{Name: "mini", Price: &plan.Price{}}.WithCatalogue(known).Price, &plan.Price{})
	equal(t, Endpoint{BaseURL: "https://example.com/v1/chat/completions/"}.WithDefaults().BaseURL, "https://example.com/v1")
}

func TestAzureNeedsNoVersionUnlessOneIsGiven(t *testing.T) {
	e := Endpoint{BaseURL: "https://ops.openai.azure.com/"}.WithDefaults()
	equal(t, []string{e.BaseURL, e.APIVersion}, []string{"https://ops.openai.azure.com/openai/v1", ""})
	e = Endpoint{BaseURL: "https://ops.openai.azure.com", APIVersion: "2024-10-21"}.WithDefaults()
	equal(t, []string{e.BaseURL, e.APIVersion}, []string{"https://ops.openai.azure.com", "2024-10-21"})
}
