package planner

import "testing"

func TestOnlyAsks(t *testing.T) {
	for goal, want := range map[string]bool{
		"How much does member M-33 owe?":         true,
		" who is kim@example.com's manager? ":    true,
		"Can you waive the fine on L2?":          false,
		"What about waiving the fine on L2?":     false,
		"Which loans are late? Renew them.":      false,
		"Who is late, and could you email them?": false,
		"When it arrives, refund it. All clear?": false,
		"Waive the fine.":                        false,
	} {
		if got := OnlyAsks(goal); got != want {
			t.Errorf("%q: got %v", goal, got)
		}
	}
}
