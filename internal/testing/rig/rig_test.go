package rig_test

import (
	"testing"

	"github.com/planward/planward/internal/testing/rig"
	"github.com/planward/planward/workflows"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestEitherKindOfWorkerRunsAPlan(t *testing.T) {
	for name, process := range map[string]bool{"in process": false, "own process": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{
				Process: process,
				Tools:   rig.Tools{"charge": rig.Write(`{"ok": true}`).With("timeout: 1m")},
				Model:   rig.Script{"plan": {rig.Plan(`steps: [{id: pay, tool: charge, args: {amount: 40}}]`)}}.Model(),
			})
			run := r.Start("Charge the card.")
			run.Gate(1)
			r.WantCalls("", 0)
			run.Approve(1)
			run.End(workflows.Completed)
			r.WantEffects("charge", 1)
			if _, stderr, exit := r.Command("show", run.ID); exit != 0 {
				t.Errorf("show exits with %d: %s", exit, stderr)
			}
		})
	}
}
