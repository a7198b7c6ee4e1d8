package audit_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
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
	{"read past the time", "carried", "P4 max_time: no write went on", func(d *doctor) {
		change(d, d.call("check"), func(in *wire.ToolInput) { in.Timeout = plan.Duration(time.Hour) })
		d.takes("check", time.Hour)
	}},
	{"no limits", "advance", "P4 limits: no limits in force", func(d *doctor) { d.erase(d.all(wire.LoadSetup)...) }},
}

var misdirected = []violation{
	{"a write asked for under other settings", "kettle", "P7 settings: called refund under other settings", func(d *doctor) {
		change(d, d.call("refund"), func(in *wire.ToolInput) { in.Settings = "0ther" })
		change(d, d.outcomeOf(d.call("refund")), func(out *wire.ToolOutput) { out.Settings = "0ther" })
	}},
	{"a write made under other settings", "kettle", "P7 settings: than its run held (address)", func(d *doctor) {
		change(d, d.outcomeOf(d.call("refund")), func(out *wire.ToolOutput) { out.Settings = "0" + out.Settings })
	}},
	{"a read under other settings", "kettle", "P7 settings: called get_order under other settings", func(d *doctor) {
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
	for _, c := range slices.Concat(unapproved, twice, overLimit, misdirected) {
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
