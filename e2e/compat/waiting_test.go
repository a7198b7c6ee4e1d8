package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planward/planward/workflows"
)

// recordWaiting leaves an undo at its gate, one that stopped halfway, and a gate whose time is about to be up.
func recordWaiting(w *world) {
	const tools = `tools:
  refund: {http: {url: "${WORLD}/tools/refund"}}
  charge: {http: {url: "${WORLD}/tools/charge"}, undo: {tool: refund, args: {who: "${args.who}"}}}
`
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600); err != nil {
			w.Fatal(err)
		}
	}
	write("plan.yaml", "steps: [{id: a, tool: charge, args: {who: a}}, {id: b, tool: charge, args: {who: b}}]")
	write("planward.yaml", tools+"approval: {timeout: 20s}")
	w.run(5, "apply", "plan.yaml", "--id", "late")
	write("planward.yaml", tools)
	for _, id := range []string{"undoing", "stopped"} {
		w.run(0, "apply", "plan.yaml", "--id", id, "--yes")
	}
	w.run(5, "undo", "undoing")
	w.refuse("refund a")
	w.run(3, "undo", "stopped", "--yes")
}

func TestReleasedUndosGoOnAndAnExpiredGateIsListedAsSuch(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		w := unpack(t, release, "waiting.zip")
		var expired []workflows.Status
		if err := json.Unmarshal([]byte(w.run(0, "list", "--status", "expired", "--json")), &expired); err != nil || len(expired) != 1 || expired[0].ID != "late" {
			t.Errorf("the expired runs are %v (%v)", expired, err)
		}
		if shown := w.run(0, "show", "late"); !strings.Contains(shown, "nobody approved version 1 within 20s") || strings.Contains(shown, "needs approval") {
			t.Errorf("show gives:\n%s", shown)
		}
		w.run(0, "approve", "undoing", "--version", "2")
		w.wantWrites("refund b", "refund a")
		w.run(0, "resume", "stopped", "--yes")
		w.wantWrites("refund a")
		for _, id := range []string{"undoing", "stopped"} {
			w.run(0, "undo", id, "--yes")
			w.run(0, "audit", id)
		}
		w.wantWrites()
	})
}
