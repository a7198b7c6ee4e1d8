package plan

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

//go:embed plan.schema.json
var planSchema []byte

// Schema returns the JSON Schema of a plan file.
func Schema() json.RawMessage { return bytes.Clone(planSchema) }

const (
	maxSchemaBytes = 1 << 20
	schemaURL      = "planward:///schema.json"
)

// A compiledSchema is shared between goroutines and never changed. For an absent
// schema all its fields are nil.
type compiledSchema struct {
	schema *jsonschema.Schema
	shape  *Shape
	err    error
}

var schemas = must(lru.New[string, compiledSchema](2048))

func compileSchema(data json.RawMessage) compiledSchema {
	if rawType(data) == "null" {
		return compiledSchema{}
	}
	if len(data) > maxSchemaBytes {
		return compiledSchema{err: fmt.Errorf("the schema is larger than the limit of %d MB", maxSchemaBytes>>20)}
	}
	key := string(data)
	compiled, ok := schemas.Get(key)
	if !ok {
		if compiled.schema, compiled.err = newSchema(data); compiled.err == nil {
			compiled.shape = shaper{}.of(compiled.schema)
		}
		schemas.Add(key, compiled)
	}
	return compiled
}

// ShapeOf returns what a JSON Schema says of its values, or nil if it says nothing.
func ShapeOf(schema json.RawMessage) *Shape { return compileSchema(schema).shape }

func newSchema(data json.RawMessage) (*jsonschema.Schema, error) {
	document, err := decodeJSON(data)
	if err == nil {
		err = checkNumbers(document)
	}
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(schemaURL)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return nil, fmt.Errorf("not a valid JSON Schema: %w", faultError("", partial{}.faults(cause)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid JSON Schema: %s", strings.ReplaceAll(err.Error(), schemaURL, ""))
	}
	return schema, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("other documents are never loaded: put the definition under $defs")
}

// compilePattern lets a pattern that only Go cannot run, such as a lookahead,
// match anything. The tool still checks it, and stays usable.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		switch fault.Code {
		case syntax.ErrInvalidPerlOp, syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatSize, syntax.ErrInvalidNamedCapture, syntax.ErrInvalidCharRange:
			return regexp.Compile("")
		}
	}
	return compiled, err
}

// checkNumbers refuses a number such as 1e999999, which the validator would write out in full.
func checkNumbers(value any) error {
	switch value := value.(type) {
	case json.Number:
		if _, power, _ := strings.Cut(strings.ToLower(string(value)), "e"); len(strings.TrimLeft(power, "+-0")) > 3 || len(value) > 10*maxDigits {
			return fmt.Errorf("the number %s is out of range", excerpt(string(value)))
		}
	case []any:
		for _, item := range value {
			if err := checkNumbers(item); err != nil {
				return err
			}
		}
	case map[string]any:
		for _, key := range sortedKeys(value) {
			if err := checkNumbers(value[key]); err != nil {
				return err
			}
		}
	}
	return nil
}
