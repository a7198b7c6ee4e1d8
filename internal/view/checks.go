package view

import "github.com/charmbracelet/x/ansi"

const (
	CheckOK      = "ok"
	CheckWarning = "warning"
	CheckFault   = "fault"
)

// A Check is what doctor found of one thing that runs need.
type Check struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Status string `json:"status"`
	Detail string `json:"detail"`
	// Fix is set unless the status is CheckOK.
	Fix string `json:"fix,omitempty"`
	// StructuredOutput is set for a model that answered.
	StructuredOutput string `json:"structured_output,omitempty"`
}

func (s Style) Checks(checks []Check) string {
	signs := map[string][2]string{CheckOK: {"✓", green}, CheckWarning: {"!", alert}, CheckFault: {"✗", danger}}
	p, width := s.page(), 0
	for _, c := range checks {
		width = max(width, ansi.StringWidth(Text(c.Kind)))
	}
	for _, c := range checks {
		sign, under := signs[c.Status], pad("", width+4)
		p.hang(p.paint(sign[1], sign[0])+" "+p.paint(bold, pad(Text(c.Kind), width))+"  ", plain, Text(c.Name+": "+c.Detail))
		if c.Fix != "" {
			p.hang(under, cyan, "fix: "+Text(c.Fix))
		}
	}
	return p.String()
}
