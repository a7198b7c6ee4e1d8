package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// A Shape is what is certain about a value before it exists. Nil is any value.
type Shape struct {
	// types lists the JSON types that it may have, or is empty for any.
	types []string
	// fields is empty unless the schema lists properties.
	fields map[string]*Shape
	// open says that fields beside those are expressly allowed, with the shape others.
	open   bool
	others *Shape
	items  *Shape
	// occasional names fields that a value may have, and that are not listed with the others.
	occasional []string
	// required lists the fields that must be there, in the schema's order.
	required []string
	// choices lists the only values allowed, if the schema does.
	choices []any
	note    string
}

// Types returns the JSON Schema types that the value may have, or none if it may have any.
func (s *Shape) Types() []string {
	if s == nil {
		return nil
	}
	return s.types
}

// Fields returns the names of an object's fields: the required ones in the
// schema's order, and then the others sorted.
func (s *Shape) Fields() (required, optional []string) {
	if s == nil {
		return nil, nil
	}
	return s.required, slices.DeleteFunc(sortedKeys(s.fields), func(name string) bool { return slices.Contains(s.required, name) })
}

// Field returns the shape of a field. It returns false if the object has no such field.
func (s *Shape) Field(name string) (*Shape, bool) {
	if s == nil {
		return nil, true
	}
	if field, ok := s.fields[name]; ok {
		return field, true
	}
	return s.others, !s.lacks(name)
}

// Items returns the shape of a list's elements.
func (s *Shape) Items() *Shape {
	if s == nil {
		return nil
	}
	return s.items
}

// Choices returns the JSON of the only values that are allowed, if there is such a list.
func (s *Shape) Choices() (choices []string) {
	if s != nil {
		for _, choice := range s.choices {
			choices = append(choices, string(appendJSON(nil, choice)))
		}
	}
	return choices
}

// Note returns the schema's description, with the constraints that a caller should know of.
func (s *Shape) Note() string {
	if s == nil {
		return ""
	}
	return s.note
}

func (s *Shape) may(kind string) bool {
	return s == nil || len(s.types) == 0 || slices.Contains(s.types, kind) || kind == "number" && slices.Contains(s.types, "integer")
}

// lacks reports whether the shape lists its fields, and not this one.
func (s *Shape) lacks(field string) bool {
	if s == nil || len(s.fields) == 0 || s.open {
		return false
	}
	_, ok := s.fields[field]
	return !ok && !slices.Contains(s.occasional, field)
}

// follow returns the shape at the end of a reference, or why there is none.
func (s *Shape) follow(r reference) (*Shape, error) {
	for i, field := range r.path {
		switch {
		case s == nil || i >= r.required:
			return nil, nil
		case field == atEach && s.may("object"):
			return nil, nil
		case field == atEach || field == atIndex:
			if !s.may("array") {
				return nil, fmt.Errorf("%s is %s, not a list", r.prefix(i), typeWords(s.types...))
			}
			s = s.items
		case !s.may("object"):
			return nil, fmt.Errorf("%s", noFields(r.prefix(i), excerpt(field), s.types...))
		case s.lacks(field):
			if r.name != nameResult && i == 0 && field == nameResult {
				return nil, fmt.Errorf("%s is the result itself, so leave out .result%s", r.name, suggest("", "fields", sortedKeys(s.fields)))
			}
			for _, name := range sortedKeys(s.fields) {
				if inner := s.fields[name]; inner != nil && inner.fields[field] != nil {
					return nil, fmt.Errorf("%s has no field %q: did you mean %s.%s.%s?", r.prefix(i), field, r.prefix(i), name, field)
				}
			}
			return nil, fmt.Errorf("%s has no field %q%s", r.prefix(i), excerpt(field), suggest(field, "fields", sortedKeys(s.fields)))
		default:
			s, _ = s.Field(field)
		}
	}
	return s, nil
}

// listOfNames matches a pattern that only lists names, such as ^(text|json)$.
var listOfNames = regexp.MustCompile(`^\^\(([\w|]+)\)\$$`)

// A shaper remembers the schemas that it has seen. One that refers to itself is
// any value at the point where it does.
type shaper map[*jsonschema.Schema]*Shape

func (seen shaper) of(schema *jsonschema.Schema) *Shape {
	if s, ok := seen[schema]; ok || schema == nil {
		return s
	}
	seen[schema] = nil
	s := &Shape{fields: map[string]*Shape{}}
	for pattern := range schema.PatternProperties {
		if names := listOfNames.FindStringSubmatch(pattern.String()); names != nil {
			s.occasional = append(s.occasional, strings.Split(names[1], "|")...)
		} else {
			s.open = true
		}
	}
	if schema.Types != nil {
		s.types = schema.Types.ToStrings()
	}
	s.required, s.note = slices.Clone(schema.Required), noteOf(schema)
	if schema.Enum != nil {
		s.choices = schema.Enum.Values
	} else if schema.Const != nil {
		s.choices = []any{*schema.Const}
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
			if s.note = cmp.Or(s.note, other.note); s.choices == nil {
				s.choices = other.choices
			}
			for _, name := range other.required {
				if !slices.Contains(s.required, name) {
					s.required = append(s.required, name)
				}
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

func noteOf(schema *jsonschema.Schema) string {
	var notes []string
	if schema.Description != "" {
		notes = append(notes, strings.Join(strings.Fields(schema.Description), " "))
	}
	if schema.Default != nil && *schema.Default != nil {
		notes = append(notes, "default "+excerpt(string(appendJSON(nil, *schema.Default))))
	}
	if schema.Format != nil {
		notes = append(notes, "format "+schema.Format.Name)
	}
	if schema.Pattern != nil && schema.Pattern.String() != "" {
		notes = append(notes, "pattern "+excerpt(schema.Pattern.String()))
	}
	if schema.Minimum != nil {
		notes = append(notes, "at least "+canonicalNumber(schema.Minimum.FloatString(10)))
	}
	if schema.Maximum != nil {
		notes = append(notes, "at most "+canonicalNumber(schema.Maximum.FloatString(10)))
	}
	return strings.Join(notes, "; ")
}

// choice widens s to take each of the branches.
func (seen shaper) choice(s *Shape, branches []*jsonschema.Schema) {
	var union []string
	typed, listed, lists := true, len(s.fields) > 0, 0
	for _, branch := range branches {
		other := seen.of(branch)
		if other == nil {
			other = &Shape{}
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
func (s *Shape) absorb(other *Shape) {
	for name, field := range other.fields {
		if mine, ok := s.fields[name]; ok && mine != field {
			field = nil
		}
		s.fields[name] = field
	}
	s.occasional = append(s.occasional, other.occasional...)
	slices.Sort(s.occasional)
	s.occasional = slices.Compact(s.occasional)
	if other.open {
		s.open, s.others = true, nil
	}
	if s.items == nil {
		s.items = other.items
	}
}
