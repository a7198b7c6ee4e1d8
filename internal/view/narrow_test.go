package view

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestNarrowWindowsLoseNothing(t *testing.T) {
	step := workflows.StepStatus{ID: "refund", Tool: "issue_refund", Effect: plan.Write, Status: plan.Running, Title: "Refund the order"}
	other := workflows.StepStatus{ID: "a_step_with_a_long_name", Tool: "get", Status: plan.Done}
	status := workflows.Status{ID: "kettle", Status: workflows.Running, Steps: []workflows.StepStatus{other, step}, Limits: plan.Limits{MaxTokens: 500_000}}
	version := workflows.Version{Number: 1, WriteTools: []string{step.Tool}, Plan: &plan.Plan{Open: true, Steps: []plan.Step{{ID: step.ID, Tool: step.Tool}}}}
	for _, width := range []int{36, 44, 60} {
		s := Style{Color: true, Width: width}
		for want, text := range map[string]string{
			"500,000":           s.Proposal(Proposal{Version: version, Status: status, Gate: &workflows.Gate{Version: 1}, Changes: cleanUp()}),
			"Refund the order":  s.Run(status, nil),
			"WRITE":             strings.Join(s.Live(status, 0, 10), "\n"),
			"awaiting_approval": s.Runs([]runs.Execution{{ID: "replace-broken-k3xq7", Phase: workflows.AwaitingApproval, Goal: "Replace the broken kettle from order 1042."}}),
			"+idempotent":       s.Tools([]ToolRow{{plan.Tool{Name: "email_the_customer", Idempotent: true, Confirm: true, Description: "Email an order's customer."}, "mcp mail"}}),
			"[r]eject":          s.Prompt("Run it?", "approve", "edit", "changes", "reject", "quit"),
			"api_key":           s.Checks([]Check{{Kind: "embeddings", Name: "small", Status: CheckFault, Detail: "refused the key", Fix: "check base_url, name and api_key"}}),
		} {
			text = ansi.Strip(text)
			if !strings.Contains(text, want) {
				t.Errorf("at width %d, %q is missing or broken:\n%s", width, want, text)
			}
			for line := range strings.SplitSeq(text, "\n") {
				if ansi.StringWidth(line) > width {
					t.Errorf("wider than %d: %q", width, line)
				}
			}
		}
	}
}
