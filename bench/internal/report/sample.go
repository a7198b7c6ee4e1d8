package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// A Sample holds repeated measurements of one thing. Median and String require at least one.
type Sample []float64

// Median interpolates if there are two middle measurements.
func (s Sample) Median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	low, high := sorted[(len(s)-1)/2], sorted[len(s)/2]
	return low + (high-low)/2
}

func (s Sample) Sum() (sum float64) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// Over divides each measurement by the one that was taken beside it, so that a
// slow spell of the machine cancels out.
func (s Sample) Over(base Sample) Sample {
	ratios := make(Sample, len(s))
	for i, v := range s {
		ratios[i] = v / base[i]
	}
	return ratios
}

// Times scales the measurements, as to change their unit.
func (s Sample) Times(factor float64) Sample {
	scaled := make(Sample, len(s))
	for i, v := range s {
		scaled[i] = v * factor
	}
	return scaled
}

// String gives the median and, if they differ, the least and the greatest.
func (s Sample) String() string {
	least, most := Number(slices.Min(s)), Number(slices.Max(s))
	if least == most {
		return least
	}
	return fmt.Sprintf("%s (%s to %s)", Number(s.Median()), least, most)
}

// Number prints as many decimals as are worth reading.
func Number(v float64) string {
	decimals := 3
	switch size := math.Abs(v); {
	case size >= 100 || v == math.Trunc(v):
		decimals = 0
	case size >= 10:
		decimals = 1
	case size >= 2:
		decimals = 2
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}
