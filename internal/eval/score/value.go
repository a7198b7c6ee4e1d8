package score

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// wildcard, in a reference's arguments, stands for any value.
const wildcard = "*"

func decode(data json.RawMessage) (v any) {
	canonical, err := plan.Canonical(data)
	if err != nil {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(canonical))
	decoder.UseNumber()
	_ = decoder.Decode(&v) // What cannot be read stays nil, and equals nothing.
	return v
}

func show(v any) string {
	data, _ := rawjson.Encode(v) // It was decoded from JSON.
	return clip.To(string(data), 120)
}

// choices returns the values of {any_of: […]}.
func choices(v any) ([]any, bool) {
	fields, _ := v.(map[string]any)
	list, ok := fields["any_of"].([]any)
	return list, ok && len(fields) == 1
}

// same reports whether a value fits the reference's. names gives each of the
// reference's step ids the one that it has in the other plan.
func same(want, got any, names map[string]string) bool {
	if list, ok := choices(want); ok {
		return slices.ContainsFunc(list, func(one any) bool { return same(one, got, names) })
	}
	switch want := want.(type) {
	case string:
		text, ok := got.(string)
		return want == wildcard || ok && plainTemplate(want, names) == plainTemplate(text, nil)
	case []any:
		list, ok := got.([]any)
		return ok && slices.EqualFunc(want, list, func(a, b any) bool { return same(a, b, names) })
	case map[string]any:
		fields, ok := got.(map[string]any)
		return ok && maps.EqualFunc(want, fields, func(a, b any) bool { return same(a, b, names) })
	}
	return want == got
}

const quoted = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`

var (
	embedded = regexp.MustCompile(`\$?\$\{(?:` + quoted + `|[^}'"])*\}`)
	token    = regexp.MustCompile(`\[\s*['"]([A-Za-z_]\w*)['"]\s*\]|` + quoted + `|\.\s*\w+|\w+|\S`)
)

// plainTemplate spells each ${expression} of a string in one way.
func plainTemplate(text string, names map[string]string) string {
	return embedded.ReplaceAllStringFunc(text, func(x string) string {
		if strings.HasPrefix(x, "$$") {
			return x
		}
		return "${" + plainExpression(x[2:len(x)-1], names) + "}"
	})
}

// plainExpression renames steps, and evens out spacing, quotes, and a['b'] for a.b.
func plainExpression(source string, names map[string]string) string {
	var tokens []string
	for _, match := range token.FindAllStringSubmatch(source, -1) {
		t := match[0]
		switch name, isStep := names[t]; {
		case isStep:
			t = name
		case match[1] != "":
			t = "." + match[1]
		case t[0] == '.':
			t = "." + strings.TrimSpace(t[1:])
		case t[0] == '"' && len(t) > 1:
			t = "'" + t[1:len(t)-1] + "'"
		}
		tokens = append(tokens, t)
	}
	return strings.Join(tokens, " ")
}
