package planner

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

const (
	// maxBudget is beyond any model's window, and keeps sums from overflowing.
	maxBudget = 1 << 28
	// frameBytes is set aside for what the templates say after the goal, whichever the task.
	frameBytes = 1600 + maxRepeatedGoal
)

// Compose returns the prompt for one call of the planner, of at most maxBytes.
//
// A prompt is a conversation: the rules of scripts, some examples, the tools and the
// goal, then the planner's own script and what has come of it. Up to the goal it is
// the same for every call of a run, so that a provider's cache can serve that part.
//
// The error wraps ErrTooLarge if the goal and one tool do not fit. Any other
// comes from loading an outcome, or from a briefing that is not well formed.
func Compose(b Briefing, maxBytes int) (wire.Prompt, error) {
	if !slices.Contains([]string{wire.TaskPlan, wire.TaskReplan, wire.TaskReview, wire.TaskExtend}, b.Task) {
		return wire.Prompt{}, fmt.Errorf("the planner has no task %q", b.Task)
	}
	maxBytes = min(maxBytes, maxBudget)
	tools := newToolList(b.Tools)
	opening, shown, err := openingTurns(b, tools, maxBytes)
	if err != nil {
		return wire.Prompt{}, err
	}
	wanted, err := tools.forCall(b, shown)
	if err != nil {
		return wire.Prompt{}, err
	}
	r, err := newRequest(b, opening, tools, len(shown), wanted)
	if err != nil {
		return wire.Prompt{}, err
	}
	return r.fit(maxBytes)
}

// examples returns earlier turns of the conversation, which small models follow better than a description.
func examples(text string) (turns []wire.Message) {
	if text == "" {
		text = render("examples.tmpl", nil)
	}
	for i, turn := range strings.Split(strings.TrimSpace(text), "\n---\n") {
		turns = append(turns, wire.Message{Role: []string{"user", "assistant"}[i%2], Content: turn})
	}
	return turns
}

// openingTurns returns the messages up to the goal, and the tools that they show. The tools,
// house rules and earlier run get up to two thirds of the room that the goal leaves.
func openingTurns(b Briefing, tools toolList, maxBytes int) ([]wire.Message, []listing, error) {
	builtins := map[string]bool{}
	for name := range b.Tools {
		if plan.IsBuiltin(name) {
			builtins[name] = true
		}
	}
	system := render("system.tmpl", builtins)
	turns := examples(b.Examples)
	var rules []json.RawMessage
	for _, rule := range b.Rules {
		rules = append(rules, rawjson.MustEncode(rule))
	}
	earlier, instructions := earlierLines(b.After), strings.TrimSpace(b.Instructions)
	write := func(shown []listing, rooms []int) []wire.Message {
		goal := render("goal.tmpl", struct{ Tools, Instructions, Rules, Earlier, Started, Goal string }{
			toolLines(shown), clip.Middle(instructions, rooms[1]), fitLines(rules, rooms[2]), fitLines(earlier, rooms[3]), formatTime(b.StartedAt), b.Goal,
		})
		return slices.Concat([]wire.Message{{Role: "system", Content: system}}, turns, []wire.Message{{Role: "user", Content: goal}})
	}
	least := write(nil, make([]int, 4))
	names, err := tools.forGoal(b.subject())
	if err != nil {
		return nil, nil, err
	}
	room := (maxBytes - model.PromptSize(wire.Prompt{Messages: least}) - frameBytes) * 2 / 3
	rooms := share(room, []demand{{tools.size(names), 3}, {len(instructions), 3}, {linesSize(rules), 1}, {linesSize(earlier), 2}})
	shown := tools.fit(names, rooms[0])
	if len(shown) == 0 && len(names) > 0 {
		best := tools.list(names[0], brief)
		best.line = clip.To(best.line, minListingBytes)
		shown = append(shown, best)
	}
	return write(shown, rooms), shown, nil
}

// earlierLines describes the run that this one follows. Its writes come last, because
// a list that does not fit is cut from the end.
func earlierLines(e *wire.Earlier) (lines []json.RawMessage) {
	if e == nil {
		return nil
	}
	add := func(key string, value json.RawMessage) {
		if value != nil {
			lines = append(lines, escapeMarkup(rawjson.Object(rawjson.Pair(key, value))))
		}
	}
	for _, goal := range e.Before {
		add("goal before that", optional(goal))
	}
	add("goal", optional(e.Goal))
	add("status", optional(e.Status))
	add("answer", optional(e.Answer))
	add("script", optional(e.Script))
	add("plan", compact(e.Steps))
	add("changed", optional(e.Changed))
	for _, w := range e.Writes {
		add("write", rawjson.Object(rawjson.Pair("tool", rawjson.Quote(w.Tool)), rawjson.Pair("args", compact(w.Args.JSON)), rawjson.Pair("state", rawjson.Quote(string(w.State))), rawjson.Pair("result", compact(w.Result.JSON))))
	}
	if e.MoreWrites > 0 {
		add("writes not shown", fmt.Append(nil, e.MoreWrites))
	}
	return lines
}

// formatTime writes a time in its own zone, or "" for none.
func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("Monday 2006-01-02, 15:04 MST (-07:00)")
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
