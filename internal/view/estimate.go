package view

import "fmt"

func (p *page) estimate(v Proposal) {
	e, used, limits := v.Version.Estimate, v.Status.Usage, v.Status.Limits
	showUsed := v.Gate != nil
	const tableWidth = 53
	narrow := p.Width > 0 && p.Width < tableWidth
	row := func(color, name, spent, expected, most, limit string) {
		if narrow {
			text := name + ": " + expected + " expected, at most " + most + ", limit " + limit
			if showUsed {
				text += ", " + spent + " used"
			}
			if name != "" {
				p.hangBy(2, "  ", color, text)
			}
			return
		}
		text := "  " + pad(name, 12)
		if showUsed {
			text += fmt.Sprintf("%9s", spent)
		}
		p.line(p.paint(color, text+fmt.Sprintf("%10s%10s%10s", expected, most, limit)))
	}
	counts := func(name string, spent, expected, most, limit int) {
		color := plain
		if showUsed && spent+most > limit {
			color = yellow
		}
		row(color, name, Number(spent), Number(expected), Number(most), Number(limit))
	}
	p.line("")
	p.line(p.paint(bold, "Estimate") + "  " + p.writeCount(e.Writes))
	row(faint, "", "used", "expected", "at most", "limit")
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
}

func (s Style) writeCount(n int) string {
	if n == 0 {
		return "no writes"
	}
	return s.paint(alert, "at most "+Count(n, "write"))
}
