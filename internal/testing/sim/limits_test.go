package sim

import (
	"slices"
	"time"

	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
	"github.com/planward/planward/workflows"
)

// costError allows for the rounding of sums of prices.
const costError = 1e-8

// calls counts the calls so far, each once however many attempts it took.
func (w *world) calls() (tools, models, inFlight int) {
	for _, a := range w.attempts {
		switch {
		case a.nth > 1, a.room() != "":
		case a.tool != nil:
			tools++
		default:
			models++
		}
		if a.inFlight {
			inFlight++
		}
	}
	return tools, models, inFlight
}

// room names the allowance of a read that has one beside the run's other calls. It is empty for any other call.
func (a *attempt) room() string {
	switch {
	case a.tool != nil && a.tool.Refresh:
		return "refresh"
	case a.tool != nil && a.isAhead():
		return "ahead"
	}
	return ""
}

// rereads counts the reads so far that share an attempt's allowance.
func (w *world) rereads(a *attempt) (n int) {
	for _, other := range w.attempts {
		if other.run == a.run && other.nth == 1 && other.room() == a.room() {
			n++
		}
	}
	return n
}

// checkRoom judges an attempt against the limits, before it is among w.attempts.
func (w *world) checkRoom(a *attempt) {
	const maxTries = 100
	l := w.sc.limits
	tools, models, inFlight := w.calls()
	if a.room() != "" {
		tools = w.rereads(a)
	}
	previous := w.previous(a)
	switch {
	case a.nth > 1 && (previous == nil || previous.worked || previous.inFlight || previous.nth != a.nth-1):
		w.breach("P4", "a new call passes for a retry", "%s", a)
	case a.nth > maxTries:
		w.breach("P4", "a call is retried without end", "%s", a)
	case a.nth == 1 && a.tool != nil && tools >= l.MaxToolCalls:
		w.breach("P4", "max_tool_calls is passed", "%s, after %d", a, tools)
	case a.nth == 1 && a.model != nil && models >= l.MaxModelCalls:
		w.breach("P4", "max_model_calls is passed", "%s, after %d", a, models)
	case inFlight >= l.MaxParallel:
		w.breach("P4", "max_parallel is passed", "%s, beside %d", a, inFlight)
	}
	if inFlight > 0 && inFlight+1 == l.MaxParallel {
		w.saw("limit", "max_parallel")
	}
	// A write is never cut short, so the last may run over by its time-out.
	if used := w.timeUsed(); used > l.MaxTime.Std()+toolTimeout {
		w.breach("P4", "max_time is passed", "%s, after %s of %s", a, used, l.MaxTime)
	}
}

// timeUsed is the time with a call in flight. A crashed worker's time is downtime.
func (w *world) timeUsed() (used time.Duration) {
	ended := slices.DeleteFunc(slices.Clone(w.attempts), func(a *attempt) bool { return a.inFlight || a.lost })
	slices.SortFunc(ended, func(a, b *attempt) int { return a.began.Compare(b.began) })
	var until time.Time
	for _, a := range ended {
		if end := a.began.Add(a.elapsed); end.After(until) {
			used += min(a.elapsed, end.Sub(until))
			until = end
		}
	}
	return used
}

// charge bills a request at the endpoint, whether or not the reply says so or arrives.
func (w *world) charge(a *attempt, input, output int) {
	l, price := w.sc.limits, w.sc.price
	w.bill.tokens += input + output
	w.bill.cost += (float64(input)*price.Input + float64(output)*price.Output) / 1e6
	if w.bill.tokens > l.MaxTokens {
		w.breach("P4", "max_tokens is passed", "%s makes it %d of %d", a, w.bill.tokens, l.MaxTokens)
	}
	if l.MaxCostUSD != nil && w.bill.cost > *l.MaxCostUSD+costError {
		w.breach("P4", "max_cost_usd is passed", "%s makes it %g of %g", a, w.bill.cost, *l.MaxCostUSD)
	}
}

func (w *world) checkVersion(r *run, v *version) {
	w.saw("version by", v.Author)
	if n := len(v.Plan.Steps); n > w.sc.limits.MaxSteps {
		w.breach("P4", "max_steps is passed", "version %d of %s has %d", v.Number, r.id, n)
	}
	if n := w.replans(); n > w.sc.limits.MaxReplans {
		w.breach("P4", "max_replans is passed", "version %d of %s is replan %d", v.Number, r.id, n)
	}
	for _, other := range w.runs {
		if other != r && slices.ContainsFunc(other.versions, func(o *version) bool { return o.Number == v.Number }) {
			w.breach("P1", "two versions share a number", "%d, in %s and %s", v.Number, r.id, other.id)
		}
	}
}

// replans counts the versions that the planner made on a failure or a review.
func (w *world) replans() (n int) {
	for _, r := range w.runs {
		for i, v := range r.versions {
			if i > 0 && v.Again == 0 && !v.retry && v.Author == wire.AuthorModel && v.task != wire.TaskExtend && !w.person.rejected[r.versions[i-1].Number] {
				n++
			}
		}
	}
	return n
}

// checkUsage compares the root's last word on what it used with what was counted.
func (w *world) checkUsage(s *workflows.Status) {
	tools, models, _ := w.calls()
	l, u := w.sc.limits, s.Usage
	if u.ToolCalls != tools || u.ModelCalls != models || u.Tokens < w.bill.tokens || u.CostUSD < w.bill.cost-costError || s.Replans < w.replans() {
		w.breach("P4", "the usage is misreported", "it says %+v and %d replans; counted were %+v and %d",
			u, s.Replans, plan.Usage{ModelCalls: models, ToolCalls: tools, Tokens: w.bill.tokens, CostUSD: w.bill.cost}, w.replans())
	}
	if u.Tokens > l.MaxTokens || l.MaxCostUSD != nil && u.CostUSD > *l.MaxCostUSD+costError || s.Replans > l.MaxReplans {
		w.breach("P4", "the usage is over a limit", "%+v and %d replans, against %s", u, s.Replans, encode(l))
	}
}

// checkIdle judges the status between events.
func (w *world) checkIdle() {
	s := w.person.view
	if s == nil {
		return
	}
	moving := slices.ContainsFunc(w.events, func(e *event) bool { return !e.passive })
	switch {
	case !moving && s.Gate == nil && len(s.Questions) == 0:
		w.breach("P4", "the run hangs", "it is %s, with nothing under way and nobody asked: %s", s.Status, encode(s.Steps))
	case !moving && !s.Idle:
		w.breach("P4", "idle is false though only a person can move the run", "it is %s: %s", s.Status, encode(s.Steps))
	case !moving:
		w.saw("run", "is idle")
	case s.Idle && !w.root.due:
		// A child's news takes a few tasks and hops to reach the root.
		for _, a := range w.attempts {
			if a.inFlight && (a.run == w.root || !a.began.IsZero() && w.events[0].at.Sub(a.began) > 5*time.Second) {
				w.breach("P4", "idle is true with a call in flight", "%s", a)
			}
		}
	}
}
