package stats

import (
	"encoding/json"
	"testing"
)

func TestKindOf(t *testing.T) {
	for _, c := range []struct {
		input     string
		hasParent bool
		want      Kind
	}{
		{`"Replace the kettle."`, false, Run},
		{`"Replace the kettle."`, true, Run},
		{`{"goal": "Replace the kettle."}`, true, Run},
		{`{"planward_state": {}}`, true, Child},
		// Retention has removed the execution that this one continued.
		{`{"planward_state": {}}`, false, Run},
		{`{"goal": "Replace the kettle.", "plan_only": true}`, false, PlanOnly},
		{`{"resume": "a"}`, false, Resume},
		{`{"undo": "a"}`, false, Undo},
	} {
		if got := KindOf(json.RawMessage(c.input), c.hasParent); got != c.want {
			t.Errorf("%s, with a parent %v, is a %s, want %s", c.input, c.hasParent, got, c.want)
		}
	}
}
