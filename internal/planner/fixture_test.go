package planner

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/planward/planward/internal/model"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
)

type raw = json.RawMessage

func testTools() plan.Catalog {
	tools := plan.Builtins(true)
	tools["get_order"] = plan.Tool{
		Name: "get_order", Description: "Look up an order.", Effect: plan.Read,
		Input:  raw(`{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]}`),
		Output: raw(`{"type":"object","properties":{"item":{"type":"string"},"price":{"type":"number"}},"required":["item"]}`),
	}
	tools["issue_refund"] = plan.Tool{
		Name: "issue_refund", Description: "Refund an order.",
		Input: raw(`{"type":"object","properties":{"order_id":{"type":"string"},"amount":{"type":"number"}},"required":["order_id"]}`),
	}
	return tools
}

func manyTools(n int) plan.Catalog {
	tools := testTools()
	for i := range n {
		name := fmt.Sprintf("sensor_%03d", i)
		tools[name] = plan.Tool{Name: name, Description: "Measure humidity.", Effect: plan.Read}
	}
	tools["rotateCertificates"] = plan.Tool{Name: "rotateCertificates", Description: "Renew TLS keys."}
	return tools
}

func loads(value string) func() (raw, error) {
	return func() (raw, error) { return raw(value), nil }
}

// failedRefund is a run whose read is done, whose write failed, and whose last
// step is still to come.
func failedRefund() Briefing {
	limits, _ := plan.ResolveLimits(plan.LimitSettings{}, plan.LimitSettings{}, nil, nil)
	return Briefing{
		Task: wire.TaskReplan, Goal: "Refund order 1042.", Tools: testTools(), Limits: limits,
		Instructions: "Offer a replacement first.",
		Rules:        []plan.Rule{{Tool: "issue_refund", Deny: "args.amount > 500", Message: "Ask finance."}},
		Plan: &plan.Plan{
			Claims: []plan.Claim{{ID: "paid", Text: "The money is back"}},
			Steps: []plan.Step{
				{ID: "order", Tool: "get_order", Args: raw(`{"order_id":"1042"}`)},
				{ID: "refund", Tool: "issue_refund", Args: raw(`{"order_id":"1042","amount":"${order.price}"}`)},
				{ID: "again", Tool: "get_order", Args: raw(`{"order_id":"1042"}`), Supports: []string{"paid"}},
			},
			Answer: "Refunded ${order.price}",
		},
		Outcomes: []Outcome{
			{ID: "order", Tool: "get_order", Status: plan.Done, Result: loads(`{"item": "kettle", "serial": 9007199254740993}`)},
			{ID: "refund", Tool: "issue_refund", Status: plan.Failed, Error: "card expired", Args: loads(`{"amount":40}`)},
		},
		Failures: []string{"refund failed"},
		Used:     plan.Usage{ToolCalls: 2, ModelCalls: 1},
	}
}

func compose(t *testing.T, b Briefing, maxBytes int) wire.Prompt {
	t.Helper()
	p, err := Compose(b, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	if model.PromptSize(p) > maxBytes {
		t.Fatalf("the prompt has %d bytes, over its budget of %d", model.PromptSize(p), maxBytes)
	}
	return p
}

// goalOf returns the turn that holds the tools and the goal.
func goalOf(p wire.Prompt) string { return p.Messages[goalTurn(p.Messages)].Content }

func lastOf(p wire.Prompt) string { return p.Messages[len(p.Messages)-1].Content }

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, clip.To(got, 6000))
		}
	}
}

func lacks(t *testing.T, got string, unwanted ...string) {
	t.Helper()
	for _, s := range unwanted {
		if strings.Contains(got, s) {
			t.Errorf("%q is in:\n%s", s, clip.To(got, 6000))
		}
	}
}
