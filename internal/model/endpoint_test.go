package model

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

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
	mini, unlisted := filled{true, 128000, 4096, "2m0s"}, filled{false, 0, 4096, "2m0s"}
	for _, c := range []struct {
		e    Endpoint
		want filled
	}{
		{Endpoint{Name: "gpt-4o-mini"}, mini},
		{Endpoint{Name: "gpt-4o-mini-2024-07-18"}, mini},
		{Endpoint{Name: "gpt-4o-mini", BaseURL: "https://ops.openai.azure.com/"}, mini},
		{Endpoint{Name: "claude-haiku-4-5", BaseURL: "https://api.anthropic.com/v1"}, filled{true, 200000, 16384, "5m0s"}},
		{Endpoint{Name: "gemini-2.5-flash", BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai"}, filled{true, 1048576, 16384, "5m0s"}},
		{Endpoint{Name: "gpt-4o-mini-tuned"}, unlisted},
		{Endpoint{Name: "gpt-4o-2024-05-13"}, unlisted},
		{Endpoint{Name: "gpt-4o-mini", BaseURL: "https://llm.example.com/v1"}, unlisted},
		{Endpoint{Name: "gpt-4o-mini", BaseURL: "http://[::1]:8080/v1", ContextWindow: 4096}, filled{false, 4096, 2048, "10m0s"}},
	} {
		e := c.e.WithDefaults()
		equal(t, filled{e.Price != nil, e.ContextWindow, e.MaxOutputTokens, e.Timeout.String()}, c.want)
		equal(t, e.WithDefaults(), e)
		equal(t, e.Check(), nil)
	}
	equal(t, Endpoint{Name: "gpt-4.1-mini"}.WithDefaults().Price, &plan.Price{Input: 0.4, Output: 1.6})
	equal(t, Endpoint{Name: "gpt-4.1-mini", Price: &plan.Price{}}.WithDefaults().Price, &plan.Price{})
	equal(t, Endpoint{BaseURL: "https://ops.openai.azure.com"}.WithDefaults().APIVersion, "2024-10-21")
	equal(t, Endpoint{BaseURL: "https://example.com/v1/chat/completions/"}.WithDefaults().BaseURL, "https://example.com/v1")
}
