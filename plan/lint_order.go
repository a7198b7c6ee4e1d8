package plan

import (
	"fmt"
	"slices"
)

func (l *linter) order() {
	l.cycles(l.plan.Steps, l.nodes)
	l.unguarded(l.plan.Steps, l.nodes, "")
	for i, step := range l.plan.Steps {
		if _, frozen := l.Ran[step.ID]; !frozen && step.Tool == "" && step.ForEach != "" {
			l.cycles(step.Steps, l.nodes[i].Body)
			l.unguarded(step.Steps, l.nodes[i].Body, l.guards[step.ID])
		}
	}
}

// unguarded warns of a write that runs even when a write above it is skipped.
// always is the guard of a step that has no condition of its own.
func (l *linter) unguarded(steps []Step, nodes []Node, always string) {
	conditional := ""
	for i, step := range steps {
		switch _, frozen := l.Ran[step.ID]; {
		case frozen || !nodes[i].Write:
		case l.guards[step.ID] != always:
			conditional = step.ID
		case conditional != "" && step.When == "":
			l.warn(step.ID, "when", "this write runs even if %s is skipped: add needs: [%s] to skip it too, or when: true if that is meant", conditional, conditional)
		}
	}
}

// cycles reports steps that wait for each other, one cycle for each step at most.
func (l *linter) cycles(steps []Step, nodes []Node) {
	waits := Waits(steps, nodes)
	const unseen, finished = 0, -1
	// place is a step's position on the path, counted from 1.
	place := make([]int, len(steps))
	blamed := make([]bool, len(steps))
	var path []int
	var visit func(i int)
	visit = func(i int) {
		if _, frozen := l.Ran[steps[i].ID]; frozen {
			return
		}
		path = append(path, i)
		place[i] = len(path)
		for _, j := range waits[i] {
			if place[j] == unseen {
				visit(j)
			} else if place[j] != finished && j != i && !blamed[j] && !l.full() {
				blamed[j] = true
				l.cycle(steps, nodes, path[place[j]-1:])
			}
		}
		path, place[i] = path[:len(path)-1], finished
	}
	for i := range steps {
		if place[i] == unseen {
			visit(i)
		}
	}
}

func (l *linter) cycle(steps []Step, nodes []Node, ring []int) {
	var links []string
	blame, fix := ring[0], "remove one of these references"
	for k, i := range ring {
		j := ring[(k+1)%len(ring)]
		from, to := steps[i].ID, steps[j].ID
		switch {
		case slices.Contains(nodes[i].Uses, to):
			links = append(links, from+" uses "+to)
			if j > i {
				blame = i
			}
			continue
		case nodes[i].Barrier:
			links = append(links, fmt.Sprintf("the write %s waits for %s above it", from, to))
		default:
			links = append(links, fmt.Sprintf("%s waits for the write %s above it", from, to))
		}
		fix = "list each step below the steps that it uses"
	}
	l.fail(steps[blame].ID, "", "these steps wait for each other in a cycle (%s): %s", listed(links), fix)
}
