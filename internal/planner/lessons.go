package planner

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// ShownTools returns the names of the tools that the planner is shown for a goal.
func ShownTools(tools plan.Catalog, goal string) ([]string, error) {
	names, err := newToolList(tools).forGoal(goal)
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		if plan.IsBuiltin(name) {
			names = append(names, name)
		}
	}
	return names, err
}

// WithLessons is compose with lessons, as data, at the head of the message that holds
// the goal. They are left out of a prompt that has too little room.
func WithLessons(compose func(Briefing, int) (wire.Prompt, error), b Briefing, lessons []wire.Lesson, maxBytes int) (wire.Prompt, error) {
	if len(lessons) == 0 {
		return compose(b, maxBytes)
	}
	var lines []string
	for _, l := range lessons {
		lines = append(lines, string(escapeMarkup(rawjson.Object(
			rawjson.Pair("tools", rawjson.MustEncode(append([]string{}, l.Tools...))), rawjson.Pair("goal", optional(l.Goal)), rawjson.Pair("assumed", rawjson.Quote(l.Assumed)), rawjson.Pair("found", rawjson.Quote(l.Found)),
		))))
	}
	section := render("lessons.tmpl", strings.Join(lines, "\n")) + "\n\n"
	if len(section) > maxBytes/4 {
		return compose(b, maxBytes)
	}
	prompt, err := compose(b, maxBytes-len(section))
	if errors.Is(err, ErrTooLarge) {
		return compose(b, maxBytes)
	}
	if i := goalTurn(prompt.Messages); i >= 0 {
		prompt.Messages[i].Content = section + prompt.Messages[i].Content
	}
	return prompt, err
}

// goalTurn returns the place of the last user message that opens with the house rules or the tools, or else of the first.
func goalTurn(messages []wire.Message) int {
	at := -1
	for i, m := range messages {
		if m.Role == "user" && (at < 0 || strings.HasPrefix(m.Content, "Tools:\n") || strings.HasPrefix(m.Content, "House rules:\n")) {
			at = i
		}
	}
	return at
}

func optional(s string) json.RawMessage {
	if s == "" {
		return nil
	}
	return rawjson.Quote(s)
}
