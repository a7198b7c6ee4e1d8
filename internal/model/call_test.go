package model

import (
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planward/planward/internal/model/catalogue"
	"github.com/planward/planward/internal/run/wire"
)

func TestTemperatureZeroIsSent(t *testing.T) {
	r := newRig(t, Endpoint{Temperature: new(0.0)}, always(fine))
	r.ok(plain())
	holds(t, r.last().body, `"temperature":0`)
	r = newRig(t, Endpoint{}, always(fine))
	r.ok(plain())
	lacks(t, r.last().body, "temperature")
}

func TestExtraBodyAndHeadersAreSent(t *testing.T) {
	r := newRig(t, Endpoint{
		ExtraBody: map[string]json.RawMessage{"seed": json.RawMessage("9007199254740993")},
		Headers:   map[string]string{"X-Team": "ops"},
	}, always(fine))
	run := " café\r\nX-Other: 100% "
	if _, err := r.Complete(t.Context(), Request{Run: run, Task: "plan", Prompt: plain(), MaxTokens: 55}); err != nil {
		t.Fatal(err)
	}
	s := r.last()
	holds(t, s.body, `"seed":9007199254740993`, `"max_tokens":55`)
	decoded, _ := url.PathUnescape(s.Header.Get("X-Planward-Run"))
	equal(t, []string{decoded, s.Header.Get("X-Planward-Task"), s.Header.Get("X-Team"), s.Header.Get("X-Other")}, []string{run, "plan", "ops", ""})
}

func TestReasoningModelsGetTheirOwnFields(t *testing.T) {
	for _, name := range []string{"o1", "o3-mini", "o4-mini", "gpt-5.1", "gpt-6-astra", "gpt-7"} {
		r := newRig(t, Endpoint{Name: name, Temperature: new(0.2)}, always(fine))
		r.ok(plain())
		holds(t, r.last().body, `"max_completion_tokens":16384`)
		lacks(t, r.last().body, `"max_tokens"`, "temperature")
	}
	r := newRig(t, Endpoint{Name: "gpt-6-astra", ReasoningEffort: "none"}, always(fine))
	equal(t, r.fails(plain(), wire.ModelBlocked).Usage, unbilled)
	equal(t, len(r.requests()), 0)
}

func TestRefusedFieldsAreRewordedOnceAndRemembered(t *testing.T) {
	system := plain()
	system.Messages = slices.Insert(system.Messages, 0, wire.Message{Role: "system", Content: "Be brief."})
	signed := looked("")
	signed.ToolCalls[0].Extra = json.RawMessage(`{"a":1}`)
	for _, c := range []struct {
		endpoint      Endpoint
		prompt        wire.Prompt
		refused, want string
		refusal       answer
	}{
		{Endpoint{}, plain(), `"max_tokens"`, `"max_completion_tokens":4096`,
			refuses(400, "Unsupported parameter: 'max_tokens' is not supported with this model.")},
		{Endpoint{Name: "o3-alias"}, plain(), "max_completion_tokens", `"max_tokens":16384`, answer{status: 422,
			body: `{"message":{"detail":[{"type":"extra_forbidden","loc":["body","max_completion_tokens"],"msg":"Extra inputs are not permitted"}]}}`}},
		{Endpoint{}, plain(), ":4096", `"max_tokens":2048`, refuses(400, "max_tokens is too large: 4096. This model supports at most 2048 completion tokens")},
		{Endpoint{Temperature: new(0.0)}, withSchema(looseSchema), "temperature", "json_schema", refuses(400, "'temperature' does not support 0")},
		{Endpoint{Stream: true}, plain(), "stream_options", `"stream":true`, refuses(422, "stream_options is unknown")},
		{Endpoint{}, system, `"system"`, `Be brief.\n\nWhere`, refuses(400, "'messages[0].role' does not support 'system' with this model.")},
		{Endpoint{}, after(t, looked("hm")), "reasoning_content", "tool_calls", refuses(400, "property 'reasoning_content' is unsupported")},
		{Endpoint{}, after(t, signed), "extra_content", "tool_calls", refuses(400, "property 'extra_content' is unsupported")},
	} {
		t.Run(c.refused, func(t *testing.T) {
			r := newRig(t, c.endpoint, unless(c.refused, c.refusal))
			equal(t, r.ok(c.prompt).Usage, billed)
			r.ok(c.prompt)
			equal(t, len(r.requests()), 3)
			holds(t, r.last().body, c.want)
		})
	}
}

func TestTheCapIsNotRenamedForItsValue(t *testing.T) {
	r := newRig(t, Endpoint{}, unless(`"max_tokens"`, refuses(400, "max_tokens is out of range")))
	_ = r.fails(plain(), wire.ModelBlocked)
}

func TestFormatFallsBackFromSchemaToObjectToPrompt(t *testing.T) {
	r := newRig(t, Endpoint{}, unless("json_schema", refuses(400, "This response_format type is unavailable now")))
	r.ok(withSchema(looseSchema))
	holds(t, r.last().body, `"json_object"`, "JSON", "zebra")

	r = newRig(t, Endpoint{}, unless("response_format", refuses(422, "no")))
	prompt := withSchema(looseSchema)
	r.ok(prompt)
	r.ok(prompt)
	equal(t, len(r.requests()), 4)
	equal(t, prompt, withSchema(looseSchema))
	var body wire.Prompt
	if err := json.Unmarshal([]byte(r.last().body), &body); err != nil {
		t.Fatal(err)
	}
	holds(t, body.Messages[0].Content, "JSON", looseSchema)
	if added := len(body.Messages[0].Content) - len(prompt.Messages[0].Content) - len(looseSchema); added > 200 {
		t.Errorf("the prompt grew by %d bytes beside the schema", added)
	}

	r = newRig(t, Endpoint{}, unless("json_schema", refuses(400, "no")))
	r.ok(withSchema(`{"type":"array"}`))
	lacks(t, r.last().body, "json_object")
}

func TestASchemaThatFailsWithA500IsSentAnotherWay(t *testing.T) {
	ollama := refuses(500, "failed to load model vocabulary required for format")
	r := newRig(t, Endpoint{}, unless("response_format", ollama))
	equal(t, r.ok(withSchema(looseSchema)).Usage, billed)
	holds(t, r.last().body, "zebra")
	r.ok(withSchema(looseSchema))
	equal(t, len(r.requests()), 4)

	r = newRig(t, Endpoint{}, unless("json_schema", refuses(500, `response_format type must be one of "text" or "json_object", but got: json_schema`)))
	r.ok(withSchema(looseSchema))
	holds(t, r.last().body, "json_object")

	r = newRig(t, Endpoint{StructuredOutput: "json_schema"}, always(ollama))
	failure := r.fails(withSchema(looseSchema), wire.ModelBlocked)
	equal(t, failure.Usage, unbilled)
	holds(t, failure.Message, "structured_output")

	// Any other 500 may have been billed, so it is left to the caller's retries.
	r = newRig(t, Endpoint{}, always(refuses(500, "out of memory")))
	equal(t, r.fails(withSchema(looseSchema), wire.ModelDown).Usage.Known, false)
	equal(t, len(r.requests()), 1)
}

func TestAModelThatIsSeenToReasonGetsMoreRoomUnlessTheUserSetACap(t *testing.T) {
	for _, reply := range []answer{
		says(`{"reasoning_content":"Hm"}`, "length"),
		says(`{"content":"<think>Hm</think>Yes"}`, "stop"),
		{status: 200, body: `{"choices":[{"message":{},"finish_reason":"length"}],"usage":{"prompt_tokens":7,"completion_tokens":9,"completion_tokens_details":{"reasoning_tokens":9}}}`},
	} {
		for limit, want := range map[int][2]int{0: {4096, 16384}, 500: {500, 500}} {
			r := newRig(t, Endpoint{MaxOutputTokens: limit}, always(reply))
			before := r.OutputTokens()
			_, _ = r.Complete(t.Context(), Request{Prompt: plain()})
			equal(t, [2]int{before, r.OutputTokens()}, want)
		}
	}
	r := newRig(t, Endpoint{}, always(says(`{"content":"<think>\n\n</think>Yes"}`, "stop")))
	r.ok(plain())
	equal(t, r.OutputTokens(), 4096)
}

func TestRoomThatWasOnlyGuessedIsLoweredWhenRefused(t *testing.T) {
	for _, message := range []string{"max_tokens is out of range", "This model's maximum context length is 8192 tokens. However, you requested more."} {
		r := newRig(t, Endpoint{}, func(s sent) answer {
			if s.has(`"max_tokens":4096`) {
				return fine
			}
			return refuses(400, message)
		})
		if _, err := r.Complete(t.Context(), Request{Prompt: plain(), MaxTokens: reasoningOutputTokens}); err != nil {
			t.Error(err)
		}
		equal(t, len(r.requests()), 3)
	}
}

func TestARetiredModelIsNamedAsSuch(t *testing.T) {
	listing := &catalogue.Listing{Model: catalogue.Model{Retires: "2020-12-11"}}
	r := newRig(t, Endpoint{Listing: listing}, always(refuses(404, "The model `small` does not exist or you do not have access to it.")))
	holds(t, r.fails(plain(), wire.ModelBlocked).Message, "retired on 2020-12-11")
}

func TestOneBadRequestDoesNotLoosenTheFormat(t *testing.T) {
	for refused, message := range map[string]string{`"odd":`: "Invalid schema for response_format", "odd": "something else"} {
		r := newRig(t, Endpoint{}, unless(refused, refuses(400, message)))
		_, _ = r.Complete(t.Context(), Request{Prompt: withSchema(`{"properties":{"odd":{}}}`)})
		r.ok(withSchema(looseSchema))
		holds(t, r.last().body, "json_schema")
	}
}

func TestAForcedFormatIsKept(t *testing.T) {
	r := newRig(t, Endpoint{StructuredOutput: "json_object"}, unless("json_object", refuses(400, "no")))
	_ = r.fails(withSchema(looseSchema), wire.ModelBlocked)
	equal(t, len(r.requests()), 1)
}

func TestNegotiationIsSafeInParallel(t *testing.T) {
	r := newRig(t, Endpoint{}, unless("json_schema", refuses(400, "no")))
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			if _, err := r.Complete(t.Context(), Request{Prompt: withSchema(looseSchema)}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	before := len(r.requests())
	r.ok(withSchema(looseSchema))
	equal(t, len(r.requests()), before+1)
	holds(t, r.last().body, "json_object")
}

func TestSchemasKeepTheirOrderAndAreStrictOnlyIfTheyCanBe(t *testing.T) {
	closed := func(property string) string {
		return `{"type":"object","properties":{"b":` + property + `,"a":{"type":"string"}},"required":["b","a"],"additionalProperties":false}`
	}
	for schema, strict := range map[string]bool{
		closed(`{"type":["string","null"],"enum":["x",null]}`):                                     true,
		closed(`{"type":"array","minItems":1,"items":{"anyOf":[` + closed(`{"$ref":"#"}`) + `]}}`): true,
		looseSchema:                                false,
		closed(`{"type":"object"}`):                false,
		closed(`{"type":"array"}`):                 false,
		closed(`{}`):                               false,
		closed(`{"oneOf":[]}`):                     false,
		`{"type":"string"}`:                        false,
		closed(`{"type":"string","format":"uri"}`): false,
		strings.Replace(closed(`{"type":"string"}`), `"b","a"`, `"b"`, 1): false,
	} {
		r := newRig(t, Endpoint{}, always(fine))
		p := withSchema(schema)
		p.Tools = []wire.ToolOffer{{Name: "look", Input: json.RawMessage(looseSchema)}}
		r.ok(p)
		holds(t, r.last().body, fmt.Sprintf(`"schema":%s,"strict":%t`, schema, strict), `{"name":"look","parameters":`+looseSchema+`}`)
	}
}

func TestThoughtSignaturesGoBackOnTheirCall(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	for _, message := range []string{
		`{"tool_calls":[{"id":"a","function":{"name":"look"},` + extra + `},{"id":"b","function":{"name":"look"}}]}`,
		`{"tool_calls":[{"id":"a","function":{"name":"look"}},{"id":"b","function":{"name":"look"}}],` + extra + `}`,
	} {
		r := newRig(t, Endpoint{}, always(says(message, "tool_calls")))
		r.ok(after(t, r.ok(withTools("look")).Message))
		holds(t, r.last().body, extra+`,"function":{"name":"look","arguments":"{}"},"id":"a"`)
		equal(t, strings.Count(r.last().body, extra), 1)
	}
}

func TestReasoningGoesBackOnToolTurns(t *testing.T) {
	r := newRig(t, Endpoint{}, always(says(`{"reasoning_content":"hm","tool_calls":[{"id":"a","function":{"name":"look"}}]}`, "tool_calls")))
	r.ok(after(t, r.ok(withTools("look")).Message))
	holds(t, r.last().body, `"reasoning_content":"hm"`)

	for name, requests := range map[string]int{"deepseek-v4-pro": 1, "alias": 2} {
		r = newRig(t, Endpoint{Name: name}, func(s sent) answer {
			if s.has(`"reasoning_content":""`) {
				return fine
			}
			return refuses(400, "Missing reasoning_content field in the assistant message")
		})
		r.ok(after(t, looked("")))
		equal(t, len(r.requests()), requests)
	}
}

func TestEmptyContentAndArgumentsAreFilledIn(t *testing.T) {
	r := newRig(t, Endpoint{}, always(fine))
	r.ok(after(t, looked("")))
	holds(t, r.last().body, `{"content":"(empty)","role":"tool"`, `"arguments":"{}"`)
}

func TestAzureKeepsTheDeploymentName(t *testing.T) {
	r := newRig(t, Endpoint{Name: "my-3.5:x", APIKey: "key", APIVersion: "2024-10-21"}, always(fine))
	r.ok(plain())
	equal(t, r.last().URL.String(), "/openai/deployments/my-3.5:x/chat/completions?api-version=2024-10-21")
	equal(t, r.last().Header.Get("api-key"), "key")
}

func TestAnthropicGetsItsKey(t *testing.T) {
	r := newRig(t, Endpoint{Name: "claude-sonnet-5", BaseURL: "/v1/", APIKey: "key\n"}, always(fine))
	r.ok(plain())
	equal(t, r.last().URL.Path, "/v1/chat/completions")
	equal(t, r.last().Header.Get("Authorization"), "Bearer key")
}

func TestToolNamesMapBothWaysWithoutCollisions(t *testing.T) {
	long := strings.Repeat("x", 127)
	names := []string{"files.read", "files_read", "files/read", long + "a", long + "b", "größe"}
	valid := regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	r := newRig(t, Endpoint{}, func(s sent) answer {
		var body struct {
			Tools []struct{ Function struct{ Name string } }
		}
		_ = json.Unmarshal([]byte(s.body), &body)
		var calls []string
		for _, tool := range body.Tools {
			if !valid.MatchString(tool.Function.Name) {
				return refuses(400, "bad name "+tool.Function.Name)
			}
			calls = append(calls, fmt.Sprintf(`{"function":{"name":%q}}`, tool.Function.Name))
		}
		return says(`{"tool_calls":[`+strings.Join(calls, ",")+`]}`, "tool_calls")
	})
	p := withTools(names...)
	for range 2 {
		var got []string
		message := r.ok(p).Message
		for _, use := range message.ToolCalls {
			got = append(got, use.Name)
		}
		equal(t, got, names)
		lacks(t, r.last().body, "files.read", long)
		p.Messages = append(p.Messages, message)
	}
}
