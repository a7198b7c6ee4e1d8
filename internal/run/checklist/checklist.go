// Package checklist writes a plan's steps as a Markdown list, for Temporal Web. It is pure.
package checklist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/schedule"
	"github.com/planward/planward/internal/text/markdown"
	"github.com/planward/planward/plan"
)

const (
	maxSteps = 40
	maxBytes = 18000
)

var marks = map[plan.Status]string{
	plan.Pending: "☐", plan.Running: "▶", plan.Done: "☑", plan.Skipped: "–",
	plan.Unexpected: "⚠", plan.Failed: "✗", plan.Unknown: "?",
}

// A List is written again after every event of a run, so it keeps the lines of the steps that have not moved.
type List struct {
	steps *schedule.Schedule
	lines map[lineKey]string
	// frontier is the first step that is not over.
	frontier int
}

type lineKey struct {
	step            string
	status          plan.Status
	why, args, open int
}

// Write lists the steps around the first that is not over. G is the run's gate, or nil.
func (l *List) Write(b *strings.Builder, steps *schedule.Schedule, g *gate.Gate, writeTools []string) {
	if l.steps != steps || len(l.lines) > 10*maxSteps {
		*l = List{steps: steps, lines: map[lineKey]string{}}
	}
	all := steps.Steps
	for l.frontier < len(all) && all[l.frontier].Task().Over() {
		l.frontier++
	}
	first := max(0, min(l.frontier-5, len(all)-maxSteps))
	if first > 0 {
		fmt.Fprintf(b, "- … %d earlier steps\n", first)
	}
	for i := first; i < len(all); i++ {
		line := l.line(all[i], g, writeTools)
		if i == first+maxSteps || b.Len()+len(line) > maxBytes {
			fmt.Fprintf(b, "- … %d more steps, which the `plan` query shows\n", len(all)-i)
			return
		}
		b.WriteString(line)
	}
}

func (l *List) line(u *schedule.Unit, g *gate.Gate, writeTools []string) string {
	t := u.Task()
	if t == nil {
		t = &schedule.Task{Status: plan.Pending}
	}
	// Approving confirms the values that a gate has, so they are shown in place of the expressions.
	args := g.Args(u.ID)
	if args == nil {
		args = t.Args.JSON
	}
	key := lineKey{u.ID, t.Status, len(t.Error), len(args), u.Open}
	if line, ok := l.lines[key]; ok {
		return line
	}
	var b strings.Builder
	writeStep(&b, *u.Step, t.Status, args, writeTools)
	if u.IsLoop() && t.Active() {
		fmt.Fprintf(&b, ", %d of %d calls over", len(u.Members)-u.Open, len(u.Members))
	}
	if t.Status != plan.Pending && t.Status != plan.Done {
		fmt.Fprintf(&b, " *%s*", t.Status)
	}
	if t.Error != "" {
		b.WriteString(": " + markdown.Code(strings.ReplaceAll(t.Error, "`", "'"), 300))
	}
	l.lines[key] = b.String() + "\n"
	return l.lines[key]
}

// WritePending lists steps that wait at a gate, in up to half of the room.
func WritePending(b *strings.Builder, steps []plan.Step, g *gate.Gate, writeTools []string) {
	for _, step := range steps {
		if b.Len() > maxBytes/2 {
			b.WriteString("- … and more, which the `plan` query shows\n")
			return
		}
		writeStep(b, step, plan.Pending, g.Args(step.ID), writeTools)
		b.WriteString("\n")
	}
}

// writeStep shows a step with its resolved args, or else with the plan's.
func writeStep(b *strings.Builder, step plan.Step, status plan.Status, args []byte, writeTools []string) {
	fmt.Fprintf(b, "- %s **%s**", marks[status], markdown.Inline(step.ID, 200))
	if step.Title != "" {
		b.WriteString(" " + markdown.Inline(step.Title, 200))
	}
	b.WriteString(":")
	calls := []plan.Step{step}
	if step.ForEach != "" {
		fmt.Fprintf(b, " for each of %s (%d at most)", markdown.Code(step.ForEach, 300), step.MaxItems)
		calls = step.Body()
	} else if args != nil {
		calls[0].Args = args
	}
	for _, call := range calls {
		if call.Computed() {
			b.WriteString(" " + strings.TrimSpace(call.Kind()+" "+markdown.Inline(call.End, 20)) + " " + markdown.Code(call.Value+call.Gap+call.Reason, 300))
			continue
		}
		writeCall(b, call, slices.Contains(writeTools, call.Tool))
		if call.Repeat || step.Repeat {
			b.WriteString(" **REPEAT**")
		}
	}
	if step.When != "" {
		b.WriteString(" when " + markdown.Code(step.When, 300))
	}
}

func writeCall(b *strings.Builder, call plan.Step, write bool) {
	const maxArgsBytes = 2000
	if write {
		b.WriteString(" **WRITE**")
	}
	b.WriteString(" " + markdown.Code(call.Tool, 200))
	if len(call.Args) > 0 {
		b.WriteString(" " + markdown.JSON(call.Args, maxArgsBytes))
	}
	if len(call.Args) > maxArgsBytes {
		b.WriteString(" **(cut: the `plan` query shows the whole arguments)**")
	}
	if call.Args == nil && call.StoredArgs != nil {
		fmt.Fprintf(b, " with %d bytes of arguments, which `planward show` prints", call.StoredArgs.Bytes)
	}
}
