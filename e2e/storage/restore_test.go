package storage

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/workflows"
)

func TestARestoredRunRepeatsNoWrite(t *testing.T) {
	t.Parallel()
	key, _ := newKey(t)
	w := newWorld(t, encryption(key), gateFirst)
	server := testbed.Serve(t, w.dir)
	w.run(0, "apply", w.plan("ended", "pay"), "--id", "ended", "--yes")
	for id, tool := range map[string]string{"asked": "pay", "reconciled": "pay_checked", "unsent": "pay_checked", "resumed": "pay"} {
		w.run(5, "apply", w.plan(id, tool), "--id", id)
	}
	w.write("literal.yaml", `{goal: Pay., steps: [{id: payment, tool: pay_keyed, args: {to: literal, keyed: true}}]}`)
	// This one's arguments, and so its key, differ once it has been paid.
	w.write("derived.yaml", `{goal: Pay., steps: [{id: look, tool: paid, args: {to: derived}},
		{id: payment, tool: pay_keyed, args: {to: derived, keyed: true, again: "${look.paid}"}}]}`)
	w.run(5, "apply", "literal.yaml", "--id", "literal")
	w.run(5, "apply", "derived.yaml", "--id", "derived")
	w.run(6, "cancel", "resumed")
	w.run(0, "backup", "runs.tar.gz")
	if info, err := os.Stat(filepath.Join(w.dir, "runs.tar.gz")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the archive is not private: %v, %v", info, err)
	}

	// The runs go on, and then their folder is lost.
	for _, id := range []string{"asked", "reconciled", "literal", "derived"} {
		w.run(0, "approve", id)
	}
	w.run(0, "resume", "resumed", "--yes")
	wantText(t, w.run(2, "restore", "runs.tar.gz"), "is not empty")
	server.Kill()
	must(t, os.RemoveAll(filepath.Join(w.dir, ".planward")))
	w.run(0, "restore", "runs.tar.gz")
	testbed.Serve(t, w.dir)

	wantText(t, w.run(0, "show", "ended", "--result", "large"), blobCanary)
	w.run(0, "approve", "reconciled")
	w.run(0, "approve", "unsent")
	w.run(0, "approve", "literal")
	for id, s := range map[string]workflows.Status{
		"asked": w.status(5, "approve", "asked"), "derived": w.status(5, "approve", "derived"), "resumed": w.status(5, "resume", "resumed", "--yes"),
	} {
		if len(s.Questions) != 1 || s.Questions[0].Kind != workflows.QuestionUnknownOutcome {
			t.Fatalf("%s asks %+v", id, s.Questions)
		}
		wantText(t, s.Questions[0].Text, "restored from a backup")
		w.run(0, "answer", id, s.Questions[0].ID, "done")
	}
	// A run that begins after the restore has no past to doubt.
	w.run(0, "apply", w.plan("new", "pay"), "--id", "new", "--yes")
	for _, id := range []string{"ended", "asked", "reconciled", "unsent", "resumed", "literal", "derived", "new"} {
		w.wantPayments(id, 1)
	}
	wantText(t, w.run(0, "audit", "unsent"), "passed")
	// What the restored history never sent was made all the same, and an audit must not say otherwise.
	wantText(t, w.run(0, "audit", "resumed"), "passed", "done, by the answer done")
	wantText(t, w.run(0, "audit", "reconciled"), "passed", "done, by a read of")
}
