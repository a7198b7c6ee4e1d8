package audit_test

import (
	"cmp"
	"encoding/json"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A scenario is a run to record. Its model is scripted. No two may make an equal write, or the later would be held back.
type scenario struct {
	name string
	// replies are the model's, in order, by task. A review with none left keeps the plan.
	replies map[string][]string
	// small runs on a server that has it continue as new every few steps.
	small bool
	// byValue runs with approval.when: writes, and the others with first.
	byValue bool
	drive   func(*driver)
	// writes are those that its audit lists: step, outcome and how it was approved.
	writes []string
}

func steps(list string) string { return `{"decision": "plan", "steps": [` + list + `]}` }

func saved(yaml string) json.RawMessage {
	text, _ := json.Marshal("goal: Carry out a saved plan.\n" + yaml)
	return text
}

const (
	orderStep  = `{"id": "order", "tool": "get_order", "args": {"id": "1042"}, "expect": "result.total > 0"}`
	refundStep = `{"id": "refund", "tool": "refund", "args": {"id": "carried", "amount": "${order.total}"}}`
	repeatStep = `{"id": "again", "tool": "email", "args": {"text": "Hello"}, "repeat": true}`
)

var scenarios = []scenario{{
	name: "kettle",
	replies: map[string][]string{
		wire.TaskPlan: {steps(orderStep + `,
			{"id": "stock", "tool": "check_stock", "args": {"id": "${order.item}"}, "expect": "result.in_stock > 0"},
			{"id": "ship", "tool": "ship", "args": {"id": "1042"}}`)},
		wire.TaskReplan: {steps(`{"id": "refund", "tool": "refund", "args": {"id": "kettle", "amount": "${order.total}"}, "when": "!order.paid"},
			{"id": "mail", "tool": "email", "args": {"text": "We refunded your ${order.item}: ${refund.receipt}"}}`)},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Replace the broken kettle from order 1042."})
		d.gate(1)
		d.signal("approve", workflows.Approve{By: "support"})
		d.update("approve", workflows.Approve{Version: 2, Digest: d.gate(2), By: "finance"})
		d.end(workflows.Completed)
	},
	writes: []string{"refund done person", "mail done person"},
}, {
	name: "edit",
	replies: map[string][]string{
		wire.TaskPlan:   {steps(`{"id": "refund", "tool": "refund", "args": {"id": "edit", "amount": 400}}`)},
		wire.TaskReplan: {steps(`{"id": "refund", "tool": "refund", "args": {"id": "edit", "amount": 100}}`)},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Refund the order."})
		d.gate(1)
		d.signal("reject", workflows.Reject{Version: 1, By: "finance", Feedback: "That is too much."})
		d.gate(2)
		d.update("edit", workflows.Edit{Version: 2, By: "finance", Plan: saved("steps: [{id: refund, tool: refund, args: {id: edit, amount: 40}}]")})
		d.signal("approve", workflows.Approve{Digest: d.gate(3), By: "finance"})
		d.end(workflows.Completed)
	},
	writes: []string{"refund done person"},
}, {
	name: "script",
	replies: map[string][]string{
		wire.TaskPlan: {"# change: refund half\norder = get_order(id='1042')\nhalf = order.total / 2\nif half > 5:\n    refund(id='script', amount=half)"},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Refund half of the order."})
		d.approve(1)
		d.end(workflows.Completed)
	},
	writes: []string{"refund done person"},
}, {
	name: "carried",
	replies: map[string][]string{
		wire.TaskPlan:   {steps(orderStep + "," + refundStep)},
		wire.TaskReview: {steps(refundStep + `, {"id": "check", "tool": "get_order", "args": {"id": "carried"}}`)},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Refund the order."})
		d.approve(1)
		d.end(workflows.Completed)
	},
	writes: []string{"refund done carried"},
}, {
	name: "repeat",
	replies: map[string][]string{
		wire.TaskPlan:   {`{"decision": "plan", "open": true, "steps": [{"id": "mail", "tool": "email", "args": {"text": "Hello"}}]}`},
		wire.TaskExtend: {steps(repeatStep)},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Greet the customer twice.", AutoApprove: true})
		d.approve(2)
		d.end(workflows.Completed)
	},
	writes: []string{"mail done auto", "again done person"},
}, {
	name: "overruled",
	replies: map[string][]string{
		wire.TaskPlan:   {steps(repeatStep)},
		wire.TaskReview: {steps(`{"id": "refund", "tool": "refund", "args": {"id": "overruled", "amount": 400}}`)},
	},
	drive: func(d *driver) {
		d.start(workflows.Input{Goal: "Refund the order.", AutoApprove: true})
		d.gate(1)
		d.signal("edit", workflows.Edit{Version: 1, By: "ops", Plan: saved(`steps:
  - {id: order, tool: get_order, args: {id: "1042"}}
  - {id: refund, tool: refund, args: {id: overruled, amount: 40}}`)})
		d.approve(2)
		d.approve(3)
		d.end(workflows.Completed)
	},
	writes: []string{"refund done person"},
}, {
	name: "advance",
	drive: func(d *driver) {
		text := "goal: Send the weekly note.\nsteps: [{id: mail, tool: email, args: {text: Weekly}}]"
		p, _, err := plan.Parse([]byte(text), nil)
		d.must(err)
		data, err := json.Marshal(text)
		d.must(err)
		d.start(workflows.Input{Plan: data, Approved: &workflows.Approve{Digest: p.Digest(), By: "ops"}, ApprovedWrites: []string{"email"}})
		d.end(workflows.Completed)
	},
	writes: []string{"mail done advance"},
}, {
	name: "reconcile",
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: dropped, tool: refund, args: {id: dropped, fault: dropped}}
  - {id: landed, tool: refund, args: {id: landed, fault: unanswered}}
  - {id: mail, tool: email, args: {text: "Paid: ${landed.paid}"}}`)})
		d.end(workflows.Completed)
	},
	writes: []string{"dropped done auto", "landed done auto", "mail done auto"},
}, {
	name: "answer",
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: ship, tool: ship, args: {fault: "busy,dropped,unanswered"}}
  - {id: deploy, tool: deploy, args: {id: "${ship.receipt}", fault: unanswered}}`)})
		d.signal("answer", workflows.Answer{Question: d.question(), Answer: "Retry", By: "ops"})
		d.update("answer", workflows.Answer{Question: d.question(), Answer: "done", Result: json.RawMessage(`{"receipt": "r-7"}`), By: "ops"})
		d.end(workflows.Completed)
	},
	writes: []string{"ship done auto", "deploy done auto"},
}, {
	name: "foreach",
	drive: func(d *driver) {
		d.start(workflows.Input{Vars: map[string]json.RawMessage{"tag": json.RawMessage(`"v2"`)}, Plan: saved(`vars: {tag: {}}
steps:
  - {id: services, tool: list_services}
  - {id: same, tool: list_services}
  - {id: manual, tool: get_manual}
  - id: roll
    for_each: same.items
    max_items: 5
    when: item != "old"
    steps:
      - {id: up, tool: deploy, args: {id: "${item}", text: "${vars.tag}"}}
      - {id: well, tool: get_health, args: {id: "${up.receipt}"}, expect: result.healthy, poll: {every: 1s, for: 5m}}
  - {id: tell, tool: email, for_each: "['ops', 'support']", max_items: 2, independent: true, args: {id: "${item}", details: "${roll}"}}
  - {id: mail, tool: email, args: {text: "${manual.title} at ${run.started_at}", details: "${tell}"}}`)})
		d.approve(1)
		d.end(workflows.Completed)
	},
	writes: []string{"roll[0].up done person", "roll[1].up done person", "tell[0] done person", "tell[1] done person", "mail done person"},
}, {
	name:    "confirm",
	replies: map[string][]string{wire.TaskLLM: {"down", "Sorry to see you go."}},
	drive: func(d *driver) {
		d.start(workflows.Input{Plan: saved(`steps:
  - {id: which, tool: ask_user, args: {question: "Which account?"}}
  - {id: close, tool: close_account, args: {id: "${which.answer}"}}
  - {id: draft, tool: llm, args: {prompt: Write a farewell.}}
  - {id: mail, tool: email, args: {text: "${draft.text}"}}`)})
		d.approve(1)
		d.answer("a-16")
		d.answer("yes")
		d.answer("yes")
		d.end(workflows.Completed)
	},
	writes: []string{"close done person", "mail done person"},
}, {
	name:    "agent",
	replies: map[string][]string{wire.TaskAgent: {"call get_order", "It was a kettle."}},
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: find, tool: agent, args: {task: "What was ordered?", tools: [get_order]}}
  - {id: mail, tool: email, args: {text: "${find.text}"}}`)})
		d.end(workflows.Completed)
	},
	writes: []string{"mail done auto"},
}, {
	name:    "subplan",
	replies: map[string][]string{wire.TaskPlan: {steps(`{"id": "close", "tool": "close_account", "args": {"id": "a-17"}}`)}},
	drive: func(d *driver) {
		d.start(workflows.Input{Plan: saved(`steps:
  - {id: sub, tool: subplan, args: {goal: Close the account.}}
  - {id: mail, tool: email, args: {text: "${sub.status}: ${sub.answer}"}}`)})
		d.approve(1)
		d.approve(2)
		d.answer("yes")
		d.answer("yes")
		d.end(workflows.Completed)
	},
	writes: []string{"close done person", "mail done person"},
}, {
	name: "continue", small: true,
	replies: map[string][]string{wire.TaskPlan: {steps(`{"id": "ship", "tool": "ship", "for_each": "[1, 2, 3]", "max_items": 3, "args": {"amount": "${item}"}}`)}},
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: order, tool: get_order, args: {id: "1042"}}
  - {id: note, tool: email, for_each: "[1, 2, 3, 4, 5]", max_items: 5, args: {amount: "${item}"}}
  - {id: sub, tool: subplan, args: {goal: Ship three parcels.}}
  - {id: mail, tool: email, args: {text: "${order.item} ${sub.status} ${run.started_at}"}}`)})
		d.end(workflows.Completed)
	},
	writes: []string{
		"note[0] done auto", "note[1] done auto", "note[2] done auto", "note[3] done auto", "note[4] done auto",
		"ship[0] done auto", "ship[1] done auto", "ship[2] done auto", "mail done auto",
	},
}, {
	name: "resume",
	drive: func(d *driver) {
		d.start(workflows.Input{Limits: plan.LimitSettings{MaxToolCalls: new(2)}, Plan: saved(`steps:
  - {id: services, tool: list_services}
  - {id: ship, tool: ship, for_each: services.items, max_items: 3, args: {id: "${item}"}}`)})
		d.approve(1)
		d.end(workflows.Partial)
		d.start(workflows.Input{Resume: d.latest(), Limits: plan.LimitSettings{MaxToolCalls: new(4)}})
		d.end(workflows.Completed)
	},
	writes: []string{"ship[0] done person", "ship[1] done person", "ship[2] done person"},
}, {
	name: "refused",
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved("steps: [{id: refund, tool: refund, args: {id: refused}}]")})
		d.end(workflows.Completed)
		d.start(workflows.Input{Resume: d.latest()})
		if d.client.GetWorkflow(d.ctx, d.id, "").Get(d.ctx, nil) == nil {
			d.Error("a run that has completed was resumed")
		}
		d.start(workflows.Input{Undo: d.latest(), AutoApprove: true})
		d.end(workflows.Completed)
	},
	writes: []string{"refund done auto", "undo_refund done auto"},
}, {
	name: "terminated",
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved("steps: [{id: ship, tool: ship, args: {fault: 'hangs,dropped'}}]")})
		d.terminateInWrite()
		d.start(workflows.Input{Resume: d.latest()})
		d.answer("retry")
		d.answer("fail")
		d.end(workflows.Unreachable)
	},
	replies: map[string][]string{wire.TaskReplan: {`{"decision": "unreachable", "reason": "The carrier is down."}`}},
	writes:  []string{"ship failed auto"},
}, {
	name: "undo",
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: first, tool: refund, args: {id: first}}
  - {id: second, tool: refund, args: {id: second}}`)})
		d.end(workflows.Completed)
		d.start(workflows.Input{Undo: d.latest(), Limits: plan.LimitSettings{MaxToolCalls: new(2)}})
		d.approve(2)
		d.end(workflows.Completed)
	},
	writes: []string{"first done auto", "second done auto", "undo_second done person", "undo_first done person"},
}, {
	name: "reset",
	drive: func(d *driver) {
		d.start(workflows.Input{Plan: saved(`steps:
  - {id: deploy, tool: deploy, args: {id: reset}}
  - {id: refund, tool: refund, args: {id: reset}}`)})
		d.approve(1)
		d.end(workflows.Completed)
		d.resetToFirstWrite()
		d.end(workflows.Completed)
	},
	writes: []string{"deploy done person erased", "refund done person erased", "deploy done person", "refund not_made person"},
}, {
	name: "values", byValue: true,
	drive: func(d *driver) {
		d.start(workflows.Input{Plan: saved(`steps:
  - {id: due, tool: list_invoices, args: {id: values}}
  - {id: parcel, tool: ship, args: {id: values}}
  - {id: mail, tool: email, args: {text: "Shipped: ${parcel.receipt}"}}
  - id: chase
    for_each: due.items
    max_items: 3
    steps:
      - {id: ticket, tool: open_ticket, args: {id: "${item.id}"}}
      - {id: tell, tool: email, args: {id: "${ticket.id}", amount: "${item.amount}"}}`)})
		d.gate(1)
		d.signal("approve", workflows.Approve{Version: 1, By: "ops", Except: []string{"chase[1]"}, Include: []string{"no_such_call"}})
		d.signal("approve", workflows.Approve{Version: 1, By: "ops", Except: []string{"chase[1]"}})
		d.update("approve", workflows.Approve{Version: 2, Digest: d.gate(2), By: "finance"})
		d.end(workflows.Partial)
	},
	writes: []string{
		"parcel done person", "mail done person",
		"chase[0].ticket done person", "chase[0].tell done person", "chase[2].ticket done person", "chase[2].tell done person",
	},
}, {
	name: "ahead", byValue: true,
	replies: map[string][]string{wire.TaskLLM: {"Your kettle is on its way."}},
	drive: func(d *driver) {
		d.start(workflows.Input{Limits: plan.LimitSettings{MaxToolCalls: new(4)}, Plan: saved(`steps:
  - {id: parcel, tool: ship, args: {id: ahead}}
  - {id: order, tool: get_order, args: {id: ahead}}
  - {id: stock, tool: check_stock, args: {id: "${order.item}"}}
  - {id: draft, tool: llm, args: {prompt: "Say that the ${order.item} was shipped."}}
  - {id: mail, tool: email, args: {text: "${draft.text}", amount: "${stock.in_stock}"}}`)})
		d.approve(1)
		d.end(workflows.Completed)
	},
	writes: []string{"parcel done person", "mail done person"},
}, {
	name: "refresh", byValue: true,
	drive: func(d *driver) {
		d.start(workflows.Input{Limits: plan.LimitSettings{MaxToolCalls: new(4), FreshFor: new(plan.Duration(0))}, Plan: saved(`steps:
  - {id: due, tool: list_invoices, args: {id: refresh}}
  - {id: pay, tool: refund, for_each: due.items, max_items: 3, args: {id: "${item.id}", amount: "${item.amount}"}}`)})
		d.approve(1)
		d.approve(2)
		d.end(workflows.Completed)
	},
	writes: []string{"pay[1] done person", "pay[2] done person", "pay[0] done person"},
}, {
	name: "outside", byValue: true,
	drive: func(d *driver) {
		d.start(workflows.Input{Plan: saved(`steps:
  - {id: order, tool: get_order, args: {id: "1042"}}
  - {id: search, tool: web_search, args: {text: "${order.item} manual"}}
  - {id: page, tool: web_get, args: {url: "${search.results[order.paid ? 1 : 0].url}"}}`)})
		d.approve(1)
		d.end(workflows.Completed)
	},
}, {
	name: "once", byValue: true,
	drive: func(d *driver) {
		d.start(workflows.Input{AutoApprove: true, Plan: saved(`steps:
  - {id: first, tool: credit, args: {id: once, amount: 5}}
  - {id: second, tool: credit, args: {id: once, amount: 6}}`)})
		d.approve(2)
		d.end(workflows.Completed)
	},
	writes: []string{"first done auto", "second not_made auto", "second done person"},
}, {
	name: "finance", byValue: true,
	drive: func(d *driver) {
		in, support := workflows.Input{Plan: saved(`steps:
  - {id: small, tool: pay_out, args: {amount: 5}}
  - {id: large, tool: pay_out, args: {amount: 50}}`)}, workflows.NewSigner("the-token-of-support")
		d.start(in.SignedBy(support))
		d.signal(workflows.SignalRequester, in.ProveRequest(support, d.id, d.client.GetWorkflow(d.ctx, d.id, "").GetRunID()))
		challenge := d.await(func(s workflows.Status) string { return cmp.Or(s.Gate, &workflows.Gate{}).Challenge })
		for _, name := range []string{"treasury", "payroll"} {
			d.update("approve", workflows.Approve{Version: 1}.Signed(workflows.NewSigner("the-token-of-"+name), challenge))
		}
		d.end(workflows.Completed)
	},
	writes: []string{"small done rule", "large done person"},
}, {
	name: "reused", byValue: true,
	drive: func(d *driver) {
		in := workflows.Input{AutoApprove: true, Plan: saved("steps: [{id: mail, tool: email, args: {id: reused}}]")}
		d.start(in)
		d.end(workflows.Completed)
		d.start(in)
		d.approve(2)
		d.end(workflows.Completed)
	},
	writes: []string{"mail done auto earlier", "mail not_made auto", "mail done person"},
}}
