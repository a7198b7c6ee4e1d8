package model

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planward/planward/internal/config/secret"
	"github.com/planward/planward/internal/run/wire"
)

func TestFailuresAreClassifiedInOneAttempt(t *testing.T) {
	raw := func(status int, body string) answer { return answer{status: status, body: body} }
	unknown := Usage{}
	for name, c := range map[string]struct {
		answer answer
		want   wire.ModelOutcome
		usage  Usage
		text   string
	}{
		"quota by type":      {raw(429, `{"error":{"type":"insufficient_quota","code":null}}`), wire.ModelBlocked, unbilled, "add credit"},
		"quota by code":      {raw(429, `{"error":{"code":"credit_balance_exhausted"}}`), wire.ModelBlocked, unbilled, "no quota"},
		"quota in a 400":     {refuses(400, "Your credit balance is too low"), wire.ModelBlocked, unbilled, "no quota"},
		"rate, not overflow": {refuses(429, "maximum number of tokens per minute"), wire.ModelDown, unbilled, "rate limited"},
		"error in a list":    {raw(400, `[{"error":{"code":400,"message":"API key not valid"}}]`), wire.ModelBlocked, unbilled, "api_key"},
		"no model":           {refuses(404, `model "small" not found`), wire.ModelBlocked, unbilled, "no model named small"},
		"wrong path":         {raw(404, "404 page not found"), wire.ModelBlocked, unbilled, "base_url"},
		"web page":           {raw(200, "<!doctype html><p>hi"), wire.ModelBlocked, unbilled, "base_url"},
		"plain text":         {raw(200, "Ollama is running"), wire.ModelBlocked, unknown, "base_url"},
		"other 4xx":          {refuses(418, "teapot"), wire.ModelBlocked, unbilled, "teapot"},
		"gateway page":       {raw(502, "<html>Bad Gateway</html>"), wire.ModelDown, unknown, "502"},
		"request time-out":   {raw(408, ""), wire.ModelDown, unknown, "408"},
		"error in a 200":     {raw(200, `{"error":{"code":502,"message":"upstream fell"}}`), wire.ModelDown, unknown, "upstream fell"},
		"refusal in a 200":   {raw(200, `{"error":{"code":400,"message":"bad"}}`), wire.ModelBlocked, unknown, "bad"},
		"error in a choice":  {raw(200, `{"choices":[{"message":{"content":"ha"},"error":{"message":"fell"}}]}`), wire.ModelDown, unknown, "fell"},
		"no choices":         {raw(200, `{"choices":[],`+counts+`}`), wire.ModelDown, billed, "no choices"},
		"half a body":        {raw(200, fine.body[:40]), wire.ModelDown, unknown, "broke off"},
		"no body":            {raw(200, ""), wire.ModelDown, unknown, "broke off"},
		"all on reasoning":   {says(`{"content":"","reasoning":"hm"}`, "length"), wire.ModelCutOff, billed, "max_output_tokens"},
		"cut but parses":     {says(`{"content":"{}"}`, "length"), wire.ModelCutOff, billed, "4096"},
		"only thought":       {says(`{"content":"<think>hm"}`, "stop"), wire.ModelInvalid, billed, "empty"},
		"filtered prompt":    {raw(400, `{"error":{"code":"content_filter"}}`), wire.ModelInvalid, unbilled, "filter"},
		"no tools":           {refuses(400, "small does not support tools"), wire.ModelNoTools, unbilled, "cannot call tools"},
		"no tools in a 500":  {refuses(500, "tools param requires --jinja flag"), wire.ModelNoTools, unknown, "--jinja"},
		"too large":          {says(`{"content":"`+strings.Repeat("x", maxReplyBytes)+`"}`, "stop"), wire.ModelInvalid, unknown, "8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Endpoint{}, always(c.answer))
			p := withTools("look")
			p.Schema = []byte(looseSchema)
			failure := r.fails(p, c.want)
			equal(t, failure.Usage, c.usage)
			holds(t, failure.Message, c.text)
			equal(t, len(r.requests()), 1)
		})
	}
}

func TestOverflowIsKnownInEveryWording(t *testing.T) {
	for message, window := range map[string]int{
		"This model's maximum context length is 128,000 tokens. However, you requested 130000":   128000,
		"request (9000 tokens) exceeds the available context size (4096 tokens)":                 4096,
		"the request exceeds the available context size, try increasing it":                      0,
		"The input token count (1200293) exceeds the maximum number of tokens allowed (1048576)": 1048576,
		"prompt is too long: 210000 tokens > 200000 maximum":                                     200000,
	} {
		r := newRig(t, Endpoint{}, always(refuses(400, message)))
		equal(t, r.fails(withSchema(looseSchema), wire.ModelOverflow).Window, window)
		equal(t, len(r.requests()), 1)
	}
}

func TestRetryAfterIsRead(t *testing.T) {
	for _, c := range []struct {
		header map[string]string
		body   string
		want   time.Duration
	}{
		{map[string]string{"Retry-After": "7"}, "", 7 * time.Second},
		{map[string]string{"Retry-After": "1", "Retry-After-Ms": "250"}, "", 250 * time.Millisecond},
		{map[string]string{"Retry-After": "Fri, 01 Jan 2999 00:00:00 GMT"}, "", time.Hour},
		{map[string]string{"Retry-After": "1e300"}, "", time.Hour},
		{map[string]string{"Retry-After": "NaN"}, "", 0},
		{nil, `[{"error":{"message":"You exceeded your current quota","details":[{"retryDelay": "12s"}]}}]`, 12 * time.Second},
	} {
		for _, stream := range []bool{false, true} {
			r := newRig(t, Endpoint{Stream: stream}, always(answer{429, c.body, c.header}))
			equal(t, r.fails(plain(), wire.ModelDown).RetryAfter, c.want)
		}
	}
}

func TestEveryCallHasADeadline(t *testing.T) {
	r := newRig(t, Endpoint{Timeout: 1e8}, func(s sent) answer {
		<-s.Context().Done()
		return fine
	})
	_ = r.fails(plain(), wire.ModelDown)
}

func TestAnAbandonedCallMayHaveBeenBilled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, Endpoint{}, func(s sent) answer {
		cancel()
		<-s.Context().Done()
		return fine
	})
	_, err := r.Complete(ctx, Request{Prompt: plain()})
	equal(t, outcome(t, err, wire.ModelDown).Usage, Usage{})
}

func TestConnectionFaults(t *testing.T) {
	call := func(address string, want wire.ModelOutcome, usage Usage, text string) {
		t.Helper()
		_, err := NewClient(Endpoint{BaseURL: address + "/token-in-path", Name: "small"}).Complete(t.Context(), Request{Prompt: plain()})
		failure := outcome(t, err, want)
		equal(t, failure.Usage, usage)
		holds(t, failure.Message, text)
		lacks(t, failure.Message, "token-in-path")
	}
	abort := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(abort)
	call(server.URL, wire.ModelDown, Usage{}, "cut")
	call(strings.Replace(server.URL, "http", "https", 1), wire.ModelBlocked, unbilled, "scheme")
	server.Close()
	call(server.URL, wire.ModelDown, unbilled, "cannot reach")

	secure := httptest.NewUnstartedServer(abort)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	call(secure.URL, wire.ModelBlocked, unbilled, "certificate")
}

func TestStreamsMustEndProperly(t *testing.T) {
	const (
		text  = `{"choices":[{"delta":{"content":"hel"}}]}`
		stop  = `{"choices":[{"delta":{"content":"lo"},"finish_reason":"stop"}]}`
		usage = `{"choices":[],` + counts + `}`
	)
	whole := streams(text, stop, usage, "[DONE]")
	whole.body = strings.Repeat(": working\r\n\r\n", 500) + strings.ReplaceAll(whole.body, "\n", "\r\n")
	r := newRig(t, Endpoint{Stream: true}, always(whole))
	equal(t, r.ok(plain()), Reply{wire.Message{Role: "assistant", Content: "hello"}, billed})
	holds(t, r.last().body, `"include_usage":true`)

	equal(t, newRig(t, Endpoint{Stream: true}, always(streams(text, stop))).ok(plain()).Usage, Usage{})
	for _, cut := range []answer{streams(text), streams(text, "[DONE]"), streams(text, usage), streams(text, text[:20], stop, usage, "[DONE]")} {
		equal(t, newRig(t, Endpoint{Stream: true}, always(cut)).fails(plain(), wire.ModelDown).Usage, Usage{})
	}
}

func TestStreamedCallsThatShareAnIndexStayApart(t *testing.T) {
	piece := func(call string) string { return `{"choices":[{"delta":{"tool_calls":[` + call + `]}}]}` }
	r := newRig(t, Endpoint{Stream: true}, always(streams(
		piece(`{"id":"a","function":{"name":"look","arguments":"{\"n\":"}}`), piece(`{"function":{"arguments":"1}"}}`),
		piece(`{"id":"b","function":{"name":"look","arguments":"{}"}}`), `{"choices":[{"finish_reason":"stop"}]}`)))
	equal(t, r.ok(withTools("look")).Message.ToolCalls, []wire.ToolCall{{ID: "a", Name: "look", Arguments: `{"n":1}`}, {ID: "b", Name: "look", Arguments: "{}"}})
}

func TestArgumentsAreAlwaysText(t *testing.T) {
	for given, want := range map[string]string{
		`{"id":9007199254740993}`: `{"id":9007199254740993}`, `""`: "{}", `null`: "{}", `"{oops"`: "{oops",
	} {
		r := newRig(t, Endpoint{}, always(says(`{"tool_calls":[{"id":"a","function":{"name":"look","arguments":`+given+`}}]}`, "tool_calls")))
		equal(t, r.ok(withTools("look")).Message.ToolCalls[0].Arguments, want)
	}
}

func TestCallIDsAreUniqueInAChat(t *testing.T) {
	const use = `{"id":"ID","function":{"name":"look"}}`
	calls := strings.ReplaceAll(use+","+use, "ID", "") + "," + strings.ReplaceAll(use, "ID", "a")
	r := newRig(t, Endpoint{}, always(says(`{"tool_calls":[`+calls+`]}`, "tool_calls")))
	ids := map[string]bool{"": true, "a": true}
	for _, use := range r.ok(after(t, looked(""))).Message.ToolCalls {
		ids[use.ID] = true
	}
	equal(t, len(ids), 5)
}

func TestImpossibleUsageIsUnknown(t *testing.T) {
	for _, usage := range []string{`null`, `{"prompt_tokens":0,"completion_tokens":0}`, `{"prompt_tokens":5}`, `{"prompt_tokens":5,"completion_tokens":-9}`} {
		a := answer{status: 200, body: strings.Replace(fine.body, counts, `"usage":`+usage, 1)}
		equal(t, newRig(t, Endpoint{}, always(a)).ok(plain()).Usage, Usage{})
	}
}

func TestJSONIsFoundAfterThinking(t *testing.T) {
	r := newRig(t, Endpoint{}, always(says("{\"content\":\"<think>{no}</think>\\n```json\\n{\\\"a\\\":\\\"</think>\\\"}\\n```\"}", "stop")))
	message := r.ok(withSchema(looseSchema)).Message
	found, _ := ExtractJSON(message.Content)
	equal(t, []string{message.Reasoning, string(found)}, []string{"{no}", `{"a":"</think>"}`})
}

func TestEchoedSecretsAreRemoved(t *testing.T) {
	const key = "sk-SECRET/0123456789+abc"
	e := Endpoint{APIKey: key, Headers: map[string]string{"X-Gateway": "Token HIDDEN-value", "X-Pin": "42"}}
	echoed := key + ` sk-SECRET\/0123456789+abc sk-SECRET%2F0123456789%2Babc sk-SECRET%2f0123456789&#43;abc HIDDEN-value pin=42`
	for _, a := range []answer{
		refuses(401, echoed), refuses(400, strings.Repeat("x", maxQuoteRunes-10)+key), {status: 500, body: "\x1b[2J" + echoed},
		{status: 200, body: echoed}, refuses(200, echoed), says(`{"refusal":"`+key+`"}`, "stop"),
	} {
		_, err := newRig(t, e, always(a)).Complete(t.Context(), Request{Prompt: plain()})
		holds(t, err.Error(), secret.Mask)
		lacks(t, err.Error(), "SECRET", "HIDDEN", "=42", "\x1b")
	}
	equal(t, newRig(t, e, always(says(`{"content":"`+key+`"}`, "stop"))).ok(plain()).Message.Content, secret.Mask)
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	for _, status := range []int{301, 302, 307, 308} {
		r := newRig(t, Endpoint{APIKey: "key"}, always(answer{status: status, header: map[string]string{"Location": other.URL}}))
		holds(t, r.fails(plain(), wire.ModelBlocked).Message, "base_url")
	}
	equal(t, reached.Load(), false)
}
