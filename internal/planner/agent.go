package planner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

// minResultBytes is the room below which a tool's result is not worth a turn.
const minResultBytes = 80

// Agent returns the prompt for the next turn of an agent step, of at most
// maxBytes. history holds the turns so far, without the system message and the
// task. When room is short, large results are shortened and the oldest turns
// left out, each call together with its results. With last, no tool is offered
// and the model is told to answer.
func Agent(task string, tools plan.Catalog, schema json.RawMessage, history []wire.Message, last bool, maxBytes int) (wire.Prompt, error) {
	maxBytes = min(maxBytes, maxBudget)
	schema = schemaOrNil(schema)
	system := render("agent.tmpl", string(schema))
	trimmed := render("agent_trimmed.tmpl", nil)
	p := wire.Prompt{Messages: []wire.Message{{Role: "system", Content: system}, {Role: "user"}}}
	var closing string
	if last {
		closing = render("agent_last.tmpl", nil)
		// Only now, since a server that enforces a schema allows no tool call.
		p.Schema = schema
	} else if p.Tools = offers(tools, false); model.PromptSize(p) > maxBytes/2 {
		p.Tools = offers(tools, true)
	}
	room := maxBytes - model.PromptSize(p) - len(trimmed) - len(closing) - len("user")
	if missing := min(len(task), minPromptBytes) - room; missing > 0 {
		return wire.Prompt{}, fmt.Errorf("%w: the agent's task, tools and schema take at least %d bytes, and there is room for %d; give it fewer tools or use a model with a larger window", ErrTooLarge, maxBytes+missing, maxBytes)
	}

	taskRoom := share(room, []demand{{len(task), 1}, {model.PromptSize(wire.Prompt{Messages: history}), 1}})[0]
	task = clip.Middle(task, max(taskRoom, minPromptBytes))
	kept, cut := fitHistory(history, room-len(task))
	if cut {
		task += trimmed
	}
	p.Messages[1].Content = task
	p.Messages = append(p.Messages, kept...)
	if end := &p.Messages[len(p.Messages)-1]; last && end.Role == "user" {
		end.Content += closing // Some chat templates refuse two user turns in a row.
	} else if last {
		p.Messages = append(p.Messages, wire.Message{Role: "user", Content: closing[len("\n\n"):]})
	}
	return p, nil
}

func offers(tools plan.Catalog, short bool) []wire.ToolOffer {
	var out []wire.ToolOffer
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		offer := wire.ToolOffer{Name: name, Description: tools[name].Manual(), Input: schemaOrNil(tools[name].Input)}
		if input := plan.ShapeOf(offer.Input); short && slices.Equal(input.Types(), []string{"object"}) {
			if plain := plainSchema(input, 4); len(plain) < len(offer.Input) {
				offer.Input = plain
			}
		}
		if short {
			offer.Description = clip.To(offer.Description, briefDescription)
		}
		out = append(out, offer)
	}
	return out
}

// fitHistory returns the newest turns that fit room, and whether anything was
// left out or shortened.
func fitHistory(history []wire.Message, room int) (kept []wire.Message, cut bool) {
	history = slices.Clone(history)
	for i, m := range history {
		if value := toolJSON(m); value != nil {
			history[i].Content = string(escapeMarkup(value))
		} else if m.Role == "tool" {
			history[i].Content = breakTokens(m.Content)
		}
	}
	if model.PromptSize(wire.Prompt{Messages: history}) <= room {
		return history, false
	}
	// An old turn stays while its results can keep a useful part. The newest
	// stays on any terms, or the model would ask for the same again.
	from, useful, least := len(history), 0, 0
	for i, m := range slices.Backward(history) {
		frame := model.MessageSize(m) - len(m.Content)
		useful += frame + min(len(m.Content), max(minResultBytes, room/8))
		least += frame + min(len(m.Content), minResultBytes)
		if least > room || useful > room && from < len(history) {
			break
		}
		if m.Role == "assistant" {
			from = i
		}
	}
	kept = history[from:]
	demands := make([]demand, len(kept))
	for i, m := range kept {
		given := min(len(m.Content), minResultBytes)
		demands[i], room = demand{len(m.Content) - given, 1}, room-(model.MessageSize(m)-len(m.Content))-given
	}
	for i, extra := range share(room, demands) {
		if value := toolJSON(kept[i]); value != nil {
			kept[i].Content = string(shorten(value, minResultBytes+extra))
		} else {
			kept[i].Content = clip.Middle(kept[i].Content, minResultBytes+extra)
		}
	}
	return kept, true
}

// toolJSON returns a tool message's content if it is JSON, and else nil.
func toolJSON(m wire.Message) json.RawMessage {
	if m.Role != "tool" {
		return nil
	}
	return compact([]byte(m.Content))
}
