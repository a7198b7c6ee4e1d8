package extract

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/rawjson"
	"github.com/tidwall/gjson"
)

// The fields that give a record its id, title and text, in order of preference.
var (
	idNames    = []string{"id", "_id"}
	titleNames = []string{"title", "name", "subject", "headline", "question"}
	textNames  = []string{"text", "content", "contents", "body"}
)

// A record keeps its fields in the order of the file.
type record []rawjson.Member

// find returns the place of the first of names that holds text or a number, or -1.
func (r record) find(names ...string) int {
	for _, name := range names {
		for i, f := range r {
			if strings.EqualFold(strings.TrimSpace(f.Key), name) && !strings.ContainsRune("{[", rune(f.Value[0])) && len(Values(f.Value)) > 0 {
				return i
			}
		}
	}
	return -1
}

func (r record) scalar(names ...string) string {
	if i := r.find(names...); i >= 0 {
		return Values(r[i].Value)[0]
	}
	return ""
}

// recordOf pairs the cells of a row that are not blank with the names of their columns.
func recordOf(names, cells []string) (r record) {
	for i, cell := range cells {
		if cell != "" {
			r = append(r, rawjson.Pair(names[i], rawjson.Quote(cell)))
		}
	}
	return r
}

// add makes a document of a record. One with no text field has all its fields as its text.
func (c *Contents) add(r record, line int) { c.addShown(r, r, line) }

// addShown is add for a record whose values a person sees in another form, such as 25% for 0.25.
func (c *Contents) addShown(r, shown record, line int) {
	d := Document{ID: r.scalar(idNames...), Title: Line(r.scalar(titleNames...), maxTitle), Line: line}
	if i := r.find(textNames...); i >= 0 {
		d.Text = Values(r[i].Value)[0]
		r = slices.Delete(r, i, i+1)
	} else {
		var lines []string
		for _, f := range shown {
			if values := Values(f.Value); len(values) > 0 {
				lines = append(lines, f.Key+": "+strings.Join(values, ", "))
			}
		}
		d.Text = strings.Join(lines, "\n")
	}
	if d.Fields = rawjson.Object(r...); len(d.Text)+len(d.Fields) > maxTextBytes {
		c.fault("line %d: %v", line, errTooLong)
		return
	}
	c.Documents = append(c.Documents, d)
}

// Values returns the strings, numbers and booleans in a JSON value, at any
// depth, as text. It leaves out keys, nulls and blank strings.
func Values(value json.RawMessage) []string { return appendValues(nil, gjson.ParseBytes(value)) }

func appendValues(values []string, v gjson.Result) []string {
	switch v.Type {
	case gjson.JSON:
		for _, inner := range v.ForEach {
			values = appendValues(values, inner)
		}
	case gjson.String:
		if text := strings.TrimSpace(v.Str); text != "" {
			values = append(values, text)
		}
	case gjson.Number, gjson.True, gjson.False:
		values = append(values, v.Raw)
	}
	return values
}
