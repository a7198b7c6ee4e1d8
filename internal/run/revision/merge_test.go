package revision

import (
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestMerge(t *testing.T) {
	const otherStock = `id: stock, tool: look, args: {what: spare}`
	for _, c := range []struct {
		name              string
		current, proposed lines
		progress          string
		// frozen and toCome are the new version's steps.
		frozen, toCome, resumed, fault string
	}{
		{name: "a first plan", proposed: lines{order, charge}, toCome: "order charge"},
		{name: "steps that ran come first, and the rest are replaced", current: lines{order, charge, policy}, progress: "order:done policy:done",
			proposed: lines{notify}, frozen: "order policy", toCome: "notify"},
		{name: "a step that has not run may change", current: lines{order, charge}, progress: "order:done",
			proposed: lines{less}, frozen: "order", toCome: "charge"},
		{name: "no steps to come", current: lines{order, charge}, progress: "order:done", frozen: "order"},
		{name: "a done write that is restated stays frozen", current: lines{charge, notify}, progress: "charge:done",
			proposed: lines{charge, notify}, frozen: "charge", toCome: "notify"},
		{name: "restated with its keys in another order", current: lines{charge}, progress: "charge:done",
			proposed: lines{`id: charge, title: Pay, tool: charge, args: {currency: EUR, amount: 100}`}, frozen: "charge"},
		{name: "a done write cannot change", current: lines{charge}, progress: "charge:done", proposed: lines{less}, frozen: "charge", fault: "charge"},
		{name: "a done read cannot change", current: lines{order, stock}, progress: "order:done stock:done",
			proposed: lines{otherStock}, frozen: "order stock", fault: "stock"},
		{name: "a waiting step cannot change", current: lines{order, stock}, progress: "order:done stock:running",
			proposed: lines{otherStock}, frozen: "order stock", fault: "stock"},
		{name: "a write in doubt is not tried again", current: lines{charge}, progress: "charge:unknown", proposed: lines{charge}, frozen: "charge"},
		{name: "an unexpected write is not tried again", current: lines{charge}, progress: "charge:unexpected", proposed: lines{charge}, frozen: "charge"},
		{name: "an unexpected write cannot change", current: lines{charge}, progress: "charge:unexpected", proposed: lines{less}, frozen: "charge", fault: "charge"},
		{name: "a failed step that is left out is frozen", current: lines{charge, notify}, progress: "charge:failed",
			proposed: lines{notify}, frozen: "charge", toCome: "notify"},
		{name: "a failed step may be tried again", current: lines{charge, notify}, progress: "charge:failed", proposed: lines{less, notify}, toCome: "charge notify"},
		{name: "a skipped step may be tried again", current: lines{charge}, progress: "charge:skipped", proposed: lines{charge}, toCome: "charge"},
		{name: "an unexpected read may be tried again", current: lines{order, stock}, progress: "order:done stock:unexpected",
			proposed: lines{stock}, frozen: "order", toCome: "stock"},
		{name: "an unexpected read that is restated with the done steps keeps its result", current: lines{order, stock}, progress: "order:done stock:unexpected",
			proposed: lines{order, stock, charge}, frozen: "order stock", toCome: "charge"},
		{name: "unless it is changed", current: lines{order, stock}, progress: "order:done stock:unexpected",
			proposed: lines{order, otherStock}, frozen: "order", toCome: "stock"},
		{name: "restating does not revive an old failure", current: lines{order, charge}, progress: "order:done charge:failed:passed",
			proposed: lines{order, charge, notify}, frozen: "order charge", toCome: "notify"},
		{name: "an unchanged for_each goes on", current: lines{order, each}, progress: "order:done each:failed:resumable each[0]:done",
			proposed: lines{each}, frozen: "order", toCome: "each", resumed: "each"},
		{name: "a changed for_each starts afresh", current: lines{order, each}, progress: "order:done each:failed:resumable",
			proposed: lines{strings.Replace(each, "people", "others", 1)}, frozen: "order", toCome: "each"},
	} {
		t.Run(c.name, func(t *testing.T) {
			progress := progressOf(c.progress)
			got := Merge(c.current.plan(t).Steps, c.proposed.plan(t).Steps, progress, tools)
			frozen, toCome := got.Steps[:len(got.Ran)], got.Steps[len(got.Ran):]
			if ids(frozen) != c.frozen || ids(toCome) != c.toCome || strings.Join(got.Resumed, " ") != c.resumed {
				t.Errorf("frozen %q, to come %q, resumed %q; want %q, %q, %q", ids(frozen), ids(toCome), got.Resumed, c.frozen, c.toCome, c.resumed)
			}
			was := index(c.current.plan(t).Steps)
			for _, step := range frozen {
				if string(step.Args) != string(was[step.ID].Args) || got.Ran[step.ID] != progress[step.ID].Status {
					t.Errorf("the frozen step %s became %s, %s", step.ID, step.Args, got.Ran[step.ID])
				}
			}
			var blamed []string
			for _, fault := range got.Faults {
				blamed = append(blamed, fault.Step)
			}
			if strings.Join(blamed, " ") != c.fault {
				t.Errorf("the faults are %v, want one on %q", got.Faults, c.fault)
			}
		})
	}
}

func TestMergeFreezesHalfOfAForEachAsFailed(t *testing.T) {
	got := Merge(lines{order, each}.plan(t).Steps, nil, progressOf("order:done each:running:resumable"), tools)
	if got.Ran["each"] != plan.Failed {
		t.Errorf("it is frozen as %q, which would let it pass for evidence", got.Ran["each"])
	}
}

func TestRemaining(t *testing.T) {
	steps := lines{order, stock, charge, each, notify}.plan(t).Steps
	for _, c := range []struct{ progress, kept, retried string }{
		{"", "order stock charge each notify", "order stock charge each notify"},
		{"order:done stock:skipped", "charge each notify", "charge each notify"},
		{"order:done stock:unexpected", "charge each notify", "stock charge each notify"},
		{"order:done stock:done charge:failed", "each notify", "charge each notify"},
		{"order:done stock:done charge:unexpected", "each notify", "each notify"},
		{"order:done stock:done charge:unknown", "each notify", "each notify"},
		{"order:done stock:failed:passed charge:done each:failed:resumable", "each notify", "each notify"},
		{"order:done stock:done charge:done each:failed:resumable:passed", "notify", "notify"},
	} {
		for retry, want := range map[bool]string{false: c.kept, true: c.retried} {
			if got := ids(Remaining(steps, progressOf(c.progress), tools, retry)); got != want {
				t.Errorf("after %q, with retry %t: got %q, want %q", c.progress, retry, got, want)
			}
		}
	}
}

func TestSame(t *testing.T) {
	base := lines{order, charge, policy, notify, told, "answer: Paid."}
	for _, c := range []struct {
		name     string
		next     lines
		progress string
		want     bool
	}{
		{"itself", base, "", true},
		{"other wording", lines{order, charge + ", title: Pay, why: It is owed", policy, notify, told, "answer: Paid."}, "", true},
		{"no answer keeps the answer", lines{order, charge, policy, notify, told}, "", true},
		{"the steps that ran, moved to the front", lines{order, policy, charge, notify, told}, "order:done policy:done", true},
		{"steps to come in another order", lines{order, policy, charge, notify, told}, "order:done", false},
		{"other arguments", lines{order, less, policy, notify, told}, "", false},
		{"another check", lines{order, charge + ", expect: result.ok", policy, notify, told}, "", false},
		{"a step less", lines{order, charge, notify, told}, "", false},
		{"a claim less", lines{order, charge, policy, notify}, "", false},
		{"now open", lines{order, charge, policy, notify, told, "open: true"}, "", false},
		{"another answer", lines{order, charge, policy, notify, told, "answer: Refunded."}, "", false},
	} {
		if got := Same(base.plan(t), c.next.plan(t), len(progressOf(c.progress)), progressOf(c.progress)); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestWriteTools(t *testing.T) {
	steps := lines{notify, order, body, each, "id: new, tool: unheard_of"}.plan(t).Steps
	if got := strings.Join(WriteTools(steps, tools), " "); got != "charge mail unheard_of" {
		t.Errorf("got %q", got)
	}
}
