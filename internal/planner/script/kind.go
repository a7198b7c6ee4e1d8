package script

import (
	"slices"

	"github.com/planward/planward/plan"
)

// The JSON types.
const (
	text    = "string"
	number  = "number"
	boolean = "boolean"
	null    = "null"
	list    = "array"
	object  = "object"
)

var pythonNames = map[string]string{text: "a string", number: "a number", boolean: "True or False", null: "None", list: "a list", object: "an object"}

// A kind is what is known of a value before the run. The zero kind is any value.
// It lets the compiler refuse a wrong field early, and write a plainer expression.
type kind struct {
	// name is the value's JSON type, if it has only one.
	name   string
	schema *plan.Shape
	// items describes the elements of a list that has no schema, and tuple each in turn.
	items *kind
	tuple []kind
	// exists is true for a result that has come in, which may hold more than its schema says.
	exists bool
}

var aText = kind{name: text}

func kindOf(schema *plan.Shape, exists bool) kind {
	k := kind{schema: schema, exists: exists}
	if types := schema.Types(); len(types) == 1 {
		if k.name = types[0]; k.name == "integer" {
			k.name = number
		}
	}
	return k
}

func listOf(items kind) kind { return kind{name: list, items: &items} }

func (k kind) element() kind {
	switch {
	case k.items != nil:
		return *k.items
	case k.name == text:
		return aText
	}
	return kindOf(k.schema.Items(), k.exists)
}

func (k kind) fields() []string {
	required, optional := k.schema.Fields()
	return slices.Concat(required, optional)
}

// isRecord reports whether the value is an object whose fields are all known.
func (k kind) isRecord() bool {
	_, open := k.schema.Field("\x00")
	return k.name == object && !open
}

// orNull is the kind of a value that may also be absent.
func (k kind) orNull() kind {
	k.name = ""
	return k
}

// either is the kind of a value that may be of kind a or of kind b.
func either(a, b kind) kind {
	switch {
	case a.name == null && b.name != null:
		return b.orNull()
	case b.name == null && a.name != null:
		return a.orNull()
	case a.name != b.name:
		return kind{}
	case a.schema == b.schema && a.items == b.items && a.tuple == nil && b.tuple == nil:
		return a
	case a.name == list:
		return listOf(either(a.element(), b.element()))
	}
	return kind{name: a.name}
}
