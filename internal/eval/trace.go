package eval

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/workflows"
)

// A trace is what a run's histories show, with those of its children.
type trace struct {
	input workflows.Input
	setup wire.Setup
	// linted says that the planner's first turn ended in a reply that lint took.
	linted                bool
	firstRepairs, repairs int
	calls                 []toolCall
	// reached says that a model answered at all, and outage is why one last did not.
	reached bool
	outage  string
}

// A toolCall is one attempt that came to an end.
type toolCall struct {
	in  wire.ToolInput
	out wire.ToolOutput
}

// readTrace reads a run from the start of the chain that ends with an execution.
// With no run id, that is the latest.
func readTrace(ctx context.Context, source history.Source, id, runID string) (*trace, error) {
	e, err := source.Execution(ctx, id, runID)
	if err == nil && e.First != "" {
		e, err = source.Execution(ctx, id, e.First)
	}
	if err != nil {
		return nil, err
	}
	var input workflows.Input
	if json.Unmarshal(e.Input, &input.Goal) != nil {
		if err := json.Unmarshal(e.Input, &input); err != nil {
			return nil, fmt.Errorf("read the run's input: %w", err)
		}
	}
	t := &trace{input: input}
	if input.Resume != "" {
		if t, err = readTrace(ctx, source, id, input.Resume); err != nil {
			return nil, err
		}
	}
	return t, t.walk(ctx, source, e, true)
}

func (t *trace) walk(ctx context.Context, source history.Source, e *history.Execution, root bool) error {
	sent := map[int64]wire.ToolInput{}
	asked := map[int64]bool{}
	// replied is true between a call of the planner and the verdict on its reply.
	replied := false
	for _, event := range e.Events {
		var err error
		switch in, isCall := sent[event.Cause]; {
		case event.Kind == history.Scheduled && event.Name == wire.CallTool:
			err = json.Unmarshal(event.Data, &in)
			sent[event.ID] = in
		case event.Kind == history.Ended && isCall && event.Failure == "":
			call := toolCall{in: in}
			err = json.Unmarshal(event.Data, &call.out)
			t.calls = append(t.calls, call)
		case event.Kind == history.Scheduled && event.Name == wire.CallModel:
			var call wire.ModelInput
			err = json.Unmarshal(event.Data, &call)
			asked[event.ID], replied = true, replied || call.Step == ""
		case event.Kind == history.Ended && asked[event.Cause] && event.Failure == "":
			var out wire.ModelOutput
			if err = json.Unmarshal(event.Data, &out); out.Outcome == wire.ModelDown || out.Outcome == wire.ModelBlocked {
				t.outage = out.Error
			} else {
				t.reached = true
			}
		case event.Kind == history.Local && event.Name == wire.Check && replied:
			var verdict wire.Packed[wire.Verdict]
			err, replied = json.Unmarshal(event.Data, &verdict), false
			t.count(verdict.Value)
		case event.Kind == history.Local && event.Name == wire.LoadSetup && root && t.setup.Tools == nil:
			var setup wire.Packed[wire.Setup]
			err = json.Unmarshal(event.Data, &setup)
			t.setup = setup.Value
		case event.Kind == history.ChildStarted:
			err = t.follow(ctx, source, event.Child, false)
		}
		if err != nil {
			return fmt.Errorf("read event %d of %s: %w", event.ID, e.WorkflowID, err)
		}
	}
	if e.Next == "" {
		return nil
	}
	return t.follow(ctx, source, history.Ref{WorkflowID: e.WorkflowID, RunID: e.Next}, root)
}

func (t *trace) follow(ctx context.Context, source history.Source, ref history.Ref, root bool) error {
	e, err := source.Execution(ctx, ref.WorkflowID, ref.RunID)
	if err != nil {
		return err
	}
	return t.walk(ctx, source, e, root)
}

func (t *trace) count(v wire.Verdict) {
	if len(v.Faults) == 0 {
		t.linted = t.linted || v.Decision != wire.DecisionTools
		return
	}
	if t.repairs++; !t.linted {
		t.firstRepairs++
	}
}
