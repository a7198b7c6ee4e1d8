package model

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/planward/planward/internal/run/wire"
)

func TestCachedTokensAndReportedCostsAreRead(t *testing.T) {
	for fields, want := range map[string]Usage{
		`"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}`:         {Input: 100, CacheRead: 60, CacheWrite: 30},
		`"prompt_tokens_details":{"cached_tokens":60,"cache_write_tokens":90}`:         {Input: 100, CacheRead: 10, CacheWrite: 90},
		`"prompt_tokens_details":{"cached_tokens":150}`:                                {Input: 250, CacheRead: 150},
		`"prompt_cache_hit_tokens":64`:                                                 {Input: 100, CacheRead: 64},
		`"cache_read_input_tokens":5,"cache_creation_input_tokens":7`:                  {Input: 100, CacheRead: 5, CacheWrite: 7},
		`"cost":0.25,"is_byok":false,"cost_details":{"upstream_inference_cost":0.25}`:  {Input: 100, CostUSD: 0.25},
		`"cost":0.125,"is_byok":true,"cost_details":{"upstream_inference_cost":0.25}`:  {Input: 100, CostUSD: 0.375},
		`"cost":0.125,"is_byok":true,"cost_details":{"upstream_inference_cost":null}`:  {Input: 100},
		`"cost":{"request_cost":0.005,"total_cost":0.00502}`:                           {Input: 100, CostUSD: 0.00502},
		`"cost_in_usd_ticks":25000000`:                                                 {Input: 100, CostUSD: 0.0025},
		`"cost":-3,"prompt_tokens_details":{"cached_tokens":-5}`:                       {Input: 100},
		`"cost":"free","prompt_tokens_details":[],"num_cached_tokens":{},"is_byok":""`: {Input: 100},
	} {
		body := `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":100,"completion_tokens":3,` + fields + `}}`
		want.Output, want.Known = 3, true
		if got := newRig(t, Endpoint{}, always(answer{status: 200, body: body})).ok(plain()).Usage; got != want {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
	}
}

func TestMaxInputCoversAllThatIsSent(t *testing.T) {
	long := json.RawMessage(fmt.Sprintf(`[{"type":"reasoning.encrypted","data":"%05000d"}]`, 0))
	turn := looked("")
	turn.ReasoningDetails = long
	p := after(t, turn)
	p.Tools[0].Input = fmt.Appendf(nil, `{"properties":{"a":%[1]s,"b":%[1]s,"c":%[1]s},"$defs":{"d":{"description":"%03000[2]d"}}}`, `{"allOf":[{"$ref":"#/$defs/d"}]}`, 0)
	for _, p := range []wire.Prompt{plain(), p} {
		r := newRig(t, Endpoint{}, always(fine))
		r.ok(p)
		if bound, size := MaxInput(p), len(r.last().body); bound < size {
			t.Errorf("the bound is %d tokens, and the request has %d bytes", bound, size)
		}
	}
}
