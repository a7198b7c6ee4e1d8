// Package checklist writes a plan's steps as a Markdown list, for Temporal Web. It is pure.
package checklist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/run/changeset"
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

// Write lists the steps around the first that is not over.
func (l *List) Write(b *strings.Builder, steps *schedule.Schedule, writeTools []string) {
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
		line := l.line(all[i], writeTools)
		if i == first+maxSteps || b.Len()+len(line) > maxBytes {
			fmt.Fprintf(b, "- … %d more steps, which the `plan` query shows\n", len(all)-i)
			return
		}
		b.WriteString(line)
	}
}

func (l *List) line(u *schedule.Unit, writeTools []string) string {
	t := u.Task()
	if t == nil {
		t = &schedule.Task{Status: plan.Pending}
	}
	args, status := t.Args.JSON, t.Status
	if u.AwaitsFirstWrite() {
		status = plan.Pending
	}
	key := lineKey{u.ID, status, len(t.Error), len(args), u.Open}
	if line, ok := l.lines[key]; ok {
		return line
	}
	var b strings.Builder
	writeStep(&b, *u.Step, status, args, writeTools)
	if u.IsLoop() && status == plan.Running {
		fmt.Fprintf(&b, ", %d of %d calls finished", len(u.Members)-u.Open, len(u.Members))
	}
	if status != plan.Pending && status != plan.Done {
		fmt.Fprintf(&b, " *%s*", status)
	}
	if t.Error != "" {
		b.WriteString(": " + markdown.Code(strings.ReplaceAll(t.Error, "`", "'"), 300))
	}
	l.lines[key] = b.String() + "\n"
	return l.lines[key]
}

// WritePending lists steps that wait at a gate, in up to half of the room.
func WritePending(b *strings.Builder, steps []plan.Step, writeTools []string) {
	for _, step := range steps {
		if b.Len() > maxBytes/2 {
			b.WriteString("- … and more, which the `plan` query shows\n")
			return
		}
		writeStep(b, step, plan.Pending, nil, writeTools)
		b.WriteString("\n")
	}
}

// WriteChanges shows a change set's totals, and as many of its calls as fit in a third of the room.
func WriteChanges(b *strings.Builder, set *changeset.Set) {
	for _, t := range set.Tools {
		fmt.Fprintf(b, "- %s: %s\n", markdown.Code(t.Tool, 200), markdown.Inline(t.Describe(), 1000))
	}
	for _, warning := range set.Warnings {
		fmt.Fprintf(b, "- **Warning:** %s\n", markdown.Inline(warning, 500))
	}
	b.WriteString("\n")
	listed := 0
	for _, c := range set.Calls {
		if b.Len()+len(c.Args) > maxBytes/3 {
			break
		}
		fmt.Fprintf(b, "- **%s** %s %s", markdown.Inline(c.ID, 200), markdown.Code(c.Tool, 200), markdown.JSON(c.Args, maxBytes))
		if listed++; c.Earlier != nil {
			b.WriteString(" **REPEAT:** it " + markdown.Inline(c.Earlier.Describe(), 600))
		}
		b.WriteString("\n")
	}
	if listed < set.Count {
		fmt.Fprintf(b, "- … and %d more calls, which `planward show --changes` lists\n", set.Count-listed)
	}
	if set.Repeats > 0 {
		fmt.Fprintf(b, "- **Calls that repeat an earlier write:** %d\n", set.Repeats)
	}
	if set.Unseen > 0 {
		fmt.Fprintf(b, "- Values that are not known yet: %d\n", set.Unseen)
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
