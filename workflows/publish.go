package workflows

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planward/planward/internal/run/checklist"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/markdown"
	"go.temporal.io/sdk/workflow"
)

// A publisher shows the run to those who do not query it: its phase in the memo, for
// lists, and its checklist in the current details, for Temporal Web.
type publisher struct {
	reporter
	listed    listing
	checklist checklist.List
}

func (p *publisher) publish(ctx workflow.Context) {
	now := listing{phase: p.phase(), paused: p.paused()}
	// A run from before change sets has no such memo, and its history no event for it.
	if p.Setup.ChangeSets && p.Root == "" {
		now.overview = string(encode(p.overview(ctx)))
	}
	if now != p.listed {
		memo := map[string]any{MemoGoal: clip.To(p.Goal, 300), MemoStatus: string(now.phase), MemoExpires: ""}
		if g := p.Shared.Waiting(); g != nil && !g.Expires.IsZero() {
			memo[MemoExpires] = g.Expires.UTC().Format(time.RFC3339Nano)
		}
		if now.overview != "" {
			memo[MemoOverview] = now.overview
		}
		if p.Pauses > 0 {
			memo[MemoPaused] = strconv.FormatBool(now.paused)
		}
		p.listed = now
		_ = workflow.UpsertMemo(ctx, memo)
	}
	workflow.SetCurrentDetails(ctx, p.details(ctx))
}

// A listing is what a list of runs shows of one.
type listing struct {
	phase    Phase
	paused   bool
	overview string
}

// details is Markdown. All that a model, a tool or a user wrote is escaped.
func (p *publisher) details(ctx workflow.Context) string {
	var b strings.Builder
	fmt.Fprintf(&b, "**Goal:** %s\n**Status:** %s", markdown.Inline(p.Goal, 1000), strings.ReplaceAll(string(p.phase()), "_", " "))
	if v := p.current(); v.Number != 0 {
		fmt.Fprintf(&b, ", on version %d of its plan", v.Number)
	}
	if p.Setup.Model != "" {
		fmt.Fprintf(&b, " (model: %s)", markdown.Inline(p.Setup.Model, 100))
	}
	b.WriteString("\n\n")
	p.writeWaits(ctx, &b)
	if p.Ended != "" {
		if p.Answer.Answer != "" {
			fmt.Fprintf(&b, "**%s:** %s\n\n", AnswerLabel(p.ownWords()), markdown.Inline(p.Answer.Answer, 1000))
		}
		fmt.Fprintf(&b, "%s\n\n", markdown.Inline(p.changed(), 1000))
		for _, gap := range p.Gaps[:min(len(p.Gaps), 10)] {
			fmt.Fprintf(&b, "**Gap:** %s\n\n", markdown.Inline(gap, 400))
		}
	}
	p.checklist.Write(&b, p.steps, p.current().WriteTools)
	return b.String()
}

func (p *publisher) writeWaits(ctx workflow.Context, b *strings.Builder) {
	command := func(signal string, input any) {
		namespace := ""
		if name := workflow.GetInfo(ctx).Namespace; name != "default" {
			namespace = " -n " + markdown.ShellWord(name)
		}
		fmt.Fprintf(b, "```\ntemporal workflow signal%s -w %s \\\n  --name %s \\\n  --input %s\n```\n\n",
			namespace, markdown.ShellWord(p.rootID()), signal, markdown.ShellWord(string(encode(input))))
	}
	if p.paused() {
		b.WriteString("**Paused:** no write is sent until the run is resumed.\n\n")
		command(SignalPause, Pause{})
	}
	if g := p.Shared.Waiting(); g != nil {
		fmt.Fprintf(b, "**Waiting for approval** of version %d: %s.\n", g.Version, markdown.Inline(g.Why, 400))
		b.WriteString("\n")
		checklist.WriteChanges(b, g.ChangeSet())
		b.WriteString("\n")
		if g.Run != p.self() {
			p.writeChildPlan(b, g)
		} else if reason := p.current().Reason; reason != "" {
			fmt.Fprintf(b, "**Reason for this version:** %s\n", markdown.Inline(reason, 600))
		}
		b.WriteString("\n")
		if len(g.Needs) == 0 {
			command(SignalApprove, Approve{Version: g.Version, By: "YOU"})
		} else {
			writeNeeds(b, p.quorum(g.Needs).Standing(g.Votes), fmt.Sprintf("approve %s --version %d", markdown.ShellWord(p.rootID()), g.Version))
		}
	}
	for _, q := range p.Shared.Questions[:min(len(p.Shared.Questions), 3)] {
		fmt.Fprintf(b, "**Waiting for an answer:** %s\n\n", markdown.Inline(q.Text, 1000))
		if q.Args != nil {
			fmt.Fprintf(b, "%s %s\n\n", markdown.Code(q.Tool, 200), markdown.JSON(q.Args, 1000))
		}
		if len(q.Options) > 0 {
			fmt.Fprintf(b, "Options: %s\n\n", markdown.Inline(strings.Join(q.Options, ", "), 300))
		}
		if len(q.Requires) == 0 {
			command(SignalAnswer, Answer{Question: q.ID, Answer: "ANSWER", By: "YOU"})
		} else {
			writeNeeds(b, p.standing(q), fmt.Sprintf("answer %s %s ANSWER", markdown.ShellWord(p.rootID()), q.ID))
		}
	}
}

// writeNeeds stands in for the signal's command where a signal needs a proof.
func writeNeeds(b *strings.Builder, needs []Need, command string) {
	for _, need := range needs {
		fmt.Fprintf(b, "%s\n\n", markdown.Inline(need.Describe(), 1000))
	}
	fmt.Fprintf(b, "With your token in PLANWARD\\_TOKEN, this prints the payload of the signal:\n\n```\nplanward %s --print\n```\n\n", command)
}

// writeChildPlan shows the steps to come of a child's version, which waits here.
func (p *publisher) writeChildPlan(b *strings.Builder, g *gate.Gate) {
	fmt.Fprintf(b, "It is the plan of the child run %s:\n\n", markdown.Code(g.Run, 400))
	for _, v := range p.Shared.OtherVersions {
		if v.Number == g.Version && v.Plan != nil {
			checklist.WritePending(b, v.Plan.Steps[v.Frozen:], v.WriteTools)
		}
	}
}
