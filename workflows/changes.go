package workflows

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/planward/planward/internal/run/changeset"
	"github.com/planward/planward/internal/run/gate"
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// maxVanished bounds the approved calls that are named as gaps one by one.
const maxVanished = 50

// coverage says which calls people have approved, and which they have left out.
type coverage struct {
	// Cover holds the keys of the calls that a person was shown and approved. The ledger sees to it that none is sent twice.
	Cover map[string]wire.Grant `json:"cover,omitempty"`
	// Conflicts holds the keys of the calls that must be shown at a gate, even under auto-approval or an allow rule.
	// The value is the earlier write that the call would repeat, or nil if the call's text mentions a call that a
	// person left out.
	Conflicts  map[string]*changeset.Earlier `json:"conflicts,omitempty"`
	Exceptions []changeset.Exception         `json:"exceptions,omitempty"`
	// Shown is the last change set, and ShownAt the version that it was made for.
	Shown   *wire.Changes `json:"shown,omitempty"`
	ShownAt int           `json:"shown_at,omitempty"`
	// Vanished are the gaps for approved calls that the plan no longer produces from the latest data.
	Vanished []string `json:"vanished,omitempty"`
	// Repeats tell of the equal writes of other runs that did not hold this run's back.
	Repeats      []string `json:"repeats,omitempty"`
	RepeatsCount int      `json:"repeats_count,omitempty"`
}

// covers reports whether a call may go: by the current version's approval or, if its tool has a policy, by its ruling too.
func (s *state) covers(key string, ruled bool) bool {
	approval := s.current().Approval
	grant, shown := s.Cover[key]
	_, conflict := s.Conflicts[key]
	approved := approval != nil && (shown || !approval.CallsOnly && !conflict)
	if !ruled {
		return approved
	}
	ruling, judged := s.Rulings[key]
	return judged && ruling.Denied == "" && (ruling.Allowed != "" && !conflict || approved && plan.Satisfies(grant.Needs, ruling.Needs))
}

// holdForPerson takes a call out of every approval, so that it comes to a gate.
func (s *state) holdForPerson(key string, earlier *changeset.Earlier, why string) {
	if s.Conflicts == nil {
		s.Conflicts = map[string]*changeset.Earlier{}
	}
	s.Conflicts[key], s.PersonRequired = earlier, why
	delete(s.Cover, key)
}

// A projector has the run's change set made, and applies a person's approval of it.
type projector struct{ *execution }

func (p projector) project(ctx workflow.Context, in wire.ProjectInput) (wire.Projected, bool) {
	in.Goal, in.Plan, in.Nodes, in.Tools, in.Rules, in.StartedAt = p.Goal, p.current().Plan, p.Lint.Nodes, p.Setup.Tools, p.Setup.Rules, p.StartedAt
	in.Ahead, in.Conflicts, in.Exceptions, in.Previous = p.Ahead, p.Conflicts, p.Exceptions, p.Shown.Whole()
	// A new plan that no approval carries over to shows all its calls again.
	if v := p.current(); v.Approval != nil || v.Again != 0 {
		in.Cover = p.Cover
	}
	for _, v := range p.Versions {
		in.ByModel = in.ByModel || v.Author == wire.AuthorModel
		in.Edited = in.Edited || v.Author == wire.AuthorPerson && v.Again == 0 && v.Number > p.ShownAt
	}
	for _, u := range p.steps.All() {
		if t := u.Task(); t.Started() {
			in.Steps = append(in.Steps, wire.StepState{ID: u.ID, Tool: u.Step.Tool, Status: t.Status, Result: t.Result, Items: t.Items, Key: t.Key, Excepted: t.Excepted})
		}
	}
	in.MayAllow = (&gatekeeper{execution: p.execution}).policy().MayAllow()
	if tools := p.Setup.Policy.Counted; len(tools) > 0 {
		listed, ok := link(p).request(ctx, message{Kind: listMade, Tools: tools})
		if in.Made = listed.Made; !ok {
			return wire.Projected{}, false
		}
	}
	got, ok := local[wire.Packed[wire.Projected]](ctx, p.execution, wire.Project, "work out the change set", in)
	p.rulings = rulings{got.Value.Rulings, in.Made.ByOthers}
	return got.Value, ok
}

// origin identifies this run to the check for writes that other runs have made. It is nil if that check does not
// apply.
func (p projector) origin() *wire.Origin {
	if !p.Setup.ChangeSets || p.IsUndo {
		return nil
	}
	return &wire.Origin{Run: p.rootID(), Since: p.LedgerSince}
}

// keep makes a change set the run's last.
func (p projector) keep(got wire.Projected) {
	p.Shown, p.ShownAt = &got.Changes, p.current().Number
	p.dropVanished(got)
}

// dropVanished removes the approvals of calls that the plan no longer produces, and records their gaps.
func (c *coverage) dropVanished(got wire.Projected) {
	for _, key := range got.Dropped {
		delete(c.Cover, key)
	}
	gaps := got.Vanished
	if len(gaps) > maxVanished {
		gaps = append(gaps[:maxVanished], fmt.Sprintf("%d more approved calls were not made, because with the latest data the plan no longer produces them", len(gaps)-maxVanished))
	}
	c.Vanished = append(c.Vanished, gaps...)
}

// accept covers the calls that a gate showed, but for those that the approver left out.
func (p projector) accept(ctx workflow.Context, g gate.Gate, d *gate.Decision) {
	if p.Conflicts = nil; p.Cover == nil {
		p.Cover = map[string]wire.Grant{}
	}
	grant := func(call wire.Offered) wire.Grant {
		return wire.Grant{Version: g.Version, Needs: g.Needs, Seen: call.Seen}
	}
	if len(d.Except)+len(d.Include) == 0 {
		for _, call := range g.Offered {
			p.Cover[call.Key] = grant(call)
		}
		return
	}
	got, ok := p.project(ctx, wire.ProjectInput{Except: d.Except, Include: d.Include})
	if !ok {
		return
	}
	p.keep(got)
	p.Exceptions = got.Exceptions
	shown := map[string]wire.Offered{}
	for _, call := range g.Offered {
		shown[call.Key] = call
	}
	for _, call := range got.Calls {
		if was, ok := shown[call.Key]; call.Misstates && !was.Misstates {
			p.holdForPerson(call.Key, nil, "a call mentions a value from another call, which a person left out")
		} else if ok {
			p.Cover[call.Key] = grant(was)
		}
	}
	// The calls that have been resolved already must meet the exceptions too.
	p.batches = nil
	for _, u := range p.steps.All() {
		if t := u.Task(); u.IsGated() && t.Is(plan.Pending) {
			t.Hash = ""
		}
	}
}

// findVanished names the approved calls that a finished run did not make.
func (p projector) findVanished(ctx workflow.Context) {
	made := map[string]bool{}
	for _, u := range p.steps.All() {
		if t := u.Task(); t.Started() {
			if _, covered := p.Cover[t.Key]; covered {
				made[t.Key] = true
			}
		}
	}
	if len(made) == len(p.Cover) || !p.Setup.ByValue() {
		return
	}
	got, _ := p.project(ctx, wire.ProjectInput{})
	p.dropVanished(got)
}

// gated returns what a step's key is made from, or nil if it needs none.
func (s step) gated() *wire.Gated {
	if !s.Setup.ChangeSets || !s.Node.Gated() {
		return nil
	}
	g := &wire.Gated{Repeat: s.repeats(), Writes: s.Inputs().Writes(s.steps), Exceptions: s.Exceptions}
	if s.Step.Tool == plan.ToolWebGet {
		for _, u := range s.steps.All() {
			if u.Step.Tool == plan.ToolWebSearch && !u.IsLoop() && u.Task().Is(plan.Done) {
				g.Searches = append(g.Searches, u.Task().Result)
			}
		}
	}
	return g
}

func (s step) repeats() bool { return s.Step.Repeat || s.Loop != nil && s.Loop.Step.Repeat }

// followsException reports whether the step is a call of a loop over the results of another, of which a person left calls out.
func (s step) followsException() bool {
	return s.Loop != nil && len(s.Exceptions) > 0 && slices.ContainsFunc(s.Loop.Node.Inputs, s.Inputs().Excepted)
}

// origin adds to the run's origin who approved this write, and which earlier write the approver was shown.
func (s writeStep) origin(inDoubt bool) *wire.Origin {
	o, approval := projector{s.execution}.origin(), s.current().Approval
	switch grant, shown := s.Cover[s.task.Key]; {
	case o == nil:
	case s.task.Allowed != "":
		o.By = "a rule"
	case approval != nil:
		o.By, o.Seen, o.Strict = s.approver(cmp.Or(s.version(grant.Version).Approval, approval)), grant.Seen, shown && !inDoubt
	}
	return o
}

// approver says who or what gave an approval.
func (s *state) approver(approval *Approval) string {
	switch earlier := s.version(approval.From).Approval; {
	case approval.Kind == wire.ByAuto:
		return "auto-approval"
	case earlier != nil:
		return s.approver(earlier)
	}
	return cmp.Or(approval.By, "somebody who gave no name")
}

// noteRepeat records that a write was sent although another run had made an equal one.
func (c *coverage) noteRepeat(warning string) {
	const most = 10
	if c.RepeatsCount++; len(c.Repeats) < most {
		c.Repeats = append(c.Repeats, "warning: "+warning)
	}
}

func (c *coverage) repeatNotes() []string {
	if more := c.RepeatsCount - len(c.Repeats); more > 0 {
		return append(slices.Clone(c.Repeats), fmt.Sprintf("warning: %d more writes are identical to writes of other runs; `planward audit` lists them", more))
	}
	return c.Repeats
}
