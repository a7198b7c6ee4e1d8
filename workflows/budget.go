package workflows

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/planward/planward/plan"
	"go.temporal.io/sdk/workflow"
)

// A share is an amount of all that the limits bound.
type share struct {
	plan.Usage
	Time    plan.Duration `json:"time,omitempty"`
	Replans int           `json:"replans,omitempty"`
	Slots   int           `json:"slots,omitempty"`
}

func (s share) plus(t share) share {
	return share{s.Plus(t.Usage), s.Time + t.Time, s.Replans + t.Replans, s.Slots + t.Slots}
}

func (s share) minus(t share) share {
	return share{s.Minus(t.Usage), s.Time - t.Time, s.Replans - t.Replans, s.Slots - t.Slots}
}

// meter tracks the calls in flight, to count time during which any is.
type meter struct {
	flights []*flight
	// counted holds the disjoint spans that a call still in flight may overlap.
	counted []span
	// landings counts the times that room was given back.
	landings int
	// starved counts the calls that wait for room.
	starved int
}

type flight struct {
	since   time.Time
	timeout time.Duration
	hold    share
}

type span struct{ from, to time.Time }

// add counts a span that ends after all earlier ones, and returns the part of it
// that they did not cover.
func (m *meter) add(s span) time.Duration {
	var covered time.Duration
	for len(m.counted) > 0 && !m.counted[len(m.counted)-1].to.Before(s.from) {
		last := m.counted[len(m.counted)-1]
		m.counted = m.counted[:len(m.counted)-1]
		covered += last.to.Sub(last.from)
		if last.from.Before(s.from) {
			s.from = last.from
		}
	}
	m.counted = append(m.counted, s)
	return s.to.Sub(s.from) - covered
}

// left returns what is neither used nor reserved.
func (r *run) left(ctx workflow.Context) share {
	l := r.Setup.Limits
	limit := share{
		Usage: plan.Usage{ModelCalls: l.MaxModelCalls, ToolCalls: l.MaxToolCalls, Tokens: l.MaxTokens, CostUSD: math.Inf(1)},
		Time:  l.MaxTime, Replans: l.MaxReplans, Slots: l.MaxParallel,
	}
	if l.MaxCostUSD != nil {
		limit.CostUSD = *l.MaxCostUSD
	}
	left := limit.minus(r.Used).minus(r.Reserved)
	var running time.Duration
	now := workflow.Now(ctx)
	for _, f := range r.meter.flights {
		running = max(running, min(now.Sub(f.since), f.timeout))
	}
	left.Time -= plan.Duration(running)
	return left
}

func (r *run) freeSlots() int { return max(0, r.Setup.Limits.MaxParallel-r.Reserved.Slots-r.busy) }

// shortfall names the limit that leaves no room for need, or returns "".
func shortfall(left share, need plan.Usage, l plan.Limits) string {
	switch {
	case need.ToolCalls > max(0, left.ToolCalls):
		return fmt.Sprintf("max_tool_calls (%d) is reached", l.MaxToolCalls)
	case need.ModelCalls > max(0, left.ModelCalls):
		return fmt.Sprintf("max_model_calls (%d) is reached", l.MaxModelCalls)
	case need.Tokens > max(0, left.Tokens):
		return fmt.Sprintf("max_tokens (%d) leaves %d, and the call may take %d", l.MaxTokens, max(0, left.Tokens), need.Tokens)
	case need.CostUSD > max(0, left.CostUSD):
		return fmt.Sprintf("max_cost_usd (%g) leaves $%.4f, and the call may cost $%.4f", *l.MaxCostUSD, max(0, left.CostUSD), need.CostUSD)
	case left.Time <= 0:
		return fmt.Sprintf("max_time (%s) is used up", l.MaxTime)
	}
	return ""
}

// noteLimit remembers the limit that a reason begins with, if any, and returns the reason.
func (r *run) noteLimit(why string) string {
	if name, _, _ := strings.Cut(why, " "); strings.HasPrefix(name, "max_") {
		r.Exhausted = name
	}
	return why
}

// awaitRoom waits until need fits, as long as calls in flight or children may
// give some back. It returns "" when it fits, and otherwise why it never will.
// The caller must take off before it yields again.
func (r *run) awaitRoom(ctx workflow.Context, need plan.Usage) string {
	for {
		if r.stopping() {
			return "the run stopped"
		}
		why := shortfall(r.left(ctx), need, r.Setup.Limits)
		if why == "" || len(r.meter.flights) == 0 && len(r.Children) == 0 {
			return r.noteLimit(why)
		}
		seen := r.meter.landings
		r.meter.starved++
		if !r.working() {
			r.tellLull(ctx)
		}
		_ = workflow.Await(ctx, func() bool { return r.meter.landings != seen || r.stopping() })
		r.meter.starved--
	}
}

// takeOff charges a call's count, and reserves the most that its attempt can use.
func (r *run) takeOff(ctx workflow.Context, need plan.Usage, timeout time.Duration) *flight {
	f := &flight{since: workflow.Now(ctx), timeout: timeout, hold: share{Usage: plan.Usage{Tokens: need.Tokens, CostUSD: need.CostUSD}}}
	r.Used.ToolCalls += need.ToolCalls
	r.Used.ModelCalls += need.ModelCalls
	r.Reserved = r.Reserved.plus(f.hold)
	r.meter.flights = append(r.meter.flights, f)
	return f
}

// land swaps an attempt's reservation for what it used. The time is what the
// activity measured, so queues and downtime cost nothing.
func (r *run) land(ctx workflow.Context, f *flight, used plan.Usage, elapsed plan.Duration) {
	m, now := &r.meter, workflow.Now(ctx)
	m.flights = slices.DeleteFunc(m.flights, func(other *flight) bool { return other == f })
	r.release(f.hold, share{Usage: used, Time: plan.Duration(m.add(span{now.Add(-elapsed.Std()), now}))})
	if len(m.flights) == 0 {
		m.counted = nil
	}
}

func (r *run) release(held, used share) {
	r.Used, r.Reserved = r.Used.plus(used), r.Reserved.minus(held)
	if len(r.meter.flights) == 0 && len(r.Children) == 0 {
		r.Reserved = share{} // Drops the rounding error of the costs.
	}
	r.meter.landings++
}
