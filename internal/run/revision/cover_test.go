package revision

import (
	"strings"
	"testing"
)

func TestUncovered(t *testing.T) {
	const (
		spare   = `id: spare, tool: look, args: {what: spare}`
		byStock = `id: charge, tool: charge, args: {amount: "${stock.price}"}` + alone
	)
	for _, c := range []struct {
		name           string
		approved, next lines
		frozen         int
		progress       string
		// want is part of the reason, and empty if the approval carries over.
		want string
	}{
		{name: "nothing changed", approved: lines{order, charge, told}, next: lines{order, charge, told}},
		{name: "the reads have run", approved: lines{order, policy, charge}, next: lines{policy, order, charge}, frozen: 2, progress: "order:done policy:skipped"},
		{name: "only the wording changed", approved: lines{order, charge}, next: lines{order + ", why: To see", charge + ", title: Pay"}},
		{name: "the same arguments, written otherwise", approved: lines{charge}, next: lines{`id: charge, tool: charge, args: {currency: EUR, amount: 100}`}},
		{name: "a read is added below the last write", approved: lines{charge}, next: lines{charge, policy}},
		{name: "a read below the last write failed and is replaced", approved: lines{charge, policy}, next: lines{charge, policy, spare},
			frozen: 2, progress: "charge:done policy:failed"},
		{name: "a read that an independent write does not use failed", approved: lines{policy, charge + alone}, next: lines{policy, spare, charge + alone},
			frozen: 1, progress: "policy:failed"},
		{name: "a plan of reads changes freely", approved: lines{order}, next: lines{policy, spare}},
		{name: "a for_each goes on after a review", approved: lines{order, each}, next: lines{order, each, policy}, frozen: 1, progress: "order:done each:running:resumable"},

		{name: "a write is added", approved: lines{charge}, next: lines{charge, notify}, want: "adds the write step notify"},
		{name: "a write is added in a body", approved: lines{order}, next: lines{order, body}, want: "adds the write step loop"},
		{name: "a read becomes a write", approved: lines{order}, next: lines{`id: order, tool: mail, args: {what: order}`}, want: "adds the write step order"},
		{name: "a write gets another id", approved: lines{charge}, next: lines{strings.Replace(charge, "id: charge", "id: pay", 1)}, want: "adds the write step pay"},
		{name: "a write is dropped", approved: lines{charge + alone, notify + alone}, next: lines{notify + alone}, want: "drops the approved write step charge"},
		{name: "every step is dropped", approved: lines{charge}, next: lines{"answer: Refunded."}, want: "drops the approved write step charge"},
		{name: "half of a for_each is dropped", approved: lines{order, each}, next: lines{order, each}, frozen: 2,
			progress: "order:done each:failed:resumable", want: "drops the remaining calls of step each"},

		{name: "its arguments change", approved: lines{charge}, next: lines{less}, want: "changes the write step charge"},
		{name: "an integer changes past what a float holds", approved: lines{`id: charge, tool: charge, args: {to: 9007199254740992}`},
			next: lines{`id: charge, tool: charge, args: {to: 9007199254740993}`}, want: "changes the write step charge"},
		{name: "it loses its when", approved: lines{order, charge + ", when: order.due"}, next: lines{order, charge}, want: "changes the write step charge"},
		{name: "it loses its require", approved: lines{order, charge + ", require: order.due"}, next: lines{order, charge}, want: "changes the write step charge"},
		{name: "it loses its expect", approved: lines{charge + ", expect: result.ok"}, next: lines{charge}, want: "changes the write step charge"},
		{name: "it becomes a repeat", approved: lines{charge}, next: lines{charge + ", repeat: true"}, want: "changes the write step charge"},
		{name: "it becomes independent", approved: lines{charge}, next: lines{charge + alone}, want: "changes the write step charge"},
		{name: "its loop grows", approved: lines{order, each}, next: lines{order, strings.Replace(each, "5", "500", 1)}, want: "changes the write step each"},
		{name: "a read in its body changes", approved: lines{order, body}, next: lines{order, strings.Replace(body, "${item}", "boss", 1)}, want: "changes the write step loop"},
		{name: "it failed and is tried again", approved: lines{charge}, next: lines{charge}, progress: "charge:failed", want: "tries the write step charge again"},

		{name: "a read is added above it", approved: lines{charge}, next: lines{policy, charge}, want: "the steps that the write step charge depends on"},
		{name: "a read above it is dropped", approved: lines{policy, charge}, next: lines{charge}, want: "the steps that the write step charge depends on"},
		{name: "a read above it loses its check", approved: lines{policy + ", expect: result.ok", charge}, next: lines{policy, charge}, want: "the steps that the write step charge depends on"},
		{name: "a read two steps back changes", approved: lines{order, stock, byStock},
			next: lines{`id: order, tool: look, args: {what: other}`, stock, byStock}, want: "the steps that the write step charge depends on"},
		{name: "two writes swap", approved: lines{charge, notify}, next: lines{notify, charge}, want: "depends on"},
		{name: "a read above it was unexpected", approved: lines{order, charge}, next: lines{order, charge}, frozen: 1, progress: "order:unexpected", want: "depends on step order"},
		{name: "a read two steps back failed and is tried again", approved: lines{order, stock, byStock}, next: lines{order, stock, byStock},
			progress: "order:failed", want: "depends on step order"},
		{name: "the write above it failed", approved: lines{charge, notify}, next: lines{charge, notify}, frozen: 1, progress: "charge:failed", want: "notify depends on step charge"},

		{name: "a claim is added", approved: lines{charge}, next: lines{charge, told}, want: "adds the claim told"},
		{name: "a claim is dropped", approved: lines{charge, told}, next: lines{charge}, want: "the claim told"},
		{name: "a claim is reworded", approved: lines{charge, told}, next: lines{charge, "claims: [{id: told, text: Something was tried}]"}, want: "the claim told"},
		{name: "a var changes", approved: lines{charge, "vars: {to: {default: ops}}"}, next: lines{charge, "vars: {to: {default: sales}}"}, want: "var"},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkReason(t, Uncovered(c.approved.version(t), c.next.version(t), c.frozen, progressOf(c.progress)), c.want)
		})
	}
}

func TestUncoveredWhenAToolBecomesAWrite(t *testing.T) {
	for name, steps := range map[string]lines{"a step": {order, charge}, "in a body": {body}} {
		t.Run(name, func(t *testing.T) {
			next := steps.version(t)
			next.WriteTools = append(next.WriteTools, "look")
			checkReason(t, Uncovered(steps.version(t), next, 0, nil), "the write")
		})
	}
}

func TestDoubted(t *testing.T) {
	for _, c := range []struct {
		name           string
		current, next  lines
		progress, want string
	}{
		{"no change", lines{order, charge, notify}, lines{order, charge, notify}, "order:done", ""},
		{"a step is added at the end", lines{order, charge}, lines{order, charge, notify}, "order:done", ""},
		{"a changed write, and all below it", lines{order, charge, policy, notify}, lines{order, less, policy, notify}, "order:done", "charge policy notify"},
		{"not an independent write below it", lines{charge + alone, notify + alone}, lines{less + alone, notify + alone}, "", "charge"},
		{"a dropped step", lines{charge, notify}, lines{charge}, "", "notify"},
		{"a write that would have a check before it", lines{charge}, lines{policy, charge}, "", "charge"},
		{"the user of a changed read", lines{order, stock, policy}, lines{order + ", expect: result.ok", stock, policy}, "", "order stock"},
		{"never a step that ran", lines{charge, notify}, lines{}, "charge:done", "notify"},
		{"the rest of a for_each", lines{order, each}, lines{order}, "order:done each:running:resumable", "each"},
	} {
		current, progress := c.current.version(t), progressOf(c.progress)
		next, frozen := review(t, current, c.next, progress)
		if got := strings.Join(Doubted(current, next, frozen, progress), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// review returns the version that a review's proposal makes, and how many of its steps are frozen.
func review(t *testing.T, current Version, proposal lines, progress Progress) (Version, int) {
	t.Helper()
	next := proposal.plan(t)
	merged := Merge(current.Plan.Steps, next.Steps, progress, tools)
	next.Steps = merged.Steps
	return Version{Plan: next, WriteTools: WriteTools(next.Steps, tools)}, len(merged.Ran)
}

func TestSameInTheMiddleOfAForEach(t *testing.T) {
	current, progress := lines{order, each}.version(t), progressOf("order:done each:running:resumable")
	for name, c := range map[string]struct {
		proposal lines
		want     bool
	}{"listed again": {lines{each}, true}, "left out": {lines{}, false}} {
		if next, frozen := review(t, current, c.proposal, progress); Same(current.Plan, next.Plan, frozen, progress) != c.want {
			t.Errorf("%s: want %t", name, c.want)
		}
	}
}
