package script

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

// The precedence of a CEL expression, from the loosest.
const (
	choiceLevel = iota
	orLevel
	andLevel
	compareLevel
	sumLevel
	productLevel
	unaryLevel
	atomLevel
)

// These marks stand in a value's expression until it is written into the plan. A
// string literal cannot hold one, since it spells control characters as escapes.
const (
	// nameStart and nameEnd enclose the id of a step, or "item", "vars" or "run".
	nameStart, nameEnd = "\x01", "\x02"
	// localMark encloses the number of a comprehension's variable that has no name yet.
	localMark = "\x03"
	// unorderedMark says that the value depends on the order of an object's keys.
	unorderedMark = "\x04"
)

// A value is a Python expression, compiled to CEL.
type value struct {
	cel   string
	level int
	kind  kind
	// json is set for a constant.
	json json.RawMessage
	// parts holds the pieces of an f-string.
	parts []value
	// A list or a dict that is written out has items, and the dict has their keys in order.
	written bool
	items   []value
	keys    []string
	// from is set for a list that one filter and one map make.
	from *selection
}

func atom(cel string, k kind) value { return value{cel: cel, level: atomLevel, kind: k} }

func reference(id string, k kind) value { return atom(nameStart+id+nameEnd, k) }

func str(s string) value {
	return value{cel: strconv.Quote(s), level: atomLevel, kind: aText, json: rawjson.MustEncode(s)}
}

var (
	none = constant([]byte("null"))
	yes  = constant([]byte("true"))
	no   = constant([]byte("false"))
)

// constant returns the value of valid JSON.
func constant(data json.RawMessage) value {
	v := value{cel: string(data), level: atomLevel, json: data}
	switch data[0] {
	case '"':
		return str(v.text())
	case '[':
		var values []value
		for _, item := range rawjson.Elements(data) {
			values = append(values, constant(item))
		}
		return listValue(values)
	case '{':
		v.kind.name = object
	case 'n':
		v.kind.name = null
	case 't', 'f':
		v.kind.name = boolean
	default:
		v.kind.name = number
		if _, err := strconv.ParseInt(v.cel, 10, 64); err != nil && !strings.ContainsAny(v.cel, ".e") {
			v.cel = `float("` + v.cel + `")` // CEL has no literal for an integer of this size.
		} else if data[0] == '-' {
			v.level = unaryLevel
		}
	}
	return v
}

// text returns the text of a string constant.
func (v value) text() (s string) {
	_ = json.Unmarshal(v.json, &s)
	return s
}

func (v value) isText() bool { return len(v.json) > 0 && v.json[0] == '"' }

func (v value) is(other value) bool { return v.cel == other.cel }

func listValue(items []value) value {
	v := atom("["+commas(items)+"]", kind{name: list})
	v.written, v.items = true, items
	known := []json.RawMessage{}
	for i, item := range items {
		element := item.kind
		if i > 0 {
			element = either(*v.kind.items, element)
		}
		v.kind.items, v.kind.tuple = &element, append(v.kind.tuple, item.kind)
		if item.json != nil {
			known = append(known, item.json)
		}
	}
	if len(known) == len(items) {
		v.json = rawjson.MustEncode(known)
	}
	return v
}

func commas(values []value) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.cel
	}
	return strings.Join(parts, ", ")
}

// at returns the expression as an operand that needs this precedence.
func (v value) at(level int) string {
	if v.level < level {
		return "(" + v.cel + ")"
	}
	return v.cel
}

func function(name string, k kind, args ...value) value { return atom(name+"("+commas(args)+")", k) }

func (v value) method(name string, k kind, args ...value) value {
	return function(v.at(atomLevel)+"."+name, k, args...)
}

func infix(a value, operator string, b value, level int, k kind) value {
	left := level
	if level == compareLevel {
		left++
	}
	return value{cel: a.at(left) + " " + operator + " " + b.at(level+1), level: level, kind: k}
}

func and(a, b value) value {
	switch {
	case a.is(yes):
		return b
	case b.is(yes):
		return a
	}
	return infix(a, "&&", b, andLevel, yes.kind)
}

func or(a, b value) value {
	switch {
	case a.is(no):
		return b
	case b.is(no):
		return a
	}
	return infix(a, "||", b, orLevel, yes.kind)
}

func not(v value) value {
	if v.level == unaryLevel && strings.HasPrefix(v.cel, "!") {
		return atom(v.cel[1:], yes.kind)
	}
	return value{cel: "!" + v.at(atomLevel), level: unaryLevel, kind: yes.kind}
}

func choice(condition, a, b value) value {
	switch {
	case a.is(b) || condition.is(yes):
		return a
	case condition.is(no):
		return b
	case a.is(yes) && b.is(no):
		return condition
	}
	return value{cel: condition.at(orLevel) + " ? " + a.at(orLevel) + " : " + b.cel, level: choiceLevel, kind: either(a.kind, b.kind)}
}

func truthy(v value) value {
	if v.kind.name == boolean {
		return v
	}
	return function("truthy", yes.kind, v)
}

// asText is Python's str.
func asText(v value) value {
	if v.kind.name == text {
		return v
	}
	return function("str", aText, v)
}

// ordered returns v without the mark of an object's order, once that order no longer matters.
func (v value) ordered() value {
	v.cel = strings.ReplaceAll(v.cel, unorderedMark, "")
	return v
}

func (v value) unordered() bool { return strings.Contains(v.cel, unorderedMark) }

var marked = regexp.MustCompile(nameStart + `(\w+)` + nameEnd)

// names lists the steps that v reads, with "item", "vars" and "run".
func (v value) names() (names []string) {
	for _, m := range marked.FindAllStringSubmatch(v.cel, -1) {
		names = append(names, m[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// step returns the id of the step whose whole result v is, or "".
func (v value) step() string {
	if m := marked.FindStringSubmatch(v.cel); m != nil && m[0] == v.cel && m[1] != "item" && m[1] != "vars" {
		return m[1]
	}
	return ""
}

// closed reports whether v depends on nothing that the run gives.
func (v value) closed() bool { return !strings.ContainsAny(v.cel, nameStart+localMark+unorderedMark) }

var unmark = strings.NewReplacer(nameStart, "", nameEnd, "", unorderedMark, "")

// source returns the expression as a plan has it.
func (v value) source() string { return unmark.Replace(v.cel) }

// template returns v as a string of a plan, in which expressions are written ${…}.
func (v value) template() string {
	parts := v.parts
	if len(parts) < 2 {
		// Alone in a template, a number would stay a number.
		parts = []value{v}
	}
	var out, pending string
	for _, part := range parts {
		if part.isText() {
			pending += part.text()
			continue
		}
		// A dollar sign just before ${ would make that text.
		kept := strings.TrimRight(pending, "$")
		out += strings.ReplaceAll(kept, "${", "$${") + strings.Repeat("${'$'}", len(pending)-len(kept)) + "${" + part.source() + "}"
		pending = ""
	}
	return out + strings.ReplaceAll(pending, "${", "$${")
}

// argument returns v as it stands in a step's args.
func (v value) argument() any {
	switch {
	case v.written && v.kind.name == object:
		fields := map[string]any{}
		for i, key := range v.keys {
			fields[key] = v.items[i].argument()
		}
		return fields
	case v.written:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = item.argument()
		}
		return items
	case v.json != nil && v.kind.name != text && v.kind.name != object:
		return v.json
	}
	return v.template()
}
