package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// minPromptBytes is the room below which a shortened prompt or task means nothing.
const minPromptBytes = 200

// LLM returns the prompt of an llm step, of at most maxBytes. A prompt that is
// too long loses its middle, and says so. The schema may be absent.
func LLM(prompt string, schema json.RawMessage, maxBytes int) (wire.Prompt, error) {
	schema = schemaOrNil(schema)
	system := render("llm.tmpl", string(schema))
	p := wire.Prompt{Messages: []wire.Message{{Role: "system", Content: system}, {Role: "user"}}, Schema: schema}
	if least := model.PromptSize(p) + min(len(prompt), minPromptBytes); least > maxBytes {
		return wire.Prompt{}, fmt.Errorf("%w: the step takes at least %d bytes, and there is room for %d; give it a smaller schema or use a model with a larger window", ErrTooLarge, least, maxBytes)
	}
	p.Messages[1].Content = clip.Middle(prompt, maxBytes-model.PromptSize(p))
	return p, nil
}

// Result turns the last reply of an llm or agent step into the step's result:
// {"text": …} without a schema, and else the value that the schema describes.
// The error is fit to send back to the model.
func Result(content string, schema json.RawMessage) (json.RawMessage, error) {
	answer := strings.TrimSpace(withoutThinking(content))
	if answer == "" {
		return nil, errors.New("the reply holds no answer")
	}
	if schema = schemaOrNil(schema); schema == nil {
		return rawjson.Object(rawjson.Pair("text", rawjson.Quote(answer))), nil
	}
	value := compact([]byte(answer))
	if value == nil {
		found, err := model.ExtractJSON(content)
		if err != nil {
			return nil, fmt.Errorf("the reply must be JSON that follows the schema: %w", err)
		}
		value = compact(found)
	}
	if err := plan.CheckValue(schema, value); err != nil {
		return nil, fmt.Errorf("the reply does not follow the schema: %w", err)
	}
	return value, nil
}

func schemaOrNil(schema json.RawMessage) json.RawMessage {
	if schema = compact(schema); string(schema) == "null" {
		return nil
	}
	return schema
}

// withoutThinking drops the reasoning that opens a reply. Tags further on are
// part of the answer.
func withoutThinking(content string) string {
	for _, tag := range []string{"think", "thinking", "thought"} {
		if strings.HasPrefix(strings.TrimSpace(content), "<"+tag+">") {
			_, answer, _ := strings.Cut(content, "</"+tag+">")
			return answer
		}
	}
	// Some chat templates write the opening tag themselves.
	if before, answer, ok := strings.Cut(content, "\n</think>\n"); ok && !strings.Contains(before, "<think>") {
		return answer
	}
	return content
}
