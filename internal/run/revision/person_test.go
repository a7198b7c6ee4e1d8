package revision

import (
	"strings"
	"testing"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func TestNeedsPerson(t *testing.T) {
	const again = `id: again, tool: charge, args: {amount: 100, currency: EUR}`
	for _, c := range []struct {
		name string
		// A person edited before, if there is one, into vouched.
		before, vouched, next lines
		frozen                int
		progress, want        string
	}{
		{name: "a first plan", next: lines{order, charge}},
		{name: "a change that no person had a hand in", vouched: lines{charge}, next: lines{less, notify}},

		{name: "a repeat in a first plan", next: lines{charge, again + ", repeat: true"}, want: "repeat a write in step again"},
		{name: "a repeat in a body", next: lines{order, strings.Replace(body, "id: bill,", "id: bill, repeat: true,", 1)}, want: "repeat a write in step loop"},
		{name: "a repeat is added to a step", vouched: lines{charge}, next: lines{charge + ", repeat: true"}, want: "repeat"},
		{name: "a person's own repeat", vouched: lines{charge, again + ", repeat: true"}, next: lines{charge, again + ", repeat: true", notify}},
		{name: "a person's repeat, changed", vouched: lines{charge + ", repeat: true"}, next: lines{less + ", repeat: true"}, want: "repeat"},
		{name: "a person's repeat, tried again", vouched: lines{charge + ", repeat: true"}, next: lines{charge + ", repeat: true"}, progress: "charge:failed", want: "repeat"},
		{name: "a repeat that has run", next: lines{charge + ", repeat: true", notify}, frozen: 1, progress: "charge:done"},

		{name: "the edit is kept", before: lines{charge}, vouched: lines{less}, next: lines{policy, less, notify}},
		{name: "the edited step has run", before: lines{charge}, vouched: lines{less}, next: lines{less, notify}, frozen: 1, progress: "charge:done"},
		{name: "the edit is undone", before: lines{charge}, vouched: lines{less}, next: lines{charge}, want: "step charge changes what a person edited"},
		{name: "the edit is undone under a new id", before: lines{charge}, vouched: lines{less}, next: lines{less, again}, frozen: 1,
			progress: "charge:failed", want: "step again changes"},
		{name: "an edited read is changed back", before: lines{policy}, vouched: lines{policy + ", expect: result.ok"}, next: lines{policy}, want: "step policy changes"},
		{name: "a step that a person removed comes back", before: lines{charge, notify}, vouched: lines{charge}, next: lines{charge, notify}, want: "step notify changes"},
		{name: "a step that a person removed stays away", before: lines{charge, notify}, vouched: lines{charge}, next: lines{charge, policy}},
		{name: "a step that a person added is dropped", before: lines{charge}, vouched: lines{policy, charge}, next: lines{charge}, want: "drops step policy"},
		{name: "a person's order is undone", before: lines{notify, charge}, vouched: lines{charge, notify}, next: lines{notify, charge}, want: "person edited"},
		{name: "a check that a person put before a write is moved below it", before: lines{charge}, vouched: lines{policy + ", expect: result.ok", charge},
			next: lines{charge, policy + ", expect: result.ok"}, want: "person edited"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var vouched *plan.Plan
			var edited wire.Edited
			if c.vouched != nil {
				vouched = c.vouched.plan(t)
			}
			if c.before != nil {
				edited = WithEdits(edited, c.before.plan(t), vouched, tools)
			}
			checkReason(t, NeedsPerson(vouched, c.next.plan(t), c.frozen, edited, progressOf(c.progress)), c.want)
		})
	}
}

func TestWithEdits(t *testing.T) {
	for _, c := range []struct {
		name          string
		earlier       wire.Edited
		before, after lines
		steps, tools  string
	}{
		{name: "no change", before: lines{order, charge}, after: lines{order, charge}},
		{name: "only the wording", before: lines{charge}, after: lines{charge + ", title: Pay"}},
		{name: "a changed write", before: lines{order, charge, notify}, after: lines{order, less, notify}, steps: "charge", tools: "charge"},
		{name: "a changed read names no tool", before: lines{order}, after: lines{order + ", expect: result.ok"}, steps: "order"},
		{name: "added and removed", before: lines{order, notify}, after: lines{order, body}, steps: "loop notify", tools: "charge mail"},
		{name: "another tool", before: lines{notify}, after: lines{`id: notify, tool: charge, args: {text: paid}`}, steps: "notify", tools: "charge mail"},
		{name: "earlier edits stay", earlier: wire.Edited{Steps: []string{"notify", "charge"}, Tools: []string{"mail"}},
			before: lines{charge}, after: lines{less}, steps: "charge notify", tools: "charge mail"},
	} {
		got := WithEdits(c.earlier, c.before.plan(t), c.after.plan(t), tools)
		if strings.Join(got.Steps, " ") != c.steps || strings.Join(got.Tools, " ") != c.tools {
			t.Errorf("%s: got %+v, want the steps %q and the tools %q", c.name, got, c.steps, c.tools)
		}
	}
}
