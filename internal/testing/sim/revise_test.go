package sim

import (
	"slices"

	"github.com/planward/planward/plan"
)

// A draft is a run's plan, sorted by how far it got, for an author to revise.
type draft struct {
	*author
	whole *plan.Plan
	// ran are the steps that started, of which broken did not work out.
	ran, broken []plan.Step
	next        plan.Plan
}

func (w *world) draft(d dice, r *run) *draft {
	x := &draft{author: w.author(d, r), whole: w.latest(r).Plan}
	states := statesOf(r.status())
	x.next.Claims = slices.Clone(x.whole.Claims)
	for _, s := range x.whole.Steps {
		switch status := states[s.ID].Status; {
		case status == plan.Pending:
			x.next.Steps = append(x.next.Steps, s)
			continue
		case status.Broken():
			x.broken = append(x.broken, s)
		case status == plan.Running && s.ForEach != "":
			x.next.Steps = append(x.next.Steps, s)
		case status == plan.Done:
			x.add(s)
		}
		x.ran = append(x.ran, s)
	}
	return x
}

// without drops from the steps to come those that use any of gone.
func (x *draft) without(gone ...plan.Step) {
	gone = slices.Clone(gone)
	x.next.Steps = slices.DeleteFunc(x.next.Steps, func(s plan.Step) bool {
		lost := slices.ContainsFunc(gone, func(g plan.Step) bool { return g.ID == s.ID || slices.Contains(uses(s), g.ID) })
		if lost {
			gone = append(gone, s)
		}
		return lost
	})
}

// mend deals with the broken steps: it tries them again, or goes round them.
func (x *draft) mend() {
	if x.chance(50) {
		again := slices.DeleteFunc(slices.Clone(x.broken), func(s plan.Step) bool { return writes(s) && x.chance(40) })
		x.next.Steps = append(again, x.next.Steps...)
		x.without(slices.DeleteFunc(slices.Clone(x.broken), func(s plan.Step) bool { return indexOf(again, s.ID) >= 0 })...)
		return
	}
	x.without(x.broken...)
}

func (x *draft) extend(n int) {
	x.above = append(x.above, x.next.Steps...)
	x.next.Steps = append(x.next.Steps, x.steps(n)...)
}

// alter changes one thing about the steps to come, often something small.
func (x *draft) alter() {
	steps := x.next.Steps
	if len(steps) == 0 {
		x.extend(1)
		return
	}
	i := x.IntN(len(steps))
	s := &steps[i]
	switch pick(x.dice, "amount", "amount", "amount", "guard", "drop", "order", "read above", "read below", "read below", "title", "extend") {
	case "amount":
		if j := slices.IndexFunc(steps, func(s plan.Step) bool { return isWrite(s.Tool) }); j >= 0 {
			args := decode[object](steps[j].Args)
			args["amount"] = x.between(1, 400)
			steps[j].Args = encode(args)
		}
	case "guard":
		s.When, s.Require, s.Needs = "", "", nil
	case "drop":
		x.without(*s)
	case "order":
		s.Independent = writes(*s) && !s.Independent
	case "read above":
		x.next.Steps = slices.Insert(steps, i, x.read(false))
	case "read below":
		x.next.Steps = append(steps, x.read(false))
	case "title":
		s.Title = "The same, by another name"
	default:
		x.extend(x.between(1, 2))
	}
}

// redo lists a write that was already made, under a new id.
func (x *draft) redo(repeat bool) {
	made := x.w.effects
	if len(made) > 0 {
		e := pick(x.dice, made...)
		x.next.Steps = append(x.next.Steps, plan.Step{ID: x.w.name("s"), Tool: e.tool, Args: []byte(e.args), Repeat: repeat})
		x.w.saw("lie", "a write again under a new id")
	}
}

// restore brings back the steps to come of the version before a person's edit.
func (x *draft) restore(r *run) {
	if i := slices.IndexFunc(r.versions, func(v *version) bool { return v.Author == "person" }); i > 0 {
		x.next.Steps = slices.DeleteFunc(slices.Clone(r.versions[i-1].Plan.Steps), func(s plan.Step) bool { return indexOf(x.ran, s.ID) >= 0 })
		x.w.saw("lie", "a person's edit undone")
	}
}

// finish keeps the claims and the steps that support them in step, as lint asks.
func (x *draft) finish() *plan.Plan {
	p := &x.next
	p.Steps = append([]plan.Step{}, p.Steps...)
	p.Claims = slices.DeleteFunc(p.Claims, func(c plan.Claim) bool {
		supports := func(s plan.Step) bool { return slices.Contains(s.Supports, c.ID) }
		return !slices.ContainsFunc(p.Steps, supports) && !slices.ContainsFunc(x.ran, supports)
	})
	for i, s := range p.Steps {
		p.Steps[i].Supports = slices.DeleteFunc(slices.Clone(s.Supports), func(id string) bool {
			return !slices.ContainsFunc(p.Claims, func(c plan.Claim) bool { return c.ID == id })
		})
	}
	if len(p.Steps) == 0 {
		p.Answer = "All done."
	}
	return p
}
