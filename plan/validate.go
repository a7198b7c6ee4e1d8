package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// CheckValue checks a value against a JSON Schema. It never loads a remote or file $ref.
func CheckValue(schema, value json.RawMessage) error {
	decoded, err := decodeJSON(value)
	if err != nil {
		return err
	}
	return faultError("", partial{value: decoded}.check(schema))
}

// A partial is decoded JSON in which some values are not known yet.
type partial struct {
	value any
	holes []hole
}

// A hole is a string of a template that cannot be resolved yet. It stays as it was written.
type hole struct {
	path []string
	// text is true if the value will be a string, and false if it may be anything.
	text bool
}

// known reports whether nothing at, above or below the path is a hole.
func (p partial) known(path ...string) bool {
	return !slices.ContainsFunc(p.holes, func(h hole) bool { return hasPrefix(h.path, path) || hasPrefix(path, h.path) })
}

// A fault is one way in which a value breaks its schema.
type fault struct {
	path    []string
	message string
	// wrongType is set when that is the fault.
	wrongType *kind.Type
}

func faultError(root string, faults []fault) error {
	if len(faults) == 0 {
		return nil
	}
	const most = 10
	var parts []string
	for _, f := range faults[:min(len(faults), most)] {
		parts = append(parts, strings.TrimPrefix(excerpt(fieldPath(root, f.path))+": "+f.message, ": "))
	}
	if len(faults) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(faults)-most))
	}
	return errors.New(strings.Join(parts, "; "))
}

// check returns the faults that are there whatever fills the holes.
func (p partial) check(schema json.RawMessage) []fault {
	compiled := compileSchema(schema)
	if compiled.err != nil {
		return []fault{{message: "the schema cannot be used: " + compiled.err.Error()}}
	}
	if compiled.schema == nil {
		return nil
	}
	if err := checkNumbers(p.value); err != nil {
		return []fault{{message: err.Error()}}
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](compiled.schema.Validate(p.value))
	if !ok {
		return nil
	}
	faults := p.faults(invalid)
	for i, f := range faults {
		if f.message == notAllowed && len(f.path) > 0 {
			last := len(f.path) - 1
			if parent, _ := compiled.shape.follow(reference{path: f.path[:last], required: last}); parent.lacks(f.path[last]) {
				faults[i].message += suggest(f.path[last], "names", sortedKeys(parent.fields))
			}
		}
	}
	return faults
}

const notAllowed = "is not allowed"

var english = message.NewPrinter(language.English)

func (p partial) faults(e *jsonschema.ValidationError) []fault {
	if !p.certain(e) {
		return nil
	}
	at := e.InstanceLocation
	var faults []fault
	each := func(names []string, message string) {
		for _, name := range names {
			faults = append(faults, fault{path: append(slices.Clone(at), name), message: message})
		}
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			faults = append(faults, p.faults(cause)...)
		}
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return p.nearestBranch(e)
		}
		return []fault{{path: at, message: "fits more than one of the forms that are allowed"}}
	case *kind.Required:
		each(k.Missing, "is required")
	case *kind.AdditionalProperties:
		each(k.Properties, notAllowed)
	case *kind.FalseSchema:
		return []fault{{path: at, message: notAllowed}}
	case *kind.Type:
		return []fault{typeFault(at, k)}
	case *kind.Enum:
		options := make([]string, len(k.Want))
		for i, option := range k.Want {
			options[i] = string(appendJSON(nil, option))
		}
		return []fault{{path: at, message: fmt.Sprintf("must be one of %s, not %s", listed(options), excerpt(string(appendJSON(nil, k.Got))))}}
	case *kind.Pattern:
		return []fault{{path: at, message: fmt.Sprintf("%q does not match the pattern %s", excerpt(k.Got), excerpt(k.Want))}}
	default:
		return []fault{{path: at, message: excerpt(k.LocalizedString(english))}}
	}
	// The validator visits properties in random order.
	slices.SortFunc(faults, func(a, b fault) int {
		return cmp.Or(slices.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	return faults
}

func typeFault(at []string, k *kind.Type) fault {
	return fault{at, fmt.Sprintf("must be %s, not %s", typeWords(k.Want...), typeWords(k.Got)), k}
}

// certain reports whether the error remains whatever values fill the holes.
func (p partial) certain(e *jsonschema.ValidationError) bool {
	if len(p.holes) == 0 {
		return true
	}
	// Each error is held against each hole. With very many, the check waits for the values.
	if len(p.holes) > 1000 {
		return false
	}
	for _, conditional := range []string{"/then/", "/else/", "/unevaluatedProperties/", "/unevaluatedItems/"} {
		if strings.Contains(e.SchemaURL+"/", conditional) {
			return false
		}
	}
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf, *kind.AnyOf, *kind.FalseSchema,
		*kind.Required, *kind.AdditionalProperties, *kind.MinItems, *kind.MaxItems, *kind.DependentRequired:
		return true
	case *kind.Type:
		return !slices.ContainsFunc(p.holes, func(h hole) bool { return !h.text && slices.Equal(h.path, e.InstanceLocation) })
	case *kind.OneOf:
		if len(e.Causes) > 0 {
			return true
		}
	}
	return p.known(e.InstanceLocation...)
}

// nearestBranch explains a value that fits no branch of a choice, by the branch
// of its own type that has the fewest faults.
func (p partial) nearestBranch(e *jsonschema.ValidationError) []fault {
	var nearest []fault
	var wrong kind.Type
	for _, branch := range e.Causes {
		faults := p.faults(branch)
		switch {
		case len(faults) == 0:
			return nil
		case faults[0].wrongType != nil && len(faults[0].path) == len(e.InstanceLocation):
			wrong.Got, wrong.Want = faults[0].wrongType.Got, append(wrong.Want, faults[0].wrongType.Want...)
		case nearest == nil || len(faults) < len(nearest):
			nearest = faults
		}
	}
	if nearest == nil {
		wrong.Want = slices.Compact(wrong.Want)
		return []fault{typeFault(e.InstanceLocation, &wrong)}
	}
	return nearest
}
