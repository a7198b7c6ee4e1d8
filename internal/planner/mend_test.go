package planner

import (
	"strings"
	"testing"

	"github.com/planward/planward/plan"
)

func TestTheLastRepairMayOnlyMendWhatLintRefused(t *testing.T) {
	const order = `{"properties":{"id":{"type":"string"},"price":{"type":"number"},"late":{"type":"boolean"}}}`
	tools := plan.Builtins(true)
	tools["get"] = plan.Tool{Name: "get", Effect: plan.Read, Output: raw(order)}
	tools["pay"] = plan.Tool{Name: "pay", Input: raw(`{"properties":{"id":{"type":"string"},"amount":{"type":"number"}},"required":["id","amount"]}`)}
	const sound = `{"decision":"plan","reason":"r","steps":[{"id":"o","tool":"get","args":{"id":"7"},"expect":"result.late"},` +
		`{"id":"p","tool":"pay","args":{"id":"7","amount":"${o.price}"},"require":"o.price < 50"}],"answer":"Paid $5 of ${o.price}."}`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sound) }
	const claim = `],"claims":[{"id":"c","text":"paid"}],"answer"`
	lint := func(reply string) plan.Findings {
		d, faults := Parse(reply, tools)
		if faults != nil {
			return faults
		}
		return plan.Lint(d.Plan, plan.Context{Tools: tools}).Errors()
	}
	for _, c := range []struct{ name, draft, mended, barred string }{
		{"a field", with(`"${o.price}"`, `"${o.cost}"`), sound, with(`"id":"7","amount"`, `"id":"8","amount"`)},
		{"a step's own result", with(`"${o.price}"`, `"${p.price}"`), sound, with(`"${o.price}"`, `"${p}"`)},
		{"a missing argument", with(`,"amount":"${o.price}"`, ``), sound, with(`"${o.price}"`, `"lots"`)},
		{"an expect", with("result.late", "result.overdue"), sound, with("result.late", "result.id == 7")},
		{"a guard", with("o.price < 50", "order.price < 50"), sound, with(`,"require":"o.price < 50"`, "")},
		{"the answer", with("of ${o.price}", "of ${total}"), sound, with("of ${o.price}", "of ${o.total}")},
		{"an id", with(`"id":"p"`, `"id":"result"`), with(`"id":"p"`, `"id":"result_2"`), sound},
		{"a write twice", with(`}],"answer"`, `},{"id":"q","tool":"pay","args":{"id":"7","amount":"${o.price}"}}],"answer"`), sound, with(`"r"`, `"s"`)},
		{"a claim", with(`],"answer"`, claim), with(`late"`, `late","supports":[]`, `50"`, `50","supports":[]`, `],"answer"`, strings.Replace(claim, `"answer"`, `"open":true,"answer"`, 1)), sound},
	} {
		b := Briefing{Task: TaskPlan, Goal: "g", Tools: tools, Draft: c.draft, Findings: lint(c.draft)}
		if len(b.Findings) == 0 || len(lint(c.mended)) > 0 {
			t.Fatalf("%s: the draft has the findings %v, and the mended plan %v", c.name, b.Findings, lint(c.mended))
		}
		if err := plan.CheckValue(compose(t, b, 50_000).Schema, raw(with(`"id":"p"`, `"id":"another"`))); err != nil {
			t.Errorf("%s: the first repair may not change the plan: %v", c.name, err)
		}
		b.LastRepair = true
		schema := compose(t, b, 50_000).Schema
		if err := plan.CheckValue(schema, raw(c.mended)); err != nil {
			t.Errorf("%s: the mended plan is not allowed: %v\n%s", c.name, err, schema)
		}
		for _, reply := range []string{c.draft, c.barred} {
			if plan.CheckValue(schema, raw(reply)) == nil {
				t.Errorf("%s: this is allowed: %s", c.name, reply)
			}
		}
	}
}
