// Package scripted serves replies written in code over the OpenAI chat
// protocol, so that a demo or a test drives the real client with no model.
package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/planward/planward/internal/run/wire"
)

// Model is the name to configure for a scripted endpoint, so that whoever
// reads a run can tell that no real model took part.
const Model = "scripted"

// A Request is one call, as the script sees it.
type Request struct {
	// Run and Task come from the X-Planward-Run and X-Planward-Task headers.
	Run, Task, Model string
	Header           http.Header
	Messages         []wire.Message
	// Tools are the names on offer, as they were sent.
	Tools []string
	// Schema is the json_schema response format, if there is one.
	Schema    json.RawMessage
	MaxTokens int
	// Context ends when the caller hangs up.
	Context context.Context
}

// Text returns the content of all the messages, with a newline between them.
func (r Request) Text() string {
	parts := make([]string, len(r.Messages))
	for i, m := range r.Messages {
		parts[i] = m.Content
	}
	return strings.Join(parts, "\n")
}

// Last returns the content of the last message.
func (r Request) Last() string { return r.Messages[len(r.Messages)-1].Content }

// Goal returns the first line of the goal that a planner is asked about. The
// goals before it in the prompt are those of the examples.
func (r Request) Goal() (goal string) {
	for line := range strings.Lines(r.Text()) {
		if rest, ok := strings.CutPrefix(line, "Goal: "); ok {
			goal = strings.TrimSpace(rest)
		}
	}
	return goal
}

// A Reply is the script's answer to one call.
type Reply struct {
	Content   string
	ToolCalls []wire.ToolCall
	// Finish defaults to "stop", or to "tool_calls" if there are any.
	Finish string
	// Status defaults to 200. Another status with no Body sends an error
	// object whose message is Content.
	Status int
	// Body, if set, is sent as it is, in place of a completion.
	Body   string
	Header http.Header
	// InputTokens and OutputTokens default to a token for every four bytes.
	InputTokens, OutputTokens int
	// NoUsage leaves the token counts out.
	NoUsage bool
}

// Handler answers POST /chat/completions, under any prefix, with what script
// returns. It streams when asked to. Calls reach script concurrently.
func Handler(script func(Request) Reply) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/chat/completions") {
			writeError(w, http.StatusNotFound, "the scripted model serves only POST /chat/completions")
			return
		}
		var body chatRequest
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&body); err != nil {
			writeError(w, http.StatusBadRequest, "the body is not a chat request: "+err.Error())
			return
		}
		// The server notices a hang-up only once the body has been read to its end.
		_, _ = io.Copy(io.Discard, r.Body)
		request := body.request(r)
		reply := script(request)
		for name, values := range reply.Header {
			w.Header()[http.CanonicalHeaderKey(name)] = values
		}
		status := cmp.Or(reply.Status, http.StatusOK)
		switch {
		case reply.Body != "":
			if w.Header().Get("Content-Type") == "" && json.Valid([]byte(reply.Body)) {
				w.Header().Set("Content-Type", "application/json")
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, reply.Body)
		case status != http.StatusOK:
			writeError(w, status, cmp.Or(reply.Content, http.StatusText(status)))
		default:
			writeCompletion(w, request, reply, body.Stream)
		}
	})
}
