package workflows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

const (
	detailSteps    = 40
	maxDetailBytes = 18000
)

var statusMarks = map[plan.Status]string{
	plan.Pending: "☐", plan.Running: "▶", plan.Done: "☑", plan.Skipped: "–",
	plan.Unexpected: "⚠", plan.Failed: "✗", plan.Unknown: "?",
}

// readable undoes the escaping of HTML that JSON picks up in a payload. An escaped
// backslash is listed so that what follows it is not taken for an escape.
var readable = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// publish shows the run to those who do not query it: its phase in the memo, for
// lists, and its checklist in the current details, for Temporal Web.
func (r *run) publish(ctx workflow.Context) {
	if now := (listing{r.phase(), r.paused()}); now != r.shown {
		memo := map[string]any{MemoGoal: clip.To(r.Goal, 300), MemoStatus: string(now.phase), MemoExpires: r.expiryMemo()}
		if r.Pauses > 0 {
			memo[MemoPaused] = strconv.FormatBool(now.paused)
		}
		r.shown = now
		_ = workflow.UpsertMemo(ctx, memo)
	}
	workflow.SetCurrentDetails(ctx, r.details(ctx))
}

// A listing is what a list of runs shows of one.
type listing struct {
	phase  Phase
	paused bool
}

// details is Markdown. All that a model, a tool or a user wrote is escaped.
func (r *run) details(ctx workflow.Context) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**Goal:** %s\n**Status:** %s", inline(r.Goal, 1000), strings.ReplaceAll(string(r.phase()), "_", " "))
	if v := r.current(); v.Number != 0 {
		fmt.Fprintf(&b, ", on version %d of its plan", v.Number)
	}
	if r.Setup.Model != "" {
		fmt.Fprintf(&b, " (model: %s)", inline(r.Setup.Model, 100))
	}
	b.WriteString("\n\n")
	r.writeWaits(ctx, &b)
	if r.Ended != "" {
		if r.Answer.Answer != "" {
			fmt.Fprintf(&b, "**%s:** %s\n\n", AnswerLabel(r.ownWords()), inline(r.Answer.Answer, 1000))
		}
		fmt.Fprintf(&b, "%s\n\n", inline(r.changed(), 1000))
		for _, gap := range r.Gaps[:min(len(r.Gaps), 10)] {
			fmt.Fprintf(&b, "**Gap:** %s\n\n", inline(gap, 400))
		}
	}
	r.writeChecklist(&b)
	return b.String()
}

func (r *run) writeWaits(ctx workflow.Context, b *strings.Builder) {
	command := func(signal string, input any) {
		namespace := ""
		if name := workflow.GetInfo(ctx).Namespace; name != "default" {
			namespace = " -n " + shellWord(name)
		}
		fmt.Fprintf(b, "```\ntemporal workflow signal%s -w %s \\\n  --name %s \\\n  --input %s\n```\n\n",
			namespace, shellWord(r.rootID()), signal, shellWord(string(encode(input))))
	}
	if r.paused() {
		b.WriteString("**Paused:** no write is sent until the run is resumed.\n\n")
		command(SignalPause, Pause{})
	}
	if g := r.openGate(); g != nil {
		fmt.Fprintf(b, "**Waiting for approval** of version %d: %s.\n", g.Version, inline(g.Why, 400))
		if g.Run != r.self() {
			r.writeChildPlan(b, g)
		} else if reason := r.current().Reason; reason != "" {
			fmt.Fprintf(b, "**Reason for this version:** %s\n", inline(reason, 600))
		}
		b.WriteString("\n")
		command(SignalApprove, Approve{Version: g.Version, By: "YOU"})
	}
	for _, q := range r.Desk.Questions[:min(len(r.Desk.Questions), 3)] {
		fmt.Fprintf(b, "**Waiting for an answer:** %s\n\n", inline(q.Text, 1000))
		if q.Args != nil {
			fmt.Fprintf(b, "%s %s\n\n", code(q.Tool, 200), code(readable.Replace(string(q.Args)), 1000))
		}
		if len(q.Options) > 0 {
			fmt.Fprintf(b, "Options: %s\n\n", inline(strings.Join(q.Options, ", "), 300))
		}
		command(SignalAnswer, Answer{Question: q.ID, Answer: "ANSWER", By: "YOU"})
	}
}

func (r *run) writeChecklist(b *strings.Builder) {
	s := r.sched
	for s.frontier < len(s.top) && r.Tasks[s.top[s.frontier].id].over() {
		s.frontier++
	}
	first := max(0, min(s.frontier-5, len(s.top)-detailSteps))
	if first > 0 {
		fmt.Fprintf(b, "- … %d earlier steps\n", first)
	}
	for i := first; i < len(s.top); i++ {
		line := r.checklistLine(s.top[i])
		if i == first+detailSteps || b.Len()+len(line) > maxDetailBytes {
			fmt.Fprintf(b, "- … %d more steps, which the `plan` query shows\n", len(s.top)-i)
			return
		}
		b.WriteString(line)
	}
}

// checklistLine is rebuilt only when its step has moved, as the details are
// written again after every event.
func (r *run) checklistLine(u *unit) string {
	t := r.Tasks[u.id]
	if t == nil {
		t = &task{Status: plan.Pending}
	}
	args := r.ownGate().previewOf(u.id)
	if args == nil {
		args = t.Args.JSON
	}
	key := lineKey{t.Status, len(t.Error), len(args), u.open}
	if u.line != "" && u.lineKey == key {
		return u.line
	}
	var b strings.Builder
	writeStep(&b, *u.step, t.Status, args, r.current().WriteTools)
	if u.isGroup() && t.active() {
		fmt.Fprintf(&b, ", %d of %d calls over", len(u.members)-u.open, len(u.members))
	}
	if t.Status != plan.Pending && t.Status != plan.Done {
		fmt.Fprintf(&b, " *%s*", t.Status)
	}
	if t.Error != "" {
		b.WriteString(": " + code(strings.ReplaceAll(t.Error, "`", "'"), 300))
	}
	u.line, u.lineKey = b.String()+"\n", key
	return u.line
}

type lineKey struct {
	status          plan.Status
	why, args, open int
}

// previewOf returns a write's resolved arguments, if the gate has them. Approving
// confirms those values, so they are shown in place of the expressions.
func (g *gate) previewOf(step string) []byte {
	if g != nil {
		if i := slices.IndexFunc(g.Calls, func(c WriteStatus) bool { return c.Step == step }); i >= 0 {
			return g.Calls[i].Args
		}
	}
	return nil
}

// writeStep shows a step with its resolved args, or else with the plan's.
func writeStep(b *strings.Builder, step plan.Step, status plan.Status, args []byte, writeTools []string) {
	fmt.Fprintf(b, "- %s **%s**", statusMarks[status], inline(step.ID, 200))
	if step.Title != "" {
		b.WriteString(" " + inline(step.Title, 200))
	}
	b.WriteString(":")
	calls := []plan.Step{step}
	if step.ForEach != "" {
		fmt.Fprintf(b, " for each of %s (%d at most)", code(step.ForEach, 300), step.MaxItems)
		calls = step.Body()
	} else if args != nil {
		calls[0].Args = args
	}
	for _, call := range calls {
		if call.Computed() {
			b.WriteString(" " + strings.TrimSpace(call.Kind()+" "+inline(call.End, 20)) + " " + code(call.Value+call.Gap+call.Reason, 300))
			continue
		}
		writeCall(b, call.Tool, call.Args, slices.Contains(writeTools, call.Tool))
		if call.Args == nil && call.StoredArgs != nil {
			fmt.Fprintf(b, " with %d bytes of arguments, which `planward show` prints", call.StoredArgs.Bytes)
		}
		if call.Repeat || step.Repeat {
			b.WriteString(" **REPEAT**")
		}
	}
	if step.When != "" {
		b.WriteString(" when " + code(step.When, 300))
	}
}

// writeChildPlan shows the steps to come of a child's version, which waits here.
func (r *run) writeChildPlan(b *strings.Builder, g *gate) {
	fmt.Fprintf(b, "It is the plan of the child run %s:\n\n", code(g.Run, 400))
	for _, v := range r.Desk.Others {
		if v.Number != g.Version || v.Plan == nil {
			continue
		}
		for _, step := range v.Plan.Steps[v.Frozen:] {
			if b.Len() > maxDetailBytes/2 {
				b.WriteString("- … and more, which the `plan` query shows\n")
				return
			}
			writeStep(b, step, plan.Pending, g.previewOf(step.ID), v.WriteTools)
			b.WriteString("\n")
		}
	}
}

func writeCall(b *strings.Builder, tool string, args []byte, write bool) {
	const maxArgsBytes = 2000
	if write {
		b.WriteString(" **WRITE**")
	}
	b.WriteString(" " + code(tool, 200))
	if len(args) > 0 {
		b.WriteString(" " + code(readable.Replace(string(args)), maxArgsBytes))
	}
	if len(args) > maxArgsBytes {
		b.WriteString(" **(cut: the `plan` query shows the whole arguments)**")
	}
}
