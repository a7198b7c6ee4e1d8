package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"
)

// A lull is a child's word that it has nothing of its own under way. It stands
// until the desk sends that child an answer or a decision.
type lull struct {
	// Open counts the gates and questions that it waits on.
	Open     int      `json:"open"`
	Children []string `json:"children,omitempty"`
}

// idle reports whether only a person can move the run on.
func (r *run) idle() bool {
	return (r.openGate() != nil || len(r.Desk.Questions) > 0) && !r.working() && r.link.sending == 0 &&
		(r.Desk.Editing == nil || r.editMustWait()) && r.noTimerCounts() && r.Desk.allLulled(r.Children)
}

// working reports whether any coroutine, the main one included, waits for
// something other than room under the limits.
func (r *run) working() bool {
	if r.resting {
		return r.dirty || r.busy > r.meter.starved
	}
	return r.busy+1 > r.meter.starved
}

// noTimerCounts is true if no timer could move the run, as none does at a gate.
func (r *run) noTimerCounts() bool {
	return r.Stop == nil && (r.timers == 0 || r.waiting() || r.Turn != nil)
}

func (d *desk) allLulled(children []string) bool {
	return !slices.ContainsFunc(children, func(id string) bool {
		l := d.Lulls[id]
		return l == nil || !d.allLulled(l.Children)
	})
}

// openFor counts the gates and questions of one run that no person has settled.
func (d *desk) openFor(run string) (open int) {
	if d.gate(func(g gate) bool { return g.Run == run && !g.Decided }) != nil {
		open++
	}
	for _, q := range d.Questions {
		if q.Run == run {
			open++
		}
	}
	return open
}

// tellLull lets the root know when a child has come to rest.
func (r *run) tellLull(ctx workflow.Context) {
	l := &lull{Open: r.Desk.openFor(r.id), Children: slices.Clone(r.Children)}
	if r.Root != "" && !r.link.lulled && l.Open+len(l.Children) > 0 && r.noTimerCounts() {
		r.link.lulled = true
		r.tell(ctx, note{Lull: l})
	}
}

// hearLull takes a child's word, unless an answer to it has crossed it in the post.
func (d *desk) hearLull(from string, l *lull) {
	if d.Lulls == nil {
		d.Lulls = map[string]*lull{}
	}
	if l.Open == d.openFor(from) {
		d.Lulls[from] = l
	}
}
