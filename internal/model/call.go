package model

import (
	"cmp"
	_ "embed" // for the request for JSON
	"encoding/json"
	"maps"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/run/wire"
)

// askJSON goes before the schema when the endpoint cannot enforce it.
// The promptOverhead in MaxInput leaves room for it.
//
//go:embed ask_json.tmpl
var askJSON string

const (
	// emptyContent stands in for no text, which servers refuse.
	emptyContent = "(empty)"
	noArguments  = "{}"
	noParameters = `{"type":"object","properties":{}}`
)

// A call is a request, worded in one dialect.
type call struct {
	Request
	endpoint Endpoint
	dialect  dialect
	names    toolNames
	// turns are the messages as they are sent.
	turns []wire.Message
	// viaResponses sends it to the Responses API, in place of chat completions.
	viaResponses bool
}

func newCall(e Endpoint, d dialect, r Request) *call {
	if d.format == formatObject && !describesObject(r.Prompt.Schema) {
		// json_object would forbid the reply that is wanted.
		d.format = formatPrompt
	}
	if len(r.Prompt.Tools) == 0 {
		d.tools = toolsAsConfigured
	}
	viaResponses := d.tools == toolsViaResponses
	if viaResponses {
		// An agent's prompt only grows, which suits the cache's own choice of place.
		d.format, d.markers = formatPrompt, noMarkers
	}
	if d.outputCeiling > 0 {
		r.MaxTokens = min(r.MaxTokens, d.outputCeiling)
	}
	turns := slices.Clone(r.Prompt.Messages)
	if len(r.Prompt.Schema) > 0 && d.format != formatSchema {
		ask := askJSON + string(r.Prompt.Schema)
		if len(turns) == 0 {
			turns = []wire.Message{{Role: openai.ChatMessageRoleUser, Content: ask}}
		} else {
			turns[0].Content += "\n\n" + ask
		}
	}
	if d.noSystemRole {
		turns = withoutSystem(turns)
	}
	return &call{Request: r, endpoint: e, dialect: d, names: nameTools(r.Prompt), turns: turns, viaResponses: viaResponses}
}

// withoutSystem makes system messages the user's. It joins neighbours, since
// the models that need this also want the roles to alternate.
func withoutSystem(turns []wire.Message) []wire.Message {
	var out []wire.Message
	for _, m := range turns {
		if m.Role == openai.ChatMessageRoleSystem {
			m.Role = openai.ChatMessageRoleUser
		}
		if last := len(out) - 1; last >= 0 && m.Role == openai.ChatMessageRoleUser && out[last].Role == m.Role {
			out[last].Content += "\n\n" + m.Content
			continue
		}
		out = append(out, m)
	}
	return out
}

func hasSystem(p wire.Prompt) bool {
	return slices.ContainsFunc(p.Messages, func(m wire.Message) bool { return m.Role == openai.ChatMessageRoleSystem })
}

func hasToolCalls(p wire.Prompt) bool {
	return slices.ContainsFunc(p.Messages, func(m wire.Message) bool { return len(m.ToolCalls) > 0 })
}

func hasDetails(p wire.Prompt) bool {
	return slices.ContainsFunc(p.Messages, func(m wire.Message) bool { return present(m.ReasoningDetails) })
}

// chat is as much of the call as go-openai's types can hold.
func (c *call) chat() openai.ChatCompletionRequest {
	request := openai.ChatCompletionRequest{
		Model:               c.endpoint.Name,
		MaxCompletionTokens: c.MaxTokens,
		ReasoningEffort:     c.endpoint.ReasoningEffort,
	}
	for _, m := range c.turns {
		request.Messages = append(request.Messages, c.message(m))
	}
	for _, tool := range c.Prompt.Tools {
		if len(tool.Input) == 0 {
			tool.Input = json.RawMessage(noParameters)
		}
		request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &openai.FunctionDefinition{
			Name: c.names.sent[tool.Name], Description: tool.Description, Parameters: tool.Input,
		}})
	}
	if c.dialect.tools == toolsWithoutReasoning {
		request.ReasoningEffort = openai.ReasoningEffortNone
	}
	if c.endpoint.Stream && !c.dialect.noStreamUsage {
		request.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	}
	switch schema := c.Prompt.Schema; {
	case len(schema) > 0 && c.dialect.format == formatSchema:
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: schema, Strict: isStrict(schema)},
		}
	case len(schema) > 0 && c.dialect.format == formatObject:
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	}
	return request
}

func (c *call) message(m wire.Message) openai.ChatCompletionMessage {
	out := openai.ChatCompletionMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
	if strings.TrimSpace(m.Content) == "" && len(m.ToolCalls) == 0 {
		out.Content = emptyContent
	}
	for _, use := range m.ToolCalls {
		// Servers parse earlier arguments, and refuse the chat if they cannot.
		if !json.Valid([]byte(use.Arguments)) {
			use.Arguments = noArguments
		}
		out.ToolCalls = append(out.ToolCalls, openai.ToolCall{
			ID: use.ID, Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: cmp.Or(c.names.sent[use.Name], use.Name), Arguments: use.Arguments},
		})
	}
	return out
}

// An object is JSON decoded one level deep, so that the schemas inside keep
// their key order: llama.cpp builds its grammar in that order.
type object map[string]json.RawMessage

// set takes plain values, and parts of valid JSON, which always encode.
func (o object) set(key string, value any) { o[key], _ = json.Marshal(value) }

// amend adds to the encoded request what go-openai's types cannot hold.
func (c *call) amend(encoded []byte) ([]byte, error) {
	var body object
	if err := json.Unmarshal(encoded, &body); err != nil {
		return nil, err
	}
	if t := c.endpoint.Temperature; t != nil && !c.dialect.noTemperature {
		body.set("temperature", *t)
	}
	if c.viaResponses {
		body.set("stream", c.endpoint.Stream)
	} else {
		c.amendChat(body)
	}
	maps.Copy(body, c.endpoint.ExtraBody)
	return json.Marshal(body)
}

func (c *call) amendChat(body object) {
	if !c.dialect.completionTokens {
		body["max_tokens"] = body["max_completion_tokens"]
		delete(body, "max_completion_tokens")
	}
	if !hasToolCalls(c.Prompt) && !c.marks() {
		return
	}
	var messages []object
	_ = json.Unmarshal(body["messages"], &messages) // go-openai has just encoded them.
	if hasToolCalls(c.Prompt) {
		c.echoToolTurns(messages)
	}
	c.markCache(body, messages)
	body.set("messages", messages)
}

// echoToolTurns sends back the reasoning and signatures that providers want
// to see again before they go on from a tool call.
func (c *call) echoToolTurns(messages []object) {
	for i, turn := range c.turns {
		// The details hold the same text, with its signature.
		detailed := present(turn.ReasoningDetails) && !c.dialect.noDetails
		if detailed {
			messages[i]["reasoning_details"] = turn.ReasoningDetails
		}
		wanted := c.dialect.echo == echoAlways || (c.dialect.echo == echoIfAny && turn.Reasoning != "" && !detailed)
		if wanted && turn.Role == openai.ChatMessageRoleAssistant {
			messages[i].set("reasoning_content", turn.Reasoning)
		}
		if len(turn.ToolCalls) == 0 || c.dialect.noExtraContent {
			continue
		}
		var uses []object
		_ = json.Unmarshal(messages[i]["tool_calls"], &uses)
		for j, use := range turn.ToolCalls {
			if present(use.Extra) {
				uses[j]["extra_content"] = use.Extra
			}
		}
		messages[i].set("tool_calls", uses)
	}
}

func present(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }
