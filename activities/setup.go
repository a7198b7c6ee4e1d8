package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/planward/planward/internal/config/fingerprint"
	"github.com/planward/planward/internal/planner/script"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/internal/text/clip"
	"github.com/planward/planward/internal/text/rawjson"
	"github.com/planward/planward/plan"
)

// loadSetup returns the part of the config that a run keeps. An error means that the run's input is invalid.
func (a *Activities) loadSetup(ctx context.Context, in wire.SetupInput) (out wire.Packed[wire.Setup], err error) {
	c, hasModel := a.config, len(a.config.Models) > 0
	s := &out.Value
	if err := requireSettings(ctx, cmp.Or(in.Config, in.Starter[fingerprint.Config]), a.settings[fingerprint.Config]); err != nil {
		return out, err
	}
	if err := a.checkRoots(ctx, in); err != nil {
		return out, err
	}
	p, err := a.preset(ctx, in.Preset)
	if err != nil {
		return out, err
	}
	s.Preset, s.Tools, s.Rules = in.Preset, a.catalog(p), c.Rules
	s.Settings, s.People, s.Policy = a.settingsFor(p, s.Tools, in), a.directory(), a.policy()
	if in.ToolsOnly {
		return out, nil
	}
	saved, asked := in.Saved, withDefaults(in.Limits, c.Limits, p.Limits)
	unfitted, _ := plan.ResolveLimits(c.Limits, asked, nil, nil)
	s.MaxItems = unfitted.MaxToolCalls
	if in.Plan != nil {
		read, err := readPlan(in.Plan, script.Context{Tools: s.Tools, MaxItems: s.MaxItems})
		// A script that revises a run may use its results, so only the check that knows them can refuse it.
		if saved = cmp.Or(read.plan, saved); err != nil && (read.script.Text == "" || !in.Resumes) {
			return out, fmt.Errorf("the plan cannot be read:\n%w", err)
		}
	}
	s.Instructions, s.Gate, s.GateTimeout, s.AutoApprove = strings.TrimSpace(p.Instructions+"\n\n"+c.Instructions), c.Approval.When, c.Approval.Timeout, in.AutoApprove
	s.ChangeSets, s.Refresh, s.RemindAfter = true, c.Approval.Refresh, c.Approval.RemindAfter
	if s.Gate == wire.GateWrites && (p.ApprovesPlan || in.Undo) {
		s.Gate = wire.GateFirst
	}
	switch {
	case in.Review != "":
		s.Review = in.Review
	case saved != nil && (c.Review == "" || !hasModel):
		s.Review = plan.ReviewNever
	default:
		s.Review = cmp.Or(p.Review, c.Review, plan.ReviewBeforeWrites)
	}
	if err := a.checkRequest(in, s.Review); err != nil {
		return out, err
	}
	toFit := saved
	if in.DefaultLimits {
		toFit = nil
	}
	s.Limits, s.Notes = plan.ResolveLimits(c.Limits, asked, toFit, s.Tools)
	if len(in.UndoCalls) > 0 {
		s.Limits, s.Notes = undoLimits(c.Limits, in.Limits, in.UndoCalls, s.Tools)
	}
	if p.Opening != nil && in.Goal != "" && saved == nil {
		if opening := p.Opening(in.Goal); opening != nil {
			s.Opening = rawjson.MustEncode(opening)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Models)) {
		e := c.Models[key]
		if s.Limits.MaxCostUSD != nil && e.Price == nil {
			return out, fmt.Errorf("max_cost_usd cannot be enforced, because the model %s has no known price: "+
				"try `planward prices refresh`, or set models.%s.price to {input: …, output: …}, in US dollars for a million tokens", e.Name, key)
		}
		if s.Limits.MaxCostUSD != nil && e.ListPrice {
			s.Notes = append(s.Notes, fmt.Sprintf("max_cost_usd uses the price of %s as of %s; run `planward prices refresh` to update it", e.Name, e.Listing.Date))
		}
	}
	s.Notify, s.Learn = len(c.Notify) > 0, a.newLessons != nil
	if a.shownLessons != nil && hasModel && !p.NoLessons {
		if s.Lessons = a.recall(ctx, in.Goal, saved, s.Tools); len(s.Lessons) > 0 {
			s.Notes = append(s.Notes, fmt.Sprintf("the planner is shown lessons from earlier runs (%d), which `planward lessons --used-by` lists", len(s.Lessons)))
		}
	}
	planner := c.Models[a.pick(wire.TaskPlan, 0, nil).Model]
	s.Model, s.Price, s.Routed = planner.Name, planner.Price, len(c.Models) > 1
	return out, nil
}

func (a *Activities) checkRequest(in wire.SetupInput, review plan.Review) error {
	hasModel := len(a.config.Models) > 0
	switch {
	case review != plan.ReviewBeforeWrites && review != plan.ReviewEveryStep && review != plan.ReviewNever:
		return fmt.Errorf("review is %q: use before_writes, every_step or never", clip.To(string(review), 100))
	case in.AutoApprove && !a.config.Approval.AllowAuto:
		return errors.New("the config forbids auto-approval (approval.allow_auto is false): leave out --yes or auto_approve, and have a person approve")
	case in.NeedsModel && !hasModel:
		return errors.New(a.config.NoModelReason())
	case review != plan.ReviewNever && !hasModel:
		return fmt.Errorf("review %s needs a model: %s", review, a.config.NoModelReason())
	}
	return in.Limits.Check()
}

// A givenPlan is one that a person or a program gave, with the way back to its text.
type givenPlan struct {
	plan   *plan.Plan
	script wire.Script
	// locate is nil if the plan has no lines.
	locate func(plan.Findings) plan.Findings
}

// readPlan reads a plan from a payload: an object, a string of YAML, or {"script": "…"}.
func readPlan(data json.RawMessage, run script.Context) (given givenPlan, err error) {
	var text string
	var fields map[string]string
	switch {
	case json.Unmarshal(data, &text) == nil:
		var source *plan.Source
		given.plan, source, err = plan.Parse([]byte(text), run.Tools)
		given.locate = source.Locate
	case json.Unmarshal(data, &fields) == nil && len(fields) == 1 && fields["script"] != "":
		var program script.Program
		program, err = script.CompileFile(fields["script"], run)
		given = givenPlan{program.Plan, wire.Script{Text: fields["script"], Names: program.Names}, program.Locate}
	default:
		// The lines of a payload are not those of any file.
		given.plan, _, err = plan.Parse(data, run.Tools)
	}
	return given, err
}
