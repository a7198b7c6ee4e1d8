package audit_test

import (
	"encoding/json"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/testing/testbed"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// madeUp returns an empty history, and a function that adds an event to it.
func madeUp(input string) (*history.Execution, func(kind history.Kind, name string, payload any)) {
	e := &history.Execution{Ref: history.Ref{WorkflowID: "large", RunID: "1"}, Input: json.RawMessage(input), Closed: true}
	return e, func(kind history.Kind, name string, payload any) {
		data, _ := json.Marshal(payload)
		e.Last++
		e.Ended = time.Unix(e.Last, 0)
		e.Events = append(e.Events, history.Event{ID: e.Last, Kind: kind, Name: name, Data: data, Time: e.Ended, At: e.Ended, Cause: e.Last - 1})
	}
}

// largeRun makes up the history of n writes, each of which uses the result before it.
func largeRun(n int) memory {
	e, add := madeUp(`{"auto_approve": true}`)
	p := &plan.Plan{Steps: []plan.Step{{ID: "s0", Tool: "add", Args: json.RawMessage(`{"n": 0}`)}}}
	for i := 1; i < n; i++ {
		p.Steps = append(p.Steps, plan.Step{ID: fmt.Sprint("s", i), Tool: "add", Args: fmt.Appendf(nil, `{"n": "${s%d.n + 1}"}`, i-1)})
	}
	add(history.Local, wire.LoadSetup, wire.Packed[wire.Setup]{Value: wire.Setup{
		Gate: wire.GateFirst, Tools: plan.Catalog{"add": {Name: "add"}},
		Limits: plan.Limits{MaxSteps: n, MaxToolCalls: n, MaxParallel: 1, MaxTime: plan.Duration(time.Hour)},
	}})
	add(history.Local, wire.Check, wire.Packed[wire.Verdict]{Value: wire.Verdict{Plan: p}})
	add(history.SideEffect, "", wire.Record{Record: wire.RecordVersion, Version: 1, Digest: p.Digest(), Author: wire.AuthorFile})
	add(history.SideEffect, "", wire.Record{Record: wire.RecordApproval, Version: 1, Digest: p.Digest(), How: wire.ByAuto})
	for i, step := range p.Steps {
		value := wire.Inline(fmt.Appendf(nil, `{"n": %d}`, i))
		add(history.Scheduled, wire.CallTool, wire.ToolInput{Step: step.ID, Tool: "add", Args: value, Purpose: wire.PurposeStep, Version: 1, Attempt: 1, Key: step.ID})
		add(history.Ended, "", wire.ToolOutput{Outcome: tool.OK, Result: value})
	}
	return memory{e}
}

func TestTenThousandSteps(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	const n = 10_000
	report, err := audit.Run(t.Context(), largeRun(n), nil, "large")
	if err != nil || report.Verdict != audit.Passed || len(report.Writes) != n || report.Usage.ToolCalls != n {
		t.Errorf("got %.500s, %v", report, err)
	}
}

// largeChangeSet makes up the history of a change set of n calls, of which a person leaves a tenth out.
// Each item opens a ticket under a once key, and then uses that ticket's id and the large result of the list.
func largeChangeSet(n int) memory {
	e, add := madeUp(`{}`)
	p := &plan.Plan{Steps: []plan.Step{{ID: "due", Tool: "list", Args: json.RawMessage(`{}`)}, {
		ID: "chase", ForEach: "due.items", When: "due.items.all(i, i.id >= 0)", MaxItems: n, Steps: []plan.Step{
			{ID: "ticket", Tool: "open", Args: json.RawMessage(`{"invoice": "${item.id}"}`)},
			{ID: "tell", Tool: "tell", Args: json.RawMessage(`{"ticket": "${ticket.id}", "to": "${due.owner}"}`)},
		},
	}}}
	var items []json.RawMessage
	var set changeset.Set
	var except []string
	for i := range n / 2 {
		item, id := json.RawMessage(fmt.Sprintf(`{"id": %d}`, i)), fmt.Sprintf("chase[%d]", i)
		items, set.Calls = append(items, item), append(set.Calls,
			changeset.Call{ID: id + ".ticket", Tool: "open", Item: item, Args: fmt.Appendf(nil, `{"invoice": %d}`, i)},
			changeset.Call{
				ID: id + ".tell", Tool: "tell", Item: item, Args: json.RawMessage(`{"ticket": "${ticket.id}", "to": "ops"}`),
				IDs: []changeset.PendingID{{Path: []string{"ticket"}, Call: id + ".ticket"}},
			})
		if i%10 == 0 {
			except = append(except, id)
		}
	}
	inline := func(value any) wire.Value {
		data, _ := json.Marshal(value)
		return wire.Inline(data)
	}
	call := func(step, name, key string, args, out result) {
		add(history.Scheduled, wire.CallTool, wire.ToolInput{Step: step, Tool: name, Args: inline(args), Purpose: wire.PurposeStep, Version: 1, Attempt: 1, Key: key})
		add(history.Ended, "", wire.ToolOutput{Outcome: tool.OK, Result: inline(out)})
	}
	add(history.Local, wire.LoadSetup, wire.Packed[wire.Setup]{Value: wire.Setup{
		Gate: wire.GateWrites, ChangeSets: true, Limits: plan.Limits{MaxSteps: 4, MaxToolCalls: n, MaxParallel: 1, MaxTime: plan.Duration(time.Hour)},
		Tools: plan.Catalog{"list": {Name: "list", Effect: plan.Read}, "open": {Name: "open", Once: &plan.Once{Key: "args.invoice"}}, "tell": {Name: "tell"}},
	}})
	add(history.Local, wire.Check, wire.Packed[wire.Verdict]{Value: wire.Verdict{Plan: p}})
	add(history.SideEffect, "", wire.Record{Record: wire.RecordVersion, Version: 1, Digest: p.Digest(), Author: wire.AuthorFile})
	call("due", "list", "", result{}, result{"owner": "ops", "items": items})
	add(history.Local, wire.ListItems, wire.Items{Step: "chase", List: inline(items)})
	add(history.SideEffect, "", wire.Record{Record: wire.RecordGate, Version: 1, Digest: p.Digest(), Changes: inline(set)})
	add(history.Signal, "approve", result{"version": 1, "except": except})
	add(history.SideEffect, "", wire.Record{Record: wire.RecordApproval, Version: 1, Digest: p.Digest(), How: wire.ByPerson, Except: except})
	for i := range items {
		if id := fmt.Sprintf("chase[%d]", i); i%10 != 0 {
			call(id+".ticket", "open", id+".ticket", result{"invoice": i}, result{"id": id})
			call(id+".tell", "tell", id+".tell", result{"ticket": id, "to": "ops"}, result{})
		}
	}
	return memory{e}
}

func TestALargeChangeSetTakesLinearMemory(t *testing.T) {
	testbed.SkipIfShort(t, "much CPU")
	allocated := func(n int) uint64 {
		run := largeChangeSet(n)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		report, err := audit.Run(t.Context(), run, nil, "large")
		if err != nil || report.Verdict != audit.Passed || len(report.Writes) != n*9/10 {
			t.Fatalf("got %.500s, %v", report, err)
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if small, large := allocated(500), allocated(5000); large > 12*small {
		t.Errorf("5,000 calls allocate %d bytes, over 12 times the %d of 500", large, small)
	}
}
