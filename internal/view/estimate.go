package view

import (
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
)

func (p *page) estimate(v Proposal) {
	e, used, limits := v.Version.Estimate, v.Status.Usage, v.Status.Limits
	showUsed := v.Gate != nil
	const tableWidth = 53
	narrow := p.Width > 0 && p.Width < tableWidth
	// The headings are padded to give each column its least width.
	rows, colors := [][]string{{pad("", 12), "     used", "  expected", "   at most", "     limit"}}, []string{faint}
	row := func(color, name, spent, expected, most, limit string) {
		if !narrow {
			rows, colors = append(rows, []string{name, spent, expected, most, limit}), append(colors, color)
			return
		}
		text := name + ": " + expected + " expected, at most " + most + ", limit " + limit
		if showUsed {
			text += ", " + spent + " used"
		}
		p.hangBy(2, "  ", color, text)
	}
	counts := func(name string, spent, expected, most, limit int) {
		color := plain
		if showUsed && spent+most > limit {
			color = yellow
		}
		row(color, name, Number(spent), Number(expected), Number(most), Number(limit))
	}
	p.line("")
	if v.Gate != nil && v.Gate.CallsOnly {
		// The change set has the true count of the writes.
		p.hang(p.paint(bold, "Estimate")+"  ", faint, "from the plan alone, before its reads ran")
	} else {
		p.line(p.paint(bold, "Estimate") + "  " + p.writeCount(e.Writes))
	}
	counts("tool calls", used.ToolCalls, e.Expected.ToolCalls, e.Greatest.ToolCalls, limits.MaxToolCalls)
	counts("model calls", used.ModelCalls, e.Expected.ModelCalls, e.Greatest.ModelCalls, limits.MaxModelCalls)
	counts("tokens", used.Tokens, e.Expected.Tokens, e.Greatest.Tokens, limits.MaxTokens)
	limit := "none"
	if limits.MaxCostUSD != nil {
		limit = Dollars(*limits.MaxCostUSD)
	}
	if e.Priced || e.Greatest.ModelCalls+used.ModelCalls == 0 {
		row(plain, "cost", Dollars(used.CostUSD), Dollars(e.Expected.CostUSD), Dollars(e.Greatest.CostUSD), limit)
	} else if narrow {
		p.hangBy(2, "  ", plain, "cost: no price known, limit "+limit)
	} else {
		row(plain, "cost", "-", "unpriced", "unpriced", limit)
	}
	if narrow {
		return
	}
	if !showUsed {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	figures := grid(rows, func(_, column int) lipgloss.Style {
		if column == 0 {
			return lipgloss.NewStyle()
		}
		return lipgloss.NewStyle().Align(lipgloss.Right)
	})
	for i, line := range strings.Split(figures, "\n") {
		p.line(p.paint(colors[i], "  "+line))
	}
}

func (s Style) writeCount(n int) string {
	if n == 0 {
		return "no writes"
	}
	return s.paint(alert, "at most "+Count(n, "write"))
}
