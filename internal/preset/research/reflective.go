package research

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/preset/research/evidence"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/search"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/internal/tool"
	"github.com/planward/planward/plan"
)

// The bounds of the reflective form.
const (
	reflectivePlanned = 5
	reflectiveStop    = 6
	reflectiveTokens  = 4000
	agentTurns        = 8
)

// setUpReflective sets up the reflective form: the ordinary planner lists agent steps,
// and may revise them after each. Code adds the report.
func (r *researcher) setUpReflective(p *preset.Preset, env preset.Env) {
	for _, s := range r.Sources {
		if i := slices.IndexFunc(p.Tools, func(t tool.Tool) bool { return t.Spec().Name == s.Get }); i >= 0 {
			p.Tools[i] = shortPages{p.Tools[i]}
		} else if get, ok := env.Tool(s.Get); ok {
			p.Tools = append(p.Tools, shortPages{get})
		}
	}
	p.Instructions = r.render("reflective", struct{ Planned, Stop int }{reflectivePlanned, reflectiveStop})
	p.NoIntent = true
	if r.Mixed() {
		p.Compose = composeAlone
	}
	p.Review, p.Parse, p.Amend, p.Lint = plan.ReviewEveryStep, parseReflection, r.amendReflection, lintReflection
}

// composeAlone leaves out the run that this one follows, whose answer may quote the documents.
func composeAlone(b planner.Briefing, maxBytes int) (wire.Prompt, error) {
	b.After = nil
	return planner.Compose(b, maxBytes)
}

// shortPages is a get tool that gives the start of each page.
type shortPages struct{ tool.Tool }

func (t shortPages) Call(ctx context.Context, args json.RawMessage) (json.RawMessage, error) {
	data, err := t.Tool.Call(ctx, args)
	var record search.Record
	if err != nil || json.Unmarshal(data, &record) != nil {
		return data, err
	}
	if len(record.Fields) > reflectiveTokens {
		record.Fields = nil
	}
	record.Text = evidence.Start(record.Text, reflectiveTokens-len(record.Fields)/evidence.BytesPerToken)
	return rawjson.MustEncode(record), nil
}

// parseReflection sees to it that research which has begun ends in a report, and
// that nothing follows the report.
func parseReflection(content string, run preset.Run) (planner.Decision, plan.Findings) {
	if slices.ContainsFunc(stepsOf(run.Current.Steps, ReportTool), func(s plan.Step) bool { return run.Status[s.ID] == plan.Done }) {
		return planner.Decision{Decision: wire.DecisionKeep}, nil
	}
	d, findings := planner.Parse(content, run.Script)
	if d.Plan != nil {
		// Code gives every agent its tools, and ends the plan with the report.
		d.Plan.Intent, d.Plan.Open = "", false
	}
	if (d.Decision == wire.DecisionUnreachable || d.Decision == wire.DecisionDeclined) && len(run.Status) > 0 {
		d.Decision = wire.DecisionPlan
		d.Plan = &plan.Plan{}
		endWithReport(d.Plan, plannedReport{Gaps: []string{literal("The planner gave up on the rest: " + d.Reason)}})
	}
	return d, findings
}

type agentArgs struct {
	Task     string          `json:"task"`
	Tools    []string        `json:"tools"`
	Schema   json.RawMessage `json:"schema"`
	MaxTurns int             `json:"max_turns"`
}

// taskOf returns an agent's task as the planner wrote it.
func (r *researcher) taskOf(step plan.Step) string {
	return strings.TrimSpace(strings.TrimSuffix(argsOf[agentArgs](step).Task, r.render("agent", nil)))
}

// amendReflection makes each agent return findings, cuts the steps at the hard
// stop, and puts the report last.
func (r *researcher) amendReflection(_ context.Context, d *preset.Draft) error {
	p, ran := d.Plan, d.Plan.Steps[:d.Frozen]
	if len(stepsOf(ran, ReportTool)) > 0 {
		return nil
	}
	args := plannedReport{Title: literal(p.Goal), Question: literal(p.Goal), Sections: []entry[string, string]{}}
	gap := func(text string) {
		if !slices.Contains(args.Gaps, text) {
			args.Gaps = append(args.Gaps, text)
		}
	}
	for _, step := range stepsOf(slices.Concat(d.Current.Steps, p.Steps), ReportTool) {
		for _, text := range argsOf[plannedReport](step).Gaps {
			gap(text)
		}
	}
	rule := r.render("agent", nil)
	finding := object(slices.Insert(r.findingFields(), 0, field{"id", r.text(2)})...)
	reply := object(field{"findings", r.list(finding, 0, 2*r.Findings)}, field{"summary", r.text(1)}, field{"covered", boolean})
	steps := slices.Clone(ran)
	for i, step := range p.Steps {
		task, clean := r.cleanTask(d, step)
		heading := cmp.Or(literal(step.Title), literal(plain(task)), step.ID)
		switch {
		case step.Tool == ReportTool:
			continue
		case i < d.Frozen:
		case d.Frozen > 0 && len(steps) >= reflectiveStop:
			gap(fmt.Sprintf("Not researched, as the run stops after %d steps: %s", reflectiveStop, heading))
			continue
		case !clean:
			gap("Not searched on the web, as it was planned after your documents had been read: " + heading)
			continue
		case step.Tool == plan.ToolAgent && task != "":
			step.Args = rawjson.MustEncode(agentArgs{task + "\n\n" + rule, r.agentTools(argsOf[agentArgs](step).Tools), json.RawMessage(reply), agentTurns})
			fallthrough
		default:
			// Whether a step found anything is for the review and the report to say.
			step.When, step.Expect, step.Supports = "", "", nil
			steps = append(steps, step)
		}
		if step.Tool == plan.ToolAgent && (i >= d.Frozen || d.Status[step.ID] == plan.Done) {
			args.Sections = append(args.Sections, entry[string, string]{Heading: heading, Question: literal(plain(task)), Notes: reference(step.ID)})
		} else if i < d.Frozen {
			gap("Its research failed: " + heading)
		}
	}
	p.Steps, p.Claims = steps, nil
	endWithReport(p, args)
	return nil
}

func lintReflection(_ context.Context, d *preset.Draft) (findings plan.Findings, _ error) {
	toCome := d.Plan.Steps[d.Frozen:]
	for _, step := range toCome {
		if step.ForEach != "" || step.Poll != nil || step.Tool != plan.ToolAgent && step.Tool != ReportTool {
			findings = append(findings, plan.Finding{Step: step.ID, Field: "tool", Message: "use only agent steps, without for_each or poll"})
		}
	}
	if agents := len(stepsOf(toCome, plan.ToolAgent)); agents > reflectivePlanned || agents+d.Frozen == 0 {
		findings = append(findings, plan.Finding{Field: "steps", Message: fmt.Sprintf("there are %d agent steps: plan from 1 to %d", agents, reflectivePlanned)})
	}
	for _, step := range stepsOf(d.Plan.Steps, ReportTool) {
		d.Gaps = plainAll(argsOf[plannedReport](step).Gaps)
	}
	return findings, nil
}
