package doctor

import (
	"context"
	_ "embed" // for the sample job
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

const (
	// planAttempts is a first reply and the two repairs that a run allows.
	planAttempts = 3
	// promptBytes is the largest sample prompt. bytesPerToken is the estimate that a run uses.
	promptBytes   = 128 << 10
	bytesPerToken = 3
)

//go:embed sample.json
var sampleData []byte

// A job is a small sample of work on tools that do not exist, so that nothing is called.
type job struct {
	Tools plan.Catalog `json:"tools"`
	// Goal is for the planner, whose plan must use Write.
	Goal  string `json:"goal"`
	Write string `json:"write"`
	// Task is for an agent. It must call Read, which gives Result, and then say Answer.
	Task   string          `json:"task"`
	Read   string          `json:"read"`
	Result json.RawMessage `json:"result"`
	Answer string          `json:"answer"`
}

// A trial gives one model the sample job, in the requests that a run would send.
type trial struct {
	*checker
	job
	key      string
	endpoint model.Endpoint
	client   *model.Client
}

// trials tries the model at those of the two tasks that routing can give it.
func (e *checker) trials(ctx context.Context, key string) (checks []view.Check) {
	t := trial{checker: e, key: key, endpoint: e.config.Models[key], client: model.NewClient(e.config.Models[key])}
	if err := json.Unmarshal(sampleData, &t.job); err != nil {
		panic(err)
	}
	serves := func(task string) bool { return e.config.Routing.Serves(e.config.Models, key, task) }
	if slices.ContainsFunc([]string{wire.TaskPlan, wire.TaskReplan, wire.TaskExtend}, serves) {
		checks = t.planning(ctx)
	}
	if serves(wire.TaskAgent) {
		checks = append(checks, t.toolCall(ctx)...)
	}
	return checks
}

func (t trial) room() int {
	if window := t.endpoint.ContextWindow; window > 0 {
		return min(promptBytes, (window-t.client.OutputTokens())*bytesPerToken)
	}
	return promptBytes
}

func (t trial) ask(ctx context.Context, task string, prompt wire.Prompt) (wire.Message, error) {
	request := model.Request{Run: "doctor", Task: task, Prompt: prompt}
	// A rule's cap holds for the calls that it sends to this model.
	if choice := t.config.Routing.Pick(t.config.Models, task, model.PromptSize(prompt)/bytesPerToken, nil); choice.Model == t.key {
		request.MaxTokens = choice.MaxTokens
	}
	reply, err := t.client.Complete(ctx, request)
	return reply.Message, err
}

// unfinished is only a warning if time ran out, since the model has just answered a shorter request.
func (t trial) unfinished(ctx context.Context, s subject, status string, err error) []view.Check {
	if ctx.Err() != nil {
		return s.warn(fmt.Sprintf("%s did not finish in %s", t.endpoint.Name, t.Timeout), "if it is only slow, raise --timeout")
	}
	cause, fix := advice(err.Error(), "try again, and check "+t.at("models", t.key))
	return s.check(status, cause, fix)
}

func (t trial) planning(ctx context.Context) []view.Check {
	s, began := subject{"planning", t.key}, time.Now()
	const fix = "use a stronger model for planning, or check the server's chat template"
	tools := plan.Builtins(true)
	maps.Copy(tools, t.Tools)
	briefing := planner.Briefing{Task: wire.TaskPlan, Goal: t.Goal, Tools: tools}
	for attempt := 1; attempt <= planAttempts; attempt++ {
		prompt, err := planner.Compose(briefing, t.room())
		if errors.Is(err, planner.ErrTooLarge) {
			return s.fault("even a small planning request is over the context window of "+t.endpoint.Name, "use a model with a larger window")
		}
		var reply wire.Message
		if err == nil {
			reply, err = t.ask(ctx, wire.TaskPlan, prompt)
		}
		if err != nil {
			return t.unfinished(ctx, s, view.CheckFault, err)
		}
		decision, findings := planner.Parse(reply.Content, script.Context{Tools: tools, MaxItems: 10})
		if len(findings) > 0 {
			briefing.Draft, briefing.Findings = reply.Content, findings
			continue
		}
		if decision.Plan == nil || !view.Writes(plan.Step{Steps: decision.Plan.Steps}, []string{t.Write}) {
			return s.warn(t.endpoint.Name+" gave a readable reply, but it does not make the change that a sample goal asks for", fix)
		}
		detail := fmt.Sprintf("%s planned a sample job in %s", t.endpoint.Name, since(began))
		if attempt > 1 {
			detail += ", after " + view.Count(attempt-1, "repair")
		}
		return s.ok("%s", detail)
	}
	return s.fault(fmt.Sprintf("%s wrote no readable plan for a sample job in %d tries (first finding: %s)", t.endpoint.Name, planAttempts, briefing.Findings[:1].Error()), fix)
}

// toolCall goes on to the turn after the call, since that is where providers
// want their reasoning and signatures back. Only agent steps need it to work.
func (t trial) toolCall(ctx context.Context) []view.Check {
	s, began := subject{"agent", t.key}, time.Now()
	const fix = "turn tool calling on in its server, or route the task agent to another model"
	turn := func(history []wire.Message) (wire.Message, error) {
		prompt, err := planner.Agent(t.Task, plan.Catalog{t.Read: t.Tools[t.Read]}, nil, history, false, t.room())
		if err != nil {
			return wire.Message{}, err
		}
		return t.ask(ctx, wire.TaskAgent, prompt)
	}
	first, err := turn(nil)
	if err != nil {
		return t.unfinished(ctx, s, view.CheckWarning, err)
	}
	if len(first.ToolCalls) == 0 {
		return s.warn(t.endpoint.Name+" answered in text where it should have called a tool, so agent steps will not work", fix)
	}
	history := []wire.Message{first}
	for _, call := range first.ToolCalls {
		if call.Name != t.Read || plan.CheckCall(t.Tools[t.Read], json.RawMessage(call.Arguments), nil) != nil {
			return s.warn(t.endpoint.Name+" made a call that does not fit the tool that it was offered", fix)
		}
		history = append(history, wire.Message{Role: "tool", ToolCallID: call.ID, Content: string(t.Result)})
	}
	second, err := turn(history)
	if err != nil {
		return t.unfinished(ctx, s, view.CheckWarning, err)
	}
	if !strings.Contains(strings.ToLower(second.Content), t.Answer) {
		return s.warn(t.endpoint.Name+" called a tool, but did not answer from its result", fix)
	}
	return s.ok("%s called a sample tool and read its result in %s", t.endpoint.Name, since(began))
}

func since(began time.Time) time.Duration { return time.Since(began).Round(10 * time.Millisecond) }
