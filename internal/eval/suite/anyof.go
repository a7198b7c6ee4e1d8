package suite

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/planward/planward/internal/text/yamldoc"
)

// AnyOf holds the texts that a check accepts. A file gives one text, or {any_of: […]}.
type AnyOf []string

// DecodeNode keeps the spelling of a number, such as 007 or 4.50.
func (a *AnyOf) DecodeNode(n *yamldoc.Node) error {
	if n.Kind < yamldoc.List {
		if strings.TrimSpace(n.Text) != "" {
			*a = AnyOf{n.Text}
		}
		return nil
	}
	var choice struct {
		AnyOf []string `json:"any_of"`
	}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	if yamldoc.Decode(n, &choice) != nil || len(choice.AnyOf) == 0 || slices.ContainsFunc(choice.AnyOf, blank) {
		return errors.New("must be text, or a choice of texts such as {any_of: [a, b]}")
	}
	*a = choice.AnyOf
	return nil
}

// MarshalJSON writes what DecodeNode reads.
func (a AnyOf) MarshalJSON() ([]byte, error) {
	if len(a) == 1 {
		return json.Marshal(a[0])
	}
	return json.Marshal(map[string][]string{"any_of": a})
}
