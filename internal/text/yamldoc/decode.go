package yamldoc

import (
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/planward/planward/internal/text/clip"
)

// maxFaults keeps the report on a hopeless document readable.
const maxFaults = 200

// Decode stores a node in the value that target points to, by its json tags.
// It reports every unknown key and wrong type, as Errors, and stores the rest.
//
// A string takes an unquoted number or boolean by its spelling. A null leaves
// its target as it is. A Node or *Node takes the node itself, as does a type with
// a DecodeNode method. A json.Unmarshaler, such as json.RawMessage, takes its JSON.
func Decode(n *Node, target any) error {
	var d decoder
	d.decode(n, reflect.ValueOf(target).Elem(), "")
	if d.faults != nil {
		return d.faults
	}
	return nil
}

type decoder struct{ faults Errors }

func (d *decoder) fault(line int, path, message string) {
	if len(d.faults) < maxFaults {
		d.faults = append(d.faults, Error{line, path, message})
	}
}

func (d *decoder) decode(n *Node, v reflect.Value, path string) {
	if n == nil || n.Kind == Null {
		return
	}
	var err error
	switch target := v.Addr().Interface().(type) {
	case *Node:
		*target = *n
	case interface{ DecodeNode(*Node) error }:
		err = target.DecodeNode(n)
	case json.Unmarshaler:
		err = target.UnmarshalJSON(n.JSON())
	case encoding.TextUnmarshaler:
		if n.Kind >= List {
			err = fmt.Errorf("must be text, not %s", n.describe())
		} else {
			err = target.UnmarshalText([]byte(n.Text))
		}
	case *any:
		numbers := json.NewDecoder(strings.NewReader(string(n.JSON())))
		numbers.UseNumber()
		err = numbers.Decode(target)
	default:
		if want := d.byKind(n, v, path); want != "" {
			err = fmt.Errorf("must be %s, not %s", want, n.describe())
		}
	}
	if err != nil {
		d.fault(n.Line, path, err.Error())
	}
}

// byKind returns what v needs if n is not that.
func (d *decoder) byKind(n *Node, v reflect.Value, path string) (want string) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.decode(n, v.Elem(), path)
	case kind == reflect.String:
		if n.Kind >= List {
			return "text"
		}
		v.SetString(n.Text)
	case kind == reflect.Bool:
		if n.Kind != Bool {
			return "true or false"
		}
		v.SetBool(strings.EqualFold(n.Text, "true"))
	case v.CanInt():
		return setInteger(n, v)
	case v.CanFloat():
		number, err := strconv.ParseFloat(jsonNumber(n.Text), v.Type().Bits())
		if n.Kind != Number || err != nil {
			return "a number"
		}
		v.SetFloat(number)
	case kind == reflect.Slice:
		if n.Kind != List {
			return "a list"
		}
		v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			d.decode(item, v.Index(i), path+"["+strconv.Itoa(i)+"]")
		}
	case n.Kind != Map:
		return "a map of keys and values"
	case kind == reflect.Map:
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		for i, key := range n.Keys {
			value := reflect.New(v.Type().Elem()).Elem()
			d.decode(n.Items[i], value, join(path, key))
			v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), value)
		}
	case kind == reflect.Struct:
		fields := fieldsOf(v.Type())
		for i, key := range n.Keys {
			if index, ok := fields[key]; ok {
				d.decode(n.Items[i], v.FieldByIndex(index), join(path, key))
			} else if len(d.faults) < maxFaults {
				d.fault(n.KeyLines[i], join(path, excerpt(key)), unknownKey(key, slices.Sorted(maps.Keys(fields))))
			}
		}
	default:
		return "a " + v.Type().String()
	}
	return ""
}

func setInteger(n *Node, v reflect.Value) (want string) {
	if n.Kind != Number {
		return "a whole number"
	}
	text := jsonNumber(n.Text)
	whole, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		number, _ := strconv.ParseFloat(text, 64)
		if number != math.Trunc(number) {
			return "a whole number"
		}
		if math.Abs(number) > 1<<53 {
			return "a smaller number"
		}
		whole = int64(number)
	}
	if v.OverflowInt(whole) {
		return "a smaller number"
	}
	v.SetInt(whole)
	return ""
}

func unknownKey(key string, known []string) string {
	if near := Nearest(key, known); near != "" {
		return fmt.Sprintf("unknown key %q: did you mean %q?", excerpt(key), near)
	}
	return fmt.Sprintf("unknown key %q: the keys here are %s", excerpt(key), strings.Join(known, ", "))
}

var fieldCache sync.Map

// fieldsOf maps a struct's keys, those of embedded structs too, to their fields.
func fieldsOf(t reflect.Type) map[string][]int {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.(map[string][]int)
	}
	fields := map[string][]int{}
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
			for key, index := range fieldsOf(field.Type) {
				if fields[key] == nil {
					fields[key] = append([]int{i}, index...)
				}
			}
		case name == "-" || !field.IsExported():
		case name == "":
			fields[field.Name] = []int{i}
		default:
			fields[name] = []int{i}
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func (n *Node) describe() string {
	switch n.Kind {
	case Null:
		return "nothing"
	case List:
		return "a list"
	case Map:
		return "a map"
	case String:
		return fmt.Sprintf("the text %q", excerpt(n.Text))
	}
	return excerpt(n.Text)
}

// excerpt is as much of a text as a message quotes.
func excerpt(text string) string { return clip.To(text, 60) }
