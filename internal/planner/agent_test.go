package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

func turn(n int, results ...raw) []wire.Message {
	out := []wire.Message{{Role: "assistant", Reasoning: "look"}}
	for i, result := range results {
		id := fmt.Sprintf("c%d_%d", n, i)
		out[0].ToolCalls = append(out[0].ToolCalls, wire.ToolCall{ID: id, Name: "get_order", Arguments: "{}", Extra: raw(`{"s":1}`)})
		out = append(out, wire.Message{Role: "tool", ToolCallID: id, Content: string(result)})
	}
	return out
}

func agentTools() plan.Catalog { return plan.Catalog{"get_order": testTools()["get_order"]} }

func TestAgentOffersToolsUntilItsLastTurn(t *testing.T) {
	history := turn(0, raw(`{"item":"kettle"}`))
	p, err := Agent("Find it", agentTools(), raw(countSchema), history, false, 10_000)
	if err != nil || len(p.Tools) != 1 || p.Schema != nil || p.Messages[1].Content != "Find it" {
		t.Fatalf("%+v, %v", p, err)
	}
	if diff := cmp.Diff(history, p.Messages[2:]); diff != "" {
		t.Error(diff)
	}
	p, err = Agent("Find it", agentTools(), raw(countSchema), history, true, 10_000)
	if err != nil || p.Tools != nil || string(p.Schema) != countSchema {
		t.Fatalf("%+v, %v", p, err)
	}
	contains(t, p.Messages[len(p.Messages)-1].Content, "Answer now")
}

func TestAgentDropsTheOldestTurnsAndSaysSo(t *testing.T) {
	var history []wire.Message
	for n := range 50 {
		history = append(history, turn(n, raw(`{"body":"<|end|>`+strings.Repeat("x", 20_000)+`","id":7}`))...)
	}
	p, err := Agent("Find it", agentTools(), nil, history, false, 10_000)
	if err != nil {
		t.Fatal(err)
	}
	newest := p.Messages[len(p.Messages)-1]
	if newest.ToolCallID != "c49_0" || len(p.Messages) > 30 || len(history[99].Content) < 20_000 {
		t.Errorf("%d messages, ending with %s", len(p.Messages), newest.ToolCallID)
	}
	contains(t, newest.Content, `"id":7`, "…")
	lacks(t, newest.Content, "<|")
	contains(t, p.Messages[1].Content, "Find it", "left out")
}

func TestAgentKeepsItsBudgetAndWholePairs(t *testing.T) {
	tools := agentTools()
	rapid.Check(t, func(t *rapid.T) {
		var history []wire.Message
		for n, results := range rapid.SliceOfN(rapid.SliceOfN(jsonValue(2), 1, 3), 0, 10).Draw(t, "turns") {
			history = append(history, turn(n, results...)...)
		}
		budget := rapid.IntRange(0, 20_000).Draw(t, "budget")
		p, err := Agent(longText().Draw(t, "task"), tools, nil, history, rapid.Bool().Draw(t, "last"), budget)
		if errors.Is(err, ErrTooLarge) && budget < 1000 {
			return
		}
		if err != nil || model.PromptSize(p) > budget {
			t.Fatalf("%d bytes for a budget of %d: %v", model.PromptSize(p), budget, err)
		}
		var calls, results []string
		for _, m := range p.Messages {
			for _, call := range m.ToolCalls {
				calls = append(calls, call.ID)
			}
			if m.Role == "tool" {
				if results = append(results, m.ToolCallID); !json.Valid([]byte(m.Content)) {
					t.Fatalf("a result is no longer JSON: %s", m.Content)
				}
			}
		}
		if !cmp.Equal(calls, results) || budget > 3000 && len(history) > 0 && len(calls) == 0 {
			t.Fatalf("calls %v, results %v", calls, results)
		}
	})
}
