package planner

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// A detail is how much is said of a tool.
type detail int

const (
	full detail = iota
	// brief has a short description, shallow types, and no notes on fields.
	brief
)

const (
	maxDescription   = 1200
	briefDescription = 160
	maxNote          = 300
	maxChoices       = 60
	// maxFields bounds the fields that one signature names, however its schemas refer to each other.
	maxFields = 400
)

// A signature writes a tool as a model knows functions from Python:
//
//	name(arg: str, other: int = None) -> {field: bool}  # read: Description. arg: A note.
type signature struct {
	detail detail
	fields int
	notes  []string
}

func signatureOf(name string, tool plan.Tool, d detail) string {
	s := &signature{detail: d}
	levels, room := 4, maxDescription
	if d == brief {
		levels, room = 2, briefDescription
	}
	input, output := plan.ShapeOf(tool.Input), plan.ShapeOf(tool.Output)
	parameters := s.fieldsOf(input, levels-1, script.Identifier, " = None", !tool.Writes())
	if input == nil {
		parameters = "..."
	}
	line := name + "(" + parameters + ")"
	// Small models take a result that only wraps a list for the list itself, unless they are shown the way to it.
	if required, optional := output.Fields(); len(required)+len(optional) == 1 {
		name := slices.Concat(required, optional)[0]
		if field, _ := output.Field(name); slices.Contains(field.Types(), "array") && script.Identifier(name) == name {
			line, output, levels = line+"."+name, field, levels-1
		}
	}
	if gives := s.typeOf(output, levels); gives != anyType {
		line += " -> " + gives
	}
	// A result with no one type can be told only in words.
	if note := output.Note(); note != "" && len(output.Types()) != 1 && d == full {
		s.notes = append(s.notes, "Result: "+strings.TrimSuffix(clip.To(note, maxNote), ".")+".")
	}
	effect := plan.Read
	if tool.Writes() {
		effect = plan.Write
	}
	line += "  # " + string(effect)
	if d == full && tool.Reference != "" {
		s.notes = append(s.notes, oneLine(tool.Reference))
	}
	if words := strings.TrimSpace(clip.To(oneLine(tool.Description), room) + " " + strings.Join(s.notes, " ")); words != "" {
		line += ": " + words
	}
	return breakTokens(line)
}

const anyType = "Any"

var pythonTypes = map[string]string{"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "array": "list", "object": "dict"}

// typeOf writes a shape, to so many levels of objects.
func (s *signature) typeOf(shape *plan.Shape, levels int) string {
	if choices := shape.Choices(); len(choices) > 0 && len(choices) <= maxChoices {
		return strings.Join(choices, " | ")
	}
	required, optional := shape.Fields()
	types, hasFields := shape.Types(), len(required)+len(optional) > 0
	if len(types) == 0 && hasFields {
		types = []string{"object"}
	}
	var options []string
	for _, name := range types {
		switch {
		case name == "object" && hasFields && levels > 0:
			options = append(options, "{"+s.fieldsOf(shape, levels-1, oneLine, "", false)+"}")
		case name == "array" && shape.Items() != nil:
			options = append(options, "["+s.typeOf(shape.Items(), levels)+"]")
		default:
			options = append(options, pythonTypes[name])
		}
	}
	if len(options) > 1 && options[0] == "None" {
		options = append(options[1:], "None")
	}
	return cmp.Or(strings.Join(options, " | "), anyType)
}

// fieldsOf writes the fields of an object. mark follows each that may be left out.
func (s *signature) fieldsOf(shape *plan.Shape, levels int, spell func(string) string, mark string, ofRead bool) string {
	required, optional := shape.Fields()
	var written []string
	for i, name := range slices.Concat(required, optional) {
		if s.fields++; s.fields > maxFields {
			return strings.Join(append(written, "..."), ", ")
		}
		field, _ := shape.Field(name)
		if note := field.Note(); note != "" && s.detail == full {
			if note = spell(name) + ": " + strings.TrimSuffix(clip.To(note, maxNote), ".") + "."; !slices.Contains(s.notes, note) {
				s.notes = append(s.notes, note)
			}
		}
		text := spell(name) + ": " + s.typeOf(field, levels)
		// A schema that requires nothing usually has not said, except that of a read, whose fields are then filters.
		if i >= len(required) && (len(required) > 0 || ofRead) {
			text += mark
		}
		written = append(written, text)
	}
	return strings.Join(written, ", ")
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// callText writes a call as a script would, with its arguments as JSON in at most room bytes.
func callText(function string, args json.RawMessage, room int) string {
	var written []string
	for _, arg := range rawjson.Members(shorten(args, room)) {
		written = append(written, script.Identifier(arg.Key)+"="+string(arg.Value))
	}
	if len(written) == 0 && len(args) > len("{}") {
		written = append(written, "…")
	}
	return function + "(" + strings.Join(written, ", ") + ")"
}

// plainSchema writes a shape as a JSON Schema that every provider takes, with no descriptions.
func plainSchema(shape *plan.Shape, levels int) json.RawMessage {
	var keys []rawjson.Member
	if choices := shape.Choices(); len(choices) > 0 && len(choices) <= maxChoices {
		keys = append(keys, rawjson.Pair("enum", json.RawMessage("["+strings.Join(choices, ",")+"]")))
	}
	if types := shape.Types(); len(types) == 1 {
		keys = append(keys, rawjson.Pair("type", rawjson.Quote(types[0])))
		if types[0] == "array" {
			keys = append(keys, rawjson.Pair("items", plainSchema(shape.Items(), levels)))
		}
	}
	required, optional := shape.Fields()
	if len(required)+len(optional) == 0 || levels == 0 {
		return rawjson.Object(keys...)
	}
	var properties []rawjson.Member
	for _, name := range slices.Concat(required, optional) {
		field, _ := shape.Field(name)
		properties = append(properties, rawjson.Pair(name, plainSchema(field, levels-1)))
	}
	if keys = append(keys, rawjson.Pair("properties", rawjson.Object(properties...))); len(required) > 0 {
		keys = append(keys, rawjson.Pair("required", rawjson.MustEncode(required)))
	}
	return rawjson.Object(keys...)
}
