package plan

import (
	"math"
	"math/rand/v2"
	"testing"
)

var tiered = Price{Input: 2, Output: 10, CacheRead: 0.2, CacheWrite: 2.5, Long: LongPrice{Above: 1000, Input: 4, Output: 15, CacheRead: 0.4, CacheWrite: 5}}

func TestCallCost(t *testing.T) {
	for _, c := range []struct {
		price                        Price
		input, read, written, output int
		microdollars                 float64
	}{
		{tiered, 1000, 0, 0, 10, 2100},
		{tiered, 1000, 600, 300, 10, 200 + 120 + 750 + 100},
		{tiered, 1001, 1, 1000, 10, 0.4 + 5000 + 150},
		{Price{Input: 2, Output: 10}, 5000, 600, 300, 10, 10100},
	} {
		if got := c.price.CallCost(c.input, c.read, c.written, c.output) * 1e6; math.Abs(got-c.microdollars) > 1e-6 {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestNoCallCostsMoreThanTheHighestRates(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		maxInput := 1 + r.IntN(2000)
		input := 1 + r.IntN(maxInput)
		written := r.IntN(input + 1)
		read := r.IntN(input - written + 1)
		if cost, bound := tiered.CallCost(input, read, written, 50), tiered.Highest(maxInput).Cost(maxInput, 50); cost > bound {
			t.Fatalf("%d of %d tokens, with %d read and %d written, cost %v, over the bound of %v", input, maxInput, read, written, cost, bound)
		}
	}
	if got := tiered.Highest(1000); got != (Price{Input: 2.5, Output: 10}) {
		t.Errorf("a prompt that cannot be long is reserved at %+v", got)
	}
}
