package planner

import (
	"errors"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model"
)

const countSchema = `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`

func TestLLMLosesOnlyTheMiddle(t *testing.T) {
	p, err := LLM("Count these: "+strings.Repeat("é", 50_000)+" How many?", raw(countSchema), 2000)
	if err != nil || model.PromptSize(p) > 2000 || string(p.Schema) != countSchema {
		t.Fatalf("%d bytes, schema %s, %v", model.PromptSize(p), p.Schema, err)
	}
	contains(t, p.Messages[0].Content, "JSON", countSchema)
	contains(t, p.Messages[1].Content, "Count these: é", "shortened to fit", "é How many?")

	if p, err = LLM("Hello", raw("null"), 2000); err != nil || p.Schema != nil || p.Messages[1].Content != "Hello" {
		t.Errorf("a short prompt gave %+v, %v", p, err)
	}
	if _, err = LLM("Hello", raw(countSchema), 100); !errors.Is(err, ErrTooLarge) {
		t.Errorf("no room: %v", err)
	}
}

func TestResult(t *testing.T) {
	for _, c := range []struct{ name, content, schema, want, fault string }{
		{name: "text", content: " a < b\n", want: `{"text":"a < b"}`},
		{name: "thinking", content: "<think>hm</think>\nYes", want: `{"text":"Yes"}`},
		{name: "thinking opened by the template", content: "hm\n</think>\nYes", want: `{"text":"Yes"}`},
		{name: "tags in the answer", content: "Use <think>x</think>.", want: `{"text":"Use <think>x</think>."}`},
		{name: "only thinking", content: "<think>hm", fault: "no answer"},
		{name: "an object", content: "```json\n{\"n\": 9007199254740993}\n```", schema: countSchema, want: `{"n":9007199254740993}`},
		{name: "a list", content: "[1, 2]", schema: `{"type":"array"}`, want: `[1,2]`},
		{name: "the wrong type", content: `{"n":"two"}`, schema: countSchema, fault: "does not follow the schema"},
		{name: "not JSON", content: "two", schema: countSchema, fault: "must be JSON"},
	} {
		got, err := Result(c.content, raw(c.schema))
		if string(got) != c.want || (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s: got %s, %v", c.name, got, err)
		}
	}
}
