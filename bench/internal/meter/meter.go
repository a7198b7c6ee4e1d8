// Package meter counts model calls and tokens on the endpoint's side, by one
// rule for every client.
package meter

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/planward/planward/internal/model/scripted"
)

const bytesPerToken = 4

type Script = func(scripted.Request) scripted.Reply

// A Meter is a scripted chat endpoint.
type Meter struct {
	mu      sync.Mutex
	script  Script
	prompts [][]byte
	// written counts the bytes of the replies.
	written int
}

// A Reading is what was asked of a script, in calls and tokens.
type Reading struct {
	Calls, Input, Output int
	// Repeated is the input that an earlier prompt began with too. It is the most
	// that a provider's cache could serve.
	Repeated int
}

// Play starts a new count, with another script.
func (m *Meter) Play(script Script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.prompts, m.written = script, nil, 0
}

// Read returns the count since Play.
func (m *Meter) Read() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	var input, repeated int
	for i, prompt := range m.prompts {
		longest := 0
		for _, earlier := range m.prompts[:i] {
			longest = max(longest, commonPrefix(prompt, earlier))
		}
		input, repeated = input+len(prompt), repeated+longest
	}
	return Reading{len(m.prompts), input / bytesPerToken, m.written / bytesPerToken, repeated / bytesPerToken}
}

func (m *Meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	scripted.Handler(func(request scripted.Request) scripted.Reply {
		m.mu.Lock()
		defer m.mu.Unlock()
		reply := m.script(request)
		m.prompts = append(m.prompts, prompt(body, request))
		m.written += len(reply.Content)
		for _, call := range reply.ToolCalls {
			m.written += len(call.Name) + len(call.Arguments)
		}
		return reply
	}).ServeHTTP(w, r)
}

// prompt lays a request out as providers do for their caches: the tools, the
// reply's schema, and then the messages.
func prompt(body []byte, request scripted.Request) []byte {
	var offered struct{ Tools json.RawMessage }
	var text bytes.Buffer
	// The body has been decoded once already, and a part that is absent adds nothing.
	_ = json.Unmarshal(body, &offered)
	_ = json.Compact(&text, offered.Tools)
	_ = json.Compact(&text, request.Schema)
	for _, message := range request.Messages {
		text.WriteString(message.Role + message.Content)
		for _, call := range message.ToolCalls {
			text.WriteString(call.Name + call.Arguments)
		}
	}
	return text.Bytes()
}

func commonPrefix(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
