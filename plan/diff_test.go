package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDiff(t *testing.T) {
	before := mustParse(t, `
vars: {n: 1}
claims: [{id: c, text: Shipped}]
steps:
  - {id: a, tool: look, args: {x: 40, y: 1}}
  - {id: b, tool: look}
  - {id: gone, tool: send, args: {to: ops}}
  - {id: c, tool: send, args: {amount: 100, to: {city: Oslo}, a.b: 1}}
  - {id: l, for_each: a.x, steps: [{id: in1, tool: send, args: {n: 1}}]}
answer: Old`)
	after := mustParse(t, `
vars: {n: 2}
claims: [{id: c, text: Refunded}]
steps:
  - {id: b, tool: look, args: {}}
  - {id: c, tool: send, args: {amount: 40, to: {city: Oslo}, a: {b: 1}}, repeat: true}
  - {id: l, for_each: a.x, steps: [{id: in1, tool: send, args: {n: 2}}]}
  - {id: a, tool: look, args: {y: 1, x: 40.0}}
  - {id: fresh, tool: send, title: "\u202e"}
open: true
answer: New`)
	var got []string
	for _, change := range Diff(before, after) {
		got = append(got, change.String())
	}
	want := []string{
		`change var n: default: 1 → 2`,
		`change claim c: text: "Shipped" → "Refunded"`,
		`remove step gone (send): args.to: "ops"`,
		`change step c (send): args.a.b: (none) → 1; args.amount: 100 → 40; args["a.b"]: 1 → (none); repeat: (none) → true`,
		`change step l: steps.in1.args.n: 1 → 2`,
		`move step a (look)`,
		`add step fresh (send): title: "\u202e"`,
		`add open`,
		`change answer: "Old" → "New"`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
