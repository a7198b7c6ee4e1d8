package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/eval/suite"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/temporal/history"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// ErrNoCase is wrapped by the error for a run that cannot be made into a case.
var ErrNoCase = errors.New("the run cannot be a case")

// A Past is a run to make a case of.
type Past struct {
	runs.Execution
	Snapshot *workflows.Snapshot
	Source   history.Source
	Load     func(wire.Value) (json.RawMessage, error)
	// OwnTools asks for a toolset, as the config does not have the run's tools.
	OwnTools bool
}

// FromRun returns a suite of one case, which has the run's goal and tool results,
// and expects its outcome and its tools.
func FromRun(ctx context.Context, p Past) (suite.Suite, error) {
	status := p.Snapshot.Status
	if !slices.Contains([]string{suite.Completed, suite.Partial, suite.Unreachable, suite.Declined}, string(status.Status)) {
		return suite.Suite{}, fmt.Errorf("%w: it is %s, and only one that ended completed, partial, unreachable or declined shows what a goal comes to", ErrNoCase, status.Status)
	}
	t, err := readTrace(ctx, p.Source, p.ID, p.RunID)
	if err != nil {
		return suite.Suite{}, err
	}
	if t.input.Undo != "" || strings.TrimSpace(status.Goal) == "" {
		return suite.Suite{}, fmt.Errorf("%w: it has no goal to plan, as it is an undo or a saved plan without one", ErrNoCase)
	}
	c := suite.Case{
		Name: p.ID, Goal: cmp.Or(t.input.Goal, status.Goal), Preset: t.input.Preset, Options: t.input.Options, Review: t.input.Review, Limits: t.input.Limits,
		Expect: suite.Expect{Outcome: suite.AnyOf{string(status.Status)}},
	}
	if !t.input.PlanOnly {
		if c.Results, err = p.results(actedOn(t.calls)); err != nil {
			return suite.Suite{}, err
		}
	}
	for _, step := range status.Steps {
		if step.Tool != "" && (t.input.PlanOnly || started(step)) && !slices.Contains(c.Expect.Tools, step.Tool) {
			c.Expect.Tools = append(c.Expect.Tools, step.Tool)
		}
	}
	s := suite.Suite{Version: suite.Version}
	if p.OwnTools && c.Preset == "" {
		set := suite.Toolset{Instructions: t.setup.Instructions, Rules: plan.Denials(t.setup.Rules), Tools: map[string]suite.Spec{}}
		for name, spec := range t.setup.Tools {
			if !plan.IsBuiltin(name) {
				set.Tools[name] = suite.Spec{Description: spec.Manual(), Effect: spec.Effect, Outbound: spec.Outbound, Input: spec.Input, Output: spec.Output}
			}
		}
		s.Toolsets, c.Toolset = map[string]suite.Toolset{p.ID: set}, p.ID
	}
	s.Cases = []suite.Case{c}
	return s, nil
}

// started reports whether a step got as far as its call.
func started(step workflows.StepStatus) bool {
	return step.Attempts+len(step.Result)+len(step.Child) > 0 || step.ResultRef != nil
}

// actedOn leaves out the calls that only a gate gave rise to, since a case runs with none: the reads that
// were made ahead, the reads that a refresh replaced, and the writes that were held back for a person.
func actedOn(calls []toolCall) (kept []toolCall) {
	for _, call := range calls {
		if call.in.Purpose == wire.PurposeAhead || call.out.Earlier != nil {
			continue
		}
		if call.in.Refresh {
			kept = slices.DeleteFunc(kept, func(earlier toolCall) bool { return earlier.in.Step == call.in.Step })
		}
		kept = append(kept, call)
	}
	return kept
}

// results lists how each call ended for good. Attempts that were retried are left out.
func (p Past) results(calls []toolCall) (results []suite.Result, err error) {
	load := func(v wire.Value) (data json.RawMessage) {
		if err == nil && !v.IsZero() {
			data, err = p.Load(v)
		}
		return data
	}
	add := func(name string, args, result json.RawMessage, fault string) {
		r := suite.Result{Tool: name, Result: result}
		if _ = json.Unmarshal(args, &r.Args); result == nil || string(result) == "null" {
			if r.Result, r.Error = nil, fault; fault == "" {
				r.Result = json.RawMessage("{}")
			}
		}
		results = append(results, r)
	}
	unsettled := map[string]wire.ToolInput{}
	for _, call := range calls {
		if outcome := call.out.Outcome; outcome == tool.OK || outcome == tool.Refused || outcome == tool.Failed {
			add(call.in.Tool, load(call.in.Args), load(call.out.Result), call.out.Error)
			delete(unsettled, call.in.Step+" "+call.in.Tool)
		} else {
			unsettled[call.in.Step+" "+call.in.Tool] = call.in
		}
	}
	// A question, and a call that no attempt settled, have their end in the step alone.
	for _, step := range p.Snapshot.Status.Steps {
		in, inDoubt := unsettled[step.ID+" "+step.Tool]
		result := step.Result
		if ref := step.ResultRef; ref != nil && ref.Blob != "" && inDoubt {
			result = load(wire.Value{Blob: ref.Blob, Item: ref.Item, Bytes: ref.Bytes})
		}
		if inDoubt {
			add(step.Tool, load(in.Args), result, step.Error)
		} else if step.Tool == plan.ToolAskUser && result != nil {
			add(step.Tool, nil, result, "")
		}
	}
	return generalize(results), err
}

// generalize drops the arguments that are prose, which a model never words the same way
// twice, unless they tell a tool's calls apart. It also drops a result that
// repeats the one before it at the end of its turn.
func generalize(results []suite.Result) []suite.Result {
	key := func(r suite.Result) string {
		args, _ := json.Marshal(r.Args) // They were read from JSON.
		return plan.CallHash(r.Tool, args)
	}
	loose := slices.Clone(results)
	exact := map[string]map[string]bool{}
	for i, r := range results {
		loose[i].Args = maps.Clone(r.Args)
		maps.DeleteFunc(loose[i].Args, func(_ string, v json.RawMessage) bool { return v[0] == '"' && len(strings.Fields(string(v))) > 3 })
		if exact[key(loose[i])] == nil {
			exact[key(loose[i])] = map[string]bool{}
		}
		exact[key(loose[i])][key(r)] = true
	}
	kept := []suite.Result{}
	last := map[string]int{}
	for i, r := range slices.Backward(results) {
		if len(exact[key(loose[i])]) == 1 {
			r = loose[i]
		}
		j, seen := last[key(r)]
		if seen && j >= 0 && r.Error == kept[j].Error && string(r.Result) == string(kept[j].Result) {
			continue
		}
		if last[key(r)] = len(kept); seen {
			last[key(r)] = -1
		}
		kept = append(kept, r)
	}
	slices.Reverse(kept)
	return kept
}
