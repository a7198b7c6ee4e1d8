package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/run/wire"
)

const recordings = "../../../shared/data/provider-replies/replies.jsonl"

type recording struct {
	ID, Provider, Body string
	Status             int
	Headers            map[string]string
	Stream             bool
	Tags               []string
}

func (r recording) tagged(tags ...string) bool {
	return slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(r.Tags, tag) })
}

// outcome follows from the recording's tags and status alone.
func (r recording) outcome() wire.ModelOutcome {
	switch {
	case r.tagged("finish_length"):
		return wire.ModelCutOff
	case r.tagged("context_length"):
		return wire.ModelOverflow
	case r.tagged("rate_limit"):
		return wire.ModelDown
	case r.tagged("refusal", "finish_content_filter"), strings.Contains(r.Body, "tool_use_failed"):
		return wire.ModelInvalid
	case r.Status != 200:
		return wire.ModelBlocked
	}
	return wire.ModelOK
}

// dig and expected read a body as untyped JSON, sharing no code with the client.
func dig[T any](value any, path ...string) T {
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	found, _ := value.(T)
	return found
}

func (r recording) expected(t *testing.T) (text string, calls []wire.ToolCall, usage Usage) {
	events, key := []string{r.Body}, "message"
	if r.Stream {
		events, key = nil, "delta"
		for _, match := range regexp.MustCompile(`(?m)^data: ?(\{.*)`).FindAllStringSubmatch(r.Body, -1) {
			events = append(events, match[1])
		}
	}
	for _, event := range events {
		var body any
		if err := json.Unmarshal([]byte(event), &body); err != nil {
			t.Fatal(err)
		}
		for _, u := range []any{dig[any](body, "x_groq", "usage"), dig[any](body, "usage")} {
			if input := int(dig[float64](u, "prompt_tokens")); input > 0 {
				usage = Usage{
					Input: input, Output: int(dig[float64](u, "total_tokens")) - input, Known: true,
					CacheRead:  int(dig[float64](u, "prompt_tokens_details", "cached_tokens") + dig[float64](u, "num_cached_tokens")),
					CacheWrite: int(dig[float64](u, "prompt_tokens_details", "cache_write_tokens")),
					CostUSD:    dig[float64](u, "cost") + dig[float64](u, "cost", "total_cost"),
				}
				// Grok on Azure counts cached tokens apart from the prompt's.
				if usage.CacheRead > input {
					usage.Input += usage.CacheRead
				}
			}
		}
		for _, choice := range dig[[]any](body, "choices") {
			if dig[float64](choice, "index") != 0 {
				continue
			}
			text += dig[string](choice, key, "content")
			for _, part := range dig[[]any](choice, key, "content") {
				text += dig[string](part, "text")
			}
			if name := dig[string](choice, key, "function_call", "name"); name != "" {
				calls = append(calls, wire.ToolCall{Name: name, Arguments: dig[string](choice, key, "function_call", "arguments")})
			}
			for _, use := range dig[[]any](choice, key, "tool_calls") {
				if name := dig[string](use, "function", "name"); name != "" {
					calls = append(calls, wire.ToolCall{ID: dig[string](use, "id"), Name: name})
				}
				calls[len(calls)-1].Arguments += dig[string](use, "function", "arguments")
			}
		}
	}
	if r.tagged("think_tags") {
		_, text, _ = strings.Cut(text, "</think>")
	}
	return strings.TrimSpace(text), calls, usage
}

func TestRecordedReplies(t *testing.T) {
	data, err := os.ReadFile(recordings)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the recorded provider replies are not at " + recordings)
	}
	if err != nil || len(data) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	tally := map[wire.ModelOutcome]int{}
	for line := range bytes.Lines(data) {
		var rec recording
		if err := json.Unmarshal(line, &rec); err != nil {
			t.Fatal(err)
		}
		t.Run(rec.ID+" "+rec.Provider, func(t *testing.T) {
			r := newRig(t, Endpoint{Stream: rec.Stream, APIKey: "test-key"}, always(answer{rec.Status, rec.Body, rec.Headers}))
			if rec.Status != 200 {
				tally[rec.outcome()]++
				checkRecordedRefusal(t, rec, r.fails(plain(), rec.outcome()))
				equal(t, len(r.requests()), 1)
				return
			}
			text, calls, usage := rec.expected(t)
			equal(t, usage.Known, rec.tagged("usage"))
			want := rec.outcome()
			if want == wire.ModelOK && text == "" && len(calls) == 0 {
				want = wire.ModelInvalid
			}
			if tally[want]++; want != wire.ModelOK {
				equal(t, r.fails(plain(), want).Usage, usage)
				return
			}
			reply := r.ok(plain())
			equal(t, reply.Usage, usage)
			checkRecordedMessage(t, rec, reply.Message, text, calls)
		})
	}
	t.Log(tally)
}

func checkRecordedRefusal(t *testing.T, rec recording, failure *Error) {
	equal(t, failure.Usage, Usage{Known: !rec.tagged("tool_use_failed")})
	if rec.tagged("auth") {
		holds(t, failure.Message, "refused the API key")
	}
	if rec.Status == 404 {
		holds(t, failure.Message, "no model named small")
	}
	if seconds := rec.Headers["retry-after"]; seconds != "" {
		want, _ := time.ParseDuration(seconds + "s")
		equal(t, failure.RetryAfter, want)
	}
	window := 0
	if _, rest, found := strings.Cut(rec.Body, "context length is "); found {
		_ = json.Unmarshal([]byte(strings.Fields(rest)[0]), &window)
	}
	equal(t, failure.Window, window)
}

func checkRecordedMessage(t *testing.T, rec recording, got wire.Message, text string, calls []wire.ToolCall) {
	equal(t, strings.TrimSpace(got.Content), text)
	if len(got.ToolCalls) != len(calls) || (rec.tagged("tool_calls") && len(calls) == 0) {
		t.Fatalf("got calls %v, want %v", got.ToolCalls, calls)
	}
	for i, want := range calls {
		use := got.ToolCalls[i]
		if want.Arguments == "" {
			want.Arguments = "{}"
		}
		equal(t, []string{use.Name, use.Arguments}, []string{want.Name, want.Arguments})
		if use.ID == "" || (want.ID != "" && use.ID != want.ID) {
			t.Errorf("call %d has id %q, recorded as %q", i, use.ID, want.ID)
		}
		equal(t, use.Extra != nil, i == 0 && strings.Contains(rec.Body, "thought_signature"))
	}
	if len(calls) > 0 && strings.Contains(rec.Body, `"reasoning.text"`) {
		var blocks []struct{ Text, Signature string }
		_ = json.Unmarshal(got.ReasoningDetails, &blocks)
		equal(t, blocks, []struct{ Text, Signature string }{{got.Reasoning, "REDACTED"}})
	}
	if regexp.MustCompile(`"reasoning(_content)?": ?"[^"]`).MatchString(rec.Body) || rec.tagged("think_tags", "content_array") {
		equal(t, got.Reasoning != "", true)
	}
}
