package inspect

import (
	"strings"
	"testing"

	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

func TestReusableDropsOnlyBrokenStepsThatNothingNeeds(t *testing.T) {
	p, _, err := plan.Parse([]byte(`
claims: [{id: paid, text: Paid}, {id: seen, text: Seen}]
steps:
  - {id: feeds_broken, tool: t}
  - {id: broken, tool: t, args: {x: "${feeds_broken.x}"}, supports: [paid]}
  - {id: referred, tool: t}
  - {id: answers, tool: t}
  - {id: only_evidence, tool: t, supports: [seen]}
  - {id: fine, tool: t, needs: [referred], supports: [paid]}
answer: ${answers.x}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	var statuses []workflows.StepStatus
	for _, step := range p.Steps[:5] {
		statuses = append(statuses, workflows.StepStatus{ID: step.ID, Status: plan.Unexpected})
	}
	var kept []string
	for _, step := range reusable(p, statuses).Steps {
		kept = append(kept, step.ID)
	}
	if got := strings.Join(kept, " "); got != "referred answers only_evidence fine" {
		t.Errorf("kept %s", got)
	}
}
