package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The measures of a drawing, in pixels.
const (
	boxWidth   = 164
	headHeight = 34
	lineHeight = 17
	layerGap   = 36
	boxGap     = 14
	margin     = 8
	// maxAcross is how many layers fit side by side.
	maxAcross = 4
)

// A drawing is the graph laid out in one direction. Class says at which widths it shows.
type drawing struct {
	Class         string
	Width, Height int
	Boxes         []placedBox
	// Edges and Arrows are SVG paths.
	Edges, Arrows string
}

type placedBox struct {
	box
	X, Y, Width, Height int
}

// Baseline returns where a line of the box's text stands.
func (placedBox) Baseline(line int) int { return headHeight + 6 + line*lineHeight }

// A slot is a box's place in its layer or, with no box, a gap that an edge passes through.
type slot struct {
	box    *box
	before []*slot
	// along is where its layer begins, and across is its middle.
	along, across, length int
}

// draw lays a graph out from left to right if that fits a wide screen, and from
// top to bottom otherwise, as on a phone.
func draw(boxes []box, waits [][]int) []drawing {
	if len(boxes) < 2 && (len(boxes) == 0 || !boxes[0].Many) {
		return nil
	}
	layers := layer(boxes, waits)
	widest := len(slices.MaxFunc(layers, func(a, b []*slot) int { return len(a) - len(b) }))
	if len(layers) > maxAcross && widest <= maxAcross+1 {
		return []drawing{place(layers, "", true)}
	}
	if widest > 2 {
		return []drawing{place(layers, "", false)}
	}
	return []drawing{place(layers, "wide", false), place(layers, "narrow", true)}
}

// layer puts each box after all that it waits for. It leaves out the edges that
// others imply, and those of a cycle, which blocks of steps can form.
func layer(boxes []box, waits [][]int) [][]*slot {
	depth, above := make([]int, len(boxes)), make([]map[int]bool, len(boxes))
	direct, open := make([][]int, len(boxes)), make([]bool, len(boxes))
	var visit func(i int)
	visit = func(i int) {
		if above[i] != nil {
			return
		}
		above[i], open[i] = map[int]bool{}, true
		for _, j := range waits[i] {
			if !open[j] {
				visit(j)
				direct[i], depth[i] = append(direct[i], j), max(depth[i], depth[j]+1)
				maps.Copy(above[i], above[j])
			}
		}
		direct[i] = slices.DeleteFunc(direct[i], func(j int) bool { return above[i][j] })
		for _, j := range direct[i] {
			above[i][j] = true
		}
		open[i] = false
	}
	for i := range boxes {
		visit(i)
	}
	layers := make([][]*slot, slices.Max(depth)+1)
	// trails holds each box's slot, and then the gaps that its edges share in the layers after it.
	trails := make([][]*slot, len(boxes))
	for i := range boxes {
		trails[i] = []*slot{{box: &boxes[i]}}
		layers[depth[i]] = append(layers[depth[i]], trails[i][0])
	}
	for i := range boxes {
		for _, j := range direct[i] {
			for next := depth[j] + len(trails[j]); next < depth[i]; next++ {
				gap := &slot{before: []*slot{trails[j][len(trails[j])-1]}}
				trails[j], layers[next] = append(trails[j], gap), append(layers[next], gap)
			}
			trails[i][0].before = append(trails[i][0].before, trails[j][depth[i]-depth[j]-1])
		}
	}
	return layers
}

// size returns how far a slot reaches along the layers, and across them.
func (s *slot) size(down bool) (along, across int) {
	if s.box == nil {
		return 0, 6
	}
	height := headHeight + len(s.box.Lines)*lineHeight
	if down {
		return height, boxWidth
	}
	return boxWidth, height
}

// pull is the mean place of the slots before this one. Sorting by it keeps edges from crossing.
func (s *slot) pull() (sum int) {
	for _, before := range s.before {
		sum += before.across
	}
	return sum / max(len(s.before), 1)
}

func place(layers [][]*slot, class string, down bool) drawing {
	breadths := make([]int, len(layers))
	for n, slots := range layers {
		for _, s := range slots {
			_, across := s.size(down)
			breadths[n] += across + boxGap
		}
	}
	breadth := slices.Max(breadths) - boxGap + 2*margin
	xy := func(along, across int) (int, int) {
		if down {
			return across, along
		}
		return along, across
	}
	point := func(along, across int) string {
		x, y := xy(along, across)
		return fmt.Sprintf("%d %d ", x, y)
	}
	d, along := drawing{Class: class}, margin
	var edges, arrows strings.Builder
	for n, slots := range layers {
		slices.SortStableFunc(slots, func(a, b *slot) int { return cmp.Compare(a.pull(), b.pull()) })
		across, thickness := (breadth-breadths[n]+boxGap)/2, 0
		for _, s := range slots {
			length, size := s.size(down)
			s.along, s.across, s.length = along, across+size/2, length
			if s.box != nil {
				placed := placedBox{box: *s.box}
				placed.X, placed.Y = xy(along, across)
				placed.Width, placed.Height = xy(length, size)
				d.Boxes = append(d.Boxes, placed)
			}
			if s.box != nil && len(s.before) > 0 {
				arrows.WriteString("M" + point(along-1, s.across) + "L" + point(along-7, s.across-4) + point(along-7, s.across+4) + "Z")
			}
			for _, from := range s.before {
				bend := along - layerGap/2 - 3
				edges.WriteString("M" + point(from.along+from.length, from.across) + "L" + point(along-layerGap, from.across) +
					"C" + point(bend, from.across) + point(bend, s.across) + point(along-6, s.across) + "L" + point(along, s.across))
			}
			across, thickness = across+size+boxGap, max(thickness, length)
		}
		along += thickness + layerGap
	}
	d.Width, d.Height = xy(along-layerGap+margin, breadth)
	d.Edges, d.Arrows = edges.String(), arrows.String()
	return d
}
