package planner

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
)

const (
	// maxBudget is beyond any model's window, and keeps sums from overflowing.
	maxBudget = 1 << 28
	// frameBytes is set aside for what the templates say beside the system
	// message, whichever the task.
	frameBytes = 2600
)

// Compose returns the prompt for one call of the planner, of at most maxBytes.
// The system message depends only on the goal, the tools, the instructions, the
// rules and maxBytes, so that a provider's cache serves it all through a run.
//
// The error wraps ErrTooLarge if the goal and one tool do not fit. Any other
// comes from loading an outcome, or from a briefing that is not well formed.
func Compose(b Briefing, maxBytes int) (wire.Prompt, error) {
	if !slices.Contains([]string{TaskPlan, TaskReplan, TaskReview, TaskExtend}, b.Task) {
		return wire.Prompt{}, fmt.Errorf("the planner has no task %q", b.Task)
	}
	maxBytes = min(maxBytes, maxBudget)
	x := newIndex(b.Tools)
	system, tools, err := systemMessage(b, x, maxBytes)
	if err != nil {
		return wire.Prompt{}, err
	}
	r, err := newRequest(b, system, tools, toolsForCall(b, x, tools))
	if err != nil {
		return wire.Prompt{}, err
	}
	return r.fit(maxBytes)
}

// systemMessage gives the tools and house rules up to two thirds of the room
// that the goal leaves. The rest is for the state of the run.
func systemMessage(b Briefing, x index, maxBytes int) (string, []listing, error) {
	var rules []json.RawMessage
	for _, rule := range b.Rules {
		line, err := encode(rule)
		if err != nil {
			return "", nil, err
		}
		rules = append(rules, line)
	}
	instructions := strings.TrimSpace(b.Instructions)
	write := func(tools []listing, instructionsRoom, rulesRoom int) (string, error) {
		return render("system.tmpl", struct{ Tools, Instructions, Rules string }{
			toolLines(tools), clipMiddle(instructions, instructionsRoom), fitLines(rules, rulesRoom),
		})
	}
	least, err := write(nil, 0, 0)
	if err != nil {
		return "", nil, err
	}
	schema, err := replySchema(decisions(TaskReview, true), nil, maxSchemaSteps, b.FileMap)
	if err != nil {
		return "", nil, err
	}
	room := (maxBytes - len(least) - len(schema) - len(b.Goal) - frameBytes) * 2 / 3

	names := toolsForGoal(b.Tools, x, b.Goal)
	_, size := listAll(b.Tools, names, full)
	rooms := share(room, []demand{{size, 3}, {len(instructions), 3}, {linesSize(rules), 1}})
	tools := fitTools(b.Tools, names, rooms[0])
	if len(tools) == 0 && len(names) > 0 {
		best := list(b.Tools, names[0], bare)
		best.line = clip(best.line, leastListing)
		tools = append(tools, best)
	}
	system, err := write(tools, rooms[1], rooms[2])
	return system, tools, err
}

// decisions returns those that the planner is offered.
func decisions(task string, toolsHidden bool) []string {
	offered := []string{DecidePlan, DecideUnreachable}
	if task == TaskReview {
		offered = slices.Insert(offered, 0, DecideKeep)
	}
	if toolsHidden {
		offered = append(offered, DecideTools)
	}
	return offered
}

// allowance is what is left of the limits. Cost is empty if it has none.
type allowance struct {
	Steps, ToolCalls, ModelCalls, Replans, Tokens int
	Cost                                          string
}

func left(b Briefing) *allowance {
	if b.Limits == (plan.Limits{}) {
		return nil
	}
	started := 0
	for _, o := range b.Outcomes {
		if !strings.Contains(o.ID, "[") {
			started++
		}
	}
	a := &allowance{
		Steps:      max(0, b.Limits.MaxSteps-started),
		ToolCalls:  max(0, b.Limits.MaxToolCalls-b.Used.ToolCalls),
		ModelCalls: max(0, b.Limits.MaxModelCalls-b.Used.ModelCalls),
		Replans:    max(0, b.Limits.MaxReplans-b.Replans),
		Tokens:     max(0, b.Limits.MaxTokens-b.Used.Tokens),
	}
	if b.Limits.MaxCostUSD != nil {
		a.Cost = fmt.Sprintf("$%.4g", max(0, *b.Limits.MaxCostUSD-b.Used.CostUSD))
	}
	return a
}
