package model

import (
	"context"
	_ "embed" // for the prompt
	"encoding/json"
	"errors"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/run/wire"
)

//go:embed probe.tmpl
var probePrompt string

// probeSchema wants what the prompt does not tell, so a server that takes a
// schema and ignores it is found out.
const probeSchema = `{"type":"object","properties":{"planward":{"type":"string","enum":["ready"]}},"required":["planward"],"additionalProperties":false}`

// A Trial is what one small call showed of an endpoint.
type Trial struct {
	// StructuredOutput is the way of asking for JSON that the endpoint took, as the config names it.
	StructuredOutput string
	// Followed is true if the reply was what the schema asked for.
	Followed bool
}

// Probe makes one small call, as a run would. The error is an *Error.
func Probe(ctx context.Context, e Endpoint) (Trial, error) {
	c := NewClient(e)
	request := Request{Task: "doctor", MaxTokens: min(c.OutputTokens(), defaultOutputTokens), Prompt: wire.Prompt{
		Messages: []wire.Message{{Role: openai.ChatMessageRoleUser, Content: probePrompt}}, Schema: json.RawMessage(probeSchema),
	}}
	reply, err := c.Complete(ctx, request)
	if err != nil {
		return Trial{}, err
	}
	if c.dialect.format == formatSchema && !c.tookSchema {
		// The schema was refused in words that blame this one request, so the client
		// has not kept what it fell back on.
		for _, e.StructuredOutput = range []string{"json_object", "prompt"} {
			trial, err := Probe(ctx, e)
			if failure, ok := errors.AsType[*Error](err); !ok || failure.Outcome != wire.ModelBlocked || e.StructuredOutput == "prompt" {
				return trial, err
			}
		}
	}
	var trial Trial
	for name, f := range formats {
		if f == c.dialect.format {
			trial.StructuredOutput = name
		}
	}
	var said struct{ Planward string }
	object, err := ExtractJSON(reply.Message.Content)
	trial.Followed = err == nil && json.Unmarshal(object, &said) == nil && said.Planward == "ready"
	return trial, nil
}
