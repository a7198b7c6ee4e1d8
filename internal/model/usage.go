package model

import (
	"cmp"
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
)

// Usage is what one attempt was billed for.
type Usage struct {
	// Output includes reasoning tokens.
	Input, Output int
	// CacheRead and CacheWrite are the parts of Input that the provider read
	// from its prompt cache, and wrote to it.
	CacheRead, CacheWrite int
	// CostUSD is the provider's own figure, or 0 if it gave none.
	CostUSD float64
	// Known is false when nobody can tell. It is true, with no tokens, when
	// the request surely was not billed.
	Known bool
}

var unbilled = Usage{Known: true}

// These bound what a chat template adds to a prompt, and to each of its parts.
const (
	promptOverhead  = 512
	messageOverhead = 16
)

// MaxInput returns a bound on the tokens of a prompt as it is sent. It holds for
// any tokenizer, since a token is at least a byte.
func MaxInput(p wire.Prompt) int {
	return promptOverhead + messageOverhead*(len(p.Messages)+len(p.Tools)) + PromptSize(flattened(p))
}

// PromptSize returns the bytes of a prompt's messages, schema and tool offers.
func PromptSize(p wire.Prompt) int {
	size := len(p.Schema)
	for _, m := range p.Messages {
		size += MessageSize(m)
	}
	for _, tool := range p.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Input)
	}
	return size
}

func MessageSize(m wire.Message) int {
	size := len(m.Role) + len(m.Content) + len(m.Reasoning) + len(m.ToolCallID) + len(m.ReasoningDetails) + len(m.Items)
	for _, use := range m.ToolCalls {
		size += len(use.ID) + len(use.Name) + len(use.Arguments) + len(use.Extra)
	}
	return size
}

const (
	// maxPlausibleCount is beyond any true count of tokens.
	maxPlausibleCount = 1e9
	// ticksPerUSD is xAI's unit of cost.
	ticksPerUSD = 1e10
)

// tokenCounts is a reply's usage. Providers add to it freely, so all but the
// three standard counts are read only where they hold a number.
type tokenCounts struct {
	Prompt     float64  `json:"prompt_tokens"`
	Completion *float64 `json:"completion_tokens"`
	Total      float64  `json:"total_tokens"`

	PromptDetails     json.RawMessage `json:"prompt_tokens_details"`
	CompletionDetails json.RawMessage `json:"completion_tokens_details"`
	DeepSeekRead      json.RawMessage `json:"prompt_cache_hit_tokens"`
	MistralRead       json.RawMessage `json:"num_cached_tokens"`
	AnthropicRead     json.RawMessage `json:"cache_read_input_tokens"`
	AnthropicWrite    json.RawMessage `json:"cache_creation_input_tokens"`

	Cost        json.RawMessage `json:"cost"`
	CostDetails json.RawMessage `json:"cost_details"`
	OwnKey      json.RawMessage `json:"is_byok"`
	Ticks       json.RawMessage `json:"cost_in_usd_ticks"`
}

// number returns the positive number at a path in a value, or 0.
func number(value json.RawMessage, path ...string) float64 {
	for _, key := range path {
		var fields object
		_ = json.Unmarshal(value, &fields)
		value = fields[key]
	}
	var n float64
	_ = json.Unmarshal(value, &n)
	return max(0, n)
}

// usage distrusts counts that cannot be true, such as a gateway's zeros: they
// would let a run spend past its limits.
func (t *tokenCounts) usage() Usage {
	if t == nil || !between(t.Prompt, 1, maxPlausibleCount) || t.Total > maxPlausibleCount || (t.Completion == nil && t.Total < t.Prompt) {
		return Usage{}
	}
	// Gemini and xAI count reasoning only in the total.
	output := t.Total - t.Prompt
	if t.Completion != nil {
		if !between(*t.Completion, 0, maxPlausibleCount) {
			return Usage{}
		}
		output = max(output, *t.Completion)
	}
	read := cmp.Or(number(t.PromptDetails, "cached_tokens"), number(t.DeepSeekRead), number(t.MistralRead), number(t.AnthropicRead))
	written := cmp.Or(number(t.PromptDetails, "cache_write_tokens"), number(t.AnthropicWrite))
	cost := t.cost()
	if read+written > maxPlausibleCount || cost > maxPlausibleCount {
		return Usage{}
	}
	u := Usage{Input: int(t.Prompt), Output: int(output), CacheRead: int(read), CacheWrite: int(written), CostUSD: cost, Known: true}
	if u.CacheRead > u.Input {
		// Some servers leave the cached tokens out of the prompt's count.
		u.Input += u.CacheRead
	}
	if u.CacheWrite > u.Input {
		u.Input += u.CacheWrite
	}
	// A token that counts as both read and written is priced as written, which costs more.
	u.CacheRead = min(u.CacheRead, u.Input-u.CacheWrite)
	return u
}

// cost reads OpenRouter's figure, Perplexity's or xAI's.
func (t *tokenCounts) cost() float64 {
	if string(t.OwnKey) != "true" {
		return cmp.Or(number(t.Cost), number(t.Cost, "total_cost"), number(t.Ticks)/ticksPerUSD)
	}
	// With the user's own key at the model's maker, cost is only OpenRouter's fee.
	if upstream := number(t.CostDetails, "upstream_inference_cost"); upstream > 0 {
		return upstream + number(t.Cost)
	}
	return 0
}

func (t *tokenCounts) showReasoning() bool {
	return number(t.CompletionDetails, "reasoning_tokens") > 0 || t.Completion != nil && t.Total > t.Prompt+*t.Completion
}
