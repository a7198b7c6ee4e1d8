package scripted

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/planward/planward/internal/run/wire"
)

const maxRequestBytes = 64 << 20

type chatRequest struct {
	Model               string     `json:"model"`
	Messages            []message  `json:"messages"`
	Tools               []toolCall `json:"tools"`
	MaxTokens           int        `json:"max_tokens"`
	MaxCompletionTokens int        `json:"max_completion_tokens"`
	Stream              bool       `json:"stream"`
	ResponseFormat      struct {
		JSONSchema struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Reasoning  string     `json:"reasoning_content,omitempty"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	Index    int             `json:"index"`
	ID       string          `json:"id"`
	Type     string          `json:"type"`
	Function function        `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type completion struct {
	Object  string   `json:"object"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index   int      `json:"index"`
	Message *message `json:"message,omitempty"`
	Delta   *message `json:"delta,omitempty"`
	Finish  string   `json:"finish_reason"`
}

type usage struct {
	Input  int `json:"prompt_tokens"`
	Output int `json:"completion_tokens"`
	Total  int `json:"total_tokens"`
}

func (c chatRequest) request(r *http.Request) Request {
	request := Request{
		Run:       unescape(r.Header.Get("X-Planward-Run")),
		Task:      unescape(r.Header.Get("X-Planward-Task")),
		Model:     c.Model,
		Header:    r.Header,
		Schema:    c.ResponseFormat.JSONSchema.Schema,
		MaxTokens: cmp.Or(c.MaxTokens, c.MaxCompletionTokens),
		Context:   r.Context(),
	}
	for _, m := range c.Messages {
		turn := wire.Message{Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			turn.ToolCalls = append(turn.ToolCalls, wire.ToolCall{
				ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Extra: call.Extra,
			})
		}
		request.Messages = append(request.Messages, turn)
	}
	for _, tool := range c.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	return request
}

// unescape undoes the percent-encoding that makes any run id fit in a header.
func unescape(value string) string {
	if plain, err := url.PathUnescape(value); err == nil {
		return plain
	}
	return value
}

func writeCompletion(w http.ResponseWriter, request Request, reply Reply, stream bool) {
	turn := &message{Role: "assistant", Content: reply.Content}
	finish, written := "stop", len(reply.Content)
	for i, call := range reply.ToolCalls {
		turn.ToolCalls = append(turn.ToolCalls, toolCall{
			Index: i, ID: call.ID, Type: "function", Function: function{call.Name, call.Arguments}, Extra: call.Extra,
		})
		finish = "tool_calls"
		written += len(call.Name) + len(call.Arguments)
	}
	finish = cmp.Or(reply.Finish, finish)
	var spent *usage
	if !reply.NoUsage {
		input := cmp.Or(reply.InputTokens, tokens(len(request.Text())))
		output := cmp.Or(reply.OutputTokens, tokens(written))
		spent = &usage{input, output, input + output}
	}
	if !stream {
		writeJSON(w, http.StatusOK, completion{"chat.completion", Model, []choice{{Message: turn, Finish: finish}}, spent})
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []completion{
		{"chat.completion.chunk", Model, []choice{{Delta: turn, Finish: finish}}, nil},
		{"chat.completion.chunk", Model, []choice{}, spent},
	} {
		data, err := json.Marshal(chunk)
		if err != nil {
			return
		}
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func tokens(bytes int) int { return max(1, bytes/4) }

func writeError(w http.ResponseWriter, status int, text string) {
	writeJSON(w, status, map[string]map[string]string{"error": {"message": text}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
