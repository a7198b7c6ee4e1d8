package model

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// markers is the way in which a provider is told which start of a prompt to cache.
type markers int

const (
	// noMarkers is for providers that find the shared start themselves, or cache nothing.
	noMarkers markers = iota
	// breakpoints are OpenAI's, from gpt-5.6 on. Without them it writes each whole
	// prompt to the cache, at a higher price, and reads only prompts that extend it.
	breakpoints
	// cacheControl is Claude's, through a gateway. Without it nothing is cached.
	cacheControl
)

const (
	// cacheWriteFactor is what both kinds of provider ask for a write, over plain input.
	cacheWriteFactor = 1.25
	maxMarkers       = 4
	// minCachedBytes is safely below the 1,024 tokens from which they cache.
	minCachedBytes = 2048
)

var markerField = regexp.MustCompile(`prompt_cache|cache[ _]control`)

func markersFor(e Endpoint) markers {
	switch {
	case isGPTFrom(strings.TrimPrefix(e.Name, "openai/"), 5, 6):
		return breakpoints
	case strings.HasPrefix(e.Name, "anthropic/"):
		return cacheControl
	}
	return noMarkers
}

// marks reports whether the request says anything about the cache.
func (c *call) marks() bool {
	return c.dialect.markers == breakpoints || len(c.cachePoints()) > 0
}

// cachePoints returns the turns up to which another request is likely to begin
// with the same text: the system message, the last turns that the model has
// answered, and with tools the last turn of all, since the chat will go on.
func (c *call) cachePoints() []int {
	if c.dialect.markers == noMarkers {
		return nil
	}
	size := 0
	for _, tool := range c.Prompt.Tools {
		size += len(tool.Description) + len(tool.Input)
	}
	var points []int
	for i, m := range c.turns {
		size += len(m.Content)
		var shared bool
		if i == len(c.turns)-1 {
			shared = len(c.Prompt.Tools) > 0
		} else {
			shared = m.Role == openai.ChatMessageRoleSystem || c.turns[i+1].Role == openai.ChatMessageRoleAssistant
		}
		if shared && size >= minCachedBytes && m.Role != openai.ChatMessageRoleAssistant {
			points = append(points, i)
		}
	}
	if extra := len(points) - maxMarkers; extra > 0 {
		points = slices.Delete(points, 1, 1+extra)
	}
	return points
}

// markCache puts the markers into an encoded chat.
func (c *call) markCache(body object, messages []object) {
	key, marker := "cache_control", json.RawMessage(`{"type":"ephemeral"}`)
	if c.dialect.markers == breakpoints {
		key, marker = "prompt_cache_breakpoint", json.RawMessage(`{"mode":"explicit"}`)
		// This keeps the part that no other request shares out of the cache.
		body["prompt_cache_options"] = json.RawMessage(`{"mode":"explicit"}`)
	}
	for _, i := range c.cachePoints() {
		part := object{"type": json.RawMessage(`"text"`), "text": messages[i]["content"], key: marker}
		messages[i].set("content", []object{part})
	}
}
