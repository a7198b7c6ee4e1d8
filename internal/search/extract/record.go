package extract

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/tool"
)

// The fields that give a record its id, title and text, in order of preference.
var (
	idNames    = []string{"id", "_id"}
	titleNames = []string{"title", "name", "subject", "headline", "question"}
	textNames  = []string{"text", "content", "contents", "body"}
)

type field struct {
	name  string
	value json.RawMessage
}

// A record keeps its fields in the order of the file.
type record []field

// find returns the place of the first of names that holds text or a number, or -1.
func (r record) find(names ...string) int {
	for _, name := range names {
		for i, f := range r {
			if strings.EqualFold(strings.TrimSpace(f.name), name) && !strings.ContainsRune("{[", rune(f.value[0])) && len(Values(f.value)) > 0 {
				return i
			}
		}
	}
	return -1
}

func (r record) scalar(names ...string) string {
	if i := r.find(names...); i >= 0 {
		return Values(r[i].value)[0]
	}
	return ""
}

func (r record) object() json.RawMessage {
	out := []byte{'{'}
	for i, f := range r {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quoted(f.name)...), ':'), f.value...)
	}
	return append(out, '}')
}

func quoted(text string) json.RawMessage {
	value, _ := tool.Encode(text) // a string always encodes
	return value
}

// add makes a document of a record. One with no text field has all its fields as its text.
func (c *Contents) add(r record, line int) {
	d := Document{ID: r.scalar(idNames...), Title: Line(r.scalar(titleNames...), maxTitle), Line: line}
	if i := r.find(textNames...); i >= 0 {
		d.Text = Values(r[i].value)[0]
		r = slices.Delete(r, i, i+1)
	} else {
		var lines []string
		for _, f := range r {
			if values := Values(f.value); len(values) > 0 {
				lines = append(lines, f.name+": "+strings.Join(values, ", "))
			}
		}
		d.Text = strings.Join(lines, "\n")
	}
	if d.Fields = r.object(); len(d.Text)+len(d.Fields) > maxTextBytes {
		c.fault("line %d: %v", line, errTooLong)
		return
	}
	c.Documents = append(c.Documents, d)
}

// Values returns the strings, numbers and booleans in a JSON value, at any
// depth, as text. It leaves out keys, nulls and blank strings.
func Values(value json.RawMessage) []string {
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var values []string
	for {
		token, err := decoder.Token()
		if err != nil {
			return values
		}
		switch token := token.(type) {
		case string:
			isKey := bytes.HasPrefix(bytes.TrimLeft(value[decoder.InputOffset():], " \t\r\n"), []byte(":"))
			if token = strings.TrimSpace(token); token != "" && !isKey {
				values = append(values, token)
			}
		case json.Number:
			values = append(values, token.String())
		case bool:
			if token {
				values = append(values, "true")
			} else {
				values = append(values, "false")
			}
		}
	}
}
