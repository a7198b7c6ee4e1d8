package planner

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Bounds on the reading of one schema. Past them a value may be anything.
const (
	maxShapeDepth = 10
	maxShapeNodes = 400
	maxShapeEnum  = 60
)

// A shape is what every provider and grammar understands of a JSON Schema. It
// errs towards allowing too much, since lint checks against the schema itself.
// The zero shape allows anything.
type shape struct {
	// kind is one JSON Schema type. It is empty with values or options.
	kind    string
	values  []json.RawMessage
	options []shape
	items   *shape
	fields  []field
	// closed is true for an object that has no keys but its fields.
	closed bool
	note   string
}

type field struct {
	name     string
	required bool
	shape
}

var kinds = []string{"string", "integer", "number", "boolean", "null", "array", "object"}

func (s shape) free() bool { return s.kind == "" && s.values == nil && s.options == nil }

type shapeReader struct {
	root  json.RawMessage
	nodes int
	// refs holds the references being followed, to cut a recursive schema.
	refs []string
}

func readShape(schema json.RawMessage) shape {
	r := shapeReader{root: compact(schema)}
	return r.read(r.root, 0)
}

func (r *shapeReader) read(schema json.RawMessage, depth int) shape {
	if r.nodes++; depth > maxShapeDepth || r.nodes > maxShapeNodes {
		return shape{}
	}
	keys := members(schema)
	s := r.own(keys, depth)
	if ref := text(lookup(keys, "$ref")); ref != "" && !slices.Contains(r.refs, ref) {
		r.refs = append(r.refs, ref)
		s = merge(s, r.read(r.resolve(ref), depth+1))
		r.refs = r.refs[:len(r.refs)-1]
	}
	for _, part := range elements(lookup(keys, "allOf")) {
		s = merge(s, r.read(part, depth+1))
	}
	options := slices.Concat(elements(lookup(keys, "anyOf")), elements(lookup(keys, "oneOf")))
	if s.free() {
		for _, option := range options {
			s.options = append(s.options, r.read(option, depth+1))
		}
		s = union(s.options)
	} else if len(options) > 0 || lookup(keys, "if") != nil || lookup(keys, "dependentSchemas") != nil {
		s.closed = false // A branch may bring keys of its own.
	}
	if note := describeKeys(keys); note != "" {
		s.note = note
	}
	return s
}

// own reads the keywords that need no other schema to be understood.
func (r *shapeReader) own(keys []member, depth int) shape {
	if value := lookup(keys, "const"); value != nil {
		return shape{values: []json.RawMessage{value}}
	}
	if values := elements(lookup(keys, "enum")); len(values) > 0 && len(values) <= maxShapeEnum {
		return shape{values: values}
	}
	types := elements(lookup(keys, "type"))
	switch one := lookup(keys, "type"); {
	case isString(one):
		types = append(types, one)
	case one == nil && lookup(keys, "properties") != nil:
		types = append(types, quote("object"))
	}
	if string(lookup(keys, "nullable")) == "true" && len(types) > 0 {
		types = append(types, quote("null"))
	}
	var options []shape
	for _, name := range types[:min(len(types), len(kinds))] {
		s := shape{kind: text(name)}
		switch {
		case s.kind == "object":
			s.fields, s.closed = r.fields(keys, depth)
		case s.kind == "array" && lookup(keys, "prefixItems") == nil:
			items := r.read(lookup(keys, "items"), depth+1)
			s.items = &items
		case !slices.Contains(kinds, s.kind):
			return shape{}
		}
		options = append(options, s)
	}
	return union(options)
}

func (r *shapeReader) fields(keys []member, depth int) (fields []field, closed bool) {
	properties, more := lookup(keys, "properties"), string(lookup(keys, "additionalProperties"))
	closed = (more == "false" || more == "" && properties != nil) && lookup(keys, "patternProperties") == nil
	index := map[string]int{}
	add := func(name string, schema json.RawMessage) {
		if _, ok := index[name]; !ok {
			index[name] = len(fields)
			fields = append(fields, field{name: name, shape: r.read(schema, depth+1)})
		}
	}
	for _, p := range members(properties) {
		add(p.key, p.value)
	}
	for _, name := range elements(lookup(keys, "required")) {
		add(text(name), nil)
		fields[index[text(name)]].required = true
	}
	return fields, closed
}

// resolve follows a pointer within the schema. Any other reference gives nil.
func (r *shapeReader) resolve(ref string) json.RawMessage {
	pointer, err := url.PathUnescape(ref)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	at := r.root
	for _, token := range strings.Split(pointer, "/")[1:] {
		items := elements(at)
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(items) {
			at = items[i]
			continue
		}
		at = lookup(members(at), strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
	}
	return at
}

func union(options []shape) shape {
	switch {
	case len(options) == 0 || slices.ContainsFunc(options, shape.free):
		return shape{}
	case len(options) == 1:
		return options[0]
	}
	return shape{options: options}
}

// merge returns a shape for the values that fit both a and b.
func merge(a, b shape) shape {
	if a.free() {
		return b
	}
	if a.kind != "object" {
		return a
	}
	if b.kind != "object" {
		a.closed = false
		return a
	}
	a.closed = b.closed && (a.closed || len(a.fields) == 0)
	for _, f := range b.fields {
		i := slices.IndexFunc(a.fields, func(g field) bool { return g.name == f.name })
		if i < 0 {
			a.fields = append(a.fields, f)
			continue
		}
		a.fields[i] = field{f.name, f.required || a.fields[i].required, merge(a.fields[i].shape, f.shape)}
	}
	return a
}

// describeKeys returns a schema's description and the constraints that a shape
// does not hold.
func describeKeys(keys []member) string {
	var notes []string
	if description := oneLine(text(lookup(keys, "description"))); description != "" {
		notes = append(notes, clip(description, 300))
	}
	for _, key := range []string{"default", "format", "pattern", "minimum", "maximum", "maxLength", "minItems", "maxItems"} {
		if value := lookup(keys, key); value != nil && len(value) <= 80 && string(value) != "null" {
			notes = append(notes, key+" "+string(value))
		}
	}
	return strings.Join(notes, "; ")
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// signature writes the shape as a model knows types from code, to so many
// levels of objects.
func (s shape) signature(levels int, notes bool) string {
	var list []string
	switch {
	case s.free():
		return "any"
	case s.kind == "array" && s.items != nil && !s.items.free():
		return "[" + s.items.signature(levels, notes) + "]"
	case s.kind == "object" && levels > 0 && (s.closed || len(s.fields) > 0):
		for _, f := range s.fields {
			list = append(list, f.declaration(levels-1, notes))
		}
		if !s.closed {
			list = append(list, "...")
		}
		return "{" + strings.Join(list, ", ") + "}"
	case s.kind != "":
		return s.kind
	}
	for _, value := range s.values {
		list = append(list, string(value))
	}
	for _, option := range s.options {
		list = append(list, option.signature(levels, notes))
	}
	return strings.Join(list, "|")
}

func (f field) declaration(levels int, notes bool) string {
	out := oneLine(f.name)
	if !f.required {
		out += "?"
	}
	out += ": " + f.signature(levels, notes)
	if notes && f.note != "" {
		out += " (" + f.note + ")"
	}
	return out
}
