package plan

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/google/cel-go/common/types/ref"
)

// A Field is one string of a template that holds expressions.
type Field struct {
	Path   []string
	Source string
	// Names lists what its expressions refer to, as Names does.
	Names []string
	// Reference is set if Source is nothing but a reference: the name, and then the fields below it.
	Reference []string
}

// Fields lists the strings of a JSON template that hold expressions.
func Fields(template json.RawMessage) (fields []Field) {
	value, _ := decodeJSON(template)
	mapStrings(value, nil, func(path []string, source string) any {
		t, _ := parseTemplate(source)
		field := Field{Path: slices.Clone(path), Source: source}
		for _, x := range t.expressions() {
			field.Names = append(field.Names, Names(x.source)...)
		}
		if x := t.whole(); x != nil && x.plain != nil {
			field.Reference = append([]string{x.plain.name}, x.plain.path...)
		}
		if len(t.expressions()) > 0 {
			fields = append(fields, field)
		}
		return nil
	})
	return fields
}

// Names lists what a bare expression refers to. A var is "vars.NAME", and an argument "args.NAME".
func Names(expr string) (names []string) {
	if expr == "" {
		return nil
	}
	for _, r := range compile(expr).refs {
		if fields := fieldsOnly(r.path); (r.name == nameVars || r.name == nameArgs) && len(fields) > 0 {
			names = append(names, r.name+"."+fields[0])
		} else if !r.isType() {
			names = append(names, r.name)
		}
	}
	return names
}

// A Hole is a string of a template that could not be worked out.
type Hole struct {
	Path []string
	Err  error
}

// Fill is Expand for a template of which some expressions may fail. Those stay as they are written.
func (s Scope) Fill(template json.RawMessage) (filled json.RawMessage, holes []Hole) {
	value, _ := decodeJSON(template)
	r := s.resolver()
	value = mapStrings(value, nil, func(path []string, source string) any {
		expanded, err := r.expand(source)
		if err == nil {
			return expanded
		}
		holes = append(holes, Hole{slices.Clone(path), err})
		t, _ := parseTemplate(source)
		var text string
		for _, p := range t {
			piece, err := r.text([]part{p})
			if err != nil {
				piece = "${" + p.expr.source + "}"
			}
			text += piece
		}
		return text
	})
	return appendJSON(nil, value), holes
}

// Replace returns canonical JSON in which the value at a path is a text. The path must exist.
func Replace(data json.RawMessage, path []string, text string) json.RawMessage {
	var replace func(value any, path []string) any
	replace = func(value any, path []string) any {
		if len(path) == 0 {
			return text
		}
		switch value := value.(type) {
		case map[string]any:
			value[path[0]] = replace(value[path[0]], path[1:])
		case []any:
			i, _ := strconv.Atoi(path[0])
			value[i] = replace(value[i], path[1:])
		}
		return value
	}
	value, _ := decodeJSON(data)
	return appendJSON(nil, replace(value, path))
}

// Cached returns a scope that, with its copies, decodes a large value only once. Lookup
// must then give the very same bytes each time. It is for one goroutine.
func (s Scope) Cached() Scope {
	s.decoded = map[*byte]ref.Val{}
	return s
}
