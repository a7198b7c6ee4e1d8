package evaluate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/eval"
	"github.com/planward/planward/internal/eval/grades"
	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/view"
)

// shownMisses is how many of a case's misses the text lists. The JSON has all.
const shownMisses = 4

type caseCounter struct{ done, total int }

// showProgress writes a line for each case that ends and, on a terminal, one for
// the case in hand.
func (o *evalOptions) showProgress(e *eval.Evaluation) *caseCounter {
	p := &caseCounter{total: len(e.Routes) * len(e.Suite.Cases)}
	label := func(name, route string) string {
		if name = clip.To(name, 60); len(e.Routes) > 1 {
			return name + " on " + route
		}
		return name
	}
	e.Started = func(name, route string) {
		if o.Console.Animated() {
			o.Console.Draw(func(s view.Style, _ int) []string {
				return strings.Split(strings.TrimSuffix(s.Note("Running "+label(name, route)), "\n"), "\n")
			})
		}
	}
	e.Finished = func(r tally.Result, resumed bool) {
		verdict, took := "FAIL", elapsedText(r.Seconds)
		if r.Passed {
			verdict = "pass"
		}
		if resumed {
			took = "kept from before"
		}
		p.done++
		o.Console.Settle()
		o.Console.Print(fmt.Sprintf("[%d/%d] %s  %s (%s)\n", p.done, p.total, verdict, view.Text(label(r.Case, r.Route)), took))
	}
	return p
}

func elapsedText(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
}

func rateText(k, n int, interval [2]float64) string {
	return fmt.Sprintf("%d/%d %.0f%% (%.0f-%.0f%%)", k, n, 100*float64(k)/float64(n), 100*interval[0], 100*interval[1])
}

func reportText(style view.Style, r *tally.Report) string {
	var out strings.Builder
	for _, result := range r.Results {
		if result.Passed {
			continue
		}
		fmt.Fprintf(&out, "FAIL %s\n", view.Text(result.Case+" on "+result.Route))
		for _, miss := range result.Misses[:min(len(result.Misses), shownMisses)] {
			fmt.Fprintf(&out, "  %s: %s\n", miss.Check, view.Text(miss.Detail))
		}
		if more := len(result.Misses) - shownMisses; more > 0 {
			fmt.Fprintf(&out, "  and %d more, which --json lists\n", more)
		}
	}
	for _, route := range r.Routes {
		if out.Len() > 0 {
			out.WriteString("\n")
		}
		writeRoute(&out, style, route)
	}
	if i := slices.IndexFunc(r.Results, func(r tally.Result) bool { return r.Rubric != nil }); i >= 0 {
		fmt.Fprintf(&out, "\nModel-graded: the rubric of %s, by %s.\n", view.Count(r.ModelGraded, "case"), view.Text(r.Results[i].Rubric.GradedBy))
	}
	if r.Lessons > 0 {
		fmt.Fprintf(&out, "\nThe planner could draw on %s.\n", view.Count(r.Lessons, "lesson"))
	}
	if change := r.Baseline; change != nil {
		fmt.Fprintf(&out, "\nAgainst the baseline: %s and %d fixed, of %d compared.\n", view.Count(len(change.Regressions), "regression"), len(change.Fixed), change.Compared)
		for _, ref := range change.Regressions {
			fmt.Fprintf(&out, "  regressed: %s\n", view.Text(ref.Case+" on "+ref.Route))
		}
		for _, ref := range change.New {
			fmt.Fprintf(&out, "  not compared, as the baseline has no case of this name: %s\n", view.Text(ref.Case+" on "+ref.Route))
		}
	}
	return out.String()
}

func writeRoute(out *strings.Builder, style view.Style, route tally.Route) {
	fmt.Fprintf(out, "%s\n", view.Text(route.Name+" ("+strings.Join(route.Models, ", ")+")"))
	rows := [][]string{{"CLASS", "PASSED (95% INTERVAL)", "LINT, FIRST TRY", "REPLANS", "MODEL CALLS", "TOOL CALLS", "TOKENS", "COST", "TIME"}}
	row := func(class string, f tally.Figures) {
		cost := "unpriced"
		if route.Priced {
			cost = fmt.Sprintf("$%.4f", f.CostUSD)
		}
		rows = append(rows, []string{
			view.Text(class), rateText(f.Passed, f.Cases, f.Interval), fmt.Sprintf("%d/%d", f.LintFirstTry, f.Cases),
			fmt.Sprint(f.Replans), fmt.Sprint(f.ModelCalls), fmt.Sprint(f.ToolCalls), fmt.Sprint(f.Tokens), cost, elapsedText(f.Seconds),
		})
	}
	if len(route.Classes) > 1 || route.Classes[0].Name != "" {
		for _, class := range route.Classes {
			row(cmp.Or(class.Name, "(none)"), class.Figures)
		}
	}
	row("all", route.Figures)
	out.WriteString(style.Table("  ", rows))
	if route.ExpectsWrite > 0 {
		fmt.Fprintf(out, "  Ended completed with an expected write not made: %d/%d\n", route.FalselyCompleted, route.ExpectsWrite)
	}
	fmt.Fprintf(out, "  Lint, within two repairs: %s\n", rateText(route.LintPassed, route.Cases, tally.Wilson(route.LintPassed, route.Cases)))
	fmt.Fprintf(out, "  Cases passed with no repair: %s\n", rateText(route.PassedUnrepaired, route.Cases, tally.Wilson(route.PassedUnrepaired, route.Cases)))
	if m := route.Match; m.Tools.Of > 0 {
		fmt.Fprintf(out, "  Right, against reference plans: %d/%d tools, %d/%d arguments, %d/%d edges\n",
			m.Tools.Right, m.Tools.Of, m.Arguments.Right, m.Arguments.Of, m.Edges.Right, m.Edges.Of)
	}
}

func agreementText(all []grades.Agreement) string {
	var out strings.Builder
	for _, a := range all {
		fmt.Fprintf(&out, "%ss: people graded %d of %d, and accepted %s.\n", a.Kind, a.Graded, a.Rows, rateText(a.Accepted, a.Graded, tally.Wilson(a.Accepted, a.Graded)))
		if a.Compared == 0 {
			out.WriteString("  None of those is model-graded, so there is no agreement to measure.\n")
			continue
		}
		kappa := "undefined, as all the grades are the same"
		if a.Kappa != nil {
			kappa = fmt.Sprintf("%.2f", *a.Kappa)
		}
		fmt.Fprintf(&out, "  Agreement with the model: %s. Cohen's kappa: %s.\n", rateText(a.Agreed, a.Compared, a.Interval), kappa)
	}
	return out.String()
}
