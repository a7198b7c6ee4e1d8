package plan

import (
	"fmt"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A shape is what is certain about a value before it exists. Nil is any value.
type shape struct {
	// types lists the JSON types that it may have, or is empty for any.
	types []string
	// fields is empty unless the schema lists properties.
	fields map[string]*shape
	// open says that fields beside those are expressly allowed, with the shape others.
	open   bool
	others *shape
	items  *shape
}

func (s *shape) may(kind string) bool {
	return s == nil || len(s.types) == 0 || slices.Contains(s.types, kind) || kind == "number" && slices.Contains(s.types, "integer")
}

// lacks reports whether the shape lists its fields, and not this one.
func (s *shape) lacks(field string) bool {
	if s == nil || len(s.fields) == 0 || s.open {
		return false
	}
	_, ok := s.fields[field]
	return !ok
}

// follow returns the shape at the end of a reference, or why there is none.
func (s *shape) follow(r reference) (*shape, error) {
	for i, field := range r.path {
		switch {
		case s == nil || i >= r.firm:
			return nil, nil
		case field == atEach && s.may("object"):
			return nil, nil
		case field == atEach || field == atIndex:
			if !s.may("array") {
				return nil, fmt.Errorf("%s is %s, not a list", r.prefix(i), typeWords(s.types...))
			}
			s = s.items
		case !s.may("object"):
			return nil, fmt.Errorf("%s", noFields(r.prefix(i), clip(field), s.types...))
		case s.lacks(field):
			if r.name != nameResult && i == 0 && field == nameResult {
				return nil, fmt.Errorf("%s is the result itself, so leave out .result%s", r.name, suggest("", "fields", sortedKeys(s.fields)))
			}
			for _, name := range sortedKeys(s.fields) {
				if inner := s.fields[name]; inner != nil && inner.fields[field] != nil {
					return nil, fmt.Errorf("%s has no field %q: did you mean %s.%s.%s?", r.prefix(i), field, r.prefix(i), name, field)
				}
			}
			return nil, fmt.Errorf("%s has no field %q%s", r.prefix(i), clip(field), suggest(field, "fields", sortedKeys(s.fields)))
		default:
			next, ok := s.fields[field]
			if !ok {
				next = s.others
			}
			s = next
		}
	}
	return s, nil
}

// A shaper remembers the schemas that it has seen. One that refers to itself is
// any value at the point where it does.
type shaper map[*jsonschema.Schema]*shape

func (seen shaper) of(schema *jsonschema.Schema) *shape {
	if s, ok := seen[schema]; ok || schema == nil {
		return s
	}
	seen[schema] = nil
	s := &shape{fields: map[string]*shape{}, open: len(schema.PatternProperties) > 0}
	if schema.Types != nil {
		s.types = schema.Types.ToStrings()
	}
	for _, name := range sortedKeys(schema.Properties) {
		s.fields[name] = seen.of(schema.Properties[name])
	}
	switch additional := schema.AdditionalProperties.(type) {
	case bool:
		s.open = s.open || additional
	case *jsonschema.Schema:
		if !s.open {
			s.open, s.others = true, seen.of(additional)
		}
	}
	if each, ok := schema.Items.(*jsonschema.Schema); ok {
		s.items = seen.of(each)
	} else if len(schema.PrefixItems) == 0 {
		s.items = seen.of(schema.Items2020)
	}
	for _, also := range append([]*jsonschema.Schema{schema.Ref}, schema.AllOf...) {
		if other := seen.of(also); other != nil {
			if len(s.types) == 0 {
				s.types = other.types
			}
			s.absorb(other)
		} else if also != nil {
			s.open = true
		}
	}
	for _, maybe := range []*jsonschema.Schema{schema.Then, schema.Else} {
		if other := seen.of(maybe); other != nil {
			s.absorb(other)
		}
	}
	seen.choice(s, slices.Concat(schema.AnyOf, schema.OneOf))
	seen[schema] = s
	return s
}

// choice widens s to take each of the branches.
func (seen shaper) choice(s *shape, branches []*jsonschema.Schema) {
	var union []string
	typed, listed, lists := true, len(s.fields) > 0, 0
	for _, branch := range branches {
		other := seen.of(branch)
		if other == nil {
			other = &shape{}
		}
		union, typed = append(union, other.types...), typed && len(other.types) > 0
		if other.may("object") && len(other.fields) == 0 && !listed {
			s.open = true
		}
		if other.may("array") {
			lists++
		}
		s.absorb(other)
	}
	if lists > 1 {
		s.items = nil
	}
	if typed && len(s.types) == 0 {
		slices.Sort(union)
		s.types = slices.Compact(union)
	}
}

// absorb adds the fields of other. One that both describe may be either, so anything.
func (s *shape) absorb(other *shape) {
	for name, field := range other.fields {
		if mine, ok := s.fields[name]; ok && mine != field {
			field = nil
		}
		s.fields[name] = field
	}
	if other.open {
		s.open, s.others = true, nil
	}
	if s.items == nil {
		s.items = other.items
	}
}
