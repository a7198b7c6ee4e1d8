package budget

import (
	"github.com/planward/planward/internal/run/wire"
	"github.com/planward/planward/plan"
)

// An Amount is a quantity of everything that the limits bound.
type Amount struct {
	plan.Usage
	Time    plan.Duration `json:"time,omitempty"`
	Replans int           `json:"replans,omitempty"`
	// Slots are calls that may be in flight at once.
	Slots int `json:"slots,omitempty"`
}

func (a Amount) Add(b Amount) Amount {
	return Amount{a.Plus(b.Usage), a.Time + b.Time, a.Replans + b.Replans, a.Slots + b.Slots}
}

func (a Amount) Sub(b Amount) Amount {
	return Amount{a.Minus(b.Usage), a.Time - b.Time, a.Replans - b.Replans, a.Slots - b.Slots}
}

// Share returns one child's part of a, when that is split evenly between so many children
// and their parent. Counts are rounded up. The caller sets the slots.
func (a Amount) Share(children int, l plan.Limits) Amount {
	parts := children + 1
	part := func(n int) int { return (max(0, n) + children) / parts }
	share := Amount{
		Usage: plan.Usage{ModelCalls: part(a.ModelCalls), ToolCalls: part(a.ToolCalls), Tokens: part(a.Tokens)},
		Time:  a.Time / plan.Duration(parts), Replans: part(a.Replans),
	}
	if l.MaxCostUSD != nil {
		share.CostUSD = max(0, a.CostUSD) / float64(parts)
	}
	return share
}

// Limits returns the limits of a child whose share is a.
func (a Amount) Limits(parent plan.Limits) plan.Limits {
	l := parent
	l.MaxModelCalls, l.MaxToolCalls, l.MaxTokens = a.ModelCalls, a.ToolCalls, a.Tokens
	l.MaxTime, l.MaxReplans, l.MaxParallel = a.Time, a.Replans, a.Slots
	if parent.MaxCostUSD != nil {
		l.MaxCostUSD = &a.CostUSD
	}
	return l
}

// OutputTokens returns the most output tokens that a pays for, up to those that the call asks for.
func (a Amount) OutputTokens(call wire.ModelInput) int {
	tokens := float64(min(call.MaxOutput, a.Tokens-call.MaxInput))
	if price := call.Price.Highest(call.MaxInput); price.Output > 0 {
		tokens = min(tokens, (a.CostUSD-call.SurchargeUSD-price.Cost(call.MaxInput, 0))/price.Cost(0, 1)-1)
	}
	return int(tokens)
}
