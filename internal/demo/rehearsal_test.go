package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"go.uber.org/zap"

	"github.com/planward/planward/internal/config"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/internal/tool/toolbox"
	"github.com/planward/planward/plan"
)

// A rehearsal walks a demo's plans one step at a time, with the real prompts,
// lint, expressions and tools, but with no workflow.
type rehearsal struct {
	*Running
	t       *testing.T
	demo    Demo
	config  *config.Config
	box     *toolbox.Box
	catalog plan.Catalog

	plan       *plan.Plan
	outcomes   []planner.Outcome
	results    map[string]json.RawMessage
	modelCalls int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rehearse(t *testing.T, d Demo) *rehearsal {
	t.Helper()
	r := &rehearsal{t: t, demo: d, results: map[string]json.RawMessage{}}
	var err error
	r.Running, err = d.Start(true)
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	r.config, err = config.Parse(r.ConfigText, t.TempDir())
	check(t, err)
	r.box, err = toolbox.OpenIn(t.Context(), r.config, t.TempDir(), nil, zap.NewNop())
	check(t, err)
	t.Cleanup(func() { check(t, r.box.Close()) })
	r.catalog = plan.Builtins(true)
	for name, spec := range r.box.Catalog() {
		r.catalog[name] = spec
	}
	return r
}

func (r *rehearsal) scope(result json.RawMessage) plan.Scope {
	return plan.Scope{Lookup: func(name string) (json.RawMessage, error) {
		if name == "result" {
			return result, nil
		}
		return r.results[name], nil
	}}
}

// ask calls the scripted model, and adopts its plan, which must lint clean.
func (r *rehearsal) ask(task string, feedback ...string) planner.Decision {
	t := r.t
	t.Helper()
	r.modelCalls++
	limits, _ := plan.ResolveLimits(r.config.Limits, plan.LimitSettings{}, nil, r.catalog)
	prompt, err := planner.Compose(planner.Briefing{
		Task: task, Goal: r.demo.Goal, Instructions: r.config.Instructions, Tools: r.catalog, Rules: r.config.Rules,
		Plan: r.plan, Outcomes: r.outcomes, Feedback: feedback, Limits: limits,
	}, 64<<10)
	check(t, err)
	decision, findings := planner.Parse(r.send(task, prompt), script.Context{Tools: r.catalog})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	next := decision.Plan
	if next == nil {
		return decision
	}
	ran := map[string]plan.Status{}
	if r.plan != nil {
		if !slices.Equal(next.Claims, r.plan.Claims) {
			t.Errorf("the claims changed to %v", next.Claims)
		}
		r.outcomes = slices.DeleteFunc(r.outcomes, func(o planner.Outcome) bool { return o.Status == plan.Failed })
		next.Steps = append(slices.Clone(r.plan.Steps[:len(r.outcomes)]), next.Steps...)
		for _, o := range r.outcomes {
			ran[o.ID] = o.Status
		}
	}
	next.Goal = r.demo.Goal
	findings = plan.Lint(next, plan.Context{
		Tools: r.catalog, Rules: r.config.Rules, Limits: limits, Review: plan.ReviewBeforeWrites, Ran: ran, Scope: r.scope(nil),
	})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	r.plan = next
	return decision
}

func (r *rehearsal) send(task string, prompt wire.Prompt) string {
	t := r.t
	body, err := json.Marshal(wire.Prompt{Messages: prompt.Messages})
	check(t, err)
	request, err := http.NewRequestWithContext(t.Context(), "POST", r.config.Models["default"].BaseURL+"/chat/completions", bytes.NewReader(body))
	check(t, err)
	request.Header.Set("X-Planward-Task", task)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	var reply struct {
		Choices []struct{ Message wire.Message }
	}
	check(t, json.NewDecoder(response.Body).Decode(&reply))
	return reply.Choices[0].Message.Content
}

func (r *rehearsal) call(name string, args json.RawMessage) json.RawMessage {
	t := r.t
	t.Helper()
	check(t, plan.CheckCall(r.catalog[name], args, r.config.Rules))
	if name == plan.ToolAskUser {
		return fmt.Appendf(nil, `{"answer": %q}`, r.demo.Answer)
	}
	source, _ := r.box.Tool(name)
	result, err := source.Call(tool.WithKey(t.Context(), plan.CallHash(name, args)), args)
	check(t, err)
	check(t, plan.CheckValue(r.catalog[name].Output, result))
	return result
}

func (r *rehearsal) step(step plan.Step) plan.Status {
	t := r.t
	t.Helper()
	args, err := r.scope(nil).Expand(step.Args)
	check(t, err)
	if r.catalog[step.Tool].Writes() && step.Expect == "" {
		t.Errorf("the write %s has no expect", step.ID)
	}
	if !r.holds(step.Require, nil) {
		t.Fatalf("%s: %s is false", step.ID, step.Require)
	}
	result, status := r.call(step.Tool, args), plan.Done
	if !r.holds(step.Expect, result) {
		status = plan.Unexpected
	}
	r.results[step.ID] = result
	r.outcomes = append(r.outcomes, planner.Outcome{
		ID: step.ID, Tool: step.Tool, Status: status,
		Args:   func() (json.RawMessage, error) { return args, nil },
		Result: func() (json.RawMessage, error) { return result, nil },
	})
	return status
}

func (r *rehearsal) holds(expr string, result json.RawMessage) bool {
	if expr == "" {
		return true
	}
	ok, err := r.scope(result).Test(expr)
	check(r.t, err)
	return ok
}

// finish runs the rest of the plan, and returns its answer or why it has none.
func (r *rehearsal) finish(review plan.Review) string {
	r.t.Helper()
	for unseen := false; len(r.outcomes) < len(r.plan.Steps); {
		step := r.plan.Steps[len(r.outcomes)]
		writes := r.catalog[step.Tool].Writes()
		switch {
		case writes && unseen:
			r.ask(wire.TaskReview)
		case r.step(step) != plan.Done:
			if decision := r.ask(wire.TaskReplan); decision.Plan == nil {
				return decision.Reason
			}
		case review == plan.ReviewEveryStep:
			r.ask(wire.TaskReview)
		default:
			unseen = unseen || !writes
			continue
		}
		unseen = false
	}
	for _, claim := range r.plan.Claims {
		if !slices.ContainsFunc(r.plan.Steps, func(s plan.Step) bool { return slices.Contains(s.Supports, claim.ID) }) {
			r.t.Errorf("nothing supports the claim %s", claim.ID)
		}
	}
	answer, err := r.scope(nil).Text(r.plan.Answer)
	check(r.t, err)
	return answer
}
