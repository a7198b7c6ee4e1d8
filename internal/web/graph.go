package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/planward/planward/internal/view"
	"github.com/planward/planward/plan"
)

const (
	// A plan of more than maxBoxes steps is drawn in at most maxBlocks blocks of neighbours.
	maxBoxes     = 40
	maxBlocks    = 12
	maxBodyLines = 6
	// lineCells is how much text fits across a box.
	lineCells = 20
)

// A box is a step, or a block of steps, in the graph.
type box struct {
	// Name is bold. Lines follow it, and Hint is the whole of what they shorten.
	Name, Hint, Link string
	Lines            []string
	Status           plan.Status
	// Many is true for a block, and for a for_each step.
	Write, Many bool
}

func fitted(s string, cells int) string { return ansi.Truncate(view.Text(s), cells, "…") }

// boxes returns the graph: for each box, the boxes that it waits for.
func (b *stepBuilder) boxes(link func(step int) string) (boxes []box, waits [][]int) {
	steps := b.Version.Plan.Steps
	starts := blockStarts(steps)
	boxOf := make([]int, len(steps))
	for n, start := range starts {
		end := len(steps)
		if n+1 < len(starts) {
			end = starts[n+1]
		}
		for i := start; i < end; i++ {
			boxOf[i] = n
		}
		drawn := b.stepBox(steps[start])
		if end-start > 1 {
			drawn = b.blockBox(steps[start:end], start)
		}
		drawn.Link = link(start)
		boxes = append(boxes, drawn)
	}
	waits = make([][]int, len(boxes))
	for i, before := range plan.Waits(steps, view.Analyze(b.Version.Plan, b.Version.WriteTools)) {
		for _, j := range before {
			if from, to := boxOf[j], boxOf[i]; from != to && !slices.Contains(waits[to], from) {
				waits[to] = append(waits[to], from)
			}
		}
	}
	return boxes, waits
}

// blockStarts divides the steps: one to a box, or else by tool, or else evenly.
func blockStarts(steps []plan.Step) (starts []int) {
	for i, step := range steps {
		if len(steps) <= maxBoxes || i == 0 || step.Tool != steps[i-1].Tool {
			starts = append(starts, i)
		}
	}
	if len(steps) <= maxBoxes || len(starts) <= maxBlocks {
		return starts
	}
	starts = nil
	for i := 0; i < len(steps); i += (len(steps) + maxBlocks - 1) / maxBlocks {
		starts = append(starts, i)
	}
	return starts
}

func (b *stepBuilder) stepBox(step plan.Step) box {
	drawn := box{Status: b.statuses[step.ID].Status, Write: b.writes(step), Many: step.ForEach != ""}
	drawn.Name = fitted(step.ID, nameCells(drawn.Write))
	drawn.Hint = view.Text(strings.TrimSuffix(step.ID+": "+cmp.Or(step.Title, step.Tool), ": "))
	if step.Tool != "" {
		drawn.Lines = []string{fitted(step.Tool, lineCells)}
	}
	for i, inner := range firstN(step.Steps, maxBodyLines) {
		drawn.Lines = append(drawn.Lines, fitted(fmt.Sprintf("%d. %s", i+1, inner.Tool+inner.Kind()), lineCells))
	}
	if more := len(step.Steps) - maxBodyLines; more > 0 {
		drawn.Lines = append(drawn.Lines, "and "+view.Number(more)+" more")
	}
	if members := b.members[step.ID]; len(members) > 0 {
		drawn.Lines = append(drawn.Lines, view.Number(countDone(members))+" of "+view.Number(len(members))+" done")
	} else if drawn.Many {
		drawn.Lines = append(drawn.Lines, "up to "+view.Count(step.MaxItems, "time"))
	}
	return drawn
}

// nameCells leaves room for the tag of a write.
func nameCells(write bool) int {
	if write {
		return 10
	}
	return 16
}

// byConcern orders the statuses: a block has the first that any of its steps has.
var byConcern = []plan.Status{plan.Unknown, plan.Failed, plan.Unexpected, plan.Running, plan.Pending, plan.Done, plan.Skipped, ""}

func (b *stepBuilder) blockBox(steps []plan.Step, start int) box {
	drawn, tools, done, worst := box{Many: true}, map[string]bool{}, 0, len(byConcern)-1
	for _, step := range steps {
		status := b.statuses[step.ID].Status
		if i := slices.Index(byConcern, status); i >= 0 {
			worst = min(worst, i)
		}
		if status == plan.Done || status == plan.Skipped {
			done++
		}
		tools[step.Tool], drawn.Write = true, drawn.Write || b.writes(step)
	}
	called := view.Count(len(tools), "tool")
	if len(tools) == 1 {
		called = fitted(cmp.Or(steps[0].Tool, "for_each"), lineCells)
	}
	drawn.Status, drawn.Name = byConcern[worst], fitted(view.Count(len(steps), "step"), nameCells(drawn.Write)+2)
	drawn.Hint = fmt.Sprintf("Steps %s to %s", view.Number(start+1), view.Number(start+len(steps)))
	drawn.Lines = []string{called, view.Number(done) + " of " + view.Number(len(steps)) + " done"}
	return drawn
}
