// Package model calls chat models over the OpenAI protocol. It absorbs the
// differences between providers, says what each failure means for a run, and
// picks the model for each call from a routing policy.
package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/planward/planward/internal/throttle"
	"github.com/planward/planward/plan"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	// azureAPIVersion is the first stable version that takes a JSON schema.
	azureAPIVersion = "2024-10-21"

	defaultOutputTokens   = 4096
	reasoningOutputTokens = 16384

	defaultTimeout   = plan.Duration(2 * time.Minute)
	reasoningTimeout = plan.Duration(5 * time.Minute)
	loopbackTimeout  = plan.Duration(10 * time.Minute)
)

// An Endpoint is one entry of the config's models.
type Endpoint struct {
	BaseURL string `json:"base_url,omitempty"`
	// Name is the provider's name for the model; on Azure, the deployment.
	Name   string `json:"name"`
	APIKey string `json:"api_key,omitempty"`
	// Price is nil for a model whose price is unknown.
	Price *plan.Price `json:"price,omitempty"`
	// ContextWindow is in tokens, or 0 if it is unknown.
	ContextWindow   int               `json:"context_window,omitempty"`
	MaxOutputTokens int               `json:"max_output_tokens,omitempty"`
	Timeout         plan.Duration     `json:"timeout,omitempty"`
	Stream          bool              `json:"stream,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	Temperature     *float64          `json:"temperature,omitempty"`
	// APIVersion selects Azure's deployment addresses and key header.
	APIVersion      string `json:"api_version,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
	// StructuredOutput is json_schema, json_object or prompt. If it is empty
	// or auto, the client finds the best one that the endpoint takes.
	StructuredOutput string `json:"structured_output,omitempty"`
	// RateLimit bounds the calls of one worker.
	RateLimit throttle.Rate `json:"rate_limit,omitzero"`
	// ExtraBody is added to the top level of every request.
	ExtraBody map[string]json.RawMessage `json:"extra_body,omitempty"`
}

var headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")

// ownFields are the request fields that limits and decoding depend on.
var ownFields = []string{
	"model", "messages", "tools", "n", "stream", "stream_options",
	"max_tokens", "max_completion_tokens", "response_format",
}

// Check reports every mistake in e. It quotes no value that may be a secret.
func (e Endpoint) Check() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	refuse(strings.TrimSpace(e.Name) == "", "name is missing: give the model's name as its provider spells it")
	problems = append(problems, e.checkBaseURL())
	refuse(hasControl(strings.TrimSpace(e.APIKey)), "api_key holds a line break or control character: paste it again")
	refuse(e.Price != nil && (!between(e.Price.Input, 0, math.MaxFloat64) || !between(e.Price.Output, 0, math.MaxFloat64)),
		"price must not be negative: give US dollars for a million tokens")
	refuse(e.ContextWindow < 0, "context_window must not be negative")
	refuse(e.MaxOutputTokens < 0, "max_output_tokens must not be negative")
	refuse(e.ContextWindow > 0 && e.MaxOutputTokens >= e.ContextWindow,
		"max_output_tokens (%d) leaves no room for a prompt in context_window (%d): lower it", e.MaxOutputTokens, e.ContextWindow)
	refuse(e.Timeout < 0, "timeout must not be negative")
	refuse(e.Temperature != nil && !between(*e.Temperature, 0, 2), "temperature must be between 0 and 2")
	_, forced := formats[e.StructuredOutput]
	refuse(!forced && e.StructuredOutput != "" && e.StructuredOutput != "auto",
		"structured_output must be auto, json_schema, json_object or prompt")
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if !headerName.MatchString(name) {
			refuse(true, "headers has a key that is not a header name: write each as Name: value")
			continue
		}
		refuse(hasControl(strings.TrimSpace(e.Headers[name])), "headers.%s holds a line break or control character", name)
	}
	for _, name := range slices.Sorted(maps.Keys(e.ExtraBody)) {
		refuse(slices.Contains(ownFields, name), "extra_body.%s is set by planward: remove it", name)
		refuse(e.ExtraBody[name] != nil && !json.Valid(e.ExtraBody[name]), "extra_body.%s is not JSON", name)
	}
	return errors.Join(problems...)
}

func (e Endpoint) checkBaseURL() error {
	text := strings.TrimSpace(e.BaseURL)
	if text == "" {
		if e.APIVersion != "" {
			return errors.New("api_version is for Azure and needs base_url, such as https://NAME.openai.azure.com")
		}
		return nil
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return errors.New("base_url is not an http:// or https:// address: write one such as http://127.0.0.1:8080/v1")
	case u.User != nil:
		return errors.New("base_url holds a user name or password: move it to api_key or headers")
	case strings.ContainsAny(text, "?#"):
		return errors.New("base_url must not have a ? or # part: use api_key for a key, and api_version for Azure's version")
	case e.APIVersion != "" && strings.Contains(u.Path, "/openai/"):
		return errors.New("with api_version, base_url ends before /openai and name is the deployment: shorten base_url, or remove api_version")
	}
	return nil
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// between is false for NaN.
func between(x, low, high float64) bool { return x >= low && x <= high }

// WithDefaults fills in what e leaves out, from the catalogue where it knows
// both the provider and the model. Applying it twice changes nothing.
func (e Endpoint) WithDefaults() Endpoint {
	e.Name, e.APIKey = strings.TrimSpace(e.Name), strings.TrimSpace(e.APIKey)
	base := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(e.BaseURL), "/"), "/chat/completions")
	e.BaseURL = cmp.Or(base, defaultBaseURL)
	address := e.address()
	host := e.host()
	if isAzure(host) && address.Path == "" {
		e.APIVersion = cmp.Or(e.APIVersion, azureAPIVersion)
	}

	listed, _ := lookUp(host, e.Name)
	if e.Price == nil {
		e.Price = priceOf(listed)
	}
	e.ContextWindow = cmp.Or(e.ContextWindow, int(listed.ContextWindow))

	output, timeout := defaultOutputTokens, defaultTimeout
	if e.ReasoningEffort != "none" && (listed.CanReason || isOpenAIReasoner(e.Name) || e.ReasoningEffort != "") {
		output, timeout = reasoningOutputTokens, reasoningTimeout
	}
	if listed.DefaultMaxTokens > 0 {
		output = min(output, max(defaultOutputTokens, int(listed.DefaultMaxTokens)))
	}
	if e.ContextWindow > 1 {
		output = min(output, e.ContextWindow/2)
	}
	if isLoopback(host) {
		timeout = loopbackTimeout
	}
	e.MaxOutputTokens = cmp.Or(e.MaxOutputTokens, output)
	e.Timeout = cmp.Or(e.Timeout, timeout)
	return e
}

func (e Endpoint) address() *url.URL {
	if u, err := url.Parse(e.BaseURL); err == nil {
		return u
	}
	return &url.URL{}
}

func (e Endpoint) host() string { return strings.ToLower(e.address().Hostname()) }

func isLoopback(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host == "host.docker.internal" ||
		ip.IsLoopback() || ip.IsUnspecified()
}

func isAzure(host string) bool {
	return strings.HasSuffix(host, ".openai.azure.com") || strings.HasSuffix(host, ".cognitiveservices.azure.com") ||
		strings.HasSuffix(host, ".services.ai.azure.com")
}

// isOpenAIReasoner matches the families that refuse max_tokens and temperature.
func isOpenAIReasoner(name string) bool {
	return slices.ContainsFunc([]string{"o1", "o3", "o4", "gpt-5", "gpt-6"}, func(family string) bool {
		return strings.HasPrefix(name, family)
	})
}
