package plan

import (
	"cmp"
	"math"
)

// Price is what a model costs, in US dollars for a million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
	// CacheRead and CacheWrite are for the input tokens that the provider reads
	// from its prompt cache, or writes to it. Zero means the same as Input.
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
	// Long is zero if a prompt's length does not change the price.
	Long LongPrice `json:"long,omitzero"`
}

// LongPrice is the price of a whole call whose prompt has more than Above tokens.
type LongPrice struct {
	Above      int     `json:"above"`
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cache_read,omitempty"`
	CacheWrite float64 `json:"cache_write,omitempty"`
}

// Cost returns the price of so many tokens in US dollars, with no cache and in short prompts.
func (p Price) Cost(input, output int) float64 {
	return (float64(input)*p.Input + float64(output)*p.Output) / 1e6
}

// CallCost returns the price of one call. Of its input tokens, read came from
// the cache and written went into it.
func (p Price) CallCost(input, read, written, output int) float64 {
	p = p.at(input)
	cached := float64(read)*cmp.Or(p.CacheRead, p.Input) + float64(written)*cmp.Or(p.CacheWrite, p.Input)
	return p.Cost(input-read-written, output) + cached/1e6
}

// Highest returns the highest rates that a call with up to maxInput input
// tokens can be billed at, whatever the cache does.
func (p Price) Highest(maxInput int) Price {
	long := p.at(maxInput)
	return Price{
		Input:  max(p.Input, p.CacheRead, p.CacheWrite, long.Input, long.CacheRead, long.CacheWrite),
		Output: max(p.Output, long.Output),
	}
}

func (p Price) at(input int) Price {
	if l := p.Long; l.Above > 0 && input > l.Above {
		return Price{Input: l.Input, Output: l.Output, CacheRead: l.CacheRead, CacheWrite: l.CacheWrite}
	}
	return p
}

// Valid reports whether every rate is a finite number that is not negative.
func (p Price) Valid() bool {
	l := p.Long
	for _, rate := range []float64{p.Input, p.Output, p.CacheRead, p.CacheWrite, float64(l.Above), l.Input, l.Output, l.CacheRead, l.CacheWrite} {
		if !(rate >= 0 && rate <= math.MaxFloat64) {
			return false
		}
	}
	return true
}
