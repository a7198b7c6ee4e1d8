// Package budget holds a run to its limits. A call or a child run reserves the most that
// it can use before it starts, so the limits hold however many run at once. It is pure.
package budget

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/planward/planward/plan"
)

// A Budget is what a run has used, and what is reserved for its calls in flight and its children.
type Budget struct {
	Used     Amount `json:"used"`
	Reserved Amount `json:"reserved,omitzero"`
	// Children are the workflow ids of the child runs that hold a reservation.
	Children []string `json:"children,omitempty"`
	// Exhausted names the limit that last kept the run from something.
	Exhausted string `json:"exhausted,omitempty"`

	calls    []*Call
	clock    clock
	releases int
}

// A Call is the reservation of one attempt in flight.
type Call struct {
	since    time.Time
	timeout  time.Duration
	reserved Amount
}

// A Shortfall is a limit that leaves no room.
type Shortfall struct {
	// Limit is the limit's key in the config.
	Limit   string
	Message string
}

func shortfall(limit, format string, args ...any) *Shortfall {
	return &Shortfall{Limit: limit, Message: limit + " " + fmt.Sprintf(format, args...)}
}

// Left returns what is neither used nor reserved.
func (b *Budget) Left(l plan.Limits, now time.Time) Amount {
	total := Amount{
		Usage: plan.Usage{ModelCalls: l.MaxModelCalls, ToolCalls: l.MaxToolCalls, Tokens: l.MaxTokens, CostUSD: math.Inf(1)},
		Time:  l.MaxTime, Replans: l.MaxReplans, Slots: l.MaxParallel,
	}
	if l.MaxCostUSD != nil {
		total.CostUSD = *l.MaxCostUSD
	}
	var running time.Duration
	for _, call := range b.calls {
		running = max(running, min(now.Sub(call.since), call.timeout))
	}
	return total.Sub(b.Used).Sub(b.Reserved).Sub(Amount{Time: plan.Duration(running)})
}

// CheckCall returns nil if there is room for a call that needs so much.
func (b *Budget) CheckCall(need plan.Usage, l plan.Limits, now time.Time) *Shortfall {
	switch left := b.Left(l, now); {
	case need.ToolCalls > max(0, left.ToolCalls):
		return shortfall("max_tool_calls", "(%d) is reached", l.MaxToolCalls)
	case need.ModelCalls > max(0, left.ModelCalls):
		return shortfall("max_model_calls", "(%d) is reached", l.MaxModelCalls)
	case need.Tokens > max(0, left.Tokens):
		return shortfall("max_tokens", "(%d) leaves %d tokens, and the next model call may need %d", l.MaxTokens, max(0, left.Tokens), need.Tokens)
	case need.CostUSD > max(0, left.CostUSD):
		return shortfall("max_cost_usd", "(%g) leaves $%.4f, and the call may cost $%.4f", *l.MaxCostUSD, max(0, left.CostUSD), need.CostUSD)
	case left.Time <= 0:
		return shortfall("max_time", "(%s) is used up", l.MaxTime)
	}
	return nil
}

// CheckReplan returns nil if there is room for another replan.
func (b *Budget) CheckReplan(l plan.Limits) *Shortfall {
	if b.Used.Replans+b.Reserved.Replans >= l.MaxReplans {
		return shortfall("max_replans", "(%d) is reached", l.MaxReplans)
	}
	return nil
}

// StartCall counts a call, and reserves the most that its attempt can use.
func (b *Budget) StartCall(need plan.Usage, timeout time.Duration, now time.Time) *Call {
	call := &Call{since: now, timeout: timeout, reserved: Amount{Usage: plan.Usage{Tokens: need.Tokens, CostUSD: need.CostUSD}}}
	b.Used.ToolCalls += need.ToolCalls
	b.Used.ModelCalls += need.ModelCalls
	b.Reserved, b.calls = b.Reserved.Add(call.reserved), append(b.calls, call)
	return call
}

// EndCall replaces an attempt's reservation with what it used. Elapsed is the time that
// the activity measured, so waiting in a queue and downtime cost nothing.
func (b *Budget) EndCall(call *Call, used plan.Usage, elapsed plan.Duration, now time.Time) {
	b.calls = slices.DeleteFunc(b.calls, func(other *Call) bool { return other == call })
	b.release(call.reserved, Amount{Usage: used, Time: plan.Duration(b.clock.count(now.Add(-elapsed.Std()), now))})
	if len(b.calls) == 0 {
		b.clock = nil
	}
}

// StartChild reserves a child run's share.
func (b *Budget) StartChild(id string, share Amount) {
	b.Reserved, b.Children = b.Reserved.Add(share), append(b.Children, id)
}

// EndChild replaces a child run's share with what it used.
func (b *Budget) EndChild(id string, share, used Amount) {
	b.Children = slices.DeleteFunc(b.Children, func(other string) bool { return other == id })
	b.release(share, used)
}

func (b *Budget) release(reserved, used Amount) {
	b.Used, b.Reserved = b.Used.Add(used), b.Reserved.Sub(reserved)
	if !b.MayRelease() {
		b.Reserved = Amount{} // This drops the rounding error of the costs.
	}
	b.releases++
}

// MayRelease reports whether a call or a child is under way that may give some of its reservation back.
func (b *Budget) MayRelease() bool { return len(b.calls) > 0 || len(b.Children) > 0 }

// Releases counts the reservations that have ended. A call that waits for room checks again when it changes.
func (b *Budget) Releases() int { return b.releases }

// A clock counts time once when calls overlap. It holds the disjoint spans that it has
// counted, and that a call still in flight may overlap.
type clock []struct{ from, to time.Time }

// count adds a span that ends after all earlier ones, and returns the part of it that they did not cover.
func (c *clock) count(from, to time.Time) time.Duration {
	var covered time.Duration
	spans := *c
	for ; len(spans) > 0 && !spans[len(spans)-1].to.Before(from); spans = spans[:len(spans)-1] {
		last := spans[len(spans)-1]
		covered += last.to.Sub(last.from)
		if last.from.Before(from) {
			from = last.from
		}
	}
	*c = append(spans, clock{{from, to}}...)
	return to.Sub(from) - covered
}
