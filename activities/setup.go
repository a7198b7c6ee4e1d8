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

	"github.com/planward/planward/internal/wire"
	"github.com/planward/planward/plan"
)

// loadSetup gives a run the config that it will keep. An error is the input's fault.
func (a *Activities) loadSetup(ctx context.Context, in wire.SetupInput) (out wire.Packed[wire.Setup], err error) {
	c, hasModel := a.config, len(a.config.Models) > 0
	s := &out.Value
	p, err := a.preset(ctx, in.Preset)
	if err != nil {
		return out, err
	}
	s.Preset, s.Tools, s.Rules = in.Preset, a.catalog(p), c.Rules
	if in.ToolsOnly {
		return out, nil
	}
	saved := in.Saved
	if in.Plan != nil {
		if saved, _, err = parsePlan(in.Plan, s.Tools); err != nil {
			return out, fmt.Errorf("the plan cannot be read:\n%w", err)
		}
	}
	s.Instructions, s.Gate, s.GateTimeout, s.AutoApprove = strings.TrimSpace(p.Instructions+"\n\n"+c.Instructions), c.Approval.When, c.Approval.Timeout, in.AutoApprove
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
	s.Limits, s.Notes = plan.ResolveLimits(c.Limits, withDefaults(in.Limits, c.Limits, p.Limits), toFit, s.Tools)
	if p.Opening != nil && in.Goal != "" && saved == nil {
		if opening := p.Opening(in.Goal); opening != nil {
			s.Opening = marshal(opening)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(c.Models)) {
		if s.Limits.MaxCostUSD != nil && c.Models[key].Price == nil {
			return out, fmt.Errorf("max_cost_usd cannot be kept, as the model %s has no known price: "+
				"try `planward prices refresh`, or set models.%s.price to {input: …, output: …}, in US dollars for a million tokens", c.Models[key].Name, key)
		}
		if e := c.Models[key]; s.Limits.MaxCostUSD != nil && e.ListPrice {
			s.Notes = append(s.Notes, fmt.Sprintf("max_cost_usd goes by the price of %s on %s, which `planward prices refresh` brings up to date", e.Name, e.Listing.Date))
		}
	}
	s.Notify, s.Learn = len(c.Notify) > 0, a.learned != nil
	if a.taught != nil && hasModel {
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
		return fmt.Errorf("review is %q: use before_writes, every_step or never", clip(string(review), 100))
	case in.AutoApprove && !a.config.Approval.AllowAuto:
		return errors.New("the config forbids auto-approval (approval.allow_auto is false): leave out --yes or auto_approve, and have a person approve")
	case in.NeedsModel && !hasModel:
		return errors.New(a.config.NoModelReason())
	case review != plan.ReviewNever && !hasModel:
		return fmt.Errorf("review %s needs a model: %s", review, a.config.NoModelReason())
	}
	return in.Limits.Check()
}

// parsePlan reads a plan from a payload: an object, or a string of YAML.
func parsePlan(data json.RawMessage, tools plan.Catalog) (*plan.Plan, *plan.Source, error) {
	var text string
	if json.Unmarshal(data, &text) == nil {
		return plan.Parse([]byte(text), tools)
	}
	// The lines of a payload are not those of any file.
	p, _, err := plan.Parse(data, tools)
	return p, nil, err
}
