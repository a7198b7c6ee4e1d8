package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

// A meter sets what is spent, and what a version may spend, against one limit.
type meter struct {
	Name, Used, Limit string
	// Expected and Most are for the version's steps. They are empty if it has no estimate of this.
	Expected, Most string
	// Bars are the percentages of the limit that Most, Expected and Used reach. With no limit there are none.
	Bars []string
}

func meters(v subject) []meter {
	used, limits, e := v.Status.Usage, v.Status.Limits, v.Version.Estimate
	measure := func(name string, show func(float64) string, limit float64, of func(plan.Usage) float64) meter {
		m := meter{Name: name, Used: show(of(used)), Limit: show(limit), Expected: show(of(e.Expected)), Most: show(of(e.Greatest))}
		if v.Gate == nil {
			// Once a version runs, what is spent includes some of its estimate.
			m.Bars = percentages(limit, 0, 0, of(used))
		} else {
			m.Bars = percentages(limit, of(used)+of(e.Greatest), of(used)+of(e.Expected), of(used))
		}
		return m
	}
	whole := func(n float64) string { return view.Number(int(n)) }
	list := []meter{measure("Tool calls", whole, float64(limits.MaxToolCalls), func(u plan.Usage) float64 { return float64(u.ToolCalls) })}
	if v.Status.Model != "" {
		cost := measure("Model cost", view.Dollars, 0, func(u plan.Usage) float64 { return u.CostUSD })
		switch cost.Limit = ""; {
		case limits.MaxCostUSD != nil:
			cost = measure(cost.Name, view.Dollars, *limits.MaxCostUSD, func(u plan.Usage) float64 { return u.CostUSD })
		case !e.Priced:
			cost = meter{Name: cost.Name, Used: "no price known"}
		}
		list = append(list,
			measure("Model calls", whole, float64(limits.MaxModelCalls), func(u plan.Usage) float64 { return float64(u.ModelCalls) }),
			measure("Tokens", whole, float64(limits.MaxTokens), func(u plan.Usage) float64 { return float64(u.Tokens) }),
			cost,
			meter{Name: "Replans", Used: view.Number(v.Status.Replans), Limit: view.Number(limits.MaxReplans)})
	}
	return append(list, meter{Name: "Call time", Used: v.Status.TimeUsed.Std().Round(100 * time.Millisecond).String(), Limit: duration(limits.MaxTime)})
}

func percentages(limit float64, amounts ...float64) (bars []string) {
	for _, amount := range amounts {
		if limit > 0 {
			bars = append(bars, fmt.Sprintf("%.1f%%", min(100, 100*amount/limit)))
		}
	}
	return bars
}

// duration writes 30m for 30m0s.
func duration(d plan.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
