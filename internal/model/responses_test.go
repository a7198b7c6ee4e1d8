package model

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
)

var (
	noToolsWhileReasoning = answer{status: 400, body: `{"error":{"message":"Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. ` +
		`To use function tools, use /v1/responses or set reasoning_effort to 'none'.","type":"invalid_request_error","param":"reasoning_effort","code":null}}`}
	noEffortNone = answer{status: 400, body: `{"error":{"message":"Unsupported value: 'reasoning_effort' does not support 'none' with this model. ` +
		`Supported values are: 'low', 'medium', 'high', and 'xhigh'.","type":"invalid_request_error","param":"reasoning_effort","code":"unsupported_value"}}`}
)

func TestToolsAreOfferedWithoutReasoningOnceThatIsRefused(t *testing.T) {
	// go-openai itself refuses for gpt-6-sol, so the server sees one request less.
	for name, requests := range map[string]int{"gpt-5.6-luna": 3, "gpt-5.4-mini": 3, "my-deployment": 3, "gpt-6-sol": 2} {
		r := newRig(t, Endpoint{Name: name, ReasoningEffort: "high"}, func(s sent) answer {
			if s.has(`"tools"`) && !s.has(`"reasoning_effort":"none"`) {
				return noToolsWhileReasoning
			}
			return fine
		})
		equal(t, r.ok(withTools("look")).Usage, billed)
		r.ok(withTools("look"))
		equal(t, len(r.requests()), requests)
		r.ok(plain())
		holds(t, r.last().body, `"reasoning_effort":"high"`)
	}
}

// alwaysReasoning is a model that calls tools only over the Responses API.
func alwaysReasoning(respond func(sent) answer) func(sent) answer {
	return func(s sent) answer {
		switch {
		case strings.HasSuffix(s.URL.Path, "/responses"):
			return respond(s)
		case s.has(`"reasoning_effort":"none"`):
			return noEffortNone
		case s.has(`"tools"`):
			return noToolsWhileReasoning
		}
		return fine
	}
}

const (
	responseUsage = `"usage":{"input_tokens":70,"output_tokens":30,"total_tokens":100,"input_tokens_details":{"cached_tokens":40,"cache_write_tokens":20}}`
	callItems     = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"c2VjcmV0"},` +
		`{"id":"fc_1","type":"function_call","call_id":"call_1","name":"files_read","arguments":"{\"path\":\"a\"}"}`
)

func TestAModelThatAlwaysReasonsCallsToolsOverTheResponsesAPI(t *testing.T) {
	for _, e := range []Endpoint{{Name: "gpt-6.2-sol"}, {Name: "gpt-6-astra"}, {Name: "my-deployment", Stream: true}} {
		e.ReasoningEffort, e.MaxOutputTokens, e.APIKey = "high", 900, "key"
		r := newRig(t, e, alwaysReasoning(func(s sent) answer {
			output := callItems
			if s.has("function_call_output") {
				output = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"It is empty."}]}`
			}
			whole := `{"status":"completed","error":null,"output":[` + output + `],` + responseUsage + `}`
			if s.has(`"stream":true`) {
				return streams(`{"type":"response.created","response":{"status":"in_progress"}}`, `{"type":"response.completed","response":`+whole+`}`)
			}
			return answer{status: 200, body: whole}
		}))
		p := withTools("files_read")
		first := r.ok(p)
		equal(t, first.Usage, Usage{Input: 70, Output: 30, CacheRead: 40, CacheWrite: 20, Known: true})
		equal(t, first.Message.ToolCalls, []wire.ToolCall{{ID: "call_1", Name: "files_read", Arguments: `{"path":"a"}`}})
		holds(t, r.last().body, `"max_output_tokens":900`, `"store":false`, `"reasoning":{"effort":"high"}`, `"strict":false`, `"name":"files_read"`, "reasoning.encrypted_content")
		equal(t, r.last().has(`"stream":true`), e.Stream)
		equal(t, r.last().Header.Get("Authorization"), "Bearer key")

		before := len(r.requests())
		equal(t, r.ok(after(t, first.Message)).Message.Content, "It is empty.")
		equal(t, len(r.requests()), before+1)
		holds(t, r.last().body, callItems+`,{"type":"function_call_output","call_id":"call_1","output":"(empty)"}`)

		// A turn of another model, as after an escalation, has no items of its own.
		r.ok(after(t, looked("")))
		holds(t, r.last().body, `{"type":"function_call","call_id":"a","name":"look","arguments":"{}"}`)
		r.ok(plain())
		equal(t, r.last().URL.Path, "/chat/completions")
	}
}

func TestFailuresOfTheResponsesAPI(t *testing.T) {
	ok := func(body string) answer { return answer{status: 200, body: body} }
	for _, c := range []struct {
		reply answer
		want  wire.ModelOutcome
		known bool
	}{
		{refuses(404, "Not found"), wire.ModelNoTools, true},
		{refuses(429, "Slow down"), wire.ModelDown, true},
		{refuses(400, "Your input exceeds the context window of this model."), wire.ModelOverflow, true},
		{ok(`{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[` + callItems + `],` + responseUsage + `}`), wire.ModelCutOff, true},
		{ok(`{"status":"failed","error":{"code":"server_error","message":"Sorry"},"output":[]}`), wire.ModelDown, false},
		{ok(`{"status":"completed","output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}],` + responseUsage + `}`), wire.ModelInvalid, true},
		{ok(`{"status":"completed","output":[`), wire.ModelDown, false},
		{streams(`{"type":"response.output_text.delta","delta":"It"}`), wire.ModelDown, false},
		{streams(`{"type":"error","code":"insufficient_quota","message":"No credit"}`), wire.ModelBlocked, false},
	} {
		r := newRig(t, Endpoint{Name: "gpt-6.2-sol"}, alwaysReasoning(always(c.reply)))
		equal(t, r.fails(withTools("look"), c.want).Usage.Known, c.known)
	}
}
