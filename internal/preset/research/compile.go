package research

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/view/report"
)

// maxQuoted bounds the quotes that stand in for a section with no sentence.
const maxQuoted = 5

// compile puts the parts in order, numbers the citations as they first appear,
// and names the gaps.
func (m *reportState) compile(title, question string) report.Report {
	out := report.Report{Title: title, Question: question, Sections: []report.Section{}, Findings: []report.Finding{}, Gathered: len(m.Findings)}
	numbers := map[int]int{}
	cite := func(places ...int) (cites []int) {
		for _, place := range places {
			if numbers[place] == 0 {
				out.Findings = append(out.Findings, m.Findings[place])
				numbers[place] = len(out.Findings)
			}
			cites = append(cites, numbers[place])
		}
		slices.Sort(cites)
		return cites
	}
	parts := m.Parts
	if m.From > 0 {
		parts = slices.Concat(parts[m.From:m.From+1], parts[:m.From], parts[m.From+1:])
	}
	for _, p := range parts {
		section := report.Section{Heading: p.Heading, Sentences: []report.Sentence{}}
		for _, s := range p.kept() {
			mark := map[string]string{partly: "only partly supported", "": "support not graded"}[s.Verdict]
			section.Sentences = append(section.Sentences, report.Sentence{Text: s.Text, Cites: cite(s.Cites...), Mark: mark})
		}
		if len(section.Sentences) == 0 && p.Research != nil {
			for _, place := range first(p.Shown, maxQuoted) {
				section.Sentences = append(section.Sentences, report.Sentence{Text: "“" + m.Findings[place].Quote + "”", Cites: cite(place)})
			}
		}
		for _, pair := range p.Conflicts {
			section.Conflicts = append(section.Conflicts, [2]int(cite(pair[:]...)))
		}
		gaps := p.gaps()
		for _, gap := range gaps {
			out.Gaps = append(out.Gaps, p.Heading+": "+gap)
		}
		section.Note = strings.Join(gaps, " ")
		if p.Role == "" || len(section.Sentences) > 0 {
			out.Sections = append(out.Sections, section)
		}
		p.count(&out)
	}
	if len(m.Findings) == 0 && len(out.Gaps) == 0 {
		out.Gaps = []string{"Nothing was found."}
	}
	return out
}

// gaps says, in whole sentences, what a part lacks.
func (p part) gaps() (gaps []string) {
	add := func(format string, args ...any) {
		gaps = append(gaps, strings.TrimRight(fmt.Sprintf(format, args...), ".")+".")
	}
	if d := p.Research; d != nil {
		switch {
		case d.Status == report.Empty && d.Stopped == stopLimit:
			add("Nothing was found for “%s”, and %s", p.Question, stopLimit)
		case d.Status == report.Empty:
			add("Nothing was found for “%s”", p.Question)
		case d.Status == report.Thin:
			add("The sourcing is thin, and %s", cmp.Or(d.Stopped, "the research ended"))
			if d.Missing != "" {
				gaps[0] += " Still missing: " + strings.TrimRight(d.Missing, ".") + "."
			}
		}
		switch {
		case d.Status != report.Empty:
		case d.Dropped == 1:
			gaps[0] += " The model's one finding was dropped, because its quote is not in its source."
		case d.Dropped > 1:
			gaps[0] += fmt.Sprintf(" All %d of the model's findings were dropped, because their quotes are not in their sources.", d.Dropped)
		}
		for _, s := range d.Searches {
			if s.Error != "" {
				add("The search of %s for “%s” failed: %s", s.Source, s.Query, s.Error)
			}
		}
	}
	switch kept := p.kept(); {
	case len(p.Shown) == 0 && p.Research == nil:
		add("Nothing was found to write this from")
	case len(p.Shown) == 0:
	case p.Unwritten != "":
		add("It could not be written: %s", p.Unwritten)
	case len(kept) == 0:
		add("No sentence passed the citation checks")
	case slices.ContainsFunc(kept, ungraded):
		add("Its support could not be graded: %s", p.Ungraded)
	}
	return gaps
}

// count adds a part to the report's coverage and checks.
func (p part) count(out *report.Report) {
	kept := p.kept()
	out.Checks.Removed += len(p.Sentences) - len(kept)
	for _, s := range kept {
		switch {
		case s.Verdict != supported:
			out.Checks.Marked++
		case s.Repaired:
			out.Checks.Repaired++
		default:
			out.Checks.Passed++
		}
	}
	if p.Role != "" {
		return
	}
	c := report.Coverage{Heading: p.Heading, Status: report.Covered, Findings: len(p.Shown)}
	if d := p.Research; d != nil {
		c.Status, c.Searches = d.Status, len(d.Searches)
		out.Checks.Dropped += d.Dropped
		for _, unread := range d.Unread {
			if !slices.Contains(out.Unread, unread) {
				out.Unread = append(out.Unread, unread)
			}
		}
	} else if len(kept) == 0 {
		c.Status = report.Empty
	}
	out.Coverage = append(out.Coverage, c)
}
