package view

import (
	"strings"

	"github.com/planward/planward/workflows"
)

// Needs says who a gate or a question waits for and why, and who has approved so far.
func (s Style) Needs(needs []workflows.Need) string {
	p := s.page()
	for _, need := range needs {
		color := yellow
		if need.Impossible {
			color = danger
		}
		p.hang("", color, Text(need.Describe()))
	}
	return p.String()
}

// Policy lists what the config's rules will make of a plan's calls.
func (s Style) Policy(lines []string) string {
	p := s.page()
	p.list("Who decides", plain, lines)
	return p.String()
}

// requester is empty for a run that was started with no name.
func requester(p workflows.Person) string {
	if p.Name == "" {
		return ""
	}
	return Text(p.Describe())
}

// clearances lists the calls that have been sent, by the approval or the rule that let them go.
func (p *page) clearances(steps []workflows.StepStatus) {
	const most = 10
	var order []string
	ids := map[string][]string{}
	for _, step := range steps {
		if step.Approval == nil {
			continue
		}
		how := approval(step.Approval)
		if ids[how] == nil {
			order = append(order, how)
		}
		ids[how] = append(ids[how], Text(step.ID))
	}
	if len(order) > 0 {
		p.heading("Who approved the writes")
	}
	for _, how := range order {
		names := strings.Join(ids[how][:min(len(ids[how]), most)], ", ")
		if more := len(ids[how]) - most; more > 0 {
			names += " and " + Number(more) + " more"
		}
		p.hang("  - ", plain, names+": "+how)
	}
}
