package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

// A field is the input for one argument of a step.
type field struct {
	Name, Description, Type string
	// Key is the input's name in the form. A browser could alter the argument's own name.
	Key  string
	Text string
	// Literal is true if what is typed is the string itself, and otherwise it is JSON.
	Literal, Required, Faulty bool
	Choices                   []string
	// Now is the value of the argument's expressions, if the change set has it.
	Now      template.HTML
	original json.RawMessage
}

// Rows is the height at which its text shows whole, also on a phone, in a browser that cannot fit a field to its text.
func (f field) Rows() int { return 1 + strings.Count(f.Text, "\n") + len(f.Text)/30 }

// fieldsFor returns a field for each argument that a step has or that its tool takes.
func fieldsFor(step plan.Step, tool plan.Tool) []field {
	type property struct {
		Type        json.RawMessage   `json:"type"`
		Description string            `json:"description"`
		Enum        []json.RawMessage `json:"enum"`
	}
	var schema struct {
		Properties map[string]property `json:"properties"`
		Required   []string            `json:"required"`
	}
	// A schema of another form only loses the hints.
	_ = json.Unmarshal(tool.Input, &schema)
	args, _ := fieldsOf(step.Args)
	names := sortedKeys(args)
	for _, name := range sortedKeys(schema.Properties) {
		if args[name] == nil {
			names = append(names, name)
		}
	}
	fields := make([]field, len(names))
	for i, name := range names {
		p := schema.Properties[name]
		f := field{Name: name, Key: fmt.Sprint("arg", i), Description: p.Description, Required: slices.Contains(schema.Required, name), original: args[name]}
		f.Type, _ = asString(p.Type)
		s, isString := asString(f.original)
		computed := isString && expression.FindString(s) == s && s != ""
		switch {
		case f.original == nil:
			f.Literal = f.Type == "string"
		case isString && view.Lines(s) == s && (f.Type == "string" || !computed):
			f.Literal, f.Text = true, s
		case computed && view.Text(s) == s:
			f.Text = s
		default:
			// JSON spells out the characters that an input would hide or change.
			f.Text = indented(f.original)
		}
		for _, choice := range p.Enum {
			f.Choices = append(f.Choices, indented(choice))
		}
		fields[i] = f
	}
	return fields
}

// take reads the field from a form, and returns the argument, or nil to leave it out.
func (f *field) take(r *http.Request) json.RawMessage {
	shown := f.Text
	if r.PostForm.Has(f.Key) {
		f.Text = typed(r, f.Key)
	}
	// The Enter key in a field that had one line means "done", and not a line break.
	if !strings.Contains(shown, "\n") {
		f.Text = strings.TrimRight(f.Text, "\n")
	}
	text := f.Text
	if !f.Literal {
		text = strings.TrimSpace(text)
	}
	switch {
	case f.Text == shown:
		return f.original
	case text == "":
		return nil
	case !f.Literal && json.Valid([]byte(text)):
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text)
	return quoted
}

// withArguments returns a step's arguments as a form has them.
func withArguments(step plan.Step, fields []field, r *http.Request) (json.RawMessage, error) {
	args, changed := map[string]json.RawMessage{}, false
	for i := range fields {
		args[fields[i].Name] = fields[i].take(r)
		changed = changed || !bytes.Equal(args[fields[i].Name], fields[i].original)
	}
	if !changed {
		return step.Args, nil
	}
	maps.DeleteFunc(args, func(_ string, v json.RawMessage) bool { return v == nil })
	return json.Marshal(args)
}

// findStep returns the step with an id, which may be in a for_each body, in a
// copy of steps that the caller may change.
func findStep(steps []plan.Step, id string) (copied []plan.Step, step *plan.Step) {
	copied = slices.Clone(steps)
	for i := range copied {
		if copied[i].ID == id {
			return copied, &copied[i]
		}
		if body, inner := findStep(copied[i].Steps, id); inner != nil {
			copied[i].Steps = body
			return copied, inner
		}
	}
	return copied, nil
}
