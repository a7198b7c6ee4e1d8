package wire

import "encoding/json"

// A Message is one turn of a chat with a model.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content,omitempty"`
	// Reasoning is kept because some providers refuse a tool turn without it.
	Reasoning  string     `json:"reasoning,omitempty"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// ReasoningDetails are OpenRouter's signed blocks of reasoning, and Items the
	// turn as OpenAI's Responses API gave it. Both are sent back unchanged.
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
	Items            json.RawMessage `json:"items,omitempty"`
}

// A ToolCall is a model's request to call a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the text that the model wrote, which may not be JSON.
	Arguments string `json:"arguments"`
	// Extra is the provider's opaque data, to be sent back unchanged.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// A Prompt is all that a model is sent in one call.
type Prompt struct {
	Messages []Message `json:"messages"`
	// Schema, if set, is the JSON Schema that the reply's content should follow.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Tools are offered for the model to call.
	Tools []ToolOffer `json:"tools,omitempty"`
}

// A ToolOffer describes a tool to a model.
type ToolOffer struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Input       json.RawMessage `json:"input,omitempty"`
}

// ModelOutcome says how one attempt at a model call ended.
type ModelOutcome string

const (
	ModelOK ModelOutcome = "ok"
	// ModelDown is a transient error: no connection, a time-out, 429 or 5xx.
	ModelDown ModelOutcome = "down"
	// ModelBlocked needs a person: a bad key, no quota, no such model.
	ModelBlocked ModelOutcome = "blocked"
	// ModelCutOff means that the reply hit its token limit.
	ModelCutOff ModelOutcome = "cut_off"
	// ModelOverflow means that the prompt is over the context window.
	ModelOverflow ModelOutcome = "overflow"
	// ModelNoTools means that the model cannot call tools.
	ModelNoTools ModelOutcome = "no_tools"
	// ModelInvalid is a reply that cannot be used: empty, refused or filtered.
	ModelInvalid ModelOutcome = "invalid"
)

// A Route records which model a call went to, and why.
type Route struct {
	// Model is the model's key in the config.
	Model  string `json:"model"`
	Policy string `json:"policy,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Escalation is the failure that moved the call from an earlier model.
	Escalation string `json:"escalation,omitempty"`
}

// CauseExpect is the cause of a setback in which the result of an llm or agent step failed its expect.
const CauseExpect = "expect"

// A Setback is a failure of one model on the call in hand. Routing reads the
// list of them to escalate or fall back.
type Setback struct {
	Model string `json:"model"`
	// Cause is a ModelOutcome, or CauseExpect.
	Cause string `json:"cause"`
}
