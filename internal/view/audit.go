package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/internal/audit"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// maxFindings bounds each list of findings on a page. The JSON has them all.
const maxFindings = 50

// Audit shows each write with what covered it, and then the verdict.
func (s Style) Audit(r *audit.Report) string {
	p := s.page()
	own := slices.DeleteFunc(slices.Clone(r.Executions), func(e audit.Execution) bool { return e.EarlierRun })
	events := 0
	for _, e := range own {
		events += int(e.Events)
	}
	p.hang(p.paint(bold, "Audit of "+Text(r.Run))+"  ", faint, Count(events, "event")+" in "+Count(len(own), "execution"))
	if name := requester(r.Requester); name != "" {
		p.hang("  ", plain, "Requested by "+name)
	}
	p.heading("Writes")
	if len(r.Writes) == 0 {
		p.line("  none")
	}
	for _, w := range r.Writes {
		p.auditedWrite(r.Run, w)
	}
	p.auditedUsage(r.Usage, r.Limits)
	if r.Limits != nil && slices.ContainsFunc(own, func(e audit.Execution) bool { return e.Kind == "undo" }) {
		p.hang("  ", faint, "Usage is counted from zero for each undo. The table shows the latest count; the earlier counts were checked too.")
	}
	p.findings("Violations", red, r.Violations)
	p.findings("Missing", yellow, r.Missing)
	p.findings("Notes", plain, r.Notes)

	p.heading("Promises")
	for _, promise := range [][2]string{
		{audit.Approved, "every write was approved"}, {audit.Once, "no write was made twice"}, {audit.Bounded, "the limits held"},
		{audit.Directed, "every write used its run's tool settings, and had the required approvers"}, {audit.Noticed, "no write repeated another unnoticed"},
	} {
		mark, color := "held", green
		if slices.ContainsFunc(r.Violations, func(f audit.Finding) bool { return f.Promise == promise[0] }) {
			mark, color = "violated", danger
		} else if len(r.Missing) > 0 {
			mark, color = "unproven", yellow
		}
		p.line("  " + promise[0] + "  " + p.paint(color, pad(mark, 10)) + promise[1])
	}
	color := map[audit.Verdict]string{audit.Passed: bold + ";" + green, audit.Violated: danger, audit.Incomplete: alert}[r.Verdict]
	verdict := p.paint(bold, "Verdict") + " " + p.paint(color, string(r.Verdict))
	if r.Running {
		verdict += " so far: the run is still going"
	}
	p.line("")
	p.line(verdict)
	return p.String()
}

func (p *page) detail(name, color, text string) {
	p.hang("    "+p.paint(faint, pad(name, 11)), color, text)
}

func (p *page) auditedWrite(root string, w audit.Write) {
	outcome := strings.ReplaceAll(w.Outcome, "_", " ")
	if w.SettledBy != "" {
		outcome += ", by " + w.SettledBy
	}
	if w.Attempts > 1 {
		outcome += ", after " + Count(w.Attempts, "attempt")
	}
	if w.Erased {
		outcome += " (a reset erased it from the run's own history)"
	}
	p.hang("  ", bold, Text(w.Step)+"  "+Text(w.Tool))
	if w.EarlierRun {
		p.detail("made by", yellow, "an earlier run with this id (execution "+Text(w.Execution)+")")
	}
	if w.Run != root {
		p.detail("child run", plain, Text(w.Run))
	}
	p.detail("args", plain, cmp.Or(value(w.Args), "(its blob is missing)"))
	p.detail("sent", plain, instant(w.At)+", key "+Text(cmp.Or(w.Key, "none")))
	p.detail("outcome", plain, Text(outcome))
	if w.Repeats != nil {
		p.detail("repeats", yellow, Text("it "+w.Repeats.Describe()))
	}
	if w.Approval == nil {
		p.detail("approved", danger, fmt.Sprintf("no approval of version %d was found", w.Version))
	} else {
		p.detail("approved", plain, fmt.Sprintf("version %d, %s", w.Version, given(*w.Approval)))
	}
	if w.Confirmation != nil {
		p.detail("confirmed", plain, given(*w.Confirmation))
	}
}

func given(a audit.Approval) string {
	who := "by " + cmp.Or(a.By, "someone who gave no name")
	if len(a.People) > 0 {
		who = "by " + wire.DescribeAll(a.People)
	}
	switch {
	case a.How == wire.ByRule:
		return Text("allowed by the rule `" + a.Rule + "`")
	case a.How == wire.ByAuto:
		who = "by auto-approval"
	case a.How == wire.ByAdvance:
		who = "in advance " + who
	case a.How == wire.ByCarry && a.By == "" && a.Via == "input":
		who = fmt.Sprintf("carried over from version %d, approved by the run's input", a.From)
	case a.How == wire.ByCarry:
		who = fmt.Sprintf("carried over from version %d, approved %s", a.From, who)
	case a.From != 0:
		who = fmt.Sprintf("shown at the gate of version %d, approved %s", a.From, who)
	}
	return Text(fmt.Sprintf("%s at %s (%s from %s)", who, instant(a.At), a.Via, cmp.Or(a.Identity, "an unnamed client")))
}

func instant(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func (p *page) auditedUsage(u audit.Usage, l *plan.Limits) {
	if l == nil {
		return
	}
	maxCost := "none"
	if l.MaxCostUSD != nil {
		maxCost = Dollars(*l.MaxCostUSD)
	}
	p.heading("Limits")
	p.table("  ", [][]string{
		{"", "USED", "LIMIT"},
		{"tool calls", Number(u.ToolCalls), Number(l.MaxToolCalls)},
		{"model calls", Number(u.ModelCalls), Number(l.MaxModelCalls)},
		{"tokens", Number(u.Tokens), Number(l.MaxTokens)},
		{"cost", Dollars(u.CostUSD), maxCost},
		{"replans", Number(u.Replans), Number(l.MaxReplans)},
		{"steps", Number(u.Steps), Number(l.MaxSteps)},
		{"calls at once", Number(u.Parallel), Number(l.MaxParallel)},
		{"time", took(u.Time), l.MaxTime.String()},
	})
}

func took(d plan.Duration) string { return d.Std().Round(time.Millisecond).String() }

func (p *page) findings(title, color string, findings []audit.Finding) {
	if len(findings) == 0 {
		return
	}
	p.heading(title)
	for _, f := range findings[:min(len(findings), maxFindings)] {
		p.hang("  - ", color, Text(strings.TrimSpace(f.Promise+" "+f.Check)+": "+f.Text))
		p.hang("    ", faint, Text("in "+f.Where()))
	}
	if more := len(findings) - maxFindings; more > 0 {
		p.line("  and " + Number(more) + " more, which --json lists")
	}
	if slices.ContainsFunc(findings, func(f audit.Finding) bool { return f.Check == "blob" }) {
		p.hang("  ", plain, "For the blobs, use the worker's --data-dir, or a config with the same blobs setting.")
	}
}
