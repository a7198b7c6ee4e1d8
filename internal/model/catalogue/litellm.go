package catalogue

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/plan"
)

// liteLLMHosts gives the host of each provider that serves OpenAI's protocol at a fixed address.
var liteLLMHosts = map[string]string{
	"openai": OpenAI, "azure": Azure, "anthropic": Anthropic, "gemini": gemini,
	"cerebras": "api.cerebras.ai", "deepinfra": "api.deepinfra.com", "deepseek": "api.deepseek.com",
	"fireworks_ai": "api.fireworks.ai", "groq": "api.groq.com", "mistral": "api.mistral.ai",
	"moonshot": "api.moonshot.ai", "openrouter": "openrouter.ai", "together_ai": "api.together.xyz", "xai": "api.x.ai",
}

// longRate matches the key of the input rate for prompts above so many thousand tokens.
var longRate = regexp.MustCompile(`^input_cost_per_token(_above_(\d{1,6})k_tokens)$`)

// A liteLLMEntry has keys that hold numbers, such as the length from which a rate applies.
type liteLLMEntry map[string]any

func field[T any](e liteLLMEntry, key string) T {
	value, _ := e[key].(T)
	return value
}

func parseLiteLLM(data []byte) (map[string]Model, error) {
	var entries map[string]liteLLMEntry
	if err := json.Unmarshal(data, &entries); err != nil {
		return nil, err
	}
	models := map[string]Model{}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		e := entries[id]
		provider, mode := field[string](e, "litellm_provider"), field[string](e, "mode")
		host := liteLLMHosts[provider]
		if host == "" || mode != "chat" && mode != "responses" {
			continue
		}
		name, prefixed := strings.CutPrefix(id, provider+"/")
		// Some models are listed both with and without their provider.
		if _, twice := entries[provider+"/"+id]; twice && !prefixed {
			continue
		}
		m := Model{
			Price: known(name, e.price()), Reasons: field[bool](e, "supports_reasoning"),
			Window: e.tokens("max_input_tokens"), MaxOutput: e.tokens("max_output_tokens"),
		}
		if day := field[string](e, "deprecation_date"); isDate(day) {
			m.Retires = day
		}
		models[host+" "+name] = m
	}
	return models, nil
}

func (e liteLLMEntry) tokens(key string) int { return int(min(max(0, field[float64](e, key)), 1e9)) }

// price takes the rates of peak hours. Of several rates for long prompts, it
// applies the highest from the lowest length on, so that it never asks too little.
func (e liteLLMEntry) price() plan.Price {
	rate := func(key string) float64 { return round(field[float64](e, key) * 1e6) }
	p := plan.Price{
		Input: rate("input_cost_per_token"), Output: max(rate("output_cost_per_token"), rate("output_cost_per_reasoning_token")),
		CacheRead: rate("cache_read_input_token_cost"), CacheWrite: rate("cache_creation_input_token_cost"),
	}
	for key := range e {
		match := longRate.FindStringSubmatch(key)
		if match == nil {
			continue
		}
		thousands, _ := strconv.Atoi(match[2])
		suffix, l := match[1], p.Long
		p.Long = plan.LongPrice{
			Above:      min(cmp.Or(l.Above, thousands*1000), thousands*1000),
			Input:      max(l.Input, p.Input, rate(key)),
			Output:     max(l.Output, p.Output, rate("output_cost_per_token"+suffix)),
			CacheRead:  max(l.CacheRead, rate("cache_read_input_token_cost"+suffix)),
			CacheWrite: max(l.CacheWrite, rate("cache_creation_input_token_cost"+suffix)),
		}
	}
	return p
}
