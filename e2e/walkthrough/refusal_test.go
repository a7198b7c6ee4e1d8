package walkthrough

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/demo/shop"
	"github.com/planward/planward/workflows"
)

func wantText(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestBadInputFailsAtOnce(t *testing.T) {
	t.Parallel()
	term := served(t)
	for i, c := range []struct{ input, want string }{
		{``, "no input"},
		{`{}`, "neither a goal nor a plan"},
		{`"  "`, "neither a goal nor a plan"},
		{`42`, "pass a goal as a JSON string"},
		{`["Replace the kettle."]`, "pass a goal as a JSON string"},
		{`{"gaol": "Replace the kettle."}`, "gaol"},
		{`{"goal": 7}`, "goal must be a string"},
		{`{"goal": "x", "review": "sometimes"}`, "before_writes"},
		{`{"goal": "x", "preset": "nosuch"}`, "nosuch"},
		{`{"goal": "x", "limits": {"max_steps": -1}}`, "max_steps"},
		{`{"goal": "x", "limits": {"max_time": "soon"}}`, "soon"},
		{`{"goal": "x", "vars": {"a": 1}}`, "belong to a saved plan"},
		{`{"plan": {"steps": [{"id": "a", "tool": "get_ordr"}]}}`, "get_order"},
		{`{"plan": "steps: ["}`, "not valid YAML"},
		{`{"resume": "00000000-0000-4000-8000-000000000000"}`, "00000000-0000-4000-8000-000000000000"},
	} {
		id := fmt.Sprintf("bad-%d", i)
		args := []string{"workflow", "start", "-w", id, "--type", workflows.WorkflowType, "--task-queue", workflows.TaskQueue}
		if c.input != "" {
			args = append(args, "--input", c.input)
		}
		term.temporal(args...)
		output, exit := term.try("workflow", "result", "-w", id)
		if exit == 0 {
			t.Errorf("the input %s was taken", c.input)
		}
		wantText(t, output, "FAILED", c.want)
	}
	if calls := term.seen("calls"); len(calls) > 0 {
		t.Errorf("the shop had the calls %q", calls)
	}
}

func TestAnUpdateRefusesWithAReason(t *testing.T) {
	t.Parallel()
	term := served(t)
	update := func(name, input string) (string, int) {
		return term.try("workflow", "update", "execute", "-w", "kettle", "--name", name, "--input", input)
	}
	refused := func(name, input, reason string) {
		t.Helper()
		output, exit := update(name, input)
		if exit == 0 {
			t.Errorf("%s %s was taken", name, input)
		}
		wantText(t, output, reason)
	}
	term.begin("kettle", quote(shop.KettleGoal))
	gate := term.gate("kettle", 2).Gate
	refused("approve", `{"version": 3}`, "there is no version 3 yet")
	refused("approve", `{"version": 2, "except": ["ship"]}`, "the change set of version 2 has no call")
	refused("approve", `"yes"`, "send an object such as")
	refused("approve", `{"versio": 1}`, `unknown key "versio"`)
	refused("approve", `{"version": 2, "digest": "other"}`, gate.Digest)
	refused("answer", `{"question": "q1", "answer": "yes"}`, "no question is open")
	refused("edit", `{"version": 2, "plan": {"steps": [{"id": "pay", "tool": "issue_refund", "args": {"order_id": "1042", "amount": 900}}]}}`, "Large refunds go to finance.")

	// The first plan was replaced before it came to a gate.
	const stale = `{"version": 1, "by": "ops"}`
	refused("approve", stale, "version 2 is waiting")
	term.temporal("workflow", "signal", "-w", "kettle", "--name", "approve", "--input", stale)
	s := term.await("kettle", "the stale signal to be listed", func(s workflows.Status) bool { return len(s.Ignored) > 0 })
	wantText(t, s.Ignored[0].Reason, "version 2 is waiting")
	term.temporal("workflow", "signal", "-w", "kettle", "--name", "reject", "--input", `{"version": 2, "by": "ops"}`)
	wantText(t, term.temporal("workflow", "result", "-w", "kettle"), "COMPLETED", `"status":"rejected"`)
	if effects := term.seen("effects"); len(effects) > 0 {
		t.Fatalf("after refusals only, the shop had the effects %q", effects)
	}

	term.begin("kettle", quote(shop.KettleGoal))
	if output, exit := update("approve", quote(workflows.Approve{Version: 2, Digest: term.gate("kettle", 2).Digest, By: "ops"})); exit != 0 {
		t.Fatalf("a good approval was refused:\n%s", output)
	}
	wantText(t, term.temporal("workflow", "result", "-w", "kettle"), `"status":"completed"`)
}
