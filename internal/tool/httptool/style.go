package httptool

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
)

// A Style says how a value is written, in OpenAPI's terms. The zero Style
// writes a list as tag=a&tag=b and an object as meta[note]=x.
type Style struct {
	// Name is simple, label, matrix, form, deepObject, spaceDelimited, pipeDelimited or tabDelimited.
	Name    string
	Explode bool
	// AllowReserved leaves marks such as / and : unescaped in a query or a form.
	AllowReserved bool
	// ContentType, if there is no Name, has the value written as one text of that type.
	ContentType string
}

// A pair is one name=value of a query, a form or a cookie.
type pair struct {
	name string
	// parts are escaped one by one, so that a comma inside one differs from the commas between them.
	parts       []string
	reserved    bool
	contentType string
}

// keptReserved undoes the escaping of the reserved marks, but for those that would end or change a value.
var keptReserved = strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
	"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";", "%3D", "=", "%5B", "[", "%5D", "]")

func (p pair) text(escape func(string) string) string {
	parts := make([]string, len(p.parts))
	for i, part := range p.parts {
		if parts[i] = escape(part); p.reserved {
			parts[i] = keptReserved.Replace(parts[i])
		}
	}
	return escape(p.name) + "=" + strings.Join(parts, ",")
}

func joinPairs(pairs []pair, separator string, escape func(string) string) string {
	texts := make([]string, len(pairs))
	for i, p := range pairs {
		texts[i] = p.text(escape)
	}
	return strings.Join(texts, separator)
}

// strictEscape leaves only unreserved characters, and writes a space as %20.
func strictEscape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var delimiters = map[string]string{"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}

func absent(value json.RawMessage) bool { return len(value) == 0 || value[0] == 'n' }

// pairs writes a value for a query, a form or a cookie. Null is left out.
func (s Style) pairs(name string, value json.RawMessage) (pairs []pair, err error) {
	_, plain := scalar(value)
	switch {
	case absent(value):
	case s.Name == "" && s.ContentType != "":
		// Only JSON can hold a list, so any other type is that of each item.
		items := []json.RawMessage{value}
		if value[0] == '[' && !strings.Contains(s.ContentType, "json") {
			items = rawjson.Elements(value)
		}
		for _, item := range items {
			pairs = append(pairs, pair{name: name, parts: []string{s.content(item)}, contentType: s.ContentType})
		}
	case s.Name == "" || s.Name == "deepObject" || plain || s.Explode && value[0] == '[':
		pairs = brackets(name, value, s.Name == "deepObject")
	case s.Explode:
		for _, member := range rawjson.Members(value) {
			pairs = append(pairs, brackets(member.Key, member.Value, false)...)
		}
	default:
		parts, err := s.parts(name, value)
		if err != nil || len(parts) == 0 {
			return nil, err
		}
		pairs = []pair{{name: name, parts: parts}}
	}
	for i := range pairs {
		pairs[i].reserved = s.AllowReserved
	}
	return pairs, nil
}

// brackets writes name[field]=a for an object. A list's items get name[0] if they are not plain, or if indexed is set.
func brackets(name string, value json.RawMessage, indexed bool) (pairs []pair) {
	if text, ok := scalar(value); ok {
		return []pair{{name: name, parts: []string{text}}}
	}
	switch value[0] {
	case '[':
		for i, item := range rawjson.Elements(value) {
			itemName := name
			if _, plain := scalar(item); indexed || !plain {
				itemName = fmt.Sprintf("%s[%d]", name, i)
			}
			pairs = append(pairs, brackets(itemName, item, indexed)...)
		}
	case '{':
		for _, member := range rawjson.Members(value) {
			pairs = append(pairs, brackets(name+"["+member.Key+"]", member.Value, indexed)...)
		}
	}
	return pairs
}

// parts returns a list's items, or an object's keys and values in turn. A delimited style makes one part of them.
func (s Style) parts(name string, value json.RawMessage) (parts []string, err error) {
	items := []json.RawMessage{value}
	switch {
	case s.Name == "" && s.ContentType != "":
		return []string{s.content(value)}, nil
	case value[0] == '[':
		items = slices.DeleteFunc(rawjson.Elements(value), absent)
	case value[0] == '{':
		items = nil
		for _, member := range rawjson.Members(value) {
			if !absent(member.Value) {
				items = append(items, rawjson.Quote(member.Key), member.Value)
			}
		}
	}
	delimiter := delimiters[s.Name]
	for _, item := range items {
		text, ok := scalar(item)
		if !ok {
			return nil, fmt.Errorf("the argument %s is sent as one flat list, so it cannot hold a list or an object", name)
		}
		if delimiter != "" && strings.Contains(text, delimiter) {
			return nil, fmt.Errorf("the items of the argument %s are sent with %q between them, so none may hold that", name, delimiter)
		}
		parts = append(parts, text)
	}
	if delimiter != "" && len(parts) > 0 {
		parts = []string{strings.Join(parts, delimiter)}
	}
	return parts, nil
}

// expand writes a value for a path or a header.
func (s Style) expand(name string, value json.RawMessage, escape func(string) string) (string, error) {
	parts, err := s.parts(name, value)
	if err != nil || len(parts) == 0 {
		return "", err
	}
	for i, part := range parts {
		parts[i] = escape(part)
	}
	prefix, separator := "", ","
	switch s.Name {
	case "label":
		prefix = "."
	case "matrix":
		prefix = ";" + escape(name) + "="
	}
	if s.Explode && value[0] == '{' && len(parts) > 1 {
		var assignments []string
		for keyValue := range slices.Chunk(parts, 2) {
			assignments = append(assignments, strings.Join(keyValue, "="))
		}
		if parts = assignments; s.Name == "matrix" {
			prefix = ";"
		}
	}
	if s.Explode && prefix != "" {
		separator = prefix
	}
	return prefix + strings.Join(parts, separator), nil
}

// content writes a value as s.ContentType. A string that already holds a JSON list or object goes as it is.
func (s Style) content(value json.RawMessage) string {
	text, plain := scalar(value)
	if plain && (!strings.Contains(s.ContentType, "json") || json.Valid([]byte(text)) && strings.ContainsAny(text[:1], "{[")) {
		return text
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // The arguments are valid JSON.
	return compact.String()
}

// scalar returns the text of a string, number or boolean.
func scalar(value json.RawMessage) (text string, ok bool) {
	if len(value) == 0 || strings.IndexByte("{[n", value[0]) >= 0 {
		return "", false
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}
