package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planward/planward/internal/run/wire"
)

const (
	counts      = `"usage":{"prompt_tokens":7,"completion_tokens":3,"total_tokens":10}`
	looseSchema = `{"type":"object","properties":{"zebra":{"type":"string"},"apple":{"type":"object"}}}`
)

var (
	billed = Usage{Input: 7, Output: 3, Known: true}
	fine   = says(`{"content":"hello"}`, "stop")
)

// A sent is a request as the server saw it.
type sent struct {
	*http.Request
	body string
}

func (s sent) has(text string) bool { return strings.Contains(s.body, text) }

type answer struct {
	status int
	body   string
	header map[string]string
}

func says(message, finish string) answer {
	return answer{status: 200, body: fmt.Sprintf(`{"choices":[{"message":%s,"finish_reason":%q}],%s}`, message, finish, counts)}
}

func refuses(status int, message string) answer {
	return answer{status: status, body: fmt.Sprintf(`{"error":{"message":%q}}`, message)}
}

func streams(events ...string) answer {
	return answer{status: 200, body: "data: " + strings.Join(events, "\n\ndata: ") + "\n\n"}
}

func always(a answer) func(sent) answer { return func(sent) answer { return a } }

// unless refuses the requests that hold some text.
func unless(text string, refusal answer) func(sent) answer {
	return func(s sent) answer {
		if s.has(text) {
			return refusal
		}
		return fine
	}
}

// A rig is a client and the server that it calls.
type rig struct {
	*Client
	t    *testing.T
	lock sync.Mutex
	seen []sent
}

func newRig(t *testing.T, e Endpoint, respond func(sent) answer) *rig {
	t.Helper()
	r := &rig{t: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		s := sent{request, string(body)}
		r.lock.Lock()
		r.seen = append(r.seen, s)
		r.lock.Unlock()
		a := respond(s)
		for name, value := range a.header {
			w.Header().Set(name, value)
		}
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	e.BaseURL = server.URL + e.BaseURL
	if e.Name == "" {
		e.Name = "small"
	}
	r.Client = NewClient(e)
	return r
}

func (r *rig) requests() []sent {
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.Clone(r.seen)
}

func (r *rig) last() sent { return r.requests()[len(r.requests())-1] }

func (r *rig) ok(p wire.Prompt) Reply {
	r.t.Helper()
	reply, err := r.Complete(r.t.Context(), Request{Prompt: p})
	if err != nil {
		r.t.Fatal(err)
	}
	return reply
}

func (r *rig) fails(p wire.Prompt, want wire.ModelOutcome) *Error {
	r.t.Helper()
	_, err := r.Complete(r.t.Context(), Request{Prompt: p})
	return outcome(r.t, err, want)
}

func outcome(t *testing.T, err error, want wire.ModelOutcome) *Error {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error that is %s", err, want)
	}
	if failure.Outcome != want {
		t.Fatalf("got %s (%s), want %s", failure.Outcome, failure.Message, want)
	}
	return failure
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in %s", part, text)
		}
	}
}

func plain() wire.Prompt {
	return wire.Prompt{Messages: []wire.Message{{Role: "user", Content: "Where is order 1042?"}}}
}

func withSchema(schema string) wire.Prompt {
	p := plain()
	p.Schema = json.RawMessage(schema)
	return p
}

func withTools(names ...string) wire.Prompt {
	p := plain()
	for _, name := range names {
		p.Tools = append(p.Tools, wire.ToolOffer{Name: name})
	}
	return p
}

// after continues a chat from a tool call, by way of JSON as a run's history does.
func after(t *testing.T, m wire.Message) wire.Prompt {
	t.Helper()
	p := withTools("look")
	p.Messages = append(p.Messages, m, wire.Message{Role: "tool", ToolCallID: m.ToolCalls[0].ID})
	data, err := json.Marshal(p)
	var stored wire.Prompt
	if err := errors.Join(err, json.Unmarshal(data, &stored)); err != nil {
		t.Fatal(err)
	}
	return stored
}

func looked(reasoning string) wire.Message {
	return wire.Message{Role: "assistant", Reasoning: reasoning, ToolCalls: []wire.ToolCall{{ID: "a", Name: "look"}}}
}
