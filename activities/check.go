package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/planner"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/preset"
	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/revision"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// The bounds of a verdict's lists.
const (
	maxFindings = 50
	maxChanges  = 30
)

// A checker judges one proposal against the run that it would revise.
type checker struct {
	wire.CheckInput
	progress revision.Progress
	verdict  wire.Verdict
	// locate gives findings the lines of the text that was proposed.
	locate func(plan.Findings) plan.Findings
	preset *preset.Preset
	run    preset.Run
}

// check reads a proposal, puts it after the steps that ran, lints it, and says
// what approval it needs.
func (a *Activities) check(ctx context.Context, in wire.CheckInput) (out wire.Packed[wire.Verdict], err error) {
	c := &checker{CheckInput: in, progress: revision.NewProgress(in.Steps)}
	if c.Current == nil {
		c.Current = &plan.Plan{}
	}
	if c.preset, err = a.preset(ctx, in.Setup.Preset); err != nil {
		return out, err
	}
	c.run = preset.Run{
		Goal: in.Goal, Task: in.Task, Tools: in.Setup.Tools, Current: c.Current, Status: map[string]plan.Status{},
		Limits: in.Setup.Limits, ReplansLeft: in.ReplansLeft,
		Result: func(id string) (json.RawMessage, error) { return a.load(ctx, c.progress[id].Result) },
	}
	for id, state := range c.progress {
		c.run.Status[id] = state.Status
	}
	c.run.Script = a.scriptContext(ctx, c)
	var proposal *plan.Plan
	switch {
	case !in.Reply.IsZero():
		var reply wire.Message
		if err := a.loadInto(ctx, in.Reply, &reply); err != nil {
			return out, err
		}
		proposal = c.fromModel(reply.Content)
	case in.Text != nil:
		proposal = c.fromPerson()
	default:
		proposal = c.kept()
	}
	if proposal != nil {
		if err := a.judgeProposal(ctx, c, proposal); err != nil {
			return out, err
		}
	}
	v := &c.verdict
	v.Reason, v.Faults, v.Warnings = clip.To(v.Reason, maxFaultBytes), c.bound(v.Faults), c.bound(v.Warnings)
	if out.Value = *v; len(rawjson.MustEncode(out)) > wire.MaxPayloadBytes {
		out.Value = wire.Verdict{Faults: plan.Findings{{Message: "with the steps that have run, the plan is too large for one run: split it"}}}
	}
	return out, nil
}

func (a *Activities) scriptContext(ctx context.Context, c *checker) script.Context {
	run := script.Context{Tools: c.Setup.Tools, MaxItems: cmp.Or(c.Setup.MaxItems, c.Setup.Limits.MaxToolCalls)}
	if len(c.Current.Steps) == 0 {
		return run
	}
	run.Earlier = &script.Earlier{
		Plan: c.Current, Names: c.Script.Names, Steps: map[string]script.Started{},
		Scope: plan.Scope{Vars: c.Current.Vars, StartedAt: c.StartedAt, Lookup: c.run.Result},
		Args: func(id string) json.RawMessage {
			args, _ := a.load(ctx, c.progress[id].Args) // The call then matches none, and the ledger still refuses a repeat.
			return args
		},
	}
	for id, state := range c.progress {
		run.Earlier.Steps[id] = script.Started{Status: state.Status, Resumable: state.Resumable && !state.Passed, Stale: state.Stale}
	}
	return run
}

// fromModel returns nil if the reply holds no plan to lint.
func (c *checker) fromModel(content string) *plan.Plan {
	var decision planner.Decision
	var faults plan.Findings
	if c.preset.Parse != nil {
		decision, faults = c.preset.Parse(content, c.run)
	} else {
		decision, faults = planner.Parse(content, c.run.Script)
	}
	if len(faults) == 0 {
		faults = decision.Check(c.Task)
	}
	c.verdict = wire.Verdict{Decision: decision.Decision, Reason: decision.Reason, Query: clip.To(decision.Query, 500), Faults: faults}
	c.verdict.Change = c.Change || script.IntentOf(decision.Script) == plan.IntentChange || decision.Plan != nil && decision.Plan.Intent == plan.IntentChange
	if planner.OnlyAsks(c.Goal) {
		if c.verdict.Change = false; decision.Plan != nil && decision.Plan.Intent == plan.IntentChange {
			decision.Plan.Intent = ""
		}
	}
	switch {
	case len(faults) > 0:
	case decision.Decision == wire.DecisionKeep && c.Task == wire.TaskReplan:
		c.verdict.Reason = cmp.Or(decision.Reason, "the planner kept the plan")
		return c.kept()
	case decision.Decision == wire.DecisionPlan:
		p := decision.Plan
		p.Goal, p.Vars = c.Goal, c.Current.Vars
		if c.preset.Parse == nil {
			// Only a preset can check a map of files.
			p.Files = nil
		}
		if c.verdict.Change && !c.preset.NoIntent {
			p.Intent = plan.IntentChange
		}
		if program := decision.Program; program != nil {
			c.verdict.Script, c.locate = wire.Script{Text: decision.Script, Names: program.Names}, program.Locate
			revision.CarryClaims(c.Current, p, c.progress, c.Setup.Tools)
		} else if p.Claims == nil {
			p.Claims = c.Current.Claims
		}
		return p
	}
	return nil
}

func (c *checker) fromPerson() *plan.Plan {
	read, err := readPlan(c.Text, c.run.Script)
	p := read.plan
	if c.locate, c.verdict.Script = read.locate, read.script; err == nil {
		if len(c.Current.Steps) > 0 && len(revision.WriteTools(p.Steps, c.Setup.Tools)) == 0 {
			// A person may take every write out of a plan.
			p.Intent = ""
		}
		if p.Vars == nil {
			p.Vars = c.Current.Vars
		}
		c.verdict.Declared, p.Vars = p.Vars, c.keepBound(p.Vars)
		p, err = p.Bind(c.Vars)
	}
	if err != nil {
		if !errors.As(err, &c.verdict.Faults) {
			c.verdict.Faults = plan.Findings{{Message: err.Error()}}
		}
		return nil
	}
	p.Goal = cmp.Or(c.Goal, p.Goal)
	if p.Claims == nil {
		// A person drops a claim by deleting it along with the support for it.
		for _, claim := range c.Current.Claims {
			if slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return slices.Contains(s.Supports, claim.ID) }) {
				p.Claims = append(p.Claims, claim)
			}
		}
	}
	return p
}

// keepBound gives the run's values to the vars that an edit leaves as the plan's
// file had them, so that editing that file does not undo a --var.
func (c *checker) keepBound(vars map[string]plan.Var) map[string]plan.Var {
	vars = maps.Clone(vars)
	for name, v := range vars {
		bound, ok := c.Current.Vars[name]
		if ok && (v.Default == nil || plan.CallHash("", v.Default) == plan.CallHash("", c.Declared[name].Default)) {
			v.Default = bound.Default
			vars[name] = v
		}
	}
	return vars
}

func (c *checker) kept() *plan.Plan {
	p := *c.Current
	c.verdict.Script = c.Script
	p.Steps = revision.Remaining(p.Steps, c.progress, c.Setup.Tools, c.Retry)
	return &p
}

func (a *Activities) judgeProposal(ctx context.Context, c *checker, proposal *plan.Plan) (err error) {
	v, setup := &c.verdict, c.Setup
	merged := revision.Merge(c.Current.Steps, proposal.Steps, c.progress, setup.Tools)
	next := *proposal
	if len(merged.Steps) > 0 {
		next.Steps = merged.Steps
	}
	draft := &preset.Draft{Run: c.run, Plan: &next, Frozen: len(merged.Ran), Gaps: next.Gaps}
	if c.preset.Amend != nil {
		if err := c.preset.Amend(ctx, draft); err != nil {
			return err
		}
	}
	optional := c.Task == wire.TaskReview || c.Task == wire.TaskExtend
	if v.Same = optional && len(merged.Faults) == 0 && revision.Same(c.Current, &next, len(merged.Ran), c.progress); v.Same {
		return nil
	}
	lint := plan.Context{
		Tools: setup.Tools, Rules: setup.Rules, Limits: setup.Limits, Review: setup.Review, Price: setup.Price,
		Undo: c.Undo, Used: c.Used, Ran: merged.Ran, Written: withoutMembers(c.Written, merged.Resumed),
		Scope: plan.Scope{Vars: next.Vars, StartedAt: c.StartedAt, Lookup: func(name string) (json.RawMessage, error) {
			if _, frozen := merged.Ran[name]; !frozen {
				return nil, nil
			}
			return c.run.Result(name)
		}},
	}
	findings := slices.Concat(merged.Faults, plan.Lint(&next, lint))
	if c.preset.Lint != nil && len(findings.Errors()) == 0 {
		more, err := c.preset.Lint(ctx, draft)
		if err != nil {
			return err
		}
		findings = append(findings, more...)
	}
	if v.Faults, v.Warnings = findings.Errors(), findings.Warnings(); len(v.Faults) > 0 {
		v.OverSteps = next.CountedSteps() > setup.Limits.MaxSteps
		return nil
	}
	if v.Gaps = clipAll(draft.Gaps); draft.Diff != "" {
		if v.Diff, err = a.store(ctx, rawjson.MustEncode(draft.Diff)); err != nil {
			return err
		}
	}
	v.Plan, v.Digest, v.Frozen, v.Resumed = &next, next.Digest(), len(merged.Ran), merged.Resumed
	v.Nodes, v.WriteTools, v.Estimate = plan.Analyze(&next, setup.Tools), revision.WriteTools(next.Steps, setup.Tools), plan.Measure(&next, lint)
	v.OwnWords = c.Author == wire.AuthorModel && next.Answer != "" && !next.AnswerRestsOnCalls()
	c.compare(&next)
	c.markOutbound(&next)
	if v.Frozen == 0 && !c.Undo {
		v.Policy = changeset.Forecast(&next, v.Nodes, lint, setup.ByValue())
	}
	return nil
}

// compare says how a version that passed lint stands to the earlier ones.
func (c *checker) compare(next *plan.Plan) {
	v, setup := &c.verdict, c.Setup
	v.Edited = c.Edited
	version := revision.Version{Plan: next, WriteTools: v.WriteTools}
	if c.Base != nil {
		v.Changes = describeChanges(c.Base, next)
	}
	if c.Approved != nil {
		v.Uncovered = revision.Uncovered(revision.Version{Plan: c.Approved, WriteTools: c.ApprovedWrites}, version, v.Frozen, c.progress)
	}
	if c.Task == wire.TaskReview {
		current := revision.Version{Plan: c.Current, WriteTools: revision.WriteTools(c.Current.Steps, setup.Tools)}
		v.Doubted = revision.Doubted(current, version, v.Frozen, c.progress)
	}
	switch {
	case c.Author == wire.AuthorModel:
		v.NeedsPerson = revision.NeedsPerson(c.Vouched, next, v.Frozen, c.Edited, c.progress)
	case c.Author == wire.AuthorPerson && c.Text != nil:
		v.Edited, v.Edits = revision.WithEdits(c.Edited, c.Current, next, setup.Tools), describeChanges(c.Current, next)
	}
}

// markOutbound finds the reads that could send a private result to an outside service. They need approval, like
// writes.
func (c *checker) markOutbound(next *plan.Plan) {
	v, tools := &c.verdict, c.Setup.Tools
	if !c.Setup.ChangeSets || !slices.ContainsFunc(slices.Collect(maps.Values(tools)), func(t plan.Tool) bool { return t.Outbound }) {
		return
	}
	private := plan.Private(c.Current, plan.Analyze(c.Current, tools), tools, c.Informed)
	informed := c.KnowsPrivate || slices.ContainsFunc(c.Steps, func(s wire.StepState) bool { return private[s.ID] })
	if v.Informed = c.Informed; informed && !c.Reply.IsZero() {
		v.Informed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Informed, revision.Changed(c.Current, next)))))
	}
	plan.Private(next, v.Nodes, tools, v.Informed)
	if c.Approved == nil {
		return
	}
	changed := revision.Changed(c.Approved, next)
	for i, step := range next.Steps[v.Frozen:] {
		if v.Uncovered == "" && v.Nodes[v.Frozen+i].Outbound && len(changed) > 0 {
			v.Uncovered = "step " + step.ID + " sends its arguments to an outside service, and they may have changed since the last approval"
		}
	}
}

// withoutMembers leaves out the writes of the for_each steps that go on. Those
// items are done, and so are not about to be repeated.
func withoutMembers(written map[string]string, groups []string) map[string]string {
	written = maps.Clone(written)
	maps.DeleteFunc(written, func(_, step string) bool {
		group, _, member := strings.Cut(step, "[")
		return member && slices.Contains(groups, group)
	})
	return written
}

func describeChanges(before, after *plan.Plan) []string {
	var lines []string
	changes := plan.Diff(before, after)
	for _, change := range changes[:min(len(changes), maxChanges)] {
		lines = append(lines, clip.To(change.String(), 1000))
	}
	return lines
}

// bound cuts a list of findings to size, and gives each its line.
func (c *checker) bound(findings plan.Findings) plan.Findings {
	findings = slices.Clone(findings[:min(len(findings), maxFindings)])
	for i := range findings {
		findings[i].Message = clip.To(findings[i].Message, maxFaultBytes)
	}
	if c.locate != nil {
		return c.locate(findings)
	}
	return findings
}
