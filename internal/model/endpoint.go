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
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/model/catalogue"
	"github.com/planward/planward/internal/tool/throttle"
	"github.com/planward/planward/plan"
)

const (
	defaultBaseURL = "https://api.openai.com/v1"
	// azurePath takes every model, where each dated API version lacks the newer ones.
	azurePath = "/openai/v1"

	defaultOutputTokens   = 4096
	reasoningOutputTokens = 16384

	defaultTimeout  = plan.Duration(5 * time.Minute)
	loopbackTimeout = plan.Duration(10 * time.Minute)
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
	ContextWindow int `json:"context_window,omitempty"`
	// MaxOutputTokens is the user's cap, which no attempt exceeds, or 0.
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

	// Listing is what the catalogue says of the model, or nil.
	Listing *catalogue.Listing `json:"-"`
	// ListPrice is true if Price is the catalogue's, and not the config's.
	ListPrice bool `json:"-"`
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
	if p := e.Price; p != nil {
		refuse(!p.Valid(), "price must not be negative: give US dollars for a million tokens")
		refuse(p.Long != plan.LongPrice{} && (p.Long.Above == 0 || p.Long.Input < p.Input || p.Long.Output < p.Output),
			"price.long needs above, in tokens, and an input and output that are at least the usual ones")
	}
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

// WithDefaults fills in what e leaves out, but for what only the catalogue
// knows. Applying it twice changes nothing.
func (e Endpoint) WithDefaults() Endpoint {
	e.Name, e.APIKey = strings.TrimSpace(e.Name), strings.TrimSpace(e.APIKey)
	base := strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(e.BaseURL), "/"), "/chat/completions")
	e.BaseURL = cmp.Or(base, defaultBaseURL)
	if isAzure(e.host()) && e.address().Path == "" && e.APIVersion == "" {
		e.BaseURL += azurePath
	}
	if e.Timeout == 0 {
		e.Timeout = defaultTimeout
		if isLoopback(e.host()) {
			e.Timeout = loopbackTimeout
		}
	}
	if e.Price != nil && markersFor(e) != noMarkers {
		// These models bill a cache write above plain input, whatever the price says.
		p := *e.Price
		p.CacheWrite = cmp.Or(p.CacheWrite, p.Input*cacheWriteFactor)
		p.Long.CacheWrite = cmp.Or(p.Long.CacheWrite, p.Long.Input*cacheWriteFactor)
		e.Price = &p
	}
	return e
}

// Hosted is false for a model on this machine, which no catalogue lists.
func (e Endpoint) Hosted() bool { return !isLoopback(e.WithDefaults().host()) }

// WithCatalogue is WithDefaults, and also fills in the price and the window if
// c knows both the provider and the model.
func (e Endpoint) WithCatalogue(c catalogue.Catalogue) Endpoint {
	e = e.WithDefaults()
	host := e.host()
	if isAzure(host) {
		host = catalogue.Azure
	}
	if e.Listing = c.Find(host, e.Name); e.Listing == nil {
		return e
	}
	if e.Price == nil && e.Listing.Price != nil {
		e.Price, e.ListPrice = e.Listing.Price, true
	}
	if e.Listing.Window > e.MaxOutputTokens {
		e.ContextWindow = cmp.Or(e.ContextWindow, e.Listing.Window)
	}
	return e.WithDefaults()
}

// outputTokens is the room for a first reply. A hosted model that the catalogue
// lacks is most likely new, and so is taken to reason. One on this machine is
// not until it has been seen to, since it may take many minutes to fill the room.
func (e Endpoint) outputTokens(seenReasoning bool) int {
	reasons := isOpenAIReasoner(e.Name) || e.ReasoningEffort != ""
	if e.Listing != nil {
		reasons = reasons || e.Listing.Reasons
	} else {
		reasons = reasons || !isLoopback(e.host())
	}
	output := defaultOutputTokens
	if seenReasoning || reasons && e.ReasoningEffort != openai.ReasoningEffortNone {
		output = reasoningOutputTokens
	}
	if e.Listing != nil && e.Listing.MaxOutput > 0 {
		output = min(output, max(defaultOutputTokens, e.Listing.MaxOutput))
	}
	if e.ContextWindow > 1 {
		output = min(output, e.ContextWindow/2)
	}
	return cmp.Or(e.MaxOutputTokens, output)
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

var (
	oSeries    = regexp.MustCompile(`^o[134]`)
	gptVersion = regexp.MustCompile(`^gpt-(\d)(?:\.(\d+))?(?:\D|$)`)
)

// isOpenAIReasoner matches the families that refuse max_tokens and temperature.
func isOpenAIReasoner(name string) bool { return oSeries.MatchString(name) || isGPTFrom(name, 5, 0) }

// isGPTFrom matches the GPT models of a version, and all later ones.
func isGPTFrom(name string, major, minor int) bool {
	match := gptVersion.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	itsMajor, _ := strconv.Atoi(match[1])
	itsMinor, _ := strconv.Atoi(match[2])
	return itsMajor > major || itsMajor == major && itsMinor >= minor
}
