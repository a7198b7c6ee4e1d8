package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/observe/stats"
)

// Stats shows each figure of the runs in a place beside the counts behind it.
func (s Style) Stats(place string, summary *stats.Summary) string {
	value := func(r stats.Ratio, format string, scale float64) string {
		if r.Value == nil {
			return "no data"
		}
		return fmt.Sprintf(format, *r.Value*scale)
	}
	quotient := func(name string, r stats.Ratio, above, below string) []string {
		return []string{name, value(r, "%.2f", 1), above + " / " + Count(r.Denominator, below)}
	}
	rate := func(name string, r stats.Ratio, noun, more string) []string {
		return []string{name, value(r, "%.1f%%", 100), Number(r.Numerator) + " of " + Count(r.Denominator, noun) + more}
	}
	var limits []string
	for _, limit := range slices.Sorted(maps.Keys(summary.Exhausted)) {
		limits = append(limits, Text(limit)+" "+Number(summary.Exhausted[limit]))
	}
	byLimit := ""
	if len(limits) > 0 {
		byLimit = " (" + strings.Join(limits, ", ") + ")"
	}
	searches := Number(summary.SearchesPerFinding.Numerator) + " searches"
	if summary.SearchesPerFinding.Numerator == 1 {
		searches = "1 search"
	}
	p := s.page()
	p.line(Count(summary.Runs, "run") + " ended since " + moment(summary.Since) + " in " + Text(place))
	p.line("")
	p.table("", [][]string{
		{"FIGURE", "VALUE", "FROM"},
		quotient("Replans per run", summary.ReplansPerRun, Count(summary.ReplansPerRun.Numerator, "replan"), "run"),
		rate("Budget-exhaustion rate", summary.BudgetExhaustion, "run", byLimit),
		quotient("Searches per finding", summary.SearchesPerFinding, searches, "finding"),
		rate("Citation pass rate", summary.CitationPass, "sentence", ""),
	})
	return p.String()
}
