package view

import (
	"fmt"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
)

// A Style says what the place that a view is written to can show.
type Style struct {
	Color bool
	// Width is the number of columns. With zero, lines are never wrapped.
	Width int
}

// Only the terminal's own palette is used, so that any theme stays readable.
const (
	plain  = ""
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
	alert  = "1;33"
	danger = "1;31"
)

func (s Style) paint(color, text string) string {
	if !s.Color || color == plain || text == "" {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}

// A page collects lines. Its methods take text that is already escaped.
type page struct {
	Style
	strings.Builder
}

func (s Style) page() *page { return &page{Style: s} }

func (p *page) line(text string) { p.WriteString(strings.TrimRight(text, " ") + "\n") }

// hang writes text after lead and wraps it to stay right of lead. Left to wrap
// by itself, a terminal would let padded text start a line of its own.
func (p *page) hang(lead, color, text string) { p.hangBy(0, lead, color, text) }

// hangBy is hang with the later lines further in, for text in a column where
// they could otherwise be taken for the next entry.
func (p *page) hangBy(inset int, lead, color, text string) {
	indent := ansi.StringWidth(lead)
	if p.Width == 0 || indent+ansi.StringWidth(text) <= p.Width {
		p.line(lead + p.paint(color, text))
		return
	}
	if p.Width-indent < 24 && indent > 8 {
		if strings.TrimSpace(lead) != "" {
			p.line(lead)
		}
		lead, indent = "        ", 8
	}
	for _, part := range wrap(text, max(p.Width-indent-inset, 8)) {
		p.line(lead + p.paint(color, part))
		lead = strings.Repeat(" ", indent+inset)
	}
}

// wrap breaks text at spaces, and inside a word only if it is wider than a line.
// It keeps hyphenated words whole, as they are often ids and addresses.
func wrap(text string, width int) []string {
	var lines []string
	line, used := "", 0
	for word := range strings.SplitAfterSeq(text, " ") {
		size := ansi.StringWidth(strings.TrimSuffix(word, " "))
		if used > 0 && used+size > width {
			lines, line, used = append(lines, strings.TrimSuffix(line, " ")), "", 0
		}
		if size > width {
			pieces := strings.Split(ansi.Hardwrap(word, width, true), "\n")
			lines, word = append(lines, pieces[:len(pieces)-1]...), pieces[len(pieces)-1]
		}
		line, used = line+word, used+ansi.StringWidth(word)
	}
	return append(lines, line)
}

func (p *page) heading(text string) {
	p.line("")
	p.line(p.paint(bold, text))
}

// grid lays rows out in columns, with no border.
func grid(rows [][]string, style table.StyleFunc) string {
	return table.New().Rows(rows...).StyleFunc(style).
		BorderTop(false).BorderBottom(false).BorderLeft(false).BorderRight(false).BorderColumn(false).String()
}

// table writes rows in columns under a faint first row. The last column is cut
// to the width.
func (p *page) table(indent string, rows [][]string) {
	const gap, leastOfLast = 2, 16
	cell := lipgloss.NewStyle().PaddingRight(gap).TabWidth(lipgloss.NoTabConversion)
	text := grid(rows, func(_, _ int) lipgloss.Style { return cell })
	last := 0
	for _, row := range rows {
		last = max(last, ansi.StringWidth(row[len(row)-1]))
	}
	if p.Width > 0 && len(indent)+lipgloss.Width(text)-gap-max(last-leastOfLast, 0) > p.Width {
		p.stack(indent, rows)
		return
	}
	color := faint
	for line := range strings.Lines(text) {
		if line = indent + strings.TrimRight(line, " \n"); p.Width > 0 {
			line = ansi.Truncate(line, p.Width, "…")
		}
		p.line(p.paint(color, line))
		color = plain
	}
}

// stack writes a table that is too wide for the window, with each row's cells
// under its first and named by their headings.
func (p *page) stack(indent string, rows [][]string) {
	for _, row := range rows[1:] {
		p.hang(indent, bold, row[0])
		for i, cell := range row[1:] {
			if i == len(row)-2 {
				cell = ansi.Truncate(cell, 2*p.Width, "…")
			}
			if cell != "" {
				p.hangBy(2, indent+"  ", plain, p.paint(faint, strings.ToLower(rows[0][i+1]))+" "+cell)
			}
		}
	}
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// Count returns n with its noun, as in "1 step" and "2 steps".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Number returns n with commas between its thousands.
func Number(n int) string { return humanize.Comma(int64(n)) }

// Dollars returns an amount, with four decimals if it is under a dollar.
func Dollars(usd float64) string {
	if usd > 0 && usd < 1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

// Note returns a remark of planward's own.
func (s Style) Note(text string) string {
	p := s.page()
	p.hang("", faint, Text(text))
	return p.String()
}

func (s Style) Title(title, about string) string {
	p := s.page()
	p.hang(p.paint(bold, Text(title))+"  ", plain, Text(about))
	return p.String()
}

// Problem returns an error message. Its later lines are indented, as they may
// quote a tool or a model.
func (s Style) Problem(message string) string {
	return s.paint(danger, "error:") + " " + strings.ReplaceAll(Lines(strings.TrimSpace(message)), "\n", "\n  ") + "\n"
}

// A Hint is a command that the user may want next. Command is already quoted.
type Hint struct{ Purpose, Command string }

// Hints lists commands, unwrapped so that each can be copied.
func (s Style) Hints(title string, hints ...Hint) string {
	p := s.page()
	p.heading(title)
	width := 0
	for _, h := range hints {
		width = max(width, len(h.Purpose))
	}
	for _, h := range hints {
		if p.Width > 0 && p.Width < 2*width+20 {
			p.line("  " + p.paint(faint, h.Purpose))
			p.line("    " + p.paint(cyan, h.Command))
			continue
		}
		p.line("  " + p.paint(faint, pad(h.Purpose, width+2)) + p.paint(cyan, h.Command))
	}
	return p.String()
}

func (s Style) Section(title string, items []string) string {
	p := s.page()
	p.list(title, plain, items)
	return p.String()
}

func (p *page) list(title, color string, items []string) {
	if len(items) == 0 {
		return
	}
	p.heading(title)
	for _, item := range items {
		p.hang("  - ", color, Text(item))
	}
}

// Prompt returns a question with the keys that answer it. Each choice is a word
// whose first letter is its key.
func (s Style) Prompt(question string, choices ...string) string {
	// The last line keeps room for the mark and a one-letter answer.
	const tail = len(" > a ")
	var above string
	line := s.paint(bold, Text(question))
	for _, choice := range choices {
		key := "[" + s.paint(cyan, choice[:1]) + "]" + choice[1:]
		if s.Width > 0 && ansi.StringWidth(line+"  "+key)+tail > s.Width {
			above, line = above+line+"\n", ""
		}
		line += "  " + key
	}
	return above + line + " " + s.paint(cyan, "›") + " "
}
