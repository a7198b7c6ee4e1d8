package paging

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

const selector = `\.([A-Za-z_]\w*)|\["([^"\\]+)"\]|\['([^'\\]+)'\]`

var (
	selectors = regexp.MustCompile(selector)
	plainPath = regexp.MustCompile(`^(result|headers)((?:` + selector + `)*)$`)
	address   = regexp.MustCompile(`^https?://|^/|\?`)
)

// path splits an expression that only selects fields, such as result.meta.next. It returns nil for any other.
func path(expr string) []string {
	match := plainPath.FindStringSubmatch(strings.TrimSpace(expr))
	if match == nil {
		return nil
	}
	names := []string{match[1]}
	for _, field := range selectors.FindAllStringSubmatch(match[2], -1) {
		names = append(names, cmp.Or(field[1:]...))
	}
	if names[0] == "headers" && len(names) > 1 {
		names[1] = strings.ToLower(names[1])
	}
	return names
}

// eval returns nil for a plain path that the page lacks. In a longer expression a missing field is an error,
// so that a slip in one is not taken for the end of the list.
func (r Reader) eval(expr string, page tool.Page, args json.RawMessage) (json.RawMessage, error) {
	if names := path(expr); names != nil {
		value, _ := page.Scope(args, nil).Lookup(names[0])
		for _, name := range names[1:] {
			if len(value) == 0 || value[0] != '{' {
				return nil, nil
			}
			value = rawjson.Lookup(rawjson.Members(value), name)
		}
		return value, nil
	}
	value, err := page.Scope(args, nil).Eval(expr)
	if err != nil {
		// An error may quote part of a value, and a secret that is cut in two can no longer be found.
		_, masked := page.Scope(args, r.Redactor.JSON).Eval(expr)
		return nil, cmp.Or(masked, err)
	}
	return value, nil
}

// Output returns the schema of the list of all items, as far as the schema of a page tells it.
func (r Rules) Output(page json.RawMessage) json.RawMessage {
	anyList := json.RawMessage(`{"type":"array"}`)
	names := path(cmp.Or(r.Items, "result"))
	if names == nil || names[0] != "result" {
		return anyList
	}
	type schema struct {
		Type       any                        `json:"type"`
		Properties map[string]json.RawMessage `json:"properties,omitempty"`
		Items      json.RawMessage            `json:"items,omitempty"`
		Defs       json.RawMessage            `json:"$defs,omitempty"`
	}
	read := func(text json.RawMessage) (s schema) {
		_ = json.Unmarshal(text, &s) // What cannot be read says nothing.
		return s
	}
	root := read(page)
	list := root
	for _, name := range names[1:] {
		list = read(list.Properties[name])
	}
	output := rawjson.MustEncode(schema{Type: "array", Items: list.Items, Defs: root.Defs})
	if list.Items == nil || plan.ShapeOf(output) == nil {
		return anyList
	}
	return output
}
