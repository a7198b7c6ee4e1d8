package view

import (
	"fmt"
	"strings"

	"github.com/planward/planward/workflows"
)

func (s Style) phase(phase workflows.Phase, paused bool) string {
	if paused {
		return s.paint(bold+";"+yellow, "paused")
	}
	color := red
	switch phase {
	case workflows.Completed:
		color = green
	case workflows.Planning, workflows.Running:
		color = cyan
	case workflows.AwaitingApproval, workflows.AwaitingAnswer, workflows.Partial, workflows.Declined:
		color = yellow
	}
	return s.paint(bold+";"+color, Text(string(phase)))
}

// Outcome says where a run stands, what it spent and what it left undone.
func (s Style) Outcome(st workflows.Status) string {
	p := s.page()
	p.line("")
	p.line(p.paint(bold, "Run "+Text(st.ID)) + " " + p.phase(st.Status, st.Paused))
	if st.Reason != "" {
		p.hang("  ", plain, explanation(st.Reason))
	}
	if st.Changed != "" {
		p.hang("  ", plain, Text(st.Changed))
	}
	p.hang("  ", faint, spent(st))
	p.gaps(st.Gaps)
	p.list("Notes", plain, st.Notes)
	return p.String()
}

// Run shows all of a run but its gate and questions.
func (s Style) Run(st workflows.Status, versions []workflows.Version) string {
	p := s.page()
	p.line(p.paint(bold, "Run "+Text(st.ID)) + " " + p.phase(st.Status, st.Paused))
	label := func(name string) string { return "  " + p.paint(faint, pad(name, 8)) }
	for _, field := range [][2]string{{"goal", Text(st.Goal)}, {"by", requester(st.Requester)}, {"reason", explanation(strings.ReplaceAll(st.Reason, "\n", " "))}, {"after", Text(st.After)}, {"writes", Text(st.Changed)}, {"model", Text(st.Model)}, {"used", spent(st)}} {
		if field[1] != "" {
			p.hang(label(field[0]), plain, field[1])
		}
	}
	if len(st.Steps) > 0 {
		p.heading("Steps")
		p.WriteString(s.Checklist(st, 0))
	}
	p.clearances(st.Steps)
	if len(st.Claims) > 0 {
		p.heading("Claims")
	}
	for _, claim := range st.Claims {
		var steps []string
		for _, e := range claim.Evidence {
			steps = append(steps, e.Step)
		}
		if len(steps) == 0 {
			p.hang("  "+p.paint(faint, "○")+" ", plain, Text(claim.Text)+" (no evidence)")
		} else {
			p.hang("  "+p.paint(green, "✓")+" ", plain, Text(claim.Text+" (shown by "+strings.Join(steps, ", ")+")"))
		}
	}
	if len(versions) > 0 {
		p.heading("Versions")
	}
	for _, v := range versions {
		origin := "from the " + author(v)
		if v.Again != 0 {
			origin = fmt.Sprintf("the plan of version %d with more calls", v.Again)
		}
		p.hang(fmt.Sprintf("  %d  ", v.Number), plain, origin+", "+approval(v.Approval))
		if v.Reason != "" && v.Again == 0 {
			p.hang("     ", faint, explanation(v.Reason))
		}
	}
	p.gaps(st.Gaps)
	p.list("Notes", plain, st.Notes)
	var ignored []string
	for _, i := range st.Ignored {
		ignored = append(ignored, i.Signal+": "+i.Reason)
	}
	p.list("Ignored signals", plain, ignored)
	if st.Answer != "" {
		p.heading(workflows.AnswerLabel(st.OwnWords))
		p.quote(st.Answer)
	}
	return p.String()
}

func (p *page) gaps(gaps []string) {
	if len(gaps) > 0 {
		p.heading("Gaps")
	}
	for _, gap := range gaps {
		p.hang("  - ", yellow, explanation(gap))
	}
}

// quote writes text of many lines behind a gutter that marks it as quoted.
func (p *page) quote(text string) {
	inner := Style{}.page()
	if p.Width > 0 {
		inner.Width = max(p.Width-4, 8)
	}
	for line := range strings.SplitSeq(Lines(strings.TrimSpace(text)), "\n") {
		inner.hang("", plain, strings.ReplaceAll(line, "\t", "    "))
	}
	for line := range strings.Lines(inner.String()) {
		p.WriteString("  " + p.paint(faint, "│") + " " + line)
	}
}

// Question shows a question, with the whole of the write that it is about.
func (s Style) Question(q workflows.Question) string {
	p := s.page()
	about := q.Kind
	if q.Step != "" {
		about += ", step " + q.Step
	}
	if q.Run != "" {
		about += ", child run " + q.Run
	}
	p.line("")
	p.hang(p.paint(alert, "Question "+Text(q.ID))+"  ", faint, Text(about))
	p.quote(q.Text)
	if q.Tool != "" {
		p.field("tool", cyan, Text(q.Tool))
		p.arguments("args", q.Args)
	}
	p.WriteString(s.Needs(q.Needs))
	for i, option := range q.Options {
		p.hang("  "+p.paint(cyan, fmt.Sprintf("%d.", i+1))+" ", plain, Text(option))
	}
	return p.String()
}
