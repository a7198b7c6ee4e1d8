package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

var marks = map[plan.Status]struct{ sign, color string }{
	plan.Pending:    {"○", faint},
	plan.Running:    {"▸", cyan},
	plan.Done:       {"✓", green},
	plan.Unexpected: {"!", alert},
	plan.Failed:     {"✗", danger},
	plan.Unknown:    {"?", alert},
	plan.Skipped:    {"–", faint},
}

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

func (s Style) mark(status plan.Status) string {
	m := marks[status]
	return s.paint(m.color, cmp.Or(m.sign, "·"))
}

// columns aligns the ids, tools and WRITE tags of some steps. The title comes
// last on a line, so that it cannot pose as any of them.
type columns struct {
	id, tool int
	writes   bool
}

func (s Style) measure(steps []workflows.StepStatus) columns {
	const widest = 28
	var c columns
	for _, step := range steps {
		c.id = max(c.id, min(ansi.StringWidth(Text(step.ID)), widest))
		c.tool = max(c.tool, min(ansi.StringWidth(toolName(step)), widest))
		c.writes = c.writes || step.Effect == plan.Write
	}
	// In a narrow window, padding would push a WRITE tag out of sight.
	if s.Width > 0 && c.id+c.tool+len("  x     WRITE  ") > s.Width {
		return columns{}
	}
	return c
}

func toolName(step workflows.StepStatus) string {
	if step.Kind != "" {
		return "(" + Text(step.Kind) + ")"
	}
	return cmp.Or(Text(step.Tool), "for_each")
}

func (s Style) lead(mark string, step workflows.StepStatus, c columns) string {
	text := "  " + mark + " " + pad(s.paint(bold, Text(step.ID)), c.id) + "  " + pad(s.paint(cyan, toolName(step)), c.tool) + "  "
	switch {
	case step.Effect == plan.Write:
		text += s.paint(alert, "WRITE") + "  "
	case c.writes:
		text += "       "
	}
	return text
}

func (p *page) step(step workflows.StepStatus, c columns) {
	p.hang(p.lead(p.mark(step.Status), step, c), plain, Text(step.Title))
	if step.Error != "" || step.Status.Broken() || step.Status == plan.Unknown {
		p.hang("      ", marks[step.Status].color, verdict(step))
	}
	if FailedVerification(step) {
		p.verification(step)
	}
}

func verdict(step workflows.StepStatus) string {
	if FailedVerification(step) {
		return Text(gapOf(step))
	}
	return Text(strings.TrimSuffix(string(step.Status)+": "+step.Error, ": "))
}

// Progress returns the line that a log gets when a step's status changes.
func (s Style) Progress(step workflows.StepStatus) string {
	p := s.page()
	p.hang(p.lead(p.mark(step.Status), step, columns{}), plain, verdict(step))
	if FailedVerification(step) {
		p.verification(step)
	}
	return p.String()
}

// Checklist lists a run's steps. If there are more than limit, it lists only those that went wrong. A limit of
// zero lists all.
func (s Style) Checklist(st workflows.Status, limit int) string {
	p := s.page()
	steps := st.Steps
	if limit > 0 && len(steps) > limit {
		steps = slices.DeleteFunc(slices.Clone(steps), func(step workflows.StepStatus) bool {
			return !step.Status.Broken() && step.Status != plan.Unknown
		})
		steps = steps[:min(len(steps), limit)]
	}
	c := s.measure(steps)
	for _, step := range steps {
		p.step(step, c)
	}
	if more := st.StepsTotal - len(steps); more > 0 {
		p.hang("  ", faint, "… "+Count(more, "step")+" left out; show lists them all")
	}
	return p.String()
}

// Live returns one frame of a run under way: at most height lines, none wider
// than the style's width, around the first step that has not ended.
func (s Style) Live(st workflows.Status, frame, height int) []string {
	spin := s.paint(cyan, string(spinner[frame%len(spinner)]))
	head := spin + " " + s.paint(bold, Activity(st)) + s.paint(faint, "  "+spent(st))
	steps, above := st.Steps, st.StepsOffset
	total := max(st.StepsTotal, above+len(steps))
	if total > height-1 || total > len(steps) {
		room := min(max(height-3, 0), len(steps))
		first := slices.IndexFunc(steps, func(step workflows.StepStatus) bool {
			return step.Status == plan.Running && step.Tool != "" || step.Status == plan.Pending
		})
		if first < 0 {
			first = len(steps)
		}
		start := max(min(first-room/3, len(steps)-room), 0)
		steps, above = steps[start:start+room], above+start
	}
	lines := []string{head}
	if above > 0 {
		lines = append(lines, s.paint(faint, "  ↑ "+Number(above)+" more"))
	}
	c := s.measure(steps)
	for _, step := range steps {
		mark, tail := s.mark(step.Status), Text(step.Title)
		if step.Status == plan.Running {
			mark = spin
			if step.Attempts > 1 {
				tail += s.paint(yellow, fmt.Sprintf(" (attempt %d)", step.Attempts))
			}
		} else if step.Error != "" {
			tail = s.paint(marks[step.Status].color, verdict(step))
		}
		lines = append(lines, s.lead(mark, step, c)+tail)
	}
	if below := total - above - len(steps); below > 0 {
		lines = append(lines, s.paint(faint, "  ↓ "+Number(below)+" more"))
	}
	lines = lines[:min(len(lines), max(height, 1))]
	for i, line := range lines {
		if s.Width > 0 {
			lines[i] = ansi.Truncate(line, s.Width-1, "…")
		}
	}
	return lines
}

// Activity says in a few words what a run is doing.
func Activity(st workflows.Status) string {
	switch {
	case st.Status == "":
		return "Starting"
	case st.Status == workflows.Planning && st.Version == 0:
		return "Planning"
	case st.Status == workflows.Planning:
		return "Revising the plan"
	case st.Status == workflows.AwaitingApproval:
		return "Waiting for approval"
	case st.Status == workflows.AwaitingAnswer:
		return "Waiting for an answer"
	}
	return fmt.Sprintf("Running version %d", st.Version)
}

func spent(st workflows.Status) string {
	parts := []string{Count(st.Usage.ToolCalls, "tool call"), Count(st.Usage.ModelCalls, "model call")}
	if st.Usage.Tokens > 0 {
		parts = append(parts, Count(st.Usage.Tokens, "token"))
	}
	if st.Usage.CostUSD > 0 {
		parts = append(parts, Dollars(st.Usage.CostUSD))
	}
	if st.Replans > 0 {
		parts = append(parts, Count(st.Replans, "replan"))
	}
	return strings.Join(parts, " · ")
}
