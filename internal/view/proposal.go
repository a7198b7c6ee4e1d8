package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// A Proposal is one version of a plan with all that an approver must know.
type Proposal struct {
	// Version has its Plan loaded, with every argument written out.
	Version workflows.Version
	// Editable is the same plan as the run stores it. With every argument written out, a large undo would be too
	// large to send back.
	Editable *plan.Plan
	// Base is the plan of Version.Base, if there is one.
	Base *plan.Plan
	// Edited is the plan that a person changed to make this one, if that is not Base.
	Edited *plan.Plan
	// Status gives the limits, and the outcome of the steps that had run.
	Status workflows.Status
	// Gate is set if the version is waiting.
	Gate *workflows.Gate
	// Changes is the whole change set of Gate.
	Changes *changeset.Set
	// ListCommand lists every call of Changes, for a view that has no room for them all.
	ListCommand string
}

// FrozenSteps returns the ids of the steps that had run before a version was made.
func FrozenSteps(v workflows.Version) map[string]bool {
	ids := map[string]bool{}
	for _, step := range v.Plan.Steps[:min(v.Frozen, len(v.Plan.Steps))] {
		ids[step.ID] = true
	}
	return ids
}

// Changes lists how a version differs from an earlier plan.
func Changes(before *plan.Plan, v workflows.Version) []plan.Change {
	// The steps that ran go to the top of a revision, which changes nothing.
	ran := FrozenSteps(v)
	return slices.DeleteFunc(plan.Diff(before, v.Plan), func(c plan.Change) bool { return c.Op == "move" && ran[c.ID] })
}

// Proposal shows a version, and before it the change set if it waits at a gate. Nothing of a step still to come is cut.
func (s Style) Proposal(v Proposal) string {
	p := s.page()
	p.title(v)
	if v.Gate != nil {
		p.gateChanges(v)
	}
	// A plan that is back at a gate has been read already.
	withPlan := v.Gate == nil || v.Version.Again == 0
	if withPlan {
		p.plan(v)
	}
	if v.Gate == nil && v.Version.Approval == nil {
		p.WriteString(s.Policy(v.Version.Policy))
	}
	p.list("Gaps that this plan leaves", yellow, v.Version.Gaps)
	if v.Gate != nil && len(v.Gate.EarlierWrites) > 0 {
		p.heading("Writes already sent")
		if more := v.Gate.MoreEarlierWrites; more > 0 {
			p.hang("  ", faint, "… "+Count(more, "earlier write")+" left out; audit lists them all")
		}
		for _, w := range v.Gate.EarlierWrites {
			p.hang("  "+p.paint(bold, Text(w.Step))+"  "+p.paint(cyan, Text(w.Tool))+"  "+p.paint(alert, Text(w.State))+"  ", plain, value(w.Args))
		}
	}
	var warnings []string
	for _, w := range slices.Concat(v.Version.Warnings, v.Leftovers()) {
		warnings = append(warnings, w.String())
	}
	p.list("Warnings", yellow, warnings)
	if withPlan {
		p.estimate(v)
	}
	p.approvalState(v)
	return p.String()
}

func (p *page) plan(v Proposal) {
	p.files(v.Version.Plan.Files)
	if v.Gate != nil {
		p.heading("Steps")
	} else {
		p.line("")
	}
	p.steps(v)
	p.terms(v.Version.Plan)
	if v.Edited != nil {
		p.changes(fmt.Sprintf("The edit of version %d", v.Version.Number-1), Changes(v.Edited, v.Version))
	}
	if v.Base != nil {
		p.changes(fmt.Sprintf("Changes from version %d", v.Version.Base), Changes(v.Base, v.Version))
	}
	p.diff(v.Version.Diff)
}

// Headline summarizes a version without listing its steps.
func (s Style) Headline(v Proposal) string {
	p := s.page()
	p.title(v)
	p.line("  " + Count(len(v.Version.Plan.Steps), "step") + ", " + p.writeCount(v.Version.Estimate.Writes))
	p.approvalState(v)
	return p.String()
}

func (p *page) title(v Proposal) {
	name := "Plan"
	if v.Version.Number > 0 {
		name += fmt.Sprintf(", version %d", v.Version.Number)
	}
	p.line("")
	p.hang(p.paint(bold, name)+"  ", plain, Text(cmp.Or(v.Version.Plan.Goal, v.Status.Goal)))
	if v.Gate != nil && v.Gate.Run != "" {
		p.hang("  ", faint, "Of the child run "+Text(v.Gate.Run))
	}
	if v.Version.Again != 0 {
		p.hang("  ", plain, fmt.Sprintf("The plan is the same as in version %d, with calls that have not been approved yet.", v.Version.Again))
	} else if v.Version.Reason != "" {
		p.hang("  "+p.paint(faint, "From the "+author(v.Version)+": "), plain, explanation(v.Version.Reason))
	}
}

// author names where a version came from. A run records an undo's plan as a
// saved one, and only the reason that it gives tells them apart.
func author(v workflows.Version) string {
	if v.Author == "file" && strings.HasPrefix(v.Reason, "it reverses the writes") {
		return "undo"
	}
	return Text(v.Author)
}

func (p *page) steps(v Proposal) {
	ran := map[string]workflows.StepStatus{}
	for _, step := range v.Status.Steps {
		ran[step.ID] = step
	}
	steps := v.Version.Plan.Steps
	rows := outline(steps, v.Version.WriteTools)
	c := p.measure(rows)
	for i, step := range steps {
		row, now := rows[i], ran[step.ID]
		// At a gate before the first write, the reads above it have run too.
		if i < v.Version.Frozen || v.Gate != nil && now.Status == plan.Done {
			row.Status, row.Error, row.Result = now.Status, now.Error, now.Result
			p.step(row, c)
			if v.Gate != nil && len(now.Result) > 0 && now.Error == "" {
				p.field("result", faint, brief(now.Result))
			}
		} else {
			p.step(row, c)
			p.details(step, v.Version.WriteTools)
		}
	}
	if len(steps) == 0 {
		p.line(p.paint(faint, "  No steps."))
	}
}

const briefWidth = 240

// brief shortens a result, which is context and not part of what is approved.
func brief(result json.RawMessage) string { return ansi.Truncate(fields(result), briefWidth, "…") }

func outline(steps []plan.Step, writeTools []string) []workflows.StepStatus {
	rows := make([]workflows.StepStatus, len(steps))
	for i, step := range steps {
		rows[i] = workflows.StepStatus{ID: step.ID, Title: step.Title, Tool: step.Tool, Kind: step.Kind(), Status: plan.Pending}
		if Writes(step, writeTools) {
			rows[i].Effect = plan.Write
		}
	}
	return rows
}

// Writes reports whether a step, or one in its body, calls one of the write tools.
func Writes(step plan.Step, writeTools []string) bool {
	return slices.Contains(writeTools, step.Tool) ||
		slices.ContainsFunc(step.Steps, func(inner plan.Step) bool { return Writes(inner, writeTools) })
}

func (p *page) field(name, color, text string) {
	if text != "" {
		p.hangBy(2, "      "+p.paint(faint, pad(name, 9)), color, text)
	}
}

func (p *page) details(step plan.Step, writeTools []string) {
	if step.Repeat {
		p.field("repeat", danger, repeatWarning)
	}
	p.field("why", plain, Text(step.Why))
	if step.ForEach != "" {
		p.field("for_each", plain, Text(step.ForEach))
		if step.MaxItems > 0 {
			p.field("", plain, "at most "+Count(step.MaxItems, "item"))
		}
	}
	if step.When != "true" {
		p.field("when", plain, Text(step.When))
	}
	p.field("value", plain, Text(step.Value))
	p.field("gap", plain, Text(step.Gap))
	p.field("ends as", plain, Text(step.End))
	p.field("reason", plain, Text(step.Reason))
	p.arguments("args", step.Args, step.Verbatim...)
	p.field("needs", plain, Text(strings.Join(step.Needs, ", ")))
	p.field("require", plain, Text(step.Require))
	p.field("expect", plain, Text(step.Expect))
	if step.Poll != nil {
		p.field("poll", plain, fmt.Sprintf("every %s for %s", step.Poll.Every, step.Poll.For))
	}
	p.field("supports", plain, Text(strings.Join(step.Supports, ", ")))
	if step.Independent {
		p.field("order", plain, "independent: does not wait for the steps above it")
	}
	if len(step.Steps) == 0 {
		return
	}
	const gutter = "      │"
	body := Style{Color: p.Color}.page()
	if p.Width > 0 {
		body.Width = max(p.Width-7, 16)
	}
	rows := outline(step.Steps, writeTools)
	for i, inner := range step.Steps {
		body.step(rows[i], body.measure(rows))
		body.details(inner, writeTools)
	}
	for line := range strings.Lines(body.String()) {
		p.WriteString(p.paint(faint, gutter) + line)
	}
}

// arguments writes one line for each argument. Values stay JSON, so that "40"
// and 40 differ and a string cannot end early. The verbatim ones come last, and
// text of several lines in them is shown as lines.
func (p *page) arguments(label string, args json.RawMessage, verbatim ...string) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(args, &fields) != nil {
		p.field(label, plain, value(args))
		return
	}
	names := slices.Sorted(maps.Keys(fields))
	slices.SortStableFunc(names, func(a, b string) int { return slices.Index(verbatim, a) - slices.Index(verbatim, b) })
	for _, name := range names {
		key := fieldName(name)
		var text string
		if slices.Contains(verbatim, name) && json.Unmarshal(fields[name], &text) == nil && strings.Contains(text, "\n") {
			p.field(label, plain, key+":")
			for line := range strings.Lines(text) {
				p.source("               ", plain, line)
			}
		} else {
			p.field(label, plain, key+": "+value(fields[name]))
		}
		label = ""
	}
}

func (p *page) terms(pl *plan.Plan) {
	if pl.Open {
		p.hang("  ", faint, "… open: the planner adds steps when these are done")
	}
	if len(pl.Vars)+len(pl.Claims) > 0 || pl.Answer != "" {
		p.line("")
	}
	label := func(name string) string { return "  " + p.paint(faint, pad(name, 8)) }
	for _, name := range slices.Sorted(maps.Keys(pl.Vars)) {
		p.hang(label("var"), plain, Text(name)+" = "+cmp.Or(value(pl.Vars[name].Default), "(required)"))
	}
	for _, claim := range pl.Claims {
		p.hang(label("claim"), plain, Text(claim.ID+": "+claim.Text))
	}
	if pl.Answer != "" {
		p.hang(label("answer"), plain, Text(pl.Answer))
	}
}

func (p *page) changes(heading string, changes []plan.Change) {
	p.heading(heading)
	if len(changes) == 0 {
		p.line(p.paint(faint, "  None."))
	}
	signs := map[string][2]string{"add": {"+", green}, "remove": {"-", red}, "change": {"~", yellow}, "move": {"↕", yellow}}
	for _, change := range changes {
		name := strings.TrimSpace(change.Kind + " " + change.ID)
		if change.Tool != "" {
			name += " (" + change.Tool + ")"
		}
		if change.Op == "move" {
			name += " moved"
		}
		sign := signs[change.Op]
		p.hang("  "+p.paint(sign[1], sign[0])+" ", sign[1], Text(name))
		if change.Op != "change" {
			continue
		}
		for _, field := range change.Fields {
			if len(field.Old) > 0 {
				p.hang("      "+p.paint(red, "-")+" ", red, Text(field.Field)+": "+value(field.Old))
			}
			if len(field.New) > 0 {
				p.hang("      "+p.paint(green, "+")+" ", green, Text(field.Field)+": "+value(field.New))
			}
		}
	}
}

func (p *page) approvalState(v Proposal) {
	switch {
	case v.Gate != nil:
		p.line("")
		p.hang(p.paint(alert, fmt.Sprintf("Version %d needs approval:", v.Gate.Version))+" ", plain, Text(v.Gate.Why))
		p.coverage(v)
		p.WriteString(p.Needs(v.Gate.Needs))
		if len(v.Gate.LeftOut) > 0 {
			p.hang("", yellow, "The approvers so far have left out "+Text(strings.Join(v.Gate.LeftOut, ", "))+", which will not be sent.")
		}
		if !v.Gate.Expires.IsZero() {
			p.line(p.paint(faint, "It expires at "+moment(v.Gate.Expires)+"."))
		}
	case v.Version.Approval != nil:
		p.line("")
		p.hang(p.paint(green, "✓")+" ", plain, fmt.Sprintf("Version %d: %s", v.Version.Number, approval(v.Version.Approval)))
	}
}

// Approval says how a version was approved, and by whom. The name is not escaped.
func Approval(a *workflows.Approval) string {
	if a == nil {
		return "not approved"
	}
	text := "approved"
	switch a.Kind {
	case "auto":
		return "approved automatically"
	case "carried":
		return fmt.Sprintf("approval carried over from version %d", a.From)
	case "rule":
		return "allowed by the rule `" + a.Rule + "`"
	case "advance":
		text += " in advance"
	}
	if len(a.People) > 0 {
		text += " by " + wire.DescribeAll(a.People)
	} else if a.By != "" {
		text += " by " + a.By
	}
	return text
}

// approval is Approval for a terminal, with the time if a person approved.
func approval(a *workflows.Approval) string {
	if a == nil || a.Kind != "person" && a.Kind != "advance" {
		return Text(Approval(a))
	}
	text := Text(Approval(a)) + " at " + moment(a.At)
	if len(a.Except) > 0 {
		text += ", leaving out " + Text(strings.Join(a.Except, ", "))
	}
	return text
}
