package model

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/planward/planward/internal/run/wire"
)

// readReply reads an answer with a 2xx status, which may still hold an error or half a reply.
// The error is an *Error.
func (c *Client) readReply(ctx context.Context, call *call, x *exchange) (Reply, error) {
	name := c.endpoint.Name
	d := &draft{byIndex: map[int]*draftCall{}}
	fail := func(outcome wire.ModelOutcome, format string, args ...any) (Reply, error) {
		return Reply{}, &Error{Outcome: outcome, Usage: d.usage, Message: fmt.Sprintf(format, args...)}
	}
	switch {
	case x.tooLarge:
		return fail(wire.ModelInvalid, "the reply from %s is over the size limit of %d MiB", name, (len(x.body)+1<<19)>>20)
	case call.viaResponses && (isStream(x.body) || bytes.HasPrefix(x.body, []byte("{"))):
		d.addResponse(x.body)
	case isStream(x.body):
		d.addStream(x.body)
	case bytes.HasPrefix(x.body, []byte("{")):
		// An unstreamed reply is whole if it decodes.
		d.whole = true
		d.whole = d.add(x.body) == nil
	case bytes.HasPrefix(x.body, []byte("<")), bytes.HasPrefix(x.body, []byte("[")):
		d.fault = x.body
	case len(x.body) > 0:
		return fail(wire.ModelBlocked, "%s sent something other than a chat reply (%s): check base_url, which usually ends in /v1",
			c.where(), c.secrets.quote(string(x.body[:min(len(x.body), maxFaultBytes)])))
	}
	if !d.whole {
		// Counts from the middle of a stream are too low.
		d.usage = Usage{}
	}

	thought, answer := splitThinking(d.content.String())
	thought = cmp.Or(d.reasoning.String(), thought)
	if d.reasoned || strings.TrimSpace(thought) != "" {
		c.reasons.Store(true)
	}

	finish := strings.ToLower(d.finish)
	switch {
	case finish == "length" || finish == "max_tokens" || finish == "model_length",
		finish == "" && d.fault == nil && d.usage.Output >= call.MaxTokens:
		return fail(wire.ModelCutOff, "the reply from %s was cut off at its limit of %d tokens: raise max_output_tokens, or lower reasoning_effort", name, call.MaxTokens)
	case d.fault != nil:
		failure, _ := c.classify(parseFault(x.status, d.fault[:min(len(d.fault), maxFaultBytes)]), call)
		failure.Usage, failure.RetryAfter = cmp.Or(d.usage, failure.Usage), retryAfter(x.header, d.fault)
		return Reply{}, failure
	case !d.whole && x.readErr != nil:
		return Reply{}, c.transportError(ctx, x, x.readErr)
	case !d.whole:
		return fail(wire.ModelDown, "the reply from %s broke off or is malformed", name)
	case !d.chosen:
		return fail(wire.ModelDown, "the reply from %s holds no choices", name)
	case finish == "error" || finish == "abort" || finish == "insufficient_system_resource":
		return fail(wire.ModelDown, "%s failed while it replied (%s)", name, finish)
	case strings.HasPrefix(finish, "content_filter"):
		return fail(wire.ModelInvalid, "the provider's content filter stopped the reply from %s", name)
	case d.refusal.Len() > 0 || finish == "refusal":
		return fail(wire.ModelInvalid, "%s refused to answer: %s", name, cmp.Or(c.secrets.quote(d.refusal.String()), "it gave no reason"))
	}
	message := c.message(d, call, thought, answer)
	if strings.TrimSpace(message.Content) == "" && len(message.ToolCalls) == 0 {
		return fail(wire.ModelInvalid, "the reply from %s is empty", name)
	}
	return Reply{Message: message, Usage: d.usage}, nil
}

func (c *Client) message(d *draft, call *call, thought, answer string) wire.Message {
	message := wire.Message{
		Role:      openai.ChatMessageRoleAssistant,
		Content:   c.secrets.withoutKey(answer),
		Reasoning: c.secrets.withoutKey(thought),
	}
	if len(d.calls) == 0 && d.legacy.name != "" {
		d.calls = []*draftCall{&d.legacy}
	}
	taken := map[string]bool{"": true}
	for _, m := range call.Prompt.Messages {
		for _, use := range m.ToolCalls {
			taken[use.ID] = true
		}
	}
	for _, use := range d.calls {
		if use.name == "" {
			continue
		}
		for taken[use.id] {
			// Nine letters and digits is the only form that Mistral accepts.
			use.id = rand.Text()[:9]
		}
		taken[use.id] = true
		arguments := use.arguments.String()
		if trimmed := strings.TrimSpace(arguments); trimmed == "" || trimmed == "null" {
			arguments = noArguments
		}
		// Gemini may sign the message, and wants that back on the first call.
		if use.extra == nil && len(message.ToolCalls) == 0 {
			use.extra = d.extra
		}
		message.ToolCalls = append(message.ToolCalls, wire.ToolCall{
			ID: use.id, Name: cmp.Or(call.names.own[use.name], use.name), Arguments: c.secrets.withoutKey(arguments), Extra: use.extra,
		})
	}
	// Only a turn with tool calls is ever sent back with these.
	if len(message.ToolCalls) > 0 {
		message.ReasoningDetails, message.Items = c.secrets.jsonWithoutKey(d.details.encode()), c.secrets.jsonWithoutKey(d.items)
	}
	return message
}
