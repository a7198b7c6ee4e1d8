package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// A chunk is a whole completion, or one event of a stream.
type chunk struct {
	Choices []struct {
		Index   int             `json:"index"`
		Message *turn           `json:"message"`
		Delta   *turn           `json:"delta"`
		Finish  string          `json:"finish_reason"`
		Error   json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *tokenCounts `json:"usage"`
	Groq  struct {
		Usage *tokenCounts `json:"usage"`
	} `json:"x_groq"`
	Error json.RawMessage `json:"error"`
}

type turn struct {
	Content          content         `json:"content"`
	Refusal          string          `json:"refusal"`
	Reasoning        content         `json:"reasoning"`
	ReasoningContent content         `json:"reasoning_content"`
	ReasoningDetails json.RawMessage `json:"reasoning_details"`
	ToolCalls        []struct {
		Index    *int            `json:"index"`
		ID       string          `json:"id"`
		Function function        `json:"function"`
		Extra    json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
	FunctionCall function        `json:"function_call"`
	Extra        json.RawMessage `json:"extra_content"`
}

type function struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// arguments is the text of the arguments, which some servers send as an object.
func (f function) arguments() string {
	var text string
	if json.Unmarshal(f.Arguments, &text) == nil {
		return text
	}
	return string(f.Arguments)
}

// content is text, sent as a string or as a list of parts.
type content struct{ text, thinking string }

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct {
		Text     string          `json:"text"`
		Thinking json.RawMessage `json:"thinking"`
	}
	// Any other shape holds no text that could be used.
	_ = json.Unmarshal(data, &parts)
	var text, thinking strings.Builder
	for _, part := range parts {
		text.WriteString(part.Text)
		var whole string
		var pieces []struct{ Text string }
		if json.Unmarshal(part.Thinking, &whole) != nil {
			_ = json.Unmarshal(part.Thinking, &pieces)
		}
		thinking.WriteString(whole)
		for _, piece := range pieces {
			thinking.WriteString(piece.Text)
		}
	}
	c.text, c.thinking = text.String(), thinking.String()
	return nil
}

// A draft gathers the first choice of a reply from its chunks.
type draft struct {
	content, reasoning, refusal strings.Builder
	calls                       []*draftCall
	byIndex                     map[int]*draftCall
	legacy                      draftCall
	extra, items                json.RawMessage
	details                     details
	finish                      string
	usage                       Usage
	fault                       json.RawMessage
	// chosen is set by any choice, and whole if nothing of the reply is missing.
	chosen, whole bool
	// reasoned is set if the counts show reasoning, which the reply may not.
	reasoned bool
}

type draftCall struct {
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

func (d *draftCall) add(f function) {
	d.name = cmp.Or(d.name, f.Name)
	d.arguments.WriteString(f.arguments())
}

func isStream(body []byte) bool {
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if bytes.HasPrefix(body, []byte(field)) {
			return true
		}
	}
	return false
}

// addStream reads server-sent events. A stream is whole if it gave a finish
// reason; Snowflake gives none, but ends with its usage and the end marker.
func (d *draft) addStream(body []byte) {
	var event []byte
	var ended bool
	for line := range bytes.Lines(body) {
		line = bytes.TrimSpace(line)
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if ended = isData && string(bytes.TrimSpace(data)) == "[DONE]"; ended {
			break
		}
		if len(line) == 0 && len(event) > 0 {
			break
		}
		if data = bytes.TrimSpace(data); !isData || len(data) == 0 {
			continue
		}
		// An event may span lines. Trying only the first line and those that
		// could close it keeps the usual case to one pass.
		event = append(event, data...)
		if data[len(data)-1] == '}' && d.add(event) == nil {
			event = nil
		} else if len(event) > maxSplitEvent {
			break
		}
	}
	d.whole = d.finish != "" || (ended && len(event) == 0 && d.usage.Known)
}

// maxSplitEvent bounds the work spent on an event that never becomes JSON.
const maxSplitEvent = 16 << 10

func (d *draft) add(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	d.count(cmp.Or(c.Usage, c.Groq.Usage))
	if present(c.Error) {
		d.fault = c.Error
	}
	for _, choice := range c.Choices {
		if choice.Index != 0 {
			continue
		}
		d.chosen = true
		d.finish = cmp.Or(d.finish, choice.Finish)
		if present(choice.Error) {
			d.fault = choice.Error
		}
		switch {
		// Perplexity sends both, with an empty delta in an unstreamed reply.
		case choice.Message != nil && (choice.Delta == nil || d.whole):
			d.addTurn(choice.Message, false)
		case choice.Delta != nil:
			d.addTurn(choice.Delta, true)
		}
	}
	return nil
}

func (d *draft) count(counts *tokenCounts) {
	if usage := counts.usage(); usage.Known {
		d.usage, d.reasoned = usage, counts.showReasoning()
	}
}

func (d *draft) addTurn(t *turn, partial bool) {
	d.content.WriteString(t.Content.text)
	d.refusal.WriteString(t.Refusal)
	detailed := d.details.add(t.ReasoningDetails, partial)
	d.reasoning.WriteString(cmp.Or(t.ReasoningContent.text, t.Reasoning.text, detailed, t.Content.thinking))
	d.legacy.add(t.FunctionCall)
	if present(t.Extra) {
		d.extra = t.Extra
	}
	for _, piece := range t.ToolCalls {
		index := -1
		if piece.Index != nil {
			index = *piece.Index
		}
		// Some servers give every call the same index, or none. Then a new id,
		// or a name after finished arguments, starts the next call.
		use := d.byIndex[index]
		if use == nil || !partial || (piece.Function.Name != "" && use.endsBefore(piece.ID)) {
			use = &draftCall{}
			d.calls, d.byIndex[index] = append(d.calls, use), use
		}
		use.id = cmp.Or(use.id, piece.ID)
		use.add(piece.Function)
		if present(piece.Extra) {
			use.extra = piece.Extra
		}
	}
}

func (d *draftCall) endsBefore(nextID string) bool {
	if nextID != "" && d.id != "" {
		return nextID != d.id
	}
	return d.id == "" && json.Valid([]byte(d.arguments.String()))
}
