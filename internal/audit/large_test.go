package audit_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// largeRun makes up the history of n writes, each of which uses the result before it.
func largeRun(n int) memory {
	e := &history.Execution{Ref: history.Ref{WorkflowID: "large", RunID: "1"}, Input: json.RawMessage(`{"auto_approve": true}`), Closed: true}
	add := func(kind history.Kind, name string, payload any) {
		data, _ := json.Marshal(payload)
		e.Last++
		e.Ended = time.Unix(e.Last, 0)
		e.Events = append(e.Events, history.Event{ID: e.Last, Kind: kind, Name: name, Data: data, Time: e.Ended, At: e.Ended, Cause: e.Last - 1})
	}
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
	const n = 10_000
	report, err := audit.Run(t.Context(), largeRun(n), nil, "large")
	if err != nil || report.Verdict != audit.Passed || len(report.Writes) != n || report.Usage.ToolCalls != n {
		t.Errorf("got %.500s, %v", report, err)
	}
}
