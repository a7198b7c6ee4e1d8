package lessons

import (
	"testing"

	"github.com/planward/planward/plan"
)

func TestStepsThatMakeNoCallAreNotDescribed(t *testing.T) {
	steps := []plan.Step{{ID: "a", Tool: "look"}, {ID: "total", Value: "a.n"}, {ID: "b", Tool: "pay"}}
	if got := describeAll(steps); got != "look, then pay" {
		t.Errorf("got %q", got)
	}
}
