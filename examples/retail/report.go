package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/planward/planward/internal/eval/tally"
	"github.com/planward/planward/internal/text/visible"
	"github.com/planward/planward/plan"
)

// A verdict is a graded task. It passed if there are no differences.
type verdict struct {
	task          task
	run           status
	differences   []string
	needsNoChange bool
}

func (v verdict) passed() bool { return len(v.differences) == 0 }

// A report prints each verdict as it comes, and then the sums. Tasks may add to it at the same time.
type report struct {
	out              io.Writer
	models, unpriced []string

	mu       sync.Mutex
	verdicts []verdict
}

const row = "%-6s %-7s %-17s %11v %9v %9s%s"

// line keeps the data's and the model's text from acting on a terminal.
func (r *report) line(format string, args ...any) {
	fmt.Fprintln(r.out, visible.Text(fmt.Sprintf(format, args...)))
}

func (r *report) begin(tasks int) {
	r.line("Tasks: %d. Model: %s.", tasks, strings.Join(r.models, ", "))
	r.line("")
	r.line(row, "Task", "Verdict", "Run", "Model calls", "Tokens", "Cost", "")
}

func (r *report) add(v verdict) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.verdicts = append(r.verdicts, v)
	word, mark := "fail", ""
	if v.passed() {
		word = "pass"
	}
	if !v.task.checked {
		mark = "  not checked"
	}
	r.line(row, v.task.ID, word, v.run.Status, v.run.Usage.ModelCalls, v.run.Usage.Tokens, r.cost(v.run.Usage), mark)
	for _, difference := range v.differences {
		r.line("       %s", difference)
	}
}

func (r *report) cost(u plan.Usage) string {
	if len(r.unpriced) > 0 && u.CostUSD == 0 {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", u.CostUSD)
}

func (r *report) end() {
	r.line("")
	r.line("Passed %s.", rate(r.verdicts))
	checked := where(r.verdicts, func(v verdict) bool { return v.task.checked })
	if others := len(r.verdicts) - len(checked); others > 0 {
		r.line("Not checked to be winnable from the goal: %d.", others)
		if len(checked) > 0 {
			r.line("Of the checked tasks, passed %s.", rate(checked))
		}
	}
	r.line("Changing nothing would pass %d.", len(where(r.verdicts, func(v verdict) bool { return v.needsNoChange })))
	r.usage()
}

// endEarly gives no pass rate, since the tasks that were graded are not those that were asked for.
func (r *report) endEarly(all []task) {
	var left []string
	for _, t := range all {
		if !slices.ContainsFunc(r.verdicts, func(v verdict) bool { return v.task.ID == t.ID }) {
			left = append(left, t.ID)
		}
	}
	r.line("")
	r.line("Stopped with %d of %d graded, so there is no pass rate. To run the others, use --task %s", len(r.verdicts), len(all), strings.Join(left, ","))
	if len(r.verdicts) > 0 {
		r.usage()
	}
}

func (r *report) usage() {
	var sum plan.Usage
	for _, v := range r.verdicts {
		sum = sum.Plus(v.run.Usage)
	}
	r.line("Model calls: %d. Tokens: %d. Cost: %s.", sum.ModelCalls, sum.Tokens, r.cost(sum))
	if len(r.unpriced) > 0 {
		r.line("No price is known for %s: set price in the config.", strings.Join(r.unpriced, ", "))
	}
}

func rate(verdicts []verdict) string {
	passed, all := len(where(verdicts, verdict.passed)), len(verdicts)
	interval := tally.Wilson(passed, all)
	return fmt.Sprintf("%d of %d: %.0f%% (95%% interval %.0f%% to %.0f%%)", passed, all, 100*float64(passed)/float64(all), 100*interval[0], 100*interval[1])
}

func where(verdicts []verdict, keep func(verdict) bool) []verdict {
	return slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return !keep(v) })
}
