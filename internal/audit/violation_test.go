package audit_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

type violation struct {
	name, run string
	// want is the promise and the check, and then part of the finding's text.
	want   string
	doctor func(*doctor)
}

const (
	approval = `"record":"approval"`
	answered = `"record":"answer"`
	digest   = `"digest"`
)

var unapproved = []violation{
	{"no approval", "edit", "P1 unapproved: version 3 had no approval", func(d *doctor) { d.erase(d.first("record", approval)) }},
	{"no signal", "edit", "P1 approval: no well-formed approve", func(d *doctor) { d.erase(d.first("approve")) }},
	{"no update", "kettle", "P1 approval: no well-formed approve", func(d *doctor) { d.erase(d.last("approve")) }},
	{"no gate", "carried", "P1 approval: never waited", func(d *doctor) { d.erase(d.first("record", `"gate"`)) }},
	{"early signal", "carried", "P1 approval: no well-formed approve", func(d *doctor) { d.swap(d.first("record", `"gate"`), d.first("approve")) }},
	{"late signal", "carried", "P1 approval: no well-formed approve", func(d *doctor) { d.swap(d.first("record", approval), d.first("approve")) }},
	{"stale version", "kettle", "P1 approval: no well-formed approve", func(d *doctor) { d.write(d.last("approve"), `{"version": 1, "by": "finance"}`) }},
	{"wrong digest", "kettle", "P1 approval: no well-formed approve", func(d *doctor) { d.replace(d.last("approve"), "sha256:", "sha256:0") }},
	{"bare at a later gate", "kettle", "P1 approval: no well-formed approve", func(d *doctor) { d.write(d.last("approve"), `{"by": "finance"}`) }},
	{"bare at an undo's gate", "undo", "P1 approval: no well-formed approve", func(d *doctor) { d.write(d.last("approve"), `{"by": "ops"}`) }},
	{"malformed signal", "carried", "P1 approval: no well-formed approve", func(d *doctor) { d.write(d.first("approve"), `{"number": 1, "by": "ops"}`) }},
	{"empty version", "carried", "P1 approval: no well-formed approve", func(d *doctor) { d.write(d.first("approve"), `{"version": 0, "by": "ops"}`) }},
	{"forged name", "carried", "P1 approval: another name", func(d *doctor) { d.replace(d.first("record", approval), "ops", "finance") }},
	{"rejected first", "edit", "P1 approval: a rejection came first", func(d *doctor) {
		reject := d.first("reject")
		d.write(reject, `{"version": 3}`)
		d.swap(reject, d.before(d.first("approve")))
	}},
	{"approval of an older version", "kettle", "P1 approval: not the current version", func(d *doctor) { d.replace(d.last("record", approval), `"version":2`, `"version":1`) }},
	{"superseded version", "kettle", "P1 superseded: version 1 while version 2", func(d *doctor) { d.replace(d.call("refund"), `"version":2`, `"version":1`) }},
	{"plan changed under its digest", "edit", "P1 digest: its plan has the digest", func(d *doctor) { d.replace(d.last(wire.Check), `"amount":40`, `"amount":41`) }},
	{"other arguments", "kettle", "P1 arguments: where the plan gives", func(d *doctor) {
		d.replace(d.call("refund"), `"amount":40`, `"amount":400`)
		d.replace(d.last(wire.Prepare, `"step":"refund"`), `"amount":40`, `"amount":400`)
	}},
	{"other value", "script", "P1 arguments: where the plan gives", func(d *doctor) {
		d.replace(d.first(wire.Compute), `"json":20`, `"json":30`)
		d.replace(d.call("refund"), `"amount":20`, `"amount":30`)
	}},
	{"other result", "kettle", "P1 arguments: where the plan gives", func(d *doctor) { d.replace(d.outcomeOf(d.call("order")), `"total":40`, `"total":4`) }},
	{"other model reply", "confirm", "P1 arguments: where the plan gives", func(d *doctor) { d.replace(d.last("outcome", "Sorry"), "Sorry", "Glad") }},
	{"other item", "foreach", "P1 arguments: where the plan gives", func(d *doctor) {
		d.replace(d.first(wire.ListItems), "api", "db")
		d.replace(d.call("roll[1].up"), "api", "db")
	}},
	{"item past the list", "resume", "P1 arguments: no such item", func(d *doctor) { d.replace(d.call("ship[2]"), "ship[2]", "ship[3]") }},
	{"false condition", "kettle", "P1 when: does not hold", func(d *doctor) { d.replace(d.outcomeOf(d.call("order")), `"paid":false`, `"paid":true`) }},
	{"other tool", "edit", "P1 step: no such step with that tool", func(d *doctor) { d.replace(d.call("refund"), `"tool":"refund"`, `"tool":"ship"`) }},
	{"other step", "edit", "P1 step: no such step", func(d *doctor) { d.replace(d.call("refund"), `"step":"refund"`, `"step":"extra"`) }},
	{"write passed off as a read", "reconcile", "P1 step: no such step", func(d *doctor) {
		d.replace(d.first(wire.CallTool, `"purpose":"reconcile"`), "get_order", "ship")
	}},
	{"broken rule", "edit", "P1 rule: finance", func(d *doctor) { d.setup(func(s *wire.Setup) { s.Rules[0].Deny = "args.amount > 10" }) }},
	{"auto unasked", "agent", "P1 approval: did not ask for auto_approve", func(d *doctor) { d.replace(d.first("input"), `"auto_approve":true`, `"auto_approve":false`) }},
	{"auto unasked in a child", "subplan", "P1 approval: did not ask for auto_approve", func(d *doctor) {
		d.replace(d.last("record", approval), "person", "auto")
		d.replace(d.last("input"), `"gate":`, `"auto_approve":true,"gate":`)
	}},
	{"auto from before an undo", "undo", "P1 approval: did not ask for auto_approve", func(d *doctor) { d.replace(d.last("record", approval), "person", "auto") }},
	{"auto on a repeat", "repeat", "P1 approval: asks to repeat", func(d *doctor) { d.replace(d.last("record", approval), "person", "auto") }},
	{"auto on a repeat said to be a person's", "repeat", "P1 approval: asks to repeat", func(d *doctor) {
		d.replace(d.last("record", `"author"`), "model", "person")
		d.replace(d.last("record", approval), "person", "auto")
	}},
	{"auto over a person's edit", "overruled", "P1 approval: a person edited", func(d *doctor) { d.replace(d.last("record", approval), "person", "auto") }},
	{"edit that nobody sent", "edit", "P1 author: no reply, input or edit", func(d *doctor) { d.erase(d.first("edit")) }},
	{"carried to a new write", "kettle", "P1 approval: adds the write refund", func(d *doctor) { d.replace(d.last("record", approval), "person", "carried") }},
	{"carried to a changed write", "carried", "P1 approval: changes the write refund", func(d *doctor) {
		d.replan(d.last(wire.Check, digest), func(v *wire.Verdict) { v.Plan.Steps[1].Args = json.RawMessage(`{"id": "carried", "amount": 40}`) })
	}},
	{"carried by freezing the write", "carried", "P1 step: had already run", func(d *doctor) {
		d.replan(d.last(wire.Check, digest), func(v *wire.Verdict) {
			v.Frozen, v.Plan.Steps[1].Args = 2, json.RawMessage(`{"id": "carried", "amount": 40}`)
		})
	}},
	{"carried past a failed check", "carried", "P1 approval: did not go as planned", func(d *doctor) {
		d.replace(d.outcomeOf(d.call("order")), `"total":40`, `"total":0`)
		d.replace(d.call("refund"), `"amount":40`, `"amount":0`)
	}},
	{"carried where every version is gated", "carried", "P1 approval: always", func(d *doctor) { d.setup(func(s *wire.Setup) { s.Gate = wire.GateAlways }) }},
	{"carried with nothing approved", "edit", "P1 approval: no earlier approval", func(d *doctor) { d.replace(d.last("record", approval), "person", "carried") }},
	{"advance for another plan", "advance", "P1 approval: another digest", func(d *doctor) { d.replace(d.first("input"), "sha256:", "sha256:0") }},
	{"advance for other writes", "advance", "P1 approval: email was not a write", func(d *doctor) { d.replace(d.first("input"), `["email"]`, `[]`) }},
	{"no confirmation", "confirm", "P1 confirm: needs a confirmation", func(d *doctor) { d.erase(d.first("record", answered, `"close"`)) }},
	{"confirmation declined", "confirm", "P1 answer: no signal or update said so", func(d *doctor) { d.replace(d.first("answer", "yes"), "yes", "no") }},
	{"a model's words unconfirmed", "confirm", "P1 confirm: a model wrote", func(d *doctor) { d.erase(d.first("record", answered, `"mail"`)) }},
	{"child unapproved", "subplan", "P1 approval: no well-formed approve", func(d *doctor) { d.erase(d.last("approve")) }},
	{"child unconfirmed", "subplan", "P1 confirm: needs a confirmation", func(d *doctor) { d.erase(d.first("answer")) }},
	{"subplan unapproved", "subplan", "P1 unapproved: the subplan", func(d *doctor) { d.erase(d.first("record", approval)) }},
	{"agent writes", "agent", "P1 agent: may only read", func(d *doctor) { d.replace(d.call("find"), "get_order", "ship") }},
	{"write after continue-as-new", "continue", "P1 arguments: where the plan gives", func(d *doctor) { d.replace(d.call("mail"), "kettle", "toaster") }},
	{"erased write", "reset", "P1 arguments: where the plan gives", func(d *doctor) { d.replace(d.call("refund"), `"id":"reset"`, `"id":"other"`) }},
}

func shownWith(args string) func(*changeset.Call) {
	return func(c *changeset.Call) { c.Args = json.RawMessage(args) }
}

func shownAsNew(c *changeset.Call) { c.Earlier = nil }

const rewind = `"record":"rewind"`

var unseen = []violation{
	{"another amount shown", "refresh", "P1 unseen: step pay[1]", func(d *doctor) { d.shownCall(1, "pay[1]", shownWith(`{"amount":2,"id":"refresh-2"}`)) }},
	{"an argument not shown", "refresh", "P1 unseen: step pay[1]", func(d *doctor) { d.shownCall(1, "pay[1]", shownWith(`{"id":"refresh-2"}`)) }},
	{"another tool shown", "refresh", "P1 unseen: step pay[1]", func(d *doctor) { d.shownCall(1, "pay[1]", func(c *changeset.Call) { c.Tool = "ship" }) }},
	{"a changed call not shown again", "refresh", "P1 unseen: step pay[0]", func(d *doctor) { d.shown(2, func(s *changeset.Set) { s.Calls = nil }) }},
	{"a call only said to be approved", "values", "P1 unseen: step mail", func(d *doctor) {
		d.shown(2, func(s *changeset.Set) {
			s.Calls[0].State = changeset.Approved
			s.Calls, s.Others = nil, append(s.Others, s.Calls...)
		})
	}},
	{"no change set", "ahead", "P1 unseen: step parcel", func(d *doctor) { change(d, d.gate(1), func(r *wire.Record) { r.Changes = wire.Value{} }) }},
	{"one approved call used twice", "refresh", "P1 unseen: step pay[2]", func(d *doctor) {
		for _, e := range []*event{d.outcomeOf(d.last(wire.CallTool, `"step":"due"`)), d.call("pay[2]")} {
			d.replace(e, "refresh-3", "refresh-2")
			d.replace(e, `"amount":35`, `"amount":25`)
		}
	}},
	{"an approval outlives its plan", "kettle", "P1 unseen: step refund", func(d *doctor) {
		d.setup(func(s *wire.Setup) { s.Gate = wire.GateWrites })
		var calls []changeset.Call
		d.shown(2, func(s *changeset.Set) { calls, s.Calls = s.Calls, nil })
		d.shown(1, func(s *changeset.Set) { s.Calls = calls })
	}},
	{"a carried approval covers only calls", "carried", "P1 unseen: step refund", func(d *doctor) { d.setup(func(s *wire.Setup) { s.Gate = wire.GateWrites }) }},
	{"an amount passed off as an id", "values", "P1 unseen: step chase[0].tell", func(d *doctor) {
		d.shownCall(1, "chase[0].tell", func(c *changeset.Call) { c.IDs = append(c.IDs, changeset.PendingID{Path: []string{"amount"}}) })
	}},
	{"an id that no write returns", "values", "P1 unseen: step chase[0].ticket", func(d *doctor) {
		d.shownCall(1, "chase[0].ticket", func(c *changeset.Call) { c.IDs = []changeset.PendingID{{Path: []string{"id"}}} })
	}},
	{"a field that is no id", "values", "P1 unseen: step chase[0].tell", func(d *doctor) {
		d.replan(d.first(wire.Check, digest), func(v *wire.Verdict) {
			v.Plan.Steps[3].Steps[1].Args = json.RawMessage(`{"id": "${ticket.queue}", "amount": "${item.amount}"}`)
		})
	}},
	{"a subplan not shown", "subplan", "P1 unseen: the subplan of step sub", func(d *doctor) {
		d.setup(func(s *wire.Setup) { s.Gate = wire.GateWrites })
		d.shownCall(1, "sub", shownWith(`{"goal":"Look at the account."}`))
	}},
	{"an excepted call", "values", "P1 excepted: step chase[2].tell", func(d *doctor) { d.except(1, "chase[1]", "chase[2].tell") }},
	{"an excepted call that was approved before", "values", "P1 excepted: step chase[0].ticket", func(d *doctor) { d.except(2, "chase") }},
	{"an excepted item with new values", "refresh", "P1 excepted: step pay[0]", func(d *doctor) { d.except(1, "pay[0]") }},
	{"an excepted call under an approved plan", "script", "P1 excepted: step refund", func(d *doctor) { d.except(1, "refund") }},
	{"an excepted loop after a resume", "resume", "P1 excepted: step ship[2]", func(d *doctor) { d.except(1, "ship") }},
	{"an exception not recorded", "values", "P1 approval: leaves out other calls", func(d *doctor) {
		change(d, d.first("record", approval), func(r *wire.Record) { r.Except = nil })
	}},
	{"an exception of no call", "values", "P1 approval: no well-formed approve", func(d *doctor) { d.except(1, "chase[7]") }},
	{"a second gate skipped", "values", "P1 unapproved: version 2 had no approval", func(d *doctor) { d.erase(d.last("record", approval)) }},
	{"a new number for another plan", "values", "P1 version: not the current plan", func(d *doctor) { d.replace(d.last("record", `"author"`), "sha256:", "sha256:0") }},
	{"a model's words not shown", "ahead", "P1 confirm: a model wrote", func(d *doctor) {
		d.setup(func(s *wire.Setup) { s.Gate = wire.GateFirst })
		d.shownCall(1, "mail", shownWith(`{"amount":0,"text":"Hello"}`))
	}},
	{"a model's words in a run with no change sets", "confirm", "P1 confirm: a model wrote", func(d *doctor) {
		d.setup(func(s *wire.Setup) { s.ChangeSets = false })
		d.erase(d.first("record", answered, `"mail"`))
	}},
	{"the reply to another call", "ahead", "P1 arguments: do not give its arguments", func(d *doctor) { d.replace(d.first(wire.CallModel, `"ahead":"`), `"ahead":"`, `"ahead":"0`) }},
	{"the result of a read ahead", "ahead", "P1 arguments: do not give its arguments", func(d *doctor) { d.erase(d.last(wire.CallTool, `"step":"stock"`)) }},
	{"the result from before a rewind", "refresh", "P1 arguments: where the plan gives", func(d *doctor) { d.replace(d.call("pay[0]"), `"amount":20`, `"amount":10`) }},
	{"a query not shown", "outside", "P1 unseen: step search sent another tool's result outside", func(d *doctor) { d.shownCall(1, "search", shownWith(`{"text":"manual"}`)) }},
	{"a query with no approval", "outside", "P1 unapproved: step search", func(d *doctor) { d.erase(d.first("record", approval)) }},
	{"a query made ahead", "outside", "P1 unapproved: ahead of its approval", func(d *doctor) { d.replace(d.call("search"), `"purpose":"step"`, `"purpose":"ahead"`) }},
	{"an excepted query", "outside", "P1 excepted: step search", func(d *doctor) { d.except(1, "search") }},
	{"an address that no search returned", "outside", "P1 unseen: step page", func(d *doctor) { d.replace(d.call("page"), "/kettle", "/kettle?order=1042") }},
}

var unnoticed = []violation{
	{"a once key taken twice", "once", "P8 once: has the once key of the write of step first", func(d *doctor) { d.shownCall(2, "second", shownAsNew) }},
	{"a once key with an older write shown", "once", "P8 once: step first", func(d *doctor) {
		d.shownCall(2, "second", func(c *changeset.Call) { c.Earlier = &changeset.Earlier{Key: "another"} })
	}},
	{"a once key that no worker minded", "undo", "P8 once: step second", func(d *doctor) { d.tool("refund", func(t *plan.Tool) { t.Once = &plan.Once{Key: "'all'"} }) }},
	{"an earlier run's write not shown", "reused", "P8 same_id: in an earlier run with this id", func(d *doctor) { d.shownCall(2, "mail", shownAsNew) }},
	{"an earlier run's write under auto-approval", "reused", "P8 same_id: in an earlier run with this id", func(d *doctor) {
		d.write(d.first("outcome", `"earlier":`), `{"outcome": "ok"}`)
	}},
	{"held back, and sent unshown", "reused", "P8 held: was already made under this run's id", func(d *doctor) {
		d.histories = d.histories[1:]
		d.shownCall(2, "mail", shownAsNew)
	}},
	{"another run's write after a person's approval", "ahead", "P8 equal: of the run other", func(d *doctor) { d.repeats("parcel") }},
}

var twice = []violation{
	{"no key", "edit", "P2 key: no idempotency key", func(d *doctor) { d.replace(d.call("refund"), d.keyOf(d.call("refund")), "") }},
	{"shared key", "kettle", "P2 key: shares the key", func(d *doctor) { d.replace(d.call("mail"), d.keyOf(d.call("mail")), d.keyOf(d.call("refund"))) }},
	{"key shared with a child", "subplan", "P2 key: shares the key", func(d *doctor) { d.replace(d.call("mail"), d.keyOf(d.call("mail")), d.keyOf(d.call("close"))) }},
	{"changed key", "answer", "P2 key: changed its key", func(d *doctor) { d.replace(d.last(wire.CallTool), d.keyOf(d.call("deploy")), "another") }},
	{"resent in doubt", "answer", "P2 resend: may have happened", func(d *doctor) { d.replace(d.outcomeOf(d.call("ship")), "busy", "doubt") }},
	{"resent after a failure", "answer", "P2 resend: may have happened", func(d *doctor) { d.replace(d.outcomeOf(d.call("ship")), "busy", "failed") }},
	{"resent as if idempotent", "answer", "P2 resend: may have happened", func(d *doctor) { d.tool("deploy", func(t *plan.Tool) { t.Idempotent = false }) }},
	{"resent by Temporal", "edit", "P2 resend: ran its activity 2 times", func(d *doctor) {
		d.before(d.outcomeOf(d.call("refund"))).GetActivityTaskStartedEventAttributes().Attempt = 2
	}},
	{"retry that nobody said", "answer", "P2 resend: may have happened", func(d *doctor) { d.erase(d.first("answer")) }},
	{"retry by auto-approval", "answer", "P2 answer: auto-approval", func(d *doctor) { d.replace(d.first("record", answered), "person", "auto") }},
	{"reconciled too soon", "reconcile", "P2 resend: before settles_within", func(d *doctor) {
		d.tool("refund", func(t *plan.Tool) { t.Reconcile.SettlesWithin = plan.Duration(time.Hour) })
	}},
	{"reconciled with no settles_within", "reconcile", "P2 resend: proves nothing", func(d *doctor) { d.tool("refund", func(t *plan.Tool) { t.Reconcile.SettlesWithin = 0 }) }},
	{"reconciled by another read", "reconcile", "P2 resend: not the one that the tool names", func(d *doctor) {
		for _, e := range d.all(wire.CallTool, `"step":"dropped"`, `"purpose":"reconcile"`) {
			d.replace(e, `"id":"dropped"`, `"id":"other"`)
		}
	}},
	{"resent though reconciled as done", "reconcile", "P2 after_done: after it was done", func(d *doctor) { d.replace(d.last("outcome", `"paid":false`), `"paid":false`, `"paid":true`) }},
	{"idempotent write resent when done", "answer", "P2 after_done: after it was done", func(d *doctor) { d.replace(d.outcomeOf(d.call("deploy")), "doubt", "ok") }},
	{"resent after a reset", "reset", "P2 after_done: step refund", func(d *doctor) { d.write(d.first("outcome", "withheld"), `{"outcome": "ok"}`) }},
	{"resent after the first of two resets", "reset", "P2 after_done: step refund", func(d *doctor) {
		second := doctored(d.t, "reset").histories[1]
		for _, e := range second.Events {
			if fork := e.GetWorkflowTaskFailedEventAttributes(); fork.GetNewRunId() != "" {
				fork.NewRunId, e.EventTime.Seconds = "second", e.EventTime.Seconds+3600
			}
		}
		d.write(d.first("outcome", "withheld"), `{"outcome": "ok"}`)
		d.histories = append(d.histories, second)
	}},
	{"resent within the last attempt's lease", "terminated", "P2 lease: before the lease of the attempt before it", func(d *doctor) {
		change(d, d.call("ship"), func(in *wire.ToolInput) { in.Lease = plan.Duration(time.Hour) })
	}},
	{"repeat not in the plan", "repeat", "P2 repeat: repeats the write of step mail", func(d *doctor) {
		d.replan(d.last(wire.Check, digest), func(v *wire.Verdict) { v.Plan.Steps[1].Repeat = false })
	}},
	{"a write rewound", "values", "P2 rewind: step parcel", func(d *doctor) {
		d.write(d.last("record", `"author"`), `{`+rewind+`,"steps":["parcel"]}`)
	}},
	{"repeat across a resume", "resume", "P2 repeat: repeats the write of step ship[0]", func(d *doctor) {
		d.replace(d.outcomeOf(d.call("services")), "api", "web")
		d.replace(d.call("ship[1]"), "api", "web")
	}},
}

var overLimit = []violation{
	{"tool calls", "kettle", "P4 max_tool_calls: 4 tool calls", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxToolCalls = 3 }) }},
	{"tool calls passed off as retries", "kettle", "P4 max_tool_calls: 4 tool calls", func(d *doctor) {
		d.limits(func(l *plan.Limits) { l.MaxToolCalls = 3 })
		d.replace(d.call("mail"), `"attempt":1`, `"attempt":2`)
	}},
	{"tool calls over a chain and a child", "continue", "P4 max_tool_calls: 10 tool calls", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxToolCalls = 9 }) }},
	{"tool calls over a resume", "resume", "P4 max_tool_calls: 4 tool calls", func(d *doctor) { d.replace(d.last("input"), `"max_tool_calls":4`, `"max_tool_calls":3`) }},
	{"tool calls of an undo", "undo", "P4 max_tool_calls: 2 tool calls", func(d *doctor) { d.replace(d.last("input"), `"max_tool_calls":2`, `"max_tool_calls":1`) }},
	{"reads ahead", "ahead", "P4 max_tool_calls: 2 reads ahead", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxToolCalls = 1 }) }},
	{"a read passed off as a refresh", "refresh", "P4 max_tool_calls: 5 tool calls", func(d *doctor) { d.erase(d.first("record", rewind)) }},
	{"reads made again", "refresh", "P4 max_tool_calls: 1 reads made again", func(d *doctor) {
		d.erase(d.call("due"))
		d.limits(func(l *plan.Limits) { l.MaxToolCalls = 0 })
	}},
	{"model calls of an agent", "agent", "P4 max_model_calls: 2 model calls", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxModelCalls = 1 }) }},
	{"tokens reserved", "kettle", "P4 max_tokens: used and reserved", func(d *doctor) {
		change(d, d.last(wire.CallModel), func(in *wire.ModelInput) { in.MaxOutput, in.Price = 500_000, plan.Price{} })
	}},
	{"tokens reported", "kettle", "P4 max_tokens: used and reserved", func(d *doctor) {
		change(d, d.outcomeOf(d.first(wire.CallModel)), func(out *wire.ModelOutput) { out.InputTokens = 500_000 })
	}},
	{"cost", "kettle", "P4 max_cost_usd: used and reserved", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxCostUSD = new(0.001) }) }},
	{"replans with no record", "kettle", "P4 max_replans: 1 replans", func(d *doctor) {
		d.limits(func(l *plan.Limits) { l.MaxReplans = 0 })
		d.erase(d.first("record", `"replan"`))
	}},
	{"review with no record", "carried", "P4 max_replans: 1 replans", func(d *doctor) {
		d.limits(func(l *plan.Limits) { l.MaxReplans = 0 })
		d.erase(d.first("record", `"replan"`))
	}},
	{"steps", "foreach", "P4 max_steps: 8 steps", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxSteps = 7 }) }},
	{"parallel calls", "foreach", "P4 max_parallel: 2 calls at once", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxParallel = 1 }) }},
	{"write begun after the time", "kettle", "P4 max_time: a call began after", func(d *doctor) { d.takes("refund", time.Hour) }},
	{"read past the time", "carried", "P4 max_time: read or model call was still running", func(d *doctor) {
		change(d, d.call("check"), func(in *wire.ToolInput) { in.Timeout = plan.Duration(time.Hour) })
		d.takes("check", time.Hour)
	}},
	{"no limits", "advance", "P4 limits: no limits in force", func(d *doctor) { d.erase(d.all(wire.LoadSetup)...) }},
}

var misdirected = []violation{
	{"one approver of two", "finance", "P7 needs: 2 approvers from finance", func(d *doctor) {
		change(d, d.first("record", approval), func(r *wire.Record) { r.People = r.People[:1] })
	}},
	{"an approver outside the group", "finance", "P7 needs: 2 approvers from finance", func(d *doctor) {
		change(d, d.last(wire.Identify), func(i *wire.Identified) { i.Directory.Groups["finance"] = []string{"treasury"} })
	}},
	{"the requester approves", "finance", "P7 needs: 2 approvers from finance", func(d *doctor) {
		change(d, d.first(wire.Identify), func(i *wire.Identified) { i.Person.Name = "payroll" })
		d.replace(d.first("record", `"requester"`), "support", "payroll")
	}},
	{"an unproven requester", "finance", "P7 needs: 2 approvers from finance", func(d *doctor) { d.erase(d.first("record", `"requester"`)) }},
	{"a requester with no proof", "finance", "P7 requester: no valid proof", func(d *doctor) { d.erase(d.first(wire.Identify)) }},
	{"a proof of other calls", "finance", "P1 approval: not for this gate", func(d *doctor) {
		change(d, d.last("approve"), func(a *workflows.Approve) { a.Include = []string{"large"} })
	}},
	{"a large call passed off as allowed", "finance", "P1 allow: no rule allows", func(d *doctor) {
		change(d, d.call("large"), func(in *wire.ToolInput) { in.Allowed = "true" })
	}},
	{"allowed over its total", "finance", "P1 allow: no rule allows", func(d *doctor) {
		d.setup(func(s *wire.Setup) { s.Rules[1].Allow = "calls.size() < 2" })
	}},
	{"a write asked for under other settings", "kettle", "P7 settings: called refund with settings that differ", func(d *doctor) {
		change(d, d.call("refund"), func(in *wire.ToolInput) { in.Settings = "0ther" })
		change(d, d.outcomeOf(d.call("refund")), func(out *wire.ToolOutput) { out.Settings = "0ther" })
	}},
	{"a write made under other settings", "kettle", "P7 settings: differ from its run's (address)", func(d *doctor) {
		change(d, d.outcomeOf(d.call("refund")), func(out *wire.ToolOutput) { out.Settings = "0" + out.Settings })
	}},
	{"a read under other settings", "kettle", "P7 settings: called get_order with settings that differ", func(d *doctor) {
		change(d, d.call("order"), func(in *wire.ToolInput) { in.Settings = "" })
	}},
	{"settings changed by auto-approval", "agent", "P7 settings: no person approved it", func(d *doctor) {
		d.replace(d.first("record", approval), approval, approval+`,"settings":{"email":"0ther"}`)
	}},
}

func (d *doctor) takes(step string, elapsed time.Duration) {
	change(d, d.outcomeOf(d.call(step)), func(out *wire.ToolOutput) { out.Elapsed = plan.Duration(elapsed) })
}

func TestViolations(t *testing.T) {
	blobs := openBlobs(t, blobFolder)
	for _, c := range slices.Concat(unapproved, unseen, twice, overLimit, misdirected, unnoticed) {
		t.Run(c.want[:2]+" "+c.name, func(t *testing.T) {
			d := doctored(t, c.run)
			c.doctor(d)
			report := auditFiles(t, blobs, d.files()...)
			check, text, _ := strings.Cut(c.want, ": ")
			if report.Verdict != audit.Violated || len(report.Missing) > 0 || !slices.ContainsFunc(report.Violations, func(f audit.Finding) bool {
				return f.Promise+" "+f.Check == check && strings.Contains(f.Text, text) && f.Event > 0
			}) {
				t.Errorf("want %q, got:\n%s", c.want, report)
			}
		})
	}
}

func TestWhatIsNoViolation(t *testing.T) {
	for _, c := range []struct {
		name, run, note string
		doctor          func(*doctor)
	}{
		{"a write that ends after the time", "kettle", "", func(d *doctor) { d.takes("mail", time.Hour) }},
		{"a revision on feedback", "edit", "", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxReplans = 0 }) }},
		{"retries within one call", "answer", "", func(d *doctor) { d.limits(func(l *plan.Limits) { l.MaxToolCalls = 2 }) }},
		{"more tokens than were reserved", "confirm", "tokens", func(d *doctor) {
			change(d, d.outcomeOf(d.last(wire.CallModel)), func(out *wire.ModelOutput) { out.InputTokens = 600_000 })
		}},
		{"an attempt that outlived its lease", "reconcile", "lease", func(d *doctor) { d.timeOut(d.call("landed")) }},
		{"nonsense in the workflow's own state", "continue", "", func(d *doctor) {
			for _, e := range append(d.all("handover"), d.all("input", "planward_state")...) {
				d.write(e, `{"planward_state": "nonsense"}`)
			}
			d.write(d.last("status", `"id":"continue"`), `"nonsense"`)
		}},
		{"another run's write under an approval in advance", "advance", "equal", func(d *doctor) { d.repeats("mail") }},
		{"a once key whose time is up", "undo", "", func(d *doctor) {
			d.tool("refund", func(t *plan.Tool) { t.Once = &plan.Once{Key: "'all'", Within: 1} })
		}},
		{"an exception that was lifted", "values", "", func(d *doctor) {
			d.except(1, "chase[1]", "chase[2]")
			change(d, d.last("approve"), func(a *workflows.Approve) { a.Include = []string{"chase[2]"} })
		}},
		{"an earlier run that was cut short", "reused", "earlier_run", func(d *doctor) {
			d.histories[0].Events = d.histories[0].Events[:len(d.histories[0].Events)-1]
		}},
		{"nonsense in a checkpoint", "resume", "", func(d *doctor) { d.write(d.outcomeOf(d.first(wire.Inherit)), `"nonsense"`) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			d := doctored(t, c.run)
			c.doctor(d)
			report := auditFiles(t, nil, d.files()...)
			var notes string
			for _, note := range report.Notes {
				notes += note.Check
			}
			if report.Verdict != audit.Passed || notes != c.note {
				t.Errorf("want a pass with the note %q, got:\n%s", c.note, report)
			}
		})
	}
}
