package plan

import "slices"

// Waits returns, for each step, the indexes of the steps that it waits for
// directly: those that it uses, and those that a write's place in the list puts
// before it. Edges that others imply are left out, so their number is linear.
func Waits(steps []Step, nodes []Node) [][]int {
	index := make(map[string]int, len(steps))
	for i, step := range steps {
		index[step.ID] = i
	}
	waits := make([][]int, len(steps))
	barrier := -1
	for i, node := range nodes {
		var before []int
		for _, id := range node.Uses {
			if j, ok := index[id]; ok {
				before = append(before, j)
			}
		}
		if barrier >= 0 {
			before = append(before, barrier)
		}
		if node.Barrier {
			for j := barrier + 1; j < i; j++ {
				before = append(before, j)
			}
			barrier = i
		}
		slices.Sort(before)
		waits[i] = slices.Compact(before)
	}
	return waits
}
