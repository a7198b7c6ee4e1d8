// Package report holds a benchmark's measurements, judges them against their
// targets, and prints them.
package report

import (
	"fmt"
	"strings"
)

// A Report is one run of the benchmarks.
type Report struct {
	Format int `json:"format"`
	// Scale is "full" or "quick". Only the first has the sizes that the targets name.
	Scale   string `json:"scale"`
	Machine []Fact `json:"machine"`
	Rows    []*Row `json:"rows"`
}

// A Fact is a part of the hardware, or a version.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Row is one benchmark.
type Row struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Skipped and Failed give the reason.
	Skipped string   `json:"skipped,omitempty"`
	Failed  string   `json:"failed,omitempty"`
	Seconds float64  `json:"seconds"`
	Checks  []Check  `json:"checks"`
	Tables  []*Table `json:"tables,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// A Target is a bound on a median. The zero Target bounds nothing.
type Target struct {
	Is    string  `json:"is"`
	Limit float64 `json:"limit"`
}

const atMost, under, atLeast = "at most", "under", "at least"

func AtMost(limit float64) Target { return Target{atMost, limit} }

func Under(limit float64) Target { return Target{under, limit} }

func AtLeast(limit float64) Target { return Target{atLeast, limit} }

// The verdicts on a check.
const (
	Met      = "met"
	Missed   = "missed"
	NoTarget = "no target"
	// NotMeasured is the verdict where a side could not be run.
	NotMeasured = "not measured"
)

func (t Target) judge(s Sample) string {
	switch {
	case len(s) == 0:
		return NotMeasured
	case t.Is == "":
		return NoTarget
	}
	if v := s.Median(); t.Is == atMost && v <= t.Limit || t.Is == under && v < t.Limit || t.Is == atLeast && v >= t.Limit {
		return Met
	}
	return Missed
}

// A Check is a figure beside its target.
type Check struct {
	What    string `json:"what"`
	Sample  Sample `json:"sample"`
	Target  Target `json:"target,omitzero"`
	Verdict string `json:"verdict"`
}

// Check adds a figure, and judges its median.
func (r *Row) Check(what string, target Target, sample ...float64) {
	r.Checks = append(r.Checks, Check{what, sample, target, target.judge(sample)})
}

func (r *Row) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// A Table holds the figures behind the checks. A cell is a string, an int, a
// float64 or a Sample.
type Table struct {
	Head  []string `json:"head"`
	Lines [][]any  `json:"lines"`
}

func (r *Row) Table(head ...string) *Table {
	t := &Table{Head: head}
	r.Tables = append(r.Tables, t)
	return t
}

func (t *Table) Add(cells ...any) { t.Lines = append(t.Lines, cells) }

func (t *Table) Markdown() string {
	var out strings.Builder
	fmt.Fprintf(&out, "| %s |\n|%s\n", strings.Join(t.Head, " | "), strings.Repeat("---|", len(t.Head)))
	for _, line := range t.Lines {
		for _, value := range line {
			out.WriteString("| " + cell(value) + " ")
		}
		out.WriteString("|\n")
	}
	return out.String()
}

func cell(value any) string {
	switch v := value.(type) {
	case float64:
		return Number(v)
	case Sample:
		if len(v) == 0 {
			return ""
		}
	}
	return strings.ReplaceAll(strings.Join(strings.Fields(fmt.Sprint(value)), " "), "|", `\|`)
}

// Verdicts returns one table of the rows' checks.
func Verdicts(rows ...*Row) *Table {
	t := &Table{Head: []string{"Benchmark", "Figure", "Measured", "Target", "Verdict"}}
	for _, r := range rows {
		for _, c := range r.Checks {
			target, verdict := "", c.Verdict
			if c.Target.Is != "" {
				target = fmt.Sprintf("%s %.3g", c.Target.Is, c.Target.Limit)
			}
			if verdict == Missed {
				verdict = "**" + verdict + "**"
			}
			t.Add(r.Name, c.What, c.Sample, target, verdict)
		}
		if r.Skipped != "" {
			t.Add(r.Name, r.Skipped, "", "", "skipped")
		}
		if r.Failed != "" {
			first, _, _ := strings.Cut(r.Failed, "\n")
			t.Add(r.Name, first, "", "", "**failed**")
		}
	}
	return t
}

func (r *Row) Markdown() string {
	parts := []string{fmt.Sprintf("## %s: %s\n", r.Name, r.Title), Verdicts(r).Markdown()}
	for _, t := range r.Tables {
		parts = append(parts, t.Markdown())
	}
	for _, note := range r.Notes {
		parts = append(parts, note+"\n")
	}
	return strings.Join(parts, "\n")
}
