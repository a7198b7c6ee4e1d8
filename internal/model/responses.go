package model

import (
	"bytes"
	"encoding/json"

	openai "github.com/sashabaranov/go-openai"
)

// response words the call for OpenAI's Responses API, which is the only place
// where some of its models call tools. Nothing is stored there: each request
// carries the earlier turns, with their reasoning encrypted.
func (c *call) response() openai.CreateResponseRequest {
	chat := c.chat()
	request := openai.CreateResponseRequest{
		Model: chat.Model, MaxOutputTokens: c.MaxTokens, Store: new(false),
		Include: []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent},
	}
	// The call is here because the model cannot stop reasoning.
	if effort := chat.ReasoningEffort; effort != "" && effort != openai.ReasoningEffortNone {
		request.Reasoning = &openai.ResponseReasoning{Effort: effort}
	}
	for _, tool := range chat.Tools {
		offer := openai.NewResponseFunctionTool(*tool.Function)
		// Left out, it would make every optional argument required.
		offer.Parameters["strict"] = false
		request.Tools = append(request.Tools, offer)
	}
	var input []any
	for i, m := range chat.Messages {
		input = append(input, inputItems(m, c.turns[i].Items)...)
	}
	request.Input = input
	return request
}

type functionCallItem struct {
	Type      string `json:"type"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// inputItems returns a turn as the API gave it or, if it came from elsewhere, in the API's form.
func inputItems(m openai.ChatCompletionMessage, given json.RawMessage) (items []any) {
	var own []json.RawMessage
	if json.Unmarshal(given, &own) == nil && len(own) > 0 {
		for _, item := range own {
			items = append(items, item)
		}
		return items
	}
	if m.Role == openai.ChatMessageRoleTool {
		return []any{openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: m.ToolCallID, Output: m.Content}}
	}
	if m.Content != "" {
		items = append(items, openai.ResponseInputMessage{Role: m.Role, Content: m.Content})
	}
	for _, use := range m.ToolCalls {
		items = append(items, functionCallItem{"function_call", use.ID, use.Function.Name, use.Function.Arguments})
	}
	return items
}

type response struct {
	Status     string          `json:"status"`
	Error      json.RawMessage `json:"error"`
	Output     json.RawMessage `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		tokenCounts
		Input         float64         `json:"input_tokens"`
		Output        *float64        `json:"output_tokens"`
		InputDetails  json.RawMessage `json:"input_tokens_details"`
		OutputDetails json.RawMessage `json:"output_tokens_details"`
	} `json:"usage"`
}

// addResponse reads an answer of the Responses API, streamed or not.
func (d *draft) addResponse(body []byte) {
	if isStream(body) {
		body, d.fault = lastEvent(body)
	}
	var r response
	if json.Unmarshal(body, &r) != nil {
		return
	}
	d.whole = true
	counts := r.Usage.tokenCounts
	counts.Prompt, counts.Completion = r.Usage.Input, r.Usage.Output
	counts.PromptDetails, counts.CompletionDetails = r.Usage.InputDetails, r.Usage.OutputDetails
	d.count(&counts)
	if present(r.Error) {
		d.fault = r.Error
	}
	switch {
	case r.Status == "completed":
		d.finish = "stop"
	case r.Incomplete.Reason == "max_output_tokens":
		d.finish = "length"
	case r.Incomplete.Reason == "content_filter":
		d.finish = "content_filter"
	default:
		d.finish = "error"
	}
	var items []openai.ResponseOutputItem
	d.chosen, d.items = json.Unmarshal(r.Output, &items) == nil, r.Output
	for _, item := range items {
		switch item.Type {
		case "message":
			for _, part := range item.Content {
				d.content.WriteString(part.Text)
				d.refusal.WriteString(part.Refusal)
			}
		case "function_call":
			use := &draftCall{id: item.CallID, name: item.Name}
			use.arguments.WriteString(item.Arguments)
			d.calls = append(d.calls, use)
		}
	}
}

// lastEvent finds the event that ends a stream, which holds the whole response or an error.
func lastEvent(stream []byte) (whole, fault json.RawMessage) {
	for line := range bytes.Lines(stream) {
		var event struct {
			Type     string          `json:"type"`
			Response json.RawMessage `json:"response"`
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if !isData || json.Unmarshal(data, &event) != nil {
			continue
		}
		switch event.Type {
		case "response.completed", "response.incomplete", "response.failed":
			return event.Response, nil
		case "error":
			return nil, data
		}
	}
	return nil, nil
}
