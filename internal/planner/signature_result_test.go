package planner

import (
	"encoding/json"
	"testing"

	"github.com/planward/planward/plan"
)

func TestASignatureTellsTheShapeOfAResult(t *testing.T) {
	for output, want := range map[string]string{
		`{"description":"its JSON, else {text}"}`:                                                           "look(...)  # read: Result: its JSON, else {text}.",
		`{"type":"object","properties":{"id":{"type":"integer"}},"patternProperties":{"^(text|json)$":{}}}`: "look(...) -> {id: int}  # read",
	} {
		if got := signatureOf("look", plan.Tool{Effect: plan.Read, Output: json.RawMessage(output)}, full); got != want {
			t.Errorf("%s gives %q, want %q", output, got, want)
		}
	}
}
