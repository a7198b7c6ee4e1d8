package telemetry

import (
	"testing"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
)

func TestAWriteThatWouldRepeatAnotherIsHeldAndNotRefused(t *testing.T) {
	for want, out := range map[string]wire.ToolOutput{
		"held":    {Outcome: tool.Refused, Earlier: &changeset.Earlier{}},
		"refused": {Outcome: tool.Refused},
		"ok":      {Outcome: tool.OK, Repeats: &changeset.Earlier{}},
	} {
		if got := toolOutcome(out, nil); got != want {
			t.Errorf("%+v has the outcome %s, want %s", out, got, want)
		}
	}
}

func TestAReadForAGateSaysWhyItIsMade(t *testing.T) {
	for want, in := range map[string]wire.ToolInput{"ahead": {Purpose: wire.PurposeAhead}, "refresh": {Refresh: true}, "": {Purpose: wire.PurposeAgent}} {
		if got := reread(in); got != want {
			t.Errorf("%+v is marked %q, want %q", in, got, want)
		}
	}
}

func TestAOnceKeyHasNoSpan(t *testing.T) {
	if name, _ := describeWorkflow(wire.OnceWorkflow, false, nil); name != "" {
		t.Errorf("it has the span %q", name)
	}
}
