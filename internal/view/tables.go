package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/temporal/runs"
	"github.com/planward/planward/plan"
)

// Table lays out cells that are already safe to print. The first row has the headings.
func (s Style) Table(indent string, rows [][]string) string {
	p := s.page()
	p.table(indent, rows)
	return p.String()
}

func (s Style) Runs(executions []runs.Execution) string {
	rows := [][]string{{"RUN", "STATUS", "STARTED", "GOAL"}}
	for _, run := range executions {
		rows = append(rows, []string{Text(run.ID), s.phase(run.Phase, run.Paused), moment(run.Started), Text(run.Goal)})
	}
	return s.Table("", rows)
}

func (s Style) Schedules(schedules []runs.Schedule) string {
	rows := [][]string{{"SCHEDULE", "CRON", "NEXT", "APPROVED BY", "GOAL"}}
	held := s.page()
	for _, row := range schedules {
		next := "-"
		if row.Paused {
			next = "paused"
		} else if row.HeldBy != nil {
			next = "held up"
			held.hang("", yellow, Text(fmt.Sprintf("%s is held up by the run %s, which is %s. Until that run ends, scheduled runs are skipped (%d so far).",
				row.ID, row.HeldBy.ID, ansi.Strip(s.phase(row.HeldBy.Phase, row.HeldBy.Paused)), row.Skipped)))
		} else if !row.Next.IsZero() {
			next = moment(row.Next)
		}
		rows = append(rows, []string{Text(row.ID), Text(row.Cron + " (" + row.Timezone + ")"), next, Text(row.By), Text(row.Goal)})
	}
	return s.Table("", rows) + held.String()
}

type ToolRow struct {
	plan.Tool
	Source string `json:"source"`
}

func (s Style) Tools(tools []ToolRow) string {
	rows := [][]string{{"TOOL", "EFFECT", "SOURCE", "DESCRIPTION"}}
	for _, t := range tools {
		effect := "read"
		if t.Writes() {
			effect = s.paint(alert, "write")
		}
		for _, trait := range []struct {
			name string
			has  bool
		}{
			{"idempotent", t.Idempotent && t.Writes()},
			{"confirm", t.Confirm},
			{"reconcile", t.Reconcile != nil},
			{"undo", t.Undo != nil},
			{"once", t.Once != nil},
			{"outbound", t.Outbound},
		} {
			if trait.has {
				effect += s.paint(faint, " +"+trait.name)
			}
		}
		summary, _, _ := strings.Cut(strings.TrimSpace(t.Description), "\n")
		rows = append(rows, []string{s.paint(cyan, Text(t.Name)), effect, Text(t.Source), Text(summary)})
	}
	return s.Table("", rows)
}

// Findings lists a file's findings in the file:line form that editors follow.
func (s Style) Findings(file string, findings plan.Findings) string {
	p := s.page()
	for _, f := range findings {
		place, kind := Text(file), s.paint(danger, "error")
		if f.Line > 0 {
			place += fmt.Sprintf(":%d", f.Line)
		}
		if f.Warning {
			kind = s.paint(alert, "warning")
		}
		about := f.Field
		if f.Step != "" {
			about = strings.TrimSuffix("step "+f.Step+", "+f.Field, ", ")
		}
		if about != "" {
			about += ": "
		}
		p.line(s.paint(bold, place+":") + " " + kind + ": " + Text(about+cmp.Or(f.Message, "invalid")))
	}
	return p.String()
}
