package audit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/planward/planward/plan"
)

const (
	// costSlack allows for the rounding of a sum of prices.
	costSlack = 1e-9
	// timeSlack allows for a worker's clock, which a run's own sense of time leans on.
	timeSlack = 100 * time.Millisecond
	// timeoutGrace is how long a tool may take to notice its time-out.
	timeoutGrace = 2 * time.Second
)

// A replan is one count against max_replans: the workflow's own, or one that the
// planner's calls show.
type replan struct {
	Place
	at       time.Time
	recorded bool
	limits   *plan.Limits
	epoch    int
}

func (w *walker) countReplan(recorded bool) {
	w.replans = append(w.replans, replan{w.here(), w.event.At, recorded, w.limits, w.epoch})
}

// lowered returns the limits, and no more than the input asked for.
func lowered(l plan.Limits, asked plan.LimitSettings) *plan.Limits {
	for limit, most := range map[*int]*int{
		&l.MaxReplans: asked.MaxReplans, &l.MaxSteps: asked.MaxSteps, &l.MaxToolCalls: asked.MaxToolCalls,
		&l.MaxModelCalls: asked.MaxModelCalls, &l.MaxTokens: asked.MaxTokens, &l.MaxParallel: asked.MaxParallel,
	} {
		if most != nil {
			*limit = min(*limit, *most)
		}
	}
	if asked.MaxTime != nil {
		l.MaxTime = min(l.MaxTime, *asked.MaxTime)
	}
	if asked.MaxCostUSD != nil && (l.MaxCostUSD == nil || *asked.MaxCostUSD < *l.MaxCostUSD) {
		l.MaxCostUSD = asked.MaxCostUSD
	}
	return &l
}

// A meter adds up the calls of a run and its children, in the order of time.
type meter struct {
	*auditor
	// limits are the root's, as of its latest call.
	limits *plan.Limits
	Usage
	// held is what calls have used within their reservations, and what those in flight
	// have reserved. excess is what each run's endpoints reported beyond, which only
	// that run could know of.
	held     plan.Usage
	excess   map[string]plan.Usage
	inFlight int
	// rereads counts the reads that have room of their own.
	rereads map[room]int
	// spans are the disjoint times with a call in flight, in order.
	spans []span
	// timeLeft is what each call had when it was sent.
	timeLeft map[*call]time.Duration
	broken   map[string]bool
}

// A room is one run's allowance for one kind of read.
type room struct{ run, kind string }

type span struct{ from, to time.Time }

// checkLimits checks one line of the root's executions, with its descendants.
func (a *auditor) checkLimits(root *walker) {
	type moment struct {
		at    time.Time
		seq   int
		epoch int
		do    func(*meter)
	}
	var moments []moment
	var replans []replan
	steps := 0
	root.each(func(w *walker) {
		if replans = append(replans, w.replans...); w.epoch == root.epoch {
			steps = max(steps, w.usage.Steps)
		}
		for _, c := range w.calls {
			moments = append(moments, moment{c.sent, c.sentSeq, c.epoch, func(m *meter) { m.callStarted(c, w == root) }})
			if !c.pending {
				moments = append(moments,
					moment{c.ended, c.endedSeq, c.epoch, func(m *meter) { m.callEnded(c) }},
					moment{c.seen, c.endedSeq, c.epoch, func(m *meter) { m.addTime(c) }})
			}
		}
	})
	slices.SortStableFunc(moments, func(x, y moment) int { return cmp.Or(x.at.Compare(y.at), cmp.Compare(x.seq, y.seq)) })
	meters := make([]*meter, root.epoch+1)
	for i := range meters {
		meters[i] = &meter{
			auditor: a, excess: map[string]plan.Usage{}, rereads: map[room]int{}, timeLeft: map[*call]time.Duration{}, broken: map[string]bool{},
		}
	}
	for _, m := range moments {
		m.do(meters[m.epoch])
	}
	slices.SortStableFunc(replans, func(x, y replan) int { return x.at.Compare(y.at) })
	for epoch, m := range meters {
		m.checkReplans(slices.DeleteFunc(slices.Clone(replans), func(r replan) bool { return r.epoch != epoch }), root.id)
	}
	root.usage = meters[root.epoch].Usage
	root.usage.Steps = steps
}

// check reports the first breach of each limit. A child that lives through a resume
// keeps the limits that it began with, so what is within those or the root's stands.
func (m *meter) check(at Place, own *plan.Limits, name string, over func(plan.Limits) string) {
	if own == nil || m.broken[name] || over(*own) == "" {
		return
	}
	if text := over(*cmp.Or(m.limits, own)); text != "" {
		m.broken[name] = true
		m.violate(at, Bounded, name, "%s", text)
	}
}

func (m *meter) checkCount(at Place, own *plan.Limits, name, noun string, n int, limit func(plan.Limits) int) {
	m.check(at, own, name, func(l plan.Limits) string {
		if n <= limit(l) {
			return ""
		}
		return fmt.Sprintf("this makes %d %s, and %s is %d", n, noun, name, limit(l))
	})
}

func (m *meter) callStarted(c *call, inRoot bool) {
	if inRoot {
		m.limits = c.limits
	}
	m.inFlight++
	m.Parallel = max(m.Parallel, m.inFlight)
	m.checkCount(c.Place, c.limits, "max_parallel", "calls at once", m.inFlight, func(l plan.Limits) int { return l.MaxParallel })
	m.check(c.Place, c.limits, "max_time", func(l plan.Limits) string {
		m.timeLeft[c] = max(m.timeLeft[c], (l.MaxTime - m.Time).Std())
		if m.Time.Std() <= l.MaxTime.Std()+timeSlack {
			return ""
		}
		return fmt.Sprintf("a call began after %s with calls in flight, and max_time is %s", m.Time, l.MaxTime)
	})
	if c.toolIn != nil {
		m.countToolCall(c)
		return
	}
	if c.counts {
		m.ModelCalls++
		m.checkCount(c.Place, c.limits, "max_model_calls", "model calls", m.ModelCalls, func(l plan.Limits) int { return l.MaxModelCalls })
	}
	m.held = m.held.Plus(c.modelIn.Charge(nil))
	known := m.held.Plus(m.excess[c.Run])
	m.checkCount(c.Place, c.limits, "max_tokens", "tokens, used and reserved", known.Tokens, func(l plan.Limits) int { return l.MaxTokens })
	m.check(c.Place, c.limits, "max_cost_usd", func(l plan.Limits) string {
		if l.MaxCostUSD == nil || known.CostUSD <= *l.MaxCostUSD+costSlack || c.modelIn.Charge(nil).CostUSD == 0 {
			return ""
		}
		return fmt.Sprintf("this makes $%.6f, used and reserved, and max_cost_usd is %g", known.CostUSD, *l.MaxCostUSD)
	})
}

func (m *meter) countToolCall(c *call) {
	limit := func(l plan.Limits) int { return l.MaxToolCalls }
	switch own := (room{c.Run, c.room}); {
	case !c.counts:
	case c.room != "":
		m.rereads[own]++
		m.checkCount(c.Place, c.limits, "max_tool_calls", c.room, m.rereads[own], limit)
	default:
		m.ToolCalls++
		m.checkCount(c.Place, c.limits, "max_tool_calls", "tool calls", m.ToolCalls, limit)
	}
}

func (m *meter) callEnded(c *call) {
	m.inFlight--
	if c.modelIn == nil {
		return
	}
	reserved, used := c.modelIn.Charge(nil), c.modelIn.Charge(c.modelOut)
	beyond := plan.Usage{Tokens: max(0, used.Tokens-reserved.Tokens), CostUSD: max(0, used.CostUSD-reserved.CostUSD)}
	m.Usage.Usage, m.held = m.Plus(used), m.held.Minus(reserved).Plus(used).Minus(beyond)
	if m.excess[c.Run] = m.excess[c.Run].Plus(beyond); beyond.Tokens > 0 {
		m.note(c.Place, "tokens", "the endpoint of model %s reported %d tokens, more than the %d that were reserved for the call",
			excerpt(c.modelIn.Route.Model), used.Tokens, reserved.Tokens)
	} else if beyond.CostUSD > costSlack && c.limits != nil && c.limits.MaxCostUSD != nil {
		m.note(c.Place, "cost", "the provider of model %s billed $%.6f, more than the $%.6f that was reserved for the call",
			excerpt(c.modelIn.Route.Model), used.CostUSD, reserved.CostUSD)
	}
}

// addTime counts the time that a call measured, as ending when the run heard of it.
func (m *meter) addTime(c *call) {
	s := span{c.seen.Add(-c.elapsed().Std()), c.seen}
	for len(m.spans) > 0 && !m.spans[len(m.spans)-1].to.Before(s.from) {
		last := m.spans[len(m.spans)-1]
		m.spans, m.Time = m.spans[:len(m.spans)-1], m.Time-plan.Duration(last.to.Sub(last.from))
		if last.from.Before(s.from) {
			s.from = last.from
		}
	}
	m.spans, m.Time = append(m.spans, s), m.Time+plan.Duration(s.to.Sub(s.from))
	// A write keeps its whole time-out: cut short, it would be left in doubt.
	m.check(c.Place, c.limits, "max_time", func(l plan.Limits) string {
		if allowed := m.timeLeft[c] + timeSlack; c.write != nil || c.timeout().Std() <= allowed || c.elapsed().Std() <= allowed+timeoutGrace || m.Time <= l.MaxTime {
			return ""
		}
		return fmt.Sprintf("a read or model call was still running after the run had spent %s on calls, and max_time is %s", m.Time, l.MaxTime)
	})
	delete(m.timeLeft, c)
}

func (c *call) timeout() plan.Duration {
	if c.toolIn != nil {
		return c.toolIn.Timeout
	}
	return c.modelIn.Timeout
}

func (m *meter) checkReplans(replans []replan, root string) {
	counts := map[bool]int{}
	for _, r := range replans {
		if r.Run == root {
			m.limits = r.limits
		}
		counts[r.recorded]++
		m.Replans = max(m.Replans, counts[r.recorded])
		m.checkCount(r.Place, r.limits, "max_replans", "replans", counts[r.recorded], func(l plan.Limits) int { return l.MaxReplans })
	}
}
