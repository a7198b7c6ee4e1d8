// Package functool makes a tool of a typed Go function.
package functool

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/lease"
	"github.com/planward/planward/plan"
)

// New returns a tool that calls fn. Schemas that spec lacks are inferred from
// In, a struct or a map, and from Out. An error from fn is in doubt unless it
// is a *tool.Error.
func New[In, Out any](spec plan.Tool, fn func(context.Context, In) (Out, error)) (tool.Tool, error) {
	if spec.Name == "" {
		return nil, errors.New("a function tool needs a name")
	}
	if fn == nil {
		return nil, fmt.Errorf("tool %s: the function is nil", spec.Name)
	}
	var err error
	if len(spec.Input) == 0 {
		if spec.Input, err = inferInput[In](); err != nil {
			return nil, fmt.Errorf("tool %s: input: %w", spec.Name, err)
		}
	}
	if len(spec.Output) == 0 {
		// Out may be a type that encodes but has no schema, such as a recursive one.
		if schema, err := infer(reflect.TypeFor[Out]()); err == nil && (schema.Type != "" || schema.Types != nil) {
			spec.Output, _ = json.Marshal(schema)
		}
	}
	return tool.New(spec, function[In, Out](fn).call), nil
}

var encodedTypes = map[reflect.Type]*jsonschema.Schema{
	reflect.TypeFor[json.RawMessage](): {},
	reflect.TypeFor[json.Number]():     {Type: "number"},
	reflect.TypeFor[[]byte]():          {Types: []string{"null", "string"}},
	reflect.TypeFor[plan.Duration]():   {Type: "string"},
}

func infer(t reflect.Type) (*jsonschema.Schema, error) {
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: encodedTypes})
}

func inferInput[In any]() (json.RawMessage, error) {
	t := reflect.TypeFor[In]()
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	schema, err := infer(t)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: give the schema in the tool's Input", err)
	case schema.Type == "" && schema.Types == nil:
		return nil, nil
	case t.Kind() != reflect.Struct && t.Kind() != reflect.Map:
		return nil, fmt.Errorf("arguments have names, so %s cannot hold them: use a struct", t)
	}
	return json.Marshal(schema)
}

type function[In, Out any] func(context.Context, In) (Out, error)

func (f function[In, Out]) call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	var in In
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	if err := decoder.Decode(&in); err != nil {
		return nil, tool.Errorf(tool.Refused, "the arguments do not fit: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return nil, tool.Errorf(tool.Busy, "not called: %w", err)
	}
	type ending struct {
		result json.RawMessage
		err    error
	}
	// The function runs apart, so that one that ignores ctx cannot hold the call past its time-out.
	done := make(chan ending, 1)
	go func() {
		end := ending{err: tool.Errorf(tool.Doubt, "the function did not return")}
		defer func() {
			if cause := recover(); cause != nil {
				end.err = tool.Errorf(tool.Doubt, "the function panicked: %v", cause)
			}
			done <- end
		}()
		end.result, end.err = f.run(ctx, in)
	}()
	select {
	case end := <-done:
		return end.result, end.err
	case <-ctx.Done():
		return nil, tool.Errorf(tool.Doubt, "the function has not returned: %w", ctx.Err())
	}
}

func (f function[In, Out]) run(ctx context.Context, in In) (json.RawMessage, error) {
	if err := lease.Check(ctx); err != nil {
		return nil, tool.Errorf(tool.Busy, "not called: %w", err)
	}
	out, err := f(ctx, in)
	if err != nil {
		return nil, err
	}
	result, err := rawjson.Encode(out)
	if err != nil {
		return nil, tool.Errorf(tool.Failed, "the function ran, but its result is not JSON: %w", err)
	}
	return tool.Result(result)
}
