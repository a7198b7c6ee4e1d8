package model

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// OpenAI's bounds on a strict schema. The one on bytes stands in for its
// several bounds on the length of names and values.
const (
	strictDepth      = 10
	strictProperties = 5000
	strictEnumValues = 1000
	strictBytes      = 120_000
)

var stringFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// A strictSchema has a field for each keyword that strict mode allows, so that
// any other keyword fails to decode.
type strictSchema struct {
	Type                 json.RawMessage          `json:"type"`
	Properties           map[string]*strictSchema `json:"properties"`
	Required             []string                 `json:"required"`
	AdditionalProperties *bool                    `json:"additionalProperties"`
	Items                *strictSchema            `json:"items"`
	AnyOf                []*strictSchema          `json:"anyOf"`
	Ref                  string                   `json:"$ref"`
	Defs                 map[string]*strictSchema `json:"$defs"`
	Enum                 []json.RawMessage        `json:"enum"`
	Format               string                   `json:"format"`
	Description          string                   `json:"description"`

	Title, Pattern, Const, MinItems, MaxItems                        json.RawMessage
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum, MultipleOf json.RawMessage
}

// isStrict reports whether schema meets the rules of strict mode. In doubt it
// says no: a schema wrongly called strict is refused.
func isStrict(schema json.RawMessage) bool {
	if len(schema) > strictBytes {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.DisallowUnknownFields()
	var root strictSchema
	if decoder.Decode(&root) != nil || string(root.Type) != `"object"` || root.AnyOf != nil {
		return false
	}
	var size strictSize
	return size.allows(&root, 1) && size.properties <= strictProperties && size.enumValues <= strictEnumValues
}

type strictSize struct{ properties, enumValues int }

func (z *strictSize) allows(s *strictSchema, depth int) bool {
	if s == nil || depth > strictDepth {
		return false
	}
	if s.Ref != "" {
		return strings.HasPrefix(s.Ref, "#") && s.Type == nil && s.Description == "" && s.Title == nil
	}
	is := func(kind string) bool { return bytes.Contains(s.Type, []byte(kind)) }
	switch {
	case s.Type == nil && s.AnyOf == nil,
		s.Format != "" && !slices.Contains(stringFormats, s.Format),
		is("array") && !z.allows(s.Items, depth+1),
		is("object") && (s.Properties == nil || s.AdditionalProperties == nil || *s.AdditionalProperties),
		len(s.Required) != len(s.Properties):
		return false
	}
	z.properties += len(s.Properties)
	z.enumValues += len(s.Enum)
	for name, property := range s.Properties {
		if !slices.Contains(s.Required, name) || !z.allows(property, depth+1) {
			return false
		}
	}
	for _, definition := range s.Defs {
		if !z.allows(definition, depth+1) {
			return false
		}
	}
	return !slices.ContainsFunc(s.AnyOf, func(branch *strictSchema) bool { return !z.allows(branch, depth) })
}

// describesObject is false for a schema whose type rules out an object.
func describesObject(schema json.RawMessage) bool {
	var root struct{ Type json.RawMessage }
	return json.Unmarshal(schema, &root) == nil && (root.Type == nil || bytes.Contains(root.Type, []byte("object")))
}
