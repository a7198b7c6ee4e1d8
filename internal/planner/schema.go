package planner

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/planward/planward/plan"
)

// maxSchemaSteps bounds the list of steps in the schema. A grammar spells a
// bounded list out, so a higher limit is left to lint.
const maxSchemaSteps = 100

// replySchema returns the JSON Schema of a reply that may make these decisions
// and call these tools.
func replySchema(decisions []string, tools []listing, maxSteps int, fileMap bool) (json.RawMessage, error) {
	var calls []json.RawMessage
	var loose []string
	for _, tool := range tools {
		if tool.call == nil {
			loose = append(loose, tool.name)
		} else {
			calls = append(calls, tool.call)
		}
	}
	if len(loose) > 0 || len(calls) == 0 {
		name := object(member{"enum", stringArray(loose)})
		if len(loose) == 0 {
			name = ref("name")
		}
		calls = append(calls, callSchema(name, json.RawMessage(`{"type":"object"}`), "read", "write"))
	}
	if maxSteps > maxSchemaSteps {
		maxSteps = 0
	}
	source, err := render("reply.json.tmpl", struct {
		Decisions, Calls     string
		Query, Keep, FileMap bool
		MaxSteps             int
	}{
		string(stringArray(decisions)), string(array(calls...)),
		slices.Contains(decisions, DecideTools), slices.Contains(decisions, DecideKeep), fileMap, maxSteps,
	})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = json.Compact(&out, []byte(source))
	return out.Bytes(), err
}

func ref(name string) json.RawMessage { return object(member{"$ref", quote("#/$defs/" + name)}) }

func anyOf(options ...json.RawMessage) json.RawMessage {
	return object(member{"anyOf", array(options...)})
}

// callSchema describes a step that calls a tool. The keys that all steps share
// are defined once and joined with allOf. llama.cpp requires each key of an
// allOf's part unless the part is an anyOf, so that wraps the optional keys.
func callSchema(name, args json.RawMessage, effects ...string) json.RawMessage {
	optional := []json.RawMessage{ref("common")}
	for _, effect := range effects {
		optional = append(optional, ref(effect))
	}
	own := object(member{"properties", object(member{"tool", name}, member{"args", args})})
	return object(member{"allOf", array(ref("head"), own, anyOf(optional...))})
}

// toolSchema describes a step that calls this tool with its own arguments.
func toolSchema(tool plan.Tool, input shape) json.RawMessage {
	if input.kind != "object" {
		input = shape{kind: "object"}
	}
	effect := "read"
	if tool.Writes() {
		effect = "write"
	}
	return callSchema(object(member{"const", quote(tool.Name)}), input.schema(argumentSchema), effect)
}

// argumentSchema describes a value in a step's args, where an expression may
// stand for anything. Text has no greatest length: a grammar enforces one by
// ending the string, which would cut a file or a message without a word.
func argumentSchema(s shape) json.RawMessage {
	switch {
	case s.free():
		return ref("any")
	case s.kind == "string":
		return s.schema(nil)
	case s.options != nil:
		return s.schema(argumentSchema)
	}
	return anyOf(s.schema(argumentSchema), ref("ref"))
}

// plainSchema describes a value in a call that a model makes itself.
func plainSchema(s shape) json.RawMessage { return s.schema(plainSchema) }

// schema writes the shape as JSON Schema, and the shapes within it with inner.
func (s shape) schema(inner func(shape) json.RawMessage) json.RawMessage {
	switch {
	case s.free():
		return object()
	case s.values != nil:
		return object(member{"enum", array(s.values...)})
	case s.options != nil:
		options := make([]json.RawMessage, len(s.options))
		for i, option := range s.options {
			options[i] = inner(option)
		}
		return anyOf(options...)
	}
	keys := []member{{"type", quote(s.kind)}}
	if s.kind == "array" {
		var items shape
		if s.items != nil {
			items = *s.items
		}
		keys = append(keys, member{"items", inner(items)})
	}
	if s.closed || len(s.fields) > 0 {
		var properties []member
		var required []string
		for _, f := range s.fields {
			properties = append(properties, member{f.name, inner(f.shape)})
			if f.required {
				required = append(required, f.name)
			}
		}
		keys = append(keys, member{"properties", object(properties...)})
		if len(required) > 0 {
			keys = append(keys, member{"required", stringArray(required)})
		}
		more := json.RawMessage("true")
		if s.closed {
			more = json.RawMessage("false")
		}
		keys = append(keys, member{"additionalProperties", more})
	}
	return object(keys...)
}
