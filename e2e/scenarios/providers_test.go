package scenarios

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/model/scripted"
	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

const thinkOnce = `steps: [{id: a, tool: llm, args: {prompt: Think.}}]`

// billing is a scripted reply with the given fields in its usage.
func billing(usage string) scripted.Reply {
	return scripted.Reply{Body: `{"choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}], "usage": {` + usage + `}}`}
}

func wantCost(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s is $%v, want $%v", what, got, want)
	}
}

func TestCachedTokensArePricedAndAReportedCostIsTaken(t *testing.T) {
	const counts = `"prompt_tokens": 500, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 100}`
	r := setUp(t, rig.Options{
		Config: "models: {default: {price: {input: 2, output: 10, cache_read: 0.2, cache_write: 2.5}}}",
		Model:  rig.Script{"llm": {billing(counts), billing(counts + `, "cost": 0.003`)}}.Model(),
	})
	run := r.Apply(`steps: [{id: a, tool: llm, args: {prompt: Think.}}, {id: b, tool: llm, args: {prompt: "Check ${a.text}"}}]`)
	const priced = (100*2 + 300*0.2 + 100*2.5 + 10*10) / 1e6
	wantCost(t, "the run's cost", run.End(workflows.Completed).Usage.CostUSD, priced+0.003)

	var report audit.Report
	stdout, _, _ := r.Command("audit", run.ID, "--json")
	must(t, json.Unmarshal([]byte(stdout), &report))
	wantCost(t, "the audited cost", report.Usage.CostUSD, priced+0.003)
	stdout, _, _ = r.Command("show", run.ID, "--attempts")
	wantText(t, "the attempts", strings.Join(strings.Fields(stdout), " "), "$0.0006; of the input, 300 came from the cache and 100 went into it", "$0.0030 as the provider billed it")
}

func TestACostLimitHoldsWhenTheProviderBillsMoreThanThePrice(t *testing.T) {
	t.Parallel()
	for _, price := range []string{"{input: 0.1, output: 0.1}", "{input: 0, output: 0}"} {
		t.Run(price, func(t *testing.T) {
			r := setUp(t, rig.Options{
				Config: "limits: {max_cost_usd: 1, max_parallel: 1}\nmodels: {default: {price: " + price + "}}",
				Model:  rig.Script{"llm": {billing(`"prompt_tokens": 50, "completion_tokens": 10, "cost": 0.4`)}}.Model(),
			})
			var steps []string
			for i := range 5 {
				steps = append(steps, fmt.Sprintf("{id: s%d, tool: llm, args: {prompt: Think %[1]d.}}", i))
			}
			s := r.Apply("steps: [" + strings.Join(steps, ", ") + "]").End(workflows.Partial)
			r.WantRequests("llm", 2)
			wantCost(t, "the run's cost", s.Usage.CostUSD, 0.8)
			wantText(t, "the gaps", gaps(s), "max_cost_usd")
		})
	}
}

func TestNoRetryExceedsTheUsersCap(t *testing.T) {
	t.Parallel()
	cut := scripted.Reply{Content: "Well", Finish: "length"}
	for name, config := range map[string]string{
		"of a model": "models: {default: {max_output_tokens: 300}}",
		"of a rule":  "routing: {version: 1, rules: [{model: default, max_output_tokens: 300}]}",
	} {
		t.Run(name, func(t *testing.T) {
			r := setUp(t, rig.Options{Config: config + "\nlimits: {max_replans: 0}", Model: rig.Script{"llm": {cut}}.Model()})
			wantText(t, "the gaps", gaps(r.Apply(thinkOnce).End(workflows.Partial)), "max_output_tokens of 300")
			wantEqual(t, "the cap", r.WantRequests("llm", 1)[0].MaxTokens, 300)
		})
	}
	t.Run("so the call moves up", func(t *testing.T) {
		r := setUp(t, rig.Options{
			Config: "models: {default: {max_output_tokens: 300}, large: {name: large, base_url: MODEL_URL, max_output_tokens: 400}}\nrouting: {version: 1, escalate: [large]}",
			Model:  rig.Script{"llm": {cut, rig.Say("Done.")}}.Model(),
		})
		r.Apply(thinkOnce).End(workflows.Completed)
		second := r.WantRequests("llm", 2)[1]
		wantEqual(t, "the second call", fmt.Sprint(second.Model, " ", second.MaxTokens), "large 400")
	})
}

func TestAnUnknownModelThatRanOutWhileReasoningGetsRoomToReason(t *testing.T) {
	r := setUp(t, rig.Options{Model: rig.Script{"llm": {{Content: "<think>Let me see", Finish: "length"}, rig.Say("Done.")}}.Model()})
	r.Apply(thinkOnce).End(workflows.Completed)
	asked := r.WantRequests("llm", 2)
	wantEqual(t, "the room", fmt.Sprint(asked[0].MaxTokens, asked[1].MaxTokens), "4096 16384")
}

// Each provider is scripted to refuse a turn in the words that its users report.
func TestAnAgentStepOnProvidersThatRefuseThePlainRequest(t *testing.T) {
	t.Parallel()
	const (
		toolsRefused = `{"error": {"param": "reasoning_effort", "message": "Function tools with reasoning_effort are not supported for m in /v1/chat/completions."}}`
		call         = `"tool_calls": [{"id": "c1", "function": {"name": "look", "arguments": "{}"}}]`
		answer       = `{"choices": [{"finish_reason": "stop", "message": {"content": "Seven."}}]}`
	)
	for name, provider := range map[string]func(has func(string) bool) string{
		"tools only without reasoning": func(has func(string) bool) string {
			switch {
			case !has(`"reasoning_effort":"none"`):
				return toolsRefused
			case has(`"role":"tool"`):
				return answer
			}
			return `{"choices": [{"finish_reason": "tool_calls", "message": {` + call + `}}]}`
		},
		"tools only over the Responses API": func(has func(string) bool) string {
			switch {
			case has(`"reasoning_effort":"none"`):
				return `{"error": {"message": "Unsupported value: 'reasoning_effort' does not support 'none' with this model."}}`
			case !has("/v1/responses"):
				return toolsRefused
			case has("function_call_output") && has("c2VhbGVk"):
				return `{"status": "completed", "output": [{"type": "message", "content": [{"type": "output_text", "text": "Seven."}]}]}`
			case has("function_call_output"):
				return `{"error": {"message": "A function_call was provided without its required reasoning item."}}`
			}
			return `{"status": "completed", "output": [{"type": "reasoning", "encrypted_content": "c2VhbGVk"}, {"type": "function_call", "call_id": "c1", "name": "look", "arguments": "{}"}]}`
		},
		"signed reasoning must come back": func(has func(string) bool) string {
			switch {
			case has(`"role":"tool"`) && has("c2lnbmVk"):
				return answer
			case has(`"role":"tool"`):
				return `{"error": {"message": "Function call is missing a thought_signature."}}`
			}
			return `{"choices": [{"finish_reason": "tool_calls", "message": {"reasoning_details": [{"type": "reasoning.encrypted", "data": "c2lnbmVk"}], ` + call + `}}]}`
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				body, _ := io.ReadAll(request.Body)
				reply := provider(func(text string) bool { return strings.Contains(request.URL.Path+string(body), text) })
				if strings.HasPrefix(reply, `{"error"`) {
					w.WriteHeader(http.StatusBadRequest)
				}
				_, _ = io.WriteString(w, reply)
			}))
			t.Cleanup(server.Close)
			r := setUp(t, rig.Options{Tools: rig.Tools{"look": rig.Read(`{"n": 7}`)}, Config: "models: {default: {name: m, base_url: " + server.URL + "/v1}}"})
			s := r.Apply(`{steps: [{id: a, tool: agent, args: {task: Count., tools: [look]}}], answer: "${a.text}"}`).End(workflows.Completed)
			wantEqual(t, "the answer", s.Answer, "Seven.")
			r.WantCalls("look", 1)
		})
	}
}
